/* Stages. */
#include "executor/pending.h"

TEST(stage_runs_on_the_thread_that_settles_or_attaches)
{
    pending p;
    probe early[3] = {}, late = {.outcome = TASK_ERROR};
    promise_each(&p, 1);
    for (size_t i = 0; i < COUNT_OF(early); i++)
        weft_future_release(then(p.future, stage_of(&early[i], nullptr)));
    helper settler;
    helper_start(&settler, settle_promise, p.promise);
    helper_join(&settler);
    for (size_t i = 0; i < COUNT_OF(early); i++) {
        assert_ran(&early[i]);
        assert_true(pthread_equal(early[i].thread, settler.thread));
    }
    weft_future *next = then(p.future, stage_of(&late, nullptr));
    assert_true(ran_here(&late));
    assert_ptr_equal(weft_future_arg(next), &late);
    assert_equal(finish(next), TASK_ERROR);
    release_each(&p, 1);
}

static int read_source(weft_future *source, void *an_outcome)
{
    return weft_future_wait(source, 0, an_outcome);
}

TEST(failure_skips_stages_until_one_that_always_runs)
{
    for (int cancel = 0; cancel < 2; cancel++) {
        pending p;
        probe skipped = {};
        int expected = cancel ? WEFT_CANCELLED : TASK_ERROR, seen = 0;
        promise_each(&p, 1);
        weft_future *middle = then(p.future, stage_of(&skipped, nullptr));
        weft_future *last =
            then(middle, (weft_stage){.fn = read_source, .arg = &seen, .always = true});
        if (cancel)
            weft_future_cancel(p.future, false);
        weft_promise_settle(p.promise, TASK_ERROR);
        assert_ok(finish(last));
        assert_equal(seen, expected);
        assert_equal(finish(middle), expected);
        assert_dropped(&skipped);
        release_each(&p, 1);
    }
}

TEST(stage_that_always_runs_has_the_last_word)
{
    for (int outcome = 0; outcome <= TASK_ERROR; outcome += TASK_ERROR) {
        pending p;
        probe observer = {.outcome = OTHER_ERROR};
        weft_stage stage = stage_of(&observer, nullptr);
        stage.always = true;
        promise_each(&p, 1);
        weft_promise_settle(p.promise, outcome);
        assert_equal(finish(then(p.future, stage)), OTHER_ERROR);
        assert_equal(weft_future_join(p.future), outcome);
        release_each(&p, 1);
    }
}

TEST(source_keeps_its_arg_for_a_stage_that_runs_later)
{
    weft_executor *pool = pool_with(.core_size = 1);
    pending p;
    gate hold = {};
    probe stage = {.gate = &hold};
    promise_each(&p, 1);
    weft_future *next = then(p.future, stage_of(&stage, pool));
    weft_future_release(p.future);
    weft_promise_settle(p.promise, 0);
    assert_true(gate_await(&hold, 1));
    assert_untouched(&p.arg);
    gate_open(&hold);
    assert_ok(weft_future_join(next));
    assert_dropped(&p.arg);
    weft_future_release(next);
    weft_close(pool);
}

TEST(cancelled_stage_settles_at_once_and_leaves_its_source_alone)
{
    pending p;
    probe stage = {};
    promise_each(&p, 1);
    weft_future *next = then(p.future, stage_of(&stage, nullptr));
    assert_true(weft_future_cancel(next, true));
    assert_equal(finish(next), WEFT_CANCELLED);
    assert_dropped(&stage);
    weft_promise_settle(p.promise, 0);
    assert_ok(weft_future_join(p.future));
    assert_dropped(&stage);
    release_each(&p, 1);
}

TEST(stage_on_a_pool_is_cancelled_as_a_task_is)
{
    weft_executor *pool = pool_with(.core_size = 1);
    pending p;
    probe running = {.sleeps = true}, queued = {};
    promise_each(&p, 1);
    weft_promise_settle(p.promise, 0);
    weft_future *first = then(p.future, stage_of(&running, pool));
    weft_future *second = then(p.future, stage_of(&queued, pool));
    assert_true(latch_await(&running.runs, 1));
    assert_true(weft_future_cancel(second, false));
    assert_equal(finish(second), WEFT_CANCELLED);
    assert_true(weft_future_cancel(first, true));
    assert_equal(finish(first), WEFT_CANCELLED);
    weft_close(pool);
    assert_dropped(&queued);
    release_each(&p, 1);
}

