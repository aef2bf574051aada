#include "support/support.h"

#include <limits.h>
#include <stdio.h>

enum { NAME_SIZE = 64 };

static int copy_thread_name(void *name)
{
    snprintf(name, NAME_SIZE, "%s", weft_thread_name());
    return 0;
}

/* Unlike weft_invoke, a timed wait never runs the task on this thread. */
static void name_a_worker(weft_executor *ex, char *name)
{
    assert_non_null(ex);
    weft_future *future = submit(ex, copy_thread_name, name);
    assert_ok(weft_future_wait(future, PATIENCE, nullptr));
    weft_future_release(future);
    weft_close(ex);
}

TEST(fixed_pool_starts_workers_on_demand_and_queues_without_limit)
{
    weft_executor *ex = weft_executors_fixed(3, nullptr);
    weft_limits limits = limits_of(ex);
    assert_equal(limits.core_size, 3);
    assert_equal(limits.max_size, 3);
    assert_equal(limits.queue_capacity, 0);
    assert_equal(stats_of(ex).pool_size, 0);

    gate busy = {};
    occupy(ex, 3, &busy);
    latch ran = {};
    for (int i = 0; i < 10000; i++)
        assert_ok(weft_execute(ex, count_task, &ran));
    assert_equal(stats_of(ex).pool_size, 3);
    gate_open(&busy);
    weft_close(ex);
    assert_equal(latch_count(&ran), 10000);
}

TEST(fixed_pool_of_one_can_grow)
{
    weft_executor *ex = weft_executors_fixed(1, nullptr);
    resize(ex, 2, 2);
    gate busy = {};
    occupy(ex, 2, &busy);
    gate_open(&busy);
    weft_close(ex);
}

TEST(sizes_out_of_range_are_refused_by_name)
{
    static const int sizes[] = {0, -1, INT_MIN, 32768, INT_MAX};
    for (size_t i = 0; i < COUNT_OF(sizes); i++) {
        char value[16];
        snprintf(value, sizeof value, "%d", sizes[i]);
        assert_not_made(weft_executors_fixed(sizes[i], nullptr), "size", value);
        assert_not_made(weft_executors_scheduled(sizes[i], nullptr), "size", value);
        assert_not_made(weft_executors_work_stealing(sizes[i], nullptr), "parallelism", value);
    }
}

TEST(single_executor_keeps_order_through_failures)
{
    weft_executor *ex = weft_executors_single(nullptr);
    probe tasks[100] = {};
    weft_future *futures[COUNT_OF(tasks)];
    for (size_t i = 0; i < COUNT_OF(tasks); i++) {
        tasks[i].outcome = i % 3 ? 0 : TASK_ERROR;
        futures[i] = submit_probe(ex, &tasks[i]);
    }
    for (size_t i = 0; i < COUNT_OF(tasks); i++) {
        assert_equal(finish(futures[i]), tasks[i].outcome);
        assert_true(i == 0 || tasks[i].turn > tasks[i - 1].turn);
    }
    assert_equal(stats_of(ex).largest_pool_size, 1);
    weft_close(ex);
}

TEST(single_executor_cannot_be_given_more_workers)
{
    weft_executor *ex = weft_executors_single(nullptr);
    weft_limits limits = limits_of(ex);
    limits.core_size = limits.max_size = 2;
    assert_int_not_equal(weft_set_limits(ex, &limits), 0);
    assert_equal(limits_of(ex).max_size, 1);
    weft_close(ex);
}

TEST(cached_pool_starts_a_worker_for_each_task_that_finds_none_idle)
{
    weft_executor *ex = weft_executors_cached(nullptr);
    weft_limits limits = limits_of(ex);
    assert_equal(limits.core_size, 0);
    assert_equal(limits.max_size, 32767);
    assert_equal(limits.keep_alive, 60 * WEFT_SECOND);

    gate busy = {};
    occupy(ex, 20, &busy);
    assert_equal(stats_of(ex).pool_size, 20);
    gate_open(&busy);
    weft_close(ex);
}

static bool task_finds_an_idle_worker(weft_executor *ex)
{
    int before = stats_of(ex).pool_size;
    assert_ok(finish(submit(ex, idle_task, nullptr)));
    return stats_of(ex).pool_size == before;
}

TEST(cached_pool_reuses_idle_workers)
{
    weft_executor *ex = weft_executors_cached(nullptr);
    assert_false(task_finds_an_idle_worker(ex));
    assert_eventually(task_finds_an_idle_worker(ex));
    weft_close(ex);
}

TEST(scheduled_factory_runs_timers_on_all_its_workers)
{
    weft_executor *ex = weft_executors_scheduled(2, nullptr);
    assert_equal(limits_of(ex).core_size, 2);
    gate busy = {};
    for (int i = 0; i < 2; i++)
        assert_ok(weft_schedule(ex, gate_task, &busy, MOMENT, nullptr));
    assert_true(gate_await(&busy, 2));
    gate_open(&busy);
    weft_close(ex);
}

static int submit_two_probes(void *probes)
{
    probe *pair = probes;
    int error = weft_execute(weft_current(), probe_task, &pair[0]);
    return error ? error : weft_execute(weft_current(), probe_task, &pair[1]);
}

TEST(work_stealing_worker_takes_its_own_tasks_oldest_first)
{
    weft_executor *ex = weft_executors_work_stealing(1, nullptr);
    assert_equal(limits_of(ex).core_size, 1);
    probe pair[2] = {};
    assert_ok(finish(submit(ex, submit_two_probes, pair)));
    drain(ex);
    assert_true(pair[0].turn < pair[1].turn);
    weft_close(ex);
}

TEST(every_factory_uses_the_thread_factory)
{
    const weft_thread_factory threads = {.name = "mine-%d"};
    weft_executor *made[] = {
        weft_executors_fixed(1, &threads),
        weft_executors_single(&threads),
        weft_executors_cached(&threads),
        weft_executors_scheduled(1, &threads),
        weft_executors_work_stealing(1, &threads),
        weft_executors_from_spec("single", &threads, nullptr),
    };
    for (size_t i = 0; i < COUNT_OF(made); i++) {
        char name[NAME_SIZE];
        name_a_worker(made[i], name);
        assert_string_equal(name, "mine-1");
    }
}

TEST(default_thread_names_number_the_pool_and_the_thread)
{
    char first[NAME_SIZE], second[NAME_SIZE];
    name_a_worker(weft_executors_single(nullptr), first);
    name_a_worker(weft_executors_single(nullptr), second);
    assert_memory_equal(first, "pool-", 5);
    assert_contains(first, "-thread-1");
    assert_contains(second, "-thread-1");
    assert_string_not_equal(first, second);
}
