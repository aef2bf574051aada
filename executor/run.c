#include "executor/run.h"

#include <pthread.h>
#include <stdio.h>
#include <weft/monitor.h>

#include "executor/crew/internal.h"
#include "executor/future/stage.h"
#include "executor/future/unseen.h"
#include "executor/monitor/monitor.h"
#include "executor/monitor/stamp.h"
#include "executor/os/cancel.h"

/* ---- Hooks and failures. */

static void call_after_hook(const weft_hooks *hooks, const weft__job *job, int outcome)
{
    if (!hooks->after_execute)
        return;
    int reason = weft__future_of(job) ? weft__reason_in(weft__word_of(job->future)) : 0;
    weft_task task = weft__task_of(job);
    hooks->after_execute(&task, reason ? reason : outcome, hooks->ctx);
}

static int call_between_hooks(const weft_hooks *hooks, const weft__job *job, const weft_task *task)
{
    int outcome = hooks->before_execute ? hooks->before_execute(task, hooks->ctx) : 0;
    if (outcome != 0)
        return outcome;
    outcome = task->fn(task->arg);
    call_after_hook(hooks, job, outcome);
    return outcome;
}

int weft__call_watched(weft__runner *runner, weft__frame *frame)
{
    weft_executor *ex = runner->executor;
    weft_task task = weft__task_of(&frame->job);
    weft__timing timing;
    bool timed = (weft__flags_of(ex) & WEFT__OBSERVED) &&
                 weft__timing_begin(&timing, runner, &frame->job, &task);
    int outcome = call_between_hooks(weft__hooks_of(ex), &frame->job, &task);
    if (timed)
        weft__timing_end(&timing, &task, outcome);
    return outcome;
}

/* Copies a user's text with control characters blanked, so that it cannot break a line. */
static const char *one_line(char *line, size_t size, const char *text)
{
    snprintf(line, size, "%s", text);
    for (char *c = line; *c; c++)
        if ((unsigned char)*c < ' ' || *c == '\x7f')
            *c = ' ';
    return line;
}

void weft__print_failure(const weft_executor *ex, const char *name, int error)
{
    char what[128], place[128];
    weft__uncancelled(fprintf(stderr, "weft: %s%s%s failed with %d (%s)\n",
                              one_line(what, sizeof what, name), ex ? " on " : "",
                              one_line(place, sizeof place, weft_get_name(ex)), error,
                              weft_strerror(error)));
}

static void report_failure(const weft_executor *ex, const weft_task *task, int error)
{
    const weft_hooks *hooks = weft__hooks_of(weft__base_of(ex));
    if (hooks->on_failure)
        hooks->on_failure(task, error, hooks->ctx);
    else
        weft__print_failure(ex, task->name ? task->name : "a task", error);
}

void weft__note_failure(weft__runner *runner, const weft__job *job, int outcome)
{
    weft_future *future = weft__future_of(job);
    uint64_t word = future ? weft__word_of(future) : 0;
    if (word & WEFT__REASON)
        return;
    weft__bump(&runner->failed, 1, relaxed);
    if (!future || (weft__kind_of(future, word)->timed && (word & WEFT__PERIODIC)) ||
        weft__would_fail_unseen(future)) {
        weft_task task = weft__task_of(job);
        report_failure(runner->executor, &task, outcome);
    }
}

/* ---- A thread that exits. This is the library's only cleanup handler. Setting one costs as much
 * as a stage, so stages and listeners set none: they keep what is under way off the stack. */

static void abandon_job(weft__runner *runner, weft__frame *frame)
{
    if (weft__is_chore(&frame->job)) {
        weft__frame_leave(frame);
        return;
    }
    call_after_hook(weft__hooks_of(runner->executor), &frame->job, WEFT_THREAD_DIED);
    weft__timing_abandon(runner, WEFT_THREAD_DIED);
    weft__finish(runner, frame, weft__future_of(&frame->job), WEFT_THREAD_DIED);
}

/* What it runs may exit again, and glibc then calls it a second time. */
static void abandon(void *a_stretch)
{
    weft__stretch *stretch = a_stretch;
    void (*recover)(void *context) = stretch->recover;
    if (!recover)
        return;
    weft__abandon_stages();
    if (weft__self.frame == stretch->frame)
        abandon_job(stretch->runner, stretch->frame);
    stretch->recover = nullptr;
    recover(stretch->context);
}

void weft__run_guarded(weft__stretch *stretch)
{
    pthread_cleanup_push(abandon, stretch);
    stretch->run(stretch->context);
    pthread_cleanup_pop(false);
}

/* ---- Running one job, perhaps in the middle of another. */

typedef enum { TAKEN, STARTED, STARTED_FOR_CALLER } job_origin;

static void run_nested(weft__runner *runner, const weft__job *job, job_origin origin)
{
    weft_fn outer_fn = weft__load(&runner->task_fn, relaxed);
    const char *outer_name = weft__load(&runner->task_name, relaxed);
    uint32_t flags = runner->serves ? weft__flags_of(runner->executor) : 0;
    weft__frame frame;
    weft__copy_job(&frame.job, job);
    weft__frame_prepare(&frame, runner->executor, origin == STARTED_FOR_CALLER);
    if (origin == TAKEN)
        weft__run_frame(runner, &frame, flags);
    else
        weft__run_task(runner, &frame, job->future, flags);
    weft__store(&runner->task_name, outer_name, release);
    weft__store(&runner->task_fn, outer_fn, release);
}

void weft__run(weft__runner *runner, const weft__job *job)
{
    run_nested(runner, job, TAKEN);
}

void weft__run_instead(const weft__job *job)
{
    weft__frame *frame = weft__self.frame;
    weft__job chore = frame->job;
    weft__frame_leave(frame);
    weft__copy_job(&frame->job, job);
    weft__run_frame(weft__server_in(frame->executor), frame, weft__flags_of(frame->executor));
    frame->job = chore; /* a work source may ask what it gave this worker last */
    weft__frame_enter(frame);
}

void weft__withdraw(weft_executor *ex, weft_future *future, weft__job *job)
{
    if (!ex->kind->withdraw || !ex->kind->withdraw(ex, future, job))
        return;
    weft__return_vacancy(ex);
    weft__room_made(ex);
}

void weft__run_out_of_turn(weft__runner *runner, weft_future *future, bool inherits)
{
    if (!weft__future_start(future))
        return;
    weft__future_keep(future, WEFT__PIN);
    weft__job job = weft__future_job(future);
    weft__withdraw(runner->executor, future, &job);
    weft__recover_stamp(&job);
    run_nested(runner, &job, inherits ? STARTED_FOR_CALLER : STARTED);
}
