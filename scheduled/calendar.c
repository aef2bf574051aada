/* Cron timers. Each waits for a date on the wall clock, by way of a deadline on the monotonic one.
 * The two clocks keep step until the wall clock is set or the machine is suspended. Then the
 * deadlines are worked out again; and since the next date is always sought from the present, a
 * timer fires once however many dates a jump has passed. */
#include "executor/os/wall_clock.h"
#include "scheduled/timer.h"

/* As in cron(8): a clock set back by more than so many seconds was simply wrong before. */
enum { LONGEST_REPLAY = 3 * 60 * 60 };

constexpr int64_t NO_DATE = INT64_MIN;

static struct timespec wall_time(const weft__scheduler *scheduler)
{
    if (!scheduler->is_virtual)
        return weft__wall_clock();
    struct timespec time = weft__timespec(weft__scheduler_clock(scheduler));
    time.tv_sec += scheduler->start_unix;
    return time;
}

/* The monotonic clock is read second, so the deadline is never early. */
static weft_ns deadline_for(weft__scheduler *scheduler, int64_t date, struct timespec wall)
{
    weft_ns now = weft__refresh_locked(scheduler);
    if (date <= wall.tv_sec)
        return now;
    if (date - wall.tv_sec > WEFT_FOREVER / WEFT_SECOND)
        return WEFT_FOREVER;
    return weft__after(now, (date - wall.tv_sec) * WEFT_SECOND - wall.tv_nsec);
}

/* After the clock has been set back, a fixed time does not run twice, and a wildcard hour keeps its
 * rhythm but for the date that it has only just served. */
static bool find_date(weft__timer *timer, int64_t now)
{
    int64_t last = timer->last_date;
    bool replays = last > now && last - now < LONGEST_REPLAY;
    bool found = weft__cron_next(&timer->cron, replays && !timer->cron.wildcard_hour ? last : now,
                                 &timer->date);
    if (found && timer->date == last)
        found = weft__cron_next(&timer->cron, last, &timer->date);
    if (!found)
        timer->date = INT64_MAX / 2;
    return found;
}

weft_ns weft__next_date_locked(weft__scheduler *scheduler, weft__timer *timer)
{
    struct timespec wall = wall_time(scheduler);
    find_date(timer, wall.tv_sec);
    timer->entry.flags |= WEFT__BY_DATE;
    return deadline_for(scheduler, timer->date, wall_time(scheduler));
}

int weft__follow_calendar_locked(weft__scheduler *scheduler, weft__timer *timer)
{
    int error = scheduler->is_virtual ? 0 : weft__alarm_open(&scheduler->alarm);
    if (!error && !scheduler->is_virtual)
        error = weft__alarm_watch_jumps(&scheduler->alarm);
    if (error)
        return weft__check_alarm(error);
    timer->last_date = NO_DATE;
    if (!find_date(timer, wall_time(scheduler).tv_sec))
        return weft_set_error(WEFT_INVALID, "cron can never match in this time zone");
    timer->entry.flags |= WEFT__BY_DATE;
    timer->entry.deadline = deadline_for(scheduler, timer->date, wall_time(scheduler));
    return 0;
}

/* A date that has passed is kept, and so is due now. */
static weft_ns corrected_deadline(weft__scheduler *scheduler, weft__timer *timer)
{
    if (timer->date <= wall_time(scheduler).tv_sec)
        return weft__refresh_locked(scheduler);
    return weft__next_date_locked(scheduler, timer);
}

bool weft__confirm_date_locked(weft__scheduler *scheduler, weft__timer *timer)
{
    weft__delay *entry = &timer->entry;
    if (timer->date <= wall_time(scheduler).tv_sec) {
        timer->last_date = timer->date;
        return true;
    }
    weft_ns deadline = corrected_deadline(scheduler, timer);
    weft__delay_queue_move(&scheduler->queue, entry, deadline, entry->rank, scheduler->now);
    return false;
}

static bool waits_for_date(weft__delay *entry, void *)
{
    return (entry->flags & WEFT__BY_DATE) && !weft__is_placeholder(entry->flags);
}

void weft__check_wall_clock_locked(weft__scheduler *scheduler)
{
    if (!weft__alarm_saw_jump(&scheduler->alarm))
        return;
    weft__delay *list = weft__delay_queue_extract(&scheduler->queue, waits_for_date, nullptr);
    while (list) {
        weft__delay *entry = list;
        list = entry->next;
        entry->deadline = corrected_deadline(scheduler, weft__timer_at(entry));
        weft__delay_queue_add(&scheduler->queue, entry, scheduler->now);
    }
}
