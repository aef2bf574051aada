/* What things cost in memory and stack, and that the memory goes back. Under a sanitizer the sizes
 * read as 0, and what is left is a smaller run of the same calls. */
#include "support/support.h"

enum {
    BURST = SANITIZED ? 5000 : 100'000,
    CHAIN = SANITIZED ? 20000 : 1'000'000,
    SMALL_STACK = 64 << 10,
    KEPT = 256 << 10 /* what an executor may keep at hand for the next burst */
};

static long growth_since(size_t before)
{
    return (long)(heap_in_use() - before);
}

#define assert_grew_at_most(before, bytes) assert_between(growth_since(before), INT32_MIN, bytes)

TEST(queued_task_is_small_and_its_memory_goes_back)
{
    weft_executor *pool = pool_with(.core_size = 1);
    weft_executor *executors[] = {pool, pool_with(.core_size = 1, .queue = WEFT_QUEUE_PRIORITY),
                                  weft_serial_new(pool)};
    for (size_t i = 0; i < COUNT_OF(executors); i++) {
        gate hold = {};
        occupy(executors[i], 1, &hold);
        size_t before = heap_in_use();
        for (int task = 0; task < BURST; task++)
            assert_ok(weft_execute(executors[i], idle_task, nullptr));
        if (executors[i] == pool)
            assert_grew_at_most(before, 32 * BURST);
        gate_open(&hold);
        drain(executors[i]);
        assert_eventually(growth_since(before) <= KEPT);
    }
    for (size_t i = 0; i < COUNT_OF(executors); i++)
        weft_close(executors[i]);
}

/* The newest segment would keep glibc from handing any of the burst's memory to the kernel. */
static void assert_keeps_nothing_of_a_burst(weft_executor *pool)
{
    gate hold = {};
    occupy(pool, 1, &hold);
    size_t before = heap_in_use();
    for (int task = 0; task < BURST; task++)
        assert_ok(weft_execute(pool, idle_task, nullptr));
    gate_open(&hold);
    drain(pool);
    assert_eventually(growth_since(before) <= 16 << 10);
    assert_ok(finish(submit(pool, idle_task, nullptr)));
    weft_close(pool);
}

TEST(idle_pool_keeps_nothing_of_a_burst)
{
    assert_keeps_nothing_of_a_burst(pool_with(.core_size = 1));
}

TEST(pool_whose_worker_leaves_at_once_keeps_nothing_of_a_burst)
{
    assert_keeps_nothing_of_a_burst(pool_with(.max_size = 1, .keep_alive = WEFT_NO_WAIT));
}

TEST(future_is_small_and_its_memory_goes_back)
{
    static weft_future *futures[BURST];
    weft_executor *pool = pool_with(.core_size = 1);
    size_t before = heap_in_use();
    for (int i = 0; i < BURST; i++)
        futures[i] = submit(pool, idle_task, nullptr);
    drain(pool);
    assert_grew_at_most(before, 96 * BURST + KEPT);
    for (int i = 0; i < BURST; i++)
        weft_future_release(futures[i]);
    assert_eventually(growth_since(before) <= KEPT);
    weft_close(pool);
}

TEST(cancelled_tasks_do_not_pile_up_behind_a_stuck_worker)
{
    weft_executor *pool = pool_with(.core_size = 1);
    weft_executor *executors[] = {
        pool_with(.core_size = 1, .queue_capacity = 8),
        pool_with(.core_size = 1, .queue_capacity = 8, .queue = WEFT_QUEUE_ARRAY),
        pool_with(.core_size = 1, .queue_capacity = 8, .queue = WEFT_QUEUE_PRIORITY),
        weft_serial_new(pool)};
    for (size_t i = 0; i < COUNT_OF(executors); i++) {
        gate hold = {};
        set_capacity(executors[i], 8);
        occupy(executors[i], 1, &hold);
        assert_ok(weft_execute(executors[i], idle_task, nullptr));
        size_t before = heap_in_use();
        for (int task = 0; task < BURST; task++) {
            weft_future *future = submit(executors[i], idle_task, nullptr);
            weft_future_cancel(future, false);
            weft_future_release(future);
        }
        assert_grew_at_most(before, KEPT);
        gate_open(&hold);
        weft_close(executors[i]);
    }
    weft_close(pool);
}

static int do_nothing(weft_future *, void *unused)
{
    return idle_task(unused);
}

