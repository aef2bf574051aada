/* Jobs in and out of a scheduler, and what becomes of them at a shutdown. */
#include "scheduled/scheduler.h"

#include "scheduled/dormant.h"

/* In the word of a plain task's future, which has no other use for the flag: its `place` is a
 * parcel rather than a slot of the express lane. It is set under the scheduler's lock. */
#define IN_PARCEL WEFT__POSTED

static weft__parcel *parcel_of(weft__delay *entry)
{
    return weft__container(entry, weft__parcel, entry);
}

void weft__scheduler_init(weft__scheduler *scheduler, bool is_virtual)
{
    atomic_init(&scheduler->due, WEFT_FOREVER);
    scheduler->is_virtual = is_virtual;
    if (!is_virtual)
        weft__ceiling_init(&scheduler->ceiling);
}

weft_ns weft__deadline_by_clock_locked(weft__scheduler *scheduler, weft_ns delay)
{
    if (delay < WEFT__LONG_DELAY || scheduler->is_virtual)
        return weft__after(weft__refresh_locked(scheduler), delay);
    weft__note_time_locked(scheduler, weft__ceiling_renew(&scheduler->ceiling));
    return weft__after(scheduler->ceiling.time, delay);
}

int weft__refuse_non_scheduler(const weft_executor *ex, const char *field)
{
    return weft_set_error(WEFT_UNSUPPORTED,
                          "%s is a %s executor; timers need a scheduled executor or a loop", field,
                          ex->kind->name);
}

/* ---- In. */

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
    weft__delay *entry = &weft__timer_of(job->future)->entry;
    weft__lock(&scheduler->lock);
    int error = admit_locked(scheduler, job);
    if (!error && (entry->flags & WEFT__CALENDAR))
        error = weft__follow_calendar_locked(scheduler, weft__timer_of(job->future));
    if (error) {
        weft__unlock(&scheduler->lock);
        return error;
    }
    weft__accept_timer_locked(scheduler, entry);
    weft__enqueue_locked(scheduler, entry);
    if ((entry->flags & WEFT__CALENDAR) && scheduler->has_workers && !scheduler->poller) {
        weft__publish_locked(scheduler);
        weft__unlock_and_summon(&scheduler->crew, &scheduler->lock, WEFT__NOW); /* to poll */
    } else {
        weft__unlock_and_alert(scheduler);
    }
    return 0;
}

