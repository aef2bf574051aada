/* What the rest of this layer, and the crew's own files, need of a crew. */
#ifndef WEFT_CREW_INTERNAL_H
#define WEFT_CREW_INTERNAL_H

#include "executor/source.h"
#include "executor/sync/wakeups.h"

static inline bool weft__has_limits(const weft_executor *ex)
{
    return weft__has_crew(ex) || ex->kind->resize;
}

/* ---- crew.c */

void weft__crew_destroy(weft__crew *crew);

/* Brings the executor's flags into line with the counts and limits. */
void weft__recount_locked(weft__crew *crew);

static inline void weft__match_locked(weft__worker *worker)
{
    worker->crew->unmatched -= worker->unmatched;
    worker->unmatched = false;
}

/* ---- limits.c */

/* 0, or the refusal. Where only the core size counts, max_size is first made to follow it. */
int weft__check_limits(weft_limits *limits, const weft__kind *kind, uint32_t flags);

/* ---- factory.c */

/* Checks a factory, which may be NULL, and copies it into the crew. */
int weft__factory_init(weft__crew *crew, const weft_thread_factory *factory);

/* The size that any name of the crew's workers fits in. */
size_t weft__worker_name_size(const weft__crew *crew);

/* Gives the worker the next number, and the name that goes with it. */
void weft__name_worker_locked(weft__worker *worker);

/* Puts the crew's traits and the worker's name on the calling thread. */
void weft__become(const weft__worker *worker);

/* ---- admit.c */

/* Whether a job gets a new core worker though others may be idle. A crew that lingers can hire even
 * after shutdown, so it leaves that to weft__summon, which starts one worker after another for as
 * long as jobs are left over. Only its first two start side by side. */
static inline bool weft__calls_for_core_worker(weft__crew *crew, const weft__job *job,
                                               uint32_t flags)
{
    return (flags & WEFT__BELOW_CORE) && !weft__is_chore(job) &&
           (!crew->executor.kind->lingers || weft__workers(weft__load(&crew->census, seq_cst)) < 2);
}

/* weft__admit, for a crew. */
int weft__crew_admit(weft__crew *crew, const weft__job *job);

/* Hands a job that has found no room to a new worker, if the crew may have one more. */
bool weft__grow_for(weft__crew *crew, const weft__job *job);

/* Uses up one idle worker's readiness to take a job, if any has some left. */
bool weft__claim_vacancy(weft__crew *crew);

/* A job that had used up a vacancy will not be reaching a worker. Any executor will do. */
static inline void weft__return_vacancy(weft_executor *ex)
{
    if (weft__flags_of(ex) & WEFT__GROW_FIRST)
        weft__fetch_add(&weft__crew_of(ex)->vacancies, 1, seq_cst);
}

/* ---- hire.c */

/* Whether the calling thread is inside that executor's thread factory. */
bool weft__is_starting_a_worker(const weft_executor *ex);

/* Why a worker is wanted, which sets the size that the crew must be below. */
typedef enum {
    WEFT__FOR_FIRST,  /* one */
    WEFT__FOR_CORE,   /* the core size */
    WEFT__FOR_DEMAND, /* the same, unless another is on its way to the work */
    WEFT__FOR_MAX,
} weft__hiring;

/* Starts a worker, which runs `job` first unless that is NULL. Gives 0, WEFT_REJECTED if there are
 * enough, WEFT_SHUTDOWN, or WEFT_NO_RESOURCES (and sets the last error). */
int weft__hire(weft__crew *crew, weft__hiring purpose, const weft__job *job);

/* Counts the worker's thread as existing, if its starter has not done so yet. */
void weft__confirm_locked(weft__worker *worker);

/* ---- worker.c */

void weft__count_locked(weft__crew *crew, int change); /* of workers whose threads exist */
void *weft__worker_main(void *arg);
void weft__expect_leavers(weft__crew *crew); /* the caller means to join them */
void weft__join_leavers(weft__crew *crew);
void weft__detach_leavers(weft__crew *crew); /* as the crew is freed */

/* ---- reserve.c */

/* For a surplus worker that has just been counted out. False: this crew keeps no reserve. */
bool weft__enlist_locked(weft__worker *worker);

/* True: it has been counted in again, as a fresh worker. False: it is to leave. */
bool weft__await_recall(weft__worker *worker);

/* Counts in one of the reserve, which is not empty. Returns its futex, for the caller to wake. */
_Atomic uint32_t *weft__recall_locked(weft__crew *crew);

void weft__dismiss_reserve_locked(weft__crew *crew, weft__wakeups *wakeups);

/* ---- idle.c and sleep.c */

typedef enum { WEFT__LOOK_AGAIN, WEFT__EXPIRED, WEFT__ALL_DONE } weft__idle_end;

/* Takes a worker that found no job through searching and sleeping, until it is busy again. */
weft__idle_end weft__idle(weft__worker *worker, bool fresh);

/* Puts a searcher to sleep, until it is a searcher again.
 * `outpaced`: work may be due, but it is for another searcher to say that this one is needed. */
weft__idle_end weft__park(weft__worker *worker, bool outpaced);

void weft__wake_all(weft__crew *crew);

/* Whether a worker that has had nothing to do for the keep-alive time may leave. */
static inline bool weft__may_expire_locked(const weft__crew *crew)
{
    return crew->limits.core_timeout || crew->live > crew->limits.core_size + crew->spares;
}

#endif
