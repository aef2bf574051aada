/* Asking for what queued jobs will need, while those ahead of them run. Most of it was last written
 * on the producer's core. */
#ifndef WEFT_QUEUE_LOOKAHEAD_H
#define WEFT_QUEUE_LOOKAHEAD_H

#include "executor/future/future.h"
#include "executor/os/cache.h"

/* How many slots ahead each end asks for memory: enough to cover the slowest cache miss. */
enum { WEFT__SLOTS_AHEAD = 40, WEFT__FUTURES_AHEAD = 14 };

/* Asks for the first of `count` slots, which the steady reading ahead has not reached. */
static inline void weft__prefetch_slots(const weft__job *slots, uint64_t count, bool to_write)
{
    size_t size = (count < WEFT__SLOTS_AHEAD ? count : WEFT__SLOTS_AHEAD) * sizeof *slots;
    for (size_t offset = 0; offset < size; offset += WEFT__CACHE_LINE) {
        if (to_write)
            weft__prefetch_to_write(slots, offset);
        else
            weft__prefetch(slots, offset);
    }
}

/* For a future with more attached. Most listeners and most chores' arguments are such: stages. */
static inline void weft__prefetch_two_lines(const void *block)
{
    weft__prefetch_to_write(block, 0);
    weft__prefetch_to_write(block, WEFT__CACHE_LINE);
}

static inline void weft__prefetch_job(const weft__job *job)
{
    if (weft__future_of(job))
        weft__prefetch_to_write(job->future, 0);
    else if (weft__is_chore(job))
        weft__prefetch_two_lines(job->arg);
}

/* For a job that was asked for a while ago, and is still queued: asks for what that points to. */
static inline void weft__prefetch_further(const weft__job *job)
{
    const weft_future *future = weft__future_of(job);
    const weft__link *listeners = future ? weft__load(&future->listeners, relaxed) : nullptr;
    if (listeners)
        weft__prefetch_two_lines(listeners);
    else if (weft__is_chore(job) && job->chore->prefetch)
        job->chore->prefetch(job->arg);
}

#endif
