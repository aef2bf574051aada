/* weft_measure: queue waits and run times. */
#include "monitor/reports.h"

static int napping_task(void *)
{
    nap(MOMENT);
    return 0;
}

static void assert_in_order(weft_latency latency)
{
    assert_between(latency.p50, latency.min, latency.p90);
    assert_between(latency.p99, latency.p90, latency.max);
    assert_between(latency.mean, latency.min, latency.max);
}

CONTRACT(nothing_is_measured_until_asked, true)
{
    weft_executor *ex = open_kind(kind);
    assert_ok(weft_measure(ex, false));
    run_named(ex, "early", 3);
    weft_stats stats = stats_of(ex);
    assert_equal(stats.queue_wait.count + stats.run_time.count, 0);
    assert_equal(stats.run_time.min + stats.run_time.max, 0);
    close_kind();
}

CONTRACT(a_task_is_measured_before_its_future_settles, true)
{
    weft_executor *ex = open_kind(kind);
    assert_ok(weft_measure(ex, true));
    int64_t began = clock_ns();
    for (int i = 1; i <= 3; i++) {
        assert_ok(finish(submit(ex, napping_task, nullptr)));
        assert_equal(stats_of(ex).run_time.count, i);
        assert_equal(stats_of(ex).queue_wait.count, i);
    }
    weft_stats stats = stats_of(ex);
    assert_between(stats.run_time.min, MOMENT, stats.run_time.max);
    assert_between(3 * (stats.run_time.mean + stats.queue_wait.mean), 0, clock_ns() - began);
    assert_in_order(stats.run_time);
    assert_in_order(stats.queue_wait);
    close_kind();
}

CONTRACT(time_in_the_queue_is_waiting, kind->queues)
{
    weft_executor *ex = open_kind(kind);
    gate busy = {};
    occupy(ex, kind->width, &busy);
    weft_future *unstamped = submit(ex, idle_task, nullptr);
    assert_ok(weft_measure(ex, true));
    assert_ok(weft_execute(ex, idle_task, nullptr));
    weft_future *cancelled = submit(ex, idle_task, nullptr);
    assert_true(weft_future_cancel(cancelled, false));
    nap(MOMENT);
    gate_open(&busy);
    assert_ok(finish(unstamped));
    assert_equal(finish(cancelled), WEFT_CANCELLED);
    drain(ex);

    weft_stats stats = stats_of(ex);
    assert_equal(stats.run_time.count, 2);
    assert_equal(stats.queue_wait.count, 1);
    assert_between(stats.queue_wait.min, MOMENT, PATIENCE);
    close_kind();
}

CONTRACT(figures_are_kept_while_it_is_off, true)
{
    weft_executor *ex = open_kind(kind);
    assert_ok(weft_measure(ex, true));
    run_named(ex, "first", 2);
    assert_ok(weft_measure(ex, false));
    run_named(ex, "unseen", 5);
    assert_ok(weft_trace(ex, 10));
    run_named(ex, "only traced", 5);
    assert_equal(stats_of(ex).run_time.count, 2);
    assert_ok(weft_measure(ex, true));
    run_named(ex, "last", 1);
    assert_equal(stats_of(ex).run_time.count, 3);
    assert_equal(stats_of(ex).queue_wait.count, 3);
    close_kind();
}

CONTRACT(every_run_in_a_race_is_measured_once, true)
{
    weft_executor *ex = open_kind(kind);
    assert_ok(weft_measure(ex, true));
    crowd *submitters = crowd_start(ex, (crowd_plan){.tasks_each = 300, .cancels = true});
    crowd_join(submitters);
    drain(ex);
    weft_stats stats = stats_of(ex);
    close_kind();
    assert_equal(stats.run_time.count, crowd_audit(submitters).ran);
    assert_equal(stats.queue_wait.count, stats.completed_count);
}

CONTRACT(switching_and_reading_disturb_no_task, true)
{
    weft_executor *ex = open_kind(kind);
    int64_t began = clock_ns();
    crowd *submitters = crowd_start(ex, (crowd_plan){.tasks_each = 600, .pause = 1000});
    for (unsigned round = 0; round < 8 || !crowd_is_done(submitters); round++) {
        assert_ok(weft_measure(ex, round % 4 != 3));
        assert_ok(weft_trace(ex, round % 5 * 20));
        weft_stats stats = stats_of(ex);
        assert_in_order(stats.run_time);
        assert_in_order(stats.queue_wait);
        assert_between(stats.queue_wait.max, 0, clock_ns() - began);
        assert_between(stats.longest_running, 0, clock_ns() - began);
        assert_between(occurrences(trace_of(ex), "\"ph\":\"X\""), 0, 80);
        dump_of(ex);
        metrics_of(&ex, 1);
    }
    crowd_join(submitters);
    close_kind();
    assert_equal(crowd_audit(submitters).ran, CROWD_THREADS * 600);
}

CONTRACT(a_task_that_ends_its_thread_is_measured, kind->threads)
{
    weft_executor *ex = open_kind(kind);
    assert_ok(weft_measure(ex, true));
    assert_equal(finish(submit(ex, exiting_task, nullptr)), WEFT_THREAD_DIED);
    assert_equal(stats_of(ex).run_time.count, 1);
    run_named(ex, "next", 1);
    assert_equal(stats_of(ex).run_time.count, 2);
    assert_equal(stats_of(ex).longest_running, 0);
    close_kind();
}

static int spawning_task(void *unused)
{
    return weft_invoke(weft_current(), idle_task, unused);
}

