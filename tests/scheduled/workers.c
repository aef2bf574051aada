/* The scheduled executor on real time: its workers, and what stalls do to a series. */
#include <stdlib.h>

#include "timing.h"

TEST(no_timer_fires_early)
{
    weft_executor *ex = scheduled_with(.core_size = 2);
    static ticker timers[400];
    for (int i = 0; i < 400; i++)
        tick(ex, &timers[i], .delay = i * i * 300);
    for (int i = 0; i < 400; i++) {
        assert_ok(finish(timers[i].timer));
        assert_true(timers[i].times[0] >= i * i * 300);
    }
    weft_close(ex);
}

TEST(sooner_timer_wakes_the_sleeping_worker)
{
    weft_executor *ex = scheduled_with(.core_size = 1);
    probe far = {}, near = {};
    weft_future *timer = schedule(ex, &far, .delay = WEFT_HOUR);
    nap(MOMENT);
    assert_ok(finish(schedule(ex, &near, .delay = MS)));
    nap(MOMENT);
    assert_true(weft_timer_reset(timer, MS));
    assert_ok(finish(timer));
    weft_close(ex);
}

TEST(long_tasks_do_not_delay_the_next_timer_while_a_worker_is_free)
{
    weft_executor *ex = scheduled_with(.core_size = 3);
    assert_ok(weft_prestart(ex, 3, nullptr));
    for (int spread = 0; spread < 2; spread++) {
        gate held = {};
        for (int i = 0; i < 3; i++)
            assert_ok(weft_schedule(ex, gate_task, &held, (2 + i * spread) * MS, nullptr));
        assert_true(gate_await(&held, 3));
        gate_open(&held);
        drain(ex);
    }
    weft_close(ex);
}

TEST(overdue_timer_goes_between_the_tasks_before_and_after_it)
{
    weft_executor *ex = scheduled_with(.core_size = 1);
    gate held = {};
    occupy(ex, 1, &held);
    probe before = {}, timed = {}, after = {};
    assert_ok(weft_execute(ex, probe_task, &before));
    weft_future *timer = schedule(ex, &timed, .delay = MS);
    assert_eventually(weft_timer_remaining(timer) < 0);
    assert_ok(weft_execute(ex, probe_task, &after));

    set_capacity(ex, 3); /* wherever they wait, they all count */
    assert_equal(weft_execute(ex, idle_task, nullptr), WEFT_REJECTED);
    gate_open(&held);
    assert_ok(finish(timer));
    weft_close(ex);
    assert_true(before.turn < timed.turn && timed.turn < after.turn);
}

static int note_and_repeat(void *a_latch)
{
    return latch_count(a_latch) ? 0 : weft_execute(weft_current(), note_and_repeat, a_latch);
}

TEST(endless_tasks_do_not_starve_a_timer)
{
    weft_executor *ex = scheduled_with(.core_size = 1);
    latch fired = {};
    for (int i = 0; i < 10; i++)
        assert_ok(weft_execute(ex, note_and_repeat, &fired));
    assert_ok(weft_schedule(ex, count_task, &fired, MS, nullptr));
    assert_true(latch_await(&fired, 1));
    drain(ex);
    weft_close(ex);
}

TEST(far_timers_wake_no_thread)
{
    weft_executor *ex = scheduled_with(.core_size = 3);
    for (int i = 0; i < 1000; i++)
        assert_ok(weft_schedule(ex, idle_task, nullptr, WEFT_HOUR + i * WEFT_SECOND, nullptr));
    weft_task task = {.fn = idle_task};
    assert_ok(weft_schedule_task(ex, &task, &(weft_timing){.cron = "0 0 29 2 *"}, nullptr));
    long before;
    assert_eventually((before = context_switches(), nap(100 * MS),
                       context_switches() - before <= THREAD_SANITIZED));
    weft_close(ex);
}

TEST(threads_start_one_for_each_timer_up_to_core)
{
    weft_executor *ex = scheduled_with(.core_size = 3);
    for (int i = 0; i < 5; i++) {
        assert_equal(stats_of(ex).pool_size, i < 3 ? i : 3);
        assert_ok(weft_schedule(ex, idle_task, nullptr, WEFT_HOUR, nullptr));
    }
    assert_counts(ex, .queued = 5);
    drain(ex); /* nothing is due */
    weft_close(ex);
}

