/* Merging without branches, from both ends at once.
 *
 * A comparison of random elements is a coin toss, so its answer selects a pointer and is never
 * branched on. That makes each step wait for the one before; working from the front and the back
 * together gives the processor two such chains to overlap.
 *
 * Neither end takes more steps than the shorter span has items, so no read leaves a span. With a
 * consistent comparison the ends never take the same item. If they do, no order is the right one,
 * and the merge is replaced by a plain copy. */
#include "forkjoin/merge.h"

#include <string.h>

/* Inlined into callers whose order has a constant `size` and `indirect`. */
#define SPECIALISED static inline __attribute__((always_inline))

/* How many items ahead an indirect merge fetches elements: about one memory latency. */
#define PREFETCH_DISTANCE 8

/* The items not yet merged, and the place for those at either end. Every `end` is exclusive. */
typedef struct {
    const char *left, *left_end;
    const char *right, *right_end;
    char *out, *out_end;
} merger;

/* Two fixed-size moves that may overlap are much cheaper than a call to memcpy. */
SPECIALISED void copy_in_two(char *to, const char *from, size_t size, size_t part)
{
    memcpy(to, from, part);
    memcpy(to + size - part, from + size - part, part);
}

SPECIALISED void copy_item(char *to, const char *from, size_t size)
{
    if (__builtin_constant_p(size) || size < 4)
        memcpy(to, from, size);
    else if (size > 16)
        copy_in_two(to, from, size, 16);
    else if (size > 8)
        copy_in_two(to, from, size, 8);
    else
        copy_in_two(to, from, size, 4);
}

/* `a` or `b`, which lie in one array. gcc makes a branch of `first ? a : b`. */
SPECIALISED const char *choose(size_t first, const char *a, const char *b)
{
    return b + ((a - b) & -(ptrdiff_t)first);
}

/* 1 or 0. The compiler is not shown that, or it would turn the arithmetic back into a branch. */
SPECIALISED size_t count_after(weft__order order, const char *a, const char *b)
{
    size_t after = weft__is_after(&order, a, b);
    __asm__("" : "+r"(after));
    return after;
}

SPECIALISED void take_first(weft__order order, merger *m)
{
    size_t after = count_after(order, m->left, m->right);
    copy_item(m->out, choose(after, m->right, m->left), order.size);
    m->right += after * order.size;
    m->left += (after ^ 1) * order.size;
    m->out += order.size;
}

SPECIALISED void take_last(weft__order order, merger *m)
{
    const char *left = m->left_end - order.size;
    const char *right = m->right_end - order.size;
    size_t after = count_after(order, left, right);
    m->out_end -= order.size;
    copy_item(m->out_end, choose(after, left, right), order.size);
    m->left_end -= after * order.size;
    m->right_end = right + after * order.size;
}

SPECIALISED void prefetch_elements(const merger *m)
{
    __builtin_prefetch(((void *const *)(const void *)m->left)[PREFETCH_DISTANCE]);
    __builtin_prefetch(((void *const *)(const void *)m->right)[PREFETCH_DISTANCE]);
    __builtin_prefetch(((void *const *)(const void *)m->left_end)[-PREFETCH_DISTANCE]);
    __builtin_prefetch(((void *const *)(const void *)m->right_end)[-PREFETCH_DISTANCE]);
}

/* Fills `bytes` of the output at each end. */
SPECIALISED void take_both(weft__order order, merger *m, size_t bytes)
{
    const char *stop = m->out + bytes;
    while (m->out != stop) {
        if (order.indirect && (size_t)(stop - m->out) > PREFETCH_DISTANCE * order.size)
            prefetch_elements(m);
        take_first(order, m);
        take_last(order, m);
    }
}

SPECIALISED bool ends_crossed(const merger *m)
{
    return (m->left > m->left_end) | (m->right > m->right_end);
}

SPECIALISED merger merger_of(size_t size, weft__span left, weft__span right, char *out)
{
    return (merger){left.items,  left.items + left.count * size,
                    right.items, right.items + right.count * size,
                    out,         out + (left.count + right.count) * size};
}

static void copy_rest(merger m)
{
    size_t left_bytes = (size_t)(m.left_end - m.left);
    memcpy(m.out, m.left, left_bytes);
    memcpy(m.out + left_bytes, m.right, (size_t)(m.right_end - m.right));
}

