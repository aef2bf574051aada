/* Tasks that a fork-join pool's workers submit, which go to their own deques. */
#include "shapes.h"

typedef struct {
    probe children[200];
    gate *then_wait_at;
} brood;

static int submit_brood(void *arg)
{
    brood *self = arg;
    for (size_t i = 0; i < COUNT_OF(self->children); i++) {
        weft_task task = task_of(&self->children[i]);
        int error = weft_submit_task(weft_current(), &task, nullptr);
        if (error)
            return error;
    }
    return self->then_wait_at ? gate_task(self->then_wait_at) : 0;
}

TEST(worker_takes_its_newest_task_first_or_with_fifo_its_oldest)
{
    for (int fifo = 0; fifo < 2; fifo++) {
        weft_executor *ex = forkjoin_with(.parallelism = 1, .fifo = fifo, .queue_capacity = 1);
        brood own = {};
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
    gate stuck = {};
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
    gate stuck = {};
    brood own = {.then_wait_at = &stuck};
    assert_ok(weft_execute(ex, submit_brood, &own));
    assert_true(gate_await(&stuck, 1));
    assert_counts(ex, .queued = 200, .active = 1);
    assert_equal(weft_shutdown_now(ex, nullptr, nullptr), 200);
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
    pthread_exit(nullptr);
}

TEST(tasks_of_a_worker_that_dies_still_run)
{
    weft_executor *ex = forkjoin_with(.parallelism = 1);
    brood own = {};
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
    latch stop = {};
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
    weft_future *future = nullptr;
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
    weft_future *oldest, *window[WINDOW] = {};
    uint64_t seed = 1;
    size_t before = 0;
    int error = weft_submit(weft_current(), idle_task, nullptr, &oldest);
    for (size_t i = 0; i < TASKS + WINDOW && !error; i++) {
        weft_future **slot = &window[i < TASKS ? next_random(&seed) % WINDOW : i - TASKS];
        error = *slot ? weft_future_join(*slot) : 0;
        weft_future_release(*slot);
        if (i < TASKS && !error)
            error = weft_submit(weft_current(), idle_task, nullptr, slot);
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
    assert_true(growth < 100'000);
    weft_close(ex);
}

TEST(task_cancelled_in_a_deque_never_runs)
{
    weft_executor *ex = forkjoin_with(.parallelism = 1);
    probe cancelled = {};
    assert_equal(weft_invoke(ex, cancel_own_task, &cancelled), WEFT_CANCELLED);
    assert_dropped(&cancelled);
    weft_close(ex);
}
