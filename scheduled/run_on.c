/* Timers that run on another executor. Two chores carry a run there, and one pin with it: the first
 * posts the second, from outside the scheduler's lock. A reset or weft_shutdown_now takes the run
 * back by clearing AWAY, and then the chores find nothing to do.
 *
 * The run is a task of the run_on, with its hooks and counters. The scheduler counts it too. */
#include "executor/run.h"
#include "scheduled/timer.h"

/* Makes the job for a run on the run_on. False if the timer is not AWAY any more, or is cancelled:
 * then it has given up the pin. */
static bool start_remotely(weft__timer *timer, weft__job *job)
{
    weft__scheduler *scheduler = weft__owner_of(timer);
    weft__lock(&scheduler->lock);
    bool started = (timer->entry.flags & WEFT__AWAY) && weft__start_locked(scheduler, timer, job);
    scheduler->completed += started;
    weft__unlock(&scheduler->lock);
    if (!started) {
        weft__future_let_go(&timer->rich.future, WEFT__PIN);
        return false;
    }
    if (scheduler->is_virtual || weft__is_on_virtual_time(timer->run_on))
        weft__set_waiting_since(job, 0); /* the deadline is on another clock */
    weft__fetch_add(&timer->run_on->accepted, 1, relaxed);
    return true;
}

void weft__run_remotely(weft__timer *timer, weft__runner *runner)
{
    weft__job job;
    if (start_remotely(timer, &job))
        weft__run(runner, &job);
}

/* Cancels a run that will never arrive. Returns how many tasks that cancelled. */
static size_t give_up(weft__timer *timer, int reason)
{
    weft_future *future = &timer->rich.future;
    bool is_away = weft__read_flags(timer) & WEFT__AWAY;
    bool cancelled = is_away && weft__future_cancel(future, reason, WEFT__SPARE_STARTED);
    weft__future_let_go(future, WEFT__PIN);
    return cancelled;
}

static size_t drop(void *timer)
{
    return give_up(timer, WEFT_CANCELLED);
}

static void arrive(void *timer)
{
    weft__job job;
    if (start_remotely(timer, &job))
        weft__run_instead(&job);
}

static void depart(void *a_timer)
{
    static const weft__chore arrival = {.run = arrive, .drop = drop};
    weft__timer *timer = a_timer;
    int error = weft__post(timer->run_on, &arrival, timer);
    if (error)
        give_up(timer, error);
}

weft__job weft__send_away_locked(weft__scheduler *scheduler, weft__timer *timer)
{
    static const weft__chore departure = {.run = depart, .drop = drop};
    weft__delay *entry = &timer->entry;
    weft__strike_off_locked(scheduler, entry);
    timer->deadline = entry->deadline;
    entry->flags |= WEFT__AWAY;
    if (scheduler->closing) { /* which does not wait for the run: the queue's pin goes along */
        weft__dequeue_locked(scheduler, entry);
    } else {
        weft__delay_queue_move(&scheduler->queue, entry, WEFT_FOREVER, entry->rank, scheduler->now);
        weft__future_keep(&timer->rich.future, WEFT__PIN);
    }
    return weft__chore_job(&departure, timer);
}
