/* The driver for scheduled/: shapes/timers.h on the scheduled executor, and shapes of its own. */
#include "tests/bench/shapes/kernels.h"
#include "tests/bench/shapes/timers.h"
#include "tests/bench/weft/driver.h"

#include <stdlib.h>
#include <weft/loop.h>
#include <weft/scheduled.h>

weft_executor *layer_executor(weft_hooks hooks)
{
    weft_executor *ex =
        weft_scheduled_new(&(weft_scheduled_config){.core_size = bench_workers(), .hooks = hooks});
    if (ex && bench_option("far_timer"))
        MUST(weft_schedule(ex, tally_task, nullptr, WEFT_HOUR, nullptr) == 0);
    return ex;
}

static weft_executor *scheduler;
static weft_future **timers, *ticker;
static work_fn on_timer;
static sem_t stopped;

void timers_open(size_t count, work_fn fired, bool)
{
    scheduler = executor_open();
    timers = bench_allocate(count, sizeof(weft_future *));
    on_timer = fired;
    sem_init(&stopped, 0, 0);
}

void timers_close(void)
{
    weft_close(scheduler);
    free(timers);
}

size_t timers_pending(void)
{
    weft_stats stats;
    MUST(weft_get_stats(scheduler, &stats) == 0);
    return stats.queued;
}

void timer_arm(size_t index, int64_t delay)
{
    MUST(weft_schedule(scheduler, on_timer, (void *)index, delay, &timers[index]) == 0);
}

void timer_arm_and_forget(size_t index, int64_t delay)
{
    MUST(weft_schedule(scheduler, on_timer, (void *)index, delay, nullptr) == 0);
}

void timer_reset(size_t index, int64_t delay)
{
    CHECK(weft_timer_reset(timers[index], delay));
}

void timer_cancel(size_t index)
{
    weft_future_cancel(timers[index], false);
    weft_future_release(timers[index]);
}

void ticker_start(work_fn tick, int64_t period)
{
    MUST(weft_schedule_at_fixed_rate(scheduler, tick, nullptr, period, period, &ticker) == 0);
}

void ticker_stop(void)
{
    CHECK(weft_future_cancel(ticker, false) && weft_future_join(ticker) == WEFT_CANCELLED);
    weft_future_release(ticker);
}

void timers_run(void)
{
    bench_wait(&stopped);
}

void timers_stop(void)
{
    sem_post(&stopped);
}

static void arm_far(weft_executor *, size_t index)
{
    timer_arm(index, WEFT_MINUTE + (weft_ns)(kernel_hash(index) % WEFT_MINUTE));
}

static void arm_and_wake(weft_executor *ex, size_t index)
{
    arm_far(ex, index);
    weft_future_release(weft_future_retain(timers[index]));
}

static void cancel_all(weft_executor *, size_t count)
{
    CHECK(timers_pending() == count);
    for (size_t i = 0; i < count; i++)
        timer_cancel(i);
}

SHAPE(timer_memory)
{
    timers_open(bench_required("count"), tally_task, false);
    record_footprint(scheduler, bench_option("woken") ? arm_and_wake : arm_far, cancel_all);
    timers_close();
}

static void settle_before_deadline(weft_executor *ex, size_t)
{
    weft_future *future;
    weft_promise *promise = weft_promise_new(nullptr, nullptr, &future);
    MUST(promise && weft_future_cancel_after(future, ex, 30 * WEFT_SECOND) == 0);
    weft_promise_settle(promise, 0);
    CHECK(weft_future_poll(future) == WEFT_FUTURE_SUCCEEDED);
    weft_future_release(future);
}

/* Put a deadline on a future that settles in time. */
SHAPE(cancel_after)
{
    weft_executor *ex = executor_open();
    time_batches(ex, settle_before_deadline, false);
    weft_close(ex);
}

static void execute_and_run(weft_executor *loop, size_t batch)
{
    for (size_t i = 0; i < batch; i++)
        MUST(weft_execute(loop, tally_task, nullptr) == 0);
    CHECK(weft_loop_run(loop) == batch);
}

static void schedule_and_advance(weft_executor *loop, size_t batch)
{
    for (size_t i = 0; i < batch; i++)
        MUST(weft_schedule(loop, tally_task, nullptr, (weft_ns)(kernel_hash(i) % WEFT_DAY),
                           nullptr) == 0);
    CHECK(weft_loop_advance(loop, WEFT_DAY) == batch);
}

/* Give a loop a `batch` of tasks and run them, or of timers and pass a `virtual` day. */
SHAPE(drive_loop)
{
    bool virtual_time = bench_option("virtual");
    weft_executor *loop = weft_loop_new(&(weft_loop_config){.virtual_time = virtual_time});
    MUST(loop);
    time_batches(loop, virtual_time ? schedule_and_advance : execute_and_run, true);
    weft_close(loop);
}

static void follow_cron_line(weft_executor *, size_t batch)
{
    const char *line = bench_option("rare") ? "0 0 29 feb *" : "*/15 9-17 * * mon-fri";
    bool utc = bench_option("utc");
    int64_t time = 1'700'000'000;
    for (size_t i = 0; i < batch; i++) {
        int64_t after = time;
        MUST(weft_cron_next(line, utc, after, &time) == 0);
        CHECK(time > after);
    }
}

SHAPE(cron_next)
{
    time_batches(nullptr, follow_cron_line, false);
}
