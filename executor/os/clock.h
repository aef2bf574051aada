/* The monotonic clock. */
#ifndef WEFT_OS_CLOCK_H
#define WEFT_OS_CLOCK_H

#include <time.h>
#include <weft/time.h>

static inline weft_ns weft__clock(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return now.tv_sec * WEFT_SECOND + now.tv_nsec;
}

static inline struct timespec weft__timespec(weft_ns time)
{
    return (struct timespec){.tv_sec = time / WEFT_SECOND, .tv_nsec = time % WEFT_SECOND};
}

/* `time` plus `duration`, saturating. A negative duration counts as zero. */
static inline weft_ns weft__after(weft_ns time, weft_ns duration)
{
    if (duration <= 0)
        return time;
    return duration > WEFT_FOREVER - time ? WEFT_FOREVER : time + duration;
}

/* When a timeout that starts now ends. One that only polls has always ended. */
static inline weft_ns weft__deadline(weft_ns timeout)
{
    if (timeout <= 0)
        return 0;
    return timeout == WEFT_FOREVER ? WEFT_FOREVER : weft__after(weft__clock(), timeout);
}

static inline bool weft__has_passed(weft_ns deadline)
{
    return deadline <= 0 || (deadline != WEFT_FOREVER && deadline <= weft__clock());
}

#endif