CONTRACT(tasks_that_tasks_submit_are_measured, !kind->ordered)
{
    weft_executor *ex = open_kind(kind);
    assert_ok(weft_measure(ex, true));
    int64_t began = clock_ns();
    for (int i = 0; i < 50; i++)
        assert_ok(finish(submit(ex, spawning_task, nullptr)));
    assert_equal(stats_of(ex).run_time.count, 100);
    assert_equal(stats_of(ex).queue_wait.count, 100);
    assert_between(stats_of(ex).queue_wait.max, 0, clock_ns() - began);
    close_kind();
}

TEST(figures_outlast_their_workers)
{
    weft_executor *ex = pool_with(.core_size = 2, .keep_alive = MOMENT, .core_timeout = true);
    assert_ok(weft_measure(ex, true));
    for (int round = 1; round <= 3; round++) {
        run_named(ex, "brief", 4);
        assert_eventually(stats_of(ex).pool_size == 0);
        assert_equal(stats_of(ex).run_time.count, 4 * round);
    }
    terminate(ex);
    assert_equal(stats_of(ex).run_time.count, 12);
    weft_close(ex);
}

TEST(a_task_run_by_its_caller_is_not_measured)
{
    weft_executor *ex = pool_with(.core_size = 1, .queue = WEFT_QUEUE_SYNCHRONOUS,
                                  .rejection.policy = WEFT_REJECT_CALLER_RUNS);
    gate busy = {};
    occupy(ex, 1, &busy);
    assert_ok(weft_measure(ex, true));
    run_named(ex, "rejected", 1);
    assert_equal(stats_of(ex).run_time.count + stats_of(ex).queue_wait.count, 0);
    gate_open(&busy);
    weft_close(ex);
}

TEST(memory_does_not_grow_with_the_runners_that_come_and_go)
{
    weft_executor *ex = weft_direct_new();
    assert_ok(weft_measure(ex, true));
    assert_ok(weft_trace(ex, 100));
    run_named(ex, "warm", 1000);
    size_t before = heap_in_use();
    run_named(ex, "again", 20000);
    assert_between(heap_in_use(), 0, before + 16 * 1024);
    weft_close(ex);
}

/* ---- Timers. */

static weft_executor *measured_virtual_loop(void)
{
    weft_executor *loop = weft_loop_new(&(weft_loop_config){.virtual_time = true});
    assert_ok(weft_measure(loop, true));
    return loop;
}

TEST(a_timer_waits_from_when_it_is_due)
{
    weft_executor *ex = weft_executors_scheduled(1, nullptr);
    gate busy = {};
    occupy(ex, 1, &busy);
    weft_future *timer;
    assert_ok(weft_schedule(ex, idle_task, nullptr, WEFT_HOUR, &timer));
    nap(10 * MOMENT);
    int64_t earliest_due = clock_ns() + MOMENT;
    assert_true(weft_timer_reset(timer, MOMENT));
    assert_ok(weft_measure(ex, true));
    nap(2 * MOMENT);
    gate_open(&busy);
    assert_ok(finish(timer));
    assert_equal(stats_of(ex).queue_wait.count, 1);
    assert_between(stats_of(ex).queue_wait.max, MOMENT, clock_ns() - earliest_due);
    weft_close(ex);
}

TEST(on_virtual_time_no_timer_is_late_and_runs_take_real_time)
{
    weft_executor *loop = measured_virtual_loop();
    assert_ok(weft_execute(loop, napping_task, nullptr));
    assert_ok(
        weft_schedule_at_fixed_rate(loop, napping_task, nullptr, WEFT_HOUR, WEFT_HOUR, nullptr));
    assert_equal(weft_loop_advance(loop, 3 * WEFT_HOUR), 4);
    weft_stats stats = stats_of(loop);
    assert_equal(stats.queue_wait.count, 4);
    assert_equal(stats.queue_wait.max, 0);
    assert_between(stats.run_time.min, MOMENT, PATIENCE);
    weft_close(loop);
}

TEST(a_timer_is_measured_where_it_runs)
{
    weft_executor *scheduler = weft_executors_scheduled(1, nullptr),
                  *pool = pool_with(.core_size = 1);
    assert_ok(weft_measure(pool, true));
    int64_t earliest_due = clock_ns() + MOMENT;
    weft_future *timer;
    assert_ok(weft_schedule_task(scheduler, &(weft_task){.fn = idle_task},
                                 &(weft_timing){.delay = MOMENT, .run_on = pool}, &timer));
    assert_ok(finish(timer));
    assert_equal(stats_of(pool).run_time.count, 1);
    assert_equal(stats_of(pool).queue_wait.count, 1);
    assert_between(stats_of(pool).queue_wait.max, 0, clock_ns() - earliest_due);
    weft_close(scheduler);
    weft_close(pool);
}

TEST(lateness_is_not_reckoned_across_two_clocks)
{
    weft_executor *scheduler = weft_executors_scheduled(1, nullptr),
                  *loop = measured_virtual_loop();
    assert_ok(weft_measure(scheduler, true));
    weft_loop_advance(loop, 3650 * WEFT_DAY);
    assert_ok(weft_schedule_task(scheduler, &(weft_task){.fn = idle_task},
                                 &(weft_timing){.run_on = loop}, nullptr));
    assert_eventually((weft_loop_run(loop), stats_of(loop).run_time.count == 1));
    assert_equal(stats_of(loop).queue_wait.count, 0);
    weft_close(scheduler);
    weft_close(loop);
}
