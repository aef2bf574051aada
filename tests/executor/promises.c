/* Promises. */
#include "executor/pending.h"

TEST(promise_settles_its_future_with_any_outcome)
{
    pending p[2];
    promise_each(p, 2);
    assert_equal(weft_future_poll(p[0].future), WEFT_FUTURE_PENDING);
    assert_ptr_equal(weft_future_arg(p[0].future), &p[0].arg);
    weft_promise_settle(p[0].promise, 0);
    weft_promise_settle(p[1].promise, TASK_ERROR);
    assert_equal(weft_future_poll(p[0].future), WEFT_FUTURE_SUCCEEDED);
    assert_equal(weft_future_poll(p[1].future), WEFT_FUTURE_FAILED);
    assert_equal(weft_future_join(p[1].future), TASK_ERROR);
    assert_untouched(&p[0].arg);
    release_each(p, 2);
}

TEST(promise_keeps_its_arg_until_it_is_settled)
{
    pending p;
    promise_each(&p, 1);
    weft_future_release(p.future);
    assert_untouched(&p.arg);
    weft_promise_settle(p.promise, 0);
    assert_dropped(&p.arg);
}

static void count_call(void *a_latch)
{
    latch_signal(a_latch);
}

TEST(cancel_fixes_a_promises_outcome_and_tells_its_owner_once)
{
    for (int told_late = 0; told_late < 2; told_late++) {
        pending p;
        latch told = {};
        promise_each(&p, 1);
        if (!told_late)
            weft_promise_on_cancel(p.promise, count_call, &told);
        assert_true(weft_future_cancel(p.future, false));
        assert_false(weft_future_cancel(p.future, true));
        if (told_late)
            weft_promise_on_cancel(p.promise, count_call, &told);
        assert_equal(weft_future_wait(p.future, 0, nullptr), WEFT_TIMEOUT);
        weft_promise_settle(p.promise, TASK_ERROR);
        assert_equal(weft_future_poll(p.future), WEFT_FUTURE_CANCELLED);
        assert_equal(weft_future_join(p.future), WEFT_CANCELLED);
        assert_equal(latch_count(&told), 1);
        release_each(&p, 1);
    }
}

static void settle_on_cancel(void *a_promise)
{
    settle_promise(a_promise);
}

TEST(cancel_callback_may_settle_the_promise)
{
    pending p;
    promise_each(&p, 1);
    weft_promise_on_cancel(p.promise, settle_on_cancel, p.promise);
    assert_true(weft_future_cancel(p.future, false));
    assert_equal(weft_future_poll(p.future), WEFT_FUTURE_CANCELLED);
    release_each(&p, 1);
}

TEST(settle_against_cancel_and_attach)
{
    weft_executor *pool = pool_with(.core_size = 1);
    for (int i = 0; i < 100 * RACE_ROUNDS; i++) {
        pending p;
        latch told = {};
        probe stage = {};
        promise_each(&p, 1);
        weft_promise_on_cancel(p.promise, count_call, &told);
        assert_ok(weft_execute(pool, settle_promise, p.promise));
        (void)weft_future_wait(p.future, i % 16 * 50, nullptr);
        weft_future *next = then(p.future, stage_of(&stage, nullptr));
        bool cancelled = weft_future_cancel(p.future, false);
        assert_equal(finish(next), cancelled ? WEFT_CANCELLED : 0);
        assert_between(latch_count(&told), 0, cancelled);
        release_each(&p, 1);
        check_probe(&stage, !cancelled, 1, __FILE__, __LINE__);
    }
    weft_close(pool);
}
