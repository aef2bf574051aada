/* No runtime at all: plain calls, and libc's sort. */
#include "tests/bench/shapes/forks.h"

#include <stdlib.h>

void forks_open(void) {}

void forks_close(void) {}

void fork_enter(work_fn fn, void *arg)
{
    fn(arg);
}

void fork_join(work_fn a, void *a_arg, work_fn b, void *b_arg)
{
    a(a_arg);
    b(b_arg);
}

bool fork_spawn(work_fn)
{
    return false;
}

void fork_scope(work_fn fn, size_t count)
{
    for (size_t i = 0; i < count; i++)
        fn(nullptr);
}

long fork_fib(int n)
{
    return n < 2 ? n : fork_fib(n - 1) + fork_fib(n - 2);
}

static long queens(board at)
{
    if (!at.candidates)
        return at.columns == at.all;
    return queens(board_place(at)) + queens(board_skip(at));
}

long fork_queens(int size)
{
    return queens(board_empty(size));
}

void parallel_for(size_t count, range_fn fn, void *arg)
{
    fn(0, count, arg);
}

double parallel_sum(const float *values, size_t count, sum_fn fn)
{
    return fn(values, 0, count);
}

void parallel_sort(void *base, size_t count, size_t size, compare_fn compare)
{
    qsort_r(base, count, size, compare, nullptr);
}
