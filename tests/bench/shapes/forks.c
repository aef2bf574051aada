/* Shapes for joins: fine work, coarse work that a runtime may hide from thieves, and real work. */
#include "tests/bench/shapes/forks.h"

#include "tests/bench/shapes/kernels.h"

#include <sched.h>
#include <stdatomic.h>
#include <stdlib.h>

/* Times fn inside the pool, and records the time for each of `count` items. */
static void time_inside(work_fn fn, void *arg, size_t count)
{
    int64_t start = bench_now();
    fork_enter(fn, arg);
    bench_record_time(start, count);
}

/* ---- Fine work. */

static int checked_fib(void *n)
{
    long value = 0, next = 1;
    for (size_t i = 0; i < (size_t)n; i++) {
        next += value;
        value = next - value;
    }
    CHECK(fork_fib((int)(size_t)n) == value);
    return 0;
}

SHAPE(fib)
{
    forks_open();
    while (bench_round())
        time_inside(checked_fib, (void *)bench_required("n"), 1);
    forks_close();
}

static int checked_queens(void *n)
{
    static const long solutions[] = {1, 1, 0, 0, 2, 10, 4, 40, 92, 352, 724, 2680, 14200, 73712};
    CHECK((size_t)n < sizeof solutions / sizeof *solutions);
    CHECK(fork_queens((int)(size_t)n) == solutions[(size_t)n]);
    return 0;
}

SHAPE(queens)
{
    forks_open();
    while (bench_round())
        time_inside(checked_queens, (void *)bench_required("n"), 1);
    forks_close();
}

static int fork_children(void *count)
{
    fork_scope(tally_task, (size_t)count);
    return 0;
}

/* `count` empty children in one scope. */
SHAPE(scope)
{
    size_t count = bench_required("count");
    forks_open();
    while (bench_round()) {
        time_inside(fork_children, (void *)count, count);
        tally_await(count);
    }
    forks_close();
}

/* ---- Coarse work. It starts in a pool that has gone to sleep: `after` fib(after), if that is set,
 * and under `enclosing` joins. Only the coarse part is timed. */

static int64_t leaf_ns;
static bool leaves_sleep, mirrored;
static size_t fine_work;

static int leaf(void *unused)
{
    (leaves_sleep ? bench_sleep : kernel_burn)(leaf_ns);
    return tally_task(unused);
}

static int nothing(void *)
{
    return 0;
}

static void (*coarse_work)(void);

static int enclose(void *depth)
{
    if (depth)
        fork_join(enclose, (void *)((size_t)depth - 1), nothing, nullptr);
    else
        coarse_work();
    return 0;
}

static void run_coarse(void (*work)(void), size_t leaves)
{
    coarse_work = work;
    leaf_ns = (int64_t)bench_required("leaf_us") * MICROSECOND;
    leaves_sleep = bench_option("sleep");
    mirrored = bench_option("mirror");
    fine_work = bench_option("after");
    forks_open();
    while (bench_round()) {
        bench_sleep(5 * MILLISECOND);
        fork_enter(enclose, (void *)bench_option("enclosing"));
        tally_await(leaves);
    }
    forks_close();
}

static atomic_bool other_is_busy, join_is_next;

static int keep_busy(void *unused)
{
    other_is_busy = true;
    while (!join_is_next)
        sched_yield();
    kernel_burn(250 * MICROSECOND);
    return nothing(unused);
}

static void join_two_leaves(void)
{
    other_is_busy = false;
    join_is_next = false;
    if (fork_spawn(keep_busy))
        while (!other_is_busy)
            bench_sleep(20 * MICROSECOND);
    checked_fib((void *)fine_work);
    int64_t start = bench_now();
    join_is_next = true;
    fork_join(leaf, nullptr, leaf, nullptr);
    bench_record_time(start, 1);
}

/* One join of two leaves, made while the other worker is busy for 250 us more. */
SHAPE(leaves)
{
    run_coarse(join_two_leaves, 2);
}

static int comb(void *teeth)
{
    void *fewer = (void *)((size_t)teeth - 1);
    if (teeth && mirrored)
        fork_join(leaf, nullptr, comb, fewer);
    else if (teeth)
        fork_join(comb, fewer, leaf, nullptr);
    return 0;
}

