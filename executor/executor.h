/* What every executor has, whatever its kind.
 *
 *   RUNNING -> SHUTDOWN -> STOP -> TIDYING -> TERMINATED       (it may skip SHUTDOWN or STOP)
 *
 * It tidies once it is shut down, holds no job, and has no runner and no unfinished dependent.
 * References keep only its memory: the user's handle is one, and not having terminated is another.
 *
 * Lock order: the executor's lock, a work source's locks, a future's lock or the watch table. */
#ifndef WEFT_INTERNAL_EXECUTOR_H
#define WEFT_INTERNAL_EXECUTOR_H

#include <weft/executor.h>
#include <weft/policy.h>

#include "executor/context.h"
#include "executor/error.h"
#include "executor/sync/lock.h"

/* An executor's flags. One load tells the hot paths whether anything needs a second look. All but
 * ROOM_WANTED change under the executor's lock, and all change with seq_cst. */
enum {
    WEFT__STATE = 7,            /* a weft_state */
    WEFT__STOPPED = 1 << 3,     /* has been through STOP: its tasks are interrupted */
    WEFT__UNSTAFFED = 1 << 4,   /* has a crew with no worker, so nothing may be queued */
    WEFT__BELOW_CORE = 1 << 5,  /* counting workers that are still starting */
    WEFT__BELOW_MAX = 1 << 6,   /* likewise */
    WEFT__SURPLUS = 1 << 7,     /* has more workers than it may */
    WEFT__ROOM_WANTED = 1 << 8, /* a submitter is blocked */
    WEFT__OBSERVED = 1 << 9,    /* is being measured or traced */
    /* The rest are set when it is made. */
    WEFT__HOOKED = 1 << 10,     /* has a hook around its tasks */
    WEFT__ORDERED = 1 << 11,    /* runs one task at a time */
    WEFT__GROW_FIRST = 1 << 12, /* a job that no idle worker awaits gets a new worker if it can */
    WEFT__HAND_OFF = 1 << 13,   /* and otherwise is not queued */
    WEFT__IMMORTAL = 1 << 14,   /* ignores shutdown and close */
    /* It begins as a weft__pool does, and the jobs of threads that are in no executor go into that
     * FIFO queue. Finding it by the kind's `fifo_offset` would slow weft_execute measurably. */
    WEFT__INLET = 1 << 15,
};

/* State that a higher layer keeps on an executor of any kind. */
typedef struct weft__attachment {
    void (*destroy)(struct weft__attachment *attachment); /* when the executor is freed */
    void (*resized)(
        struct weft__attachment *attachment); /* after weft_set_limits; no lock is held */
} weft__attachment;

/* What a serial executor can do without until it is asked for, and so stay small. */
typedef struct {
    char *name;
    weft_hooks hooks;
    _Atomic(weft__attachment *) attachment;  /* set once */
    _Atomic(struct weft__monitor *) monitor; /* likewise */
    /* The policy, if nothing else in `rejection` bears on it; otherwise -1. Set under the lock. */
    _Atomic int plain_policy;
    _Atomic uint64_t discarded_calls; /* each counts as accepted, rejected and dropped */
    /* Under the executor's lock: */
    weft_rejection rejection; /* has a reference on its fallback */
    weft__link *dependents;
    size_t unfinished_dependents;
} weft__settings;

typedef struct weft__kind weft__kind; /* see source.h */

struct weft_executor {
    /* One cache line that is written on slow paths... */
    weft__mutex lock;
    _Atomic uint32_t references;
    weft__link *runners;        /* under the lock */
    uint64_t completed, failed; /* under the lock: by runners that have left */
    _Atomic uint64_t accepted;  /* tasks that the work source has not counted */
    _Atomic uint64_t dropped, rejected;
    weft_executor *target; /* that it is a dependent of, with a reference; or NULL */

