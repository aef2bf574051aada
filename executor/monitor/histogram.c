#include "executor/monitor/histogram.h"

#include "executor/os/memory.h"

/* ---- Buckets. Those of the first two rows are one nanosecond wide. */

static unsigned bucket_of(weft_ns duration)
{
    uint64_t value = (uint64_t)duration;
    unsigned width_bits = 63 - WEFT__ROW_BITS - (unsigned)__builtin_clzll(value | WEFT__ROW_SIZE);
    return width_bits * WEFT__ROW_SIZE + (unsigned)(value >> width_bits);
}

static weft_ns middle_of(unsigned bucket)
{
    unsigned width_bits = bucket < WEFT__ROW_SIZE ? 0 : bucket / WEFT__ROW_SIZE - 1;
    weft_ns width = INT64_C(1) << width_bits;
    return (bucket - width_bits * WEFT__ROW_SIZE) * width + width / 2;
}

/* ---- Writing. */

void weft__histogram_add(weft__histogram *histogram, weft_ns duration)
{
    weft__bump(&histogram->sum, (double)duration, relaxed);
    if (duration > weft__load(&histogram->max, relaxed))
        weft__store(&histogram->max, duration, relaxed);
    if (WEFT_FOREVER - duration > weft__load(&histogram->headroom, relaxed))
        weft__store(&histogram->headroom, WEFT_FOREVER - duration, relaxed);

    unsigned bucket = bucket_of(duration);
    weft__row *row = weft__load(&histogram->rows[bucket / WEFT__ROW_SIZE], relaxed);
    if (weft__unlikely(!row)) {
        row = weft__allocate_lines(sizeof *row);
        weft__store(&histogram->rows[bucket / WEFT__ROW_SIZE], row, release);
    }
    _Atomic uint64_t *count = row ? &row->counts[bucket % WEFT__ROW_SIZE] : &histogram->unplaced;
    weft__bump(count, 1, release);
}

void weft__histogram_destroy(weft__histogram *histogram)
{
    for (size_t i = 0; i < WEFT__ROWS; i++)
        weft__free(weft__load(&histogram->rows[i], relaxed));
}

/* ---- Reading. */

void weft__distribution_add(weft__distribution *total, const weft__histogram *histogram)
{
    uint64_t unplaced = weft__load(&histogram->unplaced, acquire);
    total->unplaced += unplaced;
    total->count += unplaced;
    for (size_t i = 0; i < WEFT__ROWS; i++) {
        const weft__row *row = weft__load(&histogram->rows[i], acquire);
        for (size_t j = 0; row && j < WEFT__ROW_SIZE; j++) {
            uint64_t count = weft__load(&row->counts[j], acquire);
            total->counts[i * WEFT__ROW_SIZE + j] += count;
            total->count += count;
        }
    }
    weft_ns headroom = weft__load(&histogram->headroom, relaxed);
    weft_ns max = weft__load(&histogram->max, relaxed);
    total->headroom = headroom > total->headroom ? headroom : total->headroom;
    total->max = max > total->max ? max : total->max;
    total->sum += weft__load(&histogram->sum, relaxed);
}

static weft_ns within_extremes(const weft__distribution *total, weft_ns estimate)
{
    weft_ns min = WEFT_FOREVER - total->headroom;
    if (estimate < min)
        return min;
    return estimate < total->max ? estimate : total->max;
}

/* The least duration that so many percent of them do not exceed. */
static weft_ns percentile(const weft__distribution *total, unsigned percent)
{
    uint64_t placed = total->count - total->unplaced;
    uint64_t rank = (placed * percent + 99) / 100;
    unsigned bucket = bucket_of(WEFT_FOREVER - total->headroom);
    for (uint64_t seen = total->counts[bucket]; seen < rank; seen += total->counts[bucket])
        bucket++;
    return within_extremes(total, middle_of(bucket));
}

weft_latency weft__summarise(const weft__distribution *total)
{
    if (total->count == 0)
        return (weft_latency){};
    double mean = total->sum / (double)total->count;
    return (weft_latency){
        .count = total->count,
        .min = WEFT_FOREVER - total->headroom,
        .mean = mean < (double)total->max ? within_extremes(total, (weft_ns)mean) : total->max,
        .p50 = percentile(total, 50),
        .p90 = percentile(total, 90),
        .p99 = percentile(total, 99),
        .max = total->max,
    };
}

void weft__count_up_to(const weft__distribution *total, const weft_ns *bounds, size_t count,
                       uint64_t *counts)
{
    uint64_t seen = 0;
    unsigned bucket = 0;
    for (size_t i = 0; i < count; i++) {
        for (unsigned last = bucket_of(bounds[i]); bucket <= last; bucket++)
            seen += total->counts[bucket];
        counts[i] = seen;
    }
}
