/* The calls that submit and wait in one. */
#include "support/support.h"

/* Sleeps until interrupted, and then takes a while to stop. */
typedef struct {
    latch started, stopped;
} dawdler;

static int dawdle(void *a_dawdler)
{
    dawdler *self = a_dawdler;
    latch_signal(&self->started);
    (void)weft_sleep(WEFT_FOREVER);
    nap(MOMENT);
    latch_signal(&self->stopped);
    return 0;
}

static int wait_for_dawdler(void *a_dawdler)
{
    dawdler *self = a_dawdler;
    return latch_await(&self->started, 1) ? 0 : TASK_ERROR;
}

static void assert_not_running(dawdler *self)
{
    assert_equal(latch_count(&self->stopped), latch_count(&self->started));
}

TEST(invoking_nothing_succeeds_for_all_and_is_invalid_for_any)
{
    weft_executor *pool = pool_with(.core_size = 1);
    size_t winner = 0;
    assert_ok(weft_invoke_all(pool, nullptr, 0, 0, nullptr));
    assert_invalid(weft_invoke_any(pool, &(weft_task){.fn = idle_task}, 0, WEFT_FOREVER, &winner),
                   "count", "0");
    assert_counts(pool, .queued = 0);
    weft_close(pool);
}

static int fail_after_others(void *a_latch)
{
    return latch_await(a_latch, 1) ? OTHER_ERROR : 0;
}

static int fail_and_signal(void *a_latch)
{
    latch_signal(a_latch);
    return TASK_ERROR;
}

TEST(invoke_all_gives_the_first_failure_in_input_order_not_in_time)
{
    weft_executor *pool = pool_with(.core_size = 2);
    latch failed = {};
    weft_task tasks[] = {{.fn = fail_after_others, .arg = &failed},
                         {.fn = fail_and_signal, .arg = &failed}};
    assert_equal(weft_invoke_all(pool, tasks, 2, PATIENCE, nullptr), OTHER_ERROR);
    weft_close(pool);
}

TEST(invoke_all_at_its_deadline_cancels_the_unfinished_and_keeps_the_rest)
{
    weft_executor *pool = pool_with(.core_size = 1);
    dawdler slow = {};
    probe never = {};
    weft_task tasks[] = {{.fn = failing_task}, {.fn = dawdle, .arg = &slow}, task_of(&never)};
    int outcomes[3];
    /* On a loaded machine the deadline can pass before the first two have had their turn. */
    for (weft_ns timeout = MOMENT; latch_count(&slow.started) == 0; timeout *= 2) {
        weft_ns start = weft_now(nullptr);
        assert_equal(weft_invoke_all(pool, tasks, 3, timeout, outcomes), WEFT_TIMEOUT);
        assert_true(weft_now(nullptr) - start >= timeout);
    }
    assert_not_running(&slow);
    assert_equal(outcomes[0], TASK_ERROR);
    assert_equal(outcomes[1], WEFT_CANCELLED);
    assert_equal(outcomes[2], WEFT_CANCELLED);
    weft_close(pool);
    assert_untouched(&never);
}

TEST(invoke_with_no_time_runs_nothing)
{
    weft_executor *pool = pool_with(.core_size = 1);
    probe never = {};
    weft_task task = task_of(&never);
    int outcome = 0;
    assert_equal(weft_invoke_all(pool, &task, 1, 0, &outcome), WEFT_TIMEOUT);
    assert_equal(outcome, WEFT_CANCELLED);
    assert_equal(weft_invoke_any(pool, &task, 1, INT64_MIN, &(size_t){}), WEFT_TIMEOUT);
    weft_close(pool);
    assert_untouched(&never);
}

static int outlast_a_moment(void *)
{
    nap(2 * MOMENT);
    return TASK_ERROR;
}

TEST(invoke_on_a_direct_executor_skips_the_tail_once_it_is_decided)
{
    weft_executor *direct = weft_direct_new();
    probe never = {};
    weft_task tasks[] = {{.fn = outlast_a_moment}, task_of(&never)};
    size_t winner = 9;
    assert_equal(weft_invoke_all(direct, tasks, 2, MOMENT, nullptr), WEFT_TIMEOUT);
    tasks[0].fn = idle_task;
    assert_ok(weft_invoke_any(direct, tasks, 2, WEFT_FOREVER, &winner));
    assert_equal(winner, 0);
    weft_close(direct);
    assert_untouched(&never);
}

TEST(invoke_any_stops_the_losers_before_it_returns)
{
    weft_executor *pool = pool_with(.core_size = 2);
    dawdler slow = {};
    weft_task tasks[] = {{.fn = dawdle, .arg = &slow},
                         {.fn = wait_for_dawdler, .arg = &slow},
                         {.fn = dawdle, .arg = &slow}};
    size_t winner = 9;
    assert_ok(weft_invoke_any(pool, tasks, 3, WEFT_FOREVER, &winner));
    assert_equal(winner, 1);
    assert_not_running(&slow);
    weft_close(pool);
}

