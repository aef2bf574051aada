/* A worker that waits for any one of several futures, whose work only it is free to run. */
#include "support/fixtures.h"

typedef enum {
    PLAIN,
    STAGE,
    SERIAL,
    WAYS
} way;

typedef struct {
    way way;
    bool completions; /* it waits on a completion set rather than on weft_future_any */
    weft_executor *serial;
} choice;

static int pass(weft_future *source, void *unused)
{
    (void)source, (void)unused;
    return 0;
}

static int queue_work(const choice *self, weft_future **future)
{
    weft_executor *ex = weft_current();
    if (self->way != STAGE)
        return weft_submit(self->way == SERIAL ? self->serial : ex, idle_task, NULL, future);
    weft_future *source = NULL;
    int error = weft_submit(ex, idle_task, NULL, &source);
    if (!error)
        error = weft_future_then(source, &(weft_stage){.fn = pass, .run_on = ex}, future);
    weft_future_release(source);
    return error;
}

static int await_either(const choice *self, weft_future *const futures[2])
{
    weft_future *first = NULL;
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
    weft_future *futures[2] = {0};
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
