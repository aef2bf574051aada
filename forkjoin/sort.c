/* weft_parallel_sort: a merge sort between the items and a buffer.
 *
 * Both the sorting and the merging are halved by joins. A stretch that is already in order, or in
 * strictly reversed order, is left untouched for as long as its neighbours continue it, so such
 * input costs one comparison an element. Large elements are sorted through pointers, and then each
 * is moved into place. */
#include <weft/parallel.h>

#include "forkjoin/join.h"
#include "forkjoin/merge.h"
#include "forkjoin/permute.h"

#include <string.h>

enum {
    /* A block is sorted, and a merge is made, with no further join. Larger ones are faster, as long
     * as there are enough of them for every worker. */
    PIECES_EACH = 8,
    SMALLEST_BLOCK = 32,
    LARGEST_BLOCK = 16384,
    SMALLEST_MERGE = 2048,
    LARGEST_MERGE = 65536,
    LARGEST_MOVE = 16384,    /* items moved with no join */
    LONG_RUN = 8,            /* items in order that random input hardly ever has */
    LARGEST_WHOLE = 1 << 17, /* items that get a buffer of their own size, not half of it */
    STACK_BUFFER = 1024,     /* bytes */
};

typedef struct {
    weft__order order;
    const weft__sort_steps *steps;
    char *array, *buffer;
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
    size_t count = self->spans.left.count + self->spans.right.count;
    if (count > by->merge) {
        merge first = {by, weft__cut_merge(&by->order, &self->spans, count / 2)};
        return weft__split(NULL, run_merge, &first, self);
    }
    weft__merge_streaks(&by->order, &self->spans);
    by->steps->merge(&by->order, self->spans);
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
    bool into_buffer;
    progress result;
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
    self->sorter->steps->mirror(&self->sorter->order, source(self), begin, end);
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
        weft__for_each(self->count / 2, LARGEST_MOVE, mirror, self);
    if (self->result != SORTED && self->into_buffer)
        weft__for_each(self->count, LARGEST_MOVE, copy_to_buffer, self);
}

/* False: it starts with a long run, so its halves may well have order worth keeping. */
static bool sort_block(stretch *self)
{
    const sorter *by = self->sorter;
    weft__ordered_run run = by->steps->first_run(&by->order, source(self));
    if (run.count == self->count) {
        self->result = run.descends ? DESCENDING : ASCENDING;
        return true;
    }
    if (run.count >= LONG_RUN && self->count > SMALLEST_BLOCK)
        return false;
    copy_to_buffer(0, self->count, self);
    char *spare = item(by, self->into_buffer ? by->array : by->buffer, self->begin);
    by->steps->sort(&by->order, spare, destination(self).items, self->count);
    self->result = SORTED;
    return true;
}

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
    if (self->count <= self->sorter->block && sort_block(self))
        return 0;
    const sorter *by = self->sorter;
    size_t half = self->count / 2;
    stretch low = {by, self->begin, half, !self->into_buffer, SORTED};
    stretch high = {by, self->begin + half, self->count - half, !self->into_buffer, SORTED};
    weft__split(NULL, sort_stretch, &low, &high);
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
    stretch low = {by, 0, count - count / 2, true, SORTED};
    sort_stretch(&low);
    /* The second half uses whichever of the two places the first is not in. */
    sorter upper = *by;
    upper.array = item(by, by->array, low.count);
    upper.buffer = low.result == SORTED ? by->array : by->buffer;
    stretch high = {&upper, 0, count / 2, false, SORTED};
    sort_stretch(&high);
    if (continues(&low, &high))
        return low.result;
    finish(&low);
    finish(&high);

    /* The gap before the rest of the second half is always as long as the rest of the first. */
    weft__merge rest = {destination(&low), destination(&high), by->array};
    while (rest.left.count > 0) {
        run_merge(&(merge){by, weft__cut_merge(&by->order, &rest, rest.left.count)});
        weft__merge_streaks(&by->order, &rest);
    }
    return SORTED;
}

