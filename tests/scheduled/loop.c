/* Loops: the descriptor, driving, and closing. */
#include "timing.h"

TEST(descriptor_is_readable_just_while_something_is_due)
{
    weft_executor *loop = weft_loop_new(nullptr);
    int descriptor = weft_loop_fd(loop);
    probe far = {}, now = {};
    weft_future_release(schedule(loop, &far, .delay = WEFT_HOUR));
    assert_false(is_readable(descriptor, MOMENT));

    execute_probe(loop, &now);
    assert_true(is_readable(descriptor, 0));
    assert_equal(weft_loop_run(loop), 1);
    assert_true(ran_here(&now));
    assert_ptr_equal(now.current, loop);
    assert_false(is_readable(descriptor, MOMENT));

    ticker soon = {};
    tick(loop, &soon, .delay = 3 * MS);
    assert_true(is_readable(descriptor, PATIENCE));
    assert_equal(weft_loop_run(loop), 1);
    assert_true(soon.times[0] >= 3 * MS);
    assert_ok(finish(soon.timer));
    assert_false(is_readable(descriptor, MOMENT));
    weft_close(loop);
    assert_dropped(&far);
}

TEST(descriptor_asked_for_late_shows_what_is_already_due)
{
    for (int is_virtual = 0; is_virtual < 2; is_virtual++) {
        weft_executor *loop = loop_with(.virtual_time = is_virtual);
        assert_ok(weft_execute(loop, idle_task, nullptr));
        assert_true(is_readable(weft_loop_fd(loop), 0));
        assert_equal(weft_loop_run(loop), 1);
        assert_false(is_readable(weft_loop_fd(loop), 0));
        weft_close(loop);
    }
}

static int resubmit(void *a_latch)
{
    latch_signal(a_latch);
    weft_execute(weft_current(), resubmit, a_latch);
    return 0;
}

TEST(run_takes_only_what_was_due_on_entry)
{
    for (int is_virtual = 0; is_virtual < 2; is_virtual++) {
        weft_executor *loop = loop_with(.virtual_time = is_virtual);
        int descriptor = weft_loop_fd(loop);
        latch runs = {};
        assert_ok(weft_execute(loop, resubmit, &runs));
        for (int i = 0; i < 100; i++) {
            assert_equal(weft_loop_run(loop), 1);
            assert_true(is_readable(descriptor, 0));
        }
        weft_close(loop);
        assert_equal(latch_count(&runs), 101);
    }
}

static int run_again_now(ticker *self, int)
{
    weft_timer_reset(self->timer, 0);
    return 0;
}

TEST(timer_that_resets_itself_to_now_cannot_trap_run_or_close)
{
    weft_executor *loop = virtual_loop();
    ticker retry = {.act = run_again_now};
    tick(loop, &retry, .delay = 0);
    assert_equal(weft_loop_run(loop), 1);
    weft_close(loop);
    assert_equal(latch_count(&retry.runs), 2);
    weft_future_release(retry.timer);
}

static int set_another(ticker *self, int)
{
    tick(self->scheduler, (ticker *)self->context, .delay = 2 * MS);
    return 0;
}

TEST(advance_includes_timers_set_on_the_way)
{
    weft_executor *loop = virtual_loop();
    weft_ns start = weft_now(loop);
    ticker second = {}, first = {.act = set_another, .context = &second};
    tick(loop, &first, .delay = MS);
    nap(MOMENT);
    assert_equal(weft_loop_run(loop), 0);
    assert_equal(weft_loop_advance(loop, -MS), 0);
    assert_equal(weft_loop_advance(loop, 10 * MS), 2);
    assert_equal(second.origin - start, MS);
    assert_ticked(&second, MS, 2);
    assert_equal(weft_now(loop) - start, 10 * MS);
    assert_ok(finish(first.timer));
    assert_ok(finish(second.timer));
    weft_close(loop);
}

static int drive_from_inside(void *loop)
{
    return weft_loop_run(loop) + weft_loop_advance(loop, MS) > 0;
}

