/* A task's way in. */
#include "executor/submit.h"

#include "executor/crew/internal.h"
#include "executor/monitor/stamp.h"
#include "executor/pool.h"

/* For a job that the source has no room for. It is not offered again: a user's queue has spoken. */
static bool grows_for(weft_executor *ex, const weft__job *job)
{
    if (!(weft__flags_of(ex) & WEFT__BELOW_MAX))
        return false;
    weft__retain(ex); /* the job may close it before this is over */
    bool grown = weft__grow_for(weft__crew_of(ex), job);
    weft__release(ex);
    return grown;
}

int weft__admit(weft_executor *ex, weft__job *job)
{
    uint32_t flags = weft__flags_of(ex);
    if (flags & WEFT__OBSERVED)
        weft__stamp(job, ex);
    if (!weft__has_crew(ex))
        return ex->kind->offer(ex, job);
    if (!(flags & (WEFT__STATE | WEFT__UNSTAFFED | WEFT__GROW_FIRST)) &&
        !weft__calls_for_core_worker(weft__crew_of(ex), job, flags)) {
        int error = ex->kind->offer(ex, job);
        if (error != WEFT_SHUTDOWN) /* which may also mean that the last worker has just left */
            return error == WEFT_REJECTED && grows_for(ex, job) ? 0 : error;
    }
    weft__retain(ex); /* as above */
    int error = weft__crew_admit(weft__crew_of(ex), job);
    weft__release(ex);
    return error;
}

int weft__submit_by(weft_executor *ex, weft__job *job, weft_ns deadline)
{
    int error = weft__admit(ex, job);
    if (error == WEFT_REJECTED)
        return weft__reject(ex, job, deadline);
    return error == WEFT_SHUTDOWN ? weft__refuse(error) : error;
}

int weft__overflow(weft_executor *ex, weft__job *job, weft_ns deadline)
{
    return grows_for(ex, job) ? 0 : weft__reject(ex, job, deadline);
}

int weft__check_task(const weft_task *task)
{
    if (task && task->fn)
        return 0;
    weft__refuse_null(task ? "task->fn" : "task");
    return WEFT_INVALID;
}

[[gnu::always_inline]] static inline int submit(weft_executor *ex, const weft_task *task,
                                                weft_future **result)
{
    if (result)
        *result = nullptr;
    int error = weft__check_executor(ex, "ex");
    if (!error)
        error = weft__check_task(task);
    if (error)
        return error;
    if (!result && weft__is_bare(task)) {
        weft__job job = weft__call_job(task->fn, task->arg);
        return weft__submit(ex, &job);
    }

    weft_future *future = weft__future_new(ex, task, result != nullptr);
    if (!future)
        return WEFT_NO_RESOURCES;
    if (result)
        *result = future;
    weft__job job = weft__future_job(future);
    error = weft__submit(ex, &job);
    if (error) {
        weft__future_free(future, weft__word_of(future));
        if (result)
            *result = nullptr;
    }
    return error;
}

[[gnu::noinline]] static int execute_anywhere(weft_executor *ex, weft_fn fn, void *arg)
{
    return submit(ex, &(weft_task){.fn = fn, .arg = arg}, nullptr);
}

static inline bool goes_straight_to_fifo(const weft_executor *ex)
{
    return (weft__flags_of(ex) & (WEFT__INLET | WEFT__ADMISSION)) == WEFT__INLET &&
           (!weft__self.runner || ex->kind == &weft__fifo_pool_kind);
}

/* A pool's FIFO queue is by far the commonest place for a task, so the way there is inline. */
int weft_execute(weft_executor *ex, weft_fn fn, void *arg)
{
    if (weft__unlikely(!ex || !fn || ex->generation != weft__generation ||
                       !goes_straight_to_fifo(ex)))
        return execute_anywhere(ex, fn, arg);
    weft__pool *pool = weft__pool_of(ex);
    return weft__fifo_execute(&pool->fifo, &pool->crew, fn, arg);
}

int weft_submit(weft_executor *ex, weft_fn fn, void *arg, weft_future **future)
{
    return submit(ex, &(weft_task){.fn = fn, .arg = arg}, future);
}

int weft_submit_task(weft_executor *ex, const weft_task *task, weft_future **future)
{
    return submit(ex, task, future);
}
