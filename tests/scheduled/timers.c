/* What timers do, shown exactly on virtual time. */
#include <stdlib.h>

#include "timing.h"

static int fail_second_run(ticker *, int run)
{
    return run == 1 ? TASK_ERROR : 0;
}

TEST(one_shot_fires_at_its_deadline_and_not_before)
{
    weft_executor *loop = virtual_loop();
    for (weft_ns delay = 1; delay < WEFT_FOREVER / 16; delay *= 7) {
        probe task = {};
        weft_future *timer = schedule(loop, &task, .delay = delay);
        assert_equal(weft_timer_remaining(timer), delay);
        assert_equal(weft_loop_advance(loop, delay - 1), 0);
        assert_equal(weft_timer_remaining(timer), 1);
        assert_equal(weft_loop_advance(loop, 1), 1);
        assert_ok(finish(timer));
        assert_ran(&task);
    }
    weft_close(loop);
}

TEST(zero_and_negative_delays_mean_now_and_keep_their_order)
{
    weft_executor *loop = virtual_loop();
    const weft_ns delays[] = {0, -1, INT64_MIN, 0};
    probe tasks[5] = {};
    for (int i = 0; i < 4; i++)
        weft_future_release(schedule(loop, &tasks[i], .delay = delays[i]));
    execute_probe(loop, &tasks[4]);
    assert_equal(weft_loop_run(loop), 5);
    for (int i = 1; i < 5; i++)
        assert_true(tasks[i - 1].turn < tasks[i].turn);
    weft_close(loop);
}

TEST(plain_tasks_and_timers_interleave_by_due_time)
{
    weft_executor *loop = virtual_loop();
    probe tasks[6] = {};
    weft_future_release(schedule(loop, &tasks[5], .delay = MS));
    assert_ok(weft_execute(loop, probe_task, &tasks[0]));
    weft_future_release(schedule(loop, &tasks[1], .delay = 0));
    assert_ok(weft_execute(loop, probe_task, &tasks[2]));
    weft_future_release(submit_probe(loop, &tasks[3]));
    assert_ok(weft_execute(loop, probe_task, &tasks[4]));
    assert_counts(loop, .queued = 6);
    assert_equal(weft_loop_advance(loop, MS), 6);
    for (int i = 1; i < 6; i++)
        assert_true(tasks[i - 1].turn < tasks[i].turn);
    weft_close(loop);
}

TEST(cancelled_plain_task_leaves_whether_or_not_a_timer_is_due)
{
    weft_executor *loop = virtual_loop();
    probe before = {}, due = {}, after = {};
    weft_future *first = submit_probe(loop, &before);
    weft_future_release(schedule(loop, &due, .delay = 0));
    weft_future *last = submit_probe(loop, &after);
    assert_true(weft_future_cancel(first, false) && weft_future_cancel(last, false));
    assert_counts(loop, .queued = 1, .dropped = 2);
    assert_equal(weft_loop_run(loop), 1);
    assert_equal(finish(first), WEFT_CANCELLED);
    assert_equal(finish(last), WEFT_CANCELLED);
    weft_close(loop);
}

TEST(many_cancels_are_counted_and_released_at_once_and_none_fires)
{
    weft_executor *loop = virtual_loop();
    probe task = {};
    weft_future *timers[1000];
    for (int i = 0; i < 1000; i++)
        timers[i] = schedule(loop, &task, .delay = i * MS);
    for (int i = 0; i < 500; i++) {
        assert_true(weft_future_cancel(timers[2 * i], false));
        weft_future_release(timers[2 * i]);
        assert_equal(latch_count(&task.releases), i + 1);
        if (i % 77 == 0)
            assert_counts(loop, .queued = 999 - i, .dropped = i + 1);
    }
    assert_equal(weft_loop_advance(loop, WEFT_SECOND), 500);
    for (int i = 0; i < 500; i++)
        assert_ok(finish(timers[2 * i + 1]));
    weft_close(loop);
}

TEST(equal_deadlines_fire_in_the_order_set_from_whatever_distance)
{
    weft_executor *loop = virtual_loop();
    static probe tasks[2000];
    weft_ns deadline = weft_now(loop) + WEFT_DAY;
    for (size_t i = 0; i < COUNT_OF(tasks); i++) {
        weft_ns delay = deadline - weft_now(loop);
        weft_future_release(schedule(loop, &tasks[i], .delay = delay));
        weft_loop_advance(loop, delay / 64);
    }
    assert_equal(weft_loop_advance(loop, WEFT_DAY), COUNT_OF(tasks));
    for (size_t i = 1; i < COUNT_OF(tasks); i++)
        assert_true(tasks[i - 1].turn < tasks[i].turn);
    weft_close(loop);
}

