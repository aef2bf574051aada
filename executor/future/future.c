/* A future's own life: release and cancelling. The states are in future.h. */
#include "executor/future/future.h"

#include "executor/interrupt.h"
#include "executor/run.h"

const weft__future_kind weft__task_kind = {0};

static WEFT__THREAD_LOCAL struct {
    weft_future *unreleased; /* linked through `next_unreleased` */
    uint8_t releasing;
} nesting;

weft_task weft__task_of(const weft__job *job)
{
    weft_future *future = weft__future_of(job);
    if (!future)
        return (weft_task){.fn = job->fn, .arg = job->arg};
    uint64_t word = weft__load(&future->word, relaxed);
    if (!(word & WEFT__DETAILED))
        return (weft_task){.fn = future->fn, .arg = future->arg};
    const weft__rich_future *rich = weft__rich(future);
    return (weft_task){future->fn, future->arg, rich->release, rich->name,
                       word & WEFT__RICH ? rich->priority : rich->task_priority};
}

uint64_t weft__future_await_unlocked(weft_future *future)
{
    for (unsigned round = 0;; round++) {
        uint64_t word = weft__load(&future->word, acquire);
        if (!(word & WEFT__LOCKED))
            return word;
        weft__back_off(round);
    }
}

bool weft__future_rewind(weft_future *future)
{
    uint64_t word = weft__load(&future->word, relaxed);
    do {
        word = weft__unlocked_word(future, word);
        if (word & WEFT__REASON)
            return false;
    } while (!weft__compare_exchange(&future->word, &word, word & ~(WEFT__STARTED | WEFT__POSTED),
                                     seq_cst));
    weft__announce(future); /* to a worker that waits for it, and may have to run it next time */
    return true;
}

/* ---- Ending. */

static void call_release(weft_future *future)
{
    if (weft__rich(future)->release) /* weft_shutdown_now may have handed the arg back */
        weft__rich(future)->release(future->arg);
    uint64_t word = weft__load(&future->word, relaxed);
    if (weft__future_unpin_last(future, WEFT__PIN))
        weft__future_free(future, word);
}

void weft__run_release(weft_future *future)
{
    if (nesting.releasing == WEFT__DEEPEST_NESTING) {
        weft__rich(future)->next_unreleased = nesting.unreleased;
        nesting.unreleased = future;
        return;
    }
    nesting.releasing++;
    call_release(future);
    while (nesting.unreleased) {
        future = nesting.unreleased;
        nesting.unreleased = weft__rich(future)->next_unreleased;
        call_release(future);
    }
    nesting.releasing--;
}

void weft__future_end(weft_future *future, uint64_t before, uint64_t after)
{
    if (after < WEFT__PIN)
        weft__future_free(future, after);
    else if ((after & WEFT__RELEASES) && !weft__has_ended(before))
        weft__run_release(future);
}

/* ---- Cancelling. */

weft_executor *weft__retain_executor_of(weft_future *future)
{
    bool pending = !(weft__future_lock(future) & (WEFT__STARTED | WEFT__SETTLED));
    weft_executor *ex = pending ? future->executor : NULL;
    if (ex)
        weft__retain(ex);
    weft__future_unlock(future, 0);
    return ex;
}

/* Settles a locked, pending future. It is counted before the lock is given up, because then a
 * worker may throw its job away and the executor terminate. */
static void cancel_pending_locked(weft_future *future, const weft__future_kind *kind,
                                  uint64_t reason)
{
    weft_executor *ex = future->executor;
    if (ex) {
        weft__retain(ex);
        weft__fetch_add(&ex->dropped, 1, release);
    }
    weft__link *listeners = weft__listeners_of(future, weft__load(&future->word, relaxed));
    /* The hold keeps the release callback back until the future is out of every list. */
    weft__future_unlock(future, WEFT__SETTLED + reason + WEFT__HOLD);
    if (ex) {
        weft__job job;
        weft__withdraw(ex, future, &job);
    }
    if (kind->cancelled)
        kind->cancelled(future, true);
    weft__announce(future);
    weft__fire(listeners);
    weft__future_let_go(future, WEFT__HOLD);
    if (ex) {
        weft__review(ex);
        weft__release(ex);
    }
}

