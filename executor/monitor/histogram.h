/* A histogram of durations, with one writer at a time and readers that take no lock.
 *
 * Each doubling of the duration is a row of 32 equal buckets, so the middle of a bucket is within
 * 1.6% of anything in it. A row is allocated when first used: real durations fall in only a few. */
#ifndef WEFT_MONITOR_HISTOGRAM_H
#define WEFT_MONITOR_HISTOGRAM_H

#include <weft/monitor.h>

#include "executor/os/atomic.h"

enum {
    WEFT__ROW_BITS = 5,
    WEFT__ROW_SIZE = 1 << WEFT__ROW_BITS,
    WEFT__ROWS = 64 - WEFT__ROW_BITS,
    WEFT__HISTOGRAM_SIZE = WEFT__ROWS * WEFT__ROW_SIZE
};

typedef struct {
    _Atomic uint64_t counts[WEFT__ROW_SIZE];
} weft__row;

/* Empty when zeroed. A count is released after the sum and the extremes that include it. */
typedef struct {
    _Atomic double sum;       /* an integer would overflow within hours behind a long queue */
    _Atomic weft_ns headroom; /* WEFT_FOREVER less the minimum */
    _Atomic weft_ns max;
    _Atomic uint64_t unplaced; /* durations whose row could not be allocated */
    _Atomic(weft__row *) rows[WEFT__ROWS];
} weft__histogram;

void weft__histogram_add(weft__histogram *histogram, weft_ns duration); /* not negative */
void weft__histogram_destroy(weft__histogram *histogram);

/* A reader's own sum of histograms. Empty when zeroed. */
typedef struct {
    uint64_t count, unplaced;
    double sum;
    weft_ns headroom, max;
    uint64_t counts[WEFT__HISTOGRAM_SIZE];
} weft__distribution;

void weft__distribution_add(weft__distribution *total, const weft__histogram *histogram);
weft_latency weft__summarise(const weft__distribution *total);

/* Counts the durations up to each of `count` rising bounds, and perhaps some up to 3.2% over. */
void weft__count_up_to(const weft__distribution *total, const weft_ns *bounds, size_t count,
                       uint64_t *counts);

#endif
