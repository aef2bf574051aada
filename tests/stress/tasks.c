/* Actions that submit, wait and cancel. */
#include "stress/soak.h"

#include <poll.h>

bool is_accepted(const venue *at, int status)
{
    bool saturated = status == WEFT_REJECTED || status == WEFT_TIMEOUT || status == WEFT_DEADLOCK;
    bool passing = status == WEFT_SHUTDOWN || status == WEFT_NO_RESOURCES;
    require(status == 0 || (passing && !at->standing) || (saturated && at->bounded) ||
            (status == WEFT_INTERRUPTED && weft_interrupted()));
    require(status == 0 || weft_last_error_code() == status);
    return status == 0;
}

static weft_future *offer(const venue *at, weft_executor *ex, ticket *it, weft_fn fn)
{
    weft_future *future;
    weft_task task = task_for(it, fn);
    bool accepted = is_accepted(at, weft_submit_task(ex, &task, &future));
    require(accepted == (future != nullptr));
    if (accepted)
        it->fate = fate_at(at);
    return future;
}

weft_future *submit_ticket(actor *self, venue *at, weft_fn fn, void *data)
{
    ticket *it = new_tickets(&self->book, 1);
    it->fails = at->hears_failures && one_in(self, 8);
    it->data = data;
    return offer(at, at->ex, it, fn);
}

int finish_ticket(actor *self, weft_future *future)
{
    int outcome = 0;
    int status = weft_future_wait(future, one_in(self, 2) ? roll_delay(self) : 0, &outcome);
    if (status != 0) {
        require(status == WEFT_TIMEOUT);
        outcome = weft_future_join(future);
    }
    require(weft_future_poll(future) >= WEFT_FUTURE_SUCCEEDED);
    require((weft_future_poll(future) == WEFT_FUTURE_SUCCEEDED) == (outcome == 0));
    check_outcome(weft_future_arg(future), outcome);
    weft_future_release(future);
    return outcome;
}

void cancel_ticket(weft_future *future, bool interrupt)
{
    ticket *it = weft_future_arg(future);
    if (!weft_future_cancel(future, interrupt))
        return;
    require(!weft_future_cancel(future, interrupt));
    if (it->fate == MUST_RUN)
        it->fate = MAY_RUN;
}

/* ---- Bursts. */

/* Its data is not atomic, so that TSan checks that one task happens before the next. */
static int run_in_order(void *a_ticket)
{
    ticket *self = a_ticket;
    require(peek(&self[-1].runs) == 1 && self[-1].data == self);
    self->data = self + 1;
    return run_ticket(self);
}

static int run_first(void *a_ticket)
{
    ticket *self = a_ticket;
    self->data = self + 1;
    return run_ticket(self);
}

void burst(actor *self, venue *at)
{
    size_t count = at->standing ? roll(self, MOST_TICKETS) : roll_size(self, 512);
    bool all_bare = !at->discards && !one_in(self, 8);
    bool in_order = at->ordered && fate_at(at) == MUST_RUN && (all_bare || !at->by_priority);
    weft_fn follower = in_order ? run_in_order : run_ticket;
    ticket *tickets = new_tickets(&self->book, count);
    for (size_t i = 0; i < count; i++) {
        bool bare = all_bare || (!at->discards && one_in(self, 2));
        weft_task task = task_for(&tickets[i], i == 0 ? run_first : follower);
        int status = bare ? weft_execute(at->ex, task.fn, task.arg)
                          : weft_submit_task(at->ex, &task, nullptr);
        if (!is_accepted(at, status))
            return;
        tickets[i].fate = fate_at(at);
        tickets[i].ending = bare ? BY_RUN : BY_RELEASE;
    }
}

/* ---- Futures. */

enum { MOST_FUTURES = 256 };

static size_t submit_some(actor *self, venue *at, weft_future **futures)
{
    size_t count = 0;
    for (size_t tries = roll_size(self, MOST_FUTURES - 1) + 1; tries > 0; tries--) {
        futures[count] = submit_ticket(self, at, run_ticket, nullptr);
        count += futures[count] != nullptr;
    }
    return count;
}

void submit_and_join(actor *self, venue *at)
{
    weft_future *futures[MOST_FUTURES], *plain;
    for (size_t left = submit_some(self, at, futures); left > 0; left--) {
        if (one_in(self, 8))
            weft_future_release(futures[left - 1]);
        else
            finish_ticket(self, futures[left - 1]);
    }
    ticket *it = new_tickets(&self->book, 1);
    if (is_accepted(at, weft_submit(at->ex, run_ticket, it, &plain))) {
        it->fate = fate_at(at);
        it->ending = BY_RETURN;
        finish_ticket(self, weft_future_retain(plain));
        weft_future_release(plain);
    }
}

void cancel_storm(actor *self, venue *at)
{
    weft_future *futures[MOST_FUTURES];
    size_t count = submit_some(self, at, futures);
    for (size_t i = 0; i < count; i++)
        cancel_ticket(futures[roll(self, count)], one_in(self, 2));
    for (size_t i = 0; i < count; i++) {
        bool cancelled = weft_future_poll(futures[i]) == WEFT_FUTURE_CANCELLED;
        require(finish_ticket(self, futures[i]) < 0 || !cancelled);
    }
}

