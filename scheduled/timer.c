/* Firing a timer, and queueing it again after its run. */
#include "scheduled/timer.h"

static weft_ns period_of(const weft__timer *timer)
{
    return (weft_ns)timer->rich.future.mark;
}

/* ---- Before a run. */

bool weft__start_locked(weft__scheduler *scheduler, weft__timer *timer, weft__job *job)
{
    weft_future *future = &timer->rich.future;
    if (!weft__future_start(future))
        return false;
    weft_ns *deadline = weft__deadline_of(timer);
    *job = weft__started_job(future);
    weft__set_waiting_since(job, *deadline);
    if (timer->entry.flags & WEFT__SKIP_MISSED) {
        weft_ns late = weft__refresh_locked(scheduler) - *deadline;
        *deadline += late - late % period_of(timer); /* this run stands for those it has missed */
    }
    timer->entry.flags = (uint16_t)((timer->entry.flags & ~WEFT__AWAY) | WEFT__RUNNING);
    return true;
}

bool weft__fire_locked(weft__scheduler *scheduler, weft__timer *timer, weft__job *job)
{
    unsigned flags = timer->entry.flags;
    if ((flags & WEFT__BY_DATE) && !weft__confirm_date_locked(scheduler, timer))
        return false;
    if (flags & WEFT__REMOTE) {
        *job = weft__send_away_locked(scheduler, timer);
        return true;
    }
    weft__dequeue_locked(scheduler, &timer->entry);
    if (weft__start_locked(scheduler, timer, job))
        return true;
    weft__future_let_go(&timer->rich.future, WEFT__PIN); /* its canceller has another */
    return false;
}

/* ---- After a run. */

static weft_ns next_deadline_locked(weft__scheduler *scheduler, weft__timer *timer)
{
    unsigned flags = timer->entry.flags;
    if (flags & WEFT__RESET)
        return *weft__deadline_of(timer);
    if (flags & WEFT__CALENDAR)
        return weft__next_date_locked(scheduler, timer);
    weft_ns from =
        flags & WEFT__FIXED_DELAY ? weft__refresh_locked(scheduler) : *weft__deadline_of(timer);
    return weft__after(from, period_of(timer));
}

/* Queues a timer that has just run, unless it has been cancelled or its scheduler is ending. */
static bool rearm_locked(weft__scheduler *scheduler, weft__timer *timer)
{
    weft__delay *entry = &timer->entry;
    weft_ns deadline = next_deadline_locked(scheduler, timer);
    bool is_remote = entry->flags & WEFT__REMOTE;
    if (scheduler->closing || (is_remote && !weft__delay_is_queued(entry)) ||
        !weft__may_wait_locked(scheduler, entry->flags, deadline) ||
        !weft__future_rewind(&timer->rich.future))
        return false;

    if (is_remote)
        weft__dequeue_locked(scheduler, entry);
    if (entry->flags & WEFT__RESET)
        entry->rank = scheduler->rank++;
    entry->deadline = deadline;
    entry->flags &= (uint16_t)~WEFT__RUNNING; /* or it would be queued as a placeholder */
    scheduler->accepted++;
    weft__enqueue_locked(scheduler, entry);
    return true;
}

/* Such a worker goes straight on to look at the queue, so nobody else need be woken. */
static bool is_between_jobs(const weft__scheduler *scheduler)
{
    const weft__worker *worker = weft__this_worker();
    return worker && worker->crew == &scheduler->crew && !weft__self.frame;
}

/* True: it is queued again. Otherwise the core settles it, as cancelled if it should have gone on.
 */
static bool run_again(weft_future *future, int outcome)
{
    weft__timer *timer = weft__timer_of(future);
    weft__scheduler *scheduler = weft__owner_of(timer);
    /* With no holder it cannot be reset any more, so its flags can be read without the lock. */
    if (weft__word_of(future) < WEFT__HOLD &&
        !(timer->entry.flags & (WEFT__SERIES | WEFT__REMOTE | WEFT__RESET)))
        return false;

    weft__lock(&scheduler->lock);
    unsigned flags = timer->entry.flags;
    bool goes_on = (flags & WEFT__RESET) ||
                   ((flags & WEFT__SERIES) && (outcome == 0 || (flags & WEFT__KEEP_GOING)));
    bool rearmed = goes_on && rearm_locked(scheduler, timer);
    timer->entry.flags &= (uint16_t)~(WEFT__RUNNING | WEFT__RESET);
    bool drops_placeholder = !rearmed && weft__delay_is_queued(&timer->entry);
    if (drops_placeholder)
        weft__dequeue_locked(scheduler, &timer->entry);

    if (rearmed && !is_between_jobs(scheduler))
        weft__unlock_and_alert(scheduler);
    else
        weft__publish_and_unlock(scheduler);
    if (drops_placeholder)
        weft__review(future->executor);
    if ((flags & WEFT__REMOTE) && (rearmed || drops_placeholder))
        weft__future_let_go(future, WEFT__PIN); /* the placeholder's */
    if (goes_on && !rearmed)
        weft__future_cancel(future, WEFT_CANCELLED, WEFT__LET_FINISH);
    return rearmed;
}

const weft__future_kind weft__timer_kind = {.run_again = run_again,
                                            .help = weft__timer_help,
                                            .destroy = weft__timer_destroy,
                                            .timed = true};
