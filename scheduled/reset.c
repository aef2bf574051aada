/* Moving a timer, and asking when it is due. */
#include <weft/scheduled.h>

#include "scheduled/dormant.h"

/* Unlike weft__check_future, this does not wake a dormant timer. */
static bool check_timer(const weft_future *future)
{
    if (weft__is_timer(future) && !weft__is_inherited(future))
        return true;
    if (weft__check_future(future, "timer") == 0)
        weft_set_error(WEFT_INVALID, "timer is a future that no scheduling call has made");
    return false;
}

static bool is_live(const weft__timer *timer)
{
    return !(weft__word_of(&timer->rich.future) & (WEFT__SETTLED | WEFT__REASON));
}

/* False unless the timer is DORMANT and its page would still be due first. It keeps its rank. */
static inline bool postpone_dormant_locked(weft__cell cell, weft_ns deadline)
{
    if (weft__state_of(cell) != WEFT__DORMANT || deadline < cell.page->earliest)
        return false;
    *weft__deadline_in(cell) = deadline;
    return true;
}

static bool is_stopping(const weft__scheduler *scheduler)
{
    return weft__flags_of(&scheduler->crew.executor) & WEFT__STOPPED;
}

/* For a live timer that is neither queued nor running: whether weft_shutdown_now is about to cancel
 * it. One that has finished its last run, or has been left to its run_on, is beyond that. */
static bool is_drained_locked(const weft__scheduler *scheduler, const weft__timer *timer)
{
    return is_stopping(scheduler) && !(timer->entry.flags & WEFT__AWAY) &&
           !(weft__word_of(&timer->rich.future) & WEFT__STARTED);
}

/* For a timer that is awake and live. False: it is too late, because the last run has finished, or
 * because the scheduler is ending and would have cancelled the timer had the reset come first.
 * But weft_shutdown_now counts what it cancels. So a timer that it has taken, or is going to, is
 * left to it, as if the reset had come just before. */
static bool move_locked(weft__scheduler *scheduler, weft__timer *timer, weft_ns deadline)
{
    weft__delay *entry = &timer->entry;
    unsigned flags = entry->flags;
    if (flags & WEFT__RUNNING) {
        *weft__deadline_of(timer) = deadline;
        entry->flags = (uint16_t)((flags & ~(unsigned)WEFT__BY_DATE) | WEFT__RESET);
        return true;
    }
    if (!weft__delay_is_queued(entry))
        return is_drained_locked(scheduler, timer);
    /* In this order, since the stop may begin between the two. */
    if (!weft__may_wait_locked(scheduler, flags, deadline) && !is_stopping(scheduler))
        return false;
    weft__strike_off_locked(scheduler, entry);
    entry->flags &= (uint16_t)~(WEFT__BY_DATE | WEFT__AWAY);
    weft__delay_queue_move(&scheduler->queue, entry, deadline, scheduler->rank++, scheduler->now);
    weft__enrol_locked(scheduler, entry);
    return true;
}

/* The whole of a reset, for a timer in any state. What follows it are short cuts. */
[[gnu::noinline]] static bool reset_and_unlock(weft_future *future, weft_ns delay,
                                               weft__scheduler *scheduler)
{
    weft__timer *timer = weft__timer_of(future);
    weft__delay *entry = &timer->entry;
    weft__prefetch_to_write(&entry->deadline, 0); /* while the clock is read */
    weft__prefetch(future, 0);
    weft_ns deadline = weft__deadline_locked(scheduler, delay);
    weft__cell cell = weft__cell_of(future);
    if (postpone_dormant_locked(cell, deadline)) {
        if (weft__has_seed(cell))
            weft__seed_in(cell)->rank = scheduler->rank++;
        else
            entry->rank = scheduler->rank++;
        weft__unlock(&scheduler->lock);
        return true;
    }

    weft__wake_timer_locked(scheduler, timer);
    bool was_live = is_live(timer), moved = was_live && move_locked(scheduler, timer, deadline);
    if (moved && !(entry->flags & WEFT__RUNNING))
        weft__unlock_and_alert(scheduler);
    else
        weft__unlock(&scheduler->lock);
    if (was_live && !moved)
        weft__future_cancel(future, WEFT_CANCELLED, WEFT__SPARE_STARTED);
    return moved;
}

