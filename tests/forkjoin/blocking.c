/* Blocking sections, and the spares that stand in during them. */
#include "shapes.h"

static int block_at_gate(void *a_gate)
{
    weft_blocking_begin();
    weft_blocking_begin(); /* nested: still one spare */
    weft_blocking_end();
    gate_task(a_gate);
    weft_blocking_end();
    return 0;
}

TEST(spares_stand_in_for_blocked_workers_up_to_the_cap)
{
    weft_executor *ex = forkjoin_with(.parallelism = 2, .max_spares = 3);
    gate blocked = {};
    for (int i = 0; i < 8; i++)
        assert_ok(weft_execute(ex, block_at_gate, &blocked));
    assert_true(gate_await(&blocked, 5));
    nap(5 * MOMENT);
    assert_equal(latch_count(&blocked.entered), 5);
    assert_equal(limits_of(ex).core_size, 2);
    gate_open(&blocked);
    drain(ex);
    assert_counts(ex, .completed = 8);
    assert_equal(stats_of(ex).largest_pool_size, 5);

    gate unannounced = {};
    for (int i = 0; i < 4; i++)
        assert_ok(weft_execute(ex, gate_task, &unannounced));
    assert_true(gate_await(&unannounced, 2));
    nap(5 * MOMENT);
    assert_equal(latch_count(&unannounced.entered), 2);
    gate_open(&unannounced);
    weft_close(ex);
}

static void count_thread(int, void *a_latch)
{
    latch_signal(a_latch);
}

static int wait_for_a_spare(void *unused)
{
    weft_blocking_begin();
    int outcome = submit_and_spin(unused);
    weft_blocking_end();
    return outcome;
}

TEST(spare_threads_are_reused_and_then_leave)
{
    latch started = {}, exited = {};
    weft_executor *ex =
        forkjoin_with(.parallelism = 1, .threads = {.on_start = count_thread, .ctx = &started});
    for (int round = 0; round < 300; round++)
        assert_ok(weft_invoke(ex, wait_for_a_spare, nullptr));
    assert_between(latch_count(&started), 2, 100);
    weft_close(ex);

    ex = forkjoin_with(.parallelism = 1, .threads = {.on_exit = count_thread, .ctx = &exited});
    assert_ok(weft_invoke(ex, wait_for_a_spare, nullptr));
    assert_true(latch_await(&exited, 1));
    assert_eventually(stats_of(ex).pool_size == 1);
    weft_close(ex);
}

static int meet_while_blocking(void *a_meeting)
{
    weft_blocking_begin();
    int outcome = meet_task(a_meeting);
    weft_blocking_end();
    return outcome;
}

static int join_blocking_halves(void *a_meeting)
{
    return weft_join(meet_while_blocking, a_meeting, meet_while_blocking, a_meeting);
}

TEST(spare_takes_the_forks_of_a_blocked_worker)
{
    weft_executor *ex = forkjoin_with(.parallelism = 1);
    for (int round = 0; round < 20; round++)
        assert_ok(weft_invoke(ex, join_blocking_halves, &(meeting){.size = 2}));
    weft_close(ex);
}

static int meet_and_leave_a_task(void *a_meeting)
{
    int outcome = meet_while_blocking(a_meeting);
    return outcome ? outcome : weft_execute(weft_current(), idle_task, nullptr);
}

TEST(crowd_of_spares_that_has_left_loses_no_task_and_no_count)
{
    enum { CROWD = 24 };
    weft_executor *ex = forkjoin_with(.parallelism = 2);
    for (int round = 1; round <= 3; round++) {
        meeting all = {.size = CROWD};
        for (int i = 0; i < CROWD; i++)
            assert_ok(weft_execute(ex, meet_and_leave_a_task, &all));
        drain(ex);
        assert_eventually(stats_of(ex).pool_size <= 2);
        assert_counts(ex, .completed = round * 2 * CROWD);
    }
    weft_close(ex);
}

enum { SPARES_IN_TURN = 60 };

typedef struct {
    pthread_t ids[2 * SPARES_IN_TURN + 1];
    int count;
    pthread_mutex_t lock;
} thread_ids;

static void note_id(int, void *some_ids)
{
    thread_ids *seen = some_ids;
    pthread_mutex_lock(&seen->lock);
    int i = 0;
    while (i < seen->count && !pthread_equal(seen->ids[i], pthread_self()))
        i++;
    if (i == seen->count && i < (int)COUNT_OF(seen->ids))
        seen->ids[seen->count++] = pthread_self();
    pthread_mutex_unlock(&seen->lock);
}

static int use_spares_once_closing(void *)
{
    weft_executor *ex = weft_current();
    for (poller waiting = {}; weft_get_state(ex) == WEFT_STATE_RUNNING;)
        if (!poller_pause(&waiting))
            return TASK_ERROR;
    int threads = thread_count();
    for (int round = 0; round < SPARES_IN_TURN; round++) {
        if (join_blocking_halves(&(meeting){.size = 2}))
            return TASK_ERROR;
        weft_limits limits; /* setting them wakes an idle spare, which leaves */
        if (weft_get_limits(ex, &limits) || weft_set_limits(ex, &limits))
            return TASK_ERROR;
        /* Each leaver joins the one before, so they would queue behind one that is slow to end. */
        for (poller waiting = {}; thread_count() > threads;)
            if (!poller_pause(&waiting))
                return TASK_ERROR;
    }
    return 0;
}

/* Until it is joined, a thread keeps its stack, and so its id. */
TEST(spares_that_leave_during_a_close_do_not_pile_up)
{
    thread_ids seen = {.lock = PTHREAD_MUTEX_INITIALIZER};
    weft_executor *ex =
        forkjoin_with(.parallelism = 1, .threads = {.on_start = note_id, .ctx = &seen});
    weft_future *future = submit(ex, use_spares_once_closing, nullptr);
    weft_close(ex);
    assert_ok(finish(future));
    assert_between(seen.count, 2, SPARES_IN_TURN / 2);
}

TEST(blocking_calls_do_nothing_off_a_forkjoin_worker)
{
    gate blocked = {};
    weft_blocking_end();
    weft_executor *ex = pool_with(.core_size = 1);
    assert_ok(weft_execute(ex, block_at_gate, &blocked));
    assert_ok(weft_execute(ex, block_at_gate, &blocked));
    assert_true(gate_await(&blocked, 1));
    nap(MOMENT);
    assert_equal(stats_of(ex).pool_size, 1);
    gate_open(&blocked);
    assert_ok(block_at_gate(&blocked));
    weft_close(ex);
}
