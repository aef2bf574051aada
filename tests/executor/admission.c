/* Where a pool puts a task: a new worker, the queue, another new worker, or the policy. */
#include "support/support.h"

#include <errno.h>
#include <limits.h>
#include <string.h>

TEST(default_pool_has_a_worker_for_each_cpu_and_starts_none)
{
    weft_executor *pools[] = {weft_pool_new(nullptr), pool_with(.name = nullptr)};
    for (size_t i = 0; i < COUNT_OF(pools); i++) {
        weft_limits limits = limits_of(pools[i]);
        assert_equal(limits.core_size, weft_cpu_count());
        assert_equal(limits.max_size, weft_cpu_count());
        assert_equal(limits.keep_alive, WEFT_MINUTE);
        assert_false(limits.core_timeout);
        assert_equal(limits.queue_capacity, 0);
        assert_equal(stats_of(pools[i]).largest_pool_size, 0);
    }
    assert_string_not_equal(weft_get_name(pools[0]), weft_get_name(pools[1]));
    weft_close(pools[0]);
    weft_close(pools[1]);
}

static int copy_thread_name(void *text)
{
    snprintf(text, 32, "%s", weft_thread_name());
    return 0;
}

TEST(config_is_copied_with_its_strings)
{
    char name[] = "orders", pattern[] = "clerk-%d", seen[32];
    weft_pool_config config = {.name = name, .core_size = 3, .threads.name = pattern};
    weft_executor *pool = weft_pool_new(&config);
    memset(name, 'x', sizeof name - 1);
    memset(pattern, 'x', sizeof pattern - 1);
    memset(&config, 0xff, sizeof config);
    assert_ok(weft_invoke(pool, copy_thread_name, seen));
    assert_string_equal(seen, "clerk-1");
    assert_string_equal(weft_get_name(pool), "orders");
    assert_equal(limits_of(pool).max_size, 3);
    weft_close(pool);
}

TEST(task_goes_to_core_then_queue_then_extra_worker_then_policy)
{
    static const weft_queue_kind queues[] = {WEFT_QUEUE_LINKED, WEFT_QUEUE_ARRAY,
                                             WEFT_QUEUE_PRIORITY};
    for (size_t i = 0; i < COUNT_OF(queues); i++) {
        weft_executor *pool =
            pool_with(.core_size = 2, .max_size = 3, .queue = queues[i], .queue_capacity = 1);
        gate hold = {};
        probe queued = {}, overtaking = {.gate = &hold}, refused = {};
        occupy(pool, 2, &hold);
        execute_probe(pool, &queued);
        assert_equal(stats_of(pool).pool_size, 2);
        weft_future_release(start_probe(pool, &overtaking));
        assert_equal(stats_of(pool).pool_size, 3);
        assert_untouched(&queued);
        assert_equal(offer_probe(pool, &refused), WEFT_REJECTED);
        assert_counts(pool, .queued = 1, .active = 3, .rejected = 1);
        gate_open(&hold);
        weft_close(pool);
        assert_ran(&queued);
    }
}

TEST(below_core_each_task_starts_a_worker_though_others_are_idle)
{
    weft_executor *pool = pool_with(.core_size = 4);
    for (int i = 1; i <= 6; i++) {
        assert_ok(weft_invoke(pool, idle_task, nullptr));
        drain(pool);
        assert_equal(stats_of(pool).pool_size, i < 4 ? i : 4);
    }
    weft_close(pool);
}

TEST(unbounded_queue_keeps_the_pool_at_core_or_one)
{
    for (int core = 0; core <= 2; core++) {
        weft_executor *pool = pool_with(.core_size = core, .max_size = 8);
        gate hold = {};
        int workers = core ? core : 1;
        for (int i = 0; i < 20; i++)
            assert_ok(weft_execute(pool, gate_task, &hold));
        assert_true(gate_await(&hold, workers));
        assert_counts(pool, .queued = 20 - workers, .active = workers);
        gate_open(&hold);
        terminate(pool);
        assert_equal(stats_of(pool).largest_pool_size, workers);
        weft_close(pool);
    }
}

