/* A worker that waits for any one of several futures, whose work only it is free to run. */
#include "support/fixtures.h"

typedef enum { PLAIN, STAGE, SERIAL, WAYS } way;

typedef struct {
    way way;
    bool completions; /* it waits on a completion set rather than on weft_future_any */
    weft_executor *serial;
} choice;

static int pass(weft_future *, void *)
{
    return 0;
}

static int queue_work(const choice *self, weft_future **future)
{
    weft_executor *ex = weft_current();
    if (self->way != STAGE)
        return weft_submit(self->way == SERIAL ? self->serial : ex, idle_task, nullptr, future);
    weft_future *source = nullptr;
    int error = weft_submit(ex, idle_task, nullptr, &source);
    if (!error)
        error = weft_future_then(source, &(weft_stage){.fn = pass, .run_on = ex}, future);
    weft_future_release(source);
    return error;
}

static int await_either(const choice *self, weft_future *const futures[2])
{
    weft_future *first = nullptr;
    weft_completions *set = weft_completions_new();
    int error = self->completions
                    ? weft_completions_add(set, futures[0]) | weft_completions_add(set, futures[1])
                    : weft_future_any(futures, 2, &first);
    if (!error && self->completions)
        error = weft_completions_take(set, WEFT_FOREVER, &first);
    if (!error)
        error = weft_future_join(first);
    weft_future_release(first);
    weft_completions_free(set);
    return error;
}

static int choose(void *a_choice)
{
    weft_future *futures[2] = {};
    int error = queue_work(a_choice, &futures[0]);
    if (!error)
        error = queue_work(a_choice, &futures[1]);
    if (!error)
        error = await_either(a_choice, futures);
    weft_future_release(futures[0]);
    weft_future_release(futures[1]);
    return error;
}

static void check_every_choice(bool ordered, int outcome)
{
    weft_executor *pool = pool_with(.core_size = 1, .ordered = ordered);
    weft_executor *serial = weft_serial_new(pool);
    for (int i = 0; i < 2 * WAYS; i++)
        assert_equal(finish(submit(pool, choose, &(choice){(way)(i / 2), i % 2, serial})), outcome);
    weft_close(serial);
    weft_close(pool);
}

TEST(only_worker_runs_what_it_is_choosing_between)
{
    check_every_choice(false, 0);
}

TEST(choosing_between_tasks_queued_behind_oneself_is_a_deadlock)
{
    check_every_choice(true, WEFT_DEADLOCK);
}

static int choose_own(void *)
{
    return choose(&(choice){.way = PLAIN});
}

TEST(idle_colleague_does_not_hide_a_serial_tasks_deadlock)
{
    weft_executor *pool = pool_with(.core_size = 2), *serial = weft_serial_new(pool);
    gate both = {};
    occupy(pool, 2, &both);
    gate_open(&both);
    drain(pool);
    assert_equal(finish(submit(serial, choose_own, nullptr)), WEFT_DEADLOCK);
    weft_close(serial);
    weft_close(pool);
}

static int await_pair(void *futures)
{
    return await_either(&(choice){}, futures);
}

TEST(stuck_serial_executor_does_not_hold_up_a_choice)
{
    weft_executor *pool = pool_with(.core_size = 2), *serial = weft_serial_new(pool);
    gate hold = {};
    occupy(serial, 1, &hold);
    weft_future *futures[2] = {submit(serial, idle_task, nullptr)};
    weft_promise *promise = weft_promise_new(nullptr, nullptr, &futures[1]);
    weft_future *chooser = submit(pool, await_pair, futures);
    nap(10 * MOMENT);
    weft_promise_settle(promise, TASK_ERROR);
    assert_equal(finish(chooser), TASK_ERROR);
    gate_open(&hold);
    weft_close(serial);
    weft_close(pool);
    weft_future_release(futures[0]);
    weft_future_release(futures[1]);
}

static int choose_a_chain(void *)
{
    weft_future *tail = nullptr;
    int error = weft_submit(weft_current(), idle_task, nullptr, &tail);
    for (int i = 0; !error && i < (SANITIZED ? 5000 : 200'000); i++) {
        weft_future *source = tail;
        error =
            weft_future_then(source, &(weft_stage){.fn = pass, .run_on = weft_current()}, &tail);
        weft_future_release(source);
    }
    if (!error)
        error = await_pair((weft_future *[]){tail, tail});
    weft_future_release(tail);
    return error;
}

/* Walking the whole chain for each stage would outlast the watchdog. */
TEST(only_worker_runs_a_long_chain_that_it_is_choosing)
{
    weft_executor *pool = pool_with(.core_size = 1);
    assert_ok(finish(submit(pool, choose_a_chain, nullptr)));
    weft_close(pool);
}