static size_t buffer_items(size_t count)
{
    return count > LARGEST_WHOLE ? count - count / 2 : count;
}

static size_t clamp(size_t value, size_t least, size_t most)
{
    if (value < least)
        return least;
    return value < most ? value : most;
}

/* Returns whether anything has moved. */
static bool sort_items(weft__order order, void *array, void *buffer, size_t count)
{
    size_t piece = count / PIECES_EACH / weft__load(&weft__my_seat()->team->width, relaxed);
    sorter by = {
        .order = order,
        .steps = weft__sort_steps_for(&order),
        .array = array,
        .buffer = buffer,
        .block = clamp(piece, SMALLEST_BLOCK, LARGEST_BLOCK),
        .merge = clamp(piece, SMALLEST_MERGE, LARGEST_MERGE),
    };
    stretch all = {&by, 0, count, false, SORTED};
    if (buffer_items(count) == count)
        sort_stretch(&all);
    else
        all.result = sort_with_half_a_buffer(&by, count);
    finish(&all);
    return all.result != ASCENDING;
}

/* ---- The whole call. */

typedef struct {
    weft__order order; /* of the elements */
    char *array;
    size_t count;
} request;

static size_t space_for(const request *self)
{
    size_t size = self->order.size;
    if (size <= WEFT__LARGEST_ITEM)
        return buffer_items(self->count) * size + WEFT__LARGEST_ITEM;
    return (self->count + buffer_items(self->count)) * sizeof(char *) +
           weft__spare_elements(self->count) * size;
}

static void sort_directly(const request *self, char *space)
{
    /* The comparison sees elements in the buffer, and none is more aligned than it is large. */
    char *buffer = space + (-(uintptr_t)space & (WEFT__LARGEST_ITEM - 1));
    sort_items(self->order, self->array, buffer, self->count);
}

static void sort_through_pointers(const request *self, char **space)
{
    size_t count = self->count, size = self->order.size;
    for (size_t i = 0; i < count; i++)
        space[i] = self->array + i * size;
    weft__order order = {self->order.compare, self->order.arg, sizeof(char *), true};
    if (sort_items(order, space, space + count, count))
        weft__permute(&(weft__permutation){self->array, count, size, space,
                                           (char *)(space + count + buffer_items(count))});
}

static int run_request(void *arg)
{
    const request *self = arg;
    if (self->count < 2)
        return 0;
    char *on_stack[STACK_BUFFER / sizeof(char *)];
    char **space =
        space_for(self) <= sizeof on_stack ? on_stack : weft__allocate_bulk(space_for(self));
    if (!space)
        return weft__refuse_memory("the sort's buffer");

    /* A sort never blocks, so a helper without a CPU gets in its way for much longer. */
    _Atomic weft_ns *crowded_until = &weft__my_seat()->crowded_until;
    weft_ns usual = weft__load(crowded_until, relaxed);
    if (usual != WEFT__NOW)
        weft__store(crowded_until, usual + 250 * WEFT_MILLISECOND, relaxed);
    if (self->order.size <= WEFT__LARGEST_ITEM)
        sort_directly(self, (char *)space);
    else
        sort_through_pointers(self, space);
    weft__store(crowded_until, usual, relaxed);

    if (space != on_stack)
        weft__free(space);
    return 0;
}

int weft_parallel_sort(weft_executor *ex, void *base, size_t count, size_t size,
                       int (*compare)(const void *a, const void *b, void *arg), void *arg)
{
    if (!compare)
        return weft__refuse_null("compare");
    if (!base && count > 0)
        return weft__refuse_null("base");
    if (size == 0)
        return weft_set_error(WEFT_INVALID, "size is 0, but must be at least 1");
    if (count > PTRDIFF_MAX / size)
        return weft_set_error(WEFT_INVALID, "count (%zu) times size (%zu) is more than any array",
                              count, size);
    return weft__call_in(ex, run_request, &(request){{compare, arg, size, false}, base, count});
}
