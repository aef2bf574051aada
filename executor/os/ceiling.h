/* A ceiling: a time that the monotonic clock has not passed, for a fraction of what it costs to
 * read that clock. It is a reading plus a margin, and holds for as long as the processor's cycle
 * counter shows that the margin cannot have run out. It never goes down.
 *
 * Unlike the clock, the counter does not wait for earlier instructions, so the cache misses of
 * successive calls overlap. It is used only where the kernel itself keeps time by it, and so has
 * found it steady and the same on every CPU. Elsewhere there is no margin, and no ceiling holds. */
#ifndef WEFT_OS_CEILING_H
#define WEFT_OS_CEILING_H

#include <stdint.h>

#include "executor/os/clock.h"

/* At 500 MHz, which is slower than any such counter, that many cycles leave 1.8 us of the margin
 * for the counter being read ahead of its turn. */
constexpr uint64_t WEFT__CEILING_CYCLES = 4096;
constexpr weft_ns WEFT__CEILING_MARGIN = 10 * WEFT_MICROSECOND;

/* All zeros is one that never holds. The caller locks. */
typedef struct {
    weft_ns time, margin;
    uint64_t counted; /* just before the clock was read */
} weft__ceiling;

bool weft__kernel_counts_cycles(void);

static inline uint64_t weft__cycles(void)
{
#ifdef __x86_64__
    return __builtin_ia32_rdtsc();
#else
    return 0;
#endif
}

/* It does not hold until it has been renewed. */
static inline void weft__ceiling_init(weft__ceiling *ceiling)
{
    *ceiling = (weft__ceiling){.margin = weft__kernel_counts_cycles() ? WEFT__CEILING_MARGIN : 0};
}

static inline bool weft__ceiling_holds(const weft__ceiling *ceiling)
{
    return ceiling->margin && weft__cycles() - ceiling->counted < WEFT__CEILING_CYCLES;
}

/* A ceiling that holds gives no time twice. Its callers take longer than the nanosecond it adds. */
static inline weft_ns weft__ceiling_take(weft__ceiling *ceiling)
{
    return ++ceiling->time;
}

/* Returns the reading of the clock. */
static inline weft_ns weft__ceiling_renew(weft__ceiling *ceiling)
{
    if (ceiling->margin)
        ceiling->counted = weft__cycles();
    weft_ns now = weft__clock();
    weft_ns time = now + ceiling->margin;
    ceiling->time = time > ceiling->time ? time : ceiling->time;
    return now;
}

#endif
