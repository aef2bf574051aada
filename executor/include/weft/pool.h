/** @file
 * The thread pool, and the two executors that borrow threads: serial and direct.
 *
 * A pool gives each task the first of these that applies:
 * 1. a new worker, while there are fewer than `core_size`, even if one is idle;
 * 2. a place in the queue;
 * 3. a new worker, while there are fewer than `max_size`;
 * 4. the rejection policy.
 *
 * So a pool with an unbounded queue stays at its core size unless `grow_first` is set.
 */
#ifndef WEFT_POOL_H
#define WEFT_POOL_H

#include <stdbool.h>
#include <stddef.h>

#include <weft/executor.h>
#include <weft/policy.h>

#ifdef __cplusplus
extern "C" {
#endif
#pragma GCC visibility push(default)

/** Returns how many CPUs the process can keep busy: its affinity mask or its cgroup quota, rounded
 * up, whichever is smaller. Never less than 1. */
int weft_cpu_count(void);

/** Where tasks wait for a worker. */
typedef enum {
    WEFT_QUEUE_LINKED,      /**< First in, first out. Grows on demand, up to any capacity. */
    WEFT_QUEUE_ARRAY,       /**< First in, first out. Needs a capacity, allocated up front. */
    WEFT_QUEUE_SYNCHRONOUS, /**< Nowhere: a task needs an idle worker or a new one. */
    WEFT_QUEUE_PRIORITY,    /**< By weft_task::priority, then by arrival. */
    WEFT_QUEUE_CUSTOM       /**< In weft_pool_config::custom_queue. */
} weft_queue_kind;

/** A queued task, as a custom queue stores it. */
typedef struct weft_job weft_job;

/** A queue of your own. Both callbacks run under one lock of the pool, so they need none
 * themselves, and must not call Weft. A cancelled task keeps its place until it is popped. Every
 * job is popped before the pool terminates. */
typedef struct {
    /** Stores `job`, which stands for `task`, or returns false if the queue is full. */
    bool (*push)(weft_job *job, const weft_task *task, void *ctx);
    /** Removes and returns the job to run next, or returns NULL if the queue is empty. */
    weft_job *(*pop)(void *ctx);
    /** Given to both. */
    void *ctx;
} weft_custom_queue;

/** The settings of a pool. A field left at zero selects the default. */
typedef struct {
    /** Names the pool in dumps, metrics and traces. Default: a name that is unique. */
    const char *name;
    /** Workers that are kept while idle. If this and `max_size` are both 0, both become
     * weft_cpu_count(). */
    int core_size;
    /** The most workers at once. Default: `core_size`. Any size is accepted, so INT_MAX may stand
     * for no limit, but a pool stops growing at 32767. */
    int max_size;
    /** How long a worker beyond the core size may be idle before it exits. Default: 60 s. */
    weft_ns keep_alive;
    /** Apply `keep_alive` to core workers too. */
    bool core_timeout;
    /** When no worker is idle, grow to `max_size` before queueing. */
    bool grow_first;
    /** Run one task at a time, in queue order, on one worker. The size can never be changed. */
    bool ordered;
    /** Default: WEFT_QUEUE_LINKED. */
    weft_queue_kind queue;
    /** The most tasks that may wait, not counting cancelled ones. 0 is unbounded, which is
     * WEFT_INVALID for an array queue. */
    size_t queue_capacity;
    weft_custom_queue custom_queue; /**< For WEFT_QUEUE_CUSTOM. */
    weft_thread_factory threads;    /**< How workers are made. */
    weft_rejection rejection;       /**< What happens when the pool is saturated. */
    weft_hooks hooks;               /**< Callbacks around tasks and shutdown. */
} weft_pool_config;

/** Makes a pool. It has no threads until tasks arrive. `config` is copied, strings included, and
 * NULL selects every default.
 * @return The pool, for you to weft_close(); or NULL with WEFT_INVALID or WEFT_NO_RESOURCES. */
weft_executor *weft_pool_new(const weft_pool_config *config);

/** Starts up to `count` more workers ahead of need, stopping at the core size. `*started` is set
 * to how many were started, even when the call fails.
 * @return 0, or an error such as WEFT_NO_RESOURCES. */
int weft_prestart(weft_executor *ex, int count, int *started);

/** The limits that can be changed on a live executor: get them, edit them, set them.
 * Unlike in a config, a zero here means zero, except in `queue_capacity`. */
typedef struct {
    int core_size;         /**< From 0 to `max_size`. */
    int max_size;          /**< At least 1. */
    weft_ns keep_alive;    /**< Not negative, and not 0 together with `core_timeout`. */
    bool core_timeout;     /**< Whether idle core workers exit too. */
    size_t queue_capacity; /**< 0 is unbounded. */
} weft_limits;

/** Copies the present limits of `ex` to `*limits`.
 * @return 0 or an error. */
int weft_get_limits(const weft_executor *ex, weft_limits *limits);

/** Changes all the limits in one step, without waiting. Workers are started for a backlog, and
 * surplus ones leave between tasks: no task is interrupted or dropped.
 * @return 0, or an error, in which case nothing has changed. */
int weft_set_limits(weft_executor *ex, const weft_limits *limits);

/** Makes an ordered executor that runs its tasks one at a time on the threads of `target`. It is
 * small enough to have one for each connection. weft_set_limits() can bound its queue.
 *
 * After weft_shutdown() of the target it refuses new tasks, but its backlog still runs and the
 * target's termination waits for that. weft_shutdown_now() of the target drops the backlog.
 * The target may be serial too, to a depth of 1000.
 *
 * @return The executor, for you to weft_close() before or after `target`; or NULL. */
weft_executor *weft_serial_new(weft_executor *target);

/** Makes an executor that runs each task inside the call that submits it.
 * @return The executor, for you to weft_close(); or NULL. */
weft_executor *weft_direct_new(void);

#pragma GCC visibility pop
#ifdef __cplusplus
}
#endif
#endif
