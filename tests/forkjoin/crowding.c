/* A call from outside is kept from workers that have no CPU. Most of these are cases in which
 * nothing may be kept waiting. Each delay has a fixed least length, so a test repeats its case
 * until it once takes less: load can slow such a test, but only the delay can fail it. */
#include "shapes.h"

#include <sched.h>

constexpr weft_ns SHORT_HOLD = 500 * WEFT_MICROSECOND;
constexpr weft_ns LONG_HOLD = 250 * WEFT_MILLISECOND;

/* Returns the CPUs that the thread had before. */
static cpu_set_t pin_to_one_cpu(void)
{
    cpu_set_t before;
    assert_ok(sched_getaffinity(0, sizeof before, &before));
    assert_true(pin_to_cpu(sched_getcpu()));
    return before;
}

static int meet_while_blocking(size_t begin, size_t end, void *a_meeting)
{
    weft_blocking_begin();
    int outcome = meet_range(begin, end, a_meeting);
    weft_blocking_end();
    return outcome;
}

static weft_ns time_to_meet_a_spare(void)
{
    cpu_set_t allowed = pin_to_one_cpu();
    weft_executor *ex = forkjoin_with(.parallelism = 1);
    weft_ns start = clock_ns();
    assert_ok(weft_parallel_for(ex, 0, 3, 1, meet_while_blocking, &(meeting){.size = 3}));
    weft_ns duration = clock_ns() - start;
    weft_close(ex);
    assert_ok(sched_setaffinity(0, sizeof allowed, &allowed));
    return duration;
}

TEST(spare_stands_in_for_a_loops_blocked_helper_on_one_cpu)
{
    assert_eventually(time_to_meet_a_spare() < LONG_HOLD);
}

static int note_second_piece(size_t begin, size_t, void *a_time)
{
    _Atomic weft_ns *began = a_time;
    if (begin == 1)
        *began = clock_ns();
    while (*began == 0)
        sched_yield();
    return 0;
}

static weft_ns time_to_get_a_helper(weft_executor *ex)
{
    _Atomic weft_ns began = 0;
    weft_ns start = clock_ns();
    assert_ok(weft_parallel_for(ex, 0, 2, 1, note_second_piece, &began));
    return began - start;
}

TEST(pinned_first_caller_does_not_hide_the_pools_cpus)
{
    if (weft_cpu_count() < 2)
        skip();
    weft_executor *ex = forkjoin_with(.parallelism = 1);
    cpu_set_t allowed = pin_to_one_cpu();
    time_to_get_a_helper(ex);
    assert_ok(sched_setaffinity(0, sizeof allowed, &allowed));
    assert_eventually(time_to_get_a_helper(ex) < SHORT_HOLD);
    weft_close(ex);
}

typedef struct {
    weft_executor *ex;
    gate pieces;
} stuck_loop;

static int wait_at_gate(size_t, size_t, void *a_gate)
{
    return gate_task(a_gate);
}

static int run_stuck_loop(void *arg)
{
    stuck_loop *self = arg;
    return weft_parallel_for(self->ex, 0, 1 << 16, 1, wait_at_gate, &self->pieces);
}

/* A priority pool's worker takes turns between tasks and helping. A nap for each task would take
 * longer than the worker is left out for, and it would then be stuck in the loop as well. */
static bool runs_its_tasks_beside_a_loop(void)
{
    enum { TASKS = 2 * LONG_HOLD / SHORT_HOLD };
    int workers = weft_cpu_count() > 2 ? weft_cpu_count() : 2;
    stuck_loop loop = {.ex = pool_with(.core_size = workers, .queue = WEFT_QUEUE_PRIORITY)};
    helper caller = {};
    helper_start(&caller, run_stuck_loop, &loop);
    assert_true(gate_await(&loop.pieces, workers));

    latch ran = {};
    for (int i = 0; i < TASKS; i++)
        assert_ok(weft_execute(loop.ex, count_task, &ran));
    assert_eventually(latch_count(&ran) == TASKS || latch_count(&loop.pieces.entered) > workers);
    bool ran_all = latch_count(&ran) == TASKS;
    gate_open(&loop.pieces);
    assert_ok(helper_join(&caller));
    weft_close(loop.ex);
    return ran_all;
}

TEST(worker_that_a_loop_leaves_out_does_not_nap_while_tasks_wait)
{
    assert_eventually(runs_its_tasks_beside_a_loop());
}

TEST(scope_from_outside_leaves_a_cpu_for_its_opener_at_first)
{
    int cpus = weft_cpu_count();
    weft_executor *ex = forkjoin_with(.parallelism = cpus);
    for (int round = 0; round < 20; round++) {
        meeting all = {.size = cpus};
        weft_ns start = clock_ns();
        weft_scope scope;
        weft_scope_begin(&scope, ex);
        for (int i = 0; i < cpus; i++)
            weft_scope_fork(&scope, meet_task, &all);
        assert_true(latch_await(&all.arrived, cpus));
        assert_true(clock_ns() - start >= SHORT_HOLD);
        assert_ok(weft_scope_join(&scope));
    }
    weft_close(ex);
}

static weft_ns time_to_start_a_late_child(weft_executor *ex, int cpus)
{
    weft_scope scope;
    gate hold = {};
    weft_scope_begin(&scope, ex);
    for (int i = 1; i < cpus; i++)
        weft_scope_fork(&scope, gate_task, &hold);
    assert_true(gate_await(&hold, cpus - 1));
    assert_ok(weft_sleep(2 * SHORT_HOLD));

    weft_ns start = clock_ns();
    weft_scope_fork(&scope, gate_task, &hold);
    while (latch_count(&hold.entered) < cpus)
        sched_yield();
    weft_ns delay = clock_ns() - start;
    gate_open(&hold);
    assert_ok(weft_scope_join(&scope));
    return delay;
}

TEST(scope_that_stays_open_does_not_hold_each_new_child_back)
{
    int cpus = weft_cpu_count();
    weft_executor *ex = forkjoin_with(.parallelism = cpus);
    assert_eventually(time_to_start_a_late_child(ex, cpus) < SHORT_HOLD);
    weft_close(ex);
}
