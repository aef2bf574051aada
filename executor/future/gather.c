/* weft_future_all and weft_future_any: a future that listens to many.
 *
 * It is decided by the last input to settle, or the first, or by a cancel. It is wound up, which
 * lets go of the inputs and settles it, once it has been both decided and fully set up. */
#include <weft/compose.h>

#include "executor/future/wait.h"

typedef struct gather gather;

typedef struct {
    weft__listener listener;
    weft_future *future; /* held until the gather is wound up */
    gather *owner;
} input;

struct gather {
    weft__rich_future rich;
    bool any;
    _Atomic int steps_to_wind_up; /* being decided is one, and being set up the other */
    /* The listeners that may yet fire, plus one until it is wound up. Together they have a pin. */
    _Atomic size_t users;
    _Atomic size_t unsettled;
    size_t next_to_run, next_to_await; /* how far waiters have got; under the future's lock */
    _Atomic weft_ns awaited_since;
    size_t count;
    input inputs[];
};

static gather *gather_of(weft_future *future)
{
    return weft__container(future, gather, rich.future);
}

static void done_with(gather *self, size_t users)
{
    if (weft__fetch_sub(&self->users, users, acq_rel) == users)
        weft__future_let_go(&self->rich.future, WEFT__PIN);
}

static int first_failure(const gather *self)
{
    for (size_t i = 0; i < self->count; i++)
        if (weft__outcome_of(self->inputs[i].future) != 0)
            return weft__outcome_of(self->inputs[i].future);
    return 0;
}

/* Of a started gather. An `any` is cancelled if its winner was. */
static int decide_outcome(gather *self)
{
    if (!self->any)
        return first_failure(self);
    weft_future *winner = self->rich.future.arg;
    int reason = weft__reason_in(weft__word_of(winner));
    if (reason)
        weft__future_cancel(&self->rich.future, reason, WEFT__LET_FINISH);
    return weft__outcome_of(winner);
}

/* Takes one of the two steps. Returns the gather's listeners if it has now settled. */
static weft__link *step(gather *self)
{
    if (weft__fetch_sub(&self->steps_to_wind_up, 1, acq_rel) != 1)
        return NULL;
    weft_future *future = &self->rich.future;
    bool cancelled = weft__is_settled(future);
    int outcome = cancelled ? 0 : decide_outcome(self);
    size_t removed = 0;
    for (size_t i = 0; i < self->count; i++) {
        removed += weft__unlisten(self->inputs[i].future, &self->inputs[i].listener);
        weft__future_let_go(self->inputs[i].future, WEFT__HOLD);
    }
    weft__link *listeners = NULL;
    if (!cancelled) {
        weft__future_keep(future, WEFT__PIN);
        listeners = weft__future_settle(future, outcome);
    }
    done_with(self, removed + 1);
    return listeners;
}

static weft__link *fire(weft__listener *listener)
{
    input *settled = weft__container(listener, input, listener);
    gather *self = settled->owner;
    weft__link *listeners = NULL;
    if ((self->any || weft__fetch_sub(&self->unsettled, 1, acq_rel) == 1) &&
        weft__future_start(&self->rich.future)) {
        if (self->any)
            self->rich.future.arg = weft_future_retain(settled->future);
        listeners = step(self);
    }
    done_with(self, 1);
    return listeners;
}

static void cancelled(weft_future *future, bool settled)
{
    if (settled)
        step(gather_of(future));
}

/* Of an `all`: first the inputs that the waiter could run itself, then the others in order. */
static weft_future *blocker(weft_future *future)
{
    gather *self = gather_of(future);
    while (self->next_to_run < self->count) {
        weft_future *candidate = self->inputs[self->next_to_run++].future;
        if (weft__may_run_here(candidate))
            return candidate;
    }
    for (; self->next_to_await < self->count; self->next_to_await++)
        if (!weft__is_settled(self->inputs[self->next_to_await].future))
            return self->inputs[self->next_to_await].future;
    return NULL;
}

static weft_future *pin_next_input(void *context)
{
    gather *self = context;
    weft_future *next = NULL;
    if (!(weft__future_lock(&self->rich.future) & (WEFT__STARTED | WEFT__SETTLED))) {
        next = self->inputs[self->next_to_run++ % self->count].future;
        weft__future_keep(next, WEFT__PIN);
    }
    weft__future_unlock(&self->rich.future, 0);
    return next;
}

static int help_any(weft_future *future, weft_ns *retry_at)
{
    gather *self = gather_of(future);
    weft_ns since = 0, now = weft__clock();
    if (weft__compare_exchange(&self->awaited_since, &since, now, acq_rel))
        since = now;
    return weft__help_one_of(&(weft__choice){pin_next_input, self, self->count, since}, retry_at);
}

static void destroy(weft_future *future)
{
    weft__free(gather_of(future));
}

static const weft__future_kind all_kind = {
    .cancelled = cancelled, .blocker = blocker, .destroy = destroy};
static const weft__future_kind any_kind = {
    .cancelled = cancelled, .help = help_any, .destroy = destroy};

static void release_winner(void *winner)
{
    weft_future_release(winner);
}

static int check(weft_future *const *futures, size_t count, bool any, weft_future **result)
{
    if (!result)
        return weft__refuse_null(any ? "any" : "all");
    *result = NULL;
    if (count > (SIZE_MAX / 2 - sizeof(gather)) / sizeof(input) || (any && count == 0))
        return weft_set_error(WEFT_INVALID, "count is %zu; %s", count,
                              count ? "no memory holds so many" : "one future is the least");
    if (!futures && count > 0)
        return weft__refuse_null("futures");
    for (size_t i = 0; i < count; i++) {
        if (!futures[i])
            return weft_set_error(WEFT_INVALID, "futures[%zu] is NULL", i);
        if (weft__check_future(futures[i], "futures"))
            return WEFT_FORKED;
    }
    return 0;
}

static int gather_new(weft_future *const *futures, size_t count, bool any, weft_future **result)
{
    int error = check(futures, count, any, result);
    if (error)
        return error;
    gather *self = weft__allocate(sizeof *self + count * sizeof(input));
    if (!self)
        return weft__refuse_memory("a future");
    *self = (gather){.any = any,
                     .steps_to_wind_up = count ? 2 : 1,
                     .users = count + 1,
                     .unsettled = count,
                     .count = count};
    weft__rich_future_init(&self->rich, any ? &any_kind : &all_kind, NULL,
                           &(weft_task){.release = any ? release_winner : NULL},
                           WEFT__HOLD + WEFT__PIN + (count ? 0 : WEFT__STARTED));
    for (size_t i = 0; i < count; i++) {
        input *each = &self->inputs[i];
        *each = (input){{.fire = fire}, futures[i], self};
        if (!weft__hold_and_listen(each->future, &each->listener))
            fire(&each->listener);
    }
    step(self); /* nobody has had the chance to listen to it */
    *result = &self->rich.future;
    return 0;
}

int weft_future_all(weft_future *const *futures, size_t count, weft_future **all)
{
    return gather_new(futures, count, false, all);
}

int weft_future_any(weft_future *const *futures, size_t count, weft_future **any)
{
    return gather_new(futures, count, true, any);
}
