/* What becomes of a scheduler's entries at weft_shutdown and weft_close. */
#include "scheduled/dormant.h"

bool weft__may_wait_locked(const weft__scheduler *scheduler, unsigned flags, weft_ns deadline)
{
    weft_state state = weft__run_state(&scheduler->crew.executor);
    if (state != WEFT_STATE_SHUTDOWN)
        return state == WEFT_STATE_RUNNING;
    if (flags & WEFT__SERIES)
        return scheduler->keep_periodic_on_shutdown && !scheduler->closing;
    return deadline <= scheduler->now ||
           !(scheduler->cancel_delayed_on_shutdown || scheduler->closing);
}

/* A placeholder stands for a run that is already due. Plain parcels always stay, and are run. */
static bool must_leave(weft__delay *entry, void *context)
{
    weft__scheduler *scheduler = context;
    bool is_placeholder = weft__is_placeholder(entry->flags);
    bool leaves = (is_placeholder && scheduler->closing) ||
                  !weft__may_wait_locked(scheduler, entry->flags,
                                         is_placeholder ? WEFT__NOW : entry->deadline);
    if (!leaves || weft__is_plain_parcel(entry->flags))
        return false;
    weft__count_out_locked(scheduler, entry);
    return true;
}

/* Cancels an entry that has left the queue, except for a one-shot that has reached its run_on. */
static void dismiss(weft__scheduler *scheduler, weft__delay *entry)
{
    weft_executor *ex = &scheduler->crew.executor;
    weft__lock(&scheduler->lock);
    unsigned flags = entry->flags;
    weft__unlock(&scheduler->lock);
    if (flags & WEFT__EXPIRY) {
        weft__drop(ex, &weft__parcel_at(entry)->job, WEFT_CANCELLED);
    } else if ((flags & (WEFT__AWAY | WEFT__SERIES)) == WEFT__AWAY) {
        /* It was due, so it still runs. */
        weft__future_let_go(&weft__timer_at(entry)->rich.future, WEFT__PIN);
    } else {
        weft__job job = weft__future_job(&weft__timer_at(entry)->rich.future);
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
    weft__delay *leavers = nullptr;
    if (scheduler->count > scheduler->parcels)
        leavers = weft__delay_queue_extract(&scheduler->queue, must_leave, scheduler);
    weft__publish_and_unlock(scheduler);

    while (leavers) {
        weft__delay *entry = leavers;
        leavers = entry->next;
        dismiss(scheduler, entry);
    }
}