/* The scheduler that this thread reset a timer in last. A core starts no load until it knows the
 * address of an earlier locked instruction. So finding the lock by way of the timer's page, which
 * is a cache miss, would hold up the misses of the next call. Guessing it from here costs a
 * predicted branch. It is stored twice, or the compiler would use the page's copy once they compare
 * equal. */
WEFT__THREAD_LOCAL static struct {
    const void *owner; /* only ever compared */
    weft__scheduler *scheduler;
} recent;

[[gnu::noinline]] static bool lock_and_reset(weft_future *timer, weft_ns delay)
{
    if (!check_timer(timer))
        return false;
    weft__scheduler *scheduler = weft__owner_of(weft__timer_of(timer));
    recent.owner = recent.scheduler = scheduler;
    weft__lock(&scheduler->lock);
    return reset_and_unlock(timer, delay, scheduler);
}

/* Pushes back a dormant timer by a long delay: as in cancel.c, with few instructions and only tail
 * calls. A deadline from the ceiling ties with no other for the same delay, so the timer needs no
 * new rank and is not touched. */
bool weft_timer_reset(weft_future *timer, weft_ns delay)
{
    weft__scheduler *scheduler = recent.scheduler;
    if (weft__unlikely(!weft__is_timer(timer)))
        return check_timer(timer);
    weft__cell cell = weft__cell_of(timer);
    const weft__page *page = cell.page;
    weft__prefetch_to_write(weft__deadline_in(cell), 0);
    if (weft__unlikely(page->owner != recent.owner || page->keeper.generation != weft__generation ||
                       !weft__try_lock(&scheduler->lock)))
        return lock_and_reset(timer, delay);
    if (weft__unlikely(
            !weft__counts_from_ceiling_locked(scheduler, delay) ||
            !postpone_dormant_locked(cell, weft__ceiling_take(&scheduler->ceiling) + delay)))
        return reset_and_unlock(timer, delay, scheduler);
    weft__unlock(&scheduler->lock);
    return true;
}

/* A long time is measured from the ceiling, as its deadline was, or it could come out as more than
 * the delay that was asked for. It stops at WEFT__LONG_DELAY until the clock has caught up, so that
 * it never rises. */
static weft_ns time_until_locked(const weft__scheduler *scheduler, weft_ns deadline)
{
    weft_ns now = weft__scheduler_clock(scheduler), ceiling = scheduler->ceiling.time;
    if (deadline - now <= WEFT__LONG_DELAY || ceiling <= now)
        return deadline - now;
    return deadline - ceiling > WEFT__LONG_DELAY ? deadline - ceiling : WEFT__LONG_DELAY;
}

weft_ns weft_timer_remaining(const weft_future *timer)
{
    if (!check_timer(timer))
        return 0;
    weft__timer *self = weft__timer_of(timer);
    weft__scheduler *scheduler = weft__owner_of(self);
    weft__lock(&scheduler->lock);
    unsigned state = weft__state_of(weft__cell_of(timer));
    bool is_awake = state == WEFT__AWAKE;
    weft_ns deadline =
        is_awake ? *weft__deadline_of(self) : *weft__deadline_in(weft__cell_of(timer));
    bool is_over = is_awake ? weft__is_settled(timer) : state == WEFT__CANCELLED_DORMANT;
    weft_ns remaining = time_until_locked(scheduler, deadline);
    weft__unlock(&scheduler->lock);
    return remaining > 0 && is_over ? 0 : remaining;
}
