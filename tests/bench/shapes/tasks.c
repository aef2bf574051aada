/* Shapes for anything that runs independent tasks. */
#include "tests/bench/shapes/tasks.h"

#include "tests/bench/shapes/kernels.h"

enum { MAX_DEPTH = 32 };

static int64_t work_ns;

static int work(void *unused)
{
    kernel_burn(work_ns);
    return tally_task(unused);
}

static pool_task counted = {tally_task};

static void execute_range(size_t begin, size_t end)
{
    pool_execute(&counted, begin, end);
}

/* `producers` outside threads execute `count` tasks of `work_ns` each; until all have run. */
SHAPE(burst)
{
    size_t count = bench_required("count");
    work_ns = (int64_t)bench_option("work_ns");
    if (work_ns)
        counted.fn = work;
    pool_open();
    while (bench_round()) {
        int64_t start = bench_produce(count, execute_range);
        tally_await(count);
        bench_record_time(start, count);
    }
    pool_close();
}

/* Submit a `batch`, join each, repeat. */
SHAPE(futures)
{
    size_t count = bench_required("count"), batch = bench_required("batch");
    CHECK(batch <= FUTURE_SLOTS && count % batch == 0);
    pool_open();
    while (bench_round()) {
        int64_t start = bench_now();
        for (size_t done = 0; done < count; done += batch) {
            pool_submit(&counted, batch);
            pool_join(batch);
        }
        bench_record_time(start, count);
        tally_await(count);
    }
    pool_close();
}

/* The process's CPU time for each task, at one every 2 ms. */
SHAPE(trickle)
{
    size_t count = bench_required("count");
    pool_open();
    while (bench_round()) {
        int64_t start = bench_cpu();
        for (size_t i = 0; i < count; i++) {
            pool_execute(&counted, i, i + 1);
            bench_sleep(2 * MILLISECOND);
        }
        tally_await(count);
        bench_record_each("cpu", bench_cpu() - start, count);
    }
    pool_close();
}

static pool_task levels[MAX_DEPTH];

static int branch(void *arg)
{
    pool_task *level = arg;
    if (level > levels)
        pool_execute(level - 1, 0, 2);
    return tally_task(nullptr);
}

/* Each task executes two more, for `depth` levels. */
SHAPE(nested)
{
    size_t depth = bench_required("depth");
    CHECK(depth <= MAX_DEPTH);
    size_t count = ((size_t)1 << depth) - 1;
    for (size_t i = 0; i < depth; i++)
        levels[i].fn = branch;
    pool_open();
    while (bench_round()) {
        int64_t start = bench_now();
        pool_execute(&levels[depth - 1], 0, 1);
        tally_await(count);
        bench_record_time(start, count);
    }
    pool_close();
}

/* Create a pool, execute a task for each worker, and close it, which waits for them. */
SHAPE(lifetime)
{
    size_t count = bench_required("count"), workers = bench_required("workers");
    while (bench_round()) {
        int64_t start = bench_now();
        for (size_t i = 0; i < count; i++) {
            pool_open();
            execute_range(0, workers);
            pool_close();
        }
        bench_record_time(start, count);
        tally_await(count * workers);
    }
}
