/** @file
 * Timers, and the pool that runs them.
 *
 * A timer is a future: wait for it, cancel it and release it like any other. These calls work on
 * scheduled executors and on loops, and give WEFT_UNSUPPORTED on other kinds.
 *
 * A timer never fires early, and its runs never overlap. Timers that one thread sets for the same
 * deadline fire in the order in which it set them. A cancelled timer leaves the queue at once.
 */
#ifndef WEFT_SCHEDULED_H
#define WEFT_SCHEDULED_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include <weft/executor.h>
#include <weft/policy.h>

#ifdef __cplusplus
extern "C" {
#endif
#pragma GCC visibility push(default)

/** The settings of a scheduled executor. A field left at zero selects the default. */
typedef struct {
    /** Names the executor in dumps, metrics and traces. */
    const char *name;
    /** The number of workers. Default: 1, which makes the executor ordered. */
    int core_size;
    /** The most timers that may be pending. Default: unbounded. */
    size_t queue_capacity;
    /** Have weft_shutdown() cancel one-shot timers that are not yet due. By default they fire, and
     * termination waits for them. */
    bool cancel_delayed_on_shutdown;
    /** Let periodic timers go on after weft_shutdown(), which by default cancels them.
     * weft_shutdown_now() and weft_close() end them regardless. */
    bool keep_periodic_on_shutdown;
    /** How workers are made. */
    weft_thread_factory threads;
    /** What happens at `queue_capacity`. A timer that the policy would run early is refused. */
    weft_rejection rejection;
    /** Callbacks around tasks and shutdown. */
    weft_hooks hooks;
} weft_scheduled_config;

/** Makes a scheduled executor. A task submitted to it in the ordinary way is due at once.
 * `config` is copied, and NULL selects every default.
 * @return The executor, for you to weft_close(); or NULL with WEFT_INVALID or WEFT_NO_RESOURCES. */
weft_executor *weft_scheduled_new(const weft_scheduled_config *config);

/** When, how often and where a timer runs. */
typedef struct {
    /** Until the first run. Zero or less means now. */
    weft_ns delay;
    /** Between runs. 0 means a single run. */
    weft_ns period;
    /** Measure the period from the end of each run. By default run n is due at the first deadline
     * plus n periods, so lateness does not add up. */
    bool fixed_delay;
    /** After a stall, run once and return to the original rhythm. By default every missed run is
     * made up, back to back. */
    bool skip_missed;
    /** Carry on after a run fails. By default the failure ends the series and is its outcome. */
    bool keep_going;
    /** A line as for weft_cron_next(), in place of `delay` and `period`, which must be 0. */
    const char *cron;
    /** Read `cron` in UTC rather than local time. */
    bool cron_utc;
    /** Hand each run to this executor, as follow-on work (see compose.h). The run goes through that
     * executor's hooks, `on_failure` included, and closing the scheduler does not wait for it. */
    weft_executor *run_on;
} weft_timing;

/** Runs `fn(arg)` once, after `delay`. See weft_schedule_task(). */
int weft_schedule(weft_executor *ex, weft_fn fn, void *arg, weft_ns delay, weft_future **timer);

/** Runs `fn(arg)` after `delay` and then every `period`, without drift, until it fails or is
 * cancelled. A period that is not positive is WEFT_INVALID. See weft_schedule_task(). */
int weft_schedule_at_fixed_rate(weft_executor *ex, weft_fn fn, void *arg, weft_ns delay,
                                weft_ns period, weft_future **timer);

/** Runs `fn(arg)` after `delay` and then `period` after the end of each run, until it fails or is
 * cancelled. A period that is not positive is WEFT_INVALID. See weft_schedule_task(). */
int weft_schedule_with_fixed_delay(weft_executor *ex, weft_fn fn, void *arg, weft_ns delay,
                                   weft_ns period, weft_future **timer);

/** Sets a timer. Ownership, blocking and errors are those of weft_submit_task().
 * @param ex A scheduled executor or a loop.
 * @param task Copied. Its `release` runs once, after the last run.
 * @param timing Copied.
 * @param timer Receives a hold on the timer before it can fire, or NULL after a refusal. May be
 * NULL. A periodic timer settles only by failing or being cancelled.
 * @return 0 or an error. */
int weft_schedule_task(weft_executor *ex, const weft_task *task, const weft_timing *timing,
                       weft_future **timer);

/** Moves the next run of `timer` to `delay` from now. It neither blocks nor allocates.
 *
 * Called during a run, it arms the timer for another, and the present run does not settle it even
 * by failing. That is the way to retry with back-off.
 *
 * @return True if the next run will be no sooner than `delay` from now. False if the timer has
 * settled or been cancelled, which a scheduler that is ending does to a timer it would not wait
 * for. */
bool weft_timer_reset(weft_future *timer, weft_ns delay);

/** Returns the time until `timer` is next due, which is negative if it is overdue. It is never
 * positive once the timer has settled, and is 0 for a future that is no timer. */
weft_ns weft_timer_remaining(const weft_future *timer);

/** Gives any future a deadline. Unless it settles within `delay`, it is cancelled with
 * interruption: its state becomes WEFT_FUTURE_CANCELLED and its outcome WEFT_TIMEOUT. A task that
 * you have cancelled without interruption is interrupted then, and keeps its outcome. The timer
 * that this sets on `scheduler` is removed as soon as the future settles. It counts there as a
 * timer, but passes the capacity, and no hook sees it.
 * @return 0, or an error of weft_schedule_task(), in which case the future is unaffected. */
int weft_future_cancel_after(weft_future *future, weft_executor *scheduler, weft_ns delay);

/** Finds the first moment strictly after `after_unix` that a cron line matches.
 *
 * When daylight saving skips a fixed time, the match is just after the gap. When it repeats one,
 * only the first matches. A line with a wildcard hour follows real time throughout.
 *
 * @param cron The five fields of crontab(5), with an optional field of seconds in front, or a
 * shorthand such as `@daily`.
 * @param utc Read the line in UTC rather than local time.
 * @param after_unix In seconds since 1970.
 * @param next_unix Receives the answer, in seconds since 1970.
 * @return 0, or WEFT_INVALID for a line that is malformed or can never match. */
int weft_cron_next(const char *cron, bool utc, int64_t after_unix, int64_t *next_unix);

#pragma GCC visibility pop
#ifdef __cplusplus
}
#endif
#endif
