/** @file
 * The settings that all kinds of executor share: threads, rejection and hooks.
 *
 * In each struct, a field left at zero selects the default. No callback is run under one of the
 * locks of the library, and none is shown a task that the library made for itself.
 */
#ifndef WEFT_POLICY_H
#define WEFT_POLICY_H

#include <pthread.h>
#include <stdbool.h>
#include <stddef.h>

#include <weft/task.h>
#include <weft/time.h>

#ifdef __cplusplus
extern "C" {
#endif
#pragma GCC visibility push(default)

/** How an executor makes its workers. The name and the CPU list are copied. */
typedef struct {
    /** A pattern such as "io-%d", where `%d` is the worker's number, counted from 1, and every
     * other character stands for itself. Default: "pool-P-thread-%d", where P numbers the pool.
     * The kernel's copy is cut to 15 bytes in a way that keeps the number. */
    const char *name;
    /** In bytes, rounded up to a size that works. Default: 8 MiB under every libc. */
    size_t stack_size;
    /** Added to the nice value of the thread that made the executor. */
    int nice;
    /** The CPUs that workers may use. Default: those of the thread that made the executor. */
    const int *cpus;
    /** The length of `cpus`. */
    size_t cpu_count;
    /** Do not block signals in workers. By default the asynchronous ones are blocked, so that they
     * reach the application's own threads. */
    bool keep_signals;
    /** Called in place of pthread_create(), with `ctx` added. Returns 0 or an errno value. */
    int (*create)(pthread_t *thread, const pthread_attr_t *attr, void *(*run)(void *),
                  void *run_arg, void *ctx);
    /** Called on each worker, with its number, before its first task. */
    void (*on_start)(int number, void *ctx);
    /** Called on each worker, with its number, after its last task. */
    void (*on_exit)(int number, void *ctx);
    /** Given to the three callbacks. */
    void *ctx;
} weft_thread_factory;

/** Returns the full, uncut name of this worker, or NULL on a thread that is not a worker.
 * The text lasts as long as the worker. */
const char *weft_thread_name(void);

/** What to do with a task for which there is neither a thread nor room in the queue. */
typedef enum {
    /** Refuse it with WEFT_REJECTED. */
    WEFT_REJECT_ABORT,
    /** Run it on the submitting thread, without `before_execute` and `after_execute`. */
    WEFT_REJECT_CALLER_RUNS,
    /** Accept it and drop it at once, with the outcome WEFT_REJECTED. */
    WEFT_REJECT_DISCARD,
    /** Make room by dropping, in that way, the task that has waited longest: on a priority queue,
     * among those of the lowest priority. If none is waiting, drop the new one. */
    WEFT_REJECT_DISCARD_OLDEST,
    /** Block until there is room. One of the executor's own workers, or a part of a join or loop
     * there, runs the task instead. On an ordered executor it gets WEFT_DEADLOCK. */
    WEFT_REJECT_BLOCK,
    /** Submit it to weft_rejection::fallback. If that would forward it too: WEFT_REJECTED. */
    WEFT_REJECT_FORWARD
} weft_reject_policy;

/** How an executor answers saturation. It plays no part after shutdown, when every submission
 * gives WEFT_SHUTDOWN. An ordered executor refuses WEFT_REJECT_CALLER_RUNS and
 * WEFT_REJECT_FORWARD, which would break its order. */
typedef struct {
    weft_reject_policy policy; /**< Default: WEFT_REJECT_ABORT. */
    /** How long WEFT_REJECT_BLOCK waits before it gives WEFT_TIMEOUT. Default: for ever. */
    weft_ns block_timeout;
    /** Where WEFT_REJECT_FORWARD sends tasks. That policy is WEFT_INVALID without it. */
    weft_executor *fallback;
    /** If set, is asked on the submitting thread for the policy to apply to each task. */
    weft_reject_policy (*choose)(weft_executor *ex, const weft_task *task, void *ctx);
    void *ctx; /**< Given to `choose`. */
} weft_rejection;

/** Replaces the rejection settings of a live executor. `rejection` is copied.
 * @return 0, or an error, in which case nothing has changed. */
int weft_set_rejection(weft_executor *ex, const weft_rejection *rejection);

/** Callbacks around each task and around the end of the executor. All are optional. */
typedef struct {
    /** Called on the worker before each task. If it returns an error, that is the task's outcome,
     * and neither the task nor `after_execute` runs. */
    int (*before_execute)(const weft_task *task, void *ctx);
    /** Called on the worker after each task, before its future settles. */
    void (*after_execute)(const weft_task *task, int outcome, void *ctx);
    /** Called once, when shutdown begins. */
    void (*on_shutdown)(void *ctx);
    /** Called once, after the last task and before any waiter sees the executor terminated. */
    void (*terminated)(void *ctx);
    /** Told of a failure that would otherwise go unseen: that of a periodic task, of a task with
     * no future, or of one whose future nobody holds. A cancellation is not a failure.
     * Default: one line on stderr. */
    void (*on_failure)(const weft_task *task, int error, void *ctx);
    /** Given to every hook. */
    void *ctx;
} weft_hooks;

#pragma GCC visibility pop
#ifdef __cplusplus
}
#endif
#endif
