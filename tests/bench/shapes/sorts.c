/* The shape for sorting. Every contestant calls the same comparison through a pointer. */
#include "tests/bench/shapes/forks.h"
#include "tests/bench/shapes/kernels.h"

#include <stdlib.h>
#include <string.h>

typedef struct {
    char *bytes;
    size_t count, size;
} array;

static long key_at(array of, size_t index)
{
    long key;
    memcpy(&key, of.bytes + index * of.size, sizeof key);
    return key;
}

static void fill(array input)
{
    bool sorted = bench_is("input", "sorted"), reversed = bench_is("input", "reversed");
    uint64_t values = bench_is("input", "few") ? 16 : UINT64_MAX;
    for (size_t i = 0; i < input.count; i++) {
        uint64_t position = reversed ? input.count - i : i;
        long key = (long)(sorted || reversed ? position : kernel_hash(i) % values);
        memcpy(input.bytes + i * input.size, &key, sizeof key);
    }
}

static uint64_t checksum(array of)
{
    uint64_t sum = 0;
    for (size_t i = 0; i < of.count; i++)
        sum += kernel_hash((uint64_t)key_at(of, i));
    return sum;
}

/* `count` longs, or `wide` elements, in the order that `input` names. */
SHAPE(sort)
{
    size_t count = bench_required("count");
    size_t size = bench_option("wide") ? sizeof(wide_element) : sizeof(long);
    array input = {bench_allocate(count, size), count, size}, output = input;
    output.bytes = bench_allocate(count, size);
    fill(input);
    uint64_t expected = checksum(input);
    forks_open();
    while (bench_round()) {
        memcpy(output.bytes, input.bytes, count * size);
        int64_t start = bench_now();
        parallel_sort(output.bytes, count, size, kernel_compare);
        bench_record_time(start, 1);
        for (size_t i = 1; i < count; i++)
            CHECK(key_at(output, i - 1) <= key_at(output, i));
        CHECK(checksum(output) == expected);
    }
    forks_close();
    free(input.bytes);
    free(output.bytes);
}