static weft_future *queue_stage(weft_executor *run_on)
{
    weft_future *source = nullptr, *stage = nullptr;
    weft_promise_settle(weft_promise_new(nullptr, nullptr, &source), 0);
    (void)weft_future_then(source, &(weft_stage){.fn = do_nothing, .run_on = run_on}, &stage);
    weft_future_release(source);
    return stage;
}

TEST(cancelled_stages_do_not_pile_up_behind_a_stuck_worker)
{
    weft_executor *pool = pool_with(.core_size = 1);
    weft_executor *executors[] = {pool_with(.core_size = 1),
                                  pool_with(.core_size = 1, .queue = WEFT_QUEUE_PRIORITY),
                                  weft_executors_scheduled(1, nullptr), weft_serial_new(pool)};
    for (size_t i = 0; i < COUNT_OF(executors); i++) {
        gate hold = {};
        occupy(executors[i], 1, &hold);
        weft_future *kept = queue_stage(executors[i]);
        size_t before = heap_in_use();
        for (int n = 0; n < BURST; n++) {
            weft_future *stage = queue_stage(executors[i]);
            assert_true(weft_future_cancel(stage, false));
            weft_future_release(stage);
        }
        assert_grew_at_most(before, KEPT);
        gate_open(&hold);
        assert_ok(finish(kept));
        weft_close(executors[i]);
    }
    weft_close(pool);
}

static int join_stages(void *a_heap_size)
{
    int status = 0;
    for (int n = 0; n < BURST; n++) {
        weft_future *stage = queue_stage(weft_current());
        status |= weft_future_join(stage);
        weft_future_release(stage);
    }
    *(size_t *)a_heap_size = heap_in_use();
    return status;
}

TEST(stages_that_their_waiter_runs_do_not_pile_up)
{
    weft_executor *pool = pool_with(.core_size = 1);
    assert_ok(weft_invoke(pool, idle_task, nullptr));
    size_t before = heap_in_use(), after = 0;
    assert_ok(weft_invoke(pool, join_stages, &after));
    assert_true(after <= before + KEPT);
    weft_close(pool);
}

TEST(idle_serial_executor_is_small)
{
    static weft_executor *serials[BURST];
    weft_executor *pool = pool_with(.core_size = 1);
    size_t before = heap_in_use();
    for (int i = 0; i < BURST; i++) {
        serials[i] = weft_serial_new(pool);
        assert_ok(weft_execute(serials[i], idle_task, nullptr));
    }
    drain(pool);
    assert_grew_at_most(before, 256 * BURST + KEPT);
    for (int i = 0; i < BURST; i++)
        weft_close(serials[i]);
    assert_eventually(growth_since(before) <= KEPT);
    weft_close(pool);
}

static int count_stage(weft_future *, void *a_latch)
{
    return count_task(a_latch);
}

TEST(long_lived_future_keeps_nothing_of_those_that_came_and_went)
{
    weft_future *inputs[2];
    weft_promise *lasting = weft_promise_new(nullptr, nullptr, &inputs[0]);
    latch runs = {};
    size_t before = heap_in_use();
    for (int i = 0; i < BURST; i++) {
        weft_future *any = nullptr, *all = nullptr;
        weft_promise *brief = weft_promise_new(nullptr, nullptr, &inputs[1]);
        weft_future *stage = then(inputs[0], (weft_stage){.fn = count_stage, .arg = &runs});
        weft_completions *set = weft_completions_new();
        assert_ok(weft_completions_add(set, inputs[0]));
        assert_ok(weft_future_any(inputs, 2, &any));
        assert_ok(weft_future_all(inputs, 2, &all));
        weft_promise_settle(brief, 0);
        assert_ok(finish(any));
        assert_true(weft_future_cancel(all, false) && weft_future_cancel(stage, false));
        weft_future_release(all);
        weft_future_release(stage);
        weft_future_release(inputs[1]);
        weft_completions_free(set);
    }
    assert_grew_at_most(before, KEPT);
    weft_promise_settle(lasting, 0);
    weft_future_release(inputs[0]);
    assert_equal(latch_count(&runs), 0);
}

/* ---- Long chains */

typedef struct {
    int length;
    enum { STAGES, ALLS, ANYS } links;
    weft_executor *run_on;
    int head_outcome;
    bool cancels_tail;
    latch runs;
} chain;

