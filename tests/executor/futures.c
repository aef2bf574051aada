/* Waiting for a future and cancelling one. */
#include "support/support.h"

TEST(every_waiter_gets_the_outcome_as_often_as_it_asks)
{
    weft_executor *pool = pool_with(.core_size = 1);
    gate hold = {};
    probe task = {.gate = &hold, .outcome = TASK_ERROR};
    weft_future *future = start_probe(pool, &task);
    helper waiters[6];
    for (size_t i = 0; i < COUNT_OF(waiters); i++)
        helper_start(&waiters[i], waiting_task, future);
    assert_equal(weft_future_wait(future, MOMENT, nullptr), WEFT_TIMEOUT);
    gate_open(&hold);
    for (size_t i = 0; i < COUNT_OF(waiters); i++)
        assert_equal(helper_join(&waiters[i]), TASK_ERROR);
    assert_false(weft_future_cancel(future, true));
    assert_equal(weft_future_join(future), TASK_ERROR);
    assert_equal(weft_future_poll(future), WEFT_FUTURE_FAILED);
    assert_equal(finish(future), TASK_ERROR);
    weft_close(pool);
}

TEST(timeout_of_zero_or_less_polls_and_a_longer_one_is_never_early)
{
    static const weft_ns timeouts[] = {0, -1, INT64_MIN, 1, 50 * WEFT_MICROSECOND, MOMENT};
    weft_future *future = nullptr;
    weft_promise *promise = weft_promise_new(nullptr, nullptr, &future);
    int outcome = OTHER_ERROR;
    for (size_t i = 0; i < COUNT_OF(timeouts); i++) {
        weft_ns start = weft_now(nullptr);
        assert_equal(weft_future_wait(future, timeouts[i], &outcome), WEFT_TIMEOUT);
        assert_true(weft_now(nullptr) - start >= timeouts[i]);
    }
    assert_equal(outcome, OTHER_ERROR);
    weft_promise_settle(promise, 0);
    for (size_t i = 0; i < COUNT_OF(timeouts); i++)
        assert_ok(weft_future_wait(future, timeouts[i], &outcome));
    assert_equal(outcome, 0);
    weft_future_release(future);
}

static int sleep_a_moment(void *)
{
    return weft_sleep(MOMENT);
}

TEST(huge_timeout_does_not_wrap_around)
{
    weft_executor *pool = pool_with(.core_size = 1);
    weft_future *future = submit(pool, sleep_a_moment, nullptr);
    assert_ok(weft_future_wait(future, WEFT_FOREVER - 1, nullptr));
    weft_future_release(future);
    assert_ok(
        weft_invoke_all(pool, &(weft_task){.fn = sleep_a_moment}, 1, WEFT_FOREVER - 1, nullptr));
    assert_ok(weft_execute(pool, sleep_a_moment, nullptr));
    weft_shutdown(pool);
    assert_ok(weft_await_termination(pool, WEFT_FOREVER - 1));
    weft_close(pool);
}

TEST(state_tells_a_cancellation_from_a_task_that_returns_that_code)
{
    weft_executor *pool = pool_with(.core_size = 1);
    probe task = {.outcome = WEFT_CANCELLED};
    weft_future *future = submit_probe(pool, &task);
    assert_equal(weft_future_join(future), WEFT_CANCELLED);
    assert_equal(weft_future_poll(future), WEFT_FUTURE_FAILED);
    weft_future_release(future);
    weft_close(pool);
}

TEST(cancel_wakes_those_who_wait_for_a_queued_task)
{
    weft_executor *pool = pool_with(.core_size = 1);
    gate hold = {};
    occupy(pool, 1, &hold);
    weft_future *future = submit(pool, idle_task, nullptr);
    helper waiter;
    helper_start(&waiter, waiting_task, future);
    nap(MOMENT);
    assert_true(weft_future_cancel(future, false));
    assert_equal(helper_join(&waiter), WEFT_CANCELLED);
    weft_future_release(future);
    gate_open(&hold);
    weft_close(pool);
}

