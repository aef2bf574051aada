/* The fork-join pool as an executor. tests/contract covers what it shares with the other kinds. */
#include "shapes.h"

#include <errno.h>
#include <sched.h>

TEST(new_pool_is_idle_and_has_no_threads)
{
    weft_executor *ex = weft_forkjoin_new(nullptr);
    assert_equal(limits_of(ex).core_size, weft_cpu_count());
    assert_equal(limits_of(ex).keep_alive, 60 * WEFT_SECOND);
    assert_true(limits_of(ex).core_timeout);
    assert_equal(stats_of(ex).pool_size, 0);
    assert_equal(stats_of(ex).steal_count, 0);
    assert_counts(ex, .completed = 0);
    assert_ok(weft_await_idle(ex, 0));
    weft_close(ex);
}

TEST(tasks_one_after_another_start_few_threads)
{
    weft_executor *ex = forkjoin_with(.parallelism = 64);
    for (int i = 0; i < 64; i++) {
        assert_ok(weft_invoke(ex, idle_task, nullptr));
        assert_ok(weft_await_idle(ex, WEFT_FOREVER));
    }
    assert_between(stats_of(ex).largest_pool_size, 1, 8);
    weft_close(ex);
}

TEST(tasks_that_wait_for_each_other_get_a_worker_each_even_after_shutdown)
{
    for (int round = 0; round < 20; round++) {
        meeting all = {.size = 3 + round};
        weft_executor *ex = forkjoin_with(.parallelism = all.size);
        weft_future *futures[23];
        for (int i = 0; i < all.size; i++)
            assert_ok(weft_submit(ex, meet_task, &all, &futures[i]));
        if (round % 2)
            weft_shutdown(ex);
        for (int i = 0; i < all.size; i++) {
            assert_ok(weft_future_join(futures[i]));
            weft_future_release(futures[i]);
        }
        weft_close(ex);
    }
}

TEST(bad_settings_are_named)
{
    assert_not_made(weft_forkjoin_new(&(weft_forkjoin_config){.parallelism = -1}), "parallelism",
                    "-1");
    assert_not_made(weft_forkjoin_new(&(weft_forkjoin_config){.parallelism = 32768}), "parallelism",
                    "32768");
    assert_not_made(weft_forkjoin_new(&(weft_forkjoin_config){.max_spares = -2}), "max_spares",
                    "-2");
    weft_close(forkjoin_with(.parallelism = 32767, .max_spares = INT32_MAX));
}

static void set_parallelism(weft_executor *ex, int parallelism)
{
    weft_limits limits = limits_of(ex);
    limits.core_size = parallelism;
    assert_ok(weft_set_limits(ex, &limits));
    assert_equal(limits_of(ex).core_size, parallelism);
}

TEST(parallelism_out_of_range_changes_nothing)
{
    weft_executor *ex = forkjoin_with(.parallelism = 2);
    weft_limits limits = limits_of(ex);
    limits.core_size = 0;
    assert_invalid(weft_set_limits(ex, &limits), "core_size", "0");
    limits.core_size = limits.max_size = 32768;
    assert_invalid(weft_set_limits(ex, &limits), "core_size", "32768");
    assert_equal(limits_of(ex).core_size, 2);
    weft_close(ex);
}

TEST(parallelism_rises_and_falls_while_running)
{
    weft_executor *ex = forkjoin_with(.parallelism = 1);
    meeting four = {.size = 4};
    weft_future *loop = submit(ex, loop_to_meet, &four);
    assert_true(latch_await(&four.arrived, 1));
    set_parallelism(ex, 4);
    assert_ok(finish(loop));

    set_parallelism(ex, 1);
    assert_eventually(stats_of(ex).pool_size == 1);
    weft_close(ex);
}

TEST(idle_workers_leave_and_forks_bring_them_back)
{
    weft_executor *ex = forkjoin_with(.parallelism = 2);
    weft_limits limits = limits_of(ex);
    limits.keep_alive = MOMENT;
    assert_ok(weft_set_limits(ex, &limits));
    for (int round = 0; round < 5; round++) {
        assert_ok(weft_invoke(ex, loop_to_meet, &(meeting){.size = 2}));
        assert_eventually(stats_of(ex).pool_size == 0);
    }
    weft_close(ex);
}

static bool stays_asleep(void)
{
    long before = context_switches();
    nap(25 * MOMENT);
    return context_switches() - before <= THREAD_SANITIZED;
}

TEST(idle_pool_does_not_wake)
{
    weft_executor *ex = forkjoin_with(.parallelism = 2);
    atomic_size_t covered = 0;
    for (int i = 0; i < 2000; i++)
        assert_ok(weft_parallel_for(ex, 0, 2, 0, count_range, &covered));
    assert_eventually(stays_asleep());
    weft_close(ex);
}

