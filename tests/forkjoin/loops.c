/* weft_parallel_for and weft_parallel_reduce. */
#include "shapes.h"

#include <stdlib.h>
#include <string.h>

typedef struct {
    size_t begin, grain;
    unsigned char *visits;
} coverage;

static int visit(size_t begin, size_t end, void *arg)
{
    const coverage *range = arg;
    if (end <= begin || (range->grain && end - begin > range->grain))
        return TASK_ERROR;
    for (size_t i = begin; i < end; i++)
        range->visits[i - range->begin]++;
    return 0;
}

TEST_ON_BOTH(loop_visits_each_index_once_in_pieces_within_the_grain)
{
    uint64_t seed = 1;
    for (int round = 0; round < 300; round++) {
        size_t count = next_random(&seed) % ((size_t)2 << round % 16);
        size_t begins[] = {0, next_random(&seed), SIZE_MAX - count};
        size_t grains[] = {0, 1, 1 + next_random(&seed) % 100, count, SIZE_MAX};
        coverage range = {begins[round % 3], grains[round % 5], calloc(count + 1, 1)};
        assert_ok(
            weft_parallel_for(ex, range.begin, range.begin + count, range.grain, visit, &range));
        size_t once = 0;
        while (range.visits[once] == 1)
            once++;
        assert_equal(once, count);
        free(range.visits);
    }
}

static int mark_slowly(size_t begin, size_t end, void *marks)
{
    for (size_t i = begin; i < end; i++)
        ((volatile unsigned char *)marks)[i]++;
    return begin < end ? 0 : OTHER_ERROR;
}

/* These are the loops whose cuts are rounded, and moved from one call to the next. */
TEST_ON_BOTH(repeated_short_loop_visits_each_index_once)
{
    enum { REPEATS = 200 };
    static const size_t lengths[] = {256, 300, 4099, 7001, 12289, 30000};
    for (size_t i = 0; i < COUNT_OF(lengths); i++) {
        size_t begin = 7 * i, end = begin + lengths[i];
        unsigned char *marks = calloc(end + 1, 1);
        for (int repeat = 0; repeat < REPEATS; repeat++)
            assert_ok(weft_parallel_for(ex, begin, end, 0, mark_slowly, marks));
        for (size_t at = 0; at <= end; at++)
            assert_equal(marks[at], at >= begin && at < end ? REPEATS : 0);
        free(marks);
    }
}

TEST_ON_BOTH(loop_spans_the_whole_of_size_t)
{
    static const size_t grains[] = {0, SIZE_MAX / 5000, SIZE_MAX - 1, SIZE_MAX};
    for (size_t i = 0; i < COUNT_OF(grains); i++) {
        atomic_size_t covered = 0;
        assert_ok(weft_parallel_for(ex, 0, SIZE_MAX, grains[i], count_range, &covered));
        assert_true(covered == SIZE_MAX);
    }
}

TEST_ON_BOTH(loop_reaches_every_worker_even_after_tiny_loops)
{
    for (int round = 0; round < 3; round++) { /* the last worker comes only after a while */
        atomic_size_t covered = 0;
        for (int i = 0; i < 1000 * round; i++)
            assert_ok(weft_parallel_for(ex, 0, 2, 0, count_range, &covered));
        meeting all = {.size = WORKERS + 1};
        assert_ok(weft_parallel_for(ex, 0, WORKERS + 1, 0, meet_range, &all));
    }
}

static int fail_at_the_start(size_t begin, size_t, void *)
{
    return begin == 0 ? TASK_ERROR : 0;
}

TEST_ON_BOTH(failure_stops_a_loop_that_would_never_end)
{
    assert_equal(weft_parallel_for(ex, 0, SIZE_MAX, 1, fail_at_the_start, nullptr), TASK_ERROR);
}

TEST_ON_BOTH(loop_finishes_while_every_worker_is_blocked)
{
    gate blocked = {};
    occupy(ex, WORKERS, &blocked);
    probe unrelated = {};
    execute_probe(ex, &unrelated);
    atomic_size_t covered = 0;
    assert_ok(weft_parallel_for(ex, 0, 1000, 0, count_range, &covered));
    size_t heap = heap_in_use();
    for (int i = 1; i < 2000; i++)
        assert_ok(weft_parallel_for(ex, 0, 1000, 0, count_range, &covered));
    assert_true(heap_in_use() <= heap + 4096);
    assert_equal(covered, 2000 * 1000);
    assert_untouched(&unrelated);
    gate_open(&blocked);
    drain(ex);
}

