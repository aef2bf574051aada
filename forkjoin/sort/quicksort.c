/* A stable quicksort between two places.
 *
 * Each pass is done with the items that equal its pivot, so k distinct values take fewer than
 * log k passes. A piece that is short, has no repeats or has had too many bad pivots is merged. */
#include "forkjoin/sort/quicksort.h"

#include "forkjoin/sort/merge.h"
#include "forkjoin/sort/runs.h"

enum {
    FEWEST_PARTITIONED = 128,
    LARGEST_MERGED = 16384, /* items that are sorted with no further join, if they do not repeat */
    PREFETCH_DISTANCE = 24, /* items ahead that elements are fetched: about one memory latency */
};

typedef struct {
    const weft__order *order;
    weft__span span; /* at `out` or at `spare` */
    char *out, *spare;
    size_t partitions_left;
} piece;

/* The one of its two places that the piece is not in. */
static char *free_place(const piece *self)
{
    return self->span.items == self->out ? self->spare : self->out;
}

/* ---- Partitioning. */

typedef struct {
    size_t low, high; /* how many are before the pivot, and after it */
} parts;

/* Moves the low items to the start of `out`, the high ones to the start of `spare`, and the equal
 * ones, last first, to the end of the free place.
 *
 * To save a branch, each item is written to all three, and only one of them moves on. None is
 * written ahead of where it was read, and the two that share the free place do not cross. */
SPECIALISED parts partition(weft__order order, const piece *self, const char *pivot)
{
    size_t size = order.size, bytes = self->span.count * size;
    char *low = self->out, *high = self->spare, *equal = free_place(self) + bytes;
    for (const char *item = self->span.items, *end = item + bytes; item != end; item += size) {
        if (order.indirect && (size_t)(end - item) > PREFETCH_DISTANCE * size)
            prefetch_element(item, PREFETCH_DISTANCE);
        int sign = weft__compare(&order, item, pivot);
        size_t is_low = sign < 0, is_high = is_positive(sign);
        copy_item_to_each((char *[]){low, high, equal - size}, 3, item, size);
        low += is_low * size;
        high += is_high * size;
        equal += (is_low + is_high - 1) * size;
    }
    return (parts){(size_t)(low - self->out) / size, (size_t)(high - self->spare) / size};
}

#define DEFINE_STEPS(kind, size, indirect)                                                         \
    STEP parts partition_##kind(const weft__order *order, const piece *self, const char *pivot)    \
    {                                                                                              \
        return partition(fixed(order, size, indirect), self, pivot);                               \
    }
FOR_EACH_KIND(DEFINE_STEPS)

/* Partitions, and puts the equal items where they belong in the output. */
static parts split_at(const piece *self, const char *pivot)
{
    const weft__order *order = self->order;
    alignas(WEFT__LARGEST_ITEM) char kept[WEFT__LARGEST_ITEM];
    memcpy(kept, pivot, order->size);
    parts found = FOR_ITS_KIND(order, partition)(order, self, kept);

    size_t others = found.low + found.high;
    weft__span equals = {free_place(self) + others * order->size, self->span.count - others};
    weft__mirror(order, equals, 0, equals.count / 2);
    memmove(self->out + found.low * order->size, equals.items, equals.count * order->size);
    return found;
}

/* ---- Sampling. */

/* Sorts about the square root of the span's items into `scratch`, which is as long as the span. */
static weft__span take_sample(const weft__order *order, weft__span span, char *scratch)
{
    size_t size = order->size, count = ((size_t)1 << (weft__log2(span.count) - 1) / 2) - 1;
    size_t stride = span.count / count;
    for (size_t i = 0; i < count; i++) {
        size_t jitter = i * i * 7 % stride; /* so as not to fall in with a period of the input */
        copy_item(scratch + i * size, span.items + (i * stride + jitter) * size, size);
    }
    weft__span sample = {scratch, count};
    weft__merge_sort(order, sample, scratch, scratch + count * size);
    return sample;
}

static size_t count_repeats(const weft__order *order, weft__span sample)
{
    size_t repeats = 0;
    for (size_t i = 1; i < sample.count; i++) {
        const char *item = sample.items + i * order->size;
        repeats += weft__compare(order, item - order->size, item) == 0;
    }
    return repeats;
}

bool weft__seems_repetitive(const weft__order *order, weft__span span, char *scratch)
{
    if (span.count < FEWEST_PARTITIONED)
        return false;
    weft__span sample = take_sample(order, span, scratch);
    size_t repeats = count_repeats(order, sample);
    /* Nothing but repeats is also what `a > b` shows. Merging needs no more than that answer. */
    return repeats > 0 && repeats < sample.count - 1;
}

/* ---- Sorting. */

/* NULL: the piece is better merged. */
static const char *choose_pivot(const piece *self)
{
    if (self->span.count < FEWEST_PARTITIONED || self->partitions_left == 0)
        return nullptr;
    weft__span sample = take_sample(self->order, self->span, free_place(self));
    if (self->span.count <= LARGEST_MERGED && count_repeats(self->order, sample) == 0)
        return nullptr;
    return sample.items + sample.count / 2 * self->order->size;
}

static int sort_piece(void *arg)
{
    const piece *self = arg;
    const weft__order *order = self->order;
    const char *pivot = choose_pivot(self);
    if (!pivot) {
        weft__merge_sort(order, self->span, self->out, self->spare);
        return 0;
    }
    parts found = split_at(self, pivot);
    char *high_out = self->out + (self->span.count - found.high) * order->size;
    char *low_spare = self->spare + found.high * order->size;
    size_t left = self->partitions_left - 1;
    return weft__sort_both(order, sort_piece,
                           &(piece){order, {self->out, found.low}, self->out, low_spare, left},
                           &(piece){order, {self->spare, found.high}, high_out, self->spare, left});
}

void weft__quicksort(const weft__order *order, weft__span span, char *out, char *spare)
{
    sort_piece(&(piece){order, span, out, spare, 2 * weft__log2(span.count)});
}
