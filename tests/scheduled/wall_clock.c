/* Cron timers when the wall clock jumps. This file stands in for executor/os/wall_clock.c. */
#include <sys/eventfd.h>

#include "executor/os/wall_clock.h"
#include "timing.h"

constexpr int64_t NEW_YEAR = 1798761600; /* 2027 */
constexpr int64_t HOUR = 3600;
constexpr int64_t DAY = 24 * HOUR;

static _Atomic int64_t offset; /* of the wall clock from the monotonic one, in nanoseconds */
static atomic_int watch = -1;

struct timespec weft__wall_clock(void)
{
    int64_t now = clock_ns() + offset;
    return (struct timespec){.tv_sec = now / WEFT_SECOND, .tv_nsec = now % WEFT_SECOND};
}

int weft__jump_watch_open(void)
{
    int fd = eventfd(0, EFD_NONBLOCK);
    watch = fd;
    return fd;
}

bool weft__jump_watch_read(int fd)
{
    eventfd_t jumps;
    return eventfd_read(fd, &jumps) == 0;
}

static void set_clock_unannounced(int64_t seconds)
{
    offset = (NEW_YEAR + seconds) * WEFT_SECOND - clock_ns();
}

static void set_clock(int64_t seconds)
{
    set_clock_unannounced(seconds);
    assert_ok(eventfd_write(watch, 1));
}

/* Waits until the timer is due in so many seconds, less the time that a test may take. */
static void await_due_in(weft_executor *ex, bool is_loop, const ticker *job, int64_t seconds)
{
    weft_ns most = seconds * WEFT_SECOND;
    weft_ns left;
    assert_eventually((is_loop && is_readable(weft_loop_fd(ex), 0) ? weft_loop_run(ex) : 0,
                       left = weft_timer_remaining(job->timer),
                       left <= most + WEFT_SECOND && left > most - 2 * PATIENCE));
}

static void follow_jumps(weft_executor *ex, bool is_loop)
{
    ticker fixed = {}, wildcard = {}, plain = {};
    set_clock_unannounced(HOUR / 2);
    tick(ex, &plain, .delay = 10 * WEFT_MINUTE);
    nap(MOMENT);
    tick(ex, &fixed, .cron = "0 12 * * *", .cron_utc = true);
    tick(ex, &wildcard, .cron = "@hourly", .cron_utc = true);

    const struct {
        int64_t time, fixed_in, wildcard_in;
        int runs;
    } steps[] = {
        {HOUR * 3 / 4, HOUR * 45 / 4, HOUR / 4, 0},             /* forward, passing nothing */
        {30 * DAY + HOUR * 25 / 2, HOUR * 47 / 2, HOUR / 2, 1}, /* a month: one run each */
        {31 * DAY + HOUR * 49 / 4, HOUR * 95 / 4, HOUR * 3 / 4, 2},
        {31 * DAY + HOUR * 21 / 2, HOUR * 51 / 2, HOUR / 2, 2}, /* back over noon: no repeat */
        {HOUR * 45 / 4, HOUR * 3 / 4, HOUR * 3 / 4, 2},         /* back a month: start afresh */
    };
    for (size_t i = 0; i < COUNT_OF(steps); i++) {
        set_clock(steps[i].time);
        await_due_in(ex, is_loop, &fixed, steps[i].fixed_in);
        await_due_in(ex, is_loop, &wildcard, steps[i].wildcard_in);
        assert_equal(latch_count(&fixed.runs), steps[i].runs);
        assert_equal(latch_count(&wildcard.runs), steps[i].runs);
    }
    weft_close(ex);
    assert_equal(latch_count(&plain.runs), 0);
    weft_future_release(plain.timer);
    weft_future_release(fixed.timer);
    weft_future_release(wildcard.timer);
}

TEST(workers_notice_each_jump_and_cause_no_burst)
{
    follow_jumps(scheduled_with(.core_size = 1), false);
    follow_jumps(scheduled_with(.core_size = 3), false);
}

TEST(loop_notices_each_jump_and_causes_no_burst)
{
    follow_jumps(weft_loop_new(nullptr), true);
}

TEST(timer_is_not_early_even_if_the_jump_is_yet_to_be_reported)
{
    weft_executor *loop = weft_loop_new(nullptr);
    ticker job = {};
    set_clock_unannounced(0);
    offset -= 20 * MS;
    tick(loop, &job, .cron = "@yearly", .cron_utc = true);
    set_clock_unannounced(-HOUR);
    if (weft_timer_remaining(job.timer) <
        WEFT_SECOND) /* unless this thread stalled past midnight */
        await_due_in(loop, true, &job, HOUR);
    assert_equal(latch_count(&job.runs), 0);
    weft_close(loop);
    weft_future_release(job.timer);
}
