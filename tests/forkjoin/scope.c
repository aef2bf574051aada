/* Scopes. */
#include "shapes.h"

#include <stdlib.h>

static void fork_probe(weft_scope *scope, probe *child)
{
    weft_task task = task_of(child);
    weft_scope_fork_task(scope, &task);
}

static int add_one(void *an_atomic_size)
{
    return count_range(0, 1, an_atomic_size);
}

TEST_ON_BOTH(empty_scope_succeeds)
{
    weft_scope scope;
    weft_scope_begin(&scope, ex);
    assert_false(weft_scope_cancelled(&scope));
    assert_ok(weft_scope_join(&scope));
}

TEST_ON_BOTH(children_run_and_are_released_before_the_join_returns)
{
    probe children[100] = {};
    weft_scope scope;
    weft_scope_begin(&scope, ex);
    for (size_t i = 0; i < COUNT_OF(children); i++)
        fork_probe(&scope, &children[i]);
    assert_ok(weft_scope_join(&scope));
    for (size_t i = 0; i < COUNT_OF(children); i++) {
        assert_equal(latch_count(&children[i].runs), 1);
        assert_equal(latch_count(&children[i].releases), 1);
    }
}

TEST_ON_BOTH(children_start_before_the_join)
{
    latch ran = {};
    weft_scope scope;
    weft_scope_begin(&scope, ex);
    for (int i = 1; i <= 50; i++) {
        weft_scope_fork(&scope, count_task, &ran);
        assert_true(latch_await(&ran, i));
    }
    assert_ok(weft_scope_join(&scope));
}

TEST_ON_BOTH(every_worker_and_the_caller_take_a_child)
{
    for (int round = 0; round < 20; round++) {
        meeting all = {.size = WORKERS + 1};
        weft_scope scope;
        weft_scope_begin(&scope, ex);
        for (int i = 0; i < all.size; i++)
            weft_scope_fork(&scope, meet_task, &all);
        assert_ok(weft_scope_join(&scope));
    }
}

TEST_ON_BOTH(scope_holds_a_million_children)
{
    size_t count = THREAD_SANITIZED ? 100'000 : 1'000'000;
    atomic_size_t ran = 0;
    weft_scope scope;
    weft_scope_begin(&scope, ex);
    for (size_t i = 0; i < count; i++)
        weft_scope_fork(&scope, add_one, &ran);
    assert_ok(weft_scope_join(&scope));
    assert_equal(ran, count);
}

typedef struct {
    weft_scope scope;
    atomic_int budget;
    atomic_size_t ran;
    int fan_out;
} family;

static int fork_more(void *arg)
{
    family *all = arg;
    for (int i = 0; i < all->fan_out; i++)
        if (atomic_fetch_sub(&all->budget, 1) > 0)
            weft_scope_fork(&all->scope, fork_more, all);
    return add_one(&all->ran);
}

