/* Timers in a bounded scheduler, under each rejection policy. */
#include "timing.h"

static int try_timer(weft_executor *ex, probe *task, weft_ns delay, weft_future **timer)
{
    weft_task described = task_of(task);
    return weft_schedule_task(ex, &described, &(weft_timing){.delay = delay}, timer);
}

TEST(no_policy_runs_a_timer_early)
{
    weft_executor *fallback = pool_with(.core_size = 1);
    const weft_reject_policy policies[] = {WEFT_REJECT_ABORT, WEFT_REJECT_CALLER_RUNS,
                                           WEFT_REJECT_FORWARD};
    for (size_t i = 0; i < COUNT_OF(policies); i++) {
        weft_executor *ex =
            scheduled_with(.core_size = 2, .queue_capacity = 1,
                           .rejection = {.policy = policies[i], .fallback = fallback});
        probe first = {0}, second = {0};
        weft_future *timer = schedule(ex, &first, .delay = WEFT_HOUR);
        assert_equal(try_timer(ex, &second, WEFT_HOUR, NULL), WEFT_REJECTED);
        assert_untouched(&second);
        assert_counts(ex, .queued = 1, .rejected = 1);

        assert_true(weft_future_cancel(timer, false));
        weft_future_release(timer);
        assert_ok(try_timer(ex, &second, MS, NULL));
        assert_ran(&second);
        weft_close(ex);
    }
    weft_close(fallback);
}

TEST(discard_policies_drop_a_timer_with_its_future_settled)
{
    for (int oldest = 0; oldest < 2; oldest++) {
        weft_reject_policy policy = oldest ? WEFT_REJECT_DISCARD_OLDEST : WEFT_REJECT_DISCARD;
        weft_executor *ex = scheduled_with(.queue_capacity = 1, .rejection.policy = policy);
        probe tasks[2] = {0};
        weft_future *timers[2];
        for (int i = 0; i < 2; i++)
            timers[i] = schedule(ex, &tasks[i], .delay = WEFT_HOUR);
        assert_equal(finish(timers[!oldest]), WEFT_REJECTED);
        assert_dropped(&tasks[!oldest]);
        assert_counts(ex, .queued = 1, .dropped = 1, .rejected = 1);
        assert_true(weft_timer_reset(timers[oldest], MS));
        assert_ok(finish(timers[oldest]));
        weft_close(ex);
    }
}

TEST(block_waits_for_a_timer_to_fire)
{
    weft_executor *ex = scheduled_with(.queue_capacity = 1, .rejection.policy = WEFT_REJECT_BLOCK);
    ticker first = {0}, second = {0};
    tick(ex, &first, .delay = 5 * MS);
    tick(ex, &second, .delay = MS);
    assert_true(weft_now(NULL) >= first.origin + 5 * MS);
    assert_ok(finish(first.timer));
    assert_ok(finish(second.timer));
    weft_close(ex);
}

TEST(blocked_submitter_gets_the_place_of_a_timer_that_ran_elsewhere)
{
    gate busy = {0};
    weft_executor *pool = pool_with(.core_size = 1);
    weft_executor *scheduler = weft_scheduled_new(
        &(weft_scheduled_config){.queue_capacity = 1, .rejection.policy = WEFT_REJECT_BLOCK});
    assert_ok(weft_schedule_task(scheduler, &(weft_task){.fn = gate_task, .arg = &busy},
                                 &(weft_timing){.run_on = pool}, NULL));
    assert_true(gate_await(&busy, 1));

    helper blocked;
    submission call = {.ex = scheduler, .task.fn = idle_task};
    helper_start(&blocked, submitting_task, &call);
    assert_eventually(stats_of(scheduler).rejected_count == 1);
    nap(MOMENT);
    gate_open(&busy);
    assert_ok(helper_join(&blocked));
    assert_ok(finish(call.future));
    weft_close(scheduler);
    weft_close(pool);
}

/* A search for each victim would take minutes. */
TEST(discard_oldest_follows_cancels_resets_and_runs_among_many_timers)
{
    enum { COUNT = SANITIZED ? 4000 : 200000 };
    static weft_future *timers[COUNT];
    weft_executor *loop = virtual_loop();
    set_capacity(loop, COUNT);
    assert_ok(weft_set_rejection(loop, &(weft_rejection){.policy = WEFT_REJECT_DISCARD_OLDEST}));
    for (int i = 0; i < COUNT; i++) {
        weft_ns delay = i % 4 == 3 ? MS : WEFT_DAY - i * MS;
        assert_ok(weft_schedule(loop, idle_task, NULL, delay, &timers[i]));
    }
    assert_ok(weft_schedule(loop, idle_task, NULL, WEFT_DAY, NULL));
    for (int i = 0; i < COUNT; i += 4) {
        assert_true(weft_future_cancel(timers[i + 1], false));
        assert_true(weft_timer_reset(timers[i + 2], WEFT_DAY));
    }
    assert_equal(weft_loop_advance(loop, MS), COUNT / 4);
    for (int i = 0; i < COUNT / 2; i++)
        assert_ok(weft_schedule(loop, idle_task, NULL, WEFT_DAY, NULL));

    for (int i = 4; i < COUNT; i += 4) {
        assert_equal(weft_future_poll(timers[i]), WEFT_FUTURE_PENDING);
        assert_ok(weft_schedule(loop, idle_task, NULL, WEFT_DAY, NULL));
        assert_equal(weft_future_poll(timers[i]), WEFT_FUTURE_CANCELLED);
    }
    weft_close(loop);
    const int outcomes[] = {WEFT_REJECTED, WEFT_CANCELLED, WEFT_CANCELLED, 0};
    for (int i = 0; i < COUNT; i++)
        assert_equal(finish(timers[i]), outcomes[i % 4]);
}
