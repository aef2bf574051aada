/** @file
 * Loops: ordered scheduled executors that have no thread.
 *
 * Any thread may submit tasks and set timers. One thread of yours drives the loop, and the same
 * thread closes it; closing runs whatever is due. If that thread waits without limit for the loop
 * or one of its tasks, between calls of weft_loop_run(), it goes on driving the loop as it waits.
 */
#ifndef WEFT_LOOP_H
#define WEFT_LOOP_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include <weft/scheduled.h>

#ifdef __cplusplus
extern "C" {
#endif
#pragma GCC visibility push(default)

/** The settings of a loop. A field left at zero selects the default. */
typedef struct {
    const char *name;   /**< Names the loop in dumps, metrics and traces. */
    bool virtual_time;  /**< Give it a clock that only weft_loop_advance() moves, for tests. */
    int64_t start_unix; /**< The date at which virtual time starts, as cron timers see it. */
    weft_hooks hooks;   /**< Callbacks around tasks and shutdown. */
} weft_loop_config;

/** Makes a loop. `config` is copied, and NULL selects every default.
 * @return The loop, for its driving thread to weft_close(); or NULL. */
weft_executor *weft_loop_new(const weft_loop_config *config);

/** Returns a descriptor that is readable when something may be due: poll it by any means, then
 * call weft_loop_run(). It belongs to the loop, so do not read or close it.
 * @return The descriptor, or a negative error if `loop` is not one that you drive. */
int weft_loop_fd(weft_executor *loop);

/** Runs, on this thread, the tasks that were due when the call began. It never waits for more, and
 * inside one of the loop's own tasks it does nothing.
 * @return How many ran. */
size_t weft_loop_run(weft_executor *loop);

/** Moves virtual time on by `duration`, stopping at each deadline to run what is due. Timers that
 * those tasks set are included. On a loop with real time it does nothing but set the last error.
 * @return How many tasks ran. */
size_t weft_loop_advance(weft_executor *loop, weft_ns duration);

#pragma GCC visibility pop
#ifdef __cplusplus
}
#endif
#endif
