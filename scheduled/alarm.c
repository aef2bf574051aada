/* A scheduler's use of its alarm (executor/os/alarm.h): the descriptor that a loop's driver or a
 * pool's poller waits for.
 *
 * The alarm is raised and lowered outside the lock, so a raise can land after the lowering that was
 * meant to answer it. `ringers` shows when that is possible, and then the next call lowers it
 * again, or the descriptor would stay readable for ever. */
#include "scheduled/scheduler.h"

int weft__check_alarm(int errno_value)
{
    if (errno_value == 0)
        return 0;
    return weft_set_error(WEFT_NO_RESOURCES, "cannot open a descriptor: %s", strerror(errno_value));
}

void weft__unlock_and_ring(weft__scheduler *scheduler)
{
    scheduler->rung = true;
    weft__fetch_add(&scheduler->ringers, 1, relaxed);
    weft__unlock(&scheduler->lock);
    weft__alarm_raise(&scheduler->alarm);
    weft__fetch_sub(&scheduler->ringers, 1, release);
}

void weft__silence_locked(weft__scheduler *scheduler)
{
    if (!scheduler->rung && !scheduler->may_be_raised)
        return;
    scheduler->rung = false;
    scheduler->may_be_raised = weft__load(&scheduler->ringers, acquire) > 0;
    weft__unlock(&scheduler->lock);
    weft__alarm_lower(&scheduler->alarm);
    weft__lock(&scheduler->lock);
}

/* A deadline that is too early but still to come is left as it is, since timeouts come and go far
 * more often than they expire. */
void weft__unlock_and_alert_driver(weft__scheduler *scheduler)
{
    weft_ns due = weft__due_locked(scheduler);
    weft__alarm *alarm = &scheduler->alarm;
    const void *idle = weft__idle_key(&scheduler->crew.executor);
    bool is_quiet = !scheduler->abandoned && !scheduler->rung;
    if (is_quiet && due == WEFT__NOW) {
        weft__store(&scheduler->attended, true, relaxed);
        weft__unlock_and_ring(scheduler);
    } else {
        if (is_quiet && !scheduler->is_virtual &&
            (due < alarm->deadline || alarm->deadline <= scheduler->now))
            weft__alarm_set(alarm, due);
        weft__unlock(&scheduler->lock);
    }
    weft__announce(idle); /* to a driver that is waiting for its own loop */
}
