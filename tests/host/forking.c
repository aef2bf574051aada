/* fork() in a process that uses the library. */
#include "contract/kinds.h"
#include "host/child.h"

typedef struct {
    weft_executor *ex;
    weft_future *running, *settled;
    weft_promise *promise;
    weft_completions *set;
    probe promised;
} inheritance;

static void require_executor_forked(weft_executor *ex)
{
    weft_task task = {.fn = idle_task};
    weft_future *future = (weft_future *)&task;
    weft_limits limits = {.max_size = 1};
    require(weft_execute(ex, idle_task, nullptr) == WEFT_FORKED);
    require(weft_last_error_code() == WEFT_FORKED);
    require(weft_execute(ex, nullptr, nullptr) == WEFT_FORKED);
    require(weft_submit(ex, idle_task, nullptr, &future) == WEFT_FORKED && !future);
    require(weft_submit_task(ex, nullptr, nullptr) == WEFT_FORKED);
    require(weft_invoke(ex, idle_task, nullptr) == WEFT_FORKED);
    require(weft_invoke_all(ex, nullptr, 0, 0, nullptr) == WEFT_FORKED);
    require(weft_invoke_any(ex, &task, 1, WEFT_FOREVER, &(size_t){}) == WEFT_FORKED);
    require(weft_await_idle(ex, WEFT_FOREVER) == WEFT_FORKED);
    require(weft_await_termination(ex, WEFT_FOREVER) == WEFT_FORKED);
    require(weft_prestart(ex, 1, nullptr) == WEFT_FORKED);
    require(weft_get_limits(ex, &limits) == WEFT_FORKED);
    require(weft_set_limits(ex, &limits) == WEFT_FORKED);
    require(weft_set_rejection(ex, nullptr) == WEFT_FORKED);
    require(weft_get_stats(ex, &(weft_stats){}) == WEFT_FORKED);
    require(!weft_serial_new(ex) && weft_last_error_code() == WEFT_FORKED);
    require(weft_shutdown_now(ex, nullptr, nullptr) == 0);
    weft_shutdown(ex);
    weft_close(ex);
}

static void require_future_forked(weft_future *future)
{
    probe unused = {};
    weft_stage stage = stage_of(&unused, nullptr);
    weft_future *derived = nullptr;
    require(weft_future_wait(future, WEFT_FOREVER, nullptr) == WEFT_FORKED);
    require(weft_future_join(future) == WEFT_FORKED);
    require(weft_future_then(future, &stage, &derived) == WEFT_FORKED);
    require(weft_future_all(&future, 1, &derived) == WEFT_FORKED);
    require(weft_future_any(&future, 1, &derived) == WEFT_FORKED);
    require(!weft_future_cancel(future, true));
    require(weft_future_poll(future) >= WEFT_FUTURE_SUCCEEDED);
    weft_future_release(future);
}

static int use_inheritance(void *an_inheritance)
{
    inheritance *from = an_inheritance;
    weft_future *taken = nullptr;
    require_executor_forked(from->ex);
    require(weft_completions_add(from->set, from->settled) == WEFT_FORKED);
    require(weft_completions_take(from->set, WEFT_FOREVER, &taken) == WEFT_FORKED);
    weft_completions_free(from->set);
    require_future_forked(from->running);
    require_future_forked(from->settled);
    weft_promise_settle(from->promise, 0);
    require(latch_count(&from->promised.releases) == 0);
    return 0;
}

CONTRACT(inherited_handles_say_forked_and_the_parent_is_unharmed, true)
{
    gate hold = {};
    probe task = {.gate = &hold};
    inheritance from = {.ex = open_kind(kind), .set = weft_completions_new()};
    weft_future *promised = nullptr;
    from.promise = weft_promise_new(&from.promised, probe_release, &promised);
    weft_future_release(promised);
    from.settled = submit(from.ex, idle_task, nullptr);
    assert_ok(weft_future_join(from.settled));
    drain(from.ex);
    from.running = start_on_kind(&task);

    assert_ok(in_child(use_inheritance, &from));

    gate_open(&hold);
    assert_ok(finish(from.running));
    assert_false(task.ended_interrupted);
    assert_ok(finish(submit(from.ex, idle_task, nullptr)));
    weft_future_release(from.settled);
    weft_promise_settle(from.promise, 0);
    weft_completions_free(from.set);
    close_kind();
}