TEST(stage_that_is_cancelled_in_a_queue_lets_go_of_its_source_at_once)
{
    weft_executor *pool = pool_with(.core_size = 1);
    pending p;
    gate hold = {};
    probe stage = {};
    occupy(pool, 1, &hold);
    promise_each(&p, 1);
    weft_promise_settle(p.promise, 0);
    weft_future *next = then(p.future, stage_of(&stage, pool));
    assert_true(weft_future_cancel(next, false));
    release_each(&p, 1);
    assert_equal(finish(next), WEFT_CANCELLED);
    gate_open(&hold);
    weft_close(pool);
    assert_dropped(&stage);
}

TEST(stage_follows_a_task_however_it_is_dropped)
{
    weft_executor *pool = pool_with(.core_size = 1, .queue_capacity = 1,
                                    .rejection.policy = WEFT_REJECT_DISCARD_OLDEST);
    gate hold = {};
    int seen[2] = {};
    occupy(pool, 1, &hold);
    for (size_t i = 0; i < COUNT_OF(seen); i++) {
        weft_future *future = submit(pool, idle_task, nullptr);
        weft_stage observer = {.fn = read_source, .arg = &seen[i], .always = true};
        assert_ok(weft_future_then(future, &observer, nullptr));
        weft_future_release(future);
    }
    weft_shutdown_now(pool, nullptr, nullptr);
    assert_equal(seen[0], WEFT_REJECTED);
    assert_equal(seen[1], WEFT_CANCELLED);
    gate_open(&hold);
    weft_close(pool);
}

static int attach_and_join(weft_future *source, void *a_probe)
{
    weft_stage stage = stage_of(a_probe, nullptr);
    weft_future *inner = nullptr;
    int status = weft_future_then(source, &stage, &inner);
    if (status == 0)
        status = weft_future_join(inner);
    weft_future_release(inner);
    return status;
}

TEST(stage_may_attach_and_wait_for_another)
{
    pending p;
    probe inner = {.outcome = TASK_ERROR};
    promise_each(&p, 1);
    weft_future *outer = then(p.future, (weft_stage){.fn = attach_and_join, .arg = &inner});
    weft_promise_settle(p.promise, 0);
    assert_equal(finish(outer), TASK_ERROR);
    release_each(&p, 1);
}

static int join_the_end(weft_future *, void *an_end)
{
    return weft_future_join(*(weft_future **)an_end);
}

TEST(inner_stage_that_waits_for_the_end_of_its_chain_is_told_so)
{
    pending p;
    probe others[5] = {};
    promise_each(&p, 1);
    weft_future *end = weft_future_retain(p.future);
    for (size_t i = 0; i < COUNT_OF(others); i++) {
        weft_future *source = end;
        end = then(source, i == 2 ? (weft_stage){.fn = join_the_end, .arg = &end}
                                  : stage_of(&others[i], nullptr));
        weft_future_release(source);
    }
    weft_promise_settle(p.promise, 0);
    assert_equal(finish(end), WEFT_DEADLOCK);
    assert_ran(&others[1]);
    assert_dropped(&others[3]);
    release_each(&p, 1);
}

static int keep_source(weft_future *source, void *a_handle)
{
    *(weft_future **)a_handle = weft_future_retain(source);
    return weft_future_poll(source) != WEFT_FUTURE_SUCCEEDED;
}

TEST(stage_may_keep_a_source_that_nobody_else_held)
{
    pending p;
    weft_future *kept[4];
    promise_each(&p, 1);
    weft_future *end = weft_future_retain(p.future);
    for (size_t i = 0; i < COUNT_OF(kept); i++) {
        weft_future *source = end;
        end = then(source, (weft_stage){.fn = keep_source, .arg = &kept[i]});
        weft_future_release(source);
    }
    weft_promise_settle(p.promise, 0);
    assert_ok(finish(end));
    for (size_t i = 0; i < COUNT_OF(kept); i++) {
        assert_ptr_equal(weft_future_arg(kept[i]), i ? (void *)&kept[i - 1] : &p.arg);
        assert_ok(finish(kept[i]));
    }
    release_each(&p, 1);
}