TEST(task_cannot_drive_or_wait_for_its_own_loop)
{
    weft_executor *loop = virtual_loop();
    weft_future *driver = submit(loop, drive_from_inside, loop);
    probe far = {};
    weft_future *timer = schedule(loop, &far, .delay = MS);
    weft_future *waiter = submit(loop, waiting_task, timer);
    assert_equal(weft_loop_run(loop), 2);
    assert_ok(finish(driver));
    assert_equal(finish(waiter), WEFT_DEADLOCK);
    weft_close(loop);
    assert_equal(finish(timer), WEFT_CANCELLED);
}

TEST(virtual_driver_is_deadlocked_only_by_a_wait_for_its_own_time)
{
    weft_executor *loop = virtual_loop(), *serial = weft_serial_new(loop);
    weft_executor *real = scheduled_with(.core_size = 1);
    probe later = {}, tasks[2] = {};
    weft_future *own = schedule(loop, &later, .delay = WEFT_HOUR);
    weft_loop_run(loop);
    for (int i = 0; i < 2; i++) {
        weft_future *timer =
            schedule(real, &tasks[i], .delay = 10 * MS, .run_on = i ? serial : loop);
        assert_ok(weft_future_join(timer));
        assert_true(ran_here(&tasks[i]));
        weft_future_release(timer);
    }
    assert_equal(weft_future_join(own), WEFT_DEADLOCK);
    weft_close(serial);
    set_capacity(loop, 1);
    assert_ok(weft_set_rejection(loop, &(weft_rejection){.policy = WEFT_REJECT_BLOCK}));
    assert_equal(weft_execute(loop, idle_task, nullptr), WEFT_DEADLOCK);
    weft_shutdown(loop);
    assert_equal(weft_await_termination(loop, WEFT_FOREVER), WEFT_DEADLOCK);
    weft_close(loop);
    weft_close(real);
    assert_equal(finish(own), WEFT_CANCELLED);
}

TEST(driver_that_waits_between_passes_goes_on_driving)
{
    weft_executor *loop = weft_loop_new(nullptr);
    weft_loop_run(loop);
    probe timed = {}, last = {};
    weft_future *futures[] = {submit(loop, failing_task, nullptr),
                              schedule(loop, &timed, .delay = MS)};
    assert_equal(weft_future_join(futures[0]), TASK_ERROR);
    assert_ok(weft_future_join(futures[1]));
    weft_future_release(schedule(loop, &last, .delay = MS));
    weft_shutdown(loop);
    assert_ok(weft_await_termination(loop, WEFT_FOREVER));
    assert_ran(&last);
    weft_close(loop);
    weft_future_release(futures[0]);
    weft_future_release(futures[1]);
}

static int close_own(void *loop)
{
    weft_close(loop);
    return 0;
}

TEST(loop_closed_by_its_own_task_finishes_what_is_due)
{
    int descriptors = descriptor_count();
    weft_executor *loop = weft_loop_new(nullptr);
    probe behind = {};
    assert_ok(weft_execute(loop, close_own, loop));
    execute_probe(loop, &behind);
    assert_equal(weft_loop_run(loop), 2);
    assert_ran(&behind);
    assert_equal(descriptor_count(), descriptors);
}

TEST(closed_loop_keeps_no_descriptor_though_its_timers_are_held)
{
    int descriptors = descriptor_count();
    weft_executor *loop = weft_loop_new(nullptr);
    probe far = {};
    weft_future *timer = schedule(loop, &far, .cron = "@yearly");
    weft_close(loop);
    assert_equal(descriptor_count(), descriptors);
    assert_equal(finish(timer), WEFT_CANCELLED);
}

enum { SENT = 20000 };

static int send_many(void *a_submission)
{
    submission *plan = a_submission;
    for (int i = 0; i < SENT; i++) {
        int error = weft_schedule(plan->ex, plan->task.fn, plan->task.arg, i % 3 * 20000, nullptr);
        if (error)
            return error;
    }
    return 0;
}

TEST(no_wake_up_from_another_thread_is_lost)
{
    latch runs = {};
    submission plan = {weft_loop_new(nullptr), {.fn = count_task, .arg = &runs}, nullptr};
    helper senders[2];
    for (int i = 0; i < 2; i++)
        helper_start(&senders[i], send_many, &plan);
    for (size_t ran = 0; ran < 2 * SENT; ran += weft_loop_run(plan.ex))
        assert_true(is_readable(weft_loop_fd(plan.ex), PATIENCE));
    for (int i = 0; i < 2; i++)
        assert_ok(helper_join(&senders[i]));
    assert_equal(latch_count(&runs), 2 * SENT);
    weft_close(plan.ex);
}

