/* Interrupts, and the waits that they end. */
#include "support/support.h"

#include <poll.h>

/* Things to wait for that do not happen. */
typedef struct {
    weft_executor *busy;
    weft_future *pending;
    weft_completions *empty;
    int which;
    latch started;
} endless;

enum { ENDLESS_WAITS = 9 };

static int wait_for_descriptor(void)
{
    struct pollfd watched = {.fd = weft_interrupt_fd(), .events = POLLIN};
    return poll(&watched, 1, -1) == 1 ? WEFT_INTERRUPTED : TASK_ERROR;
}

static int wait_once(endless *self)
{
    weft_future *taken = nullptr;
    switch (self->which) {
    case 0:
        return weft_sleep(WEFT_DAY);
    case 1:
        return weft_future_wait(self->pending, WEFT_FOREVER, nullptr);
    case 2:
        return weft_future_wait(self->pending, WEFT_DAY, nullptr);
    case 3:
        return weft_await_idle(self->busy, WEFT_FOREVER);
    case 4:
        return weft_await_termination(self->busy, WEFT_FOREVER);
    case 5:
        return weft_completions_take(self->empty, WEFT_FOREVER, &taken);
    case 6:
        return weft_invoke(self->busy, idle_task, nullptr);
    case 7:
        return weft_invoke_any(self->busy, &(weft_task){.fn = idle_task}, 1, WEFT_DAY, &(size_t){});
    default:
        return wait_for_descriptor();
    }
}

static int wait_twice(void *an_endless)
{
    endless *self = an_endless;
    latch_signal(&self->started);
    int first = wait_once(self);
    return first == wait_once(self) && weft_interrupted() ? first : TASK_ERROR;
}

TEST(interrupt_ends_each_wait_and_no_wait_clears_it)
{
    gate hold = {};
    endless waits = {.busy = pool_with(.core_size = 1), .empty = weft_completions_new()};
    occupy(waits.busy, 1, &hold);
    waits.pending = submit(waits.busy, idle_task, nullptr);
    for (int round = 0; round < 4 * ENDLESS_WAITS; round++) {
        weft_executor *pool = pool_with(.core_size = 1);
        waits.which = round % ENDLESS_WAITS;
        weft_future *waiter = submit(pool, wait_twice, &waits);
        assert_true(latch_await(&waits.started, round + 1));
        if (round < ENDLESS_WAITS)
            nap(MOMENT);
        weft_shutdown_now(pool, nullptr, nullptr);
        assert_equal(finish(waiter), WEFT_INTERRUPTED);
        weft_close(pool);
    }
    assert_equal(stats_of(waits.busy).queued, 1);
    gate_open(&hold);
    assert_ok(finish(waits.pending));
    weft_completions_free(waits.empty);
    weft_close(waits.busy);
}

static int join_then_wait(void *a_future)
{
    int outcome = weft_future_join(a_future);
    return weft_interrupted() && waiting_task(a_future) == outcome ? outcome : OTHER_ERROR;
}

TEST(join_and_a_settled_future_are_deaf_to_interruption)
{
    weft_executor *pool = pool_with(.core_size = 1);
    weft_future *future = nullptr;
    weft_promise *promise = weft_promise_new(nullptr, nullptr, &future);
    weft_future *joiner = submit(pool, join_then_wait, future);
    assert_eventually(weft_future_poll(joiner) == WEFT_FUTURE_RUNNING);
    weft_shutdown_now(pool, nullptr, nullptr);
    assert_equal(weft_future_wait(joiner, MOMENT, nullptr), WEFT_TIMEOUT);
    weft_promise_settle(promise, TASK_ERROR);
    assert_equal(finish(joiner), TASK_ERROR);
    weft_future_release(future);
    weft_close(pool);
}

static int close_executor(void *ex)
{
    weft_close(ex);
    return weft_interrupted() ? WEFT_INTERRUPTED : 0;
}

TEST(interrupted_close_drops_the_queue_but_waits_for_the_running_task)
{
    weft_executor *closed = pool_with(.core_size = 1), *closers = pool_with(.core_size = 1);
    gate hold = {};
    occupy(closed, 1, &hold);
    weft_future *queued = submit(closed, idle_task, nullptr);
    weft_future *closer = submit(closers, close_executor, closed);
    assert_eventually(weft_future_poll(closer) == WEFT_FUTURE_RUNNING);
    weft_shutdown_now(closers, nullptr, nullptr);
    assert_equal(finish(queued), WEFT_CANCELLED);
    assert_equal(weft_future_wait(closer, MOMENT, nullptr), WEFT_TIMEOUT);
    gate_open(&hold);
    assert_equal(finish(closer), WEFT_INTERRUPTED);
    weft_close(closers);
}

TEST(outside_a_task_nothing_is_interrupted_and_sleep_is_a_sleep)
{
    assert_false(weft_interrupted());
    assert_equal(weft_interrupt_fd(), -1);
    assert_null(weft_current());
    assert_ok(weft_sleep(0));
    assert_ok(weft_sleep(INT64_MIN));
    int64_t start = clock_ns();
    assert_ok(weft_sleep(MOMENT));
    assert_true(clock_ns() - start >= MOMENT);
}

static int sleep_for_ever(void *started)
{
    latch_signal(started);
    return weft_sleep(WEFT_FOREVER) == WEFT_INTERRUPTED ? 0 : TASK_ERROR;
}

/* A task that slipped past both the queue's sweep and the interrupt would sleep for ever. */
TEST(task_that_starts_during_shutdown_now_is_interrupted)
{
    for (int round = 0; round < 8 * RACE_ROUNDS; round++) {
        weft_executor *pool = pool_with(.core_size = 2);
        latch started = {};
        if (round % 2)
            assert_ok(weft_prestart(pool, 2, nullptr));
        for (int i = 0; i < 3; i++)
            assert_ok(weft_execute(pool, sleep_for_ever, &started));
        size_t dropped = weft_shutdown_now(pool, nullptr, nullptr);
        assert_ok(weft_await_termination(pool, PATIENCE));
        assert_equal(latch_count(&started) + (int)dropped, 3);
        weft_close(pool);
    }
}

TEST(cancel_against_the_start_of_a_sleep)
{
    weft_executor *pool = pool_with(.core_size = 1);
    for (int i = 0; i < 40 * RACE_ROUNDS; i++) {
        latch started = {};
        weft_future *future = submit(pool, sleep_for_ever, &started);
        (void)weft_future_wait(future, i % 32 * 100, nullptr);
        assert_true(weft_future_cancel(future, true));
        assert_equal(finish(future), WEFT_CANCELLED);
    }
    weft_close(pool);
}
