/* What becomes of timers when their executor shuts down, and races with that and with firing. */
#include "timing.h"

TEST(shutdown_keeps_one_shots_and_cancels_series)
{
    weft_executor *ex = scheduled_with(.core_size = 2);
    gate held = {};
    probe once = {}, waiting = {}, running = {.gate = &held};
    weft_future *kept = schedule(ex, &once, .delay = WEFT_HOUR);
    weft_future *idle = schedule(ex, &waiting, .delay = WEFT_HOUR, .period = MS);
    weft_future *busy = schedule(ex, &running, .period = MS);
    assert_true(gate_await(&held, 1));
    weft_shutdown(ex);
    assert_equal(weft_schedule(ex, idle_task, nullptr, MS, nullptr), WEFT_SHUTDOWN);
    assert_equal(weft_future_poll(idle), WEFT_FUTURE_CANCELLED);
    assert_equal(weft_future_poll(busy), WEFT_FUTURE_RUNNING);
    gate_open(&held);
    assert_equal(finish(busy), WEFT_CANCELLED);
    assert_equal(finish(idle), WEFT_CANCELLED);
    assert_ran(&running);
    assert_false(running.ended_interrupted);

    assert_equal(weft_await_termination(ex, MOMENT), WEFT_TIMEOUT);
    assert_true(weft_timer_reset(kept, MS));
    assert_ok(weft_await_termination(ex, PATIENCE));
    assert_ok(finish(kept));
    weft_close(ex);
}

TEST(cancel_delayed_spares_what_is_already_due)
{
    weft_executor *ex = scheduled_with(.cancel_delayed_on_shutdown = true);
    gate held = {};
    occupy(ex, 1, &held);
    probe far = {}, due = {}, plain = {};
    weft_future *dropped = schedule(ex, &far, .delay = WEFT_HOUR);
    weft_future *overdue = schedule(ex, &due, .delay = MS);
    execute_probe(ex, &plain);
    assert_eventually(weft_timer_remaining(overdue) < 0);
    weft_shutdown(ex);
    assert_equal(finish(dropped), WEFT_CANCELLED);
    gate_open(&held);
    assert_ok(weft_await_termination(ex, PATIENCE));
    assert_ok(finish(overdue));
    assert_ran(&plain);
    weft_close(ex);
}

TEST(kept_series_goes_on_until_cancel_shutdown_now_or_close)
{
    for (int way = 0; way < 3; way++) {
        weft_executor *ex = scheduled_with(.core_size = 2, .keep_periodic_on_shutdown = true,
                                           .cancel_delayed_on_shutdown = true);
        ticker series = {};
        tick(ex, &series, .delay = MS, .period = MS);
        weft_shutdown(ex);
        assert_true(latch_await(&series.runs, latch_count(&series.runs) + 3));
        assert_equal(weft_get_state(ex), WEFT_STATE_SHUTDOWN);
        if (way == 0)
            weft_future_cancel(series.timer, false);
        if (way == 1)
            weft_shutdown_now(ex, nullptr, nullptr);
        if (way < 2)
            assert_ok(weft_await_termination(ex, PATIENCE));
        weft_close(ex);
        assert_equal(finish(series.timer), WEFT_CANCELLED);
    }
}

TEST(cancelling_the_last_timer_lets_the_executor_terminate)
{
    weft_executor *ex = scheduled_with(.core_size = 2);
    weft_future *timers[2];
    for (int i = 0; i < 2; i++)
        assert_ok(weft_schedule(ex, idle_task, nullptr, WEFT_DAY, &timers[i]));
    weft_shutdown(ex);
    for (int i = 0; i < 2; i++) {
        assert_equal(weft_await_termination(ex, MOMENT), WEFT_TIMEOUT);
        assert_true(weft_future_cancel(timers[i], false));
        weft_future_release(timers[i]);
    }
    assert_ok(weft_await_termination(ex, PATIENCE));
    weft_close(ex);
}

static int retry_much_later(ticker *self, int)
{
    gate_task(self->context);
    weft_timer_reset(self->timer, WEFT_DAY);
    return 0;
}

static int close_task(void *ex)
{
    weft_close(ex);
    return 0;
}

TEST(close_never_waits_for_a_far_timer_even_one_reset_meanwhile)
{
    weft_executor *ex = scheduled_with(.core_size = 1);
    gate held = {};
    ticker retry = {.act = retry_much_later, .context = &held};
    tick(ex, &retry, .delay = 0);
    assert_true(gate_await(&held, 1));
    probe far = {}, due = {};
    weft_future *dropped = schedule(ex, &far, .delay = WEFT_FOREVER);
    weft_future *postponed = schedule(ex, &due, .delay = 0);

    helper closer;
    helper_start(&closer, close_task, ex);
    assert_equal(finish(dropped), WEFT_CANCELLED);
    assert_false(weft_timer_reset(postponed, WEFT_DAY));
    gate_open(&held);
    helper_join(&closer);
    assert_equal(finish(postponed), WEFT_CANCELLED);
    assert_equal(finish(retry.timer), WEFT_CANCELLED);
}

typedef struct {
    int count;
    void *args[4];
} shown;

static bool take_all(const weft_task *task, void *a_record)
{
    shown *record = a_record;
    record->args[record->count++] = task->arg;
    return true;
}

