/* Shapes for timers. */
#include "tests/bench/shapes/timers.h"

#include "tests/bench/shapes/kernels.h"

#include <pthread.h>
#include <stdatomic.h>
#include <stdlib.h>

constexpr int64_t TICK_PERIOD = MILLISECOND;
#define ARMING_ALLOWANCE 500 /* nanoseconds for each timer, before the first is due */

static size_t count;
static uint32_t *order;

static int must_not_fire(void *index)
{
    CHECK(!"a far timer fired");
    return index != nullptr;
}

static void arm_far(size_t begin, size_t end)
{
    for (size_t i = begin; i < end; i++)
        timer_arm(i, 10 * SECOND + (int64_t)(kernel_hash(i) % (50 * SECOND)));
}

static void cancel_scattered(size_t begin, size_t end)
{
    for (size_t i = begin; i < end; i++)
        timer_cancel(order[i]);
}

/* The `producers` set `count` timers of 10 to 60 s, then cancel them in scattered order. */
SHAPE(arm_cancel)
{
    count = bench_required("count");
    order = bench_shuffled(count);
    timers_open(count, must_not_fire, bench_option("producers") > 1);
    while (bench_round()) {
        int64_t start = bench_produce(count, arm_far);
        int64_t arming = bench_now() - start;
        CHECK(timers_pending() == count);
        start = bench_produce(count, cancel_scattered);
        bench_record_each("time", arming + bench_now() - start, count);
        bench_record_each("arm", arming, count);
        CHECK(timers_pending() == 0);
    }
    timers_close();
    free(order);
}

/* Push back a random one of `live` 30 s timeouts, `count` times. */
SHAPE(reset)
{
    count = bench_required("count");
    size_t live = bench_required("live");
    timers_open(live, must_not_fire, false);
    for (size_t i = 0; i < live; i++)
        timer_arm(i, 30 * SECOND);
    uint64_t draw = 0;
    while (bench_round()) {
        int64_t start = bench_now();
        for (size_t i = 0; i < count; i++)
            timer_reset((kernel_hash(draw++) >> 32) * live >> 32, 30 * SECOND);
        bench_record_time(start, count);
        CHECK(timers_pending() == live);
    }
    for (size_t i = 0; i < live; i++)
        timer_cancel(i);
    timers_close();
}

static int64_t *lateness;
static size_t ticks, ticks_seen;
static int64_t ticking_since;

static int tick(void *)
{
    if (ticks_seen < ticks) {
        lateness[ticks_seen] =
            bench_now() - ticking_since - (int64_t)(ticks_seen + 1) * TICK_PERIOD;
        if (++ticks_seen == ticks)
            timers_stop();
    }
    return 0;
}

static void start_ticking(void)
{
    ticks_seen = 0;
    ticking_since = bench_now();
    ticker_start(tick, TICK_PERIOD);
}

static void record_lateness(size_t samples)
{
    bench_record("p99", (double)bench_percentile(lateness, samples, 99));
    size_t middle = samples / 2; /* they are sorted now */
    bench_record("lateness", (double)lateness[middle]);
    CHECK(lateness[0] >= 0);
}

/* How late `ticks` runs of a 1 ms timer are, and the CPU time for each. */
SHAPE(tick)
{
    ticks = bench_required("ticks");
    lateness = bench_allocate(ticks, sizeof *lateness);
    timers_open(1, must_not_fire, false);
    while (bench_round()) {
        int64_t start = bench_cpu();
        start_ticking();
        timers_run();
        ticker_stop();
        bench_record_each("cpu", bench_cpu() - start, ticks);
        record_lateness(ticks);
    }
    timers_close();
    free(lateness);
}

static int ignore(void *)
{
    return 0;
}

/* The deadlines fill the second half of the ticking. Each timer is cancelled about 20 ms before
 * its own, by when a wheel of any geometry has had to move it down. */
static void *churn(void *unused)
{
    int64_t half = (int64_t)ticks * TICK_PERIOD / 2, first = bench_now() + half;
    int64_t spacing = half / (int64_t)count;
    for (size_t i = 0; i < count; i++)
        timer_arm(order[i], first + order[i] * spacing - bench_now());
    for (size_t i = 0; i < count; i++) {
        if (i % 4096 == 0)
            bench_sleep(first + (int64_t)i * spacing - 20 * MILLISECOND - bench_now());
        timer_cancel(i);
    }
    return unused;
}

/* The same tick, while another thread arms and cancels `count` timers. */
SHAPE(tick_churn)
{
    count = bench_required("count");
    ticks = bench_required("ticks");
    order = bench_shuffled(count);
    lateness = bench_allocate(ticks, sizeof *lateness);
    timers_open(count, ignore, true);
    while (bench_round()) {
        pthread_t thread;
        start_ticking();
        CHECK(pthread_create(&thread, nullptr, churn, nullptr) == 0);
        timers_run();
        pthread_join(thread, nullptr);
        ticker_stop();
        record_lateness(ticks);
    }
    timers_close();
    free(lateness);
    free(order);
}

static atomic_size_t unfired;

/* A timer's entry holds its due time until it fires. */
static int note_lateness(void *index)
{
    lateness[(size_t)index] = bench_now() - lateness[(size_t)index];
    if (atomic_fetch_sub(&unfired, 1) == 1)
        timers_stop();
    return 0;
}

/* `count` timers fall due within `window_ms`. The CPU time covers arming and firing. */
SHAPE(storm)
{
    count = bench_required("count");
    uint64_t window = bench_required("window_ms") * MILLISECOND;
    lateness = bench_allocate(count, sizeof *lateness);
    timers_open(count, note_lateness, false);
    while (bench_round()) {
        unfired = count;
        int64_t start = bench_cpu(), first = bench_now() + (int64_t)count * ARMING_ALLOWANCE;
        for (size_t i = 0; i < count; i++) {
            lateness[i] = first + (int64_t)(kernel_hash(i) % window);
            timer_arm_and_forget(i, lateness[i] - bench_now());
        }
        timers_run();
        bench_record_each("cpu", bench_cpu() - start, count);
        record_lateness(count);
    }
    timers_close();
    free(lateness);
}
