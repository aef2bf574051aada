/* What is particular to each queue, and to the rejection policies on it. */
#include "support/support.h"

/* Tasks that write down the order in which one worker runs them. */
enum { MOST = 3000 };

static int order[MOST], order_length;

static int note_number(void *number)
{
    order[order_length++] = (int)(intptr_t)number;
    return 0;
}

static int submit_number(weft_executor *pool, intptr_t number, int priority, weft_future **future)
{
    weft_task task = {.fn = note_number, .arg = (void *)number, .priority = priority};
    return weft_submit_task(pool, &task, future);
}

static weft_executor *held_pool(weft_pool_config config, gate *hold)
{
    config.core_size = 1;
    weft_executor *pool = new_pool(config);
    occupy(pool, 1, hold);
    order_length = 0;
    return pool;
}

#define assert_runs_in_order(pool, hold, ...)                                                      \
    check_order(pool, hold, (int[]){__VA_ARGS__}, COUNT_OF(((int[]){__VA_ARGS__})))

static void check_order(weft_executor *pool, gate *hold, const int *expected, size_t count)
{
    gate_open(hold);
    weft_close(pool);
    assert_equal(order_length, count);
    for (size_t i = 0; i < count; i++)
        assert_equal(order[i], expected[i]);
}

TEST(fifo_queue_holds_exactly_its_capacity_and_ignores_priority)
{
    static const int capacities[] = {1, 2, 3, 63, 64, 65, 1000, 1024, 1025};
    for (size_t i = 0; i < 2 * COUNT_OF(capacities); i++) {
        int capacity = capacities[i / 2];
        weft_executor *pool = pool_with(.core_size = 1, .queue_capacity = (size_t)capacity,
                                        .queue = i % 2 ? WEFT_QUEUE_ARRAY : WEFT_QUEUE_LINKED);
        for (int lap = 0; lap < 3; lap++) {
            gate hold = {};
            occupy(pool, 1, &hold);
            order_length = 0;
            for (int n = 0; n < capacity; n++)
                assert_ok(submit_number(pool, n, n, nullptr));
            assert_equal(submit_number(pool, -1, 0, nullptr), WEFT_REJECTED);
            gate_open(&hold);
            drain(pool);
            assert_equal(order_length, capacity);
            for (int n = 0; n < capacity; n++)
                assert_equal(order[n], n);
        }
        weft_close(pool);
    }
}

TEST(synchronous_queue_holds_nothing)
{
    weft_executor *pool = pool_with(.max_size = 2, .queue = WEFT_QUEUE_SYNCHRONOUS);
    gate hold = {};
    probe task = {};
    assert_ok(weft_execute(pool, gate_task, &hold));
    assert_ok(weft_execute(pool, gate_task, &hold));
    assert_equal(offer_probe(pool, &task), WEFT_REJECTED);
    assert_true(gate_await(&hold, 2));
    assert_counts(pool, .active = 2, .rejected = 1);
    gate_open(&hold);
    assert_eventually(offer_probe(pool, &task) == 0);
    assert_ran(&task);
    assert_equal(stats_of(pool).largest_pool_size, 2);
    weft_close(pool);
}

TEST(prestarted_worker_takes_a_hand_off_at_once)
{
    for (int round = 0; round < RACE_ROUNDS; round++) {
        weft_executor *pool = pool_with(.core_size = 2, .queue = WEFT_QUEUE_SYNCHRONOUS);
        gate hold = {};
        assert_ok(weft_prestart(pool, 2, nullptr));
        assert_ok(weft_await_idle(pool, 0));
        for (int i = 0; i < 3; i++)
            assert_equal(weft_execute(pool, gate_task, &hold), i < 2 ? 0 : WEFT_REJECTED);
        gate_open(&hold);
        weft_close(pool);
    }
}

TEST(synchronous_queue_blocks_until_a_worker_is_free)
{
    weft_executor *pool = pool_with(.max_size = 1, .queue = WEFT_QUEUE_SYNCHRONOUS,
                                    .rejection.policy = WEFT_REJECT_BLOCK);
    crowd *submitters = crowd_start(pool, (crowd_plan){.tasks_each = 100});
    crowd_join(submitters);
    terminate(pool);
    assert_equal(crowd_audit(submitters).ran, 100 * CROWD_THREADS);
    weft_close(pool);
}