/* Starts a chain of two, of which the second is this again, and waits for it. */
static int settle_and_join(weft_future *, void *a_depth)
{
    int *depth = a_depth;
    if (--*depth == 0)
        return TASK_ERROR;
    weft_future *first = nullptr, *second = nullptr;
    weft_promise *promise = weft_promise_new(nullptr, nullptr, &first);
    (void)weft_future_then(first, &(weft_stage){.fn = settle_and_join, .arg = depth}, &second);
    weft_promise_settle(promise, 0);
    int outcome = weft_future_join(second);
    weft_future_release(first);
    weft_future_release(second);
    return outcome;
}

TEST(stages_that_wait_for_each_other_may_nest_deeply)
{
    assert_equal(settle_and_join(nullptr, &(int){50}), TASK_ERROR);
}

/* Stages on one source, each of which waits for something. */
typedef struct {
    weft_executor *pool;
    weft_future *awaited;
    weft_completions *set;
    int depth, deepest;
} siblings;

static int join_a_task(weft_future *, void *a_siblings)
{
    siblings *self = a_siblings;
    if (++self->depth > self->deepest)
        self->deepest = self->depth;
    int outcome = weft_invoke(self->pool, idle_task, nullptr);
    self->depth--;
    return outcome;
}

TEST(stage_that_waits_for_a_task_does_not_run_its_siblings_meanwhile)
{
    siblings all = {.pool = pool_with(.core_size = 1)};
    pending p;
    promise_each(&p, 1);
    for (int i = 0; i < 100; i++)
        weft_future_release(then(p.future, (weft_stage){.fn = join_a_task, .arg = &all}));
    weft_promise_settle(p.promise, 0);
    assert_equal(all.deepest, 1);
    assert_counts(all.pool, .completed = 100);
    release_each(&p, 1);
    weft_close(all.pool);
}

static int await_sibling(weft_future *, void *a_siblings)
{
    siblings *self = a_siblings;
    weft_future *taken = nullptr;
    int error = self->set ? weft_completions_take(self->set, WEFT_FOREVER, &taken)
                          : weft_future_join(self->awaited);
    weft_future_release(taken);
    return error;
}

TEST(stage_may_wait_for_what_comes_after_it_on_the_same_source)
{
    enum { ITSELF, ALL, ANY, SET, WAYS };
    for (int way = 0; way < WAYS; way++) {
        siblings both = {.set = way == SET ? weft_completions_new() : nullptr};
        probe later = {};
        pending p;
        promise_each(&p, 1);
        weft_future *first = then(p.future, (weft_stage){.fn = await_sibling, .arg = &both});
        weft_future *second = then(p.future, stage_of(&later, nullptr));
        if (way == SET)
            assert_ok(weft_completions_add(both.set, second));
        else if (way == ITSELF)
            both.awaited = weft_future_retain(second);
        else
            assert_ok((way == ALL ? weft_future_all : weft_future_any)(&second, 1, &both.awaited));
        weft_promise_settle(p.promise, 0);
        assert_ok(finish(first));
        assert_ok(finish(second));
        weft_future_release(both.awaited);
        weft_completions_free(both.set);
        release_each(&p, 1);
    }
}

TEST(shutdown_now_does_not_count_a_stage_that_was_cancelled_before)
{
    weft_executor *pool = pool_with(.core_size = 1);
    weft_future *settled = nullptr;
    gate hold = {};
    probe stage = {};
    occupy(pool, 1, &hold);
    assert_ok(weft_future_all(nullptr, 0, &settled));
    weft_future *next = then(settled, stage_of(&stage, pool));
    assert_true(weft_future_cancel(next, false));
    assert_equal(finish(next), WEFT_CANCELLED);
    assert_equal(weft_shutdown_now(pool, nullptr, nullptr), 0);
    weft_future_release(settled);
    gate_open(&hold);
    weft_close(pool);
    assert_dropped(&stage);
}