TEST(loop_calls_refuse_other_executors)
{
    weft_executor *ex = scheduled_with(.core_size = 1);
    assert_true(weft_loop_fd(ex) < 0);
    assert_equal(weft_last_error_code(), WEFT_UNSUPPORTED);
    assert_equal(weft_loop_run(ex), 0);
    assert_true(weft_loop_fd(nullptr) < 0);
    weft_close(ex);

    weft_executor *loop = weft_loop_new(nullptr);
    assert_equal(weft_loop_advance(loop, MS), 0);
    assert_contains(weft_last_error(), "virtual_time");
    weft_close(loop);
    assert_not_made(weft_loop_new(&(weft_loop_config){.start_unix = INT64_MAX}), "start_unix");
}

static int opening_task(void *a_gate)
{
    gate_open(a_gate);
    return 0;
}

TEST(driver_that_races_a_task_against_its_own_timer_returns_with_the_task)
{
    weft_executor *loop = weft_loop_new(nullptr), *pool = pool_with(.core_size = 1);
    weft_loop_run(loop);
    probe far = {};
    gate held = {};
    weft_future *rivals[] = {schedule(loop, &far, .delay = WEFT_HOUR),
                             submit(pool, gate_task, &held)};
    assert_ok(weft_execute(loop, opening_task, &held));
    weft_future *any;
    assert_ok(weft_future_any(rivals, 2, &any));
    assert_ok(weft_future_join(any));
    weft_future_release(any);
    assert_ok(finish(rivals[1]));
    weft_close(loop);
    weft_close(pool);
    assert_equal(finish(rivals[0]), WEFT_CANCELLED);
}

static int drive_and_wait_for_a_far_timer(void *started)
{
    weft_executor *loop = weft_loop_new(nullptr);
    weft_loop_run(loop);
    weft_future *timer;
    weft_schedule(loop, idle_task, nullptr, WEFT_HOUR, &timer);
    weft_execute(loop, count_task, started);
    int error = waiting_task(timer);
    weft_future_release(timer);
    weft_close(loop);
    return error;
}

TEST(driver_that_waits_can_be_interrupted)
{
    weft_executor *pool = pool_with(.core_size = 1);
    latch started = {};
    weft_future *driver = submit(pool, drive_and_wait_for_a_far_timer, &started);
    assert_true(latch_await(&started, 1));
    weft_shutdown_now(pool, nullptr, nullptr);
    assert_equal(finish(driver), WEFT_INTERRUPTED);
    weft_close(pool);
}

TEST(driver_goes_on_driving_for_a_serial_executor_or_a_completion_set)
{
    weft_executor *loop = weft_loop_new(nullptr), *serial = weft_serial_new(loop);
    weft_loop_run(loop);
    assert_equal(weft_invoke(serial, failing_task, nullptr), TASK_ERROR);

    weft_completions *set = weft_completions_new();
    weft_future *future = submit(loop, idle_task, nullptr), *taken;
    assert_ok(weft_completions_add(set, future));
    assert_ok(weft_completions_take(set, WEFT_FOREVER, &taken));
    weft_future_release(taken);
    assert_ok(finish(future));
    weft_completions_free(set);
    weft_close(serial);
    weft_close(loop);
}

TEST(driver_of_virtual_time_waits_for_a_timer_that_runs_elsewhere)
{
    weft_executor *loop = virtual_loop(), *pool = pool_with(.core_size = 1);
    weft_loop_run(loop);
    for (int round = 0; round < 200; round++) {
        weft_task task = {.fn = failing_task};
        weft_future *timer;
        assert_ok(weft_schedule_task(loop, &task, &(weft_timing){.run_on = pool}, &timer));
        assert_equal(weft_future_join(timer), TASK_ERROR);
        weft_future_release(timer);
    }
    weft_close(loop);
    weft_close(pool);
}