    /* ...and the start of one that every task reads. */
    const weft__kind *kind;
    _Atomic(weft__settings *) settings; /* set once; NULL means the defaults */
    _Atomic uint32_t flags;
    uint32_t generation;
};

/* An executor that runs its work on a target, and is shut down and stopped along with it. */
typedef struct {
    weft_executor executor;
    weft__link link; /* in the target's dependents, until it is freed */
} weft__dependent;

/* Sets up an executor in zeroed memory from weft__allocate_*. Any of the last three may be NULL.
 * After a refusal there is nothing to undo; after success, weft__discard undoes it. */
int weft__executor_init(weft_executor *ex, const weft__kind *kind, uint32_t flags, const char *name,
                        const weft_rejection *rejection, const weft_hooks *hooks);

/* The same with the defaults. It allocates nothing. */
void weft__executor_init_plain(weft_executor *ex, const weft__kind *kind, uint32_t flags);

/* Destroys an executor that has not been handed to anyone. */
void weft__discard(weft_executor *ex);

/* Its settings, made now if need be. NULL, with the last error set, if there is no memory. */
weft__settings *weft__settings_of(weft_executor *ex);

/* Its hooks. A dependent has none, and reports failures as its target does. */
const weft_hooks *weft__hooks_of(const weft_executor *ex);

static inline void weft__retain(weft_executor *ex)
{
    weft__fetch_add(&ex->references, 1, relaxed);
}

void weft__release(weft_executor *ex); /* may free it; NULL is fine */

static inline uint32_t weft__flags_of(const weft_executor *ex)
{
    return weft__load(&ex->flags, seq_cst);
}

static inline weft_state weft__state_in(uint32_t flags)
{
    return (weft_state)(flags & WEFT__STATE);
}

static inline weft_state weft__run_state(const weft_executor *ex)
{
    return weft__state_in(weft__flags_of(ex));
}

/* Sets the flags in `mask` as they are in `flags`. */
void weft__set_flags_locked(weft_executor *ex, uint32_t mask, uint32_t flags);

/* 0, or the refusal for a NULL or inherited handle. */
static inline int weft__check_executor(const weft_executor *ex, const char *field)
{
    if (weft__unlikely(!ex)) {
        weft__refuse_null(field);
        return WEFT_INVALID;
    }
    return weft__unlikely(ex->generation != weft__generation) ? weft__refuse(WEFT_FORKED) : 0;
}

/* ---- Life cycle. */

/* The calling thread becomes a runner. The executor has not terminated, or the caller keeps a
 * reference. Leaving may terminate and free it. */
void weft__enter(weft__runner *runner, weft_executor *ex, bool serves);
void weft__leave(weft__runner *runner);

/* Call it, with a reference and no lock, after a job has left the work source without being run.
 * The executor may now have room, be idle, or be ready to terminate. */
void weft__review(weft_executor *ex);

/* Where its tasks run in the end: the last of its targets, or itself if it has none. */
static inline const weft_executor *weft__base_of(const weft_executor *ex)
{
    while (ex->target)
        ex = ex->target;
    return ex;
}

/* Makes `dependent` one of the target's. If the target has shut down, so does it. */
int weft__depend(weft__dependent *dependent, weft_executor *target);

/* weft_close's wait for termination. Gives 0, WEFT_INTERRUPTED, or WEFT_DEADLOCK at once if the
 * calling thread is itself holding that back. */
int weft__await_close(weft_executor *ex, bool interruptible);

/* Keys for sync/watch.h. Any address would do that lies inside the executor. */
#define weft__idle_key(ex) ((const void *)&(ex)->runners)
#define weft__room_key(ex) ((const void *)&(ex)->rejected)
#define weft__staffed_key(ex) ((const void *)&(ex)->accepted)
#define weft__stop_key(ex) ((const void *)&(ex)->dropped)
#define weft__terminated_key(ex) ((const void *)&(ex)->flags)

#endif
