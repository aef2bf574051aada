/* Keep-alive, and weft_set_limits on a running pool. */
#include "support/support.h"

#define assert_settles_at(pool, size)                                                              \
    do {                                                                                           \
        assert_eventually(stats_of(pool).pool_size == (size));                                     \
        nap(3 * MOMENT);                                                                           \
        assert_equal(stats_of(pool).pool_size, size);                                              \
    } while (0)

/* Makes the pool have that many workers at once, then leaves them idle. */
static void swell(weft_executor *pool, int workers)
{
    gate hold = {};
    occupy(pool, workers, &hold);
    gate_open(&hold);
    drain(pool);
}

static void queue_at(weft_executor *pool, int count, gate *hold)
{
    for (int i = 0; i < count; i++)
        assert_ok(weft_execute(pool, gate_task, hold));
}

static void set_idling(weft_executor *pool, weft_ns keep_alive, bool core_timeout)
{
    weft_limits limits = limits_of(pool);
    limits.keep_alive = keep_alive;
    limits.core_timeout = core_timeout;
    assert_ok(weft_set_limits(pool, &limits));
}

TEST(workers_that_time_out_together_stop_exactly_at_core)
{
    static const weft_ns keep_alives[] = {WEFT_NO_WAIT, 1, MOMENT};
    for (size_t i = 0; i < COUNT_OF(keep_alives); i++) {
        weft_executor *pool =
            pool_with(.core_size = 3, .max_size = 12, .keep_alive = keep_alives[i],
                      .queue = WEFT_QUEUE_SYNCHRONOUS);
        assert_equal(limits_of(pool).keep_alive, i ? keep_alives[i] : 0);
        swell(pool, 12);
        assert_settles_at(pool, 3);
        assert_equal(stats_of(pool).largest_pool_size, 12);
        weft_close(pool);
    }
}

TEST(worker_does_not_time_out_early)
{
    weft_executor *pool = pool_with(.max_size = 1, .keep_alive = 10 * MOMENT);
    weft_ns start = weft_now(nullptr);
    assert_ok(weft_invoke(pool, idle_task, nullptr));
    assert_eventually(stats_of(pool).pool_size == 0);
    assert_true(weft_now(nullptr) - start >= 10 * MOMENT);
    weft_close(pool);
}

TEST(shorter_keep_alive_reaches_workers_that_are_asleep)
{
    static const weft_ns long_ones[] = {WEFT_HOUR, WEFT_FOREVER - 1, WEFT_FOREVER};
    for (size_t i = 0; i < COUNT_OF(long_ones); i++) {
        weft_executor *pool = pool_with(.core_size = 1, .max_size = 4, .grow_first = true,
                                        .keep_alive = long_ones[i]);
        swell(pool, 4);
        assert_settles_at(pool, 4);
        set_idling(pool, (weft_ns)i * MOMENT, false);
        assert_settles_at(pool, 1);
        weft_close(pool);
    }
}

TEST(setting_the_same_limits_again_and_again_keeps_no_worker_alive)
{
    weft_executor *pool = pool_with(.max_size = 3, .grow_first = true, .keep_alive = 25 * MOMENT);
    swell(pool, 3);
    for (int64_t deadline = clock_ns() + PATIENCE; stats_of(pool).pool_size > 0; nap(MOMENT / 2)) {
        assert_true(clock_ns() < deadline);
        resize(pool, 0, 3);
    }
    weft_close(pool);
}

TEST(core_timeout_drains_the_pool_and_it_starts_again)
{
    int threads = thread_count();
    weft_executor *pool = pool_with(.core_size = 3, .keep_alive = MOMENT / 4);
    swell(pool, 3);
    assert_settles_at(pool, 3);
    set_idling(pool, MOMENT / 4, true);
    assert_settles_at(pool, 0);
    assert_eventually(thread_count() <= threads);
    swell(pool, 3);
    assert_settles_at(pool, 0);
    assert_counts(pool, .completed = 6);
    weft_close(pool);
}

TEST(trickle_of_work_does_not_keep_every_worker_alive)
{
    weft_executor *pool =
        pool_with(.core_size = 1, .max_size = 16, .grow_first = true, .keep_alive = 20 * MOMENT);
    swell(pool, 16);
    poller patience = {};
    while (stats_of(pool).pool_size > 4) {
        for (int i = 0; i < 16; i++)
            assert_ok(weft_invoke(pool, idle_task, nullptr));
        assert_true(poller_pause(&patience));
    }
    weft_close(pool);
}

static void count_start(int, void *starts)
{
    latch_signal(starts);
}

TEST(last_worker_stays_while_work_is_queued)
{
    latch starts = {};
    gate hold = {};
    weft_executor *pool = pool_with(.max_size = 1, .keep_alive = WEFT_NO_WAIT,
                                    .threads = {.on_start = count_start, .ctx = &starts});
    queue_at(pool, 1000, &hold);
    gate_open(&hold);
    drain(pool);
    assert_equal(latch_count(&starts), 1);
    assert_settles_at(pool, 0);
    weft_close(pool);
}