SPECIALISED void merge(weft__order order, weft__span left, weft__span right, char *out)
{
    merger m = merger_of(order.size, left, right, out);
    while (m.left < m.left_end && m.right < m.right_end) {
        ptrdiff_t on_left = m.left_end - m.left;
        ptrdiff_t on_right = m.right_end - m.right;
        take_both(order, &m, (size_t)(on_left < on_right ? on_left : on_right));
    }
    copy_rest(ends_crossed(&m) ? merger_of(order.size, left, right, out) : m);
}

/* Halves differ by at most one item, so the number of steps is known and the last item needs no
 * comparison. */
SPECIALISED void merge_halves(weft__order order, char *items, size_t count, char *out)
{
    size_t half = count / 2;
    merger m = merger_of(order.size, (weft__span){items, half},
                         (weft__span){items + half * order.size, count - half}, out);
    take_both(order, &m, (count - 1) / 2 * order.size);
    if (count % 2 == 0)
        take_first(order, &m);
    if (ends_crossed(&m))
        memcpy(out, items, count * order.size);
    else
        copy_item(m.out, choose(m.left < m.left_end, m.left, m.right), order.size);
}

typedef void sort_fn(const weft__order *order, char *spare, char *out, size_t count);

SPECIALISED void sort_pair(weft__order order, const char *pair, char *out)
{
    size_t after = count_after(order, pair, pair + order.size);
    copy_item(out, pair + after * order.size, order.size);
    copy_item(out + order.size, pair + (after ^ 1) * order.size, order.size);
}

SPECIALISED void sort_half(weft__order order, const weft__order *shared, sort_fn *recurse,
                           char *spare, char *out, size_t count)
{
    if (count > 2)
        recurse(shared, spare, out, count);
    else if (count == 2)
        sort_pair(order, spare, out);
}

/* The two copies swap roles at each level, so nothing is ever copied back. */
SPECIALISED void sort(weft__order order, const weft__order *shared, sort_fn *recurse, char *spare,
                      char *out, size_t count)
{
    size_t half = count / 2;
    size_t offset = half * order.size;
    sort_half(order, shared, recurse, out, spare, half);
    sort_half(order, shared, recurse, out + offset, spare + offset, count - half);
    merge_halves(order, spare, count, out);
}

SPECIALISED void reverse(size_t size, weft__span span)
{
    for (size_t i = 0; i < span.count / 2; i++) {
        char *first = span.items + i * size, *last = span.items + (span.count - 1 - i) * size;
        char held[WEFT__LARGEST_ITEM];
        copy_item(held, first, size);
        copy_item(first, last, size);
        copy_item(last, held, size);
    }
}

#define DEFINE_STEPS(name, item_size, is_indirect)                                                 \
    static weft__order order_##name(const weft__order *order)                                      \
    {                                                                                              \
        return (weft__order){order->compare, order->arg, (item_size), (is_indirect)};              \
    }                                                                                              \
    static void sort_##name(const weft__order *order, char *spare, char *out, size_t count)        \
    {                                                                                              \
        sort(order_##name(order), order, sort_##name, spare, out, count);                          \
    }                                                                                              \
    static void merge_##name(const weft__order *order, weft__span left, weft__span right,          \
                             char *out)                                                            \
    {                                                                                              \
        merge(order_##name(order), left, right, out);                                              \
    }                                                                                              \
    static void reverse_##name(const weft__order *order, weft__span span)                          \
    {                                                                                              \
        reverse(order_##name(order).size, span);                                                   \
    }                                                                                              \
    static const weft__sort_steps steps_##name = {sort_##name, merge_##name, reverse_##name}

DEFINE_STEPS(of_4, 4, false);
DEFINE_STEPS(of_8, 8, false);
DEFINE_STEPS(of_16, 16, false);
DEFINE_STEPS(of_any, order->size, false);
DEFINE_STEPS(of_pointers, sizeof(void *), true);

const weft__sort_steps *weft__sort_steps_for(const weft__order *order)
{
    if (order->indirect)
        return &steps_of_pointers;
    switch (order->size) {
    case 4:
        return &steps_of_4;
    case 8:
        return &steps_of_8;
    case 16:
        return &steps_of_16;
    default:
        return &steps_of_any;
    }
}
