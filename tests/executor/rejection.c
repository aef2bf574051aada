/* Choosing and changing a policy. What each does is tested on every kind, in contract/. */
#include "support/support.h"

static weft_executor *full_pool(weft_rejection rejection, gate *hold)
{
    weft_executor *pool = pool_with(.core_size = 1, .queue_capacity = 1, .rejection = rejection);
    occupy(pool, 1, hold);
    assert_ok(weft_execute(pool, idle_task, nullptr));
    return pool;
}

static void empty(weft_executor *pool, gate *hold)
{
    gate_open(hold);
    weft_close(pool);
}

static weft_reject_policy choose_by_priority(weft_executor *ex, const weft_task *task, void *asked)
{
    weft_stats stats;
    if (weft_get_stats(ex, &stats) == 0 && stats.queued == 1)
        latch_signal(asked);
    return (weft_reject_policy)task->priority;
}

static int offer_as(weft_executor *pool, probe *task, int policy)
{
    weft_task marked = task_of(task);
    marked.priority = policy;
    return weft_submit_task(pool, &marked, nullptr);
}

TEST(choose_picks_the_policy_for_each_task)
{
    gate hold = {};
    latch asked = {};
    weft_executor *fallback = weft_direct_new();
    weft_executor *pool = full_pool((weft_rejection){.choose = choose_by_priority,
                                                     .ctx = &asked,
                                                     .block_timeout = WEFT_NO_WAIT,
                                                     .fallback = fallback},
                                    &hold);
    probe refused = {}, by_caller = {}, discarded = {}, evicting = {}, forwarded = {};
    assert_equal(latch_count(&asked), 0);
    assert_equal(offer_as(pool, &refused, WEFT_REJECT_ABORT), WEFT_REJECTED);
    assert_equal(offer_as(pool, &refused, WEFT_REJECT_BLOCK), WEFT_TIMEOUT);
    assert_ok(offer_as(pool, &by_caller, WEFT_REJECT_CALLER_RUNS));
    assert_ok(offer_as(pool, &discarded, WEFT_REJECT_DISCARD));
    assert_ok(offer_as(pool, &evicting, WEFT_REJECT_DISCARD_OLDEST));
    assert_ok(offer_as(pool, &forwarded, WEFT_REJECT_FORWARD));
    weft_shutdown(pool);
    assert_equal(offer_as(pool, &refused, WEFT_REJECT_CALLER_RUNS), WEFT_SHUTDOWN);
    assert_equal(latch_count(&asked), 6);
    assert_counts(pool, .queued = 1, .active = 1, .dropped = 2, .rejected = 6);
    empty(pool, &hold);
    assert_untouched(&refused);
    assert_true(ran_here(&by_caller));
    assert_dropped(&discarded);
    assert_ran(&evicting);
    assert_ptr_equal(forwarded.current, fallback);
    weft_close(fallback);
}

TEST(choice_that_cannot_be_applied_refuses_the_task)
{
    gate hold = {};
    latch asked = {};
    probe task = {};
    weft_executor *pool = pool_with(.ordered = true, .queue_capacity = 1,
                                    .rejection = {.choose = choose_by_priority, .ctx = &asked});
    occupy(pool, 1, &hold);
    assert_ok(weft_execute(pool, idle_task, nullptr));
    assert_invalid(offer_as(pool, &task, 99), "99");
    assert_true(offer_as(pool, &task, WEFT_REJECT_CALLER_RUNS) != 0);
    assert_true(offer_as(pool, &task, WEFT_REJECT_FORWARD) != 0);
    weft_executor *unordered =
        full_pool((weft_rejection){.choose = choose_by_priority, .ctx = &asked}, &hold);
    assert_invalid(offer_as(unordered, &task, WEFT_REJECT_FORWARD), "fallback", "NULL");
    empty(unordered, &hold);
    empty(pool, &hold);
    assert_untouched(&task);
}

