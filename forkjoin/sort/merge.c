/* Merging without branches, from both ends at once.
 *
 * A comparison of random elements is a coin toss, so its answer selects a pointer and is never
 * branched on. That makes each step wait for the one before; working from the front and the back
 * together gives the processor two such chains to overlap. That is enough to hide the wait behind
 * the calls, and more would not fit in the registers that a call leaves alone.
 *
 * Neither end takes more steps than the shorter span has items, so no read leaves a span. With a
 * consistent comparison the ends never take the same item. If they do, no order is the right one,
 * and the merge is replaced by a plain copy. */
#include "forkjoin/sort/merge.h"

enum {
    PREFETCH_DISTANCE = 24, /* items ahead that elements are fetched: a page walk and a miss */
    FEW = 8,                /* items that sort_few takes */
};

/* ---- Merging. */

/* The first and last items not yet merged in each span, and where the next at either end goes. */
typedef struct {
    const char *left, *left_last;
    const char *right, *right_last;
    char *out, *out_last;
} merger;

/* `a` or `b`, which lie in one array. gcc makes a branch of `first ? a : b`. */
SPECIALISED const char *choose(size_t first, const char *a, const char *b)
{
    return b + ((a - b) & -(ptrdiff_t)first);
}

/* Gives `*b` if `sign` is positive and otherwise `*a`, and moves that pointer on by `stride`. */
SPECIALISED const char *pick(int sign, const char **a, const char **b, ptrdiff_t stride)
{
    const char *item = *a;
#ifdef __x86_64__ /* compilers will not make three conditional moves of one test */
#define PICK(after_a, after_b, constraint)                                                         \
    __asm__("test %k[next], %k[next]; cmovg %[b], %[item]; lea " after_a ", %[next];"              \
            "cmovle %[next], %[a]; lea " after_b ", %[next]; cmovg %[next], %[b]"                  \
            : [item] "+&r"(item), [a] "+&r"(*a), [b] "+&r"(*b), [next] "=&r"(next)                 \
            : "[next]"(sign), [stride] constraint(stride)                                          \
            : "cc")
    const char *next;                 /* in the register of the sign */
    if (__builtin_constant_p(stride)) /* NOLINT(bugprone-branch-clone): the operands differ */
        PICK("%c[stride](%[a])", "%c[stride](%[b])", "i");
    else
        PICK("(%[a], %[stride])", "(%[b], %[stride])", "r");
#else
    size_t from_b = is_positive(sign);
    item = choose(from_b, *b, *a);
    *b += (ptrdiff_t)from_b * stride;
    *a += (ptrdiff_t)(from_b ^ 1) * stride;
#endif
    return item;
}

/* These two give where the item was. */

SPECIALISED const char *take_first(weft__order order, merger *m)
{
    int sign = weft__compare(&order, m->left, m->right);
    const char *item = pick(sign, &m->left, &m->right, (ptrdiff_t)order.size);
    copy_item(m->out, item, order.size);
    m->out += order.size;
    return item;
}

SPECIALISED const char *take_last(weft__order order, merger *m)
{
    int sign = weft__compare(&order, m->left_last, m->right_last);
    const char *item = pick(sign, &m->right_last, &m->left_last, -(ptrdiff_t)order.size);
    copy_item(m->out_last, item, order.size);
    m->out_last -= order.size;
    return item;
}

