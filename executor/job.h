/* A job: what a work source holds. It is three words, copied by value, and is one of
 *   a call     a user's function and argument, and nothing else: weft_execute allocates nothing
 *   a future   any other task of a user's. The job has a pin on it.
 *   a chore    follow-on work of the library's own, such as a stage or a serial executor's turn.
 *              Capacity, policies, hooks and counters pass it by. */
#ifndef WEFT_JOB_H
#define WEFT_JOB_H

#include <stddef.h>
#include <weft/task.h>
#include <weft/time.h>

/* Exactly one of the two functions is called for each accepted chore, unless it is withdrawn. */
typedef struct {
    void (*run)(void *arg);
    size_t (*drop)(void *arg);   /* by weft_shutdown_now; returns how many tasks that cancelled */
    void (*prefetch)(void *arg); /* may be NULL; called under a lock, shortly before `run` */
    bool outlasts_shutdown;      /* accepted until the executor stops or terminates */
    bool has_berth;              /* `arg` begins with a weft__berth, so that it can be withdrawn */
} weft__chore;

typedef enum { WEFT__JOB_NONE, WEFT__JOB_CALL, WEFT__JOB_FUTURE, WEFT__JOB_CHORE } weft__job_type;

typedef struct {
    union {
        weft_fn fn;
        weft_future *future;
        const weft__chore *chore;
    };
    union {
        void *arg;         /* of a call or a chore */
        uintptr_t started; /* of a future: not 0 if its work source has started it already */
    };
    uint64_t tag; /* the type, and above it when the job began to wait: 0 unless measured */
} weft__job;

/* Where a chore waits, if that is in a FIFO queue. It is zeroed before it is offered. */
typedef struct {
    struct weft__fifo *fifo;
    weft__job *slot; /* under that queue's locks; NULL once it has left */
} weft__berth;

enum { WEFT__JOB_TYPE_BITS = 2 };

static inline weft__job weft__call_job(weft_fn fn, void *arg)
{
    return (weft__job){.fn = fn, .arg = arg, .tag = WEFT__JOB_CALL};
}

static inline weft__job weft__future_job(weft_future *future)
{
    return (weft__job){.future = future, .tag = WEFT__JOB_FUTURE};
}

static inline weft__job weft__started_job(weft_future *future)
{
    return (weft__job){.future = future, .started = true, .tag = WEFT__JOB_FUTURE};
}

static inline weft__job weft__chore_job(const weft__chore *chore, void *arg)
{
    return (weft__job){.chore = chore, .arg = arg, .tag = WEFT__JOB_CHORE};
}

/* Word by word: a wider load would stall on the narrow stores that have just built the job. */
static inline void weft__copy_job(weft__job *to, const volatile weft__job *from)
{
    to->fn = from->fn;
    to->arg = from->arg;
    to->tag = from->tag;
}

static inline weft__job weft__read_job(const weft__job *from)
{
    weft__job job;
    weft__copy_job(&job, from);
    return job;
}

static inline weft__job_type weft__type_of(const weft__job *job)
{
    return (weft__job_type)(job->tag & ((1U << WEFT__JOB_TYPE_BITS) - 1));
}

static inline bool weft__is_chore(const weft__job *job)
{
    return weft__type_of(job) == WEFT__JOB_CHORE;
}

/* The job's future, or NULL. */
static inline weft_future *weft__future_of(const weft__job *job)
{
    return weft__type_of(job) == WEFT__JOB_FUTURE ? job->future : nullptr;
}

/* The job's berth, or NULL. */
static inline weft__berth *weft__berth_of(const weft__job *job)
{
    return weft__is_chore(job) && job->chore->has_berth ? job->arg : nullptr;
}

static inline weft_ns weft__waiting_since(const weft__job *job)
{
    return (weft_ns)(job->tag >> WEFT__JOB_TYPE_BITS);
}

static inline void weft__set_waiting_since(weft__job *job, weft_ns time)
{
    job->tag = (uint64_t)time << WEFT__JOB_TYPE_BITS | weft__type_of(job);
}

#endif