static int count_stage(weft_future *, void *a_latch)
{
    return count_task(a_latch);
}

static void require_works(weft_executor *ex)
{
    latch runs = {};
    weft_stage stage = {.fn = count_stage, .arg = &runs, .run_on = ex};
    for (int i = 0; i < 20; i++) {
        weft_future *first = nullptr, *second = nullptr;
        require(weft_submit(ex, count_task, &runs, &first) == 0);
        require(weft_future_then(first, &stage, &second) == 0);
        require(weft_future_join(second) == 0);
        weft_future_release(first);
        weft_future_release(second);
    }
    require(latch_count(&runs) == 40);
}

static int start_afresh(void *a_kind)
{
    require_works(open_kind(a_kind));
    close_kind();
    return 0;
}

static int keep_busy(void *ex)
{
    for (;;) {
        weft_future *future = nullptr, *any = nullptr;
        if (weft_submit(ex, idle_task, nullptr, &future) != 0)
            return 0;
        (void)weft_future_any(&future, 1, &any);
        (void)weft_future_join(any);
        weft_future_release(any);
        weft_future_release(future);
        weft_close(weft_pool_new(nullptr));
    }
}

/* The sanitizers' own locks and thread tables do not survive a fork among running threads. */
CONTRACT(child_of_a_busy_parent_can_make_its_own_executor, !SANITIZED)
{
    weft_executor *ex = open_kind(kind);
    helper users[2];
    for (size_t i = 0; i < COUNT_OF(users); i++)
        helper_start(&users[i], keep_busy, ex);
    int failures = 0;
    for (int i = 0; i < 5; i++)
        failures += in_child(start_afresh, (void *)(uintptr_t)kind) != 0;
    weft_shutdown(ex);
    for (size_t i = 0; i < COUNT_OF(users); i++)
        helper_join(&users[i]);
    close_kind();
    assert_equal(failures, 0);
}

static int refuse_inherited_targets(void *inherited)
{
    probe unused = {};
    weft_stage stage = stage_of(&unused, inherited);
    weft_future *source = nullptr;
    require(weft_future_all(nullptr, 0, &source) == 0);
    require(weft_future_then(source, &stage, nullptr) == WEFT_FORKED);
    require(!weft_pool_new(
        &(weft_pool_config){.rejection = {.policy = WEFT_REJECT_FORWARD, .fallback = inherited}}));
    require(weft_last_error_code() == WEFT_FORKED);
    return 0;
}

TEST(new_work_cannot_name_an_inherited_executor)
{
    weft_executor *pool = pool_with(.core_size = 1);
    assert_ok(in_child(refuse_inherited_targets, pool));
    weft_close(pool);
}

static int fork_from_task(void *unused)
{
    return in_child(failing_task, unused);
}

CONTRACT(task_may_fork_a_child_that_exits, true)
{
    assert_equal(finish(submit(open_kind(kind), fork_from_task, nullptr)), TASK_ERROR);
    close_kind();
}

#if !SANITIZED
/* With a depth, does the same in a child of its own. */
static int use_common_pool(void *a_depth)
{
    int *depth = a_depth;
    require_works(weft_common_pool());
    require(weft_join(idle_task, nullptr, failing_task, nullptr) == TASK_ERROR);
    return --*depth > 0 ? in_child(use_common_pool, depth) : 0;
}

TEST(common_pool_is_made_anew_in_each_generation)
{
    assert_ok(in_child(use_common_pool, &(int){3}));
}
#endif