TEST(periodic_timer_keeps_its_rank_among_ties)
{
    weft_executor *loop = virtual_loop();
    probe series = {}, later = {};
    weft_future_release(schedule(loop, &series, .delay = MS, .period = MS));
    weft_future_release(schedule(loop, &later, .delay = 3 * MS));
    assert_equal(weft_loop_advance(loop, 3 * MS), 4);
    assert_true(series.turn < later.turn);
    weft_close(loop);
}

TEST(series_stays_pending_between_runs_and_is_released_once)
{
    weft_executor *loop = virtual_loop();
    probe task = {};
    weft_future *timer = schedule(loop, &task, .delay = -MS, .period = WEFT_SECOND);
    assert_equal(weft_loop_advance(loop, WEFT_DAY), 86401);
    assert_equal(weft_future_poll(timer), WEFT_FUTURE_PENDING);
    assert_equal(weft_timer_remaining(timer), WEFT_SECOND);
    assert_counts(loop, .queued = 1, .completed = 86401);

    assert_true(weft_future_cancel(timer, false));
    assert_false(weft_future_cancel(timer, false));
    assert_counts(loop, .completed = 86401, .dropped = 1);
    assert_equal(latch_count(&task.releases), 0);
    assert_equal(finish(timer), WEFT_CANCELLED);
    assert_equal(latch_count(&task.releases), 1);
    weft_close(loop);
}

TEST(failing_run_ends_the_series_and_is_reported_though_held)
{
    hook_log log = {};
    weft_executor *loop = loop_with(.virtual_time = true, .hooks = hooks_of(&log));
    ticker series = {.act = fail_second_run};
    tick(loop, &series, .delay = MS, .period = MS);
    weft_loop_advance(loop, WEFT_SECOND);
    assert_ticked(&series, MS, 1, 2);
    assert_equal(latch_count(&log.failures), 1);
    assert_equal(weft_future_poll(series.timer), WEFT_FUTURE_FAILED);
    assert_equal(finish(series.timer), TASK_ERROR);
    assert_counts(loop, .completed = 2, .failed = 1);
    weft_close(loop);
}

TEST(keep_going_outlives_a_failure_and_reports_it)
{
    hook_log log = {};
    weft_executor *loop = loop_with(.virtual_time = true, .hooks = hooks_of(&log));
    ticker series = {.act = fail_second_run};
    tick(loop, &series, .period = MS, .keep_going = true);
    weft_loop_advance(loop, 3 * MS);
    assert_ticked(&series, MS, 0, 1, 2, 3);
    assert_equal(latch_count(&log.failures), 1);
    assert_equal(latch_count(&log.before), 4);
    assert_equal(latch_count(&log.after), 4);
    weft_close(loop);
    assert_equal(finish(series.timer), WEFT_CANCELLED);
}

static int cancel_second_run(ticker *self, int run)
{
    bool done = run != 1 || (weft_future_cancel(self->timer, true) && weft_interrupted() &&
                             weft_future_poll(self->timer) == WEFT_FUTURE_RUNNING &&
                             !weft_timer_reset(self->timer, MS));
    *(bool *)self->context = done;
    return 0;
}

TEST(cancelling_inside_a_run_prevents_the_next)
{
    weft_executor *loop = virtual_loop();
    bool cancelled = false;
    ticker series = {.act = cancel_second_run, .context = &cancelled};
    tick(loop, &series, .period = MS, .keep_going = true);
    weft_loop_advance(loop, WEFT_SECOND);
    assert_ticked(&series, MS, 0, 1);
    assert_true(cancelled);
    assert_equal(finish(series.timer), WEFT_CANCELLED);
    assert_counts(loop, .completed = 2);
    weft_close(loop);
}

TEST(huge_delays_and_periods_saturate_and_hold_up_nothing)
{
    weft_executor *loop = virtual_loop();
    weft_loop_advance(loop, WEFT_DAY);
    ticker never = {}, rate = {}, delay = {}, skip = {}, soon = {};
    tick(loop, &never, .delay = INT64_MAX - 1);
    tick(loop, &rate, .delay = MS, .period = INT64_MAX);
    tick(loop, &delay, .delay = MS, .period = INT64_MAX - 1, .fixed_delay = true);
    tick(loop, &skip, .delay = MS, .period = INT64_MAX, .skip_missed = true);
    tick(loop, &soon, .delay = 2 * MS);
    assert_true(weft_timer_remaining(never.timer) > INT64_MAX / 2);
    assert_equal(weft_loop_advance(loop, WEFT_FOREVER), 4);
    assert_equal(weft_loop_advance(loop, WEFT_FOREVER), 0);
    assert_ticked(&soon, MS, 2);
    weft_close(loop);
    ticker *all[] = {&never, &rate, &delay, &skip, &soon};
    for (size_t i = 0; i < COUNT_OF(all); i++)
        assert_equal(finish(all[i]->timer), all[i] == &soon ? 0 : WEFT_CANCELLED);
}

