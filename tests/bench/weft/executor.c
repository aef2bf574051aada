/* The driver for executor/: its kinds of pool, and shapes for its policies and monitoring. */
#include "tests/bench/weft/driver.h"

#include <stdlib.h>
#include <weft/factories.h>

/* A custom queue, as a user might write it: a ring of `capacity` jobs. */
static struct {
    weft_job **jobs;
    size_t capacity, first, count;
} ring;

static bool ring_push(weft_job *job, const weft_task *, void *)
{
    if (ring.count == ring.capacity)
        return false;
    ring.jobs[(ring.first + ring.count++) % ring.capacity] = job;
    return true;
}

static weft_job *ring_pop(void *)
{
    if (ring.count == 0)
        return nullptr;
    ring.count--;
    return ring.jobs[ring.first++ % ring.capacity];
}

weft_executor *layer_executor(weft_hooks hooks)
{
    weft_pool_config config = {.core_size = bench_workers(), .hooks = hooks};
    if (bench_is("kind", "direct"))
        return weft_direct_new();
    if (bench_is("kind", "spec"))
        return weft_executors_from_spec("fixed name=io threads=2 queue=1024", nullptr, &hooks);
    if (bench_is("kind", "single")) {
        config.core_size = 1;
        config.ordered = true;
    } else if (bench_is("kind", "cached")) {
        config.core_size = 0;
        config.max_size = INT16_MAX;
        config.queue = WEFT_QUEUE_SYNCHRONOUS;
    } else if (bench_is("kind", "bounded")) {
        config.queue = WEFT_QUEUE_ARRAY;
        config.queue_capacity = bench_required("capacity");
        config.rejection.policy = WEFT_REJECT_BLOCK;
    } else if (bench_is("kind", "priority")) {
        config.queue = WEFT_QUEUE_PRIORITY;
    } else if (bench_is("kind", "custom")) {
        ring.capacity = bench_required("capacity");
        ring.jobs = bench_allocate(ring.capacity, sizeof(weft_job *));
        config.queue = WEFT_QUEUE_CUSTOM;
        config.custom_queue = (weft_custom_queue){.push = ring_push, .pop = ring_pop};
        config.rejection.policy = WEFT_REJECT_BLOCK;
    }
    return weft_pool_new(&config);
}

static weft_reject_policy chosen_policy(void)
{
    static const char *const names[] = {
        [WEFT_REJECT_ABORT] = "abort",     [WEFT_REJECT_CALLER_RUNS] = "caller_runs",
        [WEFT_REJECT_DISCARD] = "discard", [WEFT_REJECT_DISCARD_OLDEST] = "discard_oldest",
        [WEFT_REJECT_BLOCK] = "block",     [WEFT_REJECT_FORWARD] = "forward"};
    weft_reject_policy policy = WEFT_REJECT_ABORT;
    while (!bench_is("policy", names[policy]))
        CHECK(++policy <= WEFT_REJECT_FORWARD);
    return policy;
}

static int idle_stage(weft_future *, void *)
{
    return 0;
}

static void queue_stages(weft_executor *pool, size_t count)
{
    weft_future *source;
    weft_promise_settle(weft_promise_new(nullptr, nullptr, &source), 0);
    for (size_t i = 0; i < count; i++)
        MUST(weft_future_then(source, &(weft_stage){.fn = idle_stage, .run_on = pool}, nullptr) ==
             0);
    weft_future_release(source);
}

/* Offer `count` tasks to a pool whose workers are busy and whose queue is full, perhaps behind a
 * `backlog` of stages. */
SHAPE(overload)
{
    size_t count = bench_required("count"), capacity = bench_required("capacity");
    weft_reject_policy policy = chosen_policy();
    bool forwards = policy == WEFT_REJECT_FORWARD;
    weft_executor *fallback = forwards ? executor_open() : nullptr;
    weft_executor *pool =
        weft_pool_new(&(weft_pool_config){.core_size = bench_workers(),
                                          .queue = WEFT_QUEUE_ARRAY,
                                          .queue_capacity = capacity,
                                          .rejection = {.policy = policy, .fallback = fallback}});
    MUST(pool);
    hold_workers(pool);
    queue_stages(pool, bench_option("backlog"));
    for (size_t i = 0; i < capacity; i++)
        MUST(weft_execute(pool, tally_task, nullptr) == 0);
    int answer = policy == WEFT_REJECT_ABORT ? WEFT_REJECTED : 0;
    while (bench_round()) {
        int64_t start = bench_now();
        for (size_t i = 0; i < count; i++)
            CHECK(weft_execute(pool, tally_task, nullptr) == answer);
        tally_await(forwards || policy == WEFT_REJECT_CALLER_RUNS ? count : 0);
        bench_record_time(start, count);
    }
    free_workers();
    tally_await(capacity);
    weft_close(pool);
    weft_close(fallback);
}

enum { TASKS_RUN = 10000 };

static FILE *sink;

static ssize_t swallow(void *, const char *, size_t size)
{
    return (ssize_t)size;
}

static void inspect(weft_executor *ex, size_t)
{
    if (bench_is("call", "dump")) {
        MUST(weft_dump(ex, sink) == 0);
    } else if (bench_is("call", "prometheus")) {
        MUST(weft_write_prometheus(&ex, 1, sink) == 0);
    } else if (bench_is("call", "write_trace")) {
        MUST(weft_write_trace(&ex, 1, sink) == 0);
    } else if (bench_is("call", "set_limits")) {
        weft_limits limits;
        MUST(weft_get_limits(ex, &limits) == 0);
        limits.max_size = 2 * limits.core_size + 1 - limits.max_size; /* up one, then back */
        MUST(weft_set_limits(ex, &limits) == 0);
    } else {
        weft_stats stats;
        MUST(weft_get_stats(ex, &stats) == 0);
        CHECK(stats.completed_count == TASKS_RUN);
    }
}

/* One monitoring `call`, on a pool that has done some work. */
SHAPE(inspect)
{
    sink = fopencookie(nullptr, "w", (cookie_io_functions_t){.write = swallow});
    CHECK(sink);
    weft_executor *ex = executor_open();
    for (size_t i = 0; i < TASKS_RUN; i++)
        MUST(weft_execute(ex, tally_task, nullptr) == 0);
    tally_await(TASKS_RUN);
    MUST(weft_await_idle(ex, WEFT_FOREVER) == 0);
    time_batches(ex, inspect, false);
    weft_close(ex);
    fclose(sink);
}
