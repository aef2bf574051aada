/* Reading a future. */
#include "executor/future/future.h"

const weft__future_kind weft__task_kind = {};

weft_task weft__task_of(const weft__job *job)
{
    weft_future *future = weft__future_of(job);
    if (!future)
        return (weft_task){.fn = job->fn, .arg = job->arg};
    uint64_t word = weft__load(&future->word, relaxed);
    if (!(word & WEFT__DETAILED))
        return (weft_task){.fn = future->fn, .arg = future->arg};
    const weft__rich_future *rich = weft__rich(future);
    return (weft_task){future->fn, future->arg, rich->release, rich->name,
                       word & WEFT__RICH ? rich->priority : rich->task_priority};
}

weft_future_state weft_future_poll(const weft_future *future)
{
    weft_future_state kept;
    if (weft__peek_if_kept(future, &kept))
        return weft__is_inherited(future) ? WEFT_FUTURE_CANCELLED : kept;
    if (weft__check_future(future, "future") == WEFT_INVALID)
        return WEFT_FUTURE_FAILED;
    uint64_t word = weft__word_of(future);
    if (!(word & WEFT__SETTLED)) {
        if (weft__is_inherited(future)) /* its task stayed in the parent */
            return WEFT_FUTURE_CANCELLED;
        return word & WEFT__STARTED ? WEFT_FUTURE_RUNNING : WEFT_FUTURE_PENDING;
    }
    if (word & WEFT__REASON)
        return WEFT_FUTURE_CANCELLED;
    return future->outcome == 0 ? WEFT_FUTURE_SUCCEEDED : WEFT_FUTURE_FAILED;
}

void *weft_future_arg(const weft_future *future)
{
    if (weft__is_kept(future))
        return weft__keeper_of(future)->rest->arg(future);
    return future ? future->arg : nullptr;
}
