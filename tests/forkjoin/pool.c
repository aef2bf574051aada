/* The fork-join pool as an executor. tests/contract covers what it shares with the other kinds. */
#include "shapes.h"

#include <errno.h>
#include <sched.h>
#include <sys/wait.h>
#include <unistd.h>

TEST(new_pool_is_idle_and_has_no_threads)
{
    weft_executor *ex = weft_forkjoin_new(NULL);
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
        assert_ok(weft_invoke(ex, idle_task, NULL));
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

static int loop_to_meet(void *a_meeting)
{
    return weft_parallel_for(NULL, 0, (size_t)((meeting *)a_meeting)->size, 1, meet_range,
                             a_meeting);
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
        helper waiter = {0};
        helper_start(&waiter, await_idle_often, ex);
        for (int i = 0; i < 5 * round; i++)
            assert_ok(weft_parallel_for(ex, 0, 2, 1, count_range, &covered));
        assert_ok(helper_join(&waiter));
    }
    weft_close(ex);
}

/* ---- Tasks that workers submit. */

typedef struct {
    probe children[200];
    gate *then_wait_at;
} brood;

static int submit_brood(void *arg)
{
    brood *self = arg;
    for (size_t i = 0; i < COUNT_OF(self->children); i++) {
        weft_task task = task_of(&self->children[i]);
        int error = weft_submit_task(weft_current(), &task, NULL);
        if (error)
            return error;
    }
    return self->then_wait_at ? gate_task(self->then_wait_at) : 0;
}

TEST(worker_takes_its_newest_task_first_or_with_fifo_its_oldest)
{
    for (int fifo = 0; fifo < 2; fifo++) {
        weft_executor *ex = forkjoin_with(.parallelism = 1, .fifo = fifo, .queue_capacity = 1);
        brood own = {0};
        assert_ok(weft_invoke(ex, submit_brood, &own));
        drain(ex);
        for (size_t i = 1; i < COUNT_OF(own.children); i++)
            assert_equal(own.children[i].turn > own.children[i - 1].turn, fifo);
        assert_counts(ex, .completed = 201);
        weft_close(ex);
    }
}

TEST(thief_takes_the_oldest_tasks_of_a_stuck_worker)
{
    weft_executor *ex = forkjoin_with(.parallelism = 2);
    gate stuck = {0};
    brood own = {.then_wait_at = &stuck};
    assert_ok(weft_execute(ex, submit_brood, &own));
    for (size_t i = 0; i < COUNT_OF(own.children); i++) {
        assert_ran(&own.children[i]);
        assert_true(i == 0 || own.children[i].turn > own.children[i - 1].turn);
    }
    assert_equal(stats_of(ex).steal_count, 200);
    gate_open(&stuck);
    weft_close(ex);
}

TEST(shutdown_now_drops_what_workers_submitted)
{
    weft_executor *ex = forkjoin_with(.parallelism = 1);
    gate stuck = {0};
    brood own = {.then_wait_at = &stuck};
    assert_ok(weft_execute(ex, submit_brood, &own));
    assert_true(gate_await(&stuck, 1));
    assert_counts(ex, .queued = 200, .active = 1);
    assert_equal(weft_shutdown_now(ex, NULL, NULL), 200);
    for (size_t i = 0; i < COUNT_OF(own.children); i++)
        assert_dropped(&own.children[i]);
    gate_open(&stuck);
    terminate(ex);
    assert_counts(ex, .completed = 1, .dropped = 200);
    weft_close(ex);
}

static int submit_brood_and_exit(void *arg)
{
    submit_brood(arg);
    pthread_exit(NULL);
}

TEST(tasks_of_a_worker_that_dies_still_run)
{
    weft_executor *ex = forkjoin_with(.parallelism = 1);
    brood own = {0};
    assert_equal(finish(submit(ex, submit_brood_and_exit, &own)), WEFT_THREAD_DIED);
    for (size_t i = 0; i < COUNT_OF(own.children); i++)
        assert_ran(&own.children[i]);
    weft_close(ex);
}

static int resubmit_until_signalled(void *a_latch)
{
    return latch_count(a_latch) ? 0
                                : weft_execute(weft_current(), resubmit_until_signalled, a_latch);
}

TEST(task_that_resubmits_itself_does_not_starve_outside_tasks)
{
    weft_executor *ex = forkjoin_with(.parallelism = 1);
    latch stop = {0};
    assert_ok(weft_invoke(ex, resubmit_until_signalled, &stop));
    assert_ok(weft_execute(ex, count_task, &stop));
    drain(ex);
    weft_close(ex);
}