TEST(reset_moves_a_timer_either_way)
{
    weft_executor *loop = virtual_loop();
    ticker later = {}, sooner = {}, series = {};
    tick(loop, &later, .delay = 10 * MS);
    tick(loop, &sooner, .delay = WEFT_DAY);
    tick(loop, &series, .delay = 10 * MS, .period = 10 * MS);
    weft_loop_advance(loop, 9 * MS);
    assert_true(weft_timer_reset(later.timer, 20 * MS));
    assert_true(weft_timer_reset(sooner.timer, INT64_MIN));
    assert_true(weft_timer_reset(series.timer, 4 * MS));
    assert_equal(weft_timer_remaining(later.timer), 20 * MS);
    weft_loop_advance(loop, 30 * MS);
    assert_ticked(&later, MS, 29);
    assert_ticked(&sooner, MS, 9);
    assert_ticked(&series, MS, 13, 23, 33);

    assert_false(weft_timer_reset(later.timer, MS));
    weft_close(loop);
    assert_false(weft_timer_reset(series.timer, MS));
    assert_true(weft_timer_remaining(later.timer) <= 0);
    assert_ok(finish(later.timer));
    assert_ok(finish(sooner.timer));
    assert_equal(finish(series.timer), WEFT_CANCELLED);
}

static int back_off(ticker *self, int run)
{
    return run < 3 && weft_timer_reset(self->timer, MS << run) ? TASK_ERROR : 0;
}

TEST(run_that_resets_its_timer_does_not_settle_it_even_by_failing)
{
    weft_executor *loop = virtual_loop();
    ticker retry = {.act = back_off};
    tick(loop, &retry, .delay = MS);
    weft_loop_advance(loop, 5 * MS);
    assert_equal(weft_future_poll(retry.timer), WEFT_FUTURE_PENDING);
    weft_loop_advance(loop, WEFT_SECOND);
    assert_ticked(&retry, MS, 1, 2, 4, 8);
    assert_ok(finish(retry.timer));
    assert_counts(loop, .completed = 4, .failed = 3);
    weft_close(loop);
}

TEST(cancel_after_times_a_future_out_with_interruption)
{
    weft_executor *loop = virtual_loop();
    weft_executor *pool = pool_with(.core_size = 1);
    probe running = {.sleeps = true}, waiting = {};
    weft_future *first = start_probe(pool, &running);
    weft_future *second = submit_probe(pool, &waiting);
    assert_ok(weft_future_cancel_after(first, loop, 2 * MS));
    assert_ok(weft_future_cancel_after(second, loop, MS));
    weft_loop_advance(loop, MS);
    assert_equal(weft_future_poll(second), WEFT_FUTURE_CANCELLED);
    assert_equal(finish(second), WEFT_TIMEOUT);
    assert_equal(weft_future_poll(first), WEFT_FUTURE_RUNNING);
    weft_loop_advance(loop, MS);
    assert_equal(finish(first), WEFT_TIMEOUT);
    assert_dropped(&waiting);
    weft_close(pool);
    weft_close(loop);
}

TEST(cancel_after_interrupts_a_task_that_was_cancelled_gently)
{
    weft_executor *loop = virtual_loop();
    weft_executor *pool = pool_with(.core_size = 1);
    probe running = {.sleeps = true};
    weft_future *future = start_probe(pool, &running);
    assert_ok(weft_future_cancel_after(future, loop, MS));
    assert_true(weft_future_cancel(future, false));
    weft_loop_advance(loop, MS);
    assert_equal(finish(future), WEFT_CANCELLED);
    weft_close(pool);
    weft_close(loop);
}

TEST(cancel_after_lets_go_when_the_future_settles_and_shows_no_task)
{
    hook_log log = {};
    weft_executor *loop = loop_with(.virtual_time = true, .hooks = hooks_of(&log));
    probe task = {};
    weft_future *future;
    weft_promise *promise = weft_promise_new(&task, probe_release, &future);
    assert_ok(weft_future_cancel_after(future, loop, WEFT_HOUR));
    assert_equal(stats_of(loop).queued, 1);
    weft_promise_settle(promise, TASK_ERROR);
    assert_equal(stats_of(loop).queued, 0);
    assert_ok(weft_future_cancel_after(future, loop, WEFT_HOUR));
    assert_equal(stats_of(loop).queued, 0);
    assert_equal(finish(future), TASK_ERROR);
    assert_equal(latch_count(&task.releases), 1);

    future = schedule(loop, &task, .delay = WEFT_DAY);
    assert_ok(weft_future_cancel_after(future, loop, MS));
    weft_loop_advance(loop, MS);
    assert_equal(finish(future), WEFT_TIMEOUT);
    assert_equal(latch_count(&log.before), 0);
    weft_close(loop);
}

