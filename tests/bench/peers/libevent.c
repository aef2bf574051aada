/* libevent's timers, on the precise clock, in events made in advance. It takes locks only where
 * other threads call it, and uses a common timeout for `reset`, where all delays are equal. */
#include "tests/bench/shapes/timers.h"

#include <event2/event.h>
#include <event2/event_struct.h>
#include <event2/thread.h>
#include <stdlib.h>

static struct event_base *base;
static struct event *events, ticker;
static work_fn on_timer, on_tick;
static int64_t tick_due, tick_period;
static int internal_events;
static bool equal_delays;

static void fire(evutil_socket_t, short, void *index)
{
    on_timer(index);
}

/* It cuts its clock to microseconds, so one more keeps it from being early. */
static struct timeval rounded_up(int64_t delay)
{
    int64_t microseconds = delay > 0 ? delay / MICROSECOND + 2 : 0;
    return (struct timeval){microseconds / 1'000'000, microseconds % 1'000'000};
}

static int events_added(void)
{
    return event_base_get_num_events(base, EVENT_BASE_COUNT_ADDED);
}

void timers_open(size_t count, work_fn fired, bool from_other_threads)
{
    if (from_other_threads)
        CHECK(evthread_use_pthreads() == 0);
    struct event_config *config = event_config_new();
    event_config_set_flag(config, EVENT_BASE_FLAG_PRECISE_TIMER);
    if (from_other_threads) /* their delays would count from the loop's last wake-up */
        event_config_set_flag(config, EVENT_BASE_FLAG_NO_CACHE_TIME);
    base = event_base_new_with_config(config);
    event_config_free(config);
    CHECK(base);
    internal_events = events_added();
    equal_delays = bench_option("live");
    on_timer = fired;
    events = bench_allocate(count, sizeof *events);
    for (size_t i = 0; i < count; i++)
        evtimer_assign(&events[i], base, fire, (void *)i);
}

void timers_close(void)
{
    event_base_free(base);
    free(events);
}

size_t timers_pending(void)
{
    return (size_t)(events_added() - internal_events);
}

void timer_arm(size_t index, int64_t delay)
{
    static const struct timeval *common;
    struct timeval timeout = rounded_up(delay);
    if (equal_delays && !common)
        common = event_base_init_common_timeout(base, &timeout);
    CHECK(evtimer_add(&events[index], common ? common : &timeout) == 0);
}

void timer_reset(size_t index, int64_t delay)
{
    timer_arm(index, delay);
}

void timer_arm_and_forget(size_t index, int64_t delay)
{
    timer_arm(index, delay);
}

void timer_cancel(size_t index)
{
    CHECK(evtimer_del(&events[index]) == 0);
}

/* EV_PERSIST leaves the grid after one late run, so the ticker sets each deadline itself. */
static void arm_ticker(void)
{
    tick_due += tick_period;
    struct timeval timeout = rounded_up(tick_due - bench_now());
    event_base_update_cache_time(base);
    CHECK(evtimer_add(&ticker, &timeout) == 0);
}

static void fire_ticker(evutil_socket_t, short, void *unused)
{
    on_tick(unused);
    arm_ticker();
}

void ticker_start(work_fn tick, int64_t period)
{
    tick_due = bench_now();
    tick_period = period;
    on_tick = tick;
    evtimer_assign(&ticker, base, fire_ticker, nullptr);
    arm_ticker();
}

void ticker_stop(void)
{
    evtimer_del(&ticker);
}

void timers_run(void)
{
    CHECK(event_base_dispatch(base) == 0);
}

void timers_stop(void)
{
    event_base_loopbreak(base);
}