static int fib_by_futures(void *arg)
{
    fib_call *call = arg;
    call->value = call->n;
    if (call->n < 2)
        return 0;
    fib_call parts[] = {{call->n - 1, 0}, {call->n - 2, 0}};
    weft_future *futures[2];
    for (int i = 0; i < 2; i++)
        if (weft_submit(weft_current(), fib_by_futures, &parts[i], &futures[i]) != 0)
            return TASK_ERROR;
    int outcome = 0;
    for (int i = 0; i < 2; i++) {
        weft_future *next = futures[(i + call->n / 2) % 2]; /* oldest first, or newest */
        outcome |= weft_future_join(next);
        weft_future_release(next);
    }
    call->value = parts[0].value + parts[1].value;
    return outcome;
}

static int fib_by_futures_in_little_memory(void *arg)
{
    size_t before = heap_in_use();
    int outcome = fib_by_futures(arg);
    return heap_in_use() < before + (1 << 20) ? outcome : OTHER_ERROR;
}

TEST(futures_are_joined_in_any_order_at_any_parallelism)
{
    for (int variant = 0; variant < 6; variant++) {
        weft_executor *ex = forkjoin_with(.parallelism = 1 + variant / 2, .fifo = variant % 2);
        fib_call call = {SANITIZED ? 17 : 23, 0};
        assert_ok(weft_invoke(ex, fib_by_futures_in_little_memory, &call));
        assert_equal(call.value, fib_by_loop(call.n));
        drain(ex);
        assert_counts(ex, .completed = (int)(2 * fib_by_loop(call.n + 1) - 1));
        weft_close(ex);
    }
}

static int cancel_own_task(void *a_probe)
{
    weft_task task = task_of(a_probe);
    weft_future *future = NULL;
    weft_submit_task(weft_current(), &task, &future);
    weft_future_cancel(future, false);
    int outcome = weft_future_join(future);
    weft_future_release(future);
    return outcome;
}

/* Keeps a window of tasks queued behind one that it joins last, and joins those in any order. */
static int slide_window(void *growth)
{
    enum { WINDOW = 40, TASKS = 50000 };
    weft_future *oldest, *window[WINDOW] = {0};
    uint64_t seed = 1;
    size_t before = 0;
    int error = weft_submit(weft_current(), idle_task, NULL, &oldest);
    for (size_t i = 0; i < TASKS + WINDOW && !error; i++) {
        weft_future **slot = &window[i < TASKS ? next_random(&seed) % WINDOW : i - TASKS];
        error = *slot ? weft_future_join(*slot) : 0;
        weft_future_release(*slot);
        if (i < TASKS && !error)
            error = weft_submit(weft_current(), idle_task, NULL, slot);
        if (i == TASKS / 10)
            before = heap_in_use();
        if (i == TASKS - 1)
            *(ptrdiff_t *)growth = (ptrdiff_t)(heap_in_use() - before);
    }
    weft_future_release(oldest);
    return error;
}

TEST(deque_does_not_grow_behind_a_task_that_stays)
{
    weft_executor *ex = forkjoin_with(.parallelism = 1);
    ptrdiff_t growth = 0;
    assert_ok(weft_invoke(ex, slide_window, &growth));
    assert_true(growth < 100000);
    weft_close(ex);
}

TEST(task_cancelled_in_a_deque_never_runs)
{
    weft_executor *ex = forkjoin_with(.parallelism = 1);
    probe cancelled = {0};
    assert_equal(weft_invoke(ex, cancel_own_task, &cancelled), WEFT_CANCELLED);
    assert_dropped(&cancelled);
    weft_close(ex);
}

static int submit_and_spin(void *unused)
{
    (void)unused;
    latch ran = {0};
    int error = weft_execute(weft_current(), count_task, &ran);
    return error || latch_await(&ran, 1) ? error : WEFT_TIMEOUT;
}

TEST(no_wake_up_is_lost_as_the_other_worker_goes_idle)
{
    weft_executor *ex = forkjoin_with(.parallelism = 2);
    for (int round = 0; round < 1000; round++) {
        assert_ok(
            weft_invoke(ex, round % 2 ? submit_and_spin : loop_to_meet, &(meeting){.size = 2}));
        for (int64_t until = clock_ns() + 100 * round; clock_ns() < until;)
            sched_yield();
    }
    weft_close(ex);
}

static int fork_after_shutdown(void *a_gate)
{
    gate_task(a_gate);
    if (weft_execute(weft_current(), idle_task, NULL) != WEFT_SHUTDOWN)
        return TASK_ERROR;
    return loop_to_meet(&(meeting){.size = 3});
}

TEST(after_shutdown_a_task_may_fork_in_parallel_but_not_submit)
{
    weft_executor *ex = forkjoin_with(.parallelism = 3);
    gate held = {0};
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

/* ---- Blocking. */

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
    gate blocked = {0};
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

    gate unannounced = {0};
    for (int i = 0; i < 4; i++)
        assert_ok(weft_execute(ex, gate_task, &unannounced));
    assert_true(gate_await(&unannounced, 2));
    nap(5 * MOMENT);
    assert_equal(latch_count(&unannounced.entered), 2);
    gate_open(&unannounced);
    weft_close(ex);
}

