/* The loop in which a worker spends its busy time. */
#ifndef WEFT_CREW_WORK_H
#define WEFT_CREW_WORK_H

#include "executor/run.h"

/* Flags that a worker must attend to before it takes a job. */
constexpr uint32_t WEFT__ATTENTION = WEFT__STOPPED | WEFT__SURPLUS | WEFT__GROW_FIRST;

/* Runs the job in the worker's frame, and then others for as long as `take` has one at once. A kind
 * whose `take` is short has its own copy of this, in which that is inline. */
[[gnu::always_inline]] static inline void
weft__work(weft__worker *worker, bool (*take)(weft__worker *worker, weft__job *job))
{
    weft_executor *ex = &worker->crew->executor;
    weft__frame_prepare(&worker->frame, ex, false);
    do {
        uint32_t flags = weft__flags_of(ex);
        if (weft__unlikely(flags & WEFT__ROOM_WANTED))
            weft__wake_submitter(ex);
        weft__run_frame(&worker->runner, &worker->frame, flags);
    } while (
        weft__likely(!(weft__flags_of(ex) & WEFT__ATTENTION) && take(worker, &worker->frame.job)));
}

#endif
