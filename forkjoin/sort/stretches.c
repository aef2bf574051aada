/* A merge sort between the items and a buffer. A stretch is the part of the array that one call of
 * the recursion sorts.
 *
 * Both the sorting and the merging are halved by joins. A stretch that is already in order, or in
 * strictly reversed order, is left untouched for as long as its neighbours continue it, so such
 * input costs one comparison an item. One with many equal items is quicksorted. */
#include "forkjoin/sort/stretches.h"

#include "forkjoin/loop.h"
#include "forkjoin/sort/quicksort.h"
#include "forkjoin/sort/runs.h"
#include "forkjoin/sort/streaks.h"

enum {
    /* A block is sorted, and a merge is made, with no further join. Larger ones are faster, as long
     * as there are enough of them for every worker. */
    PIECES_EACH = 4,
    SMALLEST_BLOCK = 32,
    LARGEST_BLOCK = 16384,
    SMALLEST_MERGE = 2048,
    LARGEST_MERGE = 65536,
    LARGEST_WHOLE = 1 << 17, /* items that get a buffer of their own size, not half of it */
};

typedef struct {
    weft__order order;
    char *array, *buffer;
    size_t share;        /* items for each worker */
    size_t block, merge; /* the most items in one */
} sorter;

static char *item(const sorter *self, char *items, size_t index)
{
    return items + index * self->order.size;
}

/* ---- Merging. */

typedef struct {
    const sorter *sorter;
    weft__merge spans;
} merge;

static int run_merge(void *arg)
{
    merge *self = arg;
    const sorter *by = self->sorter;
    size_t count = weft__merge_length(&self->spans);
    if (count > by->merge) {
        merge first = {by, weft__cut_merge(&by->order, &self->spans, count / 2)};
        return weft__sort_both(&by->order, run_merge, &first, self);
    }
    weft__merge_spans(&by->order, self->spans);
    return 0;
}

/* ---- Sorting. */

typedef enum {
    SORTED,    /* and in the place that was asked for */
    ASCENDING, /* these two are still in the array, untouched */
    DESCENDING,
} progress;

typedef struct {
    const sorter *sorter;
    size_t begin, count;
    bool into_buffer; /* where it is wanted once it is sorted */
    progress result;
    bool distinct; /* a sample of it, or of a stretch around it, had no repeats */
} stretch;

static weft__span source(const stretch *self)
{
    return (weft__span){item(self->sorter, self->sorter->array, self->begin), self->count};
}

static weft__span destination(const stretch *self)
{
    const sorter *by = self->sorter;
    return (weft__span){item(by, self->into_buffer ? by->buffer : by->array, self->begin),
                        self->count};
}

static int mirror(size_t begin, size_t end, void *arg)
{
    const stretch *self = arg;
    weft__mirror(&self->sorter->order, source(self), begin, end);
    return 0;
}

static int copy_to_buffer(size_t begin, size_t end, void *arg)
{
    const stretch *self = arg;
    const sorter *by = self->sorter;
    memcpy(item(by, by->buffer, self->begin + begin), item(by, by->array, self->begin + begin),
           (end - begin) * by->order.size);
    return 0;
}

/* Leaves the stretch as if its result had been SORTED. */
static void finish(stretch *self)
{
    if (self->result == DESCENDING)
        weft__for_each(self->count / 2, WEFT__LARGEST_MOVE, mirror, self);
    if (self->result != SORTED && self->into_buffer)
        weft__for_each(self->count, WEFT__LARGEST_MOVE, copy_to_buffer, self);
}

/* Sorts a stretch in one go, or finds it in order. False: it is to be halved, because it is long or
 * has order worth keeping. */