TEST(shutdown_now_hands_back_timers_in_order_of_deadline_and_settles_the_held)
{
    weft_executor *ex = scheduled_with(.core_size = 1);
    probe tasks[4] = {};
    weft_future_release(schedule(ex, &tasks[0], .delay = WEFT_FOREVER));
    weft_future_release(schedule(ex, &tasks[1], .delay = WEFT_DAY, .period = MS));
    weft_future_release(schedule(ex, &tasks[2], .delay = WEFT_HOUR));
    weft_future *held = schedule(ex, &tasks[3], .delay = WEFT_HOUR);
    assert_ok(weft_future_cancel_after(held, ex, WEFT_DAY));

    shown record = {};
    assert_between(weft_shutdown_now(ex, take_all, &record), 4, 5);
    assert_equal(record.count, 3);
    for (int i = 0; i < 3; i++) {
        assert_ptr_equal(record.args[i], &tasks[2 - i]);
        assert_untouched(&tasks[i]);
    }
    assert_equal(finish(held), WEFT_CANCELLED);
    assert_dropped(&tasks[3]);
    assert_ok(weft_await_termination(ex, PATIENCE));
    weft_close(ex);
}

static bool push_back_another(const weft_task *, void *timer)
{
    weft_timer_reset(timer, WEFT_DAY);
    return false;
}

TEST(shutdown_now_counts_a_timer_that_is_reset_meanwhile)
{
    weft_executor *ex = scheduled_with(.core_size = 1);
    weft_future *later;
    assert_ok(weft_schedule(ex, idle_task, nullptr, WEFT_MINUTE, nullptr));
    assert_ok(weft_schedule(ex, idle_task, nullptr, WEFT_HOUR, &later));
    assert_equal(weft_shutdown_now(ex, push_back_another, later), 2);
    assert_equal(weft_future_poll(later), WEFT_FUTURE_CANCELLED);
    weft_future_release(later);
    weft_close(ex);
}

/* ---- Races. */

enum { RACERS = 200 };

typedef struct {
    probe task;
    weft_future *timer;
    bool cancelled;
} racer;

static int meddle(void *some_racers)
{
    racer *racers = some_racers;
    for (int i = 0; i < RACERS; i++) {
        weft_timer_reset(racers[i].timer, i % 5 * WEFT_MICROSECOND);
        weft_timer_remaining(racers[i].timer);
        if (i % 3 == 0)
            racers[i].cancelled = weft_future_cancel(racers[i].timer, i % 2);
    }
    return 0;
}

TEST(firing_cancel_reset_and_close_race_without_losing_a_timer)
{
    weft_executor *pool = pool_with(.core_size = 2);
    for (int round = 0; round < 4 * RACE_ROUNDS; round++) {
        weft_executor *ex = scheduled_with(.core_size = 1 + round % 3);
        racer racers[RACERS] = {};
        for (int i = 0; i < RACERS; i++)
            racers[i].timer =
                schedule(ex, &racers[i].task, .delay = i * round * 100,
                         .period = i % 7 == 0 ? 50000 : 0, .run_on = i % 4 == 0 ? pool : nullptr);
        helper meddler;
        helper_start(&meddler, meddle, racers);
        nap(round % 8 * 50 * WEFT_MICROSECOND);
        if (round % 4 == 0)
            weft_shutdown_now(ex, nullptr, nullptr);
        weft_close(ex);
        helper_join(&meddler);

        for (int i = 0; i < RACERS; i++) {
            int outcome = finish(racers[i].timer);
            if (racers[i].cancelled || outcome != 0)
                assert_equal(outcome, WEFT_CANCELLED);
            else
                assert_true(latch_count(&racers[i].task.runs) > 0);
            assert_true(latch_await(&racers[i].task.releases, 1));
        }
    }
    weft_close(pool);
}

static int note_start(void *a_time)
{
    atomic_store((_Atomic weft_ns *)a_time, weft_now(nullptr));
    return 0;
}

TEST(successful_reset_always_brings_a_run_no_sooner_than_asked)
{
    weft_executor *ex = scheduled_with(.core_size = 2);
    for (int i = 0; i < 40 * RACE_ROUNDS; i++) {
        _Atomic weft_ns started = 0;
        weft_future *timer;
        assert_ok(weft_schedule(ex, note_start, &started, i % 16 * 1000, &timer));
        for (weft_ns until = clock_ns() + i % 50 * 2000; clock_ns() < until;)
            continue;
        weft_ns asked = weft_now(nullptr) + 50 * WEFT_MICROSECOND;
        bool moved = weft_timer_reset(timer, 50 * WEFT_MICROSECOND);
        assert_ok(finish(timer));
        assert_true(moved ? started >= asked : started > 0);
    }
    weft_close(ex);
}

TEST(deadline_racing_its_future_gives_one_outcome_and_leaves_no_timer)
{
    weft_executor *ex = scheduled_with(.core_size = 1);
    weft_executor *pool = pool_with(.core_size = 2);
    for (int i = 0; i < 100 * RACE_ROUNDS; i++) {
        weft_future *future = submit(pool, idle_task, nullptr);
        assert_ok(weft_future_cancel_after(future, ex, i % 2 ? WEFT_DAY : i % 20 * 1000));
        int outcome = finish(future);
        assert_true(outcome == 0 || (i % 2 == 0 && outcome == WEFT_TIMEOUT));
    }
    terminate(ex);
    weft_close(pool);
    weft_close(ex);
}

TEST(close_sends_off_a_due_timer_without_waiting_for_its_target)
{
    weft_executor *target = virtual_loop();
    weft_executor *schedulers[] = {virtual_loop(), scheduled_with(.core_size = 1)};
    for (size_t i = 0; i < COUNT_OF(schedulers); i++) {
        probe tasks[100] = {};
        for (size_t k = 0; k < COUNT_OF(tasks); k++)
            weft_future_release(schedule(schedulers[i], &tasks[k], .run_on = target));
        weft_close(schedulers[i]);
        assert_equal(weft_loop_run(target), COUNT_OF(tasks));
        for (size_t k = 0; k < COUNT_OF(tasks); k++)
            assert_ran(&tasks[k]);
    }
    weft_close(target);
}
