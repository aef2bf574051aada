/* The driver for forkjoin/: shapes/forks.h on a fork-join pool, or on the `common` one. */
#include "tests/bench/shapes/forks.h"
#include "tests/bench/weft/driver.h"

#include <stdlib.h>
#include <weft/factories.h>
#include <weft/forkjoin.h>
#include <weft/parallel.h>

weft_executor *layer_executor(weft_hooks hooks)
{
    if (bench_is("kind", "fixed"))
        return weft_pool_new(&(weft_pool_config){.core_size = bench_workers(), .hooks = hooks});
    return weft_forkjoin_new(
        &(weft_forkjoin_config){.parallelism = bench_workers(), .hooks = hooks});
}

static weft_executor *pool; /* NULL: the common pool, which the caller joins from outside */
static size_t lazy;         /* 1: ask at every level; 2: stop asking at the first no */

void forks_open(void)
{
    pool = bench_option("common") ? nullptr : executor_open();
    lazy = bench_option("lazy");
}

void forks_close(void)
{
    weft_close(pool);
}

void fork_enter(work_fn fn, void *arg)
{
    MUST((pool ? weft_invoke(pool, fn, arg) : fn(arg)) == 0);
}

void fork_join(work_fn a, void *a_arg, work_fn b, void *b_arg)
{
    CHECK(weft_join(a, a_arg, b, b_arg) == 0);
}

bool fork_spawn(work_fn fn)
{
    MUST(weft_execute(pool, fn, nullptr) == 0);
    return true;
}

void fork_scope(work_fn fn, size_t count)
{
    weft_scope scope;
    weft_scope_begin(&scope, pool);
    for (size_t i = 0; i < count; i++)
        weft_scope_fork(&scope, fn, nullptr);
    MUST(weft_scope_join(&scope) == 0);
}

/* Replaces n with fib(n). */
static int fib(void *arg)
{
    long *n = arg;
    if (*n < 2)
        return 0;
    long a = *n - 1, b = *n - 2;
    weft_join(fib, &a, fib, &b);
    *n = a + b;
    return 0;
}

static int lazy_fib_task(void *arg);

static long lazy_fib(long n)
{
    if (n < 2)
        return n;
    if (!weft_should_fork())
        return lazy_fib(n - 1) + lazy_fib(n - 2);
    long a = n - 1, b = n - 2;
    weft_join(lazy_fib_task, &a, lazy_fib_task, &b);
    return a + b;
}

static int lazy_fib_task(void *arg)
{
    long *n = arg;
    *n = lazy_fib(*n);
    return 0;
}

static long plain_fib(long n)
{
    return n < 2 ? n : plain_fib(n - 1) + plain_fib(n - 2);
}

static int handing_over_fib(void *arg)
{
    long *n = arg;
    if (*n < 2 || !weft_should_fork()) {
        *n = plain_fib(*n);
        return 0;
    }
    long a = *n - 1, b = *n - 2;
    weft_join(handing_over_fib, &a, handing_over_fib, &b);
    *n = a + b;
    return 0;
}

long fork_fib(int n)
{
    long value = n;
    static const work_fn versions[] = {fib, lazy_fib_task, handing_over_fib};
    CHECK(lazy < 3);
    versions[lazy](&value);
    return value;
}

typedef struct {
    board at;
    long solutions;
} search;

static int queens(void *arg)
{
    search *self = arg;
    if (!self->at.candidates) {
        self->solutions = self->at.columns == self->at.all;
        return 0;
    }
    search place = {board_place(self->at), 0}, skip = {board_skip(self->at), 0};
    weft_join(queens, &place, queens, &skip);
    self->solutions = place.solutions + skip.solutions;
    return 0;
}

long fork_queens(int size)
{
    search root = {board_empty(size), 0};
    queens(&root);
    return root.solutions;
}

void parallel_for(size_t count, range_fn fn, void *arg)
{
    MUST(weft_parallel_for(pool, 0, count, 0, fn, arg) == 0);
}

typedef struct {
    const float *values;
    sum_fn fn;
} summation;

