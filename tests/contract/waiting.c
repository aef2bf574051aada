/* Waits from inside a task, invokes, and work that follows on from elsewhere. */
#include "contract/kinds.h"

/* Submits the next link and joins it, until the count reaches 0. */
static int join_nested(void *a_count)
{
    int *left = a_count;
    if (--*left == 0)
        return 0;
    weft_future *child = nullptr;
    int status = weft_submit(weft_current(), join_nested, left, &child);
    if (status == 0)
        status = weft_future_join(child);
    weft_future_release(child);
    return status;
}

CONTRACT(worker_waiting_on_its_own_pool_does_not_starve, !kind->ordered)
{
    weft_executor *ex = open_kind(kind);
    gate hold = {};
    occupy(ex, kind->width - 1, &hold);
    int left = 20;
    assert_ok(finish(submit(ex, join_nested, &left)));
    assert_equal(left, 0);
    gate_open(&hold);
    drain(ex);
    assert_counts(ex, .completed = 20 + kind->width - 1);
    close_kind();
}

typedef struct {
    probe child;
    weft_ns timeout;
    bool child_had_run;
} nested_wait;

static int wait_for_child(void *a_wait)
{
    nested_wait *self = a_wait;
    submission call = {.ex = weft_current(), .task = task_of(&self->child)};
    int status = submitting_task(&call);
    if (status == 0)
        status = weft_future_wait(call.future, self->timeout, nullptr);
    self->child_had_run = latch_count(&self->child.runs) > 0;
    weft_future_release(call.future);
    return status;
}

CONTRACT(ordered_worker_waiting_for_a_later_task_gets_deadlock, kind->ordered)
{
    weft_executor *ex = open_kind(kind);
    nested_wait wait = {.timeout = WEFT_FOREVER};
    assert_equal(finish(submit(ex, wait_for_child, &wait)), WEFT_DEADLOCK);
    assert_false(wait.child_had_run);
    assert_ran(&wait.child);
    close_kind();
}

CONTRACT(timed_wait_neither_runs_the_task_nor_gives_deadlock, kind->queues)
{
    weft_executor *ex = open_kind(kind);
    gate hold = {};
    occupy(ex, kind->width - 1, &hold);
    nested_wait wait = {.timeout = MOMENT};
    assert_equal(finish(submit(ex, wait_for_child, &wait)), WEFT_TIMEOUT);
    assert_false(wait.child_had_run);
    assert_ran(&wait.child);
    gate_open(&hold);
    close_kind();
}

CONTRACT(outside_waiter_does_not_run_the_task, kind->queues)
{
    weft_executor *ex = open_kind(kind);
    gate hold = {};
    probe queued = {};
    occupy(ex, kind->width, &hold);
    weft_future *future = submit_probe(ex, &queued);
    helper waiter;
    helper_start(&waiter, waiting_task, future);
    nap(MOMENT);
    assert_untouched(&queued);
    gate_open(&hold);
    assert_ok(helper_join(&waiter));
    weft_future_release(future);
    close_kind();
}

static int wait_for_self(void *a_future)
{
    weft_future *const *future = a_future;
    return waiting_task(*future);
}

CONTRACT(task_waiting_for_its_own_future_gets_deadlock, true)
{
    weft_future *future = nullptr;
    assert_ok(weft_submit(open_kind(kind), wait_for_self, &future, &future));
    assert_equal(finish(future), WEFT_DEADLOCK);
    close_kind();
}

static int await_own_idleness(void *)
{
    return weft_await_idle(weft_current(), WEFT_FOREVER);
}

static int await_own_termination(void *)
{
    weft_shutdown(weft_current());
    return weft_await_termination(weft_current(), WEFT_FOREVER);
}

CONTRACT(task_awaiting_its_own_executor_gets_deadlock, true)
{
    weft_executor *ex = open_kind(kind);
    assert_equal(finish(submit(ex, await_own_idleness, nullptr)), WEFT_DEADLOCK);
    assert_equal(finish(submit(ex, await_own_termination, nullptr)), WEFT_DEADLOCK);
    assert_ok(weft_await_termination(ex, PATIENCE));
    close_kind();
}