/* The rest of a cancel, which has locked the future and found that word. */
static bool cancel_locked(weft_future *future, uint64_t word, uint64_t reason,
                          weft__cancel_mode mode)
{
    if (word & (WEFT__SETTLED | WEFT__REASON | (mode == WEFT__SPARE_STARTED ? WEFT__STARTED : 0))) {
        weft__future_unlock(future, 0);
        return false;
    }
    const weft__future_kind *kind = weft__kind_of(future, word);
    if (!(word & WEFT__STARTED) && !kind->settled_by_hand) {
        cancel_pending_locked(future, kind, reason);
        return true;
    }

    /* The pin is for a callback that gives up the caller's own hold. */
    weft__future_unlock(future,
                        reason + WEFT__PIN + (mode == WEFT__INTERRUPT ? WEFT__INTERRUPTED : 0));
    if (mode == WEFT__INTERRUPT)
        weft__announce_interrupt(future);
    if (kind->cancelled)
        kind->cancelled(future, false);
    weft__future_let_go(future, WEFT__PIN);
    return true;
}

/* Most are of a pending task that nobody listens to, which its work source can let go at once. */
__attribute__((noinline)) bool weft__future_cancel(weft_future *future, int error,
                                                   weft__cancel_mode mode)
{
    uint64_t reason = (uint64_t)(error - WEFT_INVALID) << WEFT__REASON_SHIFT;
    uint64_t word = weft__future_lock(future);
    if (weft__unlikely(mode == WEFT__SPARE_STARTED ||
                       (word & (WEFT__STARTED | WEFT__SETTLED | WEFT__LISTENED | WEFT__RICH))))
        return cancel_locked(future, word, reason, mode);
    weft_executor *ex = future->executor;
    weft__mutex *source_lock = ex->kind->try_drop ? ex->kind->try_drop(ex, future) : NULL;
    if (weft__unlikely(!source_lock))
        return cancel_locked(future, word, reason, mode);

    uint64_t change = WEFT__SETTLED + reason - WEFT__PIN;
    uint64_t before = weft__future_unlock(future, change) - WEFT__LOCKED;
    weft__unlock(source_lock); /* the executor may now be gone */
    weft__announce(future);
    weft__announce(weft__idle_key(ex));
    if (weft__unlikely(weft__has_ended(before + change)))
        weft__future_end(future, before, before + change);
    return true;
}

/* ---- The public calls that do not wait. */

/* This and weft__future_cancel are out of line, so that weft_future_cancel needs no stack frame. */
__attribute__((noinline, cold)) static bool refuse_cancel(const weft_future *future)
{
    return weft__check_future(future, "future") == 0;
}

bool weft_future_cancel(weft_future *future, bool interrupt)
{
    if (weft__is_kept(future))
        return weft__keeper_of(future)->cancel(future, interrupt, weft__keeper_of(future));
    if (weft__unlikely(!future || future->generation != weft__generation))
        return refuse_cancel(future);
    return weft__future_cancel(future, WEFT_CANCELLED,
                               interrupt ? WEFT__INTERRUPT : WEFT__LET_FINISH);
}

weft_future_state weft_future_poll(const weft_future *future)
{
    weft_future_state kept;
    if (weft__peek_if_kept(future, &kept))
        return kept;
    if (weft__check_future(future, "future") == WEFT_INVALID)
        return WEFT_FUTURE_FAILED;
    uint64_t word = weft__word_of(future);
    if (!(word & WEFT__SETTLED)) {
        if (future->generation != weft__generation) /* its task stayed in the parent */
            return WEFT_FUTURE_CANCELLED;
        return word & WEFT__STARTED ? WEFT_FUTURE_RUNNING : WEFT_FUTURE_PENDING;
    }
    if (word & WEFT__REASON)
        return WEFT_FUTURE_CANCELLED;
    return future->outcome == 0 ? WEFT_FUTURE_SUCCEEDED : WEFT_FUTURE_FAILED;
}

void *weft_future_arg(const weft_future *future)
{
    return future ? future->arg : NULL;
}

weft_future *weft_future_retain(weft_future *future)
{
    if (!future || future->generation != weft__generation)
        return future;
    weft__wake_if_kept(future);
    weft__future_keep(future, WEFT__HOLD);
    return future;
}

void weft_future_release(weft_future *future)
{
    if (weft__unlikely(weft__is_kept(future)))
        weft__keeper_of(future)->release(future, weft__keeper_of(future));
    else if (weft__likely(future) && weft__likely(future->generation == weft__generation))
        weft__future_release(future);
}
