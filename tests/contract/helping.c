/* A task waits for something derived from tasks that are queued behind it, and no other worker is
 * free. It must run them itself, or on an ordered executor be told that it cannot. */
#include "contract/kinds.h"

enum { LINKS = 20 };

static int count_stage(weft_future *, void *a_latch)
{
    return count_task(a_latch);
}

static weft_future *queue_task(weft_executor *ex, latch *runs)
{
    weft_future *future = nullptr;
    (void)weft_submit(ex, count_task, runs, &future);
    return future;
}

/* Takes over the hold on the source. */
static weft_future *add_stage(weft_future *source, weft_executor *run_on, latch *runs)
{
    weft_stage stage = {.fn = count_stage, .arg = runs, .run_on = run_on};
    weft_future *next = nullptr;
    (void)weft_future_then(source, &stage, &next);
    weft_future_release(source);
    return next;
}

static int join_and_release(weft_future *future)
{
    int outcome = weft_future_join(future);
    weft_future_release(future);
    return outcome;
}

static void assert_not_starved(const executor_kind *kind, weft_fn waiter, int runs_in_all)
{
    weft_executor *ex = open_kind(kind);
    gate hold = {};
    latch runs = {};
    occupy(ex, kind->width - 1, &hold);
    assert_equal(finish(submit(ex, waiter, &runs)), kind->ordered ? WEFT_DEADLOCK : 0);
    gate_open(&hold);
    assert_true(latch_await(&runs, runs_in_all));
    close_kind();
    assert_equal(latch_count(&runs), runs_in_all);
}

static int join_chain(void *runs)
{
    weft_future *tail = queue_task(weft_current(), runs);
    for (int i = 0; i < LINKS; i++)
        tail = add_stage(tail, i % 3 ? weft_current() : nullptr, runs);
    return join_and_release(tail);
}

CONTRACT(waiting_for_a_chain_of_stages, true)
{
    assert_not_starved(kind, join_chain, 1 + LINKS);
}

static int join_stage(void *runs)
{
    weft_future *settled = nullptr;
    (void)weft_future_all(nullptr, 0, &settled);
    return join_and_release(add_stage(settled, weft_current(), runs));
}

CONTRACT(waiting_for_a_stage_that_is_ready, true)
{
    assert_not_starved(kind, join_stage, 1);
}

static int join_combined(int (*combine)(weft_future *const *, size_t, weft_future **),
                         weft_future *first, weft_future *second)
{
    weft_future *combined = nullptr;
    (void)combine((weft_future *[]){first, second}, 2, &combined);
    weft_future_release(first);
    weft_future_release(second);
    return join_and_release(combined);
}

static int join_all(void *runs)
{
    weft_executor *ex = weft_current();
    return join_combined(weft_future_all, queue_task(ex, runs),
                         add_stage(queue_task(ex, runs), ex, runs));
}

CONTRACT(waiting_for_all, true)
{
    assert_not_starved(kind, join_all, 3);
}

static int join_any(void *runs)
{
    weft_future *never = nullptr;
    weft_promise *promise = weft_promise_new(nullptr, nullptr, &never);
    int outcome = join_combined(weft_future_any, never, queue_task(weft_current(), runs));
    weft_promise_settle(promise, 0);
    return outcome;
}

CONTRACT(waiting_for_any, !kind->ordered)
{
    assert_not_starved(kind, join_any, 1);
}

/* There are two ways into each level, so a look that tried them all would never end. */
static int join_nested_anys(void *runs)
{
    weft_future *never = nullptr, *inner = queue_task(weft_current(), runs);
    weft_promise *promise = weft_promise_new(nullptr, nullptr, &never);
    weft_future *barren = weft_future_retain(never);
    for (int level = 0; level < 100; level++) {
        weft_future *old[] = {inner, never, barren, barren};
        (void)weft_future_any(old, 2, &inner);
        (void)weft_future_any(old + 2, 2, &barren);
        weft_future_release(old[0]);
        weft_future_release(old[2]);
    }
    int outcome = join_combined(weft_future_any, inner, barren);
    weft_promise_settle(promise, 0);
    weft_future_release(never);
    return outcome;
}

CONTRACT(waiting_for_anys_inside_each_other, !kind->ordered)
{
    assert_not_starved(kind, join_nested_anys, 1);
}

static int join_any_of_a_task_that_does_the_same(void *runs)
{
    weft_future *child = nullptr;
    if (latch_signal(runs) == LINKS - 1)
        return 0;
    (void)weft_submit(weft_current(), join_any_of_a_task_that_does_the_same, runs, &child);
    return join_combined(weft_future_any, child, weft_future_retain(child));
}

CONTRACT(waiting_for_any_inside_a_task_that_such_a_wait_runs, !kind->ordered)
{
    assert_not_starved(kind, join_any_of_a_task_that_does_the_same, LINKS);
}

static int take_completions(void *runs)
{
    weft_completions *set = weft_completions_new();
    int status = 0;
    for (int i = 0; i < LINKS; i++) {
        weft_future *future = queue_task(weft_current(), runs);
        status |= weft_completions_add(set, future);
        weft_future_release(future);
    }
    for (int i = 0; i < LINKS && status == 0; i++) {
        weft_future *taken = nullptr;
        status = weft_completions_take(set, WEFT_FOREVER, &taken);
        weft_future_release(taken);
    }
    weft_completions_free(set);
    return status;
}

CONTRACT(waiting_for_a_completion_set, !kind->ordered)
{
    assert_not_starved(kind, take_completions, LINKS);
}

static int join_serial_task(void *runs)
{
    weft_executor *serial = weft_serial_new(weft_current()), *inner = weft_serial_new(serial);
    int first = join_and_release(queue_task(serial, runs));
    int second = join_and_release(queue_task(inner, runs));
    weft_close(inner);
    weft_close(serial);
    return first == second ? first : TASK_ERROR;
}

CONTRACT(waiting_for_a_serial_executor_on_top, !kind->in_caller)
{
    assert_not_starved(kind, join_serial_task, 2);
}
