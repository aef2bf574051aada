/* weft_join and weft_should_fork. */
#include "shapes.h"

TEST(join_runs_both_and_prefers_the_first_error)
{
    static const int cases[][3] = {{0, 0, 0},
                                   {TASK_ERROR, 0, TASK_ERROR},
                                   {0, OTHER_ERROR, OTHER_ERROR},
                                   {TASK_ERROR, OTHER_ERROR, TASK_ERROR}};
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        probe a = {.outcome = cases[i][0]}, b = {.outcome = cases[i][1]};
        assert_equal(weft_join(probe_task, &a, probe_task, &b), cases[i][2]);
        assert_equal(latch_count(&a.runs), 1);
        assert_equal(latch_count(&b.runs), 1);
    }
}

TEST(join_refuses_a_null_function)
{
    probe other = {};
    assert_invalid(weft_join(nullptr, nullptr, probe_task, &other), "a is NULL");
    assert_invalid(weft_join(probe_task, &other, nullptr, nullptr), "b is NULL");
    assert_untouched(&other);
}

TEST(recursion_is_right_at_any_parallelism)
{
    static const int sizes[] = {1, 2, 3, 16};
    for (size_t i = 0; i < COUNT_OF(sizes); i++) {
        weft_executor *ex = forkjoin_with(.parallelism = sizes[i]);
        for (int n = 0; n <= 25; n++) {
            fib_call call = {n, 0};
            assert_ok(weft_invoke(ex, fib_task, &call));
            assert_equal(call.value, fib_by_loop(n));
        }
        weft_close(ex);
    }
}

typedef struct {
    size_t begin, end, failing;
    atomic_size_t *leaves;
} tree;

static int fail_from_one_leaf_on(void *arg)
{
    const tree *whole = arg;
    if (whole->end - whole->begin == 1) {
        atomic_fetch_add_explicit(whole->leaves, 1, memory_order_relaxed);
        return whole->begin >= whole->failing ? (int)whole->begin : 0;
    }
    tree low = *whole, high = *whole;
    low.end = high.begin = (whole->begin + whole->end) / 2;
    return weft_join(fail_from_one_leaf_on, &low, fail_from_one_leaf_on, &high);
}