static void enqueue_parcel_locked(weft__scheduler *scheduler, weft__parcel *parcel)
{
    const weft__job *job = &parcel->job;
    bool is_expiry = parcel->entry.flags & WEFT__EXPIRY;
    /* An expiry comes with its delay. For the rest, the time only decides whether a timer goes
     * first, so without timers any will do. */
    if (is_expiry)
        parcel->entry.deadline = weft__deadline_locked(scheduler, parcel->entry.deadline);
    else if (scheduler->count > scheduler->parcels)
        parcel->entry.deadline = weft__refresh_locked(scheduler);
    else
        parcel->entry.deadline = scheduler->now;
    parcel->entry.rank = scheduler->rank++;
    if (weft__future_of(job)) {
        job->future->place = parcel;
        weft__future_keep(job->future, IN_PARCEL);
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

/* No job is missed, because the driver clears `attended` and then passes through this lock. */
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

/* ---- Out. */

void weft__dequeue_locked(weft__scheduler *scheduler, weft__delay *entry)
{
    weft__delay_queue_remove(&scheduler->queue, entry);
    weft__strike_off_locked(scheduler, entry);
    scheduler->count--;
    scheduler->parcels -= weft__is_plain(entry->flags);
    scheduler->chores -= weft__holds_chore(entry);
}

/* Dequeues an entry and returns its job, with the queue's pin. */
static weft__job unpack_locked(weft__scheduler *scheduler, weft__delay *entry)
{
    weft__dequeue_locked(scheduler, entry);
    if (!(entry->flags & WEFT__PARCEL))
        return weft__future_job(weft__future_at(entry));
    weft__job job = parcel_of(entry)->job;
    if (weft__future_of(&job))
        job.future->place = NULL;
    if (!(entry->flags & WEFT__EXPIRY))
        weft__free(parcel_of(entry));
    return job;
}

static bool is_page(const weft__delay *entry)
{
    return entry && (entry->flags & WEFT__PAGE);
}

/* It attends to one page at most, so that the lock is never held for long. */
weft__delay *weft__first_due_locked(weft__scheduler *scheduler, weft_ns now)
{
    if (weft__delay_queue_next(&scheduler->queue) > now)
        return NULL;
    weft__delay *entry = weft__delay_queue_due(&scheduler->queue, now);
    if (!is_page(entry))
        return entry;
    weft__attend_page_locked(scheduler, weft__page_of(entry));
    entry = weft__delay_queue_due(&scheduler->queue, now);
    return is_page(entry) ? NULL : entry;
}

bool weft__take_locked(weft__scheduler *scheduler, weft__delay *entry, weft__job *job)
{
    if (!(entry->flags & WEFT__PARCEL))
        return weft__fire_locked(scheduler, weft__timer_of(weft__future_at(entry)), job);
    *job = unpack_locked(scheduler, entry);
    return true;
}

static bool unlock_with(weft__scheduler *scheduler, weft__delay *entry, weft__job *job)
{
    if (entry)
        *job = unpack_locked(scheduler, entry);
    weft__publish_locked(scheduler);
    weft__unlock(&scheduler->lock);
    return entry != NULL;
}

bool weft__scheduler_drain(weft_executor *ex, weft__job *job)
{
    weft__scheduler *scheduler = weft__scheduler_of(ex);
    if (weft__fifo_drain(&scheduler->express, job))
        return true;
    weft__delay *entry = NULL;
    weft__lock(&scheduler->lock);
    weft__wake_timers_locked(scheduler);
    while (!entry && scheduler->count > 0)
        entry = weft__first_due_locked(scheduler, WEFT_FOREVER);
    return unlock_with(scheduler, entry, job);
}

bool weft__scheduler_withdraw(weft_executor *ex, weft_future *future, weft__job *job)
{
    weft__scheduler *scheduler = weft__scheduler_of(ex);
    weft__lock(&scheduler->lock);
    bool is_timer = weft__is_timer(future);
    if (!is_timer && !(weft__word_of(future) & IN_PARCEL)) {
        bool found = weft__fifo_withdraw(&scheduler->express, future, job);
        weft__unlock(&scheduler->lock);
        return found;
    }
    weft__delay *entry = is_timer ? &weft__timer_of(future)->entry : future->place;
    if (!unlock_with(scheduler, entry && weft__delay_is_queued(entry) ? entry : NULL, job))
        return false;
    weft__future_let_go(job->future, WEFT__PIN);
    return true;
}

bool weft__scheduler_evict(weft_executor *ex, weft__job *job)
{
    weft__scheduler *scheduler = weft__scheduler_of(ex);
    if (weft__fifo_evict(&scheduler->express, job))
        return true;
    weft__lock(&scheduler->lock);
    weft__wake_timers_locked(scheduler);
    return unlock_with(scheduler, weft__longest_waiting_locked(scheduler), job);
}

/* ---- Shutting down. */

bool weft__may_wait_locked(const weft__scheduler *scheduler, unsigned flags, weft_ns deadline)
{
    weft_state state = weft__state_in(weft__flags_of(&scheduler->crew.executor));
    if (state != WEFT_STATE_SHUTDOWN)
        return state == WEFT_STATE_RUNNING;
    if (flags & WEFT__SERIES)
        return scheduler->keep_periodic_on_shutdown && !scheduler->closing;
    return deadline <= scheduler->now ||
           !(scheduler->cancel_delayed_on_shutdown || scheduler->closing);
}

static bool must_leave(weft__delay *entry, void *context)
{
    weft__scheduler *scheduler = context;
    bool is_placeholder = weft__is_placeholder(entry->flags);
    bool leaves = (is_placeholder && scheduler->closing) ||
                  !weft__may_wait_locked(scheduler, entry->flags,
                                         is_placeholder ? WEFT__NOW : entry->deadline);
    if (!leaves || weft__is_plain(entry->flags))
        return false;
    weft__strike_off_locked(scheduler, entry);
    scheduler->count--;
    scheduler->chores -= weft__holds_chore(entry);
    return true;
}

static void dismiss(weft__scheduler *scheduler, weft__delay *entry)
{
    weft_executor *ex = &scheduler->crew.executor;
    weft__lock(&scheduler->lock);
    unsigned flags = entry->flags;
    weft__unlock(&scheduler->lock);
    if (flags & WEFT__EXPIRY) {
        weft__drop(ex, &parcel_of(entry)->job, WEFT_CANCELLED);
    } else if ((flags & (WEFT__AWAY | WEFT__SERIES)) == WEFT__AWAY) {
        weft__future_let_go(weft__future_at(entry), WEFT__PIN); /* it was due, so it still runs */
    } else {
        weft__job job = weft__future_job(weft__future_at(entry));
        weft__drop(ex, &job, WEFT_CANCELLED);
    }
}

void weft__scheduler_shut_down(weft_executor *ex, bool closing)
{
    weft__scheduler *scheduler = weft__scheduler_of(ex);
    weft__lock(&scheduler->lock);
    scheduler->closing |= closing;
    weft__refresh_locked(scheduler);
    weft__wake_timers_locked(scheduler);
    weft__delay *leavers = NULL;
    if (scheduler->count > scheduler->parcels)
        leavers = weft__delay_queue_extract(&scheduler->queue, must_leave, scheduler);
    weft__publish_locked(scheduler);
    weft__unlock(&scheduler->lock);

    while (leavers) {
        weft__delay *entry = leavers;
        leavers = entry->next;
        dismiss(scheduler, entry);
    }
}

/* ---- The rest. */

weft_ns weft__scheduler_due(weft_executor *ex)
{
    weft__scheduler *scheduler = weft__scheduler_of(ex);
    if (!weft__fifo_is_empty(&scheduler->express))
        return WEFT__NOW;
    weft__lock_pass(&scheduler->lock);
    return weft__load(&scheduler->due, acquire);
}

void weft__scheduler_read(weft_executor *ex, weft__reading *reading)
{
    weft__scheduler *scheduler = weft__scheduler_of(ex);
    weft__lock(&scheduler->lock);
    reading->accepted = scheduler->accepted + weft__load(&scheduler->express.pushed.tasks, relaxed);
    reading->completed = scheduler->completed;
    reading->dropped = scheduler->dropped + weft__count_dormant_cancels_locked(scheduler);
    reading->capacity = weft__load(&scheduler->capacity, relaxed);
    weft__unlock(&scheduler->lock);
}

void weft__scheduler_destroy(weft_executor *ex)
{
    weft__fifo_destroy(&weft__scheduler_of(ex)->express);
    weft__free(weft__scheduler_of(ex)->roll);
    for (int i = 0; i < WEFT__TIMER_SIZES; i++)
        weft__slab_destroy(&weft__scheduler_of(ex)->slabs[i]);
}

int weft__scheduler_resize(weft_executor *ex, size_t capacity)
{
    weft__scheduler *scheduler = weft__scheduler_of(ex);
    weft__lock(&scheduler->lock);
    weft__store(&scheduler->capacity, capacity, relaxed);
    if (capacity > 0)
        weft__wake_timers_locked(scheduler);
    weft__publish_locked(scheduler);
    weft__unlock(&scheduler->lock);
    return 0;
}
