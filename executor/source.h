/* What a work source is. Other layers reach the core through this header, and through three whose
 * code they need inline: queue/flow.h, crew/work.h and run.h.
 *
 * Kinds of executor differ in where their jobs wait, and in little else. A kind's struct begins
 * with a weft__crew, or with a bare weft_executor if it borrows its threads, and its weft__kind
 * tells the core how to put jobs in and get them out. The core does the rest: run state, workers,
 * rejection, running a task, futures and counters.
 *
 * A source calls no user code and does not take the executor's lock while it holds a lock of its
 * own. Only `due`, `read` and `resize` are called with the executor's lock held. */
#ifndef WEFT_SOURCE_H
#define WEFT_SOURCE_H

#include "executor/crew/crew.h"
#include "executor/future/init.h"
#include "executor/future/listener.h"
#include "executor/os/clock.h"

constexpr weft_ns WEFT__NOW = 0;                    /* a job is due, whatever the clock says */
constexpr weft_ns WEFT__SOMEDAY = WEFT_FOREVER - 1; /* the latest that a job can be due */

/* A lent thread returns when it finds no job. More that only it can run may yet turn up, so for as
 * long as it waits it is lent again this often. */
constexpr weft_ns WEFT__LENT = 1;
constexpr weft_ns WEFT__LENDING_PERIOD = 5 * WEFT_MILLISECOND;
/* One that has been waiting for a job returns as often, to see what else has happened meanwhile,
 * and is lent again at once. */
constexpr weft_ns WEFT__STILL_WANTED = 2;

typedef struct {
    uint64_t accepted;           /* jobs other than chores that `offer` has ever taken */
    uint64_t completed, dropped; /* of those, the ones that it has counted itself */
    uint64_t steals;
    size_t capacity;
} weft__reading;

struct weft__kind {
    const char *name;
    size_t offset; /* of the executor in its block of memory */
    /* From the executor to a weft__fifo that holds its oldest task, and every future that is not
     * `marked`; or 0. It lets the commonest drops take a short cut. */
    ptrdiff_t fifo_offset;

    /* Takes a job if weft__admits allows it, which it asks under its lock; a crew's source ends
     * with weft__unlock_and_summon. Gives 0, WEFT_SHUTDOWN (not admitted), WEFT_REJECTED (full,
     * which never holds for a chore) or WEFT_NO_RESOURCES (and sets the last error). */
    int (*offer)(weft_executor *ex, const weft__job *job);

    /* When the earliest job is due: WEFT__NOW, a time, or WEFT_FOREVER if it holds none. It may
     * say too early, but must account for every offer that has taken its lock. Idle workers poll
     * it, so it should write nothing. */
    weft_ns (*due)(weft_executor *ex);

    /* Removes the next job that is due. NULL if the kind has no crew. */
    bool (*take)(weft__worker *worker, weft__job *job);

    /* Removes the next job, due or not, for weft_shutdown_now: which goes on until `due` says that
     * there is none. */
    bool (*drain)(weft_executor *ex, weft__job *job);

    void (*read)(weft_executor *ex, weft__reading *reading); /* which comes zeroed */

    /* ---- The rest may be NULL. */

    /* Its own copy of weft__work (crew/work.h), in which `take` is inline. */
    void (*work)(weft__worker *worker);

    /* The future has been started or cancelled by someone who has not taken its job. If the job
     * is still there, frees its place, sees to its pin, copies it to `job` and returns true.
     * Otherwise the job is thrown away when it is taken. */
    bool (*withdraw)(weft_executor *ex, weft_future *future, weft__job *job);

    /* Removes the job that DISCARD_OLDEST drops, never a chore. The caller is a runner. */
    bool (*evict)(weft_executor *ex, weft__job *job);

    int (*resize)(weft_executor *ex, size_t capacity); /* 0, or a refusal that changes nothing */

    /* The state has left RUNNING: drop what should not be waited for. Called for each
     * weft_shutdown, and with `closing` for weft_close and weft_detach. */
    void (*shut_down)(weft_executor *ex, bool closing);

    /* weft_close or weft_detach has shut it down, whatever its state was, and is yet to wait. */
    void (*close)(weft_executor *ex);

    /* `doze` stands in for a sleeping worker's weft__await_rousing. If it may wait for
     * anything else, `rouse` ends that wait; it is called once any worker's `asleep` is clear. */
    bool (*doze)(weft__worker *worker, weft_ns deadline);
    void (*rouse)(weft_executor *ex);

    /* For a kind with no crew, where the caller is about to wait without limit: runs jobs on this
     * thread until that is over, if it is one that could otherwise starve them. `closing`: the wait
     * is weft_close's. Gives 0 if this is no such thread, WEFT__LENT or WEFT__STILL_WANTED if
     * it is, or WEFT_DEADLOCK if the wait could never end. */
    int (*lend_thread)(weft_executor *ex, const weft__condition *wait, bool closing);

    /* For a kind with no crew: whether nobody but the calling thread will run its jobs. */
    bool (*driven_here)(weft_executor *ex);

    weft_ns (*now)(const weft_executor *ex); /* its clock, if that is not the real one */

    /* On the worker's thread, before its first job and after its last. */
    void (*worker_start)(weft__worker *worker);
    void (*worker_exit)(weft__worker *worker);