TEST_ON_BOTH(children_fork_chains_and_trees_into_their_scope)
{
    for (int fan_out = 1; fan_out <= 3; fan_out++) {
        family all = {.budget = 100'000, .fan_out = fan_out};
        weft_scope_begin(&all.scope, ex);
        weft_scope_fork(&all.scope, fork_more, &all);
        assert_ok(weft_scope_join(&all.scope));
        assert_equal(all.ran, 100001);
    }
}

typedef struct {
    weft_executor *ex;
    fib_call call;
} scoped_fib;

static int fib_by_scopes(void *arg)
{
    scoped_fib *self = arg;
    self->call.value = self->call.n;
    if (self->call.n < 2)
        return 0;
    scoped_fib a = {self->ex, {self->call.n - 1, 0}}, b = {self->ex, {self->call.n - 2, 0}};
    weft_scope scope;
    weft_scope_begin(&scope, self->ex);
    weft_scope_fork(&scope, fib_by_scopes, &a);
    weft_scope_fork(&scope, fib_by_scopes, &b);
    int outcome = weft_scope_join(&scope);
    self->call.value = a.call.value + b.call.value;
    return outcome;
}

TEST_ON_BOTH(scopes_nest)
{
    scoped_fib outside = {ex, {20, 0}}, inside = outside, by_default = {nullptr, {20, 0}};
    assert_ok(fib_by_scopes(&outside));
    assert_ok(weft_invoke(ex, fib_by_scopes, &inside));
    assert_ok(weft_invoke(ex, fib_by_scopes, &by_default));
    assert_equal(outside.call.value, fib_by_loop(20));
    assert_equal(inside.call.value, fib_by_loop(20));
    assert_equal(by_default.call.value, fib_by_loop(20));
}

TEST_ON_BOTH(join_runs_its_own_scope_alone_when_no_worker_is_free)
{
    gate blocked = {};
    occupy(ex, WORKERS, &blocked);
    probe first[10] = {}, second[10] = {};
    weft_scope one, other;
    weft_scope_begin(&one, ex);
    weft_scope_begin(&other, ex);
    for (size_t i = 0; i < COUNT_OF(first); i++) {
        fork_probe(&one, &first[i]);
        fork_probe(&other, &second[i]);
    }
    assert_ok(weft_scope_join(&one));
    for (size_t i = 0; i < COUNT_OF(first); i++) {
        assert_true(ran_here(&first[i]));
        assert_untouched(&second[i]);
    }
    assert_ok(weft_scope_join(&other));
    gate_open(&blocked);
    drain(ex);
}

TEST_ON_BOTH(failure_drops_the_unstarted_children)
{
    gate blocked = {};
    occupy(ex, WORKERS, &blocked);
    probe children[50] = {{.outcome = TASK_ERROR}, {.outcome = OTHER_ERROR}};
    weft_scope scope;
    weft_scope_begin(&scope, ex);
    for (size_t i = 0; i < COUNT_OF(children); i++)
        fork_probe(&scope, &children[i]);
    assert_equal(weft_scope_join(&scope), TASK_ERROR);
    assert_ran(&children[0]);
    for (size_t i = 1; i < COUNT_OF(children); i++)
        assert_dropped(&children[i]);
    gate_open(&blocked);
    drain(ex);
}

typedef struct {
    weft_scope scope;
    latch started, stopped;
} watched_scope;

static int run_until_cancelled(void *arg)
{
    watched_scope *self = arg;
    latch_signal(&self->started);
    for (poller waiting = {}; !weft_scope_cancelled(&self->scope);)
        if (!poller_pause(&waiting))
            return 0;
    nap(MOMENT);
    latch_signal(&self->stopped);
    return TASK_ERROR;
}

TEST_ON_BOTH(cancel_tells_running_children_and_the_join_waits_for_them)
{
    watched_scope watched = {};
    weft_scope_begin(&watched.scope, ex);
    weft_scope_fork(&watched.scope, run_until_cancelled, &watched);
    assert_true(latch_await(&watched.started, 1));
    weft_scope_cancel(&watched.scope);
    probe late = {};
    fork_probe(&watched.scope, &late);
    assert_equal(weft_scope_join(&watched.scope), WEFT_CANCELLED);
    assert_equal(latch_count(&watched.stopped), 1);
    assert_dropped(&late);
}

static void assert_scope_refused(weft_executor *ex, int error)
{
    probe child = {};
    weft_scope scope;
    weft_scope_begin(&scope, ex);
    assert_true(weft_scope_cancelled(&scope));
    fork_probe(&scope, &child);
    assert_equal(weft_scope_join(&scope), error);
    assert_dropped(&child);
}

TEST_ON_BOTH(scope_from_outside_is_refused_after_shutdown)
{
    weft_shutdown(ex);
    assert_scope_refused(ex, WEFT_SHUTDOWN);
}

TEST(scope_on_an_ordered_executor_is_unsupported)
{
    weft_executor *ex = pool_with(.ordered = true);
    assert_scope_refused(ex, WEFT_UNSUPPORTED);
    weft_close(ex);
}

static int shut_down_and_fork(void *arg)
{
    weft_shutdown(weft_current());
    return fib_by_scopes(arg);
}

TEST_ON_BOTH(running_task_opens_scopes_after_shutdown)
{
    scoped_fib work = {ex, {15, 0}};
    assert_ok(finish(submit(ex, shut_down_and_fork, &work)));
    assert_equal(work.call.value, fib_by_loop(15));
}

TEST(open_scope_outlives_its_executor)
{
    weft_executor *ex = forkjoin_with(.parallelism = 2);
    probe early = {}, late = {};
    weft_scope scope;
    weft_scope_begin(&scope, ex);
    fork_probe(&scope, &early);
    assert_ran(&early);
    weft_close(ex);
    fork_probe(&scope, &late);
    assert_equal(weft_scope_join(&scope), WEFT_SHUTDOWN);
    assert_dropped(&late);
}

TEST(child_without_a_function_fails_the_scope_and_is_released)
{
    probe child = {};
    weft_scope scope;
    weft_scope_begin(&scope, nullptr);
    weft_scope_fork_task(&scope, &(weft_task){.arg = &child, .release = probe_release});
    assert_equal(weft_scope_join(&scope), WEFT_INVALID);
    assert_contains(weft_last_error(), "fn");
    assert_dropped(&child);

    weft_scope_begin(&scope, nullptr);
    weft_scope_fork_task(&scope, nullptr);
    assert_equal(weft_scope_join(&scope), WEFT_INVALID);
    assert_contains(weft_last_error(), "task");
    assert_invalid(weft_scope_join(nullptr), "scope");
}

static int join_scope(void *a_scope)
{
    return weft_scope_join(a_scope);
}

TEST_ON_BOTH(another_thread_may_join_a_scope)
{
    atomic_size_t ran = 0;
    weft_scope scope;
    weft_scope_begin(&scope, ex);
    for (int i = 0; i < 100; i++)
        weft_scope_fork(&scope, add_one, &ran);
    assert_ok(weft_invoke(ex, join_scope, &scope));
    assert_equal(ran, 100);
}

/* ---- The pool's own machinery sees nothing of a scope. */

static weft_reject_policy count_rejection(weft_executor *, const weft_task *, void *a_latch)
{
    latch_signal(a_latch);
    return WEFT_REJECT_ABORT;
}

static bool count_taken(const weft_task *, void *a_latch)
{
    latch_signal(a_latch);
    return true;
}

static void assert_scopes_go_unseen(weft_pool_config config)
{
    hook_log log = {};
    latch seen = {};
    config.core_size = 2;
    config.hooks = hooks_of(&log);
    config.rejection = (weft_rejection){.choose = count_rejection, .ctx = &seen};
    weft_executor *ex = new_pool(config);

    meeting all = {.size = 3};
    assert_ok(weft_parallel_for(ex, 0, 3, 1, meet_range, &all));
    drain(ex);
    assert_counts(ex, .completed = 0);

    gate blocked = {};
    weft_scope scope;
    weft_scope_begin(&scope, ex);
    for (int i = 0; i < 10; i++)
        weft_scope_fork(&scope, gate_task, &blocked);
    assert_true(gate_await(&blocked, 2));
    assert_equal(stats_of(ex).queued, 0);
    assert_equal(weft_shutdown_now(ex, count_taken, &seen), 0);
    gate_open(&blocked);
    assert_ok(weft_scope_join(&scope));
    assert_equal(latch_count(&blocked.entered), 10);
    weft_close(ex);
    assert_equal(latch_count(&seen) + latch_count(&log.before) + latch_count(&log.after), 0);
}

TEST(hooks_counters_queues_and_handlers_never_see_a_fork)
{
    assert_scopes_go_unseen((weft_pool_config){});
    assert_scopes_go_unseen((weft_pool_config){.queue = WEFT_QUEUE_ARRAY, .queue_capacity = 1});
    assert_scopes_go_unseen((weft_pool_config){.queue = WEFT_QUEUE_SYNCHRONOUS});
    assert_scopes_go_unseen((weft_pool_config){.queue = WEFT_QUEUE_PRIORITY});
    job_ring *ring = calloc(1, sizeof *ring);
    assert_scopes_go_unseen(
        (weft_pool_config){.queue = WEFT_QUEUE_CUSTOM, .custom_queue = queue_of(ring)});
    assert_equal(latch_count(&ring->pushes), 0);
    free(ring);
}

TEST(forks_take_no_room_in_a_bounded_queue)
{
    weft_executor *ex = pool_with(.core_size = 1, .queue_capacity = 1);
    gate blocked = {};
    occupy(ex, 1, &blocked);
    atomic_size_t covered = 0;
    assert_ok(weft_parallel_for(ex, 0, 100, 1, count_range, &covered));
    assert_ok(weft_execute(ex, idle_task, nullptr));
    assert_ok(weft_parallel_for(ex, 0, 100, 1, count_range, &covered));
    assert_equal(covered, 200);
    gate_open(&blocked);
    weft_close(ex);
}

TEST(scope_works_on_direct_cached_and_scheduled_executors)
{
    weft_executor *kinds[] = {weft_direct_new(),
                              pool_with(.max_size = 1000, .queue = WEFT_QUEUE_SYNCHRONOUS),
                              weft_executors_scheduled(2, nullptr)};
    for (size_t i = 0; i < COUNT_OF(kinds); i++) {
        scoped_fib work = {kinds[i], {15, 0}};
        assert_ok(fib_by_scopes(&work));
        assert_equal(work.call.value, fib_by_loop(15));
        if (i > 0)
            assert_ok(weft_parallel_for(kinds[i], 0, 2, 1, meet_range, &(meeting){.size = 2}));
        weft_close(kinds[i]);
    }
}

TEST(plain_pool_that_has_grown_gives_all_its_workers)
{
    weft_executor *ex = pool_with(.core_size = 1);
    assert_ok(weft_parallel_for(ex, 0, 2, 1, meet_range, &(meeting){.size = 2}));
    resize(ex, 4, 4);
    assert_ok(weft_parallel_for(ex, 0, 5, 1, meet_range, &(meeting){.size = 5}));
    weft_close(ex);
}