typedef struct {
    weft_executor *ex;
    pthread_mutex_t lock;
    atomic_size_t covered;
} nest;

static int inner_loops(size_t begin, size_t end, void *arg)
{
    nest *shared = arg;
    int outcome = 0;
    for (size_t i = begin; i < end && outcome == 0; i++)
        outcome = weft_parallel_for(shared->ex, 0, 8, 1, count_range, &shared->covered);
    return outcome;
}

static int nested_loops(void *arg)
{
    return weft_parallel_for(((nest *)arg)->ex, 0, 8, 1, inner_loops, arg);
}

static int slow_inner_loops(size_t begin, size_t end, void *arg)
{
    nap(MOMENT / 50);
    return inner_loops(begin, end, arg);
}

static int nested_loops_under_lock(void *arg)
{
    nest *shared = arg;
    pthread_mutex_lock(&shared->lock);
    int outcome = weft_parallel_for(shared->ex, 0, 8, 1, slow_inner_loops, shared);
    pthread_mutex_unlock(&shared->lock);
    return outcome;
}

static int tasks_under_lock(size_t begin, size_t end, void *arg)
{
    return end == begin + 1 ? nested_loops_under_lock(arg) : TASK_ERROR;
}

TEST_ON_BOTH(tasks_may_each_hold_one_mutex_across_a_loop)
{
    nest shared = {.ex = ex, .lock = PTHREAD_MUTEX_INITIALIZER};
    for (int i = 0; i < 50; i++)
        assert_ok(weft_execute(ex, nested_loops_under_lock, &shared));
    assert_ok(weft_parallel_for(ex, 0, 50, 1, tasks_under_lock, &shared));
    drain(ex);
    assert_equal(shared.covered, 100 * 64);
}

TEST(ten_thousand_queued_tasks_nest_loops_on_small_stacks)
{
    weft_thread_factory small = {.stack_size = 256 << 10};
    weft_executor *kinds[] = {forkjoin_with(.parallelism = WORKERS, .threads = small),
                              pool_with(.core_size = WORKERS, .threads = small)};
    for (size_t kind = 0; kind < COUNT_OF(kinds); kind++) {
        nest shared = {.ex = kinds[kind]};
        gate blocked = {};
        occupy(shared.ex, WORKERS, &blocked);
        for (int i = 0; i < 10000; i++)
            assert_ok(weft_execute(shared.ex, nested_loops, &shared));
        gate_open(&blocked);
        weft_close(shared.ex);
        assert_equal(shared.covered, 10000 * 64);
    }
}

static int hop_between_pools(size_t begin, size_t end, void *arg)
{
    int outcome = inner_loops(begin, end, arg);
    return fib_by_joins(10) == fib_by_loop(10) ? outcome : TASK_ERROR;
}

TEST_ON_BOTH(loops_and_joins_nest_across_pools)
{
    nest shared = {.ex = forkjoin_with(.parallelism = 2)};
    assert_ok(weft_parallel_for(ex, 0, 500, 1, hop_between_pools, &shared));
    assert_equal(shared.covered, 500 * 8);
    weft_close(shared.ex);
}

/* ---- Reductions. An accumulator that is a range notices any gap, overlap or swap. */

typedef struct {
    size_t begin, end;
    bool started, broken;
    char padding[5000]; /* in use only where the test wants an accumulator on the heap */
} stretch;

static void join_stretches(void *left, const void *right, void *)
{
    stretch *low = left;
    const stretch *high = right;
    low->broken |= high->broken || (low->started && low->end != high->begin);
    low->begin = low->started ? low->begin : high->begin;
    low->end = high->end;
    low->started = true;
}

static int fold_stretch(size_t begin, size_t end, void *accumulator, void *failing_index)
{
    stretch piece;
    piece.begin = begin;
    piece.end = end;
    piece.broken = end <= begin;
    join_stretches(accumulator, &piece, nullptr);
    const size_t *failing = failing_index;
    return failing && begin <= *failing && *failing < end ? TASK_ERROR : 0;
}

static const stretch no_stretch;
static const weft_reducer small_stretches = {offsetof(stretch, padding), &no_stretch, fold_stretch,
                                             join_stretches};
