/* Shapes for parallel loops: `count` calls from outside the pool, each over `size` floats. */
#include "tests/bench/shapes/forks.h"
#include "tests/bench/shapes/kernels.h"

#include <stdlib.h>

static float *ones, *sums;

static float *filled(size_t size, float value)
{
    float *values = bench_allocate(size, sizeof *values);
    for (size_t i = 0; i < size; i++)
        values[i] = value;
    return values;
}

static int add_range(size_t begin, size_t end, void *)
{
    kernel_add(sums, ones, begin, end);
    return 0;
}

/* The cost of an index grows with it, up to 2 us, so that even shares are uneven work. */
static int add_range_unevenly(size_t begin, size_t end, void *size)
{
    for (size_t i = begin; i < end; i++)
        kernel_burn((int64_t)(2 * MICROSECOND * i / (size_t)size));
    return add_range(begin, end, nullptr);
}

SHAPE(loop)
{
    size_t count = bench_required("count"), size = bench_required("size");
    range_fn body = bench_option("uneven") ? add_range_unevenly : add_range;
    ones = filled(size, 1);
    sums = filled(size, 0);
    forks_open();
    while (bench_round()) {
        int64_t start = bench_now();
        for (size_t i = 0; i < count; i++)
            parallel_for(size, body, (void *)size);
        bench_record_time(start, count);
        for (size_t i = 0; i < size; i++) {
            CHECK(sums[i] == (float)count);
            sums[i] = 0;
        }
    }
    forks_close();
    free(ones);
    free(sums);
}

SHAPE(reduce)
{
    size_t count = bench_required("count"), size = bench_required("size");
    ones = filled(size, 1);
    forks_open();
    while (bench_round()) {
        int64_t start = bench_now();
        for (size_t i = 0; i < count; i++)
            CHECK(parallel_sum(ones, size, kernel_sum) == (double)size);
        bench_record_time(start, count);
    }
    forks_close();
    free(ones);
}