static int await_idle_often(void *a_pool)
{
    int error = 0;
    for (int i = 0; i < 20 && error == 0; i++)
        error = weft_await_idle(a_pool, WEFT_FOREVER);
    return error;
}

TEST(await_idle_ends_once_a_visitors_forks_have)
{
    weft_executor *ex = forkjoin_with(.parallelism = 1);
    atomic_size_t covered = 0;
    for (int round = 0; round < 200; round++) {
        helper waiter = {};
        helper_start(&waiter, await_idle_often, ex);
        for (int i = 0; i < 5 * round; i++)
            assert_ok(weft_parallel_for(ex, 0, 2, 1, count_range, &covered));
        assert_ok(helper_join(&waiter));
    }
    weft_close(ex);
}

TEST(no_wake_up_is_lost_as_the_other_worker_goes_idle)
{
    weft_executor *ex = forkjoin_with(.parallelism = 2);
    for (int round = 0; round < 1000; round++) {
        assert_ok(
            weft_invoke(ex, round % 2 ? submit_and_spin : loop_to_meet, &(meeting){.size = 2}));
        for (int64_t until = clock_ns() + 100 * round; clock_ns() < until;)
            continue;
    }
    weft_close(ex);
}

static int fork_after_shutdown(void *a_gate)
{
    gate_task(a_gate);
    if (weft_execute(weft_current(), idle_task, nullptr) != WEFT_SHUTDOWN)
        return TASK_ERROR;
    return loop_to_meet(&(meeting){.size = 3});
}

TEST(after_shutdown_a_task_may_fork_in_parallel_but_not_submit)
{
    weft_executor *ex = forkjoin_with(.parallelism = 3);
    gate held = {};
    weft_future *task = submit(ex, fork_after_shutdown, &held);
    weft_shutdown(ex);
    nap(MOMENT);
    gate_open(&held);
    assert_ok(finish(task));
    assert_ok(weft_await_termination(ex, PATIENCE));
    weft_close(ex);
}

typedef struct {
    meeting both;
    cpu_set_t allowed;
} placed_pair;

static int check_affinity(size_t begin, size_t end, void *arg)
{
    placed_pair *pair = arg;
    cpu_set_t now;
    sched_getaffinity(0, sizeof now, &now);
    return meet_range(begin, end, &pair->both) || !CPU_EQUAL(&now, &pair->allowed);
}

TEST(leaving_a_cpu_keeps_a_workers_affinity)
{
    /* New threads often start on their maker's CPU. */
    for (int round = 0; round < 100; round++) {
        weft_executor *ex = forkjoin_with(.parallelism = 2);
        placed_pair pair = {.both.size = 2};
        assert_ok(sched_getaffinity(0, sizeof pair.allowed, &pair.allowed));
        assert_ok(weft_parallel_for(ex, 0, 2, 1, check_affinity, &pair));
        weft_close(ex);
    }
}

/* ---- Starting workers. */

static void join_on_exit(int, void *exits)
{
    fib_by_joins(20);
    latch_signal(exits);
}

TEST(join_in_a_leaving_worker_brings_no_new_one)
{
    latch exits = {};
    weft_executor *ex =
        forkjoin_with(.parallelism = 1, .threads = {.on_exit = join_on_exit, .ctx = &exits});
    assert_ok(weft_invoke(ex, idle_task, nullptr));
    weft_close(ex);
    assert_equal(latch_count(&exits), 1);
}

static int start_only_one(pthread_t *thread, const pthread_attr_t *attr, void *(*run)(void *),
                          void *run_arg, void *tries)
{
    return latch_signal(tries) == 0 ? pthread_create(thread, attr, run, run_arg) : EAGAIN;
}

TEST(joins_do_not_each_try_for_a_thread_that_cannot_be_had)
{
    latch tries = {};
    weft_executor *ex =
        forkjoin_with(.parallelism = 4, .threads = {.create = start_only_one, .ctx = &tries});
    fib_call call = {22, 0};
    assert_ok(weft_invoke(ex, fib_task, &call));
    assert_equal(call.value, fib_by_loop(22));
    weft_close(ex);
    assert_between(latch_count(&tries), 2, 100);
}

static int fail_the_third(pthread_t *thread, const pthread_attr_t *attr, void *(*run)(void *),
                          void *run_arg, void *tries)
{
    return latch_signal(tries) == 2 ? EAGAIN : pthread_create(thread, attr, run, run_arg);
}

TEST(last_task_gets_its_worker_though_a_thread_fails_to_start_once)
{
    latch tries = {};
    weft_executor *ex =
        forkjoin_with(.parallelism = 3, .threads = {.create = fail_the_third, .ctx = &tries});
    meeting all = {.size = 3};
    for (int i = 1; i <= all.size; i++) {
        assert_ok(weft_execute(ex, meet_task, &all));
        assert_true(latch_await(&all.arrived, i));
    }
    drain(ex);
    assert_counts(ex, .completed = 3);
    weft_close(ex);
}
