/* The sequential steps of the sort. Each is compiled once for every common element size. */
#ifndef FORKJOIN_MERGE_H
#define FORKJOIN_MERGE_H

#include <stdbool.h>
#include <stddef.h>

/* Bytes in an element that is cheaper to move than to point to. No item is larger. */
enum { WEFT__LARGEST_ITEM = 32 };

/* What is being sorted, and by which rule. */
typedef struct {
    int (*compare)(const void *a, const void *b, void *arg);
    void *arg;
    size_t size;   /* of an item */
    bool indirect; /* an item is a pointer to an element, not the element itself */
} weft__order;

typedef struct {
    char *items;
    size_t count;
} weft__span;

/* Items in a row of which none is after the next, or each is. */
typedef struct {
    size_t count;
    bool descends;
} weft__ordered_run;

/* Two sorted spans, and a place for them that overlaps neither. Ties go to `left`. */
typedef struct {
    weft__span left, right;
    char *out;
} weft__merge;

/* Whatever the comparison answers, these stay within their spans and write each item once. */
typedef struct {
    /* Sorts at least 2 items into `out`. `spare` and `out` both start as copies of those items. */
    void (*sort)(const weft__order *order, char *spare, char *out, size_t count);
    void (*merge)(const weft__order *order, weft__merge whole);
    /* Swaps the items from `begin` up to `end` with those as far from the other end of the span. */
    void (*mirror)(const weft__order *order, weft__span span, size_t begin, size_t end);
    weft__ordered_run (*first_run)(const weft__order *order, weft__span span); /* of 2 or more */
} weft__sort_steps;

const weft__sort_steps *weft__sort_steps_for(const weft__order *order);

/* Cuts the first `count` items of the output off a merge, as a merge of its own. */
weft__merge weft__cut_merge(const weft__order *order, weft__merge *rest, size_t count);

/* Does the start of a merge by copying, for as long as each span gives many items in a row. Here
 * the output may end where the right span does. */
void weft__merge_streaks(const weft__order *order, weft__merge *rest);

static inline int weft__compare(const weft__order *order, const void *a, const void *b)
{
    if (order->indirect)
        return order->compare(*(void *const *)a, *(void *const *)b, order->arg);
    return order->compare(a, b, order->arg);
}

/* Whether item `a` belongs strictly after item `b`. */
static inline bool weft__is_after(const weft__order *order, const void *a, const void *b)
{
    return weft__compare(order, a, b) > 0;
}

#endif
