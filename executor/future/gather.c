/* weft_future_all and weft_future_any: a future that listens to many.
 *
 * Whoever moves it out of pending is its decider: the last input to settle, or the first, or a
 * cancel. The decider removes the listeners that are left, but some may be about to fire elsewhere.
 *
 * So it counts its users: one for the decider, one for each listener that may yet fire and, for an
 * `all`, one for its maker. Together they have a pin on it and a hold on each input, which the last
 * user gives up. A decider that is not the last turns those holds into pins, so that no input's
 * release callback waits for another input's listener. */
#include <weft/compose.h>

#include "executor/future/help.h"
#include "executor/future/unseen.h"

typedef struct gather gather;

typedef struct {
    weft__listener listener;
    weft_future *future; /* NULL once the decider has let go of it */
    gather *owner;
} input;

struct gather {
    weft__rich_future rich;
    _Atomic size_t users;
    /* How far waiters have got; under the future's lock: */
    size_t next_to_run;
    union {
        size_t next_to_await; /* of an `all` */
        uint64_t last_look;   /* of an `any` */
    };
    _Atomic weft_ns awaited_since; /* of an `any`: when a waiter first helped it, or 0 */
    void *block;                   /* of memory, that it lies in */
    size_t count;
    input inputs[];
};

static gather *gather_of(weft_future *future)
{
    return weft__container(future, gather, rich.future);
}

static void let_go_of_inputs(gather *self, uint64_t counts)
{
    for (size_t i = 0; i < self->count; i++)
        if (self->inputs[i].future)
            weft__future_let_go(self->inputs[i].future, counts);
}

/* For the last user: these holds are likely to be the last too. */
static void release_inputs(gather *self)
{
    for (size_t i = 0; i < self->count; i++)
        if (self->inputs[i].future)
            weft__future_release(self->inputs[i].future);
}

/* Counts users out. If they are the last, the decider has gone before and left only pins. */
static void count_out(gather *self, size_t users)
{
    if (weft__fetch_sub(&self->users, users, acq_rel) != users)
        return;
    let_go_of_inputs(self, WEFT__PIN);
    weft__future_let_go(&self->rich.future, WEFT__PIN);
}

/* ---- Deciding. `users` is how many of them the caller stands for, the decider among them. */

/* Returns how many listeners it has removed. */
static size_t stop_listening(gather *self)
{
    size_t removed = 0;
    for (input *each = self->inputs; each < self->inputs + self->count; each++) {
        if (each->future && weft__unlisten(each->future, &each->listener)) {
            each->future = nullptr;
            removed++;
        }
    }
    return removed;
}

/* For a decider that may not be the last user. */
static void leave_early(gather *self, size_t users)
{
    let_go_of_inputs(self, WEFT__HOLD - WEFT__PIN);
    count_out(self, users);
}

/* A failure is reported where it arises, unless it had a holder then, who has since let go. */
static void note_failure(gather *self, const weft_future *failed)
{
    weft_future *future = &self->rich.future;
    if (!(weft__word_of(future) & WEFT__UNHEEDED) && weft__word_of(failed) < 2 * WEFT__HOLD)
        weft__note_passed_failure(future, "a combined future", weft__outcome_of(failed));
}

/* It takes the outcome of `model`, an input that it holds; or succeeds if that is NULL. */
static weft__link *settle(gather *self, size_t users, const weft_future *model)
{
    int outcome = model ? weft__outcome_of(model) : 0;
    if (weft__unlikely(outcome != 0))
        note_failure(self, model);
    if (weft__load(&self->users, acquire) == users) {
        release_inputs(self);
    } else {
        weft__future_keep(&self->rich.future, WEFT__PIN);
        leave_early(self, users);
    }
    return weft__future_settle(&self->rich.future, outcome);
}

static const weft_future *first_failure(const gather *self)
{
    for (size_t i = 0; i < self->count; i++)
        if (weft__outcome_of(self->inputs[i].future) != 0)
            return self->inputs[i].future;
    return nullptr;
}

/* Counts out users of an `all`. Whoever finds only the decider's count besides its own tries to be
 * the decider. */
static weft__link *arrive(gather *self, size_t users)
{
    size_t before = weft__load(&self->users, acquire);
    while (before > users + 1)
        if (weft__compare_exchange(&self->users, &before, before - users, acq_rel))
            return nullptr;
    if (weft__future_start(&self->rich.future))
        return settle(self, users + 1, first_failure(self));
    count_out(self, users);
    return nullptr;
}

static weft__link *fire_for_all(weft__listener *listener, weft__link **)
{
    return arrive(weft__container(listener, input, listener)->owner, 1);
}

/* For a started `any`. It takes over a hold on the winner, and is cancelled if that was. */
static weft__link *decide_any(gather *self, size_t users, weft_future *winner)
{
    self->rich.future.arg = winner;
    int reason = weft__reason_in(weft__word_of(winner));
    if (reason)
        weft__future_cancel(&self->rich.future, reason, WEFT__LET_FINISH);
    return settle(self, users + stop_listening(self), winner);
}

