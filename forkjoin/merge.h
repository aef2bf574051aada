/* The sequential steps of the sort. Each is compiled once for every common element size. */
#ifndef FORKJOIN_MERGE_H
#define FORKJOIN_MERGE_H

#include <stdbool.h>
#include <stddef.h>

/* Bytes in an element that is cheaper to move than to point to. No item is larger. */
enum {
    WEFT__LARGEST_ITEM = 32
};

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

/* Whatever the comparison answers, these stay within their spans and write each item once. */
typedef struct {
    /* Sorts at least 2 items into `out`. `spare` and `out` both start as copies of those items. */
    void (*sort)(const weft__order *order, char *spare, char *out, size_t count);
    /* Merges two sorted spans into `out`, which overlaps neither. Ties go to `left`. */
    void (*merge)(const weft__order *order, weft__span left, weft__span right, char *out);
    void (*reverse)(const weft__order *order, weft__span span); /* in place */
} weft__sort_steps;

const weft__sort_steps *weft__sort_steps_for(const weft__order *order);

/* Whether item `a` belongs strictly after item `b`. */
static inline bool weft__is_after(const weft__order *order, const void *a, const void *b)
{
    if (order->indirect)
        return order->compare(*(void *const *)a, *(void *const *)b, order->arg) > 0;
    return order->compare(a, b, order->arg) > 0;
}

#endif
