/* weft_future_all and weft_future_any. */
#include "executor/pending.h"

TEST(all_waits_for_every_input_and_reports_in_input_order)
{
    pending p[3];
    promise_each(p, 3);
    weft_future *all = nullptr;
    weft_promise_settle(p[2].promise, OTHER_ERROR);
    weft_future *inputs[] = {p[0].future, p[1].future, p[2].future, p[0].future};
    assert_ok(weft_future_all(inputs, 4, &all));
    weft_promise_settle(p[1].promise, TASK_ERROR);
    assert_equal(weft_future_poll(all), WEFT_FUTURE_PENDING);
    weft_promise_settle(p[0].promise, 0);
    assert_equal(finish(all), TASK_ERROR);
    release_each(p, 3);
}

TEST(all_of_nothing_succeeds_and_any_of_nothing_is_invalid)
{
    weft_future *all = nullptr, *any = nullptr;
    assert_ok(weft_future_all(nullptr, 0, &all));
    assert_equal(weft_future_poll(all), WEFT_FUTURE_SUCCEEDED);
    assert_invalid(weft_future_any(&all, 0, &any), "count", "0");
    weft_future_release(all);
}

TEST(any_copies_the_first_to_settle_and_lets_go_of_the_rest)
{
    pending p[3];
    promise_each(p, 3);
    weft_future *any = nullptr, *again = nullptr,
                *inputs[] = {p[0].future, p[1].future, p[2].future};
    assert_ok(weft_future_any(inputs, 3, &any));
    weft_promise_settle(p[1].promise, TASK_ERROR);
    assert_ok(weft_future_any(inputs, 3, &again));
    assert_equal(finish(again), TASK_ERROR);
    weft_promise_settle(p[0].promise, 0);
    weft_promise_settle(p[2].promise, 0);
    assert_equal(weft_future_poll(p[2].future), WEFT_FUTURE_SUCCEEDED);
    release_each(&p[0], 1);
    release_each(&p[2], 1);
    weft_future_release(p[1].future);
    assert_untouched(&p[1].arg);
    assert_ptr_equal(weft_future_arg(any), p[1].future);
    assert_equal(finish(any), TASK_ERROR);
    assert_dropped(&p[1].arg);
}

TEST(worker_that_waits_for_any_is_woken_by_whichever_settles)
{
    weft_executor *pool = pool_with(.core_size = 1);
    for (size_t first = 0; first < 2; first++) {
        pending p[2];
        weft_future *any = nullptr;
        promise_each(p, 2);
        assert_ok(weft_future_any((weft_future *[]){p[0].future, p[1].future}, 2, &any));
        weft_future *waiter = submit(pool, waiting_task, any);
        assert_equal(weft_future_wait(waiter, MOMENT, nullptr), WEFT_TIMEOUT);
        weft_promise_settle(p[first].promise, TASK_ERROR);
        assert_equal(finish(waiter), TASK_ERROR);
        weft_promise_settle(p[1 - first].promise, 0);
        weft_future_release(any);
        release_each(p, 2);
    }
    weft_close(pool);
}

TEST(any_is_cancelled_if_the_first_to_settle_was)
{
    pending p;
    weft_future *any = nullptr;
    promise_each(&p, 1);
    assert_ok(weft_future_any(&p.future, 1, &any));
    weft_future_cancel(p.future, false);
    weft_promise_settle(p.promise, 0);
    assert_equal(weft_future_poll(any), WEFT_FUTURE_CANCELLED);
    assert_equal(finish(any), WEFT_CANCELLED);
    release_each(&p, 1);
}

TEST(cancelling_all_or_any_leaves_the_inputs_alone)
{
    pending p[2];
    promise_each(p, 2);
    weft_future *derived[2], *inputs[] = {p[0].future, p[1].future};
    assert_ok(weft_future_all(inputs, 2, &derived[0]));
    assert_ok(weft_future_any(inputs, 2, &derived[1]));
    for (size_t i = 0; i < 2; i++) {
        assert_true(weft_future_cancel(derived[i], true));
        assert_equal(finish(derived[i]), WEFT_CANCELLED);
    }
    for (size_t i = 0; i < 2; i++) {
        weft_promise_settle(p[i].promise, 0);
        assert_ok(weft_future_join(p[i].future));
    }
    release_each(p, 2);
}

TEST(combining_against_settling_and_cancelling)
{
    weft_executor *pool = pool_with(.core_size = 2);
    for (int i = 0; i < 40 * RACE_ROUNDS; i++) {
        probe tasks[3] = {}, stage = {};
        weft_future *inputs[3], *derived[3];
        for (size_t n = 0; n < 3; n++)
            inputs[n] = submit_probe(pool, &tasks[n]);
        assert_ok(weft_future_all(inputs, 3, &derived[0]));
        assert_ok(weft_future_any(inputs, 3, &derived[1]));
        derived[2] = then(inputs[2], stage_of(&stage, i % 2 ? pool : nullptr));
        for (int n = 0; n < 3; n++) {
            weft_future_release(inputs[n]);
            bool cancelled = i % 4 == n && weft_future_cancel(derived[n], true);
            assert_equal(finish(derived[n]), cancelled ? WEFT_CANCELLED : 0);
        }
        for (size_t n = 0; n < 3; n++)
            assert_ran(&tasks[n]);
        assert_true(latch_await(&stage.releases, 1));
    }
    weft_close(pool);
}