static weft__link *fire_for_any(weft__listener *listener, weft__link **)
{
    input *settled = weft__container(listener, input, listener);
    gather *self = settled->owner;
    if (!weft__future_start(&self->rich.future)) {
        count_out(self, 1);
        return nullptr;
    }
    weft_future *winner = settled->future;
    settled->future = nullptr;
    return decide_any(self, 2, winner); /* as this listener and as the decider */
}

weft_future *weft__gather_behind(weft__listener *listener)
{
    if (listener->fire != fire_for_all && listener->fire != fire_for_any)
        return nullptr;
    return &weft__container(listener, input, listener)->owner->rich.future;
}

static void cancelled(weft_future *future, bool settled)
{
    gather *self = gather_of(future);
    if (settled)
        leave_early(self, 1 + stop_listening(self));
}

/* ---- Helping a waiter. */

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
    return nullptr;
}

static weft_future *pin_input(void *context, size_t number)
{
    gather *self = context;
    weft_future *pinned = nullptr;
    if (!(weft__future_lock(&self->rich.future) & (WEFT__STARTED | WEFT__SETTLED))) {
        pinned = self->inputs[number % self->count].future;
        weft__future_keep(pinned, WEFT__PIN);
        self->next_to_run = number + 1;
    }
    weft__future_unlock(&self->rich.future, 0);
    return pinned;
}

/* A look begins where the last one ended, and then goes round by itself, whoever else looks. */
static weft__choice choice_locked(gather *self)
{
    return (weft__choice){pin_input, self, self->next_to_run, self->count};
}

static void choose(weft_future *future, uint64_t look, weft__choice *choice)
{
    gather *self = gather_of(future);
    weft__future_lock(future);
    *choice = self->last_look == look ? (weft__choice){} : choice_locked(self);
    self->last_look = look;
    weft__future_unlock(future, 0);
}

static int help_any(weft_future *future, weft_ns *retry_at)
{
    gather *self = gather_of(future);
    weft_ns since = 0, now = weft__clock();
    if (weft__compare_exchange(&self->awaited_since, &since, now, acq_rel))
        since = now;
    weft__future_lock(future);
    weft__choice choice = choice_locked(self);
    weft__future_unlock(future, 0);
    return weft__help_one_of(&choice, since, retry_at);
}

/* ---- Making one. */

/* Some allocators align only to 8, which would make it look kept (keeper.h). Aligning it here is
 * quicker than asking them to. */
static gather *allocate(size_t count)
{
    char *block = weft__allocate(WEFT__FUTURE_ALIGNMENT + sizeof(gather) + count * sizeof(input));
    if (!block)
        return nullptr;
    gather *self = (void *)(block + -(uintptr_t)block % WEFT__FUTURE_ALIGNMENT);
    self->block = block;
    return self;
}

static void destroy(weft_future *future)
{
    weft__free(gather_of(future)->block);
}

static const weft__future_kind all_kind = {
    .cancelled = cancelled, .blocker = blocker, .destroy = destroy};
static const weft__future_kind any_kind = {
    .cancelled = cancelled, .help = help_any, .choose = choose, .destroy = destroy};

static void release_winner(void *winner)
{
    weft_future_release(winner);
}

static int check(weft_future *const *futures, size_t count, bool any, weft_future **result)
{
    if (!result)
        return weft__refuse_null(any ? "any" : "all");
    *result = nullptr;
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

/* An `any` is STARTED while it is being made, so that no listener can decide it. None is missed,
 * because each side writes and then reads, with seq_cst:
 *   settler: settle the input -> read STARTED
 *   maker:   clear STARTED    -> read the inputs */
static void open_any(gather *self, weft_future *const *futures, size_t already_settled)
{
    weft_future *future = &self->rich.future;
    size_t count = self->count, first = 0;
    if (already_settled > 0)
        count_out(self, already_settled);
    weft__fetch_sub(&future->word, WEFT__STARTED, seq_cst);
    while (first < count && !weft__is_settled(futures[first]))
        first++;
    if (first < count && weft__future_start(future))
        decide_any(self, 1, weft_future_retain(futures[first]));
}

/* Nobody has had the chance to listen to it, so there is nothing to fire if it settles here. */
static inline int gather_new(weft_future *const *futures, size_t count, bool any,
                             weft_future **result)
{
    int error = check(futures, count, any, result);
    if (error)
        return error;
    gather *self = allocate(count);
    if (!self)
        return weft__refuse_memory("a future");
    weft__derived_future_init(&self->rich, any ? &any_kind : &all_kind,
                              &(weft_task){.release = any ? release_winner : nullptr},
                              WEFT__HOLD + WEFT__PIN + (any ? WEFT__STARTED : 0));
    atomic_init(&self->users, count + (any ? 1 : 2));
    atomic_init(&self->awaited_since, 0);
    self->next_to_run = self->last_look = 0;
    self->count = count;

    size_t already_settled = 0;
    for (size_t i = 0; i < count; i++) {
        input *each = &self->inputs[i];
        each->listener.fire = any ? fire_for_any : fire_for_all;
        each->future = futures[i];
        each->owner = self;
        already_settled += !weft__listen(each->future, &each->listener, WEFT__HOLD);
    }
    if (any)
        open_any(self, futures, already_settled);
    else
        arrive(self, already_settled + 1);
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