TEST(cancelled_task_is_released_without_waiting_for_a_worker)
{
    weft_executor *pool = pool_with(.core_size = 1);
    gate hold = {};
    probe task = {};
    occupy(pool, 1, &hold);
    weft_future *future = submit_probe(pool, &task);
    assert_true(weft_future_cancel(future, false));
    weft_future_release(future);
    assert_dropped(&task);
    gate_open(&hold);
    weft_close(pool);
}

TEST(worker_of_another_pool_waits_and_does_not_run_the_task)
{
    weft_executor *busy = pool_with(.core_size = 1), *other = pool_with(.ordered = true);
    gate hold = {};
    probe task = {};
    occupy(busy, 1, &hold);
    weft_future *queued = submit_probe(busy, &task);
    weft_future *waiter = submit(other, waiting_task, queued);
    assert_equal(weft_future_wait(waiter, MOMENT, nullptr), WEFT_TIMEOUT);
    gate_open(&hold);
    assert_ok(finish(waiter));
    assert_ptr_equal(task.current, busy);
    weft_future_release(queued);
    weft_close(other);
    weft_close(busy);
}

static int fan_out_and_join(void *a_latch)
{
    weft_future *children[8] = {nullptr};
    int status = 0;
    for (size_t i = 0; i < COUNT_OF(children) && status == 0; i++)
        status = weft_submit(weft_current(), count_task, a_latch, &children[i]);
    for (size_t i = COUNT_OF(children); i-- > 0 && children[i];) {
        status |= weft_future_join(children[i]);
        weft_future_release(children[i]);
    }
    return status;
}

TEST(task_that_its_waiter_ran_leaves_the_queue_and_meets_the_hooks)
{
    hook_log log = {};
    latch runs = {};
    weft_executor *pool = pool_with(.core_size = 1, .queue_capacity = 8, .hooks = hooks_of(&log));
    for (int i = 0; i < 3; i++)
        assert_ok(weft_invoke(pool, fan_out_and_join, &runs));
    drain(pool);
    assert_counts(pool, .completed = 27);
    assert_equal(latch_count(&log.after), 27);
    weft_close(pool);
}

TEST(waiter_against_worker_for_the_same_task)
{
    latch runs = {};
    weft_executor *pool = pool_with(.core_size = 3);
    for (int i = 0; i < 500; i++) {
        assert_ok(weft_execute(pool, fan_out_and_join, &runs));
        if (i % 8 == 0)
            drain(pool);
    }
    drain(pool);
    assert_equal(latch_count(&runs), 500 * 8);
    assert_counts(pool, .completed = 500 * 9);
    weft_close(pool);
}

static int cancel_future(void *a_future)
{
    return weft_future_cancel(a_future, true);
}

TEST(cancel_against_the_close_of_its_pool)
{
    for (int round = 0; round < 4 * RACE_ROUNDS; round++) {
        weft_executor *pool = pool_with(.core_size = 1);
        probe task = {};
        weft_future *future = submit_probe(pool, &task);
        helper canceller;
        helper_start(&canceller, cancel_future, future);
        weft_close(pool);
        bool cancelled = helper_join(&canceller);
        assert_equal(finish(future), cancelled ? WEFT_CANCELLED : 0);
        assert_equal(latch_count(&task.releases), 1);
    }
}

static int descend(void *a_depth)
{
    volatile char ballast[20 << 10];
    int level = (*(int *)a_depth)--;
    ballast[level] = 0;
    return level == 0 ? 0 : weft_invoke(weft_current(), descend, a_depth) + ballast[level];
}

TEST(deep_recursion_does_not_run_a_bystander_on_top_of_itself)
{
    weft_executor *pool = pool_with(.core_size = 1, .threads.stack_size = 512 << 10);
    gate hold = {};
    occupy(pool, 1, &hold);
    weft_future *root = submit(pool, descend, &(int){17});
    weft_future *bystander = submit(pool, waiting_task, root);
    gate_open(&hold);
    assert_ok(finish(bystander));
    assert_ok(finish(root));
    weft_close(pool);
}