static const weft_reducer large_stretches = {sizeof(stretch), &no_stretch, fold_stretch,
                                             join_stretches};

TEST_ON_BOTH(reduce_combines_neighbours_left_with_right)
{
    static const size_t cases[][3] = {{5, 6, 0},        {0, 1000, 0},
                                      {3, 20000, 1},    {7, 1000, 64},
                                      {0, SIZE_MAX, 0}, {SIZE_MAX - 999, SIZE_MAX, 10}};
    for (size_t i = 0; i < 2 * COUNT_OF(cases); i++) {
        const size_t *range = cases[i / 2];
        stretch whole;
        assert_ok(weft_parallel_reduce(ex, range[0], range[1], range[2],
                                       i % 2 ? &large_stretches : &small_stretches, nullptr,
                                       &whole));
        assert_true(whole.begin == range[0] && whole.end == range[1] && !whole.broken);
    }
}

TEST_ON_BOTH(failed_reduce_leaves_the_result_alone)
{
    size_t failing = 777;
    stretch whole = {.begin = 42};
    assert_equal(weft_parallel_reduce(ex, 0, SIZE_MAX, 1, &large_stretches, &failing, &whole),
                 TASK_ERROR);
    assert_equal(whole.begin, 42);
}

static int fold_sum(size_t begin, size_t end, void *accumulator, void *)
{
    for (size_t i = begin; i < end; i++)
        *(double *)accumulator += (i % 3 ? 1e9 : -2e9) / (double)(i + 1);
    return 0;
}

static void add_sums(void *left, const void *right, void *)
{
    *(double *)left += *(const double *)right;
}

static uint64_t bits_of_sum(weft_executor *ex, size_t grain)
{
    double sum = 0; /* also the identity: the two may be one object */
    weft_reducer reducer = {sizeof sum, &sum, fold_sum, add_sums};
    assert_ok(weft_parallel_reduce(ex, 0, 50001, grain, &reducer, nullptr, &sum));
    uint64_t bits;
    memcpy(&bits, &sum, sizeof bits);
    return bits;
}

TEST(reduce_repeats_bit_for_bit_on_any_number_of_workers)
{
    static const size_t grains[] = {0, 3, 1000};
    assert_true(bits_of_sum(nullptr, 3) != bits_of_sum(nullptr, 1000)); /* so the splits matter */
    for (int workers = 1; workers <= 8; workers++) {
        weft_executor *ex =
            workers % 2 ? forkjoin_with(.parallelism = workers) : pool_with(.core_size = workers);
        for (size_t i = 0; i < COUNT_OF(grains); i++)
            assert_true(bits_of_sum(ex, grains[i]) == bits_of_sum(nullptr, grains[i]));
        weft_close(ex);
    }
}

TEST(empty_range_runs_nothing_and_gives_the_identity)
{
    assert_ok(weft_parallel_for(nullptr, 0, 0, 0, fail_at_the_start, nullptr));
    double identity = 1.5, result = 0;
    weft_reducer reducer = {sizeof result, &identity, fold_sum, add_sums};
    assert_ok(weft_parallel_reduce(nullptr, 9, 9, 0, &reducer, nullptr, &result));
    assert_true(result == identity);
}

/* ---- Refusals. */

TEST(bad_loop_arguments_are_named)
{
    stretch whole;
    assert_invalid(weft_parallel_for(nullptr, 9, 8, 0, count_range, nullptr), "begin", "9", "end",
                   "8");
    assert_invalid(weft_parallel_for(nullptr, 0, 1, 0, nullptr, nullptr), "fn");
    assert_invalid(weft_parallel_reduce(nullptr, 9, 8, 0, &small_stretches, nullptr, &whole),
                   "begin");
    assert_invalid(weft_parallel_reduce(nullptr, 0, 1, 0, nullptr, nullptr, &whole), "reducer");
    assert_invalid(weft_parallel_reduce(nullptr, 0, 1, 0, &small_stretches, nullptr, nullptr),
                   "result");

    weft_reducer bad[] = {small_stretches, small_stretches, small_stretches, small_stretches};
    bad[0].size = 0;
    bad[1].identity = nullptr;
    bad[2].fold = nullptr;
    bad[3].combine = nullptr;
    static const char *const fields[] = {"size", "identity", "fold", "combine"};
    for (size_t i = 0; i < COUNT_OF(bad); i++)
        assert_invalid(weft_parallel_reduce(nullptr, 0, 1, 0, &bad[i], nullptr, &whole), fields[i]);
}

