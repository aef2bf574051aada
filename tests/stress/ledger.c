/* The four rules, checked for each task. A ticket is audited long after its task has ended, so that
 * a second run or release has time to show. */
#include "stress/soak.h"

#include <string.h>

ticket *new_tickets(ledger *book, size_t count)
{
    require(book->used + count <= LEDGER_SIZE);
    book->used += count;
    return &book->tickets[book->used - count];
}

int run_ticket(void *a_ticket)
{
    ticket *self = a_ticket;
    int outcome = self->fails ? TASK_FAILURE : 0;
    require(peek(&self->ends) == 0);
    atomic_fetch_add_explicit(&self->runs, 1, memory_order_release);
    return outcome;
}

int run_ticket_stage(weft_future *source, void *a_ticket)
{
    require(weft_future_wait(source, 0, nullptr) == 0);
    return run_ticket(a_ticket);
}

void release_ticket(void *a_ticket)
{
    ticket *self = a_ticket;
    atomic_fetch_add_explicit(&self->ends, 1, memory_order_release);
}

bool take_ticket(const weft_task *task, void *)
{
    bool takes = !task->release || task->priority % 2;
    if (takes)
        release_ticket(task->arg);
    return takes;
}

weft_task task_for(ticket *self, weft_fn fn)
{
    int priority = (int)((uintptr_t)self / sizeof *self % 5);
    return (weft_task){fn, self, release_ticket, priority ? "ticket" : nullptr, priority};
}

void check_outcome(const ticket *self, int outcome)
{
    uint32_t runs = peek(&self->runs);
    require(peek(&self->ends) == 0);
    if (outcome == 0 || outcome == TASK_FAILURE)
        require(runs > 0 && outcome == (self->fails ? TASK_FAILURE : 0));
    else if (outcome == WEFT_THREAD_DIED)
        require(runs == 1);
    else if (outcome == WEFT_REJECTED)
        require(self->fate == MAY_REPEAT || (runs == 0 && self->fate != MUST_RUN));
    else
        require(self->fate != MUST_RUN &&
                (outcome == WEFT_CANCELLED || outcome == WEFT_SHUTDOWN || outcome == WEFT_TIMEOUT ||
                 outcome == WEFT_NO_RESOURCES));
}

static bool has_ended(ticket *self)
{
    return self->fate == REFUSED || self->ending == BY_RETURN ||
           atomic_load_explicit(&self->ends, memory_order_acquire) > 0 ||
           (self->ending == BY_RUN && atomic_load_explicit(&self->runs, memory_order_acquire) > 0);
}

static void check_ticket(const ticket *self)
{
    uint32_t runs = peek(&self->runs), ends = peek(&self->ends);
    if (self->fate == REFUSED)
        require(runs + ends == 0);
    else if (self->ending == BY_RUN)
        require(runs + ends == 1);
    else
        require(ends == (self->ending == BY_RELEASE));
    require(runs <= 1 || self->fate == MAY_REPEAT);
    require(self->fate != MUST_RUN || runs == 1);
    require(self->fate != MUST_NOT_RUN || runs == 0);
}

/* In order, because a task may offer the tickets that follow its own. */
void audit(ledger *book)
{
    for (size_t i = 0; i < book->used; i++) {
        ticket *each = &book->tickets[i];
        for (poller patience = {}; !has_ended(each);)
            poller_pause(&patience); /* a lost task is left to the watchdog */
        check_ticket(each);
        book->ran += peek(&each->runs) > 0;
        book->dropped += each->fate != REFUSED && peek(&each->runs) == 0;
    }
    memset(book->tickets, 0, book->used * sizeof(ticket));
    book->used = 0;
}
