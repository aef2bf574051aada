/* Shapes for stages, combined futures, completion sets and serial executors. */
#include "tests/bench/weft/driver.h"

#include <stdlib.h>

enum { MAX_INPUTS = 1000 };

static int tally_stage(weft_future *, void *unused)
{
    return tally_task(unused);
}

static void run_chain(weft_executor *run_on, size_t length)
{
    weft_stage stage = {.fn = tally_stage, .run_on = run_on};
    weft_future *last;
    weft_promise *first = weft_promise_new(nullptr, nullptr, &last);
    MUST(first);
    for (size_t i = 0; i < length; i++) {
        weft_future *source = last;
        MUST(weft_future_then(source, &stage, &last) == 0);
        weft_future_release(source);
    }
    weft_promise_settle(first, 0);
    CHECK(weft_future_join(last) == 0);
    weft_future_release(last);
}

/* Chain a `batch` of stages to a promise, settle it and join the last; inline or `on_pool`. */
SHAPE(stages)
{
    weft_executor *run_on = bench_option("on_pool") ? executor_open() : nullptr;
    time_batches(run_on, run_chain, true);
    weft_close(run_on);
}

static int (*combinator)(weft_future *const *futures, size_t count, weft_future **combined);

static void combine_promises(weft_executor *, size_t count)
{
    static weft_promise *promises[MAX_INPUTS];
    static weft_future *inputs[MAX_INPUTS];
    CHECK(count <= MAX_INPUTS);
    for (size_t i = 0; i < count; i++) {
        promises[i] = weft_promise_new(nullptr, nullptr, &inputs[i]);
        MUST(promises[i]);
    }
    weft_future *combined;
    MUST(combinator(inputs, count, &combined) == 0);
    for (size_t i = 0; i < count; i++) {
        weft_promise_settle(promises[i], 0);
        weft_future_release(inputs[i]);
    }
    CHECK(weft_future_poll(combined) == WEFT_FUTURE_SUCCEEDED);
    weft_future_release(combined);
}

/* Make a `batch` of promises, ask for all or `any` of them, and settle each. */
SHAPE(combine)
{
    combinator = bench_option("any") ? weft_future_any : weft_future_all;
    time_batches(nullptr, combine_promises, false);
}

static weft_completions *completions;

static void submit_and_take(weft_executor *ex, size_t count)
{
    weft_future *future;
    for (size_t i = 0; i < count; i++) {
        MUST(weft_submit(ex, tally_task, nullptr, &future) == 0);
        MUST(weft_completions_add(completions, future) == 0);
        weft_future_release(future);
    }
    for (size_t i = 0; i < count; i++) {
        MUST(weft_completions_take(completions, WEFT_FOREVER, &future) == 0);
        CHECK(weft_future_join(future) == 0);
        weft_future_release(future);
    }
}

SHAPE(completions)
{
    weft_executor *ex = executor_open();
    completions = weft_completions_new();
    MUST(completions);
    time_batches(ex, submit_and_take, true);
    weft_completions_free(completions);
    weft_close(ex);
}

static weft_executor **serials;

static void open_and_use_serial(weft_executor *target, size_t index)
{
    serials[index] = weft_serial_new(target);
    MUST(serials[index]);
    MUST(weft_execute(serials[index], tally_task, nullptr) == 0);
    if (index % 1000 == 999)
        tally_await(1000);
}

static void close_serials(weft_executor *, size_t count)
{
    tally_await(count % 1000);
    for (size_t i = 0; i < count; i++)
        weft_close(serials[i]);
}

/* Serial executors that have each run a task and are idle again. */
SHAPE(serial_memory)
{
    serials = bench_allocate(bench_required("count"), sizeof(weft_executor *));
    weft_executor *target = executor_open();
    record_footprint(target, open_and_use_serial, close_serials);
    weft_close(target);
    free(serials);
}
