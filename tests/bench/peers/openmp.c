/* The compiler's OpenMP. Each thread gets one even share, unless the work is `uneven`. */
#include "tests/bench/shapes/forks.h"

static int threads;
static size_t parts;

void forks_open(void)
{
    threads = bench_workers();
    parts = (size_t)threads * (bench_option("uneven") ? 64 : 1);
}

void forks_close(void) {}

void parallel_for(size_t count, range_fn fn, void *arg)
{
#pragma omp parallel for num_threads(threads) schedule(static, 1)
    for (size_t part = 0; part < parts; part++)
        fn(count * part / parts, count * (part + 1) / parts, arg);
}

double parallel_sum(const float *values, size_t count, sum_fn fn)
{
    double sum = 0;
#pragma omp parallel for num_threads(threads) schedule(static, 1) reduction(+ : sum)
    for (size_t part = 0; part < parts; part++)
        sum += fn(values, count * part / parts, count * (part + 1) / parts);
    return sum;
}
