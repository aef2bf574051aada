/* A timer's life once it is set: firing, running again and being waited for. */
#include "scheduled/timer.h"

#include <weft/scheduled.h>

/* How often a worker of a timer's run_on, waiting for that timer, looks whether it has arrived. */
#define ARRIVAL_POLL WEFT_MILLISECOND
/* How often any such thread looks whether a reset has brought the timer forward. */
#define RESET_POLL (50 * WEFT_MILLISECOND)

static weft_ns period_of(const weft__timer *timer)
{
    return (weft_ns)timer->rich.future.mark;
}

/* ---- Running. */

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

static bool run_again(weft_future *future, int outcome)
{
    weft__timer *timer = weft__timer_of(future);
    weft__scheduler *scheduler = weft__owner_of(timer);
    /* With no holder it cannot be reset any more, so its flags can be read without the lock. */
    if (weft__word_of(future) < WEFT__HOLD &&
        weft__rich(future)->kind == &weft__timer_kinds[0][0] && !(timer->entry.flags & WEFT__RESET))
        return false;

    weft__lock(&scheduler->lock);
    unsigned flags = timer->entry.flags;
    bool goes_on = (flags & WEFT__RESET) ||
                   ((flags & WEFT__SERIES) && (outcome == 0 || (flags & WEFT__KEEP_GOING)));
    bool rearmed = goes_on && rearm_locked(scheduler, timer);
    timer->entry.flags &= (uint16_t) ~(WEFT__RUNNING | WEFT__RESET);
    bool drops_placeholder = !rearmed && weft__delay_is_queued(&timer->entry);
    if (drops_placeholder)
        weft__dequeue_locked(scheduler, &timer->entry);

    if (rearmed && !is_between_jobs(scheduler)) {
        weft__unlock_and_alert(scheduler);
    } else {
        weft__publish_locked(scheduler);
        weft__unlock(&scheduler->lock);
    }
    if (drops_placeholder)
        weft__review(future->executor);
    if ((flags & WEFT__REMOTE) && (rearmed || drops_placeholder))
        weft__future_let_go(future, WEFT__PIN);
    if (goes_on && !rearmed)
        weft__future_cancel(future, WEFT_CANCELLED, WEFT__LET_FINISH);
    return rearmed;
}

/* ---- Waiting for a timer, on a thread that might be the only one to run it. */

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

static int help(weft_future *future, weft_ns *retry_at)
{
    weft__timer *timer = weft__timer_of(future);
    const weft__future_kind *kind = weft__rich(future)->kind;
    int error = has_left(timer) ? 0 : help_scheduler(timer, retry_at);
    if (kind != &weft__timer_kinds[kind->periodic][true])
        return error;
    /* Driving its loop may have sent it on its way. */
    return error && !has_left(timer) ? error : help_run_on(timer, retry_at);
}

#define TIMER .run_again = run_again, .help = help, .destroy = weft__timer_destroy, .timed = true

const weft__future_kind weft__timer_kinds[2][2] = {
    {{TIMER}, {TIMER}},
    {{TIMER, .periodic = true}, {TIMER, .periodic = true}},
};