TEST(policy_can_be_swapped_while_running)
{
    gate hold = {};
    probe task = {};
    weft_executor *pool = full_pool((weft_rejection){.policy = WEFT_REJECT_ABORT}, &hold);
    assert_ok(weft_set_rejection(pool, &(weft_rejection){.policy = WEFT_REJECT_CALLER_RUNS}));
    assert_invalid(weft_set_rejection(pool, &(weft_rejection){.policy = WEFT_REJECT_FORWARD}),
                   "fallback");
    assert_ok(offer_probe(pool, &task));
    assert_true(ran_here(&task));
    assert_ok(weft_set_rejection(pool, nullptr));
    assert_equal(offer_probe(pool, &task), WEFT_REJECTED);
    empty(pool, &hold);
}

TEST(forwarding_makes_one_hop_and_applies_the_fallbacks_policy)
{
    gate hold = {};
    probe task = {};
    weft_executor *second = full_pool((weft_rejection){.policy = WEFT_REJECT_ABORT}, &hold);
    weft_executor *first =
        full_pool((weft_rejection){.policy = WEFT_REJECT_FORWARD, .fallback = second}, &hold);
    assert_equal(offer_probe(first, &task), WEFT_REJECTED);
    weft_rejection back = {.policy = WEFT_REJECT_FORWARD, .fallback = first};
    assert_ok(weft_set_rejection(second, &back));
    assert_equal(offer_probe(first, &task), WEFT_REJECTED);
    assert_untouched(&task);
    assert_ok(weft_set_rejection(second, &(weft_rejection){.policy = WEFT_REJECT_DISCARD}));
    assert_equal(finish(submit_probe(first, &task)), WEFT_REJECTED);
    assert_dropped(&task);
    assert_counts(first, .queued = 1, .active = 1, .rejected = 3);

    /* They are closed while each names the other, which must not leak them. */
    assert_ok(weft_set_rejection(second, &back));
    empty(first, &hold);
    empty(second, &hold);
}

TEST(forwarded_task_is_cancelled_where_it_waits)
{
    gate hold = {};
    probe task = {};
    weft_executor *fallback = pool_with(.core_size = 1);
    occupy(fallback, 1, &hold);
    weft_executor *pool =
        full_pool((weft_rejection){.policy = WEFT_REJECT_FORWARD, .fallback = fallback}, &hold);
    weft_future *future = submit_probe(pool, &task);
    assert_true(weft_future_cancel(future, false));
    assert_equal(finish(future), WEFT_CANCELLED);
    assert_counts(pool, .queued = 1, .active = 1, .rejected = 1);
    assert_counts(fallback, .active = 1, .dropped = 1);
    empty(pool, &hold);
    empty(fallback, &hold);
    assert_dropped(&task);
}

TEST(interrupt_frees_a_blocked_submitter)
{
    gate hold = {};
    probe task = {};
    weft_executor *pool = full_pool((weft_rejection){.policy = WEFT_REJECT_BLOCK}, &hold);
    weft_executor *producers = pool_with(.core_size = 1);
    submission call = {.ex = pool, .task = task_of(&task)};
    weft_future *producer = submit(producers, submitting_task, &call);
    assert_eventually(stats_of(pool).rejected_count == 1);
    weft_shutdown_now(producers, nullptr, nullptr);
    assert_equal(finish(producer), WEFT_INTERRUPTED);
    weft_close(producers);
    empty(pool, &hold);
    assert_untouched(&task);
}

TEST(raising_a_limit_lets_every_blocked_submitter_in)
{
    for (int by_size = 0; by_size < 2; by_size++) {
        gate hold = {};
        weft_executor *pool = full_pool(
            (weft_rejection){.policy = WEFT_REJECT_BLOCK, .block_timeout = WEFT_FOREVER}, &hold);
        helper submitters[3];
        submission calls[3];
        for (size_t i = 0; i < COUNT_OF(calls); i++) {
            calls[i] = (submission){.ex = pool, .task = {.fn = gate_task, .arg = &hold}};
            helper_start(&submitters[i], submitting_task, &calls[i]);
        }
        assert_eventually(stats_of(pool).rejected_count == 3);
        if (by_size)
            resize(pool, 1, 4);
        else
            set_capacity(pool, 4);
        for (size_t i = 0; i < COUNT_OF(calls); i++) {
            assert_ok(helper_join(&submitters[i]));
            weft_future_release(calls[i].future);
        }
        empty(pool, &hold);
    }
}

