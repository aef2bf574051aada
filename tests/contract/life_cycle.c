/* The road from running to terminated. */
#include "contract/kinds.h"

CONTRACT(unused_executor_terminates, true)
{
    weft_executor *ex = open_kind(kind);
    assert_equal(weft_await_termination(ex, 0), WEFT_TIMEOUT);
    assert_equal(weft_get_state(ex), WEFT_STATE_RUNNING);
    terminate(ex);
    weft_shutdown(ex);
    assert_equal(weft_shutdown_now(ex, nullptr, nullptr), 0);
    assert_equal(weft_get_state(ex), WEFT_STATE_TERMINATED);
    assert_ok(weft_await_termination(ex, INT64_MIN));
    assert_ok(weft_await_idle(ex, 0));
    close_kind();
}

CONTRACT(shutdown_refuses_new_tasks_and_counts_them_nowhere, true)
{
    weft_executor *ex = open_kind(kind);
    gate hold = {};
    probe running = {.gate = &hold}, late = {};
    weft_future *future = start_on_kind(&running);
    weft_shutdown(ex);
    assert_equal(weft_get_state(ex), WEFT_STATE_SHUTDOWN);
    assert_equal(offer_probe(ex, &late), WEFT_SHUTDOWN);
    assert_equal(weft_execute(ex, probe_task, &late), WEFT_SHUTDOWN);
    assert_equal(weft_invoke(ex, probe_task, &late), WEFT_SHUTDOWN);
    assert_equal(weft_await_termination(ex, MOMENT), WEFT_TIMEOUT);
    gate_open(&hold);
    assert_ok(weft_await_termination(ex, PATIENCE));
    assert_equal(weft_future_poll(future), WEFT_FUTURE_SUCCEEDED);
    assert_equal(offer_probe(ex, &late), WEFT_SHUTDOWN);
    assert_counts(ex, .completed = 1);
    assert_equal(stats_of(ex).pool_size, 0);
    weft_future_release(future);
    close_kind();
    assert_false(running.ended_interrupted);
    assert_untouched(&late);
}

CONTRACT(shutdown_finishes_the_queue, kind->queues)
{
    weft_executor *ex = open_kind(kind);
    gate hold = {};
    probe queued[20] = {};
    occupy(ex, kind->width, &hold);
    for (size_t i = 0; i < COUNT_OF(queued); i++)
        execute_probe(ex, &queued[i]);
    weft_shutdown(ex);
    gate_open(&hold);
    assert_ok(weft_await_termination(ex, PATIENCE));
    for (size_t i = 0; i < COUNT_OF(queued); i++) {
        assert_equal(latch_count(&queued[i].releases), 1);
        assert_ran(&queued[i]);
        assert_false(queued[i].began_interrupted);
    }
    close_kind();
}

static int shut_down_then_submit(void *unused)
{
    weft_shutdown(weft_current());
    return weft_interrupted() ? TASK_ERROR : weft_execute(weft_current(), idle_task, unused);
}

CONTRACT(own_task_may_shut_down_and_is_then_refused_too, true)
{
    weft_executor *ex = open_kind(kind);
    assert_equal(finish(submit(ex, shut_down_then_submit, nullptr)), WEFT_SHUTDOWN);
    assert_ok(weft_await_termination(ex, PATIENCE));
    close_kind();
}

static int stop_own_executor(void *unused)
{
    weft_shutdown_now(weft_current(), nullptr, unused);
    return weft_sleep(WEFT_FOREVER);
}

CONTRACT(own_task_may_stop_its_executor_and_is_interrupted, true)
{
    weft_executor *ex = open_kind(kind);
    assert_equal(finish(submit(ex, stop_own_executor, nullptr)), WEFT_INTERRUPTED);
    assert_ok(weft_await_termination(ex, PATIENCE));
    close_kind();
}

CONTRACT(shutdown_now_interrupts_but_kills_nothing, true)
{
    weft_executor *ex = open_kind(kind);
    gate hold = {};
    probe deaf = {.gate = &hold, .sleeps = true, .outcome = TASK_ERROR};
    weft_future *future = start_on_kind(&deaf);
    weft_shutdown(ex);
    assert_equal(weft_shutdown_now(ex, nullptr, nullptr), 0);
    weft_shutdown(ex);
    assert_equal(weft_await_termination(ex, MOMENT), WEFT_TIMEOUT);
    assert_equal(weft_get_state(ex), WEFT_STATE_STOP);
    gate_open(&hold);
    assert_equal(finish(future), TASK_ERROR);
    assert_true(deaf.ended_interrupted);
    assert_ok(weft_await_termination(ex, PATIENCE));
    close_kind();
}

typedef struct {
    const probe *keep;
    size_t count;
    const void *shown[8];
} hand_back;

static bool take_one(const weft_task *task, void *a_hand_back)
{
    hand_back *self = a_hand_back;
    self->shown[self->count++ % COUNT_OF(self->shown)] =
        task->fn == probe_task ? task->arg : nullptr;
    return task->arg == self->keep;
}