static void assert_loops_refused(weft_executor *ex, int error)
{
    atomic_size_t covered = 0;
    stretch whole;
    assert_equal(weft_parallel_for(ex, 0, 10, 0, count_range, &covered), error);
    assert_equal(weft_parallel_reduce(ex, 0, 10, 0, &small_stretches, nullptr, &whole), error);
    assert_equal(weft_last_error_code(), error);
    assert_equal(covered, 0);
}

TEST_ON_BOTH(loops_from_outside_are_refused_after_shutdown)
{
    weft_shutdown(ex);
    assert_loops_refused(ex, WEFT_SHUTDOWN);
}

TEST(loops_on_an_ordered_executor_are_unsupported)
{
    weft_executor *ex = pool_with(.ordered = true);
    assert_loops_refused(ex, WEFT_UNSUPPORTED);
    weft_close(ex);
}

typedef struct {
    weft_executor *ex;
    weft_fn last_piece; /* is given the executor */
    latch started[4];
} relay;

/* The only worker takes pieces 2 and 3, the caller takes 3 back, and the worker waits for that. */
static int run_leg(size_t begin, size_t, void *a_relay)
{
    relay *self = a_relay;
    latch_signal(&self->started[begin]);
    if (begin == 3)
        return self->last_piece(self->ex);
    return begin == 1 || latch_await(&self->started[begin == 0 ? 2 : 3], 1) ? 0 : OTHER_ERROR;
}

static int invoke_failure(void *ex)
{
    return weft_invoke(ex, failing_task, nullptr);
}

static int take_completion(void *ex)
{
    weft_completions *set = weft_completions_new();
    weft_future *future = nullptr, *taken = nullptr;
    int error = weft_submit(ex, failing_task, nullptr, &future);
    error = error ? error : weft_completions_add(set, future);
    error = error ? error : weft_completions_take(set, WEFT_FOREVER, &taken);
    error = error ? error : weft_future_join(taken);
    weft_future_release(taken);
    weft_future_release(future);
    weft_completions_free(set);
    return error;
}

static int overfill_queue(void *ex)
{
    int error = 0;
    for (int i = 0; i < 3 && !error; i++)
        error = weft_execute(ex, idle_task, nullptr);
    return error;
}

TEST(piece_that_the_only_worker_waits_for_may_take_a_completion_or_meet_a_full_queue)
{
    weft_rejection blocks = {.policy = WEFT_REJECT_BLOCK};
    weft_executor *pools[] = {
        forkjoin_with(.parallelism = 1, .queue_capacity = 1, .rejection = blocks),
        pool_with(.core_size = 1, .queue_capacity = 1, .rejection = blocks)};
    for (size_t i = 0; i < COUNT_OF(pools); i++) {
        relay takes = {.ex = pools[i], .last_piece = take_completion};
        assert_equal(weft_parallel_for(pools[i], 0, 4, 1, run_leg, &takes), TASK_ERROR);
        relay submits = {.ex = pools[i], .last_piece = overfill_queue};
        assert_ok(weft_parallel_for(pools[i], 0, 4, 1, run_leg, &submits));
        weft_close(pools[i]);
    }
}

static int close_executor(void *ex)
{
    int error = weft_await_idle(ex, WEFT_FOREVER);
    weft_close(ex);
    return error;
}

TEST(piece_that_the_only_worker_waits_for_may_wait_for_a_task_or_close_the_pool)
{
    weft_executor *pools[] = {forkjoin_with(.parallelism = 1), pool_with(.core_size = 1)};
    for (size_t i = 0; i < COUNT_OF(pools); i++) {
        relay invokes = {.ex = pools[i], .last_piece = invoke_failure};
        assert_equal(weft_parallel_for(pools[i], 0, 4, 1, run_leg, &invokes), TASK_ERROR);
        assert_counts(pools[i], .completed = 1, .failed = 1);
        relay closes = {.ex = pools[i], .last_piece = close_executor};
        assert_equal(weft_parallel_for(pools[i], 0, 4, 1, run_leg, &closes), WEFT_DEADLOCK);
    }
}
