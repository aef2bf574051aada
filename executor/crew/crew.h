/* A crew: an executor with threads of its own. It starts, parks, wakes and retires its workers,
 * and gets their jobs from its kind's work source.
 *
 * A worker is busy, searching (polling for work, or just woken) or sleeping. A wake-up costs as
 * much as hundreds of tasks, so nobody is woken while a worker searches; the searcher that takes
 * a job passes the search on if there is more to do. One sleeper, the timekeeper, wakes by itself
 * when the next job falls due.
 *
 * No wake-up is lost, because the source's lock puts these in some order:
 *   submitter: lock -> add the job -> read the census -> unlock
 *   worker:    change the census -> pass through that lock -> look for a job
 *
 * No job is stranded, because none is queued while the crew is UNSTAFFED, and its last worker sets
 * that flag before a final look for work, in the same way. */
#ifndef WEFT_CREW_CREW_H
#define WEFT_CREW_CREW_H

#include <weft/pool.h>

#include "executor/executor.h"
#include "executor/os/thread.h"

enum { WEFT__MOST_THREADS = 32767 }; /* whatever max_size says; as many again may be spares */

/* The census is three counts and a flag in one word. `workers` includes those still starting. */
constexpr uint64_t WEFT__ONE_SEARCHING = 1;
constexpr uint64_t WEFT__ONE_SLEEPING = UINT64_C(1) << 16;
constexpr uint64_t WEFT__ONE_WORKER = UINT64_C(1) << 32;
constexpr uint64_t WEFT__STANDING_BY = UINT64_C(1) << 48; /* one of the searchers is only napping */
#define weft__searching(census) ((int)((census) & 0xFFFF))
#define weft__sleeping(census) ((int)((census) >> 16 & 0xFFFF))
#define weft__workers(census) ((int)((census) >> 32 & 0xFFFF))
#define weft__busy(census)                                                                         \
    (weft__workers(census) - weft__searching(census) - weft__sleeping(census))

typedef struct weft__crew weft__crew;

typedef struct weft__worker {
    weft__runner runner;
    weft__frame frame; /* of its outermost job: here, so that it survives pthread_exit */
    weft__crew *crew;
    int number;
    bool vacant; /* is counted in the crew's vacancies */
    /* Set by a `take` when searching would not pay, as after a job that was due by the clock. */
    bool keeps_time;
    weft__spinner spinner;
    uint64_t searched_after; /* so many tasks, the last time */
    /* Set by a `take` that gives up because another worker alone is quicker than two would be. The
     * worker then stands by: it naps, and keeps others from being woken in its place. */
    bool outpaced;
    struct {
        uint64_t taken;
        weft_ns time;
    } rival;             /* for the source: how far the other had got, and when */
    weft_ns last_parked; /* when, if it has had no job since; otherwise 0 */
    bool replaces;       /* its thread takes over from `former`, which died */
    pthread_t former;    /* or, once it has left, its last thread */

    /* Under the executor's lock: */
    bool *confirmed;    /* the starter's flag, until the thread is known to exist */
    bool unmatched;     /* is counted in the crew's; its own thread reads it without the lock */
    weft__link sleeper; /* in the crew's sleepers, reserve or leavers */
    weft_ns expiry;     /* of a sleeper, if it may have a ward; otherwise WEFT_FOREVER */
    bool recalled;
    _Atomic uint32_t asleep; /* its futex word; also read without the lock */

    char name[];
} weft__worker;

struct weft__crew {
    alignas(WEFT__CACHE_LINE) weft_executor executor;

    alignas(WEFT__CACHE_LINE) _Atomic uint64_t census;
    _Atomic weft_ns alarm;    /* when the timekeeper wakes, or WEFT_FOREVER; set under the lock */
    _Atomic int searcher_cpu; /* where a searcher is polling; -1 if unknown, or already acted on */
    /* For GROW_FIRST: workers that want a job, less jobs that are queued or about to be. */
    _Atomic int64_t vacancies;
    _Atomic uint32_t failed_starts; /* of threads, in a row; written under the lock */

