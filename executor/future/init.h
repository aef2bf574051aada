/* Making a future, in memory that the caller has found for it. `counts` is so many WEFT__HOLD plus
 * so many WEFT__PIN, and may include flags. */
#ifndef WEFT_FUTURE_INIT_H
#define WEFT_FUTURE_INIT_H

#include "executor/future/future.h"

static inline void weft__future_init(weft_future *future, weft_executor *executor, weft_fn fn,
                                     void *arg, uint64_t counts)
{
    atomic_init(&future->word, counts);
    future->outcome = 0;
    future->generation = weft__generation;
    future->fn = fn;
    future->arg = arg;
    future->executor = executor;
    atomic_init(&future->listeners, nullptr);
    future->place = nullptr;
}

/* Writes WEFT__DETAILED_SIZE bytes, and leaves its kind and priority to the caller. */
static inline void weft__detailed_future_init(weft__rich_future *rich, weft_executor *executor,
                                              const weft_task *task, uint64_t counts)
{
    counts += WEFT__DETAILED + (task->release ? WEFT__RELEASES : 0);
    rich->release = task->release;
    rich->name = task->name;
    weft__future_init(&rich->future, executor, task->fn, task->arg, counts);
}

/* Whether a task is no more than a function and its argument. */
static inline bool weft__is_bare(const weft_task *task)
{
    return !task->release && !task->name && task->priority == 0;
}

/* For one that is no task. It needs WEFT__DETAILED_SIZE with a release, else WEFT__SHORT_SIZE. */
static inline void weft__derived_future_init(weft__rich_future *rich, const weft__future_kind *kind,
                                             const weft_task *task, uint64_t counts)
{
    if (task->release)
        weft__detailed_future_init(rich, nullptr, task, counts + WEFT__RICH);
    else
        weft__future_init(&rich->future, nullptr, task->fn, task->arg, counts + WEFT__RICH);
    rich->kind = kind;
}

#endif