TEST(discard_oldest_drops_the_new_task_where_none_waits)
{
    gate hold = {};
    probe task = {};
    weft_executor *pool =
        held_pool((weft_pool_config){.queue = WEFT_QUEUE_SYNCHRONOUS,
                                     .rejection.policy = WEFT_REJECT_DISCARD_OLDEST},
                  &hold);
    assert_equal(finish(submit_probe(pool, &task)), WEFT_REJECTED);
    assert_dropped(&task);
    assert_counts(pool, .active = 1, .dropped = 1, .rejected = 1);
    gate_open(&hold);
    weft_close(pool);
}

TEST(follow_on_work_waits_beside_a_synchronous_queue)
{
    gate hold = {};
    probe stage = {};
    weft_executor *pool = held_pool((weft_pool_config){.queue = WEFT_QUEUE_SYNCHRONOUS}, &hold);
    weft_future *settled = nullptr;
    assert_ok(weft_future_all(nullptr, 0, &settled));
    weft_future *next = then(settled, stage_of(&stage, pool));
    assert_equal(weft_future_wait(next, MOMENT, nullptr), WEFT_TIMEOUT);
    weft_shutdown(pool);
    gate_open(&hold);
    assert_ok(finish(next));
    weft_future_release(settled);
    weft_close(pool);
}

TEST(discard_oldest_passes_over_a_cancelled_task)
{
    gate hold = {};
    weft_executor *pool = held_pool(
        (weft_pool_config){.queue_capacity = 2, .rejection.policy = WEFT_REJECT_DISCARD_OLDEST},
        &hold);
    weft_future *first = nullptr;
    assert_ok(submit_number(pool, 1, 0, &first));
    assert_ok(submit_number(pool, 2, 0, nullptr));
    assert_true(weft_future_cancel(first, false));
    assert_ok(submit_number(pool, 3, 0, nullptr));
    assert_ok(submit_number(pool, 4, 0, nullptr));
    assert_counts(pool, .queued = 2, .active = 1, .dropped = 2, .rejected = 1);
    assert_equal(finish(first), WEFT_CANCELLED);
    assert_runs_in_order(pool, &hold, 3, 4);
}

/* ---- Priority */

static int priority_of(int number)
{
    static const int extremes[] = {INT32_MIN, INT32_MAX, -1, 0};
    return number % 7 < 4 ? extremes[number % 7] : number * 7919 % 13 - 6;
}

TEST(priority_queue_runs_higher_first_and_equals_in_arrival_order)
{
    static weft_future *futures[MOST];
    gate hold = {};
    weft_executor *pool = held_pool((weft_pool_config){.queue = WEFT_QUEUE_PRIORITY}, &hold);
    for (int n = 0; n < MOST; n++)
        assert_ok(submit_number(pool, n, priority_of(n), n % 3 ? nullptr : &futures[n]));
    for (int n = 0; n < MOST; n += 3) {
        assert_true(n % 2 || weft_future_cancel(futures[n], false));
        weft_future_release(futures[n]);
    }
    gate_open(&hold);
    weft_close(pool);
    assert_equal(order_length, MOST - MOST / 6);
    for (int i = 1; i < order_length; i++) {
        int earlier = priority_of(order[i - 1]), later = priority_of(order[i]);
        assert_true(earlier > later || (earlier == later && order[i - 1] < order[i]));
    }
}

TEST(discard_oldest_drops_the_least_urgent_of_a_priority_queue)
{
    static const int priorities[] = {5, 1, 9, 3, 7, 8};
    gate hold = {};
    weft_executor *pool =
        held_pool((weft_pool_config){.queue = WEFT_QUEUE_PRIORITY,
                                     .queue_capacity = 4,
                                     .rejection.policy = WEFT_REJECT_DISCARD_OLDEST},
                  &hold);
    for (size_t i = 0; i < COUNT_OF(priorities); i++)
        assert_ok(submit_number(pool, priorities[i], priorities[i], nullptr));
    assert_counts(pool, .queued = 4, .active = 1, .dropped = 2, .rejected = 2);
    assert_runs_in_order(pool, &hold, 9, 8, 7, 5);
}

static bool take_number(const weft_task *task, void *)
{
    return note_number(task->arg) == 0;
}

