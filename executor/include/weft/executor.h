/** @file
 * What every kind of executor does: take tasks, and shut down.
 *
 * A call that refuses a task has taken nothing. The task never runs, its `release` is not called,
 * and `arg` is still yours. An accepted task either runs or is dropped; in both cases its future
 * settles and its `release` runs once. Whatever you wrote before submitting is visible to the task.
 */
#ifndef WEFT_EXECUTOR_H
#define WEFT_EXECUTOR_H

#include <stdbool.h>
#include <stddef.h>

#include <weft/future.h>
#include <weft/task.h>
#include <weft/time.h>

#ifdef __cplusplus
extern "C" {
#endif
#pragma GCC visibility push(default)

/** Submits `fn(arg)` with no future: the cheapest way to run a task. A failure goes to
 * weft_hooks::on_failure. Blocking and errors are those of weft_submit_task(). */
int weft_execute(weft_executor *ex, weft_fn fn, void *arg);

/** Submits `fn(arg)`. Short for weft_submit_task() with no release, name or priority. */
int weft_submit(weft_executor *ex, weft_fn fn, void *arg, weft_future **future);

/** Submits a task. It does not block unless the executor is saturated and its policy is
 * WEFT_REJECT_BLOCK or WEFT_REJECT_CALLER_RUNS.
 *
 * If a thread is called for and cannot be started, the task is queued provided that a worker
 * exists and the queue has room. Otherwise it is refused, with WEFT_NO_RESOURCES if there is no
 * worker at all.
 *
 * @param ex Any executor.
 * @param task Copied.
 * @param future Receives a hold on the task's future before the task can start, or NULL after a
 * refusal. May be NULL.
 * @return 0, WEFT_SHUTDOWN, WEFT_NO_RESOURCES, or what the rejection policy gives: WEFT_REJECTED,
 * or for a blocked submission WEFT_TIMEOUT, WEFT_INTERRUPTED or WEFT_DEADLOCK. */
int weft_submit_task(weft_executor *ex, const weft_task *task, weft_future **future);

/** Runs `fn(arg)` on `ex` and waits for it, under the rules of weft_invoke_all().
 * @return The task's outcome, or the error that ended the call. */
int weft_invoke(weft_executor *ex, weft_fn fn, void *arg);

/** Runs `count` tasks and waits for them all. The failure of one does not stop the others.
 *
 * None of the tasks is running when this returns, so their args may be on your stack, and no
 * `release` is called. If time runs out, a task is refused or the caller is interrupted, the
 * unfinished tasks are cancelled with interruption, and the call returns that error once the
 * running ones have stopped. With WEFT_FOREVER, a worker of `ex` runs the call's queued tasks
 * itself, as in weft_future_wait().
 *
 * @param ex Any executor.
 * @param tasks The tasks, submitted in this order.
 * @param count How many. With 0 the call succeeds.
 * @param timeout One limit for the whole call.
 * @param outcomes Receives `count` outcomes. May be NULL.
 * @return The error that ended the call, else the first outcome in `tasks` that is not 0. */
int weft_invoke_all(weft_executor *ex, const weft_task *tasks, size_t count, weft_ns timeout,
                    int *outcomes);

/** Runs `count` tasks until one succeeds, stores its index in `*winner` and cancels the rest with
 * interruption. The rules of weft_invoke_all() apply, so it returns only when they have stopped.
 * @return 0; the outcome of one of the tasks if all failed; the error that ended the call; or
 * WEFT_INVALID for a `count` of 0. */
int weft_invoke_any(weft_executor *ex, const weft_task *tasks, size_t count, weft_ns timeout,
                    size_t *winner);

/** The run state of an executor. It can only move down this list. */
typedef enum {
    WEFT_STATE_RUNNING,   /**< Takes tasks. */
    WEFT_STATE_SHUTDOWN,  /**< Refuses new tasks and finishes those that it has. */
    WEFT_STATE_STOP,      /**< Has dropped its queue and interrupted its running tasks. */
    WEFT_STATE_TIDYING,   /**< Is running weft_hooks::terminated, the last hook to be called. */
    WEFT_STATE_TERMINATED /**< Has finished. */
} weft_state;

/** Returns the run state of `ex`. */
weft_state weft_get_state(const weft_executor *ex);

/** Begins an orderly shutdown and returns without waiting. From now on every submission gives
 * WEFT_SHUTDOWN. Queued tasks still run, and none is interrupted. Calling it again is harmless.
 * The handle remains yours to close. */
void weft_shutdown(weft_executor *ex);

/** Shuts down, drops every task that has not started and interrupts those that have. It does not
 * wait. Dropped tasks get the outcome WEFT_CANCELLED; running ones keep whatever they return.
 * @param ex Any executor.
 * @param take Is offered, in queue order, each dropped task that was submitted directly and whose
 * future nobody holds. If it returns true, `arg` is yours again and `release` is not called.
 * May be NULL.
 * @param ctx Given to `take`.
 * @return How many tasks were dropped. */
size_t weft_shutdown_now(weft_executor *ex, bool (*take)(const weft_task *task, void *ctx),
                         void *ctx);

/** Blocks for up to `timeout` until `ex` has terminated. It does not begin a shutdown.
 * @return 0, WEFT_TIMEOUT, WEFT_INTERRUPTED, or WEFT_DEADLOCK in one of the executor's tasks. */
int weft_await_termination(weft_executor *ex, weft_ns timeout);

/** Blocks for up to `timeout` until no task is running and none is due. Timers that are not yet
 * due do not count.
 * @return 0, WEFT_TIMEOUT, WEFT_INTERRUPTED, or WEFT_DEADLOCK in one of the executor's tasks. */
int weft_await_idle(weft_executor *ex, weft_ns timeout);

/** Shuts `ex` down, waits for its tasks, joins its threads and gives up the handle.
 *
 * Timers that are not yet due are cancelled, and so are series kept by
 * weft_scheduled_config::keep_periodic_on_shutdown. Where the wait could never end, as in one of
 * the executor's own tasks, this acts as weft_detach(). Anything that still refers to `ex` (a
 * serial executor, a `run_on`, a fallback) remains safe and gets WEFT_SHUTDOWN. NULL is ignored. */
void weft_close(weft_executor *ex);

/** Closes `ex` without waiting. Its tasks go on, and it is freed when the last has ended. */
void weft_detach(weft_executor *ex);

#pragma GCC visibility pop
#ifdef __cplusplus
}
#endif
#endif
