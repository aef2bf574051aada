/* Cancelling a future. The states are in state.h. */
#include "executor/crew/internal.h"
#include "executor/interrupt.h"
#include "executor/queue/fifo.h"
#include "executor/run.h"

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
    /* The hold keeps the release callback back until the future is out of every list. */
    uint64_t word = weft__future_unlock_settled(future, reason + WEFT__HOLD);
    weft__link *listeners = weft__listeners_of(future, word);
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
    bool interrupts = mode == WEFT__INTERRUPT || mode == WEFT__INSIST;
    if (word & (WEFT__SETTLED | WEFT__REASON | (mode == WEFT__SPARE_STARTED ? WEFT__STARTED : 0))) {
        bool insists = mode == WEFT__INSIST && !(word & (WEFT__SETTLED | WEFT__INTERRUPTED));
        weft__future_unlock(future, insists ? WEFT__INTERRUPTED : 0);
        if (insists)
            weft__announce_interrupt(future);
        return false;
    }
    const weft__future_kind *kind = weft__kind_of(future, word);
    if (!(word & WEFT__STARTED) && !kind->settled_by_hand) {
        cancel_pending_locked(future, kind, reason);
        return true;
    }

    /* The pin is for a callback that gives up the caller's own hold. */
    weft__future_unlock(future, reason + WEFT__PIN + (interrupts ? WEFT__INTERRUPTED : 0));
    if (interrupts)
        weft__announce_interrupt(future);
    if (kind->cancelled)
        kind->cancelled(future, false);
    weft__future_let_go(future, WEFT__PIN);
    return true;
}

/* For a locked, pending task: takes its job out of a crew's FIFO queue, unless that would call for
 * a review. Returns the lock that it then still has: until that is free, `due` does not say that
 * the queue is empty, so the executor cannot terminate. */
static inline weft__mutex *try_to_unqueue(weft_executor *ex, weft_future *future)
{
    const uint32_t calls_for_review = WEFT__STATE | WEFT__ROOM_WANTED | WEFT__GROW_FIRST;
    weft__fifo *fifo = weft__fifo_of(ex);
    if (!fifo || future->marked || !weft__has_crew(ex) || !weft__try_lock(&fifo->front.lock))
        return nullptr;
    if (!(weft__flags_of(ex) & calls_for_review) && weft__fifo_try_remove_locked(fifo, future))
        return &fifo->front.lock;
    weft__unlock(&fifo->front.lock);
    return nullptr;
}

/* Most are of a pending task that nobody listens to, which its work source can let go at once. */
[[gnu::noinline]] bool weft__future_cancel(weft_future *future, int error, weft__cancel_mode mode)
{
    uint64_t reason = (uint64_t)(error - WEFT_INVALID) << WEFT__REASON_SHIFT;
    uint64_t word = weft__future_lock(future);
    if (weft__unlikely(mode == WEFT__SPARE_STARTED ||
                       (word & (WEFT__STARTED | WEFT__SETTLED | WEFT__LISTENED | WEFT__RICH))))
        return cancel_locked(future, word, reason, mode);
    weft_executor *ex = future->executor;
    weft__mutex *source_lock = try_to_unqueue(ex, future);
    if (weft__unlikely(!source_lock))
        return cancel_locked(future, word, reason, mode);

    weft__fetch_add(&ex->dropped, 1, release);
    uint64_t change = WEFT__SETTLED + reason - WEFT__PIN;
    uint64_t before = weft__future_unlock(future, change) - WEFT__LOCKED;
    weft__unlock(source_lock); /* the executor may now be gone */
    weft__announce(future);
    weft__announce(weft__idle_key(ex));
    if (weft__unlikely(weft__has_ended(before + change)))
        weft__future_end(future, before, before + change);
    return true;
}

/* This and weft__future_cancel are out of line, so that weft_future_cancel needs no stack frame. */
[[gnu::noinline, gnu::cold]] static bool refuse_cancel(const weft_future *future)
{
    return weft__check_future(future, "future") == 0;
}

bool weft_future_cancel(weft_future *future, bool interrupt)
{
    if (weft__is_kept(future))
        return weft__keeper_of(future)->cancel(future, interrupt, weft__keeper_of(future));
    if (weft__unlikely(!future || weft__is_inherited(future)))
        return refuse_cancel(future);
    return weft__future_cancel(future, WEFT_CANCELLED,
                               interrupt ? WEFT__INTERRUPT : WEFT__LET_FINISH);
}