TEST(shutdown_now_hands_back_in_priority_order)
{
    gate hold = {};
    weft_executor *pool = held_pool((weft_pool_config){.queue = WEFT_QUEUE_PRIORITY}, &hold);
    for (int n = 0; n < 6; n++)
        assert_ok(submit_number(pool, n, n % 3, nullptr));
    assert_equal(weft_shutdown_now(pool, take_number, nullptr), 6);
    assert_runs_in_order(pool, &hold, 2, 5, 1, 4, 0, 3);
}

/* ---- Custom */

static weft_executor *held_on_ring(job_ring *ring, size_t capacity, gate *hold)
{
    *ring = (job_ring){.capacity = capacity, .newest_first = true};
    return held_pool((weft_pool_config){.queue = WEFT_QUEUE_CUSTOM, .custom_queue = queue_of(ring)},
                     hold);
}

TEST(custom_queue_decides_the_order_and_when_it_is_full)
{
    job_ring ring;
    gate hold = {};
    weft_executor *pool = held_on_ring(&ring, 3, &hold);
    for (int n = 1; n <= 4; n++)
        assert_equal(submit_number(pool, n, 0, nullptr), n <= 3 ? 0 : WEFT_REJECTED);
    assert_runs_in_order(pool, &hold, 3, 2, 1);
}

TEST(cancelled_task_keeps_its_place_in_a_custom_queue)
{
    job_ring ring;
    gate hold = {};
    weft_executor *pool = held_on_ring(&ring, 2, &hold);
    weft_future *future = nullptr;
    assert_ok(submit_number(pool, 1, 0, &future));
    assert_ok(submit_number(pool, 2, 0, nullptr));
    assert_true(weft_future_cancel(future, false));
    assert_equal(finish(future), WEFT_CANCELLED);
    assert_equal(submit_number(pool, 3, 0, nullptr), WEFT_REJECTED);
    assert_runs_in_order(pool, &hold, 2);
    assert_equal(latch_count(&ring.pops), latch_count(&ring.pushes));
}

TEST(shutdown_now_pops_every_job_of_a_custom_queue)
{
    job_ring ring;
    gate hold = {};
    weft_executor *pool = held_on_ring(&ring, 0, &hold);
    for (int n = 1; n <= 3; n++)
        assert_ok(submit_number(pool, n, 0, nullptr));
    assert_equal(weft_shutdown_now(pool, take_number, nullptr), 3);
    assert_runs_in_order(pool, &hold, 3, 2, 1);
    assert_equal(latch_count(&ring.pops), latch_count(&ring.pushes));
}

/* Writes down the priority of each task that it is shown, and has no room for any. */
static bool note_and_refuse(weft_job *, const weft_task *task, void *)
{
    order[order_length++] = task->fn == note_number ? task->priority : -1;
    return false;
}

TEST(custom_queue_sees_the_users_tasks_and_none_of_the_librarys)
{
    static job_ring empty;
    gate hold = {};
    weft_pool_config config = {.queue = WEFT_QUEUE_CUSTOM, .custom_queue = queue_of(&empty)};
    config.custom_queue.push = note_and_refuse;
    weft_executor *pool = held_pool(config, &hold), *serial = weft_serial_new(pool);
    assert_equal(submit_number(pool, 0, 42, nullptr), WEFT_REJECTED);
    assert_true(order_length > 0 && order[0] == 42);
    order_length = 0;
    assert_ok(submit_number(serial, 43, 0, nullptr));
    assert_runs_in_order(pool, &hold, 43);
    weft_close(serial);
}

TEST(custom_queue_is_asked_once_before_the_pool_grows)
{
    static job_ring empty;
    gate hold = {};
    weft_pool_config config = {
        .max_size = 3, .queue = WEFT_QUEUE_CUSTOM, .custom_queue = queue_of(&empty)};
    config.custom_queue.push = note_and_refuse;
    weft_executor *pool = held_pool(config, &hold);
    assert_ok(weft_execute(pool, gate_task, &hold));
    assert_equal(order_length, 1);
    weft_task task = {.fn = gate_task, .arg = &hold};
    weft_future *future = nullptr;
    assert_ok(weft_measure(pool, true));
    assert_ok(weft_submit_task(pool, &task, &future));
    assert_equal(order_length, 2);
    gate_open(&hold);
    assert_ok(finish(future));
    weft_close(pool);
}
