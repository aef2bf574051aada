#include "forkjoin/sort/runs.h"

enum {
    PROBES = 8,
    /* Items beside which each kind of look costs next to nothing. */
    FEWEST_FOR_TREND = 64,
    FEWEST_FOR_RUNS = 1024,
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
#pragma GCC unroll 16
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

/* Whether evenly spaced items rise all the way, or fall. */
static bool has_trend(const weft__order *order, weft__span span)
{
    size_t stride = span.count / PROBES * order->size;
    bool falls = weft__is_after(order, span.items, span.items + stride);
    for (size_t i = 0; i < PROBES - 1; i++) {
        const char *item = span.items + i * stride, *next = item + stride;
        if (!(falls ? weft__is_after(order, item, next) : weft__is_after(order, next, item)))
            return false;
    }
    return true;
}

static bool has_long_run(const weft__order *order, weft__span span)
{
    size_t stride = span.count / PROBES * order->size;
    for (size_t i = 0; i < PROBES; i++) {
        weft__span probe = {span.items + i * stride, long_run(span.count)};
        if (weft__first_run(order, probe).count == probe.count)
            return true;
    }
    return false;
}

bool weft__seems_orderly(const weft__order *order, weft__span span)
{
    return (span.count >= FEWEST_FOR_RUNS && has_long_run(order, span)) ||
           (span.count >= FEWEST_FOR_TREND && has_trend(order, span));
}
