/* An accepted task runs once, and its future tells how it went. */
#include "contract/kinds.h"

#include <errno.h>
#include <limits.h>

CONTRACT(new_executor_is_running_and_empty, true)
{
    weft_executor *ex = open_kind(kind);
    assert_equal(weft_get_state(ex), WEFT_STATE_RUNNING);
    assert_ok(weft_await_idle(ex, 0));
    assert_counts(ex, .queued = 0);
    close_kind();
}

CONTRACT(task_runs_once_and_knows_its_executor, true)
{
    weft_executor *ex = open_kind(kind);
    probe plain = {}, awaited = {};
    execute_probe(ex, &plain);
    assert_ok(finish(submit_probe(ex, &awaited)));
    assert_ran(&plain);
    assert_ran(&awaited);
    assert_ptr_equal(plain.current, ex);
    assert_ptr_equal(awaited.current, ex);
    assert_equal(ran_here(&plain), kind->in_caller);
    assert_false(plain.began_interrupted);
    assert_null(weft_current());
    close_kind();
}

CONTRACT(any_outcome_passes_through_unchanged, true)
{
    static const int outcomes[] = {0, 1, -1, ENOENT, -ENOENT, INT_MIN, INT_MAX, WEFT_TIMEOUT};
    weft_executor *ex = open_kind(kind);
    for (size_t i = 0; i < COUNT_OF(outcomes); i++) {
        probe task = {.outcome = outcomes[i]};
        weft_future *future = submit_probe(ex, &task);
        assert_equal(weft_future_join(future), outcomes[i]);
        assert_equal(weft_future_poll(future), i ? WEFT_FUTURE_FAILED : WEFT_FUTURE_SUCCEEDED);
        weft_future_release(future);
        assert_ran(&task);
    }
    drain(ex);
    assert_counts(ex, .completed = COUNT_OF(outcomes), .failed = COUNT_OF(outcomes) - 1);
    close_kind();
}

static int poll_own_future(void *a_future)
{
    weft_future *const *future = a_future;
    return *future && weft_future_poll(*future) == WEFT_FUTURE_RUNNING ? 0 : TASK_ERROR;
}

CONTRACT(future_is_written_before_the_task_starts, true)
{
    weft_executor *ex = open_kind(kind);
    for (int i = 0; i < 50; i++) {
        weft_future *future = nullptr;
        assert_ok(weft_submit(ex, poll_own_future, &future, &future));
        assert_ok(finish(future));
    }
    close_kind();
}

static int double_number(void *a_number)
{
    int *number = a_number;
    *number *= 2;
    return 0;
}

CONTRACT(plain_writes_travel_to_the_task_and_back, true)
{
    weft_executor *ex = open_kind(kind);
    for (int i = 0; i < 50; i++) {
        int number = i;
        assert_ok(finish(submit(ex, double_number, &number)));
        assert_equal(number, 2 * i);
    }
    close_kind();
}

CONTRACT(one_task_struct_runs_once_for_each_submission, true)
{
    weft_executor *ex = open_kind(kind);
    latch runs = {};
    weft_task task = {.fn = count_task, .arg = &runs};
    for (int i = 0; i < 100; i++)
        assert_ok(weft_submit_task(ex, &task, nullptr));
    task.fn = failing_task;
    drain(ex);
    assert_equal(latch_count(&runs), 100);
    assert_counts(ex, .completed = 100);
    close_kind();
}

CONTRACT(release_waits_for_the_last_holder, true)
{
    weft_executor *ex = open_kind(kind);
    probe task = {};
    weft_future *future = submit_probe(ex, &task);
    assert_ok(finish(weft_future_retain(future)));
    close_kind();
    assert_equal(latch_count(&task.releases), 0);
    assert_ptr_equal(weft_future_arg(future), &task);
    assert_false(weft_future_cancel(future, true));
    assert_ok(finish(future));
    assert_ran(&task);
}

CONTRACT(release_waits_for_the_end_of_the_task, true)
{
    open_kind(kind);
    gate hold = {};
    probe task = {.gate = &hold};
    weft_future_release(start_on_kind(&task));
    assert_equal(latch_count(&task.releases), 0);
    gate_open(&hold);
    close_kind();
    assert_ran(&task);
    assert_false(task.ended_interrupted);
}

