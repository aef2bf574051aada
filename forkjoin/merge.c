/* Merging without branches, from both ends at once.
 *
 * A comparison of random elements is a coin toss, so its answer selects a pointer and is never
 * branched on. That makes each step wait for the one before; working from the front and the back
 * together gives the processor two such chains to overlap, and halving a long merge gives it four.
 *
 * Neither end takes more steps than the shorter span has items, so no read leaves a span. With a
 * consistent comparison the ends never take the same item. If they do, no order is the right one,
 * and the merge is replaced by a plain copy. */
#include "forkjoin/merge.h"

#include <string.h>

/* Inlined into callers whose order has a constant `size` and `indirect`. */
#define SPECIALISED static inline __attribute__((always_inline))

enum {
    PREFETCH_DISTANCE = 6, /* items ahead that elements are fetched: about one memory latency */
    WORTH_HALVING = 2048,  /* items in a merge that repays a binary search */
    LONG_STREAK = 8,       /* items in a row from one span that are faster found than merged */
};

/* ---- Cutting merges up. */

/* Cuts so many items off the start of each span. */
static weft__merge cut(size_t size, weft__merge *rest, size_t from_left, size_t from_right)
{
    weft__merge first = {{rest->left.items, from_left}, {rest->right.items, from_right}, rest->out};
    rest->left = (weft__span){rest->left.items + from_left * size, rest->left.count - from_left};
    rest->right =
        (weft__span){rest->right.items + from_right * size, rest->right.count - from_right};
    rest->out += (from_left + from_right) * size;
    return first;
}

weft__merge weft__cut_merge(const weft__order *order, weft__merge *rest, size_t count)
{
    weft__span left = rest->left, right = rest->right;
    size_t low = count > right.count ? count - right.count : 0;
    size_t high = count < left.count ? count : left.count;
    while (low < high) {
        size_t middle = low + (high - low) / 2;
        if (weft__is_after(order, left.items + middle * order->size,
                           right.items + (count - middle - 1) * order->size))
            high = middle;
        else
            low = middle + 1;
    }
    return cut(order->size, rest, low, count - low);
}

/* Whether that item of one span comes before the whole of the other. */
static bool leads(const weft__order *order, const weft__merge *merge, bool on_left, size_t index)
{
    size_t offset = index * order->size;
    return on_left ? !weft__is_after(order, merge->left.items + offset, merge->right.items)
                   : weft__is_after(order, merge->left.items, merge->right.items + offset);
}

/* Copies the items with which that span leads, unless they are few. */
static bool copy_streak(const weft__order *order, weft__merge *rest, bool on_left)
{
    weft__span span = on_left ? rest->left : rest->right;
    size_t low = 0, high = LONG_STREAK;
    if (rest->left.count == 0 || rest->right.count == 0)
        return false;
    for (; high <= span.count && leads(order, rest, on_left, high - 1); high *= 2)
        low = high;
    if (low == 0)
        return false;
    for (high = high <= span.count ? high - 1 : span.count; low < high;) {
        size_t middle = low + (high - low) / 2;
        if (leads(order, rest, on_left, middle))
            low = middle + 1;
        else
            high = middle;
    }
    char *out = cut(order->size, rest, on_left ? low : 0, on_left ? 0 : low).out;
    memmove(out, span.items, low * order->size);
    return true;
}

void weft__merge_streaks(const weft__order *order, weft__merge *rest)
{
    copy_streak(order, rest, true);
    for (bool on_left = false; copy_streak(order, rest, on_left);)
        on_left = !on_left;
}

/* ---- Merging item by item. */

