/* Jobs that the core offers to a scheduler: submitted tasks, chores, and those timers that could
 * not go straight in (schedule.c). */
#include "scheduled/timer.h"

static int admit_locked(weft__scheduler *scheduler, const weft__job *job)
{
    if (!weft__admits(&scheduler->crew.executor, job) || scheduler->abandoned)
        return WEFT_SHUTDOWN;
    if (!weft__is_bounded(scheduler) || weft__is_chore(job))
        return 0;
    weft__fifo *express = &scheduler->express; /* may have tasks from before there was a bound */
    weft__lock_pass(&express->front.lock);
    uint64_t vacated = weft__load(&express->removed.tasks, acquire);
    uint64_t held = weft__load(&express->pushed.tasks, relaxed) - vacated + scheduler->count -
                    scheduler->chores;
    return held < weft__load(&scheduler->capacity, relaxed) ? 0 : WEFT_REJECTED;
}

static int offer_timer(weft__scheduler *scheduler, const weft__job *job)
{
    weft__timer *timer = weft__timer_of(job->future);
    weft__delay *entry = &timer->entry;
    weft__lock(&scheduler->lock);
    int error = admit_locked(scheduler, job);
    if (!error && (entry->flags & WEFT__CALENDAR))
        error = weft__follow_calendar_locked(scheduler, timer);
    if (error) {
        weft__unlock(&scheduler->lock);
        return error;
    }
    entry->rank = weft__accept_timer_locked(scheduler);
    weft__enqueue_locked(scheduler, entry);
    if ((entry->flags & WEFT__CALENDAR) && scheduler->has_workers && !scheduler->poller) {
        /* Wakes a sleeper, which becomes the poller and so hears if the wall clock jumps. */
        weft__publish_locked(scheduler);
        weft__unlock_and_summon(&scheduler->crew, &scheduler->lock, WEFT__NOW);
    } else {
        weft__unlock_and_alert(scheduler);
    }
    return 0;
}

static void enqueue_parcel_locked(weft__scheduler *scheduler, weft__parcel *parcel)
{
    const weft__job *job = &parcel->job;
    bool is_expiry = parcel->entry.flags & WEFT__EXPIRY;
    /* An expiry comes with its delay in place of a deadline. A plain parcel's deadline only decides
     * whether a timer goes before it, so while there is no timer the clock need not be read. */
    if (is_expiry)
        parcel->entry.deadline = weft__deadline_locked(scheduler, parcel->entry.deadline);
    else if (scheduler->count > scheduler->parcels)
        parcel->entry.deadline = weft__refresh_locked(scheduler);
    else
        parcel->entry.deadline = scheduler->now;
    parcel->entry.rank = scheduler->rank++;
    if (weft__future_of(job)) {
        job->future->place = parcel;
        weft__future_keep(job->future, WEFT__IN_PARCEL);
    }
    scheduler->parcels += !is_expiry;
    scheduler->chores += weft__is_chore(job);
    scheduler->accepted += is_expiry || !weft__is_chore(job);
    weft__enqueue_locked(scheduler, &parcel->entry);
}

static int offer_parcel(weft__scheduler *scheduler, const weft__job *job, bool is_expiry)
{
    weft__parcel *parcel = is_expiry ? job->arg : weft__allocate(sizeof *parcel);
    if (!parcel)
        return weft__refuse_memory("a task");
    parcel->entry.flags = WEFT__PARCEL | (is_expiry ? WEFT__EXPIRY : 0);
    parcel->job = *job;

    weft__lock(&scheduler->lock);
    int error = admit_locked(scheduler, job);
    if (!error) {
        enqueue_parcel_locked(scheduler, parcel);
        weft__unlock_and_alert(scheduler);
        return 0;
    }
    weft__unlock(&scheduler->lock);
    if (!is_expiry)
        weft__free(parcel);
    return error;
}

static bool may_go_express(const weft__scheduler *scheduler)
{
    weft_ns due = weft__load(&scheduler->due, acquire);
    return !weft__is_bounded(scheduler) &&
           (due == WEFT_FOREVER || (due != WEFT__NOW && due > weft__scheduler_clock(scheduler)));
}

/* No job is missed, because each side writes and then reads:
 *   submitter: take the lane's lock -> read `attended`
 *   driver:    clear `attended`     -> pass through the lane's lock, to see if it is empty */
static int offer_express_to_loop(weft__scheduler *scheduler, const weft__job *job)
{
    weft_executor *loop = &scheduler->crew.executor;
    weft__fifo *express = &scheduler->express;
    weft__lock(&express->back.lock);
    int error =
        weft__flags_of(loop) & WEFT__STATE ? WEFT_SHUTDOWN : weft__fifo_push_locked(express, job);
    bool alerts = !error && !weft__load(&scheduler->attended, seq_cst);
    if (alerts)
        weft__retain(loop);
    weft__unlock(&express->back.lock);
    if (alerts) {
        weft__lock(&scheduler->lock);
        weft__unlock_and_alert(scheduler);
        weft__release(loop);
    }
    /* After a shutdown some chores are still admitted, which takes the scheduler's lock to judge.
     */
    return error == WEFT_SHUTDOWN ? offer_parcel(scheduler, job, false) : error;
}

int weft__scheduler_offer(weft_executor *ex, const weft__job *job)
{
    weft__scheduler *scheduler = weft__scheduler_of(ex);
    if (weft__future_of(job) && weft__is_timer(job->future))
        return offer_timer(scheduler, job);
    bool is_expiry = weft__is_chore(job) && job->chore == &weft__expiry_chore;
    if (is_expiry || !may_go_express(scheduler))
        return offer_parcel(scheduler, job, is_expiry);
    return scheduler->has_workers ? weft__fifo_offer(&scheduler->express, &scheduler->crew, job)
                                  : offer_express_to_loop(scheduler, job);
}
