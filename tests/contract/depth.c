/* A line of tasks that each join the one before, joined from its far end. Each is run on top of
 * its waiter, so the line takes many times the worker's own stack. */
#include "contract/kinds.h"

#include <string.h>

/* TSan cannot follow a call stack of more than 64k frames. */
enum { LINE = THREAD_SANITIZED ? 2000 : 8000, SMALL_STACK = 256 << 10 };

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

static int add_urgent_task(weft_executor *ex, weft_future **last)
{
    static atomic_int priority;
    weft_task task = {.fn = join_the_one_before, .arg = *last, .priority = ++priority};
    return weft_submit_task(ex, &task, last);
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

CONTRACT(line_of_rising_priorities_does_not_overflow_the_stack, kind->by_priority)
{
    assert_line_ends(kind, add_urgent_task);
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

static int build_and_join_from_far_down(void *a_line)
{
    volatile char ballast[SMALL_STACK * 3 / 4];
    ballast[0] = 0;
    int outcome = build_and_join(a_line);
    return outcome + ballast[0];
}

CONTRACT(line_does_not_overflow_a_stack_that_is_mostly_used, RUNS_OUT_OF_TURN)
{
    weft_executor *ex = open_with_small_stacks(kind);
    gate hold = {};
    occupy(ex, kind->width - 1, &hold);
    assert_ok(finish(submit(ex, build_and_join_from_far_down, &(line){ex, add_task, nullptr})));
    gate_open(&hold);
    close_kind();
}

/* Neither a second line nor a task that waits for the first may be run on top of it. */
CONTRACT(line_leaves_the_tasks_behind_it_alone, RUNS_OUT_OF_TURN)
{
    weft_executor *ex = open_with_small_stacks(kind);
    gate hold = {}, last_hold = {};
    occupy(ex, kind->width - 1, &hold);
    occupy(ex, 1, &last_hold);
    line tasks = {ex, add_task, nullptr}, stages = {ex, add_stage, nullptr};
    weft_future *first = submit(ex, build_and_join, &tasks);
    weft_future *bystander = submit(ex, join_the_one_before, weft_future_retain(first));
    weft_future *second = submit(ex, build_and_join, &stages);
    gate_open(&last_hold);
    assert_ok(finish(first));
    assert_ok(finish(bystander));
    assert_ok(finish(second));
    gate_open(&hold);
    close_kind();
}

static int recurse(void *levels_left)
{
    int *left = levels_left;
    return --*left == 0 ? 0 : weft_invoke(weft_current(), recurse, left);
}

CONTRACT(recursion_by_waiting_does_not_overflow_the_stack, RUNS_OUT_OF_TURN)
{
    weft_executor *ex = open_with_small_stacks(kind);
    gate hold = {};
    occupy(ex, kind->width - 1, &hold);
    int left = LINE;
    assert_ok(finish(submit(ex, recurse, &left)));
    assert_equal(left, 0);
    gate_open(&hold);
    close_kind();
}

typedef struct {
    int levels_left;
    gate bottom;
    int early, late; /* levels that saw the interrupt on the way down, and on the way up */
} dive;

static int dive_and_look(void *a_dive)
{
    dive *it = a_dive;
    it->early += weft_interrupted();
    if (--it->levels_left > 0)
        weft_invoke(weft_current(), dive_and_look, it);
    else
        gate_task(&it->bottom);
    it->late += weft_interrupted();
    return 0;
}

CONTRACT(interrupt_reaches_every_level_of_a_recursion, RUNS_OUT_OF_TURN)
{
    weft_executor *ex = open_with_small_stacks(kind);
    gate hold = {};
    occupy(ex, kind->width - 1, &hold);
    dive it = {.levels_left = LINE};
    weft_future *root = submit(ex, dive_and_look, &it);
    assert_true(gate_await(&it.bottom, 1));
    assert_true(weft_future_cancel(root, true));
    gate_open(&it.bottom);
    assert_equal(finish(root), WEFT_CANCELLED);
    gate_open(&hold);
    close_kind();
    assert_equal(it.early, 0);
    assert_equal(it.late, LINE);
}

static int join_the_next(weft_future *, void *next)
{
    weft_future **future = next;
    return *future ? weft_future_join(*future) : 0;
}

/* They fire in turn on this thread, so each has to fire the next itself. */
static int settle_under_a_line(void *)
{
    static weft_future *stages[LINE + 1];
    weft_future *source = nullptr;
    weft_promise *promise = weft_promise_new(nullptr, nullptr, &source);
    int error = 0;
    for (int i = 0; i < LINE; i++)
        error |= weft_future_then(source, &(weft_stage){.fn = join_the_next, .arg = &stages[i + 1]},
                                  &stages[i]);
    weft_promise_settle(promise, 0);
    for (int i = 0; i < LINE; i++)
        error |= join_the_one_before(stages[i]);
    weft_future_release(source);
    return error;
}

CONTRACT(line_of_inline_stages_does_not_overflow_the_stack, kind->threads)
{
    assert_ok(finish(submit(open_with_small_stacks(kind), settle_under_a_line, nullptr)));
    close_kind();
}
