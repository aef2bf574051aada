/* Actions that make futures of futures. */
#include "stress/soak.h"

static weft_future *add_stage(actor *self, weft_future *source, venue *at)
{
    ticket *step = new_tickets(&self->book, 1);
    weft_stage stage = {run_ticket_stage, step, release_ticket, at ? at->ex : nullptr, true};
    weft_future *next;
    require(weft_future_then(source, &stage, &next) == 0);
    step->fate = !at || at->standing ? MUST_RUN : MAY_RUN;
    return next;
}

/* Stages hop between two venues and none, while some are cancelled. */
void chain(actor *self, venue *at)
{
    weft_future *links[64] = {submit_ticket(self, at, run_ticket, nullptr)};
    if (!links[0])
        return;
    venue *stops[] = {nullptr, at, visit(self, nullptr)};
    size_t count = roll_size(self, COUNT_OF(links) - 2) + 2;
    for (size_t i = 1; i < count; i++) {
        weft_future *source = links[one_in(self, 4) ? roll(self, i) : i - 1];
        links[i] = add_stage(self, source, stops[roll(self, COUNT_OF(stops))]);
        if (one_in(self, 8))
            cancel_ticket(links[roll(self, i + 1)], one_in(self, 2));
    }
    leave(self, stops[2]); /* which may close it under the stages */
    for (size_t i = 0; i < count; i++) {
        if (one_in(self, 2))
            finish_ticket(self, links[i]);
        else
            weft_future_release(links[i]);
    }
}

static void check_all(actor *self, weft_future *const *inputs, size_t count, weft_future *all)
{
    bool cancelled = one_in(self, 4) && weft_future_cancel(all, false);
    int outcome = weft_future_join(all), first = cancelled ? WEFT_CANCELLED : 0;
    for (size_t i = 0; i < count && !cancelled; i++) {
        int each = 0;
        require(weft_future_wait(inputs[i], 0, &each) == 0);
        first = first ? first : each;
    }
    require(outcome == first);
    weft_future_release(all);
}

static void check_any(actor *self, weft_future *any)
{
    bool cancelled = one_in(self, 4) && weft_future_cancel(any, false);
    int outcome = weft_future_join(any), winners = WEFT_CANCELLED;
    require(cancelled || weft_future_wait(weft_future_arg(any), 0, &winners) == 0);
    require(outcome == winners);
    weft_future_release(any);
}

static void drain_some(actor *self, weft_completions *set, size_t count)
{
    for (size_t left = roll(self, count + 1); left > 0; left--) {
        weft_future *taken;
        require(weft_completions_take(set, WEFT_FOREVER, &taken) == 0);
        require(weft_future_wait(taken, 0, nullptr) == 0);
        weft_future_release(taken);
    }
    weft_completions_free(set);
}

static void count_cancel(void *count)
{
    ++*(int *)count;
}

void gather(actor *self, venue *at)
{
    weft_future *inputs[16], *all, *any;
    ticket *promised = new_tickets(&self->book, 1);
    weft_promise *promise = weft_promise_new(promised, release_ticket, &inputs[0]);
    weft_completions *set = weft_completions_new();
    require(promise && set);
    promised->fate = MUST_RUN;
    size_t count = 1;
    for (size_t tries = roll(self, COUNT_OF(inputs)); tries > 0; tries--) {
        inputs[count] = submit_ticket(self, at, run_ticket, nullptr);
        count += inputs[count] != nullptr;
    }
    require(weft_future_all(inputs, count, &all) == 0 && weft_future_any(inputs, count, &any) == 0);
    for (size_t i = 0; i < count; i++)
        require(weft_completions_add(set, inputs[i]) == 0);

    int cancels = 0;
    size_t victim = roll(self, count);
    weft_promise_on_cancel(promise, count_cancel, &cancels);
    cancel_ticket(inputs[victim], false);
    require(cancels == (victim == 0));
    weft_promise_settle(promise, run_ticket(promised));
    check_any(self, any);
    drain_some(self, set, count);
    check_all(self, inputs, count, all);
    for (size_t i = 0; i < count; i++)
        weft_future_release(inputs[i]);
}
