/* Making a scheduler, taking jobs out of it, and answering the core's questions about it. */
#include "scheduled/scheduler.h"

#include "scheduled/dormant.h"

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

/* ---- Taking jobs out. */

void weft__count_out_locked(weft__scheduler *scheduler, weft__delay *entry)
{
    weft__strike_off_locked(scheduler, entry);
    scheduler->count--;
    scheduler->parcels -= weft__is_plain_parcel(entry->flags);
    scheduler->chores -= weft__holds_chore(entry);
}

void weft__dequeue_locked(weft__scheduler *scheduler, weft__delay *entry)
{
    weft__delay_queue_remove(&scheduler->queue, entry);
    weft__count_out_locked(scheduler, entry);
}

/* Dequeues an entry and returns its job, with the queue's pin. */
static weft__job unpack_locked(weft__scheduler *scheduler, weft__delay *entry)
{
    weft__dequeue_locked(scheduler, entry);
    if (!(entry->flags & WEFT__PARCEL))
        return weft__future_job(&weft__timer_at(entry)->rich.future);
    weft__job job = weft__parcel_at(entry)->job;
    if (weft__future_of(&job))
        job.future->place = nullptr;
    if (!(entry->flags & WEFT__EXPIRY))
        weft__free(weft__parcel_at(entry));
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
        return nullptr;
    weft__delay *entry = weft__delay_queue_due(&scheduler->queue, now);
    if (!is_page(entry))
        return entry;
    weft__attend_page_locked(scheduler, weft__page_of(entry));
    entry = weft__delay_queue_due(&scheduler->queue, now);
    return is_page(entry) ? nullptr : entry;
}

bool weft__take_locked(weft__scheduler *scheduler, weft__delay *entry, weft__job *job)
{
    if (!(entry->flags & WEFT__PARCEL))
        return weft__fire_locked(scheduler, weft__timer_at(entry), job);
    *job = unpack_locked(scheduler, entry);
    return true;
}

/* False if `entry` is NULL. */
static bool unpack_and_unlock(weft__scheduler *scheduler, weft__delay *entry, weft__job *job)
{
    if (entry)
        *job = unpack_locked(scheduler, entry);
    weft__publish_and_unlock(scheduler);
    return entry != nullptr;
}

bool weft__scheduler_drain(weft_executor *ex, weft__job *job)
{
    weft__scheduler *scheduler = weft__scheduler_of(ex);
    if (weft__fifo_drain(&scheduler->express, job))
        return true;
    weft__delay *entry = nullptr;
    weft__lock(&scheduler->lock);
    weft__wake_timers_locked(scheduler);
    while (!entry && scheduler->count > 0)
        entry = weft__first_due_locked(scheduler, WEFT_FOREVER);
    if (entry) /* takes back a run that is on its way to a run_on: see run_on.c */
        entry->flags &= (uint16_t)~WEFT__AWAY;
    return unpack_and_unlock(scheduler, entry, job);
}

bool weft__scheduler_withdraw(weft_executor *ex, weft_future *future, weft__job *job)
{
    weft__scheduler *scheduler = weft__scheduler_of(ex);
    weft__lock(&scheduler->lock);
    bool is_timer = weft__is_timer(future);
    if (!is_timer && !(weft__word_of(future) & WEFT__IN_PARCEL)) {
        bool found = weft__fifo_withdraw(&scheduler->express, future, job);
        weft__unlock(&scheduler->lock);
        return found;
    }
    weft__delay *entry = is_timer ? &weft__timer_of(future)->entry : future->place;
    if (!unpack_and_unlock(scheduler, entry && weft__delay_is_queued(entry) ? entry : nullptr, job))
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
    return unpack_and_unlock(scheduler, weft__longest_waiting_locked(scheduler), job);
}

/* ---- The other operations of its kind. */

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
    weft__free(weft__scheduler_of(ex)->roll.entries);
    for (int i = 0; i < WEFT__TIMER_CLASSES; i++)
        weft__slab_destroy(&weft__scheduler_of(ex)->slabs[i]);
}

int weft__scheduler_resize(weft_executor *ex, size_t capacity)
{
    weft__scheduler *scheduler = weft__scheduler_of(ex);
    weft__lock(&scheduler->lock);
    weft__store(&scheduler->capacity, capacity, relaxed);
    if (capacity > 0)
        weft__wake_timers_locked(scheduler);
    else
        weft__tear_up_roll_locked(scheduler);
    weft__publish_and_unlock(scheduler);
    return 0;
}