TEST(refused_thread_gets_in_once_the_capacity_is_raised)
{
    static const size_t capacities[] = {2, 0, SIZE_MAX};
    for (size_t i = 0; i < COUNT_OF(capacities); i++) {
        gate hold = {};
        weft_executor *pool = full_pool((weft_rejection){}, &hold);
        assert_equal(weft_execute(pool, idle_task, nullptr), WEFT_REJECTED);
        assert_equal(weft_execute(pool, idle_task, nullptr), WEFT_REJECTED);
        set_capacity(pool, capacities[i]);
        assert_ok(weft_execute(pool, idle_task, nullptr));
        assert_counts(pool, .queued = 2, .active = 1, .rejected = 2);
        empty(pool, &hold);
    }
}

TEST(detach_frees_a_blocked_submitter)
{
    gate hold = {};
    weft_executor *pool = full_pool((weft_rejection){.policy = WEFT_REJECT_BLOCK}, &hold);
    submission call = {.ex = pool, .task.fn = idle_task};
    helper submitter;
    helper_start(&submitter, submitting_task, &call);
    assert_eventually(stats_of(pool).rejected_count == 1);
    weft_detach(pool);
    assert_equal(helper_join(&submitter), WEFT_SHUTDOWN);
    assert_true(gate_clear(&hold));
}

TEST(task_run_by_its_caller_can_be_interrupted)
{
    gate hold = {};
    probe sleeper = {.sleeps = true};
    weft_executor *pool = full_pool((weft_rejection){.policy = WEFT_REJECT_CALLER_RUNS}, &hold);
    submission call = {.ex = pool, .task = task_of(&sleeper)};
    helper caller;
    helper_start(&caller, submitting_task, &call);
    assert_true(latch_await(&sleeper.runs, 1));
    assert_true(weft_future_cancel(call.future, true));
    assert_ok(helper_join(&caller));
    assert_equal(finish(call.future), WEFT_CANCELLED);
    assert_counts(pool, .queued = 1, .active = 1, .rejected = 1);
    empty(pool, &hold);
}

TEST(submit_against_swapping_and_closing_the_fallback)
{
    weft_executor *pool = pool_with(.core_size = 1, .queue_capacity = 1);
    crowd *submitters = crowd_start(pool, (crowd_plan){.tasks_each = 3000});
    while (!crowd_is_done(submitters)) {
        weft_rejection rejection = {.policy = WEFT_REJECT_FORWARD, .fallback = weft_direct_new()};
        assert_ok(weft_set_rejection(pool, &rejection));
        weft_close(rejection.fallback);
    }
    crowd_join(submitters);
    terminate(pool);
    assert_equal(crowd_audit(submitters).dropped, 0);
    weft_close(pool);
}

static weft_reject_policy shut_down_and_choose(weft_executor *ex, const weft_task *, void *a_gate)
{
    weft_shutdown(ex);
    gate_open(a_gate);
    assert_eventually(stats_of(ex).pool_size == 0);
    nap(MOMENT);
    assert_equal(weft_get_state(ex), WEFT_STATE_SHUTDOWN);
    return WEFT_REJECT_CALLER_RUNS;
}

TEST(neither_a_choice_nor_a_callers_run_outlasts_the_executor)
{
    gate busy = {};
    weft_executor *pool = pool_with(.core_size = 1, .queue = WEFT_QUEUE_SYNCHRONOUS,
                                    .rejection = {.choose = shut_down_and_choose, .ctx = &busy});
    occupy(pool, 1, &busy);
    probe late = {};
    assert_equal(offer_probe(pool, &late), WEFT_SHUTDOWN);
    weft_close(pool);
    assert_untouched(&late);
}
