/* Timers whose runs happen on another executor. */
#include "timing.h"

TEST(run_on_hands_each_run_to_its_target_without_overlap)
{
    weft_executor *loop = virtual_loop();
    weft_executor *target = loop_with(.name = "target");
    probe task = {};
    weft_future *timer = schedule(loop, &task, .delay = MS, .period = MS, .run_on = target);
    weft_loop_advance(loop, 3 * MS);
    assert_equal(weft_timer_remaining(timer), -2 * MS);
    for (int run = 1; run <= 3; run++) {
        assert_equal(weft_loop_run(target), 1);
        assert_ptr_equal(task.current, target);
        weft_loop_run(loop);
    }
    assert_equal(weft_loop_run(target), 0);
    weft_close(target);
    weft_loop_advance(loop, MS);
    assert_equal(finish(timer), WEFT_SHUTDOWN);
    assert_equal(latch_count(&task.runs), 3);
    assert_equal(latch_count(&task.releases), 1);
    weft_close(loop);
}

TEST(failure_on_a_run_on_goes_to_the_hook_there_even_once_the_scheduler_is_closed)
{
    hook_log here = {}, there = {};
    weft_executor *loop = loop_with(.virtual_time = true, .hooks = hooks_of(&here));
    weft_executor *target = loop_with(.hooks = hooks_of(&there));
    probe series = {.outcome = TASK_ERROR}, once = {.outcome = OTHER_ERROR};
    weft_future_release(schedule(loop, &series, .period = MS, .run_on = target));
    weft_loop_run(loop);
    weft_loop_run(target);
    assert_equal(there.last_failure, TASK_ERROR);
    weft_future_release(schedule(loop, &once, .run_on = target));
    weft_close(loop);
    weft_close(target);
    assert_equal(there.last_failure, OTHER_ERROR);
    assert_equal(latch_count(&there.failures), 2);
    assert_equal(latch_count(&here.failures), 0);
}

TEST(timer_waiting_at_its_target_can_still_be_cancelled_or_reset)
{
    weft_executor *loop = virtual_loop();
    weft_executor *target = loop_with(.name = "target");
    probe cancelled = {}, moved = {};
    weft_future *first = schedule(loop, &cancelled, .run_on = target);
    weft_future *second = schedule(loop, &moved, .run_on = target);
    weft_loop_run(loop);

    assert_true(weft_future_cancel(first, false));
    assert_equal(weft_future_poll(first), WEFT_FUTURE_CANCELLED);
    assert_true(weft_timer_reset(second, MS));
    weft_loop_run(target);
    assert_equal(latch_count(&moved.runs), 0);
    weft_loop_advance(loop, MS);
    weft_loop_run(target);
    assert_equal(finish(first), WEFT_CANCELLED);
    assert_ok(finish(second));
    assert_dropped(&cancelled);
    assert_ran(&moved);
    weft_close(target);
    weft_close(loop);
}

TEST(run_on_passes_a_full_queue_and_outlasts_its_scheduler)
{
    weft_executor *loop = virtual_loop();
    weft_executor *pool = pool_with(.core_size = 1, .queue_capacity = 1);
    gate held = {};
    occupy(pool, 1, &held);
    assert_ok(weft_execute(pool, idle_task, nullptr));
    probe once = {}, series = {};
    weft_future *first = schedule(loop, &once, .run_on = pool);
    weft_future *second = schedule(loop, &series, .period = MS, .run_on = pool);
    weft_loop_run(loop);
    weft_close(loop);
    gate_open(&held);
    assert_ok(finish(first));
    assert_equal(finish(second), WEFT_CANCELLED);
    assert_ptr_equal(once.current, pool);
    weft_close(pool);
}

TEST(run_that_kills_a_worker_of_its_run_on_is_a_failure_there)
{
    weft_executor *ex = scheduled_with(.core_size = 1);
    for (int round = 0; round < 4; round++) {
        hook_log log = {};
        weft_executor *pool = pool_with(.core_size = 1, .hooks = hooks_of(&log));
        weft_executor *serial = round % 2 ? weft_serial_new(pool) : nullptr;
        weft_timing timing = {.period = round / 2 * MS, .run_on = serial ? serial : pool};
        weft_future *timer;
        assert_ok(weft_schedule_task(ex, &(weft_task){.fn = exiting_task}, &timing, &timer));
        assert_equal(finish(timer), WEFT_THREAD_DIED);
        assert_counts(timing.run_on, .completed = 1, .failed = 1);
        assert_ok(finish(submit(timing.run_on, idle_task, nullptr)));
        weft_close(serial);
        weft_close(pool);
    }
    assert_counts(ex, .completed = 4);
    weft_close(ex);
}

TEST(runs_that_keep_arriving_take_turns_with_a_priority_queue)
{
    enum { RUNS = 10 };
    weft_executor *loop = virtual_loop();
    weft_executor *pool = pool_with(.core_size = 1, .queue = WEFT_QUEUE_PRIORITY);
    gate held = {}, last_held = {};
    occupy(pool, 1, &held);
    probe runs = {}, task = {.gate = &last_held};
    for (int i = 0; i < RUNS; i++)
        weft_future_release(schedule(loop, &runs, .run_on = pool));
    weft_loop_run(loop);
    weft_future *future = submit(pool, probe_task, &task);
    gate_open(&held);
    latch_await(&task.runs, 1);
    int went_first = latch_count(&runs.runs);
    gate_open(&last_held);
    assert_ok(finish(future));
    weft_close(loop);
    weft_close(pool);
    assert_equal(went_first, 1);
}

static int join_the_one_before(void *before)
{
    int outcome = before ? weft_future_join(before) : 0;
    weft_future_release(before);
    return outcome;
}

enum { LINE = 5000 };

static int join_a_line_on(void *pool)
{
    weft_future *last = nullptr;
    int error = 0;
    for (int i = 0; i < LINE && !error; i++)
        error = weft_submit(pool, join_the_one_before, last, &last);
    return error ? error : join_the_one_before(last);
}

/* The line is too long for the stack, so the worker takes the pool's jobs in their order. */
TEST(run_is_counted_on_its_run_on_even_on_top_of_a_serial_task)
{
    weft_executor *loop = virtual_loop();
    weft_executor *pool = pool_with(.core_size = 1, .threads.stack_size = 256 << 10);
    weft_executor *serial = weft_serial_new(pool);
    gate held = {};
    occupy(pool, 1, &held);
    weft_future *line = submit(serial, join_a_line_on, pool);
    probe task = {};
    weft_future *timer = schedule(loop, &task, .run_on = pool);
    weft_loop_run(loop);
    gate_open(&held);
    assert_ok(finish(line));
    assert_ok(finish(timer));
    assert_counts(serial, .completed = 1);
    assert_counts(pool, .completed = LINE + 2);
    weft_close(serial);
    weft_close(loop);
    weft_close(pool);
}
