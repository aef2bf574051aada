/** @file
 * What a task is, and what it can ask while it runs.
 *
 * Interruption is a flag of the running task, not of its thread. Cancelling with `interrupt` and
 * weft_shutdown_now() set it. Nothing clears it, and the next task on that thread does not see it.
 */
#ifndef WEFT_TASK_H
#define WEFT_TASK_H

#include <stdbool.h>

#include <weft/error.h>
#include <weft/time.h>

#ifdef __cplusplus
extern "C" {
#endif
#pragma GCC visibility push(default)

/** The outcome of a task, now or later: see future.h. */
typedef struct weft_future weft_future;

/** The function of a task. What it returns is the task's *outcome*: 0, or an error of its own
 * choosing. Any other result travels in `arg`. */
typedef int (*weft_fn)(void *arg);

/** A task with all its options. Weft copies the struct, so one may be submitted many times. */
typedef struct {
    weft_fn fn; /**< What to run. Required. */
    void *arg;  /**< Given to `fn` and `release`. */
    /** Frees `arg`; optional. For an accepted task it is called exactly once, on any thread, when
     * the task has run or been dropped and nobody holds its future. An `arg` that holds its own
     * future must therefore release that future elsewhere. */
    void (*release)(void *arg);
    /** Shown in reports, dumps and traces; optional. It is not copied, and has to stay valid until
     * the executor is closed. */
    const char *name;
    /** On a priority queue, higher runs first and equals keep their order. Ignored elsewhere. */
    int priority;
} weft_task;

/** Tells whether the running task has been interrupted. False outside a task. */
bool weft_interrupted(void);

/** Blocks for `duration`, or until the running task is interrupted. Signals do not shorten it.
 * @return 0, or WEFT_INTERRUPTED. */
int weft_sleep(weft_ns duration);

/** Returns a descriptor that becomes readable when the running task is interrupted, for a task
 * that blocks in poll(). It is Weft's: do not read it, close it or keep it after the task.
 * @return The descriptor, or -1 outside a task or if none could be opened. */
int weft_interrupt_fd(void);

/** Returns the executor whose task is running on this thread, or NULL outside a task. */
weft_executor *weft_current(void);

#pragma GCC visibility pop
#ifdef __cplusplus
}
#endif
#endif