CONTRACT(invoke_all_runs_every_task_and_reports_in_input_order, true)
{
    weft_executor *ex = open_kind(kind);
    probe probes[] = {{.outcome = 0}, {.outcome = OTHER_ERROR}, {.outcome = TASK_ERROR}};
    weft_task tasks[] = {task_of(&probes[0]), task_of(&probes[1]), task_of(&probes[2])};
    int outcomes[] = {-1, -1, -1};
    assert_equal(weft_invoke_all(ex, tasks, 3, WEFT_FOREVER, outcomes), OTHER_ERROR);
    assert_equal(weft_invoke(ex, failing_task, nullptr), TASK_ERROR);
    close_kind();
    for (size_t i = 0; i < COUNT_OF(probes); i++) {
        assert_equal(outcomes[i], probes[i].outcome);
        assert_equal(latch_count(&probes[i].runs), 1);
        assert_equal(latch_count(&probes[i].releases), 0);
    }
}

CONTRACT(invoke_any_passes_over_failures, true)
{
    weft_executor *ex = open_kind(kind);
    weft_task tasks[] = {{.fn = failing_task}, {.fn = failing_task}, {.fn = idle_task}};
    size_t winner = 0;
    assert_ok(weft_invoke_any(ex, tasks, 3, WEFT_FOREVER, &winner));
    assert_equal(winner, 2);
    assert_equal(weft_invoke_any(ex, tasks, 2, WEFT_FOREVER, &winner), TASK_ERROR);
    close_kind();
}

static int invoke_in_every_way(void *a_latch)
{
    weft_task task = {.fn = count_task, .arg = a_latch};
    weft_task all[] = {task, task}, any[] = {{.fn = failing_task}, task};
    size_t winner = 0;
    int first = weft_invoke(weft_current(), count_task, a_latch);
    int second = weft_invoke_all(weft_current(), all, 2, WEFT_FOREVER, nullptr);
    int third = weft_invoke_any(weft_current(), any, 2, WEFT_FOREVER, &winner);
    return first == second && second == third ? first : OTHER_ERROR;
}

CONTRACT(invoking_from_the_last_free_worker_does_not_hang, true)
{
    weft_executor *ex = open_kind(kind);
    gate hold = {};
    latch runs = {};
    occupy(ex, kind->width - 1, &hold);
    assert_equal(finish(submit(ex, invoke_in_every_way, &runs)), kind->ordered ? WEFT_DEADLOCK : 0);
    gate_open(&hold);
    close_kind();
    assert_equal(latch_count(&runs), kind->ordered ? 0 : 4);
}

CONTRACT(stage_runs_on_the_executor_that_it_names, true)
{
    weft_executor *ex = open_kind(kind);
    weft_future *source = nullptr;
    weft_promise *promise = weft_promise_new(nullptr, nullptr, &source);
    probe early = {.outcome = TASK_ERROR}, late = {};
    weft_future *next = then(source, stage_of(&early, ex));
    weft_promise_settle(promise, 0);
    assert_equal(finish(next), TASK_ERROR);
    assert_ok(finish(then(source, stage_of(&late, ex))));
    weft_future_release(source);
    assert_ran(&early);
    assert_ran(&late);
    assert_ptr_equal(early.current, ex);
    assert_ptr_equal(late.current, ex);
    close_kind();
}

CONTRACT(stage_for_a_closed_executor_is_dropped, true)
{
    weft_future *source = nullptr;
    weft_promise *promise = weft_promise_new(nullptr, nullptr, &source);
    probe stage = {};
    weft_future *next = then(source, stage_of(&stage, open_kind(kind)));
    weft_future_release(source);
    close_kind();
    weft_promise_settle(promise, 0);
    assert_equal(weft_future_poll(next), WEFT_FUTURE_CANCELLED);
    assert_equal(finish(next), WEFT_SHUTDOWN);
    assert_dropped(&stage);
}

CONTRACT(serial_executor_works_on_any_target_and_outlives_it, true)
{
    weft_executor *serial = weft_serial_new(open_kind(kind));
    assert_non_null(serial);
    probe tasks[100] = {}, late = {};
    for (size_t i = 0; i < COUNT_OF(tasks); i++)
        execute_probe(serial, &tasks[i]);
    close_kind();
    for (size_t i = 0; i < COUNT_OF(tasks); i++) {
        assert_equal(latch_count(&tasks[i].runs), 1);
        assert_ptr_equal(tasks[i].current, serial);
        assert_true(i == 0 || tasks[i].turn > tasks[i - 1].turn);
    }
    assert_equal(offer_probe(serial, &late), WEFT_SHUTDOWN);
    weft_close(serial);
    assert_untouched(&late);
}