/* Takes from each end as many bytes as `room`, which neither span has fewer than. */
SPECIALISED void take_from_both_ends(weft__order order, merger *m, size_t room)
{
    const char *stop = m->out + room;
    if (order.indirect) {
        while ((size_t)(stop - m->out) > PREFETCH_DISTANCE * order.size) {
            prefetch_element(take_first(order, m), PREFETCH_DISTANCE);
            prefetch_element(take_last(order, m), -PREFETCH_DISTANCE);
        }
    }
    while (m->out != stop) {
        take_first(order, m);
        take_last(order, m);
    }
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

SPECIALISED void merge(weft__order order, weft__merge whole)
{
    merger m = merger_of(order.size, whole);
    while (shorter_span(order.size, &m) > 0)
        take_from_both_ends(order, &m, (size_t)shorter_span(order.size, &m));
    copy_rest(order.size, shorter_span(order.size, &m) < 0 ? merger_of(order.size, whole) : m);
}

/* The two halves differ by at most one item. So the number of steps is known, and the last item
 * needs no comparison. */
SPECIALISED void merge_halves(weft__order order, char *items, char *out, size_t count)
{
    size_t size = order.size, half = count / 2;
    merger m =
        merger_of(size, (weft__merge){{items, half}, {items + half * size, count - half}, out});
    take_from_both_ends(order, &m, (count - 1) / 2 * size);
    if (count % 2 == 0)
        take_first(order, &m);
    if (__builtin_expect((size_t)(m.left - m.left_last) > size, false))
        memcpy(out, items, count * size);
    else
        copy_item(m.out, choose(m.left == m.left_last, m.left, m.right), size);
}

/* ---- Sorting a block. Its two copies swap roles at each level, so nothing is copied back. */

/* The items start in both `from` and `to`, and end sorted in `to`. Each of the next three has a
 * constant `count`, and becomes code with no loop. */

SPECIALISED void sort_up_to_2(weft__order order, char *from, char *to, size_t count)
{
    if (count < 2)
        return;
    size_t after = is_positive(weft__compare(&order, from, from + order.size));
    copy_item(to, from + after * order.size, order.size);
    copy_item(to + order.size, from + (after ^ 1) * order.size, order.size);
}

SPECIALISED void sort_up_to_4(weft__order order, char *from, char *to, size_t count)
{
    if (count <= 2) {
        sort_up_to_2(order, from, to, count);
        return;
    }
    size_t half = count / 2, offset = half * order.size;
    sort_up_to_2(order, to, from, half);
    sort_up_to_2(order, to + offset, from + offset, count - half);
    merge_halves(order, from, to, count);
}

SPECIALISED void sort_up_to_8(weft__order order, char *from, char *to, size_t count)
{
    size_t half = count / 2, offset = half * order.size;
    sort_up_to_4(order, to, from, half);
    sort_up_to_4(order, to + offset, from + offset, count - half);
    merge_halves(order, from, to, count);
}

SPECIALISED void sort_few(weft__order order, char *from, char *to, size_t count)
{
    switch (count) {
    case 2:
        sort_up_to_2(order, from, to, 2);
        break;
    case 3:
        sort_up_to_4(order, from, to, 3);
        break;
    case 4:
        sort_up_to_4(order, from, to, 4);
        break;
    case 5:
        sort_up_to_8(order, from, to, 5);
        break;
    case 6:
        sort_up_to_8(order, from, to, 6);
        break;
    case 7:
        sort_up_to_8(order, from, to, 7);
        break;
    case 8:
        sort_up_to_8(order, from, to, 8);
        break;
    default:
        break;
    }
}

typedef void sort_fn(const weft__order *order, char *from, char *to, size_t count);

SPECIALISED void sort_many(weft__order order, const weft__order *shared, sort_fn *few,
                           sort_fn *many, char *from, char *to, size_t count)
{
    size_t low = count / 2, high = count - low, offset = low * order.size;
    (low <= FEW ? few : many)(shared, to, from, low);
    (high <= FEW ? few : many)(shared, to + offset, from + offset, high);
    merge_halves(order, from, to, count);
}

/* ---- For each kind of item. */

#define DEFINE_STEPS(kind, size, indirect)                                                         \
    STEP void sort_few_##kind(const weft__order *order, char *spare, char *out, size_t count)      \
    {                                                                                              \
        sort_few(fixed(order, size, indirect), spare, out, count);                                 \
    }                                                                                              \
    STEP void sort_many_##kind(const weft__order *order, char *spare, char *out, size_t count)     \
    {                                                                                              \
        sort_many(fixed(order, size, indirect), order, sort_few_##kind, sort_many_##kind, spare,   \
                  out, count);                                                                     \
    }                                                                                              \
    STEP void merge_##kind(const weft__order *order, weft__merge whole)                            \
    {                                                                                              \
        merge(fixed(order, size, indirect), whole);                                                \
    }
FOR_EACH_KIND(DEFINE_STEPS)

void weft__merge_sort(const weft__order *order, weft__span span, char *out, char *spare)
{
    memcpy(span.items == out ? spare : out, span.items, span.count * order->size);
    sort_fn *sort =
        span.count <= FEW ? FOR_ITS_KIND(order, sort_few) : FOR_ITS_KIND(order, sort_many);
    sort(order, spare, out, span.count);
}

void weft__merge_items(const weft__order *order, weft__merge whole)
{
    FOR_ITS_KIND(order, merge)(order, whole);
}