static void count_thread(int number, void *a_latch)
{
    (void)number;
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
    latch started = {0}, exited = {0};
    weft_executor *ex =
        forkjoin_with(.parallelism = 1, .threads = {.on_start = count_thread, .ctx = &started});
    for (int round = 0; round < 300; round++)
        assert_ok(weft_invoke(ex, wait_for_a_spare, NULL));
    assert_between(latch_count(&started), 2, 100);
    weft_close(ex);

    ex = forkjoin_with(.parallelism = 1, .threads = {.on_exit = count_thread, .ctx = &exited});
    assert_ok(weft_invoke(ex, wait_for_a_spare, NULL));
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

enum { SPARES_IN_TURN = 60 };

typedef struct {
    pthread_t ids[2 * SPARES_IN_TURN + 1];
    int count;
    pthread_mutex_t lock;
} thread_ids;

static void note_id(int number, void *some_ids)
{
    (void)number;
    thread_ids *seen = some_ids;
    pthread_mutex_lock(&seen->lock);
    int i = 0;
    while (i < seen->count && !pthread_equal(seen->ids[i], pthread_self()))
        i++;
    if (i == seen->count && i < (int)COUNT_OF(seen->ids))
        seen->ids[seen->count++] = pthread_self();
    pthread_mutex_unlock(&seen->lock);
}

static int use_spares_once_closing(void *unused)
{
    (void)unused;
    weft_executor *ex = weft_current();
    poller patience = {0};
    while (weft_get_state(ex) == WEFT_STATE_RUNNING && poller_pause(&patience)) {
    }
    for (int round = 0; round < SPARES_IN_TURN; round++) {
        if (join_blocking_halves(&(meeting){.size = 2}))
            return TASK_ERROR;
        weft_limits limits; /* setting them wakes an idle spare, which leaves */
        weft_stats stats;
        if (weft_get_limits(ex, &limits) || weft_set_limits(ex, &limits))
            return TASK_ERROR;
        while (weft_get_stats(ex, &stats) == 0 && stats.pool_size > 1)
            if (!poller_pause(&patience))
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
    weft_future *future = submit(ex, use_spares_once_closing, NULL);
    weft_close(ex);
    assert_ok(finish(future));
    assert_between(seen.count, 2, SPARES_IN_TURN / 2);
}

TEST(blocking_calls_do_nothing_off_a_forkjoin_worker)
{
    gate blocked = {0};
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

/* ---- The common pool. */

TEST(common_pool_ignores_shutdown_and_close)
{
    weft_executor *common = weft_common_pool();
    assert_equal(limits_of(common).core_size, weft_cpu_count() > 1 ? weft_cpu_count() - 1 : 1);
    weft_shutdown(common);
    assert_equal(weft_shutdown_now(common, NULL, NULL), 0);
    weft_detach(common);
    weft_close(common);
    assert_ptr_equal(weft_common_pool(), common);
    assert_equal(weft_get_state(common), WEFT_STATE_RUNNING);
    assert_ok(weft_invoke(common, idle_task, NULL));
    assert_equal(weft_await_termination(common, MOMENT), WEFT_TIMEOUT);
}

#if !THREAD_SANITIZED /* which cannot start threads after a fork */
static bool works_after_fork(weft_executor *inherited, weft_executor *old_common)
{
    atomic_size_t covered = 0;
    return weft_parallel_for(inherited, 0, 9, 0, count_range, &covered) == WEFT_FORKED &&
           weft_execute(old_common, idle_task, NULL) == WEFT_FORKED &&
           weft_common_pool() != old_common && fib_by_joins(15) == fib_by_loop(15) &&
           loop_to_meet(&(meeting){.size = 2}) == 0;
}

TEST(forked_child_gets_a_new_common_pool)
{
    weft_executor *ex = forkjoin_with(.parallelism = 2), *common = weft_common_pool();
    assert_ok(loop_to_meet(&(meeting){.size = 2}));
    drain(common);
    pid_t child = fork();
    if (child == 0)
        _exit(works_after_fork(ex, common) ? 0 : 1);
    int status = -1;
    assert_equal(waitpid(child, &status, 0), child);
    assert_equal(status, 0);
    weft_close(ex);
}
#endif

static void join_on_exit(int number, void *exits)
{
    (void)number;
    fib_by_joins(20);
    latch_signal(exits);
}

TEST(join_in_a_leaving_worker_brings_no_new_one)
{
    latch exits = {0};
    weft_executor *ex =
        forkjoin_with(.parallelism = 1, .threads = {.on_exit = join_on_exit, .ctx = &exits});
    assert_ok(weft_invoke(ex, idle_task, NULL));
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
    latch tries = {0};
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
    latch tries = {0};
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