    /* Under the executor's lock: */
    alignas(WEFT__CACHE_LINE) weft_limits limits; /* but the capacity is the work source's */
    int spares;                                   /* added to both sizes */
    int live, largest;                            /* workers whose threads are known to exist */
    int shrinking_to; /* the size that a lowered core size calls for, until reached; or 0 */
    int fresh;        /* workers, hired without a job, that have yet to look for one */
    /* A pool's workers that were hired without a job and have yet to take one or sleep, plus the
     * callers that are hiring such. Each looks afterwards for work that is left over, so until
     * then nobody else is hired for what is queued. */
    int unmatched;
    int last_number;      /* given to a thread */
    weft__link *sleepers; /* the warmest first, so that cold ones time out */
    weft__link *reserve;  /* likewise: workers that are counted out, but have not yet left */
    weft__worker *timekeeper;
    weft__worker *deputy; /* the timekeeper before, still asleep until its own later alarm */
    weft_ns deputy_alarm;
    /* Workers whose threads are yet to be joined. Each that leaves joins those before it, unless a
     * close is waiting to join them all: one after another they would take much longer. But it
     * awaits only one crew's worth, since spares may come and go without end while it waits. */
    weft__link *leavers;
    int awaited; /* how many more of them are left to the close */

    /* Fixed when it is made: */
    weft_thread_factory factory; /* with its own copy of the name, and no `cpus` */
    weft__thread_traits traits;
};

typedef struct {
    const weft__kind *kind;
    size_t size; /* of the kind's struct, which begins with its weft__crew */
    uint32_t flags;
    const char *name;
    weft_limits limits;
    const weft_thread_factory *threads;
    const weft_rejection *rejection;
    const weft_hooks *hooks;
} weft__crew_config;

/* Checks the config and makes a crew with no worker; the rest of the kind's struct is zeroed.
 * NULL, with the last error set. */
weft__crew *weft__crew_new(const weft__crew_config *config);

static inline weft__crew *weft__crew_of(weft_executor *ex)
{
    return weft__container(ex, weft__crew, executor);
}

/* NULL if the runner is not a worker. */
static inline weft__worker *weft__worker_of(weft__runner *runner)
{
    return runner->thread_name ? weft__container(runner, weft__worker, runner) : nullptr;
}

/* The worker that the calling thread is, of any crew; or NULL. */
static inline weft__worker *weft__this_worker(void)
{
    return weft__self.worker ? weft__worker_of(weft__self.worker) : nullptr;
}

/* The part of weft__needs_worker that settles it while work is flowing. */
static inline bool weft__may_need_worker(weft__crew *crew)
{
    uint64_t census = weft__load(&crew->census, seq_cst);
    if (weft__likely(weft__sleeping(census) == 0))
        return weft__unlikely(weft__flags_of(&crew->executor) & WEFT__BELOW_CORE) &&
               weft__searching(census) == 0;
    return weft__searching(census) == 0 ||
           (weft__searching(census) == 1 && weft__busy(census) == 0);
}

bool weft__is_unwatched(weft__crew *crew); /* no searcher is really looking */

/* Whether a job that is due at `due` calls for weft__summon. A source that adds a job without a
 * lock must do so with seq_cst first, and be sure that the executor outlives the call. */
static inline bool weft__needs_worker(weft__crew *crew, weft_ns due)
{
    return weft__may_need_worker(crew) && due < weft__load(&crew->alarm, seq_cst) &&
           weft__is_unwatched(crew);
}

/* Wakes a worker, or failing that starts one if the crew is below its core size. No lock is held.
 * It may call the thread factory. */
void weft__summon(weft__crew *crew, weft_ns due);

int weft__unlock_and_summon_slowly(weft__crew *crew, weft__mutex *lock, weft_ns due);

/* Ends the section in which a source added a job, and gives 0. Once the lock is free the job may
 * run and close the executor, so the caller must not touch either again. */
static inline int weft__unlock_and_summon(weft__crew *crew, weft__mutex *lock, weft_ns due)
{
    if (weft__unlikely(weft__may_need_worker(crew) && due < weft__load(&crew->alarm, seq_cst)))
        return weft__unlock_and_summon_slowly(crew, lock, due);
    weft__unlock(lock);
    return 0;
}

/* One wait of a sleeping worker's, which may end for no reason. False: the deadline has passed. */
bool weft__await_rousing(weft__worker *worker, weft_ns deadline);

/* Raises or lowers both sizes, unseen by weft_get_limits. It starts no worker. */
void weft__add_spares(weft__crew *crew, int count);

#endif