static int fold(size_t begin, size_t end, void *accumulator, void *arg)
{
    const summation *sum = arg;
    *(double *)accumulator += sum->fn(sum->values, begin, end);
    return 0;
}

static void combine(void *left, const void *right, void *)
{
    *(double *)left += *(const double *)right;
}

double parallel_sum(const float *values, size_t count, sum_fn fn)
{
    static const double zero = 0;
    static const weft_reducer adding = {sizeof(double), &zero, fold, combine};
    double sum = 0;
    MUST(weft_parallel_reduce(pool, 0, count, 0, &adding, &(summation){values, fn}, &sum) == 0);
    return sum;
}

void parallel_sort(void *base, size_t count, size_t size, compare_fn compare)
{
    MUST(weft_parallel_sort(pool, base, count, size, compare, nullptr) == 0);
}

static int block_briefly(void *count)
{
    for (size_t i = 0; i < (size_t)count; i++) {
        weft_blocking_begin();
        tally_add();
        weft_blocking_end();
    }
    return 0;
}

static void invoke_blocker(weft_executor *ex, size_t batch)
{
    MUST(weft_invoke(ex, block_briefly, (void *)batch) == 0);
}

/* A blocking section that turns out not to block. */
SHAPE(blocking)
{
    forks_open();
    time_batches(pool, invoke_blocker, true);
    forks_close();
}

/* The process's CPU time for one task, and for the pause that follows it. */
static int64_t cpu_for_drop(weft_executor *ex, int64_t pause)
{
    int64_t start = bench_cpu();
    MUST(weft_execute(ex, tally_task, nullptr) == 0);
    bench_sleep(pause);
    return bench_cpu() - start;
}

enum { FIXED, FORKJOIN, KINDS };

/* Gives a new pool of each kind `count` tasks, by turns. Notes what each of the fixed pool's tasks
 * cost, and how much more the other's did. The kind that is `first` has an edge of nearly 1%. */
static void trickle_on_both(size_t first, size_t count, int64_t *fixed_cpu, int64_t *excess)
{
    const size_t settling = 100; /* tasks after which a worker has given up spinning */
    const size_t order[KINDS] = {first, KINDS - 1 - first};
    weft_executor *pools[KINDS];
    for (size_t i = 0; i < KINDS; i++) {
        pools[i] =
            order[i] == FIXED ? weft_executors_fixed(bench_workers(), nullptr) : executor_open();
        MUST(pools[i]);
    }
    for (size_t i = 0; i < KINDS * settling; i++)
        cpu_for_drop(pools[i % KINDS], 100 * MICROSECOND);
    for (size_t turn = 0; turn < count; turn++) {
        int64_t cpu[KINDS];
        for (size_t i = 0; i < KINDS; i++)
            cpu[order[i]] = cpu_for_drop(pools[i], 2 * MILLISECOND);
        fixed_cpu[turn] = cpu[FIXED];
        excess[turn] = cpu[FORKJOIN] - cpu[FIXED];
    }
    tally_await(KINDS * (settling + count));
    for (size_t i = 0; i < KINDS; i++)
        weft_close(pools[i]);
}

/* A trickle on the fork-join pool, beside one on the fixed pool. They differ by less than the
 * machine drifts, or than one pool does from another of its kind. So there is one round, in which
 * many `pairs` of pools take turns task by task, and the median difference counts. */
SHAPE(trickle_by_turns)
{
    size_t count = bench_required("count"), total = count * bench_required("pairs");
    int64_t *fixed_cpu = bench_allocate(total, sizeof *fixed_cpu);
    int64_t *excess = bench_allocate(total, sizeof *excess);
    bench_round(); /* the warm-up */
    trickle_on_both(FIXED, count, fixed_cpu, excess);
    bench_sleep((int64_t)bench_option("warmup_ms") * MILLISECOND);
    bench_round();
    for (size_t done = 0; done < total; done += count)
        trickle_on_both(done / count % KINDS, count, fixed_cpu + done, excess + done);
    int64_t usual = bench_percentile(fixed_cpu, total, 50);
    bench_record("cpu", (double)(usual + bench_percentile(excess, total, 50)));
    bench_record("fixed_pool", (double)usual);
    free(fixed_cpu);
    free(excess);
}
