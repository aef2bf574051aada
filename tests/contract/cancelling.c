/* Cancellation, and the interrupt flag. */
#include "contract/kinds.h"

#include <poll.h>

CONTRACT(cancelled_task_settles_at_once_and_never_runs, kind->queues)
{
    weft_executor *ex = open_kind(kind);
    gate hold = {};
    probe tasks[2] = {}, kept = {};
    occupy(ex, kind->width, &hold);
    for (int interrupt = 0; interrupt < 2; interrupt++) {
        weft_future *future = submit_probe(ex, &tasks[interrupt]);
        assert_true(weft_future_cancel(future, interrupt));
        assert_false(weft_future_cancel(future, interrupt));
        assert_equal(weft_future_poll(future), WEFT_FUTURE_CANCELLED);
        assert_equal(finish(future), WEFT_CANCELLED);
    }
    execute_probe(ex, &kept);
    assert_counts(ex, .queued = 1, .active = kind->width, .dropped = 2);
    gate_open(&hold);
    drain(ex);
    assert_counts(ex, .completed = kind->width + 1, .dropped = 2);
    close_kind();
    assert_dropped(&tasks[0]);
    assert_dropped(&tasks[1]);
    assert_ran(&kept);
    assert_false(kept.began_interrupted);
}

CONTRACT(cancelled_running_task_settles_only_when_it_returns, true)
{
    weft_executor *ex = open_kind(kind);
    gate hold = {};
    probe task = {.gate = &hold, .outcome = TASK_ERROR};
    weft_future *future = start_on_kind(&task);
    assert_true(weft_future_cancel(future, false));
    assert_false(weft_future_cancel(future, false));
    assert_equal(weft_future_wait(future, MOMENT, nullptr), WEFT_TIMEOUT);
    assert_equal(weft_future_poll(future), WEFT_FUTURE_RUNNING);
    gate_open(&hold);
    assert_equal(weft_future_join(future), WEFT_CANCELLED);
    assert_equal(weft_future_poll(future), WEFT_FUTURE_CANCELLED);
    assert_false(task.ended_interrupted);
    weft_future_release(future);
    drain(ex);
    assert_counts(ex, .completed = 1);
    close_kind();
    assert_ran(&task);
}

CONTRACT(interrupt_ends_a_sleep_and_stays_with_its_task, true)
{
    weft_executor *ex = open_kind(kind);
    gate hold = {};
    occupy(ex, kind->width - 1, &hold);
    probe sleeper = {.sleeps = true}, next = {};
    weft_future *future = start_on_kind(&sleeper);
    assert_true(weft_future_cancel(future, true));
    assert_equal(finish(future), WEFT_CANCELLED);
    assert_true(sleeper.ended_interrupted);
    assert_ok(finish(submit_probe(ex, &next)));
    assert_false(next.began_interrupted);
    gate_open(&hold);
    close_kind();
}

CONTRACT(interrupt_reaches_no_task_on_another_worker, kind->width > 1)
{
    weft_executor *ex = open_kind(kind);
    gate hold = {};
    probe bystander = {.gate = &hold}, sleeper = {.sleeps = true};
    weft_future *other = start_probe(ex, &bystander);
    weft_future *future = start_probe(ex, &sleeper);
    assert_true(weft_future_cancel(future, true));
    assert_equal(finish(future), WEFT_CANCELLED);
    gate_open(&hold);
    assert_ok(finish(other));
    assert_false(bystander.ended_interrupted);
    close_kind();
}

typedef struct {
    weft_future *future;
    bool interrupts_itself;
    int readable_before, readable_after;
} polling;

static int poll_interrupt(int timeout_ms)
{
    struct pollfd watched = {.fd = weft_interrupt_fd(), .events = POLLIN};
    return watched.fd < 0 ? -1 : poll(&watched, 1, timeout_ms);
}

static int poll_around_interrupt(void *a_polling)
{
    polling *self = a_polling;
    self->readable_before = poll_interrupt(0);
    if (self->interrupts_itself)
        weft_future_cancel(self->future, true);
    self->readable_after = poll_interrupt(0);
    return 0;
}

CONTRACT(interrupt_descriptor_is_readable_for_one_task_only, true)
{
    weft_executor *ex = open_kind(kind);
    gate hold = {};
    occupy(ex, kind->width - 1, &hold);
    for (int i = 0; i < 4; i++) {
        polling task = {.interrupts_itself = i % 2 == 0};
        assert_ok(weft_submit(ex, poll_around_interrupt, &task, &task.future));
        assert_equal(finish(task.future), task.interrupts_itself ? WEFT_CANCELLED : 0);
        assert_equal(task.readable_before, 0);
        assert_equal(task.readable_after, task.interrupts_itself);
    }
    gate_open(&hold);
    close_kind();
}

typedef struct {
    weft_future *future;
    probe child;
    bool interrupted_afterwards;
} parent;

static int interrupt_self_then_join_child(void *a_parent)
{
    parent *self = a_parent;
    submission call = {.ex = weft_current(), .task = task_of(&self->child)};
    weft_future_cancel(self->future, true);
    if (submitting_task(&call) == 0)
        (void)weft_future_join(call.future);
    weft_future_release(call.future);
    self->interrupted_afterwards = weft_interrupted();
    return 0;
}

CONTRACT(task_run_inside_a_join_has_a_flag_of_its_own, !kind->ordered)
{
    weft_executor *ex = open_kind(kind);
    gate hold = {};
    occupy(ex, kind->width - 1, &hold);
    parent task = {};
    assert_ok(weft_submit(ex, interrupt_self_then_join_child, &task, &task.future));
    assert_equal(finish(task.future), WEFT_CANCELLED);
    assert_ran(&task.child);
    assert_false(task.child.began_interrupted);
    assert_true(task.interrupted_afterwards);
    gate_open(&hold);
    close_kind();
}