TEST(raising_core_starts_workers_for_the_backlog_only)
{
    gate hold = {};
    weft_executor *pool = pool_with(.core_size = 1, .max_size = 10);
    occupy(pool, 1, &hold);
    queue_at(pool, 4, &hold);
    resize(pool, 3, 10);
    assert_true(gate_await(&hold, 3));
    assert_counts(pool, .queued = 2, .active = 3);
    resize(pool, 8, 10);
    assert_true(gate_await(&hold, 5));
    resize(pool, 10, 10);
    assert_settles_at(pool, 5);
    gate_open(&hold);
    weft_close(pool);
}

TEST(raising_max_matters_at_the_next_task_that_the_queue_refuses)
{
    gate hold = {};
    weft_executor *pool = pool_with(.core_size = 1, .queue_capacity = 2);
    occupy(pool, 1, &hold);
    queue_at(pool, 2, &hold);
    resize(pool, 1, 4);
    assert_settles_at(pool, 1);
    occupy(pool, 1, &hold);
    assert_counts(pool, .queued = 2, .active = 2);
    gate_open(&hold);
    weft_close(pool);
}

TEST(lowering_either_size_retires_idle_workers_without_a_keep_alive)
{
    weft_executor *pool = pool_with(.core_size = 6, .keep_alive = WEFT_HOUR);
    swell(pool, 6);
    resize(pool, 4, 4);
    assert_settles_at(pool, 4);
    resize(pool, 2, 4);
    assert_settles_at(pool, 2);
    assert_equal(stats_of(pool).largest_pool_size, 6);
    weft_close(pool);
}

TEST(lowering_either_size_retires_busy_workers_despite_a_backlog)
{
    for (int max_size = 1; max_size <= 4; max_size += 3) {
        gate first = {}, second = {};
        probe running = {.gate = &first};
        weft_executor *pool = pool_with(.core_size = 4, .keep_alive = WEFT_HOUR);
        weft_future *future = start_probe(pool, &running);
        occupy(pool, 3, &first);
        queue_at(pool, 8, &second);
        resize(pool, 1, max_size);
        assert_equal(stats_of(pool).pool_size, 4);
        gate_open(&first);
        assert_ok(finish(future));
        assert_false(running.ended_interrupted);
        assert_true(gate_await(&second, 1));
        assert_settles_at(pool, 1);
        assert_counts(pool, .queued = 7, .active = 1, .completed = 4);
        gate_open(&second);
        weft_close(pool);
    }
}

TEST(core_of_zero_leaves_one_worker_for_the_backlog)
{
    gate hold = {};
    weft_executor *pool = pool_with(.core_size = 2);
    queue_at(pool, 50, &hold);
    resize(pool, 0, 2);
    set_idling(pool, 0, false);
    gate_open(&hold);
    drain(pool);
    assert_settles_at(pool, 0);
    assert_counts(pool, .completed = 50);
    weft_close(pool);
}

static int shrink_own_pool(void *)
{
    int status = weft_set_limits(weft_current(), &(weft_limits){.max_size = 1});
    return status == 0 && weft_interrupted() ? TASK_ERROR : status;
}

TEST(task_may_resize_its_own_pool)
{
    weft_executor *pool = pool_with(.core_size = 3);
    swell(pool, 3);
    assert_ok(weft_invoke(pool, shrink_own_pool, nullptr));
    assert_settles_at(pool, 0);
    weft_close(pool);
}

TEST(capacity_can_be_lowered_raised_and_lifted_without_losing_a_task)
{
    static const weft_queue_kind queues[] = {WEFT_QUEUE_LINKED, WEFT_QUEUE_PRIORITY,
                                             WEFT_QUEUE_ARRAY};
    for (size_t i = 0; i < COUNT_OF(queues); i++) {
        gate hold = {};
        weft_executor *pool = pool_with(.core_size = 1, .queue = queues[i], .queue_capacity = 4);
        occupy(pool, 1, &hold);
        queue_at(pool, 3, &hold);
        set_capacity(pool, 1);
        assert_equal(weft_execute(pool, idle_task, nullptr), WEFT_REJECTED);
        set_capacity(pool, 2000);
        queue_at(pool, 1997, &hold);
        assert_equal(weft_execute(pool, idle_task, nullptr), WEFT_REJECTED);
        weft_limits unbounded = limits_of(pool);
        unbounded.queue_capacity = 0;
        bool array = queues[i] == WEFT_QUEUE_ARRAY;
        assert_equal(weft_set_limits(pool, &unbounded), array ? WEFT_INVALID : 0);
        assert_equal(weft_execute(pool, idle_task, nullptr), array ? WEFT_REJECTED : 0);
        gate_open(&hold);
        terminate(pool);
        assert_counts(pool, .completed = 2002 - array, .rejected = 2 + array);
        weft_close(pool);
    }
}