static bool sort_whole(stretch *self)
{
    const sorter *by = self->sorter;
    const weft__order *order = &by->order;
    weft__span span = source(self);
    if (span.count > by->share)
        return false;
    if (span.count <= by->block) {
        weft__ordered_run run = weft__first_run(order, span);
        if (run.count == span.count) {
            self->result = run.descends ? DESCENDING : ASCENDING;
            return true;
        }
        if (span.count > SMALLEST_BLOCK && weft__is_long_run(run, span.count))
            return false;
    }
    if (weft__seems_orderly(order, span))
        return false;

    char *buffer = item(by, by->buffer, self->begin), *out = destination(self).items;
    char *spare = self->into_buffer ? span.items : buffer;
    self->distinct = self->distinct || !weft__seems_repetitive(order, span, buffer);
    if (!self->distinct)
        weft__quicksort(order, span, out, spare);
    else if (span.count <= by->block)
        weft__merge_sort(order, span, out, spare);
    else
        return false;
    self->result = SORTED;
    return true;
}

/* Whether two untouched neighbours make one run. */
static bool continues(const stretch *low, const stretch *high)
{
    const weft__order *order = &low->sorter->order;
    const char *boundary = source(high).items;
    return low->result != SORTED && low->result == high->result &&
           weft__is_after(order, boundary - order->size, boundary) == (low->result == DESCENDING);
}

static int sort_stretch(void *arg)
{
    stretch *self = arg;
    if (sort_whole(self))
        return 0;
    const sorter *by = self->sorter;
    stretch low = *self;
    low.count /= 2;
    low.into_buffer = !self->into_buffer;
    stretch high = low;
    high.begin += low.count;
    high.count = self->count - low.count;
    weft__sort_both(&by->order, sort_stretch, &low, &high);
    if (continues(&low, &high)) {
        self->result = low.result;
        return 0;
    }
    finish(&low);
    finish(&high);
    self->result = SORTED;
    return run_merge(
        &(merge){by, {destination(&low), destination(&high), destination(self).items}});
}

/* As sort_stretch on a whole array, with a buffer for only its first half. Fresh memory is dear:
 * the kernel clears every page. */
static progress sort_with_half_a_buffer(const sorter *by, size_t count)
{
    stretch low = {by, 0, count - count / 2, true, SORTED, false};
    sort_stretch(&low);
    /* The second half uses whichever of the two places the first is not in. */
    sorter upper = *by;
    upper.array = item(by, by->array, low.count);
    upper.buffer = low.result == SORTED ? by->array : by->buffer;
    stretch high = {&upper, 0, count / 2, false, SORTED, false};
    sort_stretch(&high);
    if (continues(&low, &high))
        return low.result;
    finish(&low);
    finish(&high);

    /* The gap before the rest of the second half is always as long as the rest of the first. */
    weft__merge rest = {destination(&low), destination(&high), by->array};
    while (rest.left.count > 0) {
        run_merge(&(merge){by, weft__cut_merge(&by->order, &rest, rest.left.count)});
        weft__copy_streaks(&by->order, &rest);
    }
    return SORTED;
}

size_t weft__buffer_items(size_t count)
{
    return count > LARGEST_WHOLE ? count - count / 2 : count;
}

static size_t clamp(size_t value, size_t least, size_t most)
{
    if (value < least)
        return least;
    return value < most ? value : most;
}

/* Lets a sort be cut up for the workers of the caller's team. */
static void share_out(sorter *by, size_t count)
{
    size_t share =
        weft__piece_size(weft__buffer_items(count), weft__ways_to_share(weft__my_seat()->team));
    by->share = clamp(share, SMALLEST_BLOCK, count);
    by->block = clamp(share / PIECES_EACH, SMALLEST_BLOCK, LARGEST_BLOCK);
    by->merge = clamp(share / PIECES_EACH, SMALLEST_MERGE, LARGEST_MERGE);
}

bool weft__sort_items(weft__order order, void *array, void *buffer, size_t count)
{
    sorter by = {order, array, buffer, .share = count, .block = count, .merge = count};
    if (!order.alone)
        share_out(&by, count);
    stretch all = {&by, 0, count, false, SORTED, false};
    if (weft__buffer_items(count) == count)
        sort_stretch(&all);
    else
        all.result = sort_with_half_a_buffer(&by, count);
    finish(&all);
    return all.result != ASCENDING;
}
