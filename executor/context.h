/* What the calling thread is in the middle of, as two chains that run from the innermost out.
 *
 * A runner is a thread's stay inside an executor: a worker's life, a serial executor's turn, one
 * pass of a loop, or a visit by a thread that runs callbacks there. While an executor has a
 * runner it cannot terminate. A frame is one job being run. */
#ifndef WEFT_CONTEXT_H
#define WEFT_CONTEXT_H

#include "executor/job.h"
#include "executor/os/atomic.h"
#include "executor/os/process.h"
#include "executor/sync/list.h"
#include "executor/sync/spin.h"

typedef struct weft__runner {
    weft__link link; /* in its executor's list, under that executor's lock */
    struct weft__runner *outer;
    weft_executor *executor;
    bool serves;             /* takes the executor's jobs; otherwise it is a visitor */
    const char *thread_name; /* of a worker; NULL for other runners */

    /* Written by the runner's thread alone, and read by anyone under the executor's lock. */
    _Atomic uint64_t started, completed, failed;
    _Atomic(weft_fn) task_fn; /* NULL between tasks */
    _Atomic(const char *) task_name;

    _Atomic(struct weft__probe *) probe; /* see monitor/monitor.h; set once, under that lock */
} weft__runner;

typedef struct weft__frame {
    weft__job job;
    struct weft__frame *outer;
    weft_executor *executor; /* what weft_current() gives; may be NULL */
    bool inherits;           /* is interrupted when its outer frame is */
    uint64_t checked;        /* when it last looked for such an interrupt: see interrupt.c */
    struct weft__interrupt_fd *interrupt_fd; /* made on first use */
} weft__frame;

/* A thread that runs its own forks beside an executor's workers is that executor's guest. */
typedef struct {
    weft_executor *host;
    const _Atomic uint32_t *joiners; /* threads there that wait for a fork, perhaps for its own */
} weft__guest;

typedef struct {
    weft__frame *frame;
    weft__runner *runner;
    weft__runner *worker;       /* the outermost runner, on a worker's thread; otherwise NULL */
    const weft__guest *guest;   /* the innermost, or NULL */
    const void *offered_to;     /* the queue that it last gave a job; only ever compared */
    const void *refused_by;     /* likewise, a queue that was full when it last tried */
    const weft__job *next_slot; /* after the one that it last filled; only ever prefetched */
    bool has_driven;            /* a loop, whose tasks it could starve even between passes */
    weft__spinner spinner;      /* for every wait but a worker's wait for work */
} weft__context;

WEFT__HIDDEN WEFT__THREAD_LOCAL extern weft__context weft__self;

/* The calling thread's innermost runner in that executor, or NULL. */
weft__runner *weft__runner_in(const weft_executor *ex);

/* The same, passing over visits. */
weft__runner *weft__server_in(const weft_executor *ex);

void weft__interrupt_fd_close(weft__frame *frame);

/* Readies a frame for any number of jobs in a row, all run from where the caller is now. */
static inline void weft__frame_prepare(weft__frame *frame, weft_executor *ex, bool inherits)
{
    frame->outer = weft__self.frame;
    frame->executor = ex;
    frame->inherits = inherits;
    frame->checked = 0;
    frame->interrupt_fd = nullptr;
}

/* The frame is prepared, and its job is set. */
static inline void weft__frame_enter(weft__frame *frame)
{
    weft__self.frame = frame;
}

static inline void weft__frame_leave(weft__frame *frame)
{
    weft__self.frame = frame->outer;
    if (weft__unlikely(frame->interrupt_fd))
        weft__interrupt_fd_close(frame);
}

/* ---- Blocking. Every wait of the library's but a worker's wait for work is one of these. */

typedef struct {
    bool (*ready)(void *context); /* the condition: see sync/watch.h for the ordering it needs */
    void *context;
    const void *key, *second_key; /* announced when it may have become true; one may be NULL */
    const weft_executor *runs_in; /* where the awaited task runs; may be NULL */
    weft_ns deadline;
    bool interruptible;
    bool patient; /* sleep at once: spinning would not pay */
} weft__condition;

/* 0 once it holds, else WEFT_TIMEOUT or WEFT_INTERRUPTED. Does not set the last error. */
int weft__await(const weft__condition *condition);

#endif
