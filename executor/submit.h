/* The steps of a submission, for callers inside this layer that need them apart. */
#ifndef WEFT_SUBMIT_H
#define WEFT_SUBMIT_H

#include "executor/source.h"

/* A future for a task that is about to be submitted, with the job's pin and perhaps a hold. NULL,
 * with the last error set. After a refusal, weft__future_free undoes it. */
[[gnu::always_inline]] static inline weft_future *weft__future_new(weft_executor *ex,
                                                                   const weft_task *task, bool held)
{
    uint64_t counts = WEFT__PIN + (held ? WEFT__HOLD : 0);
    bool bare = weft__is_bare(task);
    void *block =
        bare ? weft__take_block(sizeof(weft_future)) : weft__take_block(WEFT__DETAILED_SIZE);
    if (!block) {
        weft__refuse_memory("a future");
    } else if (bare) {
        weft__future_init(block, ex, task->fn, task->arg, counts);
    } else {
        weft__detailed_future_init(block, ex, task, counts);
        weft__rich(block)->task_priority = task->priority;
    }
    return block;
}

/* One try: a new worker, the work source, or else a worker beyond the core size. Gives 0,
 * WEFT_SHUTDOWN, WEFT_REJECTED or WEFT_NO_RESOURCES, and sets the last error only for the last. */
int weft__admit(weft_executor *ex, weft__job *job);

/* Applies the policy to a job that the executor has found no room for. Gives 0 if the job has been
 * accepted after all, or else sets the last error. */
int weft__reject(weft_executor *ex, weft__job *job, weft_ns deadline);

#endif