TEST(grow_first_reaches_max_before_it_queues)
{
    weft_executor *pool = pool_with(.core_size = 1, .max_size = 4, .grow_first = true);
    for (int round = 1; round <= 2; round++) {
        gate hold = {};
        for (int i = 0; i < 6; i++)
            assert_ok(weft_execute(pool, gate_task, &hold));
        assert_true(gate_await(&hold, 4));
        assert_counts(pool, .queued = 2, .active = 4, .completed = 6 * (round - 1));
        gate_open(&hold);
        drain(pool);
    }
    assert_equal(stats_of(pool).largest_pool_size, 4);
    weft_close(pool);
}

TEST(grow_first_does_not_promise_one_idle_worker_to_two_tasks)
{
    for (int round = 0; round < RACE_ROUNDS; round++) {
        weft_executor *pool = pool_with(.core_size = 1, .max_size = 4, .grow_first = true);
        gate meeting = {};
        assert_ok(weft_invoke(pool, idle_task, nullptr));
        nap(round * 10 * WEFT_MICROSECOND);
        for (int i = 0; i < 4; i++)
            assert_ok(weft_execute(pool, gate_task, &meeting));
        assert_true(gate_await(&meeting, 4));
        gate_open(&meeting);
        weft_close(pool);
    }
}

TEST(growing_pool_prefers_an_idle_worker_to_a_new_one)
{
    weft_executor *pools[] = {pool_with(.max_size = 100, .grow_first = true),
                              pool_with(.max_size = 100, .queue = WEFT_QUEUE_SYNCHRONOUS)};
    for (size_t i = 0; i < COUNT_OF(pools); i++) {
        for (int task = 0; task < 50; task++) {
            assert_ok(weft_invoke(pools[i], idle_task, nullptr));
            drain(pools[i]);
        }
        assert_equal(stats_of(pools[i]).largest_pool_size, 1);
        weft_close(pools[i]);
    }
}

TEST(prestart_stops_at_core_and_says_how_many_it_started)
{
    weft_executor *pool = pool_with(.core_size = 3, .max_size = 5);
    static const int asked[] = {0, 1, INT_MAX, 1}, given[] = {0, 1, 2, 0};
    for (size_t i = 0; i < COUNT_OF(asked); i++) {
        int started = -1;
        assert_ok(weft_prestart(pool, asked[i], &started));
        assert_equal(started, given[i]);
    }
    assert_equal(stats_of(pool).pool_size, 3);
    drain(pool);
    assert_counts(pool, .active = 0);
    terminate(pool);
    int started = -1;
    assert_equal(weft_prestart(pool, 1, &started), WEFT_SHUTDOWN);
    assert_equal(started, 0);
    weft_close(pool);
}

/* ---- When threads run out */

static int create_within_ration(pthread_t *thread, const pthread_attr_t *attr, void *(*run)(void *),
                                void *run_arg, void *a_ration)
{
    atomic_int *ration = a_ration;
    return atomic_fetch_sub(ration, 1) > 0 ? pthread_create(thread, attr, run, run_arg) : EAGAIN;
}

static weft_thread_factory rationed(atomic_int *ration)
{
    return (weft_thread_factory){.create = create_within_ration, .ctx = ration};
}

TEST(with_no_thread_a_task_is_refused_and_the_pool_recovers)
{
    static const weft_pool_config shapes[] = {
        {.core_size = 2},
        {.max_size = 2},
        {.max_size = 2, .grow_first = true},
        {.max_size = 2, .queue = WEFT_QUEUE_SYNCHRONOUS},
        {.max_size = 2, .queue = WEFT_QUEUE_PRIORITY},
        {.ordered = true},
        {.core_size = 1, .queue_capacity = 1, .rejection.policy = WEFT_REJECT_BLOCK},
    };
    for (size_t i = 0; i < COUNT_OF(shapes); i++) {
        atomic_int ration = 0;
        weft_pool_config config = shapes[i];
        config.threads = rationed(&ration);
        weft_executor *pool = new_pool(config);
        probe task = {};
        assert_equal(offer_probe(pool, &task), WEFT_NO_RESOURCES);
        assert_contains(weft_last_error(), "thread");
        assert_equal(weft_execute(pool, probe_task, &task), WEFT_NO_RESOURCES);
        assert_counts(pool, .queued = 0);
        assert_equal(stats_of(pool).largest_pool_size, 0);
        assert_untouched(&task);
        ration = 1;
        assert_ok(finish(submit_probe(pool, &task)));
        weft_close(pool);
        assert_ran(&task);
    }
}