TEST(core_size_changes_with_timers_pending_and_zero_still_runs_them)
{
    weft_executor *ex = scheduled_with(.core_size = 2);
    weft_future *timers[4];
    for (int i = 0; i < 4; i++)
        assert_ok(weft_schedule(ex, idle_task, nullptr, WEFT_HOUR, &timers[i]));
    resize(ex, 4, 4);
    assert_eventually(stats_of(ex).pool_size == 4);
    resize(ex, 0, 1);
    assert_eventually(stats_of(ex).pool_size == 1);
    for (int i = 0; i < 4; i++) {
        assert_true(weft_timer_reset(timers[i], MS));
        assert_ok(finish(timers[i]));
    }
    weft_close(ex);
}

TEST(last_worker_outlasts_its_keep_alive_while_a_timer_waits)
{
    weft_executor *ex = scheduled_with(.core_size = 2);
    weft_limits limits = limits_of(ex);
    limits.core_timeout = true;
    limits.keep_alive = MS;
    assert_ok(weft_set_limits(ex, &limits));
    for (int round = 0; round < 2; round++) {
        ticker series = {};
        tick(ex, &series, .period = 10 * MS);
        assert_ok(finish(schedule(ex, &(probe){}, .delay = 25 * MS)));
        assert_true(latch_await(&series.runs, 4));
        weft_future_cancel(series.timer, false);
        assert_equal(finish(series.timer), WEFT_CANCELLED);
        assert_eventually(stats_of(ex).pool_size == 0);
    }
    weft_close(ex);
}

/* Stalls in its first run, and notes when the timer says that each run was due. */
typedef struct {
    weft_ns stall_ended;
    weft_ns due_from[6], due_until[6];
} stall;

static int stall_once(ticker *self, int run)
{
    stall *record = self->context;
    record->due_from[run] = weft_now(nullptr);
    weft_ns remaining = weft_timer_remaining(self->timer);
    record->due_from[run] += remaining;
    record->due_until[run] = weft_now(nullptr) + remaining;
    if (run == 0) {
        nap(10 * MS);
        record->stall_ended = weft_now(nullptr);
    }
    if (run == 5)
        weft_future_cancel(self->timer, false);
    return 0;
}

static stall run_with_a_stall(weft_timing timing)
{
    weft_executor *ex = scheduled_with(.core_size = 3);
    assert_ok(weft_prestart(ex, 3, nullptr));
    stall record = {};
    ticker series = {.act = stall_once, .context = &record};
    start_ticker(ex, &series, timing);
    assert_equal(finish(series.timer), WEFT_CANCELLED);
    assert_equal(latch_count(&series.runs), 6);
    assert_true(series.origin + series.times[1] >= record.stall_ended); /* no overlap */
    weft_close(ex);
    return record;
}

static bool is_due_after(const stall *record, int run, weft_ns since_first)
{
    return record->due_from[run] - record->due_until[0] <= since_first &&
           since_first <= record->due_until[run] - record->due_from[0];
}

TEST(fixed_rate_catches_up_after_a_stall_without_drift)
{
    stall record = run_with_a_stall((weft_timing){.period = 3 * MS});
    for (int run = 1; run < 6; run++)
        assert_true(is_due_after(&record, run, run * 3 * MS));
}

TEST(skip_missed_runs_once_and_rejoins_the_grid)
{
    stall record = run_with_a_stall((weft_timing){.period = 3 * MS, .skip_missed = true});
    assert_true(record.due_until[2] > record.stall_ended);
    for (int run = 1; run < 6; run++) {
        weft_ns periods = (record.due_until[run] - record.due_from[0]) / (3 * MS);
        assert_true(is_due_after(&record, run, periods * 3 * MS));
    }
}

TEST(fixed_delay_counts_from_the_end_of_a_run)
{
    stall record = run_with_a_stall((weft_timing){.period = 3 * MS, .fixed_delay = true});
    assert_true(record.due_until[1] >= record.stall_ended + 3 * MS);
}

