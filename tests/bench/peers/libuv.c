/* libuv's timers and work queue, in handles and requests made in advance. */
#include "tests/bench/shapes/offload.h"
#include "tests/bench/shapes/timers.h"

#include <stdio.h>
#include <stdlib.h>
#include <uv.h>

static uv_loop_t loop;
static uv_timer_t *timers, ticker;
static uv_work_t *requests;
static work_fn on_timer, on_tick;
static int64_t tick_due, tick_period;

/* Its clock is cached, and cut to milliseconds. */
static void start_timer(uv_timer_t *timer, uv_timer_cb callback, int64_t delay)
{
    uv_update_time(&loop);
    uint64_t milliseconds = delay > 0 ? (uint64_t)(delay / MILLISECOND) + 2 : 0;
    CHECK(uv_timer_start(timer, callback, milliseconds, 0) == 0);
}

static void fire(uv_timer_t *timer)
{
    on_timer((void *)(timer - timers));
}

void timers_open(size_t count, work_fn fired, bool from_other_threads)
{
    CHECK(!from_other_threads && uv_loop_init(&loop) == 0);
    on_timer = fired;
    timers = bench_allocate(count, sizeof *timers);
    for (size_t i = 0; i < count; i++)
        uv_timer_init(&loop, &timers[i]);
    uv_timer_init(&loop, &ticker);
}

void timers_close(void)
{
    free(timers);
}

size_t timers_pending(void)
{
    return loop.active_handles;
}

void timer_arm(size_t index, int64_t delay)
{
    start_timer(&timers[index], fire, delay);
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
    CHECK(uv_timer_stop(&timers[index]) == 0);
}

static void fire_ticker(uv_timer_t *timer)
{
    tick_due += tick_period;
    on_tick(nullptr);
    start_timer(timer, fire_ticker, tick_due - bench_now());
}

void ticker_start(work_fn tick, int64_t period)
{
    tick_due = bench_now() + period;
    tick_period = period;
    on_tick = tick;
    start_timer(&ticker, fire_ticker, period);
}

void ticker_stop(void)
{
    uv_timer_stop(&ticker);
}

void timers_run(void)
{
    uv_run(&loop, UV_RUN_DEFAULT);
}

void timers_stop(void)
{
    uv_stop(&loop);
}

void offload_open(size_t slots)
{
    char workers[16];
    snprintf(workers, sizeof workers, "%d", bench_workers());
    CHECK(setenv("UV_THREADPOOL_SIZE", workers, 1) == 0 && uv_loop_init(&loop) == 0);
    requests = bench_allocate(slots, sizeof *requests);
}

void offload_close(void)
{
    CHECK(uv_loop_close(&loop) == 0);
    free(requests);
}

static void work(uv_work_t *request)
{
    tally_task(request);
}

static void complete(uv_work_t *request, int status)
{
    CHECK(status == 0);
    offload_done((size_t)(request - requests));
}

void offload_start(size_t slot)
{
    CHECK(uv_queue_work(&loop, &requests[slot], work, complete) == 0);
}

void offload_run(void)
{
    timers_run();
}

void offload_stop(void)
{
    timers_stop();
}