CONTRACT(shutdown_now_hands_back_what_nobody_waits_for, kind->queues)
{
    weft_executor *ex = open_kind(kind);
    gate hold = {};
    probe declined = {}, held = {}, cancelled = {}, taken = {}, let_go = {}, stage = {};
    occupy(ex, kind->width, &hold);
    execute_probe(ex, &declined);
    weft_future *held_future = submit_probe(ex, &held);
    weft_future *cancelled_future = submit_probe(ex, &cancelled);
    execute_probe(ex, &taken);
    weft_future_release(submit_probe(ex, &let_go));
    weft_future_cancel(cancelled_future, false);
    weft_stage follow_on = stage_of(&stage, ex);
    follow_on.always = true;
    assert_ok(weft_future_then(cancelled_future, &follow_on, nullptr));
    weft_future_release(cancelled_future);

    hand_back seen = {.keep = &taken};
    assert_equal(weft_shutdown_now(ex, take_one, &seen), 5);
    assert_equal(seen.count, 3);
    assert_ptr_equal(seen.shown[0], &declined);
    assert_ptr_equal(seen.shown[1], &taken);
    assert_ptr_equal(seen.shown[2], &let_go);
    assert_equal(weft_future_poll(held_future), WEFT_FUTURE_CANCELLED);
    assert_equal(finish(held_future), WEFT_CANCELLED);
    assert_counts(ex, .active = kind->width, .dropped = 5); /* the counters are for tasks alone */
    assert_equal(weft_shutdown_now(ex, take_one, &seen), 0);

    gate_open(&hold);
    close_kind();
    assert_untouched(&taken);
    assert_dropped(&declined);
    assert_dropped(&held);
    assert_dropped(&cancelled);
    assert_dropped(&let_go);
    assert_dropped(&stage);
}

static int invoke_idle_task(void *ex)
{
    return weft_invoke(ex, idle_task, nullptr);
}

CONTRACT(shutdown_now_frees_a_caller_whose_task_it_drops, kind->queues)
{
    weft_executor *ex = open_kind(kind);
    gate hold = {};
    occupy(ex, kind->width, &hold);
    helper caller;
    helper_start(&caller, invoke_idle_task, ex);
    assert_eventually(stats_of(ex).queued == 1);
    hand_back seen = {};
    assert_equal(weft_shutdown_now(ex, take_one, &seen), 1);
    assert_equal(seen.count, 0);
    assert_equal(helper_join(&caller), WEFT_CANCELLED);
    gate_open(&hold);
    close_kind();
}

static int await_termination(void *ex)
{
    return weft_await_termination(ex, WEFT_FOREVER);
}

static int await_idle(void *ex)
{
    return weft_await_idle(ex, WEFT_FOREVER - 1);
}

CONTRACT(every_waiter_is_woken, true)
{
    weft_executor *ex = open_kind(kind);
    gate hold = {};
    probe task = {.gate = &hold};
    weft_future_release(start_on_kind(&task));
    helper for_idle[2], for_end[2];
    for (int i = 0; i < 2; i++) {
        helper_start(&for_idle[i], await_idle, ex);
        helper_start(&for_end[i], await_termination, ex);
    }
    nap(MOMENT);
    assert_equal(latch_count(&for_idle[0].done), 0);
    gate_open(&hold);
    for (int i = 0; i < 2; i++)
        assert_ok(helper_join(&for_idle[i]));
    assert_equal(latch_count(&for_end[0].done), 0);
    weft_shutdown(ex);
    for (int i = 0; i < 2; i++)
        assert_ok(helper_join(&for_end[i]));
    close_kind();
}

static int nap_then_count(void *a_latch)
{
    return weft_sleep(MOMENT / 8) == 0 ? count_task(a_latch) : 0;
}

CONTRACT(close_waits_for_every_task, true)
{
    weft_executor *ex = open_kind(kind);
    latch runs = {};
    for (int i = 0; i < 8; i++)
        assert_ok(weft_execute(ex, nap_then_count, &runs));
    close_kind();
    assert_equal(latch_count(&runs), 8);
}

CONTRACT(detach_returns_at_once_and_the_tasks_go_on, !kind->in_caller && !kind->driven)
{
    int threads = thread_count();
    weft_executor *ex = open_kind(kind);
    gate hold = {};
    probe running = {.gate = &hold}, next = {};
    weft_future *future = start_probe(ex, &running);
    execute_probe(ex, &next);
    detach_kind();
    gate_open(&hold);
    assert_ok(finish(future));
    assert_ran(&running);
    assert_ran(&next);
    assert_false(running.ended_interrupted);
    close_kind();
    assert_eventually(thread_count() <= threads);
}

static int ask_for_descriptor(void *)
{
    return weft_interrupt_fd() >= 0 ? 0 : TASK_ERROR;
}

CONTRACT(close_leaves_no_thread_or_descriptor, true)
{
    int threads = thread_count(), descriptors = descriptor_count();
    for (int i = 0; i < RACE_ROUNDS; i++) {
        weft_executor *ex = open_kind(kind);
        for (int task = 0; task < i % 4; task++)
            assert_ok(weft_execute(ex, ask_for_descriptor, nullptr));
        close_kind();
    }
    assert_between(descriptor_count(), 0, descriptors);
    assert_eventually(thread_count() <= threads);
}