    /* Before and after one of its workers sleeps until another of its tasks has moved on. */
    void (*worker_blocks)(weft__worker *worker, bool blocked);

    /* It has terminated, and the last runner has left. Whoever waits for that wakes afterwards. */
    void (*terminate)(weft_executor *ex);

    void (*destroy)(weft_executor *ex); /* the core then frees the struct */

    bool elastic; /* a new worker is handed the job that it was started for, and max_size counts */
    bool lingers; /* after shutdown, idle workers stay until all are idle */
    bool runs_at_once; /* `offer` runs the job */
};

static inline bool weft__has_crew(const weft_executor *ex)
{
    return ex->kind->take != nullptr;
}

/* Whether weft_now(ex) is not the real clock. */
static inline bool weft__is_on_virtual_time(const weft_executor *ex)
{
    return weft__base_of(ex)->kind->now != nullptr;
}

/* ---- Submitting. */

static inline bool weft__state_admits(uint32_t flags, const weft__job *job)
{
    return weft__state_in(flags) == WEFT_STATE_RUNNING ||
           (weft__state_in(flags) == WEFT_STATE_SHUTDOWN && weft__is_chore(job) &&
            job->chore->outlasts_shutdown);
}

static inline bool weft__admits(const weft_executor *ex, const weft__job *job)
{
    uint32_t flags = weft__flags_of(ex);
    return weft__likely(!(flags & (WEFT__STATE | WEFT__UNSTAFFED))) ||
           (!(flags & WEFT__UNSTAFFED) && weft__state_admits(flags, job));
}

/* Flags that keep a job from going straight to `offer`. */
#define WEFT__ADMISSION                                                                            \
    (WEFT__STATE | WEFT__UNSTAFFED | WEFT__BELOW_CORE | WEFT__GROW_FIRST | WEFT__OBSERVED)

/* The long way in: starts workers, and applies the rejection policy to all but chores. A wait for
 * room ends at the deadline. */
int weft__submit_by(weft_executor *ex, weft__job *job, weft_ns deadline);

/* The same, for a job that the source has just found no room for. */
int weft__overflow(weft_executor *ex, weft__job *job, weft_ns deadline);

/* The rest of a submission, once `offer` has given that answer. */
static inline int weft__follow_offer(weft_executor *ex, weft__job *job, int answer)
{
    if (weft__likely(answer == 0 || answer == WEFT_NO_RESOURCES))
        return answer;
    return answer == WEFT_REJECTED ? weft__overflow(ex, job, WEFT_FOREVER)
                                   : weft__submit_by(ex, job, WEFT_FOREVER);
}

/* Gives a job to an executor, or sets the last error and leaves it the caller's. A future's
 * `executor` is `ex`. Once the job is accepted the caller must not touch it, nor the executor
 * unless it has a reference. */
static inline int weft__submit(weft_executor *ex, weft__job *job)
{
    if (weft__unlikely(weft__flags_of(ex) & WEFT__ADMISSION))
        return weft__submit_by(ex, job, WEFT_FOREVER);
    return weft__follow_offer(ex, job, ex->kind->offer(ex, job));
}

/* Gives 0, WEFT_SHUTDOWN or WEFT_NO_RESOURCES. */
static inline int weft__post(weft_executor *ex, const weft__chore *chore, void *arg)
{
    weft__job job = weft__chore_job(chore, arg);
    return weft__submit(ex, &job);
}

/* 0, or the refusal for a task that is NULL or has no function. */
int weft__check_task(const weft_task *task);

void weft__wake_submitter(weft_executor *ex);

/* For a kind with no crew, after it has taken a job: a blocked submitter may now have room. */
static inline void weft__room_made(weft_executor *ex)
{
    if (weft__unlikely(weft__flags_of(ex) & WEFT__ROOM_WANTED))
        weft__wake_submitter(ex);
}

/* ---- Running. */

/* Runs a job that has been taken from the runner's executor, on this thread: frame, hooks,
 * counters, failure report, settling and release. A future that cannot be started is let go. */
void weft__run(weft__runner *runner, const weft__job *job);

/* Drops a job that has been removed unrun, with `reason` as its outcome, and counts it. Returns
 * how many tasks that cancelled. The caller is a runner or has a reference. */
size_t weft__drop(weft_executor *ex, const weft__job *job, int reason);

/* Tells stderr of a failure that nobody else would see. `ex` may be NULL. */
void weft__print_failure(const weft_executor *ex, const char *name, int error);

/* For a thread that waits without limit for `future`, which is pending in `ex`, on which the
 * caller has a reference. Gives WEFT_DEADLOCK, WEFT_NO_RESOURCES for want of stack, or 0 and sets
 * `runner` to the one on which the caller should run it now, or to NULL if it should wait. It may
 * bring `retry_at` forward, to when the caller should ask again. Only for a future kind's `help`.
 */
int weft__find_helper(weft_executor *ex, weft_future *future, weft__runner **runner,
                      weft_ns *retry_at);

/* weft__await for something that depends on the executor's jobs, which it runs meanwhile if it has
 * to. May also give WEFT_DEADLOCK. `closing`: see weft__kind.lend_thread. */
int weft__await_lending(weft_executor *ex, const weft__condition *condition, bool closing);

/* The executor of a pending future, with a reference; otherwise NULL. */
weft_executor *weft__retain_executor_of(weft_future *future);

#endif
