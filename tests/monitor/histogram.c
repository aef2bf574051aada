/* The histogram, against exact figures from a sorted list. */
#include "executor/monitor/histogram.h"

#include <stdlib.h>
#include <string.h>

#include "support/test.h"

enum { MOST_SAMPLES = 2500, WRITERS = 3 };

static weft__distribution total;

static int by_size(const void *left, const void *right)
{
    weft_ns a = *(const weft_ns *)left, b = *(const weft_ns *)right;
    return (a > b) - (a < b);
}

/* Shares the durations among several histograms, sums those into `total`, and sorts them. */
static weft_latency summarise(weft_ns *durations, size_t count)
{
    weft__histogram histograms[WRITERS] = {};
    for (size_t i = 0; i < count; i++)
        weft__histogram_add(&histograms[i % WRITERS], durations[i]);
    memset(&total, 0, sizeof total);
    for (size_t i = 0; i < WRITERS; i++) {
        weft__distribution_add(&total, &histograms[i]);
        weft__histogram_destroy(&histograms[i]);
    }
    qsort(durations, count, sizeof *durations, by_size);
    return weft__summarise(&total);
}

static void assert_near(weft_ns actual, weft_ns exact)
{
    assert_between(actual - exact, -(exact / 60), exact / 60);
}

static uint64_t next_random(uint64_t *state)
{
    *state = *state * 6364136223846793005U + 1442695040888963407U;
    return *state;
}

TEST(percentiles_are_close_at_every_scale)
{
    static weft_ns durations[MOST_SAMPLES];
    uint64_t state = 1;
    for (int bits = 1; bits <= 62; bits++) {
        size_t count = 1 + (next_random(&state) >> 32) % (bits % 4 ? MOST_SAMPLES : 10);
        long double sum = 0;
        for (size_t i = 0; i < count; i++) {
            uint64_t spread = next_random(&state) >> 61;
            durations[i] = (weft_ns)(next_random(&state) >> (64 - bits) >> spread);
            sum += (long double)durations[i];
        }
        weft_latency latency = summarise(durations, count);
        assert_equal(latency.count, count);
        assert_equal(latency.min, durations[0]);
        assert_equal(latency.max, durations[count - 1]);
        assert_near(latency.mean, (weft_ns)(sum / (long double)count));
        assert_near(latency.p50, durations[count - 1 - count / 2]);
        assert_near(latency.p90, durations[count - 1 - count / 10]);
        assert_near(latency.p99, durations[count - 1 - count / 100]);
    }
}

TEST(the_edges_of_every_row_are_close)
{
    for (int bits = 1; bits <= 62; bits++) {
        for (weft_ns offset = -1; offset <= 1; offset++) {
            weft_ns middle = (INT64_C(1) << bits) + offset;
            weft_ns durations[] = {0, middle, WEFT_FOREVER};
            weft_latency latency = summarise(durations, COUNT_OF(durations));
            assert_equal(latency.min, 0);
            assert_near(latency.p50, middle);
            assert_near(latency.p99, WEFT_FOREVER);
        }
    }
}

TEST(one_duration_is_reported_exactly)
{
    static const weft_ns cases[] = {0, 1, 123456789, WEFT_FOREVER};
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        weft_ns it = cases[i];
        weft_latency latency = summarise(&it, 1);
        assert_memory_equal(&latency, (&(weft_latency){1, it, it, it, it, it, it}), sizeof latency);
    }
}

TEST(a_bound_counts_the_durations_that_equal_it)
{
    weft_ns durations[] = {0, 1000, 1033, WEFT_SECOND, WEFT_SECOND + WEFT_SECOND / 30};
    summarise(durations, COUNT_OF(durations));
    uint64_t counts[4];
    weft__count_up_to(&total, (weft_ns[]){900, 1000, WEFT_SECOND, WEFT_HOUR}, 4, counts);
    assert_memory_equal(counts, ((uint64_t[]){1, 2, 4, 5}), sizeof counts);
}
