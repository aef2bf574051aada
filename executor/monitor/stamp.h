/* When a job began to wait. The job carries that time. But a thread that runs a future out of turn
 * may not get hold of its job, so the future keeps a rough copy in bits that it has to spare. */
#ifndef WEFT_MONITOR_STAMP_H
#define WEFT_MONITOR_STAMP_H

#include "executor/source.h"

/* The copy counts ticks of about a microsecond, and wraps after 36 minutes. 0 is none. */
constexpr uint32_t WEFT__TICK = 1024;
constexpr uint32_t WEFT__STAMP_MASK = 0x7FFF'FFFF;

/* For a job that is about to be offered to an observed executor. */
static inline void weft__stamp(weft__job *job, const weft_executor *ex)
{
    if (weft__is_chore(job))
        return;
    weft_ns now = weft_now(ex);
    weft__set_waiting_since(job, now);
    if (weft__future_of(job))
        job->future->stamp = (uint64_t)now / WEFT__TICK & WEFT__STAMP_MASK;
}

/* For a job made anew for a future that the caller has started, on the real clock. */
static inline void weft__recover_stamp(weft__job *job)
{
    if (job->future->stamp == 0 || weft__waiting_since(job) != 0)
        return;
    uint64_t ticks = (uint64_t)weft__clock() / WEFT__TICK;
    ticks -= (ticks - job->future->stamp) & WEFT__STAMP_MASK;
    weft__set_waiting_since(job, (weft_ns)(ticks * WEFT__TICK));
}

#endif
