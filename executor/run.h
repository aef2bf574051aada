/* Running a job. The common case is inline, for the loops that run job after job. */
#ifndef WEFT_RUN_H
#define WEFT_RUN_H

#include "executor/source.h"

/* Calls the frame's task between the hooks, times it if need be, and returns its outcome. */
int weft__call_watched(weft__runner *runner, weft__frame *frame);

/* Counts and reports a task's failure, unless it has been cancelled. */
void weft__note_failure(weft__runner *runner, const weft__job *job, int outcome);

/* A stretch of running jobs in one frame, any of which may end the thread. That takes away the
 * stack of `run`, so the runner and the frame lie elsewhere. */
typedef struct {
    weft__runner *runner;
    weft__frame *frame;
    void (*run)(void *context);
    void (*recover)(void *context);
    void *context;
} weft__stretch;

/* Calls `run`. If the thread exits meanwhile, the task or stage that it was in fails with
 * WEFT_THREAD_DIED, its listeners fire, and `recover` is called once, on the exiting thread. */
void weft__run_guarded(weft__stretch *stretch);

/* For a chore that turns into a task: runs that in the chore's own frame, which is guarded. */
void weft__run_instead(const weft__job *job);

/* Runs a pending future out of turn, unless someone else has started it. It is held. */
void weft__run_out_of_turn(weft__runner *runner, weft_future *future, bool inherits);

/* Takes a future's job out of its work source, if the source can, and passes its place on. */
void weft__withdraw(weft_executor *ex, weft_future *future, weft__job *job);

/* What follows a task's return. It is counted first, so that its waiter sees the count. */
static inline void weft__finish(weft__runner *runner, weft__frame *frame, weft_future *future,
                                int outcome)
{
    weft__frame_leave(frame);
    if (weft__unlikely(outcome != 0))
        weft__note_failure(runner, &frame->job, outcome);
    weft__store(&runner->task_fn, nullptr, relaxed);
    weft__bump(&runner->completed, 1, release);

    if (!future)
        return;
    const weft__future_kind *kind = weft__kind_of(future, weft__load(&future->word, relaxed));
    if (!kind->run_again || !kind->run_again(future, outcome))
        weft__fire(weft__future_settle(future, outcome));
}

/* Runs a prepared frame's job: a call, or a future that the caller has started. */
[[gnu::always_inline]] static inline void weft__run_task(weft__runner *runner, weft__frame *frame,
                                                         weft_future *future, uint32_t flags)
{
    weft_fn fn = future ? future->fn : frame->job.fn;
    void *arg = future ? future->arg : frame->job.arg;
    bool named = future && (weft__load(&future->word, relaxed) & WEFT__DETAILED);

    weft__store(&runner->task_name, named ? weft__rich(future)->name : nullptr, release);
    weft__store(&runner->task_fn, fn, release);
    weft__bump(&runner->started, 1, release);
    weft__frame_enter(frame);
    bool watched = flags & (WEFT__HOOKED | WEFT__OBSERVED);
    weft__finish(runner, frame, future,
                 weft__unlikely(watched) ? weft__call_watched(runner, frame) : fn(arg));
}

/* Runs a prepared frame's job, whatever its type. `flags` are the executor's. */
static inline void weft__run_frame(weft__runner *runner, weft__frame *frame, uint32_t flags)
{
    const weft__job *job = &frame->job;
    if (weft__likely(weft__type_of(job) == WEFT__JOB_CALL)) {
        weft__run_task(runner, frame, nullptr, flags);
    } else if (weft__is_chore(job)) {
        weft__frame_enter(frame);
        job->chore->run(job->arg);
        weft__frame_leave(frame);
    } else if (job->started || weft__future_start_pinned(job->future)) {
        weft__run_task(runner, frame, job->future, flags);
    } else {
        weft__future_let_go(job->future, WEFT__PIN);
    }
}

#endif