/* The first and last items not yet merged in each span, and where the next at either end goes. */
typedef struct {
    const char *left, *left_last;
    const char *right, *right_last;
    char *out, *out_last;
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
SPECIALISED size_t is_positive(int sign)
{
    size_t positive = sign > 0;
    __asm__("" : "+r"(positive));
    return positive;
}

/* Gives `*b` if `sign` is positive and otherwise `*a`, and moves that pointer on by `stride`. */
SPECIALISED const char *pick(int sign, const char **a, const char **b, ptrdiff_t stride)
{
    const char *item = *a;
#if defined(__x86_64__) /* compilers will not make three conditional moves of one test */
    __asm__(
        "test %[sign], %[sign]; cmovg %[b], %[item]; cmovle %[next_a], %[a]; cmovg %[next_b], %[b]"
        : [item] "+&r"(item), [a] "+&r"(*a), [b] "+&r"(*b)
        : [sign] "r"(sign), [next_a] "r"(*a + stride), [next_b] "r"(*b + stride)
        : "cc");
#else
    size_t from_b = is_positive(sign);
    item = choose(from_b, *b, *a);
    *b += (ptrdiff_t)from_b * stride;
    *a += (ptrdiff_t)(from_b ^ 1) * stride;
#endif
    return item;
}

SPECIALISED void take_first(weft__order order, merger *m)
{
    int sign = weft__compare(&order, m->left, m->right);
    copy_item(m->out, pick(sign, &m->left, &m->right, (ptrdiff_t)order.size), order.size);
    m->out += order.size;
}

SPECIALISED void take_last(weft__order order, merger *m)
{
    int sign = weft__compare(&order, m->left_last, m->right_last);
    copy_item(m->out_last, pick(sign, &m->right_last, &m->left_last, -(ptrdiff_t)order.size),
              order.size);
    m->out_last -= order.size;
}

SPECIALISED void prefetch_elements(const merger *m)
{
    __builtin_prefetch(((void *const *)(const void *)m->left)[PREFETCH_DISTANCE]);
    __builtin_prefetch(((void *const *)(const void *)m->right)[PREFETCH_DISTANCE]);
    __builtin_prefetch(((void *const *)(const void *)m->left_last)[-PREFETCH_DISTANCE]);
    __builtin_prefetch(((void *const *)(const void *)m->right_last)[-PREFETCH_DISTANCE]);
}

/* `room`: bytes that are sure to be left in both spans. */
SPECIALISED void take_both(weft__order order, merger *m, size_t room)
{
    if (order.indirect && room > PREFETCH_DISTANCE * order.size)
        prefetch_elements(m);
    take_first(order, m);
    take_last(order, m);
}

/* Bytes left in the shorter span; negative if the ends have crossed. */
SPECIALISED ptrdiff_t shorter_span(size_t size, const merger *m)
{
    ptrdiff_t on_left = m->left_last - m->left, on_right = m->right_last - m->right;
    return (on_left < on_right ? on_left : on_right) + (ptrdiff_t)size;
}

SPECIALISED merger merger_of(size_t size, weft__merge whole)
{
    weft__span left = whole.left, right = whole.right;
    return (merger){left.items,  left.items + left.count * size - size,
                    right.items, right.items + right.count * size - size,
                    whole.out,   whole.out + (left.count + right.count) * size - size};
}

static void copy_rest(size_t size, merger m)
{
    size_t left_bytes = (size_t)(m.left_last + size - m.left);
    memcpy(m.out, m.left, left_bytes);
    memcpy(m.out + left_bytes, m.right, (size_t)(m.right_last + size - m.right));
}

SPECIALISED void finish_merge(weft__order order, merger m, const weft__merge *whole)
{
    while (shorter_span(order.size, &m) > 0)
        for (size_t room = (size_t)shorter_span(order.size, &m); room > 0; room -= order.size)
            take_both(order, &m, room);
    copy_rest(order.size, shorter_span(order.size, &m) < 0 ? merger_of(order.size, *whole) : m);
}

/* A merge of two halves, which differ by at most one item. Its number of steps is known, and its
 * last item needs no comparison. */
SPECIALISED merger merger_of_halves(size_t size, char *items, size_t count, char *out)
{
    size_t half = count / 2;
    return merger_of(size, (weft__merge){{items, half}, {items + half * size, count - half}, out});
}

/* `left`: how many of the `count` items are still to be taken. */
SPECIALISED void finish_halves(weft__order order, merger m, size_t left, const char *items,
                               size_t count, char *out)
{
    for (; left > 2; left -= 2)
        take_both(order, &m, left / 2 * order.size);
    if (left == 2)
        take_first(order, &m);
    if (shorter_span(order.size, &m) < 0)
        memcpy(out, items, count * order.size);
    else
        copy_item(m.out, choose(m.left <= m.left_last, m.left, m.right), order.size);
}

SPECIALISED void merge(weft__order order, const weft__order *shared, weft__merge last)
{
    merger b = merger_of(order.size, last);
    size_t count = last.left.count + last.right.count;
    if (count >= WORTH_HALVING) {
        weft__merge first = weft__cut_merge(shared, &last, count / 2);
        merger a = merger_of(order.size, first);
        b = merger_of(order.size, last);
        ptrdiff_t in_a = shorter_span(order.size, &a), in_b = shorter_span(order.size, &b);
        for (size_t room = (size_t)(in_a < in_b ? in_a : in_b); room > 0; room -= order.size) {
            take_both(order, &a, room);
            take_both(order, &b, room);
        }
        finish_merge(order, a, &first);
    }
    finish_merge(order, b, &last);
}

/* ---- Sorting a block. Its two copies swap roles at each level, so nothing is copied back. */

typedef void sort_fn(const weft__order *order, char *spare, char *out, size_t count);

SPECIALISED void sort_few(weft__order order, char *spare, char *out, size_t count)
{
    if (count < 2)
        return;
    size_t after = is_positive(weft__compare(&order, spare, spare + order.size));
    copy_item(out, spare + after * order.size, order.size);
    copy_item(out + order.size, spare + (after ^ 1) * order.size, order.size);
}

SPECIALISED void sort_each_half(weft__order order, const weft__order *shared, sort_fn *recurse,
                                char *from, char *to, size_t count)
{
    size_t offset = count / 2 * order.size;
    if (count > 4) {
        recurse(shared, from, to, count);
    } else {
        sort_few(order, from, to, count / 2);
        sort_few(order, from + offset, to + offset, count - count / 2);
    }
}

/* Sorts each half of at least 5 items. The last merges of the two go side by side. */
SPECIALISED void sort_halves(weft__order order, const weft__order *shared, sort_fn *recurse,
                             char *spare, char *out, size_t count)
{
    size_t low = count / 2, high = count - low, offset = low * order.size;
    sort_each_half(order, shared, recurse, out, spare, low);
    sort_each_half(order, shared, recurse, out + offset, spare + offset, high);

    merger a = merger_of_halves(order.size, spare, low, out);
    merger b = merger_of_halves(order.size, spare + offset, high, out + offset);
    size_t left = low;
    for (; left > 2; left -= 2) {
        take_both(order, &a, left / 2 * order.size);
        take_both(order, &b, left / 2 * order.size);
    }
    finish_halves(order, a, left, spare, low, out);
    finish_halves(order, b, left + high - low, spare + offset, high, out + offset);
}

SPECIALISED void sort(weft__order order, const weft__order *shared, sort_fn *recurse, char *spare,
                      char *out, size_t count)
{
    sort_each_half(order, shared, recurse, out, spare, count);
    finish_halves(order, merger_of_halves(order.size, spare, count, out), count, spare, count, out);
}

/* ---- Runs. */

SPECIALISED void mirror(size_t size, weft__span span, size_t begin, size_t end)
{
    for (size_t i = begin; i < end; i++) {
        char *first = span.items + i * size, *last = span.items + (span.count - 1 - i) * size;
        char held[WEFT__LARGEST_ITEM];
        copy_item(held, first, size);
        copy_item(first, last, size);
        copy_item(last, held, size);
    }
}

SPECIALISED weft__ordered_run first_run(weft__order order, weft__span span)
{
    const char *item = span.items + order.size, *last = span.items + (span.count - 1) * order.size;
    bool descends = weft__is_after(&order, span.items, item);
#pragma GCC unroll 4
    for (; item != last; item += order.size)
        if (__builtin_expect(weft__is_after(&order, item, item + order.size) != descends, false))
            break;
    return (weft__ordered_run){(size_t)(item - span.items) / order.size + 1, descends};
}

/* ---- The steps, for each size of item. */

#define DEFINE_STEPS(name, item_size, is_indirect)                                                 \
    static weft__order order_##name(const weft__order *order)                                      \
    {                                                                                              \
        return (weft__order){order->compare, order->arg, (item_size), (is_indirect)};              \
    }                                                                                              \
    static void sort_halves_##name(const weft__order *order, char *spare, char *out, size_t count) \
    {                                                                                              \
        sort_halves(order_##name(order), order, sort_halves_##name, spare, out, count);            \
    }                                                                                              \
    static void sort_##name(const weft__order *order, char *spare, char *out, size_t count)        \
    {                                                                                              \
        sort(order_##name(order), order, sort_halves_##name, spare, out, count);                   \
    }                                                                                              \
    static void merge_##name(const weft__order *order, weft__merge whole)                          \
    {                                                                                              \
        merge(order_##name(order), order, whole);                                                  \
    }                                                                                              \
    static void mirror_##name(const weft__order *order, weft__span span, size_t begin, size_t end) \
    {                                                                                              \
        mirror(order_##name(order).size, span, begin, end);                                        \
    }                                                                                              \
    static weft__ordered_run first_run_##name(const weft__order *order, weft__span span)           \
    {                                                                                              \
        return first_run(order_##name(order), span);                                               \
    }                                                                                              \
    static const weft__sort_steps steps_##name = {sort_##name, merge_##name, mirror_##name,        \
                                                  first_run_##name}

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
