#include "forkjoin/runs.h"

enum {
    PROBES = 8,
    FEWEST_PROBED = 1024, /* items that make the probes cost next to nothing */
};

SPECIALISED void mirror(weft__order order, weft__span span, size_t begin, size_t end)
{
    size_t size = order.size;
    for (size_t i = begin; i < end; i++) {
        char *first = span.items + i * size, *last = span.items + (span.count - 1 - i) * size;
        char held[WEFT__LARGEST_ITEM];
        copy_item(held, first, size);
        copy_item(first, last, size);
        copy_item(last, held, size);
    }
}

/* The run that has begun with the first two items. */
SPECIALISED weft__ordered_run follow_run(weft__order order, weft__span span, bool descends)
{
    const char *item = span.items + order.size, *last = span.items + (span.count - 1) * order.size;
#pragma GCC unroll 8
    for (; item != last; item += order.size)
        if (__builtin_expect(weft__is_after(&order, item, item + order.size) != descends, false))
            break;
    return (weft__ordered_run){(size_t)(item - span.items) / order.size + 1, descends};
}

SPECIALISED weft__ordered_run first_run(weft__order order, weft__span span)
{
    return weft__is_after(&order, span.items, span.items + order.size)
               ? follow_run(order, span, true)
               : follow_run(order, span, false);
}

#define DEFINE_STEPS(kind, size, indirect)                                                         \
    STEP void mirror_##kind(const weft__order *order, weft__span span, size_t begin, size_t end)   \
    {                                                                                              \
        mirror(fixed(order, size, indirect), span, begin, end);                                    \
    }                                                                                              \
    STEP weft__ordered_run first_run_##kind(const weft__order *order, weft__span span)             \
    {                                                                                              \
        return first_run(fixed(order, size, indirect), span);                                      \
    }
FOR_EACH_KIND(DEFINE_STEPS)

void weft__mirror(const weft__order *order, weft__span span, size_t begin, size_t end)
{
    FOR_ITS_KIND(order, mirror)(order, span, begin, end);
}

weft__ordered_run weft__first_run(const weft__order *order, weft__span span)
{
    return FOR_ITS_KIND(order, first_run)(order, span);
}

static size_t long_run(size_t count)
{
    return 2 * weft__log2(count);
}

bool weft__is_long_run(weft__ordered_run run, size_t count)
{
    return run.count >= long_run(count);
}

bool weft__seems_orderly(const weft__order *order, weft__span span)
{
    if (span.count < FEWEST_PROBED)
        return false;
    size_t stride = span.count / PROBES * order->size, rises = 0, falls = 0;
    for (size_t i = 0; i < PROBES; i++) {
        weft__span probe = {span.items + i * stride, long_run(span.count)};
        if (weft__first_run(order, probe).count == probe.count)
            return true;
        if (i > 0) {
            rises += weft__is_after(order, probe.items, probe.items - stride);
            falls += weft__is_after(order, probe.items - stride, probe.items);
        }
    }
    return rises == PROBES - 1 || falls == PROBES - 1;
}