TEST(workers_that_exist_run_everything)
{
    atomic_int ration = 1;
    weft_executor *pool = pool_with(.core_size = 4, .max_size = 8, .queue_capacity = 10,
                                    .threads = rationed(&ration));
    gate hold = {};
    probe refused = {};
    occupy(pool, 1, &hold);
    for (int i = 0; i < 10; i++)
        assert_ok(weft_execute(pool, idle_task, nullptr));
    assert_equal(offer_probe(pool, &refused), WEFT_REJECTED);
    assert_equal(stats_of(pool).pool_size, 1);
    gate_open(&hold);
    terminate(pool);
    assert_counts(pool, .completed = 11, .rejected = 1);
    weft_close(pool);
}

TEST(prestart_reports_how_far_it_got)
{
    atomic_int ration = 2;
    weft_executor *pool = pool_with(.core_size = 4, .threads = rationed(&ration));
    int started = -1;
    assert_equal(weft_prestart(pool, 4, &started), WEFT_NO_RESOURCES);
    assert_equal(started, 2);
    assert_equal(stats_of(pool).pool_size, 2);
    weft_close(pool);
}

TEST(follow_on_work_that_gets_no_thread_is_not_stranded)
{
    atomic_int ration = 0;
    weft_executor *pool = pool_with(.core_size = 1, .threads = rationed(&ration));
    weft_executor *serial = weft_serial_new(pool);
    weft_future *settled = nullptr;
    probe stage = {}, task = {};
    assert_ok(weft_future_all(nullptr, 0, &settled));
    assert_equal(finish(then(settled, stage_of(&stage, pool))), WEFT_NO_RESOURCES);
    assert_dropped(&stage);
    assert_equal(offer_probe(serial, &task), WEFT_NO_RESOURCES);
    assert_untouched(&task);
    ration = 1;
    assert_ok(finish(submit_probe(serial, &task)));
    weft_future_release(settled);
    weft_close(serial);
    weft_close(pool);
}

static int create_now_and_then(pthread_t *thread, const pthread_attr_t *attr, void *(*run)(void *),
                               void *run_arg, void *attempts)
{
    nap(MOMENT / 32);
    return latch_signal(attempts) % 4 == 3 ? pthread_create(thread, attr, run, run_arg) : EAGAIN;
}

/* The danger is a task that is queued for a worker whose start then fails. */
TEST(submit_against_a_failing_thread_start)
{
    for (int round = 0; round < RACE_ROUNDS; round++) {
        latch attempts = {};
        weft_executor *pool =
            pool_with(.core_size = round % 3, .max_size = round % 3 + 1, .keep_alive = WEFT_NO_WAIT,
                      .threads = {.create = create_now_and_then, .ctx = &attempts});
        crowd *submitters = crowd_start(pool, (crowd_plan){.tasks_each = 6});
        crowd_join(submitters);
        drain(pool);
        terminate(pool);
        tally sum = crowd_audit(submitters);
        assert_counts(pool, .completed = sum.ran);
        weft_close(pool);
    }
}

TEST(int_max_stands_for_no_limit_on_threads)
{
    weft_executor *pool = pool_with(.max_size = INT_MAX, .queue = WEFT_QUEUE_SYNCHRONOUS);
    gate hold = {};
    occupy(pool, 3, &hold);
    assert_equal(limits_of(pool).max_size, INT_MAX);
    resize(pool, 1, INT_MAX);
    occupy(pool, 1, &hold);
    gate_open(&hold);
    weft_close(pool);
}
