/* Waiting for a timer without limit, on a thread that might be the only one to run it: a worker of
 * its scheduler or of its run_on, or the driver of its loop. Such a thread runs the timer itself
 * when it falls due. The core calls here again and again, each time by the `retry_at` it is given.
 */
#include <weft/scheduled.h>

#include "scheduled/timer.h"

/* How often a worker of a timer's run_on, waiting for that timer, looks whether it has arrived. */
constexpr weft_ns ARRIVAL_POLL = WEFT_MILLISECOND;
/* How often any such thread looks whether a reset has brought the timer forward. */
constexpr weft_ns RESET_POLL = 50 * WEFT_MILLISECOND;

static void retry_by(weft_ns *retry_at, weft_ns time)
{
    *retry_at = time < *retry_at ? time : *retry_at;
}

/* Whether it waits for virtual time, which only this thread could move. */
static bool is_out_of_reach(weft__timer *timer)
{
    weft__scheduler *scheduler = weft__owner_of(timer);
    weft_executor *ex = &scheduler->crew.executor;
    if (!scheduler->is_virtual || !ex->kind->driven_here(ex) ||
        (weft__flags_of(ex) & WEFT__STOPPED))
        return false;
    weft__lock(&scheduler->lock);
    bool is_ahead = weft__delay_is_queued(&timer->entry) &&
                    timer->entry.deadline > weft__scheduler_clock(scheduler);
    weft__unlock(&scheduler->lock);
    return is_ahead;
}

static int help_scheduler(weft__timer *timer, weft_ns *retry_at)
{
    weft__scheduler *scheduler = weft__owner_of(timer);
    weft_future *future = &timer->rich.future;
    weft__runner *runner;
    int error = weft__find_helper(future->executor, future, &runner, retry_at);
    if (!runner)
        return !error && is_out_of_reach(timer) ? WEFT_DEADLOCK : error;

    weft__job job;
    weft__lock(&scheduler->lock);
    bool waits = weft__delay_is_queued(&timer->entry) && !weft__is_settled(future);
    weft_ns deadline = waits ? timer->entry.deadline : WEFT_FOREVER;
    bool taken =
        deadline <= weft__refresh_locked(scheduler) && weft__fire_locked(scheduler, timer, &job);
    weft__unlock_and_alert(scheduler);
    if (taken) {
        weft__room_made(future->executor);
        weft__run(runner, &job);
    }
    retry_by(retry_at, deadline);
    retry_by(retry_at, weft__deadline(RESET_POLL));
    return 0;
}

static int help_run_on(weft__timer *timer, weft_ns *retry_at)
{
    weft_future *future = &timer->rich.future;
    weft__runner *runner;
    weft_ns lent_until = WEFT_FOREVER;
    int error = weft__find_helper(timer->run_on, future, &runner, &lent_until);
    if (runner) {
        weft__future_keep(future, WEFT__PIN);
        weft__run_remotely(timer, runner);
    } else if (lent_until == WEFT_FOREVER) {
        return error;
    }
    weft_ns remaining = weft_timer_remaining(future);
    bool is_far = remaining > ARRIVAL_POLL && !weft__owner_of(timer)->is_virtual;
    retry_by(retry_at, weft__deadline(is_far ? remaining : ARRIVAL_POLL));
    retry_by(retry_at, weft__deadline(RESET_POLL));
    retry_by(retry_at, lent_until);
    return 0;
}

/* Whether its last run is out of the scheduler's hands. */
static bool has_left(weft__timer *timer)
{
    weft__scheduler *scheduler = weft__owner_of(timer);
    weft__lock(&scheduler->lock);
    unsigned flags = timer->entry.flags;
    bool started = weft__word_of(&timer->rich.future) & (WEFT__STARTED | WEFT__SETTLED);
    weft__unlock(&scheduler->lock);
    return !(flags & WEFT__SERIES) && (started || (flags & WEFT__AWAY));
}

int weft__timer_help(weft_future *future, weft_ns *retry_at)
{
    weft__timer *timer = weft__timer_of(future);
    int error = has_left(timer) ? 0 : help_scheduler(timer, retry_at);
    if (!(weft__read_flags(timer) & WEFT__REMOTE))
        return error;
    /* Driving its loop may have sent it on its way. */
    return error && !has_left(timer) ? error : help_run_on(timer, retry_at);
}