TEST(bad_limits_are_refused_and_change_nothing)
{
    static const struct {
        weft_limits limits;
        const char *field, *value;
    } cases[] = {
        {{.core_size = -1, .max_size = 2}, "core_size", "-1"},
        {{.core_size = 0, .max_size = 0}, "max_size", "0"},
        {{.core_size = 5, .max_size = 4}, "max_size", "4"},
        {{.core_size = INT32_MAX, .max_size = INT32_MAX}, "core_size", "2147483647"},
        {{.max_size = 1, .keep_alive = -1}, "keep_alive", "-1"},
        {{.max_size = 1, .keep_alive = 0, .core_timeout = true}, "keep_alive", "core_timeout"},
    };
    weft_executor *pool = pool_with(.core_size = 2, .max_size = 3, .queue_capacity = 9);
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        assert_invalid(weft_set_limits(pool, &cases[i].limits), cases[i].field, cases[i].value);
        weft_limits now = limits_of(pool);
        assert_true(now.core_size == 2 && now.max_size == 3 && now.queue_capacity == 9);
        assert_true(now.keep_alive == WEFT_MINUTE && !now.core_timeout);
    }
    weft_close(pool);
}

TEST(ordered_pool_has_one_worker_for_good)
{
    weft_executor *pool = pool_with(.ordered = true);
    weft_limits limits = limits_of(pool);
    assert_true(limits.core_size == 1 && limits.max_size == 1);
    limits.core_size = limits.max_size = 2;
    assert_invalid(weft_set_limits(pool, &limits), "ordered", "2");
    set_capacity(pool, 5);
    assert_equal(limits_of(pool).max_size, 1);
    weft_close(pool);
}

/* ---- Races */

static const weft_pool_config shapes[] = {
    {.max_size = 1},
    {.max_size = 3, .grow_first = true},
    {.max_size = 3, .queue = WEFT_QUEUE_PRIORITY},
    {.core_size = 2, .core_timeout = true},
    {.max_size = 3, .queue = WEFT_QUEUE_ARRAY, .queue_capacity = 2},
    {.max_size = 2, .queue = WEFT_QUEUE_SYNCHRONOUS},
};

static weft_executor *restless_pool(size_t shape)
{
    weft_pool_config config = shapes[shape];
    config.keep_alive = 20 * WEFT_MICROSECOND;
    config.rejection.policy = WEFT_REJECT_BLOCK;
    return new_pool(config);
}

/* Drains before shutting down, which would wake a worker for a stranded task and so hide it. */
static void assert_all_run(weft_executor *pool, crowd *submitters)
{
    crowd_join(submitters);
    drain(pool);
    terminate(pool);
    tally sum = crowd_audit(submitters);
    assert_equal(sum.refused + sum.dropped + sum.stray_interrupts, 0);
    assert_counts(pool, .completed = sum.ran, .rejected = (int)stats_of(pool).rejected_count);
}

TEST(submit_against_time_out)
{
    for (size_t shape = 0; shape < COUNT_OF(shapes); shape++) {
        weft_executor *pool = restless_pool(shape);
        latch runs = {};
        for (int i = 0; i < 4 * RACE_ROUNDS; i++) {
            assert_ok(weft_execute(pool, count_task, &runs));
            assert_true(latch_await(&runs, i + 1));
            nap(i % 16 * 5 * WEFT_MICROSECOND);
        }
        weft_close(pool);

        pool = restless_pool(shape);
        assert_all_run(pool,
                       crowd_start(pool, (crowd_plan){.tasks_each = 50, .pause = MOMENT / 16}));
        assert_between(stats_of(pool).largest_pool_size, 1, limits_of(pool).max_size);
        weft_close(pool);
    }
}

TEST(submit_against_resize)
{
    for (size_t shape = 0; shape < COUNT_OF(shapes); shape++) {
        weft_executor *pool = restless_pool(shape);
        crowd *submitters = crowd_start(pool, (crowd_plan){.tasks_each = 150, .pause = 1});
        for (int turn = 0; !crowd_is_done(submitters); turn++) {
            int max_size = 1 + turn * 7 % 5;
            resize(pool, turn % (max_size + 1), max_size);
            nap(WEFT_MICROSECOND);
        }
        assert_all_run(pool, submitters);
        assert_between(stats_of(pool).largest_pool_size, 1, 5);
        weft_close(pool);
    }
}

TEST(shutdown_against_time_out)
{
    for (int round = 0; round < 4 * RACE_ROUNDS; round++) {
        weft_executor *pool = restless_pool((size_t)round % COUNT_OF(shapes));
        latch runs = {};
        assert_ok(weft_invoke(pool, count_task, &runs));
        nap(round * WEFT_MICROSECOND);
        assert_ok(weft_execute(pool, count_task, &runs));
        weft_close(pool);
        assert_equal(latch_count(&runs), 2);
    }
}
