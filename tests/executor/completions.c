/* Completion sets. */
#include "executor/pending.h"

static void assert_takes(weft_completions *set, weft_future *expected)
{
    weft_future *taken = nullptr;
    assert_ok(weft_completions_take(set, 0, &taken));
    assert_ptr_equal(taken, expected);
    weft_future_release(taken);
}

TEST(completions_come_once_each_in_the_order_of_settling)
{
    weft_completions *set = weft_completions_new();
    weft_future *taken = nullptr;
    pending p[3];
    promise_each(p, 3);
    weft_promise_settle(p[1].promise, 0);
    for (size_t i = 0; i < 3; i++)
        assert_ok(weft_completions_add(set, p[i].future));
    assert_takes(set, p[1].future);
    assert_equal(weft_completions_take(set, 0, &taken), WEFT_TIMEOUT);
    weft_promise_settle(p[2].promise, TASK_ERROR);
    weft_promise_settle(p[0].promise, 0);
    assert_takes(set, p[2].future);
    assert_takes(set, p[0].future);
    assert_equal(weft_completions_take(set, MOMENT, &taken), WEFT_TIMEOUT);
    release_each(p, 3);
    weft_completions_free(set);
}

TEST(cancelled_task_completes_without_waiting_for_a_worker)
{
    weft_executor *pool = pool_with(.core_size = 1);
    weft_completions *set = weft_completions_new();
    gate hold = {};
    occupy(pool, 1, &hold);
    weft_future *future = submit(pool, idle_task, nullptr);
    assert_ok(weft_completions_add(set, future));
    weft_future_cancel(future, false);
    assert_takes(set, future);
    weft_future_release(future);
    weft_completions_free(set);
    gate_open(&hold);
    weft_close(pool);
}

TEST(freeing_a_set_neither_cancels_nor_waits)
{
    weft_completions *set = weft_completions_new();
    pending p[2];
    promise_each(p, 2);
    for (size_t i = 0; i < 2; i++)
        assert_ok(weft_completions_add(set, p[i].future));
    weft_promise_settle(p[0].promise, 0);
    weft_completions_free(set);
    weft_promise_settle(p[1].promise, 0);
    assert_ok(weft_future_join(p[1].future));
    release_each(p, 2);
}

enum { TAKES_EACH = 300 };

static int take_a_share(void *set)
{
    int status = 0;
    for (int i = 0; i < TAKES_EACH && status == 0; i++) {
        weft_future *taken = nullptr;
        status = weft_completions_take(set, WEFT_FOREVER, &taken);
        weft_future_release(taken);
    }
    return status;
}

static void count_release(void *a_latch)
{
    latch_signal(a_latch);
}

static void add_tasks(weft_completions *set, weft_executor *pool, int count, latch *releases)
{
    for (int i = 0; i < count; i++) {
        submission call = {
            pool, {.fn = idle_task, .arg = releases, .release = count_release}, nullptr};
        assert_ok(submitting_task(&call));
        assert_ok(weft_completions_add(set, call.future));
        weft_future_release(call.future);
    }
}

TEST(settling_against_taking_and_freeing)
{
    weft_executor *pool = pool_with(.core_size = 2);
    weft_completions *set = weft_completions_new();
    latch releases = {};
    helper takers[3];
    for (size_t i = 0; i < COUNT_OF(takers); i++)
        helper_start(&takers[i], take_a_share, set);
    add_tasks(set, pool, 3 * TAKES_EACH, &releases);
    for (size_t i = 0; i < COUNT_OF(takers); i++)
        assert_ok(helper_join(&takers[i]));
    weft_completions_free(set);
    for (int i = 0; i < 500; i++) {
        set = weft_completions_new();
        add_tasks(set, pool, 4, &releases);
        weft_completions_free(set);
    }
    weft_close(pool);
    assert_equal(latch_count(&releases), 3 * TAKES_EACH + 500 * 4);
}

static int take_at_once(weft_future *source, void *a_set)
{
    weft_future *taken = nullptr;
    int error = weft_completions_take(a_set, 0, &taken);
    weft_future_release(taken);
    return error ? error : taken != source;
}

TEST(set_has_a_future_as_soon_as_anyone_can_see_it_settled)
{
    for (int cancels = 0; cancels < 2; cancels++) {
        weft_completions *set = weft_completions_new();
        pending p;
        probe middle = {};
        promise_each(&p, 1);
        weft_future *watched = then(p.future, stage_of(&middle, nullptr));
        weft_future *earlier =
            then(watched, (weft_stage){.fn = take_at_once, .arg = set, .always = true});
        assert_ok(weft_completions_add(set, watched));
        if (cancels)
            assert_true(weft_future_cancel(watched, false));
        weft_promise_settle(p.promise, 0);
        assert_ok(finish(earlier));
        assert_equal(finish(watched), cancels ? WEFT_CANCELLED : 0);
        weft_completions_free(set);
        release_each(&p, 1);
    }
}

enum { LINGERING = 50000 };

/* It would take minutes if each take looked at every promise first. */
static int take_tasks_from_among_promises(void *)
{
    static weft_promise *promises[LINGERING];
    weft_completions *set = weft_completions_new();
    weft_future *future = nullptr;
    int status = 0;
    for (int i = 0; i < LINGERING; i++) {
        promises[i] = weft_promise_new(nullptr, nullptr, &future);
        status |= weft_completions_add(set, future);
        weft_future_release(future);
    }
    for (int i = 0; i < LINGERING; i++) {
        status |= weft_submit(weft_current(), idle_task, nullptr, &future);
        status |= weft_completions_add(set, future);
        weft_future_release(future);
        status |= weft_completions_take(set, WEFT_FOREVER, &future);
        weft_future_release(future);
    }
    for (int i = 0; i < LINGERING; i++)
        weft_promise_settle(promises[i], 0);
    weft_completions_free(set);
    return status;
}

TEST(futures_that_linger_in_a_set_do_not_slow_a_workers_takes)
{
    weft_executor *pool = pool_with(.core_size = 1);
    assert_ok(finish(submit(pool, take_tasks_from_among_promises, nullptr)));
    weft_close(pool);
}