TEST(tiny_joins_keep_the_rules_on_errors)
{
    atomic_size_t leaves = 0;
    assert_equal(fail_from_one_leaf_on(&(tree){0, 100'000, 1234, &leaves}), 1234);
    assert_equal(leaves, 100'000);
}

static int check_fib(void *)
{
    for (int n = 0; n <= 22; n++)
        if (fib_by_joins(n) != fib_by_loop(n))
            return TASK_ERROR;
    return 0;
}

TEST(many_outside_threads_join_at_once)
{
    helper threads[6] = {};
    for (size_t i = 0; i < COUNT_OF(threads); i++)
        helper_start(&threads[i], check_fib, nullptr);
    for (size_t i = 0; i < COUNT_OF(threads); i++)
        assert_ok(helper_join(&threads[i]));
}

/* ---- Where the halves run. */

typedef struct {
    meeting both;
    weft_executor *second_ran_in;
} pair;

static int second_of_pair(void *arg)
{
    pair *self = arg;
    self->second_ran_in = weft_current();
    meet_task(&self->both);
    return OTHER_ERROR;
}

static int join_pair(void *arg)
{
    pair *self = arg;
    return weft_join(meet_task, &self->both, second_of_pair, self);
}

TEST(outside_join_is_stolen_by_the_common_pool)
{
    pair halves = {.both.size = 2};
    assert_equal(join_pair(&halves), OTHER_ERROR);
    assert_ptr_equal(halves.second_ran_in, weft_common_pool());
}

TEST(plain_pools_worker_joins_in_the_common_pool)
{
    weft_executor *ex = pool_with(.core_size = 2);
    pair halves = {.both.size = 2};
    assert_equal(weft_invoke(ex, join_pair, &halves), OTHER_ERROR);
    assert_ptr_equal(halves.second_ran_in, weft_common_pool());
    weft_close(ex);
}

TEST(workers_join_stays_in_its_pool_and_out_of_hooks_and_counters)
{
    hook_log log = {};
    weft_executor *ex = forkjoin_with(.parallelism = 2, .hooks = hooks_of(&log));
    pair halves = {.both.size = 2};
    assert_equal(weft_invoke(ex, join_pair, &halves), OTHER_ERROR);
    assert_ptr_equal(halves.second_ran_in, ex);
    drain(ex);
    assert_counts(ex, .completed = 1, .failed = 1);
    assert_equal(stats_of(ex).steal_count, 1);
    assert_equal(latch_count(&log.before), 1);
    assert_equal(latch_count(&log.after), 1);
    weft_close(ex);
}

TEST(outside_join_finishes_while_the_common_pool_is_blocked)
{
    weft_executor *common = weft_common_pool();
    gate blocked = {};
    occupy(common, limits_of(common).core_size, &blocked);
    probe unrelated = {};
    execute_probe(common, &unrelated);
    assert_equal(fib_by_joins(20), fib_by_loop(20));
    assert_untouched(&unrelated);
    gate_open(&blocked);
    assert_ran(&unrelated);
    drain(common);
}

/* ---- Nothing is hidden. The other worker is held up until the first leaf has started. */

typedef struct {
    int enclosing, teeth, fine_work;
    bool fine_work_is_a_sibling;
    gate other_worker;
    meeting leaves;
} coarse_work;

static int first_leaf(void *arg)
{
    coarse_work *work = arg;
    gate_open(&work->other_worker);
    return meet_task(&work->leaves);
}

/* The deepest tooth is the one that a careless runtime would have skipped. */
static int comb(void *arg)
{
    coarse_work *work = arg;
    if (work->teeth-- > 0)
        return weft_join(comb, work, idle_task, nullptr);
    return weft_join(first_leaf, work, meet_task, &work->leaves);
}

static int enclose(void *arg)
{
    coarse_work *work = arg;
    if (work->enclosing-- > 0)
        return weft_join(enclose, work, idle_task, nullptr);
    fib_call fine = {work->fine_work, 0};
    if (work->fine_work_is_a_sibling)
        return weft_join(fib_task, &fine, comb, work);
    fib_task(&fine);
    return comb(work);
}

TEST(coarse_joins_can_be_stolen_whatever_came_before)
{
    weft_executor *ex = forkjoin_with(.parallelism = 2);
    for (int variant = 0; variant < 16; variant++) {
        coarse_work work = {
            .enclosing = variant & 1 ? 40 : 0,
            .teeth = variant & 2 ? 3000 : 0,
            .fine_work = variant & 4 ? 20 : 0,
            .fine_work_is_a_sibling = variant & 8,
            .leaves.size = 2,
        };
        occupy(ex, 1, &work.other_worker);
        assert_ok(weft_invoke(ex, enclose, &work));
        drain(ex);
    }
    weft_close(ex);
}

typedef struct {
    meeting stolen, inner;
} late_fork;

static int fork_after_a_while(void *arg)
{
    late_fork *work = arg;
    meet_task(&work->stolen);
    nap(5 * MOMENT);
    return weft_join(meet_task, &work->inner, meet_task, &work->inner);
}

static int await_late_fork(void *arg)
{
    late_fork *work = arg;
    return weft_join(meet_task, &work->stolen, fork_after_a_while, work);
}

TEST(sleeping_joiner_wakes_to_help_its_thief)
{
    weft_executor *ex = forkjoin_with(.parallelism = 2);
    assert_ok(weft_invoke(ex, await_late_fork, &(late_fork){{.size = 2}, {.size = 2}}));
    weft_close(ex);
}

/* ---- Nothing unrelated is run. */

typedef struct {
    meeting stolen;
    gate thief;
} slow_half;

static int hold_thief(void *arg)
{
    slow_half *work = arg;
    meet_task(&work->stolen);
    return gate_task(&work->thief);
}

static int await_slow_half(void *arg)
{
    slow_half *work = arg;
    return weft_join(meet_task, &work->stolen, hold_thief, work);
}

static int offer_behind_gate(void *a_probe)
{
    probe *offered = a_probe;
    return weft_join(gate_task, offered->gate, count_task, &offered->runs);
}

TEST(joiner_takes_no_unrelated_task_or_fork)
{
    weft_executor *ex = forkjoin_with(.parallelism = 3);
    slow_half work = {.stolen.size = 2};
    weft_future *waiter = submit(ex, await_slow_half, &work);
    assert_true(gate_await(&work.thief, 1));

    gate third_worker = {};
    probe fork = {.gate = &third_worker}, task = {};
    weft_future *forker = submit(ex, offer_behind_gate, &fork);
    assert_true(gate_await(&third_worker, 1));
    execute_probe(ex, &task);
    nap(5 * MOMENT);
    assert_untouched(&fork);
    assert_untouched(&task);

    gate_open(&third_worker);
    gate_open(&work.thief);
    assert_ok(finish(waiter));
    assert_ok(finish(forker));
    weft_close(ex);
}

static int await_slow_half_interrupted(void *arg)
{
    int outcome = await_slow_half(arg);
    return weft_interrupted() ? outcome : TASK_ERROR;
}

TEST(join_waits_through_an_interrupt)
{
    weft_executor *ex = forkjoin_with(.parallelism = 2);
    slow_half work = {.stolen.size = 2};
    weft_future *waiter = submit(ex, await_slow_half_interrupted, &work);
    assert_true(gate_await(&work.thief, 1));
    assert_equal(weft_shutdown_now(ex, nullptr, nullptr), 0);
    assert_equal(weft_future_wait(waiter, MOMENT, nullptr), WEFT_TIMEOUT);
    gate_open(&work.thief);
    assert_ok(finish(waiter));
    weft_close(ex);
}

/* ---- Depth. */

typedef struct {
    int depth;
    bool mirrored;
    latch *leaves;
} chain;

static int descend(void *arg)
{
    chain below = *(chain *)arg;
    if (below.depth-- == 0)
        return 0;
    return below.mirrored ? weft_join(count_task, below.leaves, descend, &below)
                          : weft_join(descend, &below, count_task, below.leaves);
}

TEST(joins_nest_ten_thousand_deep)
{
    weft_executor *ex = forkjoin_with(.parallelism = 3, .threads.stack_size = SANITIZED << 26);
    for (int mirrored = 0; mirrored < 2; mirrored++) {
        latch leaves = {};
        assert_ok(weft_invoke(ex, descend, &(chain){10000, mirrored, &leaves}));
        assert_equal(latch_count(&leaves), 10000);
    }
    weft_close(ex);
}

/* ---- weft_should_fork. */

static int nest_while_it_should(void *a_depth)
{
    int *depth = a_depth;
    if (!weft_should_fork() || ++*depth == 100)
        return 0;
    return weft_join(nest_while_it_should, depth, idle_task, nullptr);
}

static int measure_depth(void *a_depth)
{
    nest_while_it_should(a_depth);
    return weft_should_fork() ? 0 : TASK_ERROR;
}

TEST(should_fork_is_false_only_while_enough_is_on_offer)
{
    assert_true(weft_should_fork());
    weft_executor *ex = forkjoin_with(.parallelism = 1);
    int depth = 0;
    assert_ok(weft_invoke(ex, measure_depth, &depth));
    assert_between(depth, 1, 16);
    weft_close(ex);
}

static int await_hunger(void *other_worker)
{
    if (weft_should_fork())
        return weft_join(await_hunger, other_worker, idle_task, nullptr);
    gate_open(other_worker);
    for (poller waiting = {}; !weft_should_fork();)
        if (!poller_pause(&waiting))
            return WEFT_TIMEOUT;
    return 0;
}

TEST(should_fork_turns_true_when_the_offers_are_taken)
{
    weft_executor *ex = forkjoin_with(.parallelism = 2);
    gate other_worker = {};
    occupy(ex, 1, &other_worker);
    assert_ok(weft_invoke(ex, await_hunger, &other_worker));
    weft_close(ex);
}
