/* Each queue against a sorted array, under a seeded mix of everything that changes it. The one
 * worker is always inside a task, and moves on to the next when the test says so. */
#include <string.h>

#include "support/support.h"

enum { STEPS = SANITIZED ? 6000 : 30000, PHASE = 1500, MOST_QUEUED = 1200, MOST_STAGES = 200 };

typedef struct {
    int number, priority;
    weft_future *future; /* or NULL */
    bool is_stage;       /* which takes no place, and is no victim */
} entry;

static struct {
    weft_executor *pool;
    bool ranked;
    int priorities; /* how many are in use */
    size_t capacity, count, stages;
    entry queued[MOST_QUEUED + MOST_STAGES]; /* in the order in which they should run */
    uint64_t random;
    latch started, allowed;
    int running;
} model;

static size_t pick(size_t bound)
{
    model.random = model.random * UINT64_C(6364136223846793005) + 1;
    return (size_t)(model.random >> 33) % bound;
}

static int wait_for_leave(void *number)
{
    model.running = (int)(intptr_t)number;
    int turn = latch_signal(&model.started) + 1;
    return !latch_await(&model.allowed, turn);
}

static weft_future *strike_out(size_t index)
{
    weft_future *future = model.queued[index].future;
    model.stages -= model.queued[index].is_stage;
    memmove(&model.queued[index], &model.queued[index + 1],
            (--model.count - index) * sizeof(entry));
    return future;
}

/* The first task of the lowest priority, where priorities count. */
static size_t next_victim(void)
{
    int lowest = model.queued[model.count - 1].priority;
    size_t index = 0;
    while (model.queued[index].is_stage || (model.ranked && model.queued[index].priority > lowest))
        index++;
    return index;
}

static int wait_in_stage(weft_future *, void *number)
{
    return wait_for_leave(number);
}

static void add_stage(int number)
{
    weft_future *source;
    weft_promise_settle(weft_promise_new(nullptr, nullptr, &source), 0);
    weft_stage stage = {.fn = wait_in_stage, .arg = (void *)(intptr_t)number, .run_on = model.pool};
    model.queued[model.count++] = (entry){number, 0, then(source, stage), true};
    model.stages++;
    weft_future_release(source);
}

static void add_task(int number)
{
    entry added = {number, (int)pick((size_t)model.priorities) - 1, nullptr, false};
    weft_task task = {
        .fn = wait_for_leave, .arg = (void *)(intptr_t)number, .priority = added.priority};
    if (added.priority == 0 && pick(2))
        assert_ok(weft_execute(model.pool, task.fn, task.arg));
    else
        assert_ok(weft_submit_task(model.pool, &task, &added.future));

    while (model.count - model.stages >= model.capacity) {
        weft_future *victim = strike_out(next_victim());
        if (victim)
            assert_equal(finish(victim), WEFT_REJECTED);
    }
    size_t at = model.count++;
    for (; model.ranked && at > 0 && model.queued[at - 1].priority < added.priority; at--)
        model.queued[at] = model.queued[at - 1];
    model.queued[at] = added;
}

static void cancel(size_t index)
{
    if (!model.queued[index].future)
        return;
    assert_true(weft_future_cancel(model.queued[index].future, false));
    assert_equal(finish(strike_out(index)), WEFT_CANCELLED);
}

static void run_next(void)
{
    assert_true(latch_await(&model.started, latch_signal(&model.allowed) + 2));
    assert_equal(model.running, model.queued[0].number);
    weft_future_release(strike_out(0));
}

static void compare_with_model(weft_queue_kind queue, int priorities)
{
    memset(&model, 0, sizeof model);
    model.ranked = queue == WEFT_QUEUE_PRIORITY;
    model.priorities = priorities;
    model.capacity = MOST_QUEUED;
    model.pool = pool_with(.core_size = 1, .queue = queue, .queue_capacity = model.capacity,
                           .rejection.policy = WEFT_REJECT_DISCARD_OLDEST);
    assert_ok(weft_execute(model.pool, wait_for_leave, nullptr));
    assert_true(latch_await(&model.started, 1));

    for (int step = 1; step <= STEPS; step++) {
        static const size_t adds[] = {90, 50, 20}, cancels[] = {7, 45, 75}; /* in a hundred */
        size_t phase = (size_t)step / PHASE % COUNT_OF(adds), choice = pick(100);
        if (pick(PHASE) == 0) {
            model.capacity = 1 + pick(MOST_QUEUED);
            set_capacity(model.pool, model.capacity);
        } else if (model.count == 0 || choice < adds[phase]) {
            bool may_be_stage = !model.ranked && model.stages < MOST_STAGES;
            (may_be_stage && pick(8) == 0 ? add_stage : add_task)(step);
        } else if (choice < adds[phase] + cancels[phase]) {
            cancel(pick(model.count));
        } else {
            run_next();
        }
        assert_equal(stats_of(model.pool).queued, model.count - model.stages);
    }
    while (model.count > 0)
        run_next();
    latch_signal(&model.allowed);
    weft_close(model.pool);
}

TEST(fifo_queues_agree_with_a_model)
{
    compare_with_model(WEFT_QUEUE_LINKED, 2);
    compare_with_model(WEFT_QUEUE_ARRAY, 2);
}

TEST(priority_queue_agrees_with_a_model)
{
    compare_with_model(WEFT_QUEUE_PRIORITY, 2);
    compare_with_model(WEFT_QUEUE_PRIORITY, 9);
    compare_with_model(WEFT_QUEUE_PRIORITY, 100'000);
}
