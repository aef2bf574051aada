/* What the steps of the sort share: items, and how they are compared and moved.
 *
 * A step's inner loop is written once, and compiled for each common kind of item. Whatever the
 * comparison answers, a step stays within its spans and neither loses nor repeats an item. */
#ifndef FORKJOIN_SORT_ITEMS_H
#define FORKJOIN_SORT_ITEMS_H

#include "forkjoin/join.h"

#include <string.h>

/* Bytes in an element that is cheaper to move than to point to. No item is larger. */
enum { WEFT__LARGEST_ITEM = 32 };

/* What is being sorted, and by which rule. */
typedef struct {
    int (*compare)(const void *a, const void *b, void *arg);
    void *arg;
    size_t size;   /* of an item */
    bool indirect; /* an item is a pointer to an element, not the element itself */
    bool alone;    /* the sort has no seat, and so offers nothing to other threads */
} weft__order;

typedef struct {
    char *items;
    size_t count;
} weft__span;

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

/* Runs fn(a) and fn(b), in parallel if the sort is shared. */
static inline int weft__sort_both(const weft__order *order, weft_fn fn, void *a, void *b)
{
    if (!order->alone)
        return weft__split(nullptr, fn, a, b);
    fn(a);
    return fn(b);
}

/* Rounded down. `count` is not 0. */
static inline size_t weft__log2(size_t count)
{
    return (size_t)(63 - __builtin_clzll(count));
}

/* ---- For inner loops. */

/* Inlined into callers whose order has a constant `size` and `indirect`. */
#define SPECIALISED [[gnu::always_inline]] static inline

/* A compiled step. Its loop runs as fast as the processor can fetch it, which takes a tenth longer
 * if the loop straddles one cache line more than it must. So the linker is not left to place it. */
#if __has_attribute(optimize)
#define STEP [[gnu::noinline, gnu::aligned(64), gnu::optimize("align-loops=64")]] static
#else
#define STEP [[gnu::noinline, gnu::aligned(64)]] static
#endif

/* Gives `define` the name, size and indirectness of each kind. The size may refer to `order`. */
#define FOR_EACH_KIND(define)                                                                      \
    define(of_4, 4, false) define(of_8, 8, false) define(of_16, 16, false)                         \
        define(of_any, order->size, false) define(of_pointers, sizeof(void *), true)

/* The version of `step` for that order. */
#define FOR_ITS_KIND(order, step)                                                                  \
    ((order)->indirect     ? step##_of_pointers                                                    \
     : (order)->size == 8  ? step##_of_8                                                           \
     : (order)->size == 4  ? step##_of_4                                                           \
     : (order)->size == 16 ? step##_of_16                                                          \
                           : step##_of_any)

SPECIALISED weft__order fixed(const weft__order *order, size_t size, bool indirect)
{
    return (weft__order){order->compare, order->arg, size, indirect, order->alone};
}

SPECIALISED void copy_in_two(char *const to[], size_t places, const char *from, size_t size,
                             size_t part)
{
    char head[WEFT__LARGEST_ITEM / 2], tail[WEFT__LARGEST_ITEM / 2];
    memcpy(head, from, part);
    memcpy(tail, from + size - part, part);
    for (size_t i = 0; i < places; i++) {
        memcpy(to[i], head, part);
        memcpy(to[i] + size - part, tail, part);
    }
}

/* Any of the places may be the item's own. Two moves of a fixed size, which may overlap, are much
 * cheaper than a call to memcpy, and they are one move if the size is a constant. */
SPECIALISED void copy_item_to_each(char *const to[], size_t places, const char *from, size_t size)
{
    if (size >= 16)
        copy_in_two(to, places, from, size, 16);
    else if (size >= 8)
        copy_in_two(to, places, from, size, 8);
    else if (size >= 4)
        copy_in_two(to, places, from, size, 4);
    else if (size >= 2)
        copy_in_two(to, places, from, size, 2);
    else
        copy_in_two(to, places, from, size, 1);
}

SPECIALISED void copy_item(char *to, const char *from, size_t size)
{
    copy_item_to_each(&to, 1, from, size);
}

/* Fetches the element that an item so many places from this one points to. */
SPECIALISED void prefetch_element(const char *item, ptrdiff_t distance)
{
    __builtin_prefetch(((void *const *)(const void *)item)[distance]);
}

/* 1 or 0. The compiler is not shown that, or it would turn the arithmetic back into a branch. */
SPECIALISED size_t is_positive(int sign)
{
    size_t positive = sign > 0;
    __asm__("" : "+r"(positive));
    return positive;
}

#endif
