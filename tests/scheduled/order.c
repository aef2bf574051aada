/* The deadlines of a crowd on the real clock, where long delays count from the ceiling. */
#include "timing.h"

TEST(far_deadline_is_never_early_nor_more_than_its_delay_away)
{
    static weft_future *timers[CROWD];
    weft_executor *loop = loop_with(.name = "real");
    for (int i = 0; i < 20 * CROWD; i++) {
        weft_future **timer = &timers[i % CROWD];
        if (i < CROWD)
            fill(loop, timer, 1, WEFT_HOUR);
        else
            assert_true(weft_timer_reset(*timer, WEFT_HOUR));
        assert_true(weft_timer_remaining(*timer) <= WEFT_HOUR);
    }
    /* The margin is over by the time that each is looked at. */
    static weft_ns set_at[CROWD];
    for (int i = 0; i < CROWD; i++) {
        set_at[i] = weft_now(nullptr);
        assert_true(weft_timer_reset(timers[i], WEFT_HOUR));
    }
    weft_sleep(MS);
    for (int i = 0; i < CROWD; i++) {
        weft_ns remaining = weft_timer_remaining(timers[i]);
        assert_true(weft_now(nullptr) + remaining >= set_at[i] + WEFT_HOUR);
    }
    weft_close(loop);
    for (int i = 0; i < CROWD; i++)
        weft_future_release(timers[i]);
}

TEST(equal_far_delays_fire_in_the_order_of_their_resets_and_before_their_expiries)
{
    static probe tasks[CROWD];
    static weft_future *timers[CROWD];
    const weft_ns delay = 100 * MS;
    weft_executor *loop = loop_with(.name = "real");
    for (int i = 0; i < CROWD; i++)
        timers[i] = schedule(loop, &tasks[i], .delay = delay);
    for (int i = CROWD; i-- > 0;) {
        assert_true(weft_timer_reset(timers[i], delay));
        if (i % 100 == 0)
            assert_ok(weft_future_cancel_after(timers[i], loop, delay));
    }
    weft_sleep(delay + MS);
    weft_loop_run(loop);
    for (int i = 0; i < CROWD; i++)
        assert_ok(finish(timers[i]));
    for (int i = 1; i < CROWD; i++)
        assert_true(tasks[i].turn < tasks[i - 1].turn);
    weft_close(loop);
}

/* What a caller can know of a deadline, from reading the clock before and after the call. */
typedef struct {
    weft_ns earliest, latest;
} bracket;

typedef struct {
    weft_ns passed;
    int out_of_order;
} procession;

static bool check_order(const weft_task *task, void *a_procession)
{
    procession *so_far = a_procession;
    const bracket *deadline = task->arg;
    so_far->out_of_order += deadline->latest < so_far->passed;
    if (deadline->earliest > so_far->passed)
        so_far->passed = deadline->earliest;
    return false;
}

/* The deadlines are dense. weft_shutdown_now shows the order that they would fire in. */
TEST(delays_under_five_seconds_keep_the_exact_order_of_their_deadlines)
{
    static bracket deadlines[CROWD];
    static weft_future *timers[CROWD];
    const weft_ns middles[] = {100 * MS, WEFT_SECOND, 5 * WEFT_SECOND - MS};
    uint64_t random = 1;
    for (size_t round = 0; round < sizeof middles / sizeof *middles; round++) {
        weft_executor *loop = loop_with(.name = "real");
        for (int i = 0; i < 2 * CROWD; i++) {
            weft_ns delay = middles[round] + (weft_ns)(draw(&random) % MS) - MS / 2;
            bracket *deadline = &deadlines[i % CROWD];
            deadline->earliest = weft_now(nullptr) + delay;
            if (i < CROWD)
                assert_ok(weft_schedule(loop, idle_task, deadline, delay, &timers[i]));
            else
                assert_true(weft_timer_reset(timers[i - CROWD], delay));
            deadline->latest = weft_now(nullptr) + delay;
        }
        for (int i = 0; i < CROWD; i++) /* only an unheld task is handed back */
            weft_future_release(timers[i]);
        procession seen = {};
        assert_equal(weft_shutdown_now(loop, check_order, &seen), CROWD);
        assert_true(seen.passed > 0);
        assert_equal(seen.out_of_order, 0);
        weft_close(loop);
    }
}

TEST(equal_long_delays_keep_the_order_of_their_resets)
{
    static bracket turns[CROWD];
    static weft_future *timers[CROWD];
    weft_executor *loop = loop_with(.name = "real");
    for (int i = 0; i < CROWD; i++)
        assert_ok(weft_schedule(loop, idle_task, &turns[i], WEFT_HOUR, &timers[i]));
    for (int turn = 0; turn < CROWD; turn++) {
        turns[turn * 7 % CROWD] = (bracket){turn, turn};
        assert_true(weft_timer_reset(timers[turn * 7 % CROWD], WEFT_HOUR));
    }
    for (int i = 0; i < CROWD; i++)
        weft_future_release(timers[i]);
    procession seen = {};
    assert_equal(weft_shutdown_now(loop, check_order, &seen), CROWD);
    assert_equal(seen.passed, CROWD - 1);
    assert_equal(seen.out_of_order, 0);
    weft_close(loop);
}

TEST(time_remaining_never_rises_as_a_long_delay_becomes_a_short_one)
{
    weft_executor *loop = loop_with(.name = "real");
    for (int round = 0; round < 100; round++) {
        weft_ns last = 5 * WEFT_SECOND;
        weft_future *timer;
        assert_ok(weft_schedule(loop, idle_task, nullptr, last, &timer));
        assert_true(weft_timer_reset(timer, last));
        while (last > 5 * WEFT_SECOND - 20 * WEFT_MICROSECOND) {
            assert_ok(weft_schedule(loop, idle_task, nullptr, WEFT_HOUR, nullptr));
            weft_ns remaining = weft_timer_remaining(timer);
            assert_true(remaining <= last);
            last = remaining;
        }
        weft_future_release(timer);
    }
    weft_close(loop);
}
