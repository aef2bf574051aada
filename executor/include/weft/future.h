/** @file
 * Waiting for, cancelling and holding the outcome of a task.
 *
 * A future *settles* once, and only when its function has returned or is certain never to start.
 * Whatever the task wrote is visible to a thread that has seen its future settled.
 *
 * Futures are counted references. Each one that a call hands you is a *hold*, to be given up with
 * weft_future_release(). A future stays usable after its executor has been closed.
 */
#ifndef WEFT_FUTURE_H
#define WEFT_FUTURE_H

#include <stdbool.h>

#include <weft/task.h>
#include <weft/time.h>

#ifdef __cplusplus
extern "C" {
#endif
#pragma GCC visibility push(default)

/** Where a future stands. The last three states are settled, and final. */
typedef enum {
    WEFT_FUTURE_PENDING,   /**< Not started, or between two runs of a timer. */
    WEFT_FUTURE_RUNNING,   /**< Its function is running. */
    WEFT_FUTURE_SUCCEEDED, /**< The outcome is 0. */
    WEFT_FUTURE_FAILED,    /**< The outcome is an error. */
    WEFT_FUTURE_CANCELLED  /**< Cancelled, expired, or dropped by a policy or a shutdown. */
} weft_future_state;

/** Returns the state of `future` without blocking. */
weft_future_state weft_future_poll(const weft_future *future);

/** Blocks until `future` settles or `timeout` passes. Giving up does not affect the task.
 *
 * With WEFT_FOREVER, a worker that waits for a due task still queued in its own pool runs that
 * task itself, so a pool cannot starve on its own futures. That would break the order of an
 * ordered executor (single, serial, loop), which answers WEFT_DEADLOCK instead. A wait with any
 * other timeout does neither. A fixed pool of one thread is not ordered.
 *
 * Once such runs have nested through half of the thread's stack, they go on fresh stacks, up to
 * 1 GiB. A wait that can get none gives WEFT_NO_RESOURCES, and leaves the task queued.
 *
 * @param future A future that you hold.
 * @param timeout How long to wait. Zero or less polls.
 * @param outcome Receives the outcome if the call returns 0. May be NULL.
 * @return 0 if the future has settled, whatever its outcome and even for an interrupted caller;
 * otherwise WEFT_TIMEOUT, WEFT_INTERRUPTED, WEFT_DEADLOCK or WEFT_NO_RESOURCES. */
int weft_future_wait(weft_future *future, weft_ns timeout, int *outcome);

/** Waits as weft_future_wait() does with WEFT_FOREVER, but is not ended by an interrupt.
 * You still hold the future afterwards.
 * @return The outcome, WEFT_DEADLOCK or WEFT_NO_RESOURCES. */
int weft_future_join(weft_future *future);

/** Returns the `arg` of the future's task. It has not been released while you hold the future. */
void *weft_future_arg(const weft_future *future);

/** Cancels a task without blocking.
 *
 * A task, stage or combined future that has not started settles at once and never runs. A running
 * task goes on, interrupted if `interrupt` is true, and settles when it returns; what it returns
 * is ignored. So to free something that a task uses: cancel, join, then free.
 *
 * @return True if this call made the outcome WEFT_CANCELLED. False if the future had settled or
 * had been cancelled before. */
bool weft_future_cancel(weft_future *future, bool interrupt);

/** Takes one more hold on `future`, and returns it. */
weft_future *weft_future_retain(weft_future *future);

/** Gives up one hold, without cancelling anything. If it was the last and the task has ended, the
 * task's `release` may run inside this call. NULL is ignored. */
void weft_future_release(weft_future *future);

#pragma GCC visibility pop
#ifdef __cplusplus
}
#endif
#endif