static int count_queued(weft_future *, void *ex)
{
    weft_stats stats;
    return weft_get_stats(ex, &stats) == 0 ? (int)stats.queued : TASK_ERROR;
}

TEST(cancel_after_is_gone_for_the_first_to_see_the_future_settled)
{
    weft_executor *loop = virtual_loop();
    weft_future *future;
    weft_promise *promise = weft_promise_new(nullptr, nullptr, &future);
    weft_future *queued = then(future, (weft_stage){.fn = count_queued, .arg = loop});
    assert_ok(weft_future_cancel_after(future, loop, WEFT_HOUR));
    weft_promise_settle(promise, 0);
    assert_equal(finish(queued), 0);
    assert_counts(loop, .dropped = 1);
    assert_ok(finish(future));
    weft_close(loop);
}

TEST(cron_timer_follows_the_virtual_calendar)
{
    setenv("TZ", "EST5EDT,M3.2.0,M11.1.0", 1);
    /* 13 March 2027, 00:00 UTC. New York's clocks skip 02:00 to 03:00 on the 14th. */
    weft_executor *loop = loop_with(.virtual_time = true, .start_unix = 1'804'896'000);
    ticker local = {}, utc = {};
    char line[] = "30 2 * * *";
    tick(loop, &local, .cron = line);
    tick(loop, &utc, .cron = line, .cron_utc = true);
    line[0] = '?';
    assert_equal(weft_timer_remaining(utc.timer), 150 * WEFT_MINUTE);
    assert_equal(weft_loop_advance(loop, 3 * WEFT_DAY), 6);
    assert_ticked(&local, WEFT_MINUTE, 450, 1440 + 420, 2880 + 390);
    assert_ticked(&utc, WEFT_MINUTE, 150, 1440 + 150, 2880 + 150);
    assert_counts(loop, .queued = 2, .completed = 6);

    assert_true(weft_timer_reset(utc.timer, WEFT_MINUTE));
    weft_loop_advance(loop, WEFT_DAY);
    assert_ticked(&utc, WEFT_MINUTE, 150, 1440 + 150, 2880 + 150, 4320 + 1, 4320 + 150);
    weft_close(loop);
    assert_equal(finish(local.timer), WEFT_CANCELLED);
    assert_equal(finish(utc.timer), WEFT_CANCELLED);
}

static int try_timing(weft_executor *ex, weft_timing timing)
{
    weft_future *timer = (weft_future *)ex;
    int error = weft_schedule_task(ex, &(weft_task){.fn = idle_task}, &timing, &timer);
    assert_null(timer);
    return error;
}

TEST(bad_arguments_are_refused_by_name)
{
    weft_executor *loop = virtual_loop();
    assert_invalid(weft_schedule(nullptr, idle_task, nullptr, 0, nullptr), "NULL");
    assert_invalid(weft_schedule(loop, nullptr, nullptr, 0, nullptr), "fn");
    assert_invalid(weft_schedule_task(loop, nullptr, &(weft_timing){}, nullptr), "task");
    assert_invalid(weft_schedule_at_fixed_rate(loop, idle_task, nullptr, 0, 0, nullptr), "period",
                   "0");
    assert_invalid(weft_schedule_with_fixed_delay(loop, idle_task, nullptr, 0, -5, nullptr),
                   "period", "-5");
    assert_invalid(try_timing(loop, (weft_timing){.period = -1}), "period", "-1");
    assert_invalid(try_timing(loop, (weft_timing){.cron = "0 0 30 2 *"}), "never");
    assert_invalid(try_timing(loop, (weft_timing){.cron = "@daily", .period = 9}), "period", "9");
    assert_invalid(weft_future_cancel_after(nullptr, loop, MS), "future");
    assert_false(weft_timer_reset(nullptr, MS));
    assert_counts(loop, .queued = 0);
    weft_close(loop);
}

TEST(other_kinds_have_no_timers)
{
    weft_executor *pool = pool_with(.core_size = 1);
    assert_equal(try_timing(pool, (weft_timing){}), WEFT_UNSUPPORTED);
    weft_future *future = submit(pool, idle_task, nullptr);
    assert_equal(weft_future_cancel_after(future, pool, MS), WEFT_UNSUPPORTED);
    assert_false(weft_timer_reset(future, MS));
    assert_equal(weft_timer_remaining(future), 0);
    assert_ok(finish(future));
    weft_close(pool);
}
