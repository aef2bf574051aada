/* weft_parallel_sort: a merge sort between the array and a buffer of the same size.
 *
 * Both the sorting and the merging are halved by joins. A stretch that is already in order, or in
 * strictly reversed order, is left untouched for as long as its neighbours continue it, so such
 * input costs one comparison an element. Large elements are sorted through pointers, and then each
 * is moved into place. */
#include <weft/parallel.h>

#include "forkjoin/join.h"
#include "forkjoin/merge.h"

#include <string.h>

enum {
    LARGEST_BLOCK = 64,   /* items sorted with no join and no further look for order */
    LARGEST_MERGE = 4096, /* items merged with no join; halving costs a binary search */
    LARGEST_MOVE = 16384, /* items moved with no join */
    STACK_BUFFER = 1024,  /* bytes */
};

typedef struct {
    weft__order order;
    const weft__sort_steps *steps;
    char *array, *buffer;
} sorter;

static char *item(const sorter *self, char *items, size_t index)
{
    return items + index * self->order.size;
}

static bool is_after(const sorter *self, const char *a, const char *b)
{
    return weft__is_after(&self->order, a, b);
}

static weft__span head(weft__span span, size_t count)
{
    return (weft__span){span.items, count};
}

static weft__span tail(const sorter *self, weft__span span, size_t skipped)
{
    return (weft__span){item(self, span.items, skipped), span.count - skipped};
}

static void copy(const sorter *self, weft__span span, char *out)
{
    memcpy(out, span.items, span.count * self->order.size);
}

/* ---- Merging. */

typedef struct {
    const sorter *sorter;
    weft__span left, right;
    char *out;
} merge;

/* How many of the first `count` merged items come from the left. */
static size_t share_of_left(const merge *self, size_t count)
{
    const sorter *by = self->sorter;
    size_t low = count > self->right.count ? count - self->right.count : 0;
    size_t high = count < self->left.count ? count : self->left.count;
    while (low < high) {
        size_t middle = low + (high - low) / 2;
        if (is_after(by, item(by, self->left.items, middle),
                     item(by, self->right.items, count - middle - 1)))
            high = middle;
        else
            low = middle + 1;
    }
    return low;
}

static int run_merge(void *arg)
{
    const merge *self = arg;
    const sorter *by = self->sorter;
    weft__span left = self->left, right = self->right;
    size_t count = left.count + right.count;
    if (count <= LARGEST_MERGE) {
        by->steps->merge(&by->order, left, right, self->out);
        return 0;
    }
    size_t half = count / 2, from_left = share_of_left(self, half), from_right = half - from_left;
    merge low = {by, head(left, from_left), head(right, from_right), self->out};
    merge high = {by, tail(by, left, from_left), tail(by, right, from_right),
                  item(by, self->out, half)};
    return weft__split(NULL, run_merge, &low, &high);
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

static char *destination(const stretch *self)
{
    const sorter *by = self->sorter;
    return item(by, self->into_buffer ? by->buffer : by->array, self->begin);
}

/* Turns a stretch of any result into a SORTED one. */
static void finish(const stretch *self)
{
    const sorter *by = self->sorter;
    weft__span span = {item(by, by->array, self->begin), self->count};
    if (self->result == SORTED)
        return;
    if (self->result == DESCENDING)
        by->steps->reverse(&by->order, span);
    if (self->into_buffer)
        copy(by, span, destination(self));
}

static progress sort_block(const stretch *self)
{
    const sorter *by = self->sorter;
    char *items = item(by, by->array, self->begin), *spare = item(by, by->buffer, self->begin);
    if (self->count < 2)
        return ASCENDING;
    bool descends = is_after(by, items, item(by, items, 1));
    size_t run = 2;
    while (run < self->count &&
           is_after(by, item(by, items, run - 1), item(by, items, run)) == descends)
        run++;
    if (run == self->count)
        return descends ? DESCENDING : ASCENDING;

    copy(by, (weft__span){items, self->count}, spare);
    by->steps->sort(&by->order, self->into_buffer ? items : spare, destination(self), self->count);
    return SORTED;
}

static bool continues(const stretch *low, const stretch *high)
{
    const sorter *by = low->sorter;
    return low->result != SORTED && low->result == high->result &&
           is_after(by, item(by, by->array, high->begin - 1), item(by, by->array, high->begin)) ==
               (low->result == DESCENDING);
}

static int sort_stretch(void *arg)
{
    stretch *self = arg;
    if (self->count <= LARGEST_BLOCK) {
        self->result = sort_block(self);
        return 0;
    }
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
    return run_merge(&(merge){
        by, {destination(&low), low.count}, {destination(&high), high.count}, destination(self)});
}

/* Returns whether anything has moved. */
static bool sort_items(weft__order order, char *array, char *buffer, size_t count)
{
    sorter by = {order, weft__sort_steps_for(&order), array, buffer};
    stretch all = {&by, 0, count, false, SORTED};
    sort_stretch(&all);
    finish(&all);
    return all.result != ASCENDING;
}

/* ---- The whole call. */

typedef struct {
    weft__order order; /* of the elements */
    char *array;
    size_t count;
    char *buffer;    /* for as many elements */
    char **pointers; /* one for each element, if they are large */
} request;

static int gather(size_t begin, size_t end, void *arg)
{
    const request *self = arg;
    for (size_t i = begin; i < end; i++)
        memcpy(self->buffer + i * self->order.size, self->pointers[i], self->order.size);
    return 0;
}

static int copy_back(size_t begin, size_t end, void *arg)
{
    const request *self = arg;
    size_t size = self->order.size;
    memcpy(self->array + begin * size, self->buffer + begin * size, (end - begin) * size);
    return 0;
}

static void sort_through_pointers(request *self)
{
    for (size_t i = 0; i < self->count; i++)
        self->pointers[i] = self->array + i * self->order.size;
    weft__order order = {self->order.compare, self->order.arg, sizeof(char *), true};
    if (!sort_items(order, (char *)self->pointers, self->buffer, self->count))
        return;
    weft_executor *ex = weft__my_seat()->team->executor;
    weft_parallel_for(ex, 0, self->count, LARGEST_MOVE, gather, self);
    weft_parallel_for(ex, 0, self->count, LARGEST_MOVE, copy_back, self);
}

static char *aligned(char *address, size_t alignment)
{
    return address + (-(uintptr_t)address & (alignment - 1));
}

static int run_request(void *arg)
{
    request *self = arg;
    if (self->count < 2)
        return 0;
    /* The comparison sees only small elements in the buffer, so this alignment is enough. */
    bool indirect = self->order.size > WEFT__LARGEST_ITEM;
    size_t pointer_bytes = indirect ? self->count * sizeof(char *) : 0;
    size_t bytes = pointer_bytes + WEFT__LARGEST_ITEM + self->count * self->order.size;
    char *on_stack[STACK_BUFFER / sizeof(char *)];
    char **space = bytes <= sizeof on_stack ? on_stack : weft__allocate(bytes);
    if (!space)
        return weft__refuse_memory("the sort's buffer");

    self->pointers = space;
    self->buffer = aligned((char *)space + pointer_bytes, WEFT__LARGEST_ITEM);
    if (indirect)
        sort_through_pointers(self);
    else
        sort_items(self->order, self->array, self->buffer, self->count);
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
    request self = {.order = {compare, arg, size, false}, .array = base, .count = count};
    return weft__call_in(ex, run_request, &self);
}