TEST(cancelled_timers_give_their_memory_back)
{
    weft_executor *ex = scheduled_with(.core_size = 1);
    enum { COUNT = SANITIZED ? 10000 : 200'000 };
    weft_future **timers = calloc(COUNT, sizeof(weft_future *));
    size_t before = heap_in_use();
    for (int i = 0; i < COUNT; i++)
        assert_ok(weft_schedule(ex, idle_task, nullptr, WEFT_HOUR + i * MS, &timers[i]));
    assert_true(heap_in_use() <= before + COUNT * (size_t)128 + 65536);
    for (int i = 0; i < COUNT; i++) {
        assert_true(weft_future_cancel(timers[i], false));
        weft_future_release(timers[i]);
    }
    assert_true(heap_in_use() <= before + 1024 * 1024);
    assert_counts(ex, .dropped = COUNT);
    free(timers);
    weft_close(ex);
}

TEST(cancel_releases_the_timer_that_a_worker_sleeps_on)
{
    weft_executor *ex = scheduled_with(.core_size = 1);
    probe task = {};
    weft_future *timer = schedule(ex, &task, .delay = WEFT_HOUR);
    nap(MOMENT);
    assert_true(weft_future_cancel(timer, false));
    weft_future_release(timer);
    assert_equal(latch_count(&task.releases), 1);
    weft_close(ex);
}

static int wait_for_own_timer(void *ex)
{
    weft_future *timer;
    weft_ns start = weft_now(nullptr);
    int error = weft_schedule(ex, idle_task, nullptr, 2 * MS, &timer);
    if (!error)
        error = waiting_task(timer);
    weft_future_release(timer);
    return error ? error : weft_now(nullptr) - start < 2 * MS;
}

TEST(worker_waiting_for_its_own_timer_neither_starves_nor_runs_it_early)
{
    weft_executor *ex = scheduled_with(.core_size = 2);
    gate held = {};
    occupy(ex, 1, &held);
    assert_ok(finish(submit(ex, wait_for_own_timer, ex)));
    gate_open(&held);
    weft_close(ex);

    ex = scheduled_with(.core_size = 1);
    assert_equal(finish(submit(ex, wait_for_own_timer, ex)), WEFT_DEADLOCK);
    weft_close(ex);
}

TEST(series_whose_run_kills_its_worker_ends_and_others_go_on)
{
    hook_log log = {};
    weft_executor *ex = scheduled_with(.hooks = hooks_of(&log));
    weft_future *timer;
    probe later = {};
    weft_future *other = schedule(ex, &later, .delay = 5 * MS);
    assert_ok(weft_schedule_at_fixed_rate(ex, exiting_task, nullptr, 0, MS, &timer));
    assert_equal(finish(timer), WEFT_THREAD_DIED);
    assert_ok(finish(other));
    weft_close(ex);
    assert_equal(latch_count(&log.failures), 1);
}

TEST(bad_config_is_refused_by_name)
{
    assert_not_made(weft_scheduled_new(&(weft_scheduled_config){.core_size = -1}), "core_size",
                    "-1");
    weft_scheduled_config ordered = {.rejection.policy = WEFT_REJECT_CALLER_RUNS};
    assert_not_made(weft_scheduled_new(&ordered), "ordered");
}

TEST(cron_timer_fires_on_the_second)
{
    int descriptors = descriptor_count();
    weft_executor *ex = scheduled_with(.core_size = 2);
    ticker job = {};
    time_t set_at = time(nullptr);
    tick(ex, &job, .cron = "* * * * * *");
    assert_ok(weft_invoke(ex, idle_task, nullptr));
    assert_true(latch_await(&job.runs, 1));
    struct timespec fired;
    clock_gettime(CLOCK_REALTIME, &fired);
    assert_true(fired.tv_sec > set_at);
    weft_close(ex);
    assert_equal(descriptor_count(), descriptors);
    assert_equal(finish(job.timer), WEFT_CANCELLED);
}

TEST(only_free_worker_runs_the_sooner_of_two_timers_or_one_brought_forward)
{
    weft_executor *ex = scheduled_with(.core_size = 2);
    gate held = {};
    occupy(ex, 1, &held);
    probe soon = {}, far = {};
    weft_future *timers[] = {schedule(ex, &soon, .delay = 10 * MOMENT),
                             schedule(ex, &far, .delay = WEFT_HOUR)};
    weft_future *any;
    assert_ok(weft_future_any(timers, 2, &any));
    assert_ok(finish(submit(ex, waiting_task, any)));
    weft_future_release(any);

    weft_future *waiter = submit(ex, waiting_task, timers[1]);
    assert_eventually(weft_future_poll(waiter) == WEFT_FUTURE_RUNNING);
    nap(MOMENT);
    assert_true(weft_timer_reset(timers[1], 0));
    assert_ok(finish(waiter));
    gate_open(&held);
    weft_close(ex);
    weft_future_release(timers[0]);
    weft_future_release(timers[1]);
}