static int add_link(chain *self, weft_future *tail, weft_future **next)
{
    weft_stage stage = {.fn = count_stage, .arg = &self->runs, .run_on = self->run_on};
    if (self->links == STAGES)
        return weft_future_then(tail, &stage, next);
    return self->links == ALLS ? weft_future_all(&tail, 1, next) : weft_future_any(&tail, 1, next);
}

static int build_and_settle(void *a_chain)
{
    chain *self = a_chain;
    weft_future *tail = nullptr;
    weft_promise *head = weft_promise_new(nullptr, nullptr, &tail);
    for (int i = 0; i < self->length; i++) {
        weft_future *next = nullptr;
        if (add_link(self, tail, &next) != 0)
            return OTHER_ERROR;
        weft_future_release(tail);
        tail = next;
    }
    if (self->cancels_tail)
        weft_future_cancel(tail, false);
    weft_promise_settle(head, self->head_outcome);
    int outcome = weft_future_join(tail);
    weft_future_release(tail);
    return outcome;
}

static int on_small_stack(weft_fn fn, void *arg)
{
    size_t before = heap_in_use();
    weft_executor *pool = pool_with(.core_size = 1, .threads.stack_size = SMALL_STACK);
    int outcome = weft_invoke(pool, fn, arg);
    weft_close(pool);
    assert_eventually(growth_since(before) <= KEPT);
    return outcome;
}

static int settle_chain(chain *self)
{
    return on_small_stack(build_and_settle, self);
}

TEST(million_stages_settle_and_are_freed_on_a_small_stack)
{
    chain stages = {.length = CHAIN};
    assert_ok(settle_chain(&stages));
    assert_equal(latch_count(&stages.runs), CHAIN);
}

TEST(no_kind_of_chain_recurses)
{
    weft_executor *direct = weft_direct_new(), *closed = weft_direct_new();
    weft_executor *serial = weft_serial_new(direct);
    weft_shutdown(closed);
    enum { LONG = 20000 };
    assert_equal(settle_chain(&(chain){LONG, .head_outcome = TASK_ERROR}), TASK_ERROR);
    assert_equal(settle_chain(&(chain){LONG, .cancels_tail = true}), WEFT_CANCELLED);
    assert_equal(settle_chain(&(chain){LONG, .run_on = closed}), WEFT_SHUTDOWN);
    assert_ok(settle_chain(&(chain){LONG, .run_on = direct}));
    assert_ok(settle_chain(&(chain){LONG, .run_on = serial}));
    assert_ok(settle_chain(&(chain){LONG, .links = ALLS}));
    assert_ok(settle_chain(&(chain){LONG, .links = ANYS}));
    weft_close(serial);
    weft_close(closed);
    weft_close(direct);
}

/* The user's own callbacks can make a chain too: each settles or releases the next future. */
static int settle_next(weft_future *, void *a_promise)
{
    weft_promise_settle(a_promise, 0);
    return 0;
}

static void release_next(void *a_future)
{
    weft_future_release(a_future);
}

static int chain_by_callbacks(void *)
{
    weft_future *last = nullptr, *held = nullptr;
    weft_promise *first = weft_promise_new(nullptr, nullptr, &last);
    for (int i = 0; i < BURST; i++) {
        weft_future *source = nullptr;
        weft_promise *earlier = weft_promise_new(nullptr, nullptr, &source);
        (void)weft_future_then(source, &(weft_stage){.fn = settle_next, .arg = first}, nullptr);
        weft_future_release(source);
        first = earlier;
        weft_future *former = held;
        weft_promise_settle(weft_promise_new(former, release_next, &held), 0);
    }
    weft_future_release(held);
    weft_promise_settle(first, 0);
    int status = weft_future_wait(last, 0, nullptr);
    weft_future_release(last);
    return status;
}

TEST(chain_of_callbacks_does_not_recurse)
{
    assert_ok(on_small_stack(chain_by_callbacks, nullptr));
}

TEST(workers_that_come_and_go_leave_nothing_behind)
{
    weft_executor *pool = pool_with(.max_size = 1, .keep_alive = WEFT_NO_WAIT);
    size_t before = 0;
    for (int i = 0; i < 8 * RACE_ROUNDS; i++) {
        assert_ok(finish(submit(pool, idle_task, nullptr)));
        assert_eventually(stats_of(pool).pool_size == 0);
        if (i == RACE_ROUNDS)
            before = heap_in_use();
    }
    assert_eventually(growth_since(before) <= 16 << 10);
    weft_close(pool);
}
