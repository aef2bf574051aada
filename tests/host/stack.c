/* The stack that a waiting thread finds for the task that it runs, and what happens without. */
#include "host/child.h"
#include "support/support.h"

#include <string.h>
#include <sys/mman.h>

enum { STACK = 8 << 20, FRAME = 3 << 20 };

static int by_join(weft_fn fn, void *arg)
{
    weft_future *future = nullptr;
    weft_submit(weft_current(), fn, arg, &future);
    int outcome = weft_future_join(future);
    weft_future_cancel(future, false);
    weft_future_release(future);
    return outcome;
}

typedef struct {
    int (*wait)(weft_fn fn, void *arg);
    int depth, most_depth;
    bool was_explained;
} descent;

/* Takes nearly half of a worker's stack at every level. */
static int descend(void *a_descent)
{
    descent *it = a_descent;
    volatile char ballast[FRAME];
    ballast[0] = 0;
    int depth = ++it->depth;
    int outcome = depth == it->most_depth ? 0 : it->wait(descend, it);
    if (outcome && depth == it->depth)
        it->was_explained = strstr(weft_last_error(), "no stack for the awaited task");
    return outcome + ballast[0];
}

TEST(task_that_a_waiter_runs_has_half_a_stack)
{
    weft_executor *pool = pool_with(.core_size = 1, .threads.stack_size = STACK);
    descent it = {.wait = by_join, .most_depth = 10};
    assert_ok(weft_invoke(pool, descend, &it));
    assert_equal(it.depth, 10);
    weft_close(pool);
}

static int create_on_own_stack(pthread_t *thread, const pthread_attr_t *, void *(*run)(void *),
                               void *arg, void *stack)
{
    pthread_attr_t attributes;
    pthread_attr_init(&attributes);
    pthread_attr_setstack(&attributes, stack, STACK);
    int error = pthread_create(thread, &attributes, run, arg);
    pthread_attr_destroy(&attributes);
    return error;
}

TEST(stack_from_a_factory_is_taken_as_it_is)
{
    char *block = mmap(nullptr, 2 * STACK, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    assert_ok(mprotect(block + STACK, STACK, PROT_READ | PROT_WRITE));
    weft_executor *pool = pool_with(.core_size = 1, .threads = {.stack_size = 16 * STACK,
                                                                .create = create_on_own_stack,
                                                                .ctx = block + STACK});
    assert_ok(weft_invoke(pool, descend, &(descent){.wait = by_join, .most_depth = 10}));
    weft_close(pool);
    munmap(block, 2 * STACK);
}

#if !SANITIZED /* which would shadow a gigabyte of stack, and cannot live with a cap on memory */

static int by_invoke(weft_fn fn, void *arg)
{
    return weft_invoke(weft_current(), fn, arg);
}

static int by_any(weft_fn fn, void *arg)
{
    weft_future *future = nullptr, *any = nullptr;
    weft_submit(weft_current(), fn, arg, &future);
    weft_future_any(&future, 1, &any);
    int outcome = weft_future_join(any);
    weft_future_cancel(future, false);
    weft_future_release(future);
    weft_future_release(any);
    return outcome;
}

static int by_take(weft_fn fn, void *arg)
{
    weft_future *future = nullptr, *taken = nullptr;
    weft_completions *set = weft_completions_new();
    weft_submit(weft_current(), fn, arg, &future);
    weft_completions_add(set, future);
    int outcome = weft_completions_take(set, WEFT_FOREVER, &taken);
    outcome = outcome ? outcome : weft_future_join(taken);
    weft_future_cancel(future, false);
    weft_future_release(future);
    weft_future_release(taken);
    weft_completions_free(set);
    return outcome;
}

TEST(runaway_recursion_is_refused_by_every_kind_of_wait)
{
    int (*waits[])(weft_fn fn, void *arg) = {by_invoke, by_join, by_any, by_take};
    weft_executor *pool = pool_with(.core_size = 1, .threads.stack_size = STACK);
    for (size_t i = 0; i < COUNT_OF(waits); i++) {
        descent it = {.wait = waits[i]};
        assert_equal(weft_invoke(pool, descend, &it), WEFT_NO_RESOURCES);
        assert_between(it.depth, (1 << 30) / FRAME, 2 * ((1 << 30) / FRAME));
        assert_true(it.was_explained);
    }
    weft_close(pool);
}

static int settle_soon(void *promise)
{
    nap(MOMENT);
    weft_promise_settle(promise, 0);
    return 0;
}

/* Goes down until a wait is refused, and there waits for something that needs no stack. */
static int join_at_the_bottom(void *a_descent)
{
    descent *it = a_descent;
    volatile char ballast[FRAME];
    ballast[0] = 0;
    int depth = ++it->depth;
    int outcome = by_invoke(join_at_the_bottom, it);
    if (depth != it->depth)
        return outcome + ballast[0];
    weft_future *future = nullptr;
    helper producer = {};
    helper_start(&producer, settle_soon, weft_promise_new(nullptr, nullptr, &future));
    outcome = weft_future_join(future);
    helper_join(&producer);
    weft_future_release(future);
    return outcome;
}

TEST(wait_that_runs_nothing_needs_no_stack)
{
    weft_executor *pool = pool_with(.core_size = 1, .threads.stack_size = STACK);
    assert_ok(weft_invoke(pool, join_at_the_bottom, &(descent){}));
    weft_close(pool);
}

static int descend_with_little_memory(void *)
{
    weft_executor *pool = weft_pool_new(&(weft_pool_config){.core_size = 1});
    require(weft_invoke(pool, idle_task, nullptr) == 0);
    cap_memory(64 << 20);
    descent endless = {.wait = by_invoke};
    require(weft_invoke(pool, descend, &endless) == WEFT_NO_RESOURCES);
    require(endless.was_explained && endless.depth < 100);
    /* The stacks have been given back. */
    require(weft_invoke(pool, descend, &(descent){.wait = by_invoke, .most_depth = 6}) == 0);
    weft_close(pool);
    return 0;
}

static int descend_in_one_pool_after_another(void *)
{
    for (int round = 0; round < 30; round++) {
        weft_executor *pool = weft_pool_new(&(weft_pool_config){.core_size = 1});
        require(weft_invoke(pool, descend, &(descent){.wait = by_invoke, .most_depth = 6}) == 0);
        weft_close(pool);
        if (round == 0)
            cap_memory(64 << 20);
    }
    return 0;
}

TEST(worker_that_ends_leaves_no_stack_behind)
{
    assert_ok(in_child(descend_in_one_pool_after_another, nullptr));
}

TEST(wait_with_no_memory_for_a_stack_is_refused_and_recovers)
{
    assert_ok(in_child(descend_with_little_memory, nullptr));
}

#endif