CONTRACT(every_worker_can_be_busy_at_once, !kind->in_caller)
{
    weft_executor *ex = open_kind(kind);
    for (int round = 0; round < RACE_ROUNDS; round++) {
        gate meeting = {};
        for (int i = 0; i < kind->width; i++)
            assert_ok(weft_execute(ex, gate_task, &meeting));
        assert_true(gate_await(&meeting, kind->width));
        gate_open(&meeting);
        drain(ex);
    }
    close_kind();
}

CONTRACT(stuck_task_holds_up_no_other, kind->width > 1)
{
    weft_executor *ex = open_kind(kind);
    gate hold = {};
    latch runs = {};
    for (int i = 0; i < 100; i++)
        assert_ok(i == 50 ? weft_execute(ex, gate_task, &hold)
                          : weft_execute(ex, count_task, &runs));
    assert_true(latch_await(&runs, 99));
    gate_open(&hold);
    close_kind();
}

CONTRACT(counters_follow_a_backlog, kind->queues)
{
    weft_executor *ex = open_kind(kind);
    gate hold = {};
    occupy(ex, kind->width, &hold);
    for (int i = 0; i < 5000; i++)
        assert_ok(weft_execute(ex, idle_task, nullptr));
    weft_future *last = submit(ex, failing_task, nullptr);
    assert_equal(weft_future_poll(last), WEFT_FUTURE_PENDING);
    assert_counts(ex, .queued = 5001, .active = kind->width);
    assert_equal(weft_await_idle(ex, MOMENT), WEFT_TIMEOUT);
    gate_open(&hold);
    drain(ex);
    assert_counts(ex, .completed = 5001 + kind->width, .failed = 1);
    assert_equal(finish(last), TASK_ERROR);
    close_kind();
}

/* Each link submits the next. */
static int extend_chain(void *a_latch)
{
    return latch_signal(a_latch) < 99 ? weft_execute(weft_current(), extend_chain, a_latch) : 0;
}

CONTRACT(idle_includes_tasks_that_tasks_submit, true)
{
    weft_executor *ex = open_kind(kind);
    latch links = {};
    assert_ok(weft_execute(ex, extend_chain, &links));
    drain(ex);
    assert_equal(latch_count(&links), 100);
    close_kind();
}

/* Unguarded, since an ordered executor needs no lock around what its tasks share. */
typedef struct {
    int next, mistakes;
} sequence;

typedef struct {
    sequence *sequence;
    int number;
} step;

static int take_step(void *a_step)
{
    const step *self = a_step;
    self->sequence->mistakes += self->sequence->next++ != self->number;
    return 0;
}

CONTRACT(ordered_tasks_run_one_at_a_time_in_order, kind->ordered)
{
    static step steps[5000];
    weft_executor *ex = open_kind(kind);
    sequence order = {};
    for (int i = 0; i < (int)COUNT_OF(steps); i++) {
        steps[i] = (step){&order, i};
        if (i % 3)
            assert_ok(weft_execute(ex, take_step, &steps[i]));
        else
            weft_future_release(submit(ex, take_step, &steps[i]));
    }
    close_kind();
    assert_equal(order.next, COUNT_OF(steps));
    assert_equal(order.mistakes, 0);
}

CONTRACT(bad_submission_is_refused_and_takes_nothing, true)
{
    weft_executor *ex = open_kind(kind);
    probe unused = {};
    weft_task task = task_of(&unused);
    task.fn = nullptr;
    weft_future *future = (weft_future *)&unused;
    assert_invalid(weft_submit_task(ex, &task, &future), "fn", "NULL");
    assert_null(future);
    assert_invalid(weft_submit_task(ex, nullptr, nullptr), "task", "NULL");
    assert_invalid(weft_submit(ex, nullptr, nullptr, &future), "fn", "NULL");
    assert_invalid(weft_execute(ex, nullptr, nullptr), "fn", "NULL");
    assert_counts(ex, .queued = 0);
    close_kind();
    assert_untouched(&unused);
}

CONTRACT(clock_is_monotonic_time, true)
{
    weft_executor *ex = open_kind(kind);
    weft_ns before = weft_now(nullptr);
    weft_ns now = weft_now(ex);
    assert_between(now, before, weft_now(nullptr));
    close_kind();
}

CONTRACT(idle_executor_wakes_no_thread, !SANITIZED)
{
    weft_executor *ex = open_kind(kind);
    assert_ok(finish(submit(ex, idle_task, nullptr)));
    long before = 0;
    assert_eventually(
        (before = context_switches(), nap(10 * MOMENT), context_switches() == before));
    close_kind();
}