static void join_comb(void)
{
    void *teeth = (void *)bench_required("n");
    checked_fib((void *)fine_work);
    int64_t start = bench_now();
    comb(teeth);
    bench_record_time(start, 1);
}

/* f(n) = join(f(n - 1), leaf), or its `mirror` image. */
SHAPE(comb)
{
    run_coarse(join_comb, bench_required("n"));
}

/* ---- A matrix product. */

typedef struct {
    float *c;
    const float *a, *b;
    size_t rows, columns, inner, stride;
} product;

/* Halves the longest side. Halves of the inner one write the same cells, so they take turns. */
static int multiply(void *arg)
{
    product first = *(product *)arg, second;
    if (first.inner > first.rows && first.inner > first.columns) {
        first.inner /= 2;
        second = first;
        second.a += first.inner;
        second.b += first.inner * first.stride;
        return multiply(&first) + multiply(&second);
    }
    if (first.columns > first.rows) {
        first.columns /= 2;
        second = first;
        second.b += first.columns;
        second.c += first.columns;
    } else if (first.rows > KERNEL_BLOCK) {
        first.rows /= 2;
        second = first;
        second.a += first.rows * first.stride;
        second.c += first.rows * first.stride;
    } else {
        kernel_multiply(first.c, first.a, first.b, first.stride);
        return 0;
    }
    fork_join(multiply, &first, multiply, &second);
    return 0;
}

/* Entries are small whole numbers, so every sum is exact. */
SHAPE(matmul)
{
    size_t n = bench_required("n"), stride = n + 16; /* keeps a block's rows in different sets */
    CHECK(n >= KERNEL_BLOCK && (n & (n - 1)) == 0);
    float *a = bench_allocate(3 * n * stride, sizeof *a), *b = a + n * stride, *c = b + n * stride;
    for (size_t i = 0; i < 2 * n * stride; i++)
        a[i] = (float)(kernel_hash(i) % 4);
    double expected = 0;
    for (size_t k = 0; k < n; k++) {
        double row_of_b = kernel_sum(b + k * stride, 0, n);
        for (size_t row = 0; row < n; row++)
            expected += a[row * stride + k] * row_of_b;
    }
    forks_open();
    while (bench_round()) {
        for (size_t i = 0; i < n * stride; i++)
            c[i] = 0;
        time_inside(multiply, &(product){c, a, b, n, n, n, stride}, 1);
        CHECK(kernel_sum(c, 0, n * stride) == expected);
    }
    forks_close();
    free(a);
}

/* ---- An unbalanced tree. A node has eight children with a chance of just under one in eight, so
 * most subtrees are tiny and a few are huge. */

typedef struct {
    uint64_t first; /* siblings have consecutive numbers */
    size_t count, nodes;
} siblings;

static siblings children_of(uint64_t node)
{
    uint64_t hash = kernel_hash(node);
    return (siblings){.first = hash, .count = hash % 10000 < 1240 ? 8 : 0};
}

static int explore(void *arg)
{
    siblings *these = arg;
    if (these->count == 1) {
        kernel_burn(200);
        siblings children = children_of(these->first);
        if (children.count)
            explore(&children);
        these->nodes = 1 + children.nodes;
    } else {
        size_t half = these->count / 2;
        siblings low = {these->first, half, 0};
        siblings high = {these->first + half, these->count - half, 0};
        fork_join(explore, &low, explore, &high);
        these->nodes = low.nodes + high.nodes;
    }
    return 0;
}

static size_t count_nodes(siblings these)
{
    size_t nodes = these.count;
    for (size_t i = 0; i < these.count; i++)
        nodes += count_nodes(children_of(these.first + i));
    return nodes;
}

/* Visits each node, for 200 ns, of that many `roots`' trees. */
SHAPE(uts)
{
    siblings roots = {.count = bench_required("roots")};
    size_t expected = count_nodes(roots);
    forks_open();
    while (bench_round()) {
        roots.nodes = 0;
        time_inside(explore, &roots, 1);
        CHECK(roots.nodes == expected);
    }
    forks_close();
}