/* ---- Interruption. */

static thread_local char this_thread;

/* Its data stands for the thread that will interrupt it, which must not be kept waiting. */
static int await_interrupt(void *a_ticket)
{
    ticket *self = a_ticket;
    if (self->data == &this_thread)
        return run_ticket(self);
    if (self->fails)
        require(poll(&(struct pollfd){.fd = weft_interrupt_fd(), .events = POLLIN}, 1, -1) == 1);
    else
        require(weft_sleep(WEFT_FOREVER) == WEFT_INTERRUPTED);
    require(weft_interrupted());
    return run_ticket(self);
}

void interrupt_sleeper(actor *self, venue *at)
{
    weft_future *sleeper = submit_ticket(self, at, await_interrupt, &this_thread);
    if (!sleeper)
        return;
    (void)weft_future_wait(sleeper, roll_delay(self), nullptr);
    cancel_ticket(sleeper, true);
    finish_ticket(self, sleeper);
}

/* ---- Every worker at once. */

static int meet(void *a_ticket)
{
    const ticket *self = a_ticket;
    atomic_int *missing = self->data;
    add(missing, -1);
    for (poller patience = {}; peek(missing) > 0;)
        poller_pause(&patience);
    return run_ticket(a_ticket);
}

void rendezvous(actor *self, venue *at)
{
    weft_future *parties[8];
    weft_limits limits;
    require(weft_get_limits(at->ex, &limits) == 0 && limits.core_size <= (int)COUNT_OF(parties));
    atomic_int missing = limits.core_size;
    burst(self, at);
    for (int i = 0; i < limits.core_size; i++)
        parties[i] = submit_ticket(self, at, meet, &missing);
    for (int i = 0; i < limits.core_size; i++)
        finish_ticket(self, parties[i]);
}

/* ---- Tasks that submit tasks. */

enum { CHILDREN = 4 };

static int run_parent(void *a_ticket)
{
    ticket *self = a_ticket;
    const venue *at = self->data;
    if (weft_current() != at->ex) /* forwarded: the two could end up blocked on each other */
        return run_ticket(self);
    weft_future *children[CHILDREN];
    for (size_t i = 0; i < CHILDREN; i++)
        children[i] = offer(at, at->ex, &self[i + 1], run_ticket);
    for (size_t i = 0; i < CHILDREN; i++) {
        int outcome = 0;
        /* A fallback's tasks may be waiting for this executor. */
        bool waits = children[i] && !at->forwards;
        int status = waits ? weft_future_wait(children[i], WEFT_FOREVER, &outcome) : WEFT_TIMEOUT;
        if (status == 0)
            check_outcome(&self[i + 1], outcome);
        else if (waits)
            require(status == WEFT_DEADLOCK ? at->ordered : weft_interrupted());
        weft_future_release(children[i]);
    }
    return run_ticket(self);
}

void nest(actor *self, venue *at)
{
    weft_future *parents[3];
    for (size_t i = 0; i < COUNT_OF(parents); i++) {
        ticket *family = new_tickets(&self->book, 1 + CHILDREN);
        family->data = at;
        parents[i] = offer(at, at->ex, family, run_parent);
    }
    for (size_t i = 0; i < COUNT_OF(parents); i++)
        if (parents[i])
            finish_ticket(self, parents[i]);
}

static int exit_if_worker(void *a_ticket)
{
    int outcome = run_ticket(a_ticket);
    if (weft_thread_name())
        pthread_exit(nullptr);
    return outcome;
}

void end_thread(actor *self, venue *at)
{
    weft_future *future = submit_ticket(self, at, exit_if_worker, nullptr);
    if (future)
        finish_ticket(self, future);
}

/* ---- Invokes. */

void invoke(actor *self, venue *at)
{
    weft_task tasks[32];
    int outcomes[COUNT_OF(tasks)];
    size_t count = roll_size(self, COUNT_OF(tasks) - 1) + 1, winner = 0;
    ticket *tickets = new_tickets(&self->book, count);
    for (size_t i = 0; i < count; i++) {
        tickets[i] = (ticket){.fate = MAY_RUN, .ending = BY_RETURN, .fails = one_in(self, 2)};
        tasks[i] = task_for(&tickets[i], run_ticket);
    }
    weft_ns timeout = one_in(self, 2) ? WEFT_FOREVER : roll_delay(self);
    if (count == 1) {
        check_outcome(tickets, weft_invoke(at->ex, run_ticket, tickets));
    } else if (one_in(self, 2)) {
        weft_invoke_all(at->ex, tasks, count, timeout, outcomes);
        for (size_t i = 0; i < count; i++)
            check_outcome(&tickets[i], outcomes[i]);
    } else if (weft_invoke_any(at->ex, tasks, count, timeout, &winner) == 0) {
        check_outcome(&tickets[winner], 0);
    }
    /* None may run from now on. */
    for (size_t i = 0; i < count; i++)
        tickets[i].fate = peek(&tickets[i].runs) ? MUST_RUN : MUST_NOT_RUN;
}
