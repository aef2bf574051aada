/* Cancelling and freeing timers.
 *
 * A core can wait for the cache misses of several calls at once only if few instructions lie
 * between them. So the ways for a dormant timer end in tail calls, and save no register. */
#include "scheduled/dormant.h"

/* This may free the scheduler too. */
static void free_timer(weft__timer *timer)
{
    weft__page *page = weft__page_of(timer);
    weft__scheduler *scheduler = page->owner;
    bool was_last = false;
    weft__lock(&scheduler->lock);
    if (weft__slab_free(weft__cell_of(&timer->rich.future))) {
        weft__dequeue_page_locked(scheduler, page);
        weft__publish_locked(scheduler);
        weft__slab_retire(page);
        was_last = --scheduler->pages_in_use == 0;
    }
    weft__unlock(&scheduler->lock);
    if (was_last)
        weft__release(&scheduler->crew.executor);
}

void weft__timer_destroy(weft_future *future)
{
    weft__timer *timer = weft__timer_of(future);
    if (timer->entry.flags & WEFT__REMOTE)
        weft__release(timer->run_on);
    free_timer(timer);
}

/* ---- Cancelling. */

/* For a timer that has just been settled and pinned. That pin keeps the scheduler. */
static void withdraw_and_unlock(weft__scheduler *scheduler, weft__timer *timer)
{
    weft_future *future = &timer->rich.future;
    bool was_queued = weft__delay_is_queued(&timer->entry);
    if (was_queued)
        weft__dequeue_locked(scheduler, &timer->entry);
    scheduler->dropped++;
    weft__publish_and_unlock(scheduler);
    weft__announce(future);
    weft__review(&scheduler->crew.executor);
    weft__future_let_go(future, WEFT__PIN + (was_queued ? WEFT__PIN : 0)); /* and the queue's */
}

/* A pending timer that nothing is chained to takes a short cut: one lock, and no reference. */
[[gnu::noinline]] static bool cancel_awake(weft_future *future, bool interrupt)
{
    weft__timer *timer = weft__timer_of(future);
    weft__prefetch_to_write(&timer->entry, 0);
    weft__prefetch(&future->listeners, 0);
    if (weft__check_future(future, "future") != 0)
        return false;
    weft__scheduler *scheduler = weft__owner_of(timer);
    weft__lock(&scheduler->lock);
    if (weft__future_cancel_unheard(future, weft__word_of(future))) {
        withdraw_and_unlock(scheduler, timer);
        return true;
    }
    weft__unlock(&scheduler->lock);
    return weft__future_cancel(future, WEFT_CANCELLED,
                               interrupt ? WEFT__INTERRUPT : WEFT__LET_FINISH);
}

/* Clearing the low bit of its state cancels a DORMANT timer, and leaves any other as it is. The
 * rest, including one that was cancelled while dormant, are woken by weft__check_future. */
bool weft__timer_cancel(weft_future *future, bool interrupt, weft__keeper *keeper)
{
    weft__cell cell = weft__cell_kept_by(keeper, future);
    uint64_t bit = UINT64_C(1) << cell.shift;
    if (weft__likely(keeper->generation == weft__generation &&
                     (weft__fetch_and(cell.word, ~bit, acq_rel) & bit)))
        return true;
    return cancel_awake(future, interrupt);
}

/* ---- Releasing. */

[[gnu::noinline]] void weft__timer_release(weft_future *future, weft__keeper *keeper)
{
    if (keeper->generation != weft__generation)
        return;
    weft__wake_timer(future);
    weft__future_release(future);
}

[[gnu::noinline]] static void free_unless_inherited(weft_future *future)
{
    weft__timer *timer = weft__timer_of(future);
    weft__unpoison(timer, WEFT__CELL_SIZE);
    if (!weft__is_inherited(future))
        free_timer(timer);
}

/* If it was cancelled while dormant, the caller has its only hold and it need only be freed. That
 * takes the lock only if the page may have to be retired or opened. Otherwise it does no harm in
 * the child of a fork(), so the generation goes unchecked. */
void weft__bare_timer_release(weft_future *future, weft__keeper *keeper)
{
    weft__cell cell = weft__cell_kept_by(keeper, future);
    uint64_t states = weft__load(cell.word, relaxed);
    uint64_t freed = states ^ (uint64_t)(WEFT__CANCELLED_DORMANT ^ WEFT__VACANT) << cell.shift;
    if (weft__unlikely((states >> cell.shift & 3) != WEFT__CANCELLED_DORMANT)) {
        weft__timer_release(future, keeper);
        return;
    }
    /* A seed's block is poisoned already, unless a waker that lost to the cancel is writing it. */
    if (!weft__has_seed(cell))
        weft__poison(weft__timer_of(future), WEFT__CELL_SIZE);
    if (weft__unlikely(freed == WEFT__ALL_VACANT || !weft__load(&cell.page->is_open, relaxed) ||
                       !weft__compare_exchange(cell.word, &states, freed, acq_rel)))
        free_unless_inherited(future);
}
