/* Shapes for calls that every kind of executor has and only the JDK can match. */
#include "tests/bench/weft/driver.h"

#include <stdlib.h>

static weft_task *tasks;
static weft_future **futures;

static int succeed(void *)
{
    return 0;
}

static void time_invoking(void (*step)(weft_executor *ex, size_t batch), work_fn fn)
{
    size_t batch = bench_required("batch");
    tasks = bench_allocate(batch, sizeof *tasks);
    for (size_t i = 0; i < batch; i++)
        tasks[i].fn = fn;
    weft_executor *ex = executor_open();
    time_batches(ex, step, fn == tally_task);
    weft_close(ex);
    free(tasks);
}

static void invoke_all(weft_executor *ex, size_t batch)
{
    if (batch == 1)
        MUST(weft_invoke(ex, tally_task, nullptr) == 0);
    else
        MUST(weft_invoke_all(ex, tasks, batch, WEFT_FOREVER, nullptr) == 0);
}

SHAPE(invoke_all)
{
    time_invoking(invoke_all, tally_task);
}

static void invoke_any(weft_executor *ex, size_t batch)
{
    size_t winner = batch;
    MUST(weft_invoke_any(ex, tasks, batch, WEFT_FOREVER, &winner) == 0);
    CHECK(winner < batch);
}

SHAPE(invoke_any)
{
    time_invoking(invoke_any, succeed);
}

/* Queue `count` futures behind busy workers and cancel them; until a new task has got through. */
SHAPE(cancel)
{
    size_t count = bench_required("count");
    futures = bench_allocate(count, sizeof(weft_future *));
    weft_executor *ex = executor_open();
    while (bench_round()) {
        hold_workers(ex);
        int64_t start = bench_now();
        for (size_t i = 0; i < count; i++)
            MUST(weft_submit(ex, tally_task, nullptr, &futures[i]) == 0);
        for (size_t i = 0; i < count; i++) {
            CHECK(weft_future_cancel(futures[i], false));
            weft_future_release(futures[i]);
        }
        free_workers();
        MUST(weft_invoke(ex, tally_task, nullptr) == 0);
        bench_record_time(start, count);
        tally_await(1);
    }
    weft_close(ex);
    free(futures);
}

static void execute_and_await(weft_executor *ex, size_t batch)
{
    for (size_t i = 0; i < batch; i++)
        MUST(weft_execute(ex, tally_task, nullptr) == 0);
    MUST(weft_await_idle(ex, WEFT_FOREVER) == 0);
}

SHAPE(await_idle)
{
    time_invoking(execute_and_await, tally_task);
}

/* ---- Memory, for what is queued behind busy workers. */

static bool keeps_futures;

static void queue_task(weft_executor *ex, size_t index)
{
    if (index == 0)
        hold_workers(ex);
    if (keeps_futures)
        MUST(weft_submit(ex, tally_task, nullptr, &futures[index]) == 0);
    else
        MUST(weft_execute(ex, tally_task, nullptr) == 0);
}

static void run_queued(weft_executor *, size_t count)
{
    free_workers();
    tally_await(count);
    for (size_t i = 0; keeps_futures && i < count; i++)
        weft_future_release(futures[i]);
}

SHAPE(queued_memory)
{
    keeps_futures = bench_option("futures");
    futures = bench_allocate(bench_required("count"), sizeof(weft_future *));
    weft_executor *ex = executor_open();
    record_footprint(ex, queue_task, run_queued);
    weft_close(ex);
    free(futures);
}

static void run_and_keep_future(weft_executor *ex, size_t index)
{
    MUST(weft_submit(ex, tally_task, nullptr, &futures[index]) == 0);
    if (index % 1000 == 999)
        tally_await(1000);
}

static void release_futures(weft_executor *, size_t count)
{
    tally_await(count % 1000);
    for (size_t i = 0; i < count; i++)
        weft_future_release(futures[i]);
}

/* Futures alone: their tasks have run, so they hold no place in a queue. */
SHAPE(future_memory)
{
    futures = bench_allocate(bench_required("count"), sizeof(weft_future *));
    weft_executor *ex = executor_open();
    record_footprint(ex, run_and_keep_future, release_futures);
    weft_close(ex);
    free(futures);
}
