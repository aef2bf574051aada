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
        probe first = {}, second = {};
        weft_future *timer = schedule(ex, &first, .delay = WEFT_HOUR);
        assert_equal(try_timer(ex, &second, WEFT_HOUR, nullptr), WEFT_REJECTED);
        assert_untouched(&second);
        assert_counts(ex, .queued = 1, .rejected = 1);

        assert_true(weft_future_cancel(timer, false));
        weft_future_release(timer);
        assert_ok(try_timer(ex, &second, MS, nullptr));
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
        probe tasks[2] = {};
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
    ticker first = {}, second = {};
    tick(ex, &first, .delay = 5 * MS);
    tick(ex, &second, .delay = MS);
    assert_true(weft_now(nullptr) >= first.origin + 5 * MS);
    assert_ok(finish(first.timer));
    assert_ok(finish(second.timer));
    weft_close(ex);
}

TEST(blocked_submitter_gets_the_place_of_a_timer_that_ran_elsewhere)
{
    gate busy = {};
    weft_executor *pool = pool_with(.core_size = 1);
    weft_executor *scheduler = weft_scheduled_new(
        &(weft_scheduled_config){.queue_capacity = 1, .rejection.policy = WEFT_REJECT_BLOCK});
    assert_ok(weft_schedule_task(scheduler, &(weft_task){.fn = gate_task, .arg = &busy},
                                 &(weft_timing){.run_on = pool}, nullptr));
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
    enum { COUNT = SANITIZED ? 4000 : 200'000 };
    static weft_future *timers[COUNT];
    weft_executor *loop = virtual_loop();
    set_capacity(loop, COUNT);
    assert_ok(weft_set_rejection(loop, &(weft_rejection){.policy = WEFT_REJECT_DISCARD_OLDEST}));
    for (int i = 0; i < COUNT; i++) {
        weft_ns delay = i % 4 == 3 ? MS : WEFT_DAY - i * MS;
        assert_ok(weft_schedule(loop, idle_task, nullptr, delay, &timers[i]));
    }
    assert_ok(weft_schedule(loop, idle_task, nullptr, WEFT_DAY, nullptr));
    for (int i = 0; i < COUNT; i += 4) {
        assert_true(weft_future_cancel(timers[i + 1], false));
        assert_true(weft_timer_reset(timers[i + 2], WEFT_DAY));
    }
    assert_equal(weft_loop_advance(loop, MS), COUNT / 4);
    for (int i = 0; i < COUNT / 2; i++)
        assert_ok(weft_schedule(loop, idle_task, nullptr, WEFT_DAY, nullptr));

    for (int i = 4; i < COUNT; i += 4) {
        assert_equal(weft_future_poll(timers[i]), WEFT_FUTURE_PENDING);
        assert_ok(weft_schedule(loop, idle_task, nullptr, WEFT_DAY, nullptr));
        assert_equal(weft_future_poll(timers[i]), WEFT_FUTURE_CANCELLED);
    }
    weft_close(loop);
    const int outcomes[] = {WEFT_REJECTED, WEFT_CANCELLED, WEFT_CANCELLED, 0};
    for (int i = 0; i < COUNT; i++)
        assert_equal(finish(timers[i]), outcomes[i % 4]);
}

/* ---- Discard-oldest against a list of the live timers, oldest first. */

enum { LISTED = 40 };

static weft_future *take_from(weft_future **list, size_t index)
{
    weft_future *taken = list[index];
    for (size_t i = index; i + 1 < LISTED; i++)
        list[i] = list[i + 1];
    return taken;
}

/* One in three is a series, and half of those run on `elsewhere`. None ends by itself. */
static weft_future *set_any_timer(weft_executor *loop, weft_executor *elsewhere, uint64_t *random)
{
    weft_timing timing = {.delay = WEFT_DAY};
    if (draw(random) % 3 == 0) {
        timing.delay = timing.period = (weft_ns)(1 + draw(random) % 9) * MS;
        timing.run_on = draw(random) % 2 ? elsewhere : nullptr;
    }
    weft_future *timer;
    assert_ok(weft_schedule_task(loop, &(weft_task){.fn = idle_task}, &timing, &timer));
    return timer;
}

TEST(discard_oldest_drops_the_timer_that_was_set_first_however_often_it_has_run)
{
    uint64_t random = 2027;
    weft_executor *loop = virtual_loop(), *elsewhere = weft_direct_new();
    set_capacity(loop, LISTED);
    assert_ok(weft_set_rejection(loop, &(weft_rejection){.policy = WEFT_REJECT_DISCARD_OLDEST}));
    weft_future *list[LISTED];
    for (size_t i = 0; i < LISTED; i++)
        list[i] = set_any_timer(loop, elsewhere, &random);

    for (int step = 0; step < 3000; step++) {
        weft_loop_advance(loop, MS);
        uint64_t move = draw(&random) % 3;
        weft_future *timer = take_from(list, move == 0 ? 0 : draw(&random) % LISTED);
        if (move == 1) {
            assert_true(weft_timer_reset(timer, WEFT_DAY));
            list[LISTED - 1] = timer;
            continue;
        }
        if (move == 2)
            assert_true(weft_future_cancel(timer, false));
        list[LISTED - 1] = set_any_timer(loop, elsewhere, &random);
        assert_equal(weft_future_poll(timer), WEFT_FUTURE_CANCELLED);
        assert_equal(finish(timer), move == 0 ? WEFT_REJECTED : WEFT_CANCELLED);
    }
    weft_close(loop);
    weft_close(elsewhere);
    for (size_t i = 0; i < LISTED; i++)
        assert_equal(finish(list[i]), WEFT_CANCELLED);
}

TEST(discard_oldest_goes_on_after_the_capacity_is_raised_or_lifted)
{
    static weft_future *timers[CROWD];
    weft_executor *loop = virtual_loop();
    assert_ok(weft_set_rejection(loop, &(weft_rejection){.policy = WEFT_REJECT_DISCARD_OLDEST}));
    size_t oldest = 0, count = 0;
    for (size_t capacity = 2; capacity < CROWD; capacity *= 3) {
        set_capacity(loop, capacity > 100 ? 0 : capacity);
        fill(loop, timers + count, oldest + capacity - count, WEFT_DAY);
        count = oldest + capacity;
        set_capacity(loop, capacity);
        fill(loop, timers + count++, 1, WEFT_DAY);
        assert_equal(weft_future_poll(timers[oldest++]), WEFT_FUTURE_CANCELLED);
        assert_equal(stats_of(loop).queued, capacity);
    }
    weft_close(loop);
    for (size_t i = 0; i < count; i++)
        assert_equal(finish(timers[i]), i < oldest ? WEFT_REJECTED : WEFT_CANCELLED);
}