TEST(invoke_any_times_out_or_fails_only_when_all_have)
{
    weft_executor *pool = pool_with(.core_size = 2);
    dawdler slow = {};
    latch runs = {};
    weft_task tasks[] = {{.fn = fail_and_signal, .arg = &runs}, {.fn = dawdle, .arg = &slow}};
    assert_equal(weft_invoke_any(pool, tasks, 2, 2 * MOMENT, &(size_t){}), WEFT_TIMEOUT);
    assert_not_running(&slow);
    int before = latch_count(&runs);
    tasks[1] = tasks[0];
    assert_equal(weft_invoke_any(pool, tasks, 2, WEFT_FOREVER, &(size_t){}), TASK_ERROR);
    assert_equal(latch_count(&runs), before + 2);
    weft_close(pool);
}

TEST(refusal_midway_cancels_what_was_submitted)
{
    for (int any = 0; any < 2; any++) {
        weft_executor *pool = pool_with(.core_size = 1, .queue_capacity = 1);
        dawdler slow = {};
        weft_task task = {.fn = dawdle, .arg = &slow};
        weft_task tasks[] = {task, task, task, task};
        assert_equal(any ? weft_invoke_any(pool, tasks, 4, WEFT_FOREVER, &(size_t){})
                         : weft_invoke_all(pool, tasks, 4, WEFT_FOREVER, nullptr),
                     WEFT_REJECTED);
        assert_equal(weft_last_error_code(), WEFT_REJECTED);
        assert_not_running(&slow);
        drain(pool);
        weft_close(pool);
    }
}

TEST(bad_element_leaves_nothing_running)
{
    weft_executor *pool = pool_with(.core_size = 1);
    dawdler slow = {};
    weft_task tasks[] = {{.fn = dawdle, .arg = &slow}, {.fn = nullptr}};
    assert_invalid(weft_invoke_all(pool, tasks, 2, WEFT_FOREVER, nullptr), "fn", "1");
    assert_invalid(weft_invoke_any(pool, tasks, 2, WEFT_FOREVER, &(size_t){}), "fn", "1");
    assert_not_running(&slow);
    weft_close(pool);
}

TEST(deadline_covers_a_blocked_submission)
{
    weft_executor *pool =
        pool_with(.core_size = 1, .queue_capacity = 1, .rejection.policy = WEFT_REJECT_BLOCK);
    dawdler slow = {};
    weft_task task = {.fn = dawdle, .arg = &slow};
    assert_equal(weft_invoke_all(pool, (weft_task[]){task, task, task}, 3, MOMENT, nullptr),
                 WEFT_TIMEOUT);
    assert_not_running(&slow);
    weft_close(pool);
}

TEST(discarded_task_does_not_hang_its_invoke)
{
    weft_executor *pool = pool_with(.max_size = 1, .queue = WEFT_QUEUE_SYNCHRONOUS,
                                    .rejection.policy = WEFT_REJECT_DISCARD);
    gate hold = {};
    occupy(pool, 1, &hold);
    assert_equal(weft_invoke(pool, idle_task, nullptr), WEFT_REJECTED);
    assert_equal(weft_invoke_any(pool, &(weft_task){.fn = idle_task}, 1, WEFT_FOREVER, &(size_t){}),
                 WEFT_REJECTED);
    gate_open(&hold);
    weft_close(pool);
}

static int invoke_call(void *a_submission)
{
    submission *call = a_submission;
    return weft_invoke(call->ex, call->task.fn, call->task.arg);
}

TEST(interrupt_of_the_caller_passes_to_its_task)
{
    weft_executor *callers = pool_with(.core_size = 1);
    dawdler slow = {};
    submission call = {.ex = pool_with(.core_size = 1), .task = {.fn = dawdle, .arg = &slow}};
    weft_future *caller = submit(callers, invoke_call, &call);
    assert_true(latch_await(&slow.started, 1));
    weft_shutdown_now(callers, nullptr, nullptr);
    assert_equal(finish(caller), WEFT_INTERRUPTED);
    assert_not_running(&slow);
    weft_close(call.ex);
    weft_close(callers);
}

TEST(interrupt_of_the_caller_reaches_a_task_that_it_runs_itself)
{
    dawdler slow = {};
    submission call = {.ex = pool_with(.core_size = 1), .task = {.fn = dawdle, .arg = &slow}};
    weft_future *caller = submit(call.ex, invoke_call, &call);
    assert_true(latch_await(&slow.started, 1));
    nap(MOMENT);
    assert_true(weft_future_cancel(caller, true));
    assert_equal(finish(caller), WEFT_CANCELLED);
    weft_close(call.ex);
}

TEST(large_batch_passes_through_a_small_queue)
{
    enum { COUNT = 5000 };
    static weft_task tasks[COUNT];
    weft_executor *pool =
        pool_with(.core_size = 2, .queue_capacity = 64, .rejection.policy = WEFT_REJECT_BLOCK);
    latch runs = {};
    for (size_t i = 0; i < COUNT; i++)
        tasks[i] = (weft_task){.fn = fail_and_signal, .arg = &runs};
    assert_equal(weft_invoke_all(pool, tasks, COUNT, WEFT_FOREVER, nullptr), TASK_ERROR);
    assert_equal(latch_count(&runs), COUNT);
    tasks[COUNT - 1].fn = count_task;
    size_t winner = 0;
    assert_ok(weft_invoke_any(pool, tasks, COUNT, WEFT_FOREVER, &winner));
    assert_equal(winner, COUNT - 1);
    weft_close(pool);
}
