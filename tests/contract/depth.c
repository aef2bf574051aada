/* A line of tasks that each join the one before, joined from its far end. Were each to be run on
 * top of its waiter, the line would overflow the worker's stack many times over. */
#include "contract/kinds.h"

#include <string.h>

enum { LINE = 8000, SMALL_STACK = 256 << 10 };

typedef struct {
    weft_executor *ex;
    /* Sets `last` to a new future, whose task joins the old one. */
    int (*extend)(weft_executor *ex, weft_future **last);
    weft_future *last;
} line;

static int join_the_one_before(void *before)
{
    int outcome = before ? weft_future_join(before) : 0;
    weft_future_release(before);
    return outcome;
}

static int add_task(weft_executor *ex, weft_future **last)
{
    return weft_submit(ex, join_the_one_before, *last, last);
}

static int add_timer(weft_executor *ex, weft_future **last)
{
    return weft_schedule(ex, join_the_one_before, *last, 0, last);
}

static int joining_stage(weft_future *, void *before)
{
    return join_the_one_before(before);
}

static int add_stage(weft_executor *ex, weft_future **last)
{
    weft_future *ready = nullptr;
    weft_promise_settle(weft_promise_new(nullptr, nullptr, &ready), 0);
    weft_stage stage = {.fn = joining_stage, .arg = *last, .run_on = ex};
    int error = weft_future_then(ready, &stage, last);
    weft_future_release(ready);
    return error;
}

static int add_serial_task(weft_executor *ex, weft_future **last)
{
    weft_executor *serial = weft_serial_new(ex);
    int error = add_task(serial, last);
    weft_detach(serial);
    return error;
}

static int build(line *it)
{
    int error = 0;
    for (int i = 0; i < LINE && !error; i++)
        error = it->extend(it->ex, &it->last);
    return error;
}

static int build_and_join(void *a_line)
{
    line *it = a_line;
    int error = build(it);
    return error ? error : join_the_one_before(it->last);
}

static weft_executor *open_with_small_stacks(const executor_kind *kind)
{
    return open_kind_with(kind, .threads.stack_size = SMALL_STACK);
}

/* First with every other worker held up, and then with their help. */
static void assert_line_ends(const executor_kind *kind,
                             int (*extend)(weft_executor *ex, weft_future **last))
{
    weft_executor *ex = open_with_small_stacks(kind);
    gate hold = {};
    occupy(ex, kind->width - 1, &hold);
    assert_ok(finish(submit(ex, build_and_join, &(line){ex, extend, nullptr})));
    gate_open(&hold);
    assert_ok(finish(submit(ex, build_and_join, &(line){ex, extend, nullptr})));
    close_kind();
}

#define RUNS_OUT_OF_TURN (kind->queues && !kind->ordered)

CONTRACT(line_of_tasks_does_not_overflow_the_stack, RUNS_OUT_OF_TURN)
{
    assert_line_ends(kind, add_task);
}

CONTRACT(line_of_stages_does_not_overflow_the_stack, RUNS_OUT_OF_TURN)
{
    assert_line_ends(kind, add_stage);
}

CONTRACT(line_of_serial_executors_does_not_overflow_the_stack, RUNS_OUT_OF_TURN)
{
    assert_line_ends(kind, add_serial_task);
}

CONTRACT(line_of_timers_does_not_overflow_the_stack, strcmp(kind->name, "scheduled") == 0)
{
    assert_line_ends(kind, add_timer);
}

typedef struct {
    line queued;
    gate built;
} outside_line;

static int join_once_built(void *a_line)
{
    outside_line *it = a_line;
    gate_task(&it->built);
    return join_the_one_before(it->queued.last);
}

CONTRACT(line_from_another_thread_does_not_overflow_the_stack, RUNS_OUT_OF_TURN)
{
    weft_executor *ex = open_with_small_stacks(kind);
    gate hold = {};
    occupy(ex, kind->width - 1, &hold);
    outside_line it = {.queued = {ex, add_task, nullptr}};
    weft_future *joiner = submit(ex, join_once_built, &it);
    assert_true(gate_await(&it.built, 1));
    assert_ok(build(&it.queued));
    gate_open(&it.built);
    assert_ok(finish(joiner));
    assert_counts(ex, .active = kind->width - 1, .completed = LINE + 1);
    gate_open(&hold);
    close_kind();
}
