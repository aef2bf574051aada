/* A scheduler: the work source of the scheduled executor (pool.c) and of every loop (loop.c).
 *
 * Jobs wait in one of two places. The delay queue sorts its entries (entry.h) by deadline. But a
 * job that is submitted while no entry is due goes before them all, and needs no sorting. So unless
 * the scheduler is bounded it takes the express lane, a plain FIFO that is always served first.
 *
 * A timer is set in schedule.c, fires in timer.c, and is cancelled and freed in cancel.c. Other
 * jobs come in through offer.c. Whoever changes the delay queue then publishes `due`, which is how
 * idle workers and the core learn when to look at it.
 *
 * One lock guards the delay queue, its entries and all else but the express lane. It is taken after
 * the executor's lock, and before the lane's, a future's and the time zone's. No user code runs
 * under it. */
#ifndef WEFT_SCHEDULED_SCHEDULER_H
#define WEFT_SCHEDULED_SCHEDULER_H

#include "executor/os/alarm.h"
#include "executor/os/ceiling.h"
#include "executor/queue/flow.h"
#include "executor/source.h"
#include "scheduled/entry.h"
#include "scheduled/host.h"
#include "scheduled/slab.h"
#include "scheduled/timekeeper.h"

/* See roll.c. */
typedef struct {
    weft__delay **entries; /* NULL while there is no roll */
    size_t count, room;
} weft__roll;

/* Which slab a timer is from. */
typedef enum {
    WEFT__PLAIN_TIMEOUT,  /* a bare task, once, that is held and very far: see dormant.h */
    WEFT__BARE_TIMER,     /* any other bare task */
    WEFT__DETAILED_TIMER, /* its task has a name, a release or a priority */
    WEFT__FULL_TIMER,     /* it has a run_on or a cron line */
    WEFT__TIMER_CLASSES
} weft__timer_class;

/* A delay this long counts from the ceiling (executor/os/ceiling.h), which is cheaper than the
 * clock but up to its margin ahead. That can swap two deadlines which lie closer together than the
 * margin, so it is kept to delays of which the margin is at most two parts in a million. */
constexpr weft_ns WEFT__LONG_DELAY = 5 * WEFT_SECOND;

/* A stretch of jobs, after which a host's other events get a look in. It starts zeroed. */
typedef struct {
    unsigned jobs;
    weft_ns ends_at;
} weft__turn;

typedef struct {
    weft__crew crew; /* of which a loop uses only the executor */

    /* Fixed when it is made: */
    bool has_workers, is_virtual;
    bool cancel_delayed_on_shutdown, keep_periodic_on_shutdown;
    int64_t start_unix;

    _Atomic weft_ns virtual_now;  /* written by the driver */
    _Atomic(const void *) driver; /* stands for the thread that last drove the loop */
    weft__punctuality punctuality;

    /* Written under the lock, but seldom, and read without it: */
    alignas(WEFT__CACHE_LINE) _Atomic weft_ns due; /* of the delay queue alone */
    _Atomic size_t capacity;
    _Atomic bool attended; /* a loop is being run, or has been rung for and so will be */

    alignas(WEFT__CACHE_LINE) weft__fifo express;

    /* The lock, and in its cache line what every new timer needs: */
    alignas(WEFT__CACHE_LINE) weft__mutex lock;
    uint32_t rank;         /* for the next entry */
    weft_ns now;           /* the latest reading of its clock */
    weft__ceiling ceiling; /* on virtual time it never holds */
    size_t count;          /* of entries in the delay queue */
    uint64_t accepted;     /* tasks and runs of timers, other than by the express lane */
    uint64_t never_woken;  /* timers that are dormant, or were so when they were cancelled */

    size_t parcels, chores;      /* entries that are plain parcels, and entries that hold a chore */
    uint64_t completed, dropped; /* of those accepted, the ones that the core has not counted */
    weft__roll roll;

    /* For its workers: */
    _Atomic uint64_t taken;         /* entries so far; also read without the lock */
    const weft__worker *last_taker; /* only ever compared */
    weft__worker *poller;           /* the sleeper that waits for the alarm */

    /* The road to its end: */
    bool closing;   /* weft_close has begun: no timer may wait any longer */
    bool closed;    /* and the user has given up the handle */
    bool abandoned; /* a loop has been run for the last time, or a pool has terminated */

    /* For a thread that waits on a descriptor, rather than on a futex: */
    bool driving;             /* a loop is being run */
    bool rung;                /* the alarm has been raised, or is about to be */
    bool may_be_raised;       /* although `rung` has been cleared: see alarm.c */
    _Atomic unsigned ringers; /* threads that have given up the lock and are yet to raise it */
    weft__alarm alarm;
    weft__host *host;
    weft__turn turn; /* the worker's own, between those of its host */

    /* The memory of its timers. While any page is in use, it has a reference on itself. */
    weft__slab slabs[WEFT__TIMER_CLASSES];
    size_t pages_in_use;
    weft__link *queued_pages; /* those that are in the delay queue */
    size_t queued_page_count;

    weft__delay_queue queue;
} weft__scheduler;

static inline weft__scheduler *weft__scheduler_of(const weft_executor *ex)
{
    return weft__container(ex, weft__scheduler, crew.executor);
}

static inline weft_ns weft__scheduler_clock(const weft__scheduler *scheduler)
{
    return scheduler->is_virtual ? weft__load(&scheduler->virtual_now, relaxed) : weft__clock();
}

/* ---- The operations of a weft__kind that all schedulers share. */

int weft__scheduler_offer(weft_executor *ex, const weft__job *job);
weft_ns weft__scheduler_due(weft_executor *ex);
bool weft__scheduler_drain(weft_executor *ex, weft__job *job);
void weft__scheduler_read(weft_executor *ex, weft__reading *reading);
bool weft__scheduler_withdraw(weft_executor *ex, weft_future *future, weft__job *job);
bool weft__scheduler_evict(weft_executor *ex, weft__job *job);
int weft__scheduler_resize(weft_executor *ex, size_t capacity);
void weft__scheduler_shut_down(weft_executor *ex, bool closing);
void weft__scheduler_destroy(weft_executor *ex);

#define WEFT__SCHEDULER_OPERATIONS                                                                 \
    .offer = weft__scheduler_offer, .due = weft__scheduler_due, .drain = weft__scheduler_drain,    \
    .read = weft__scheduler_read, .withdraw = weft__scheduler_withdraw,                            \
    .evict = weft__scheduler_evict, .resize = weft__scheduler_resize,                              \
    .shut_down = weft__scheduler_shut_down, .destroy = weft__scheduler_destroy

void weft__scheduler_init(weft__scheduler *scheduler, bool is_virtual);

int weft__refuse_non_scheduler(const weft_executor *ex, const char *field);

static inline bool weft__is_scheduler(const weft_executor *ex)
{
    return ex->kind->offer == weft__scheduler_offer;
}

/* 0, or the refusal for a handle that is not a scheduler's. */
static inline int weft__check_scheduler(const weft_executor *ex, const char *field)
{
    int error = weft__check_executor(ex, field);
    if (weft__likely(error || weft__is_scheduler(ex)))
        return error;
    return weft__refuse_non_scheduler(ex, field);
}

static inline bool weft__is_bounded(const weft__scheduler *scheduler)
{
    return weft__load(&scheduler->capacity, relaxed) > 0;
}

/* ---- Time. */

static inline void weft__note_time_locked(weft__scheduler *scheduler, weft_ns now)
{
    if (now > scheduler->now)
        scheduler->now = now;
}

/* Reads the clock, and returns `now`. */
static inline weft_ns weft__refresh_locked(weft__scheduler *scheduler)
{
    weft__note_time_locked(scheduler, weft__scheduler_clock(scheduler));
    return scheduler->now;
}

/* The slow half of weft__deadline_locked. */
weft_ns weft__deadline_by_clock_locked(weft__scheduler *scheduler, weft_ns delay);

/* Whether the deadline for `delay` is simply that much after the ceiling. */
static inline bool weft__counts_from_ceiling_locked(const weft__scheduler *scheduler, weft_ns delay)
{
    return delay >= WEFT__LONG_DELAY && delay < WEFT_FOREVER / 2 &&
           weft__ceiling_holds(&scheduler->ceiling);
}

/* When a delay that starts now ends. Equal delays end in the order that they started in. */
static inline weft_ns weft__deadline_locked(weft__scheduler *scheduler, weft_ns delay)
{
    return weft__counts_from_ceiling_locked(scheduler, delay)
               ? weft__ceiling_take(&scheduler->ceiling) + delay
               : weft__deadline_by_clock_locked(scheduler, delay);
}

/* ---- roll.c */

/* Still queued, and neither a chore nor a placeholder. NULL if there is none, or no memory. */
weft__delay *weft__longest_waiting_locked(weft__scheduler *scheduler);

void weft__tear_up_roll_locked(weft__scheduler *scheduler);
void weft__add_to_roll_locked(weft__scheduler *scheduler, weft__delay *entry);
void weft__remove_from_roll_locked(weft__scheduler *scheduler, weft__delay *entry);

/* For an entry that has been queued, or has got a new rank. */
static inline void weft__enrol_locked(weft__scheduler *scheduler, weft__delay *entry)
{
    if (weft__unlikely(scheduler->roll.entries))
        weft__add_to_roll_locked(scheduler, entry);
}

/* For an entry that leaves the queue, becomes a placeholder or is about to get a new rank. */
static inline void weft__strike_off_locked(weft__scheduler *scheduler, weft__delay *entry)
{
    if (weft__unlikely(entry->flags & WEFT__ON_ROLL))
        weft__remove_from_roll_locked(scheduler, entry);
}

/* ---- The delay queue. These leave it to the caller to publish. */

static inline void weft__enqueue_locked(weft__scheduler *scheduler, weft__delay *entry)
{
    weft__delay_queue_add(&scheduler->queue, entry, scheduler->now);
    scheduler->count++;
    weft__enrol_locked(scheduler, entry);
}

void weft__dequeue_locked(weft__scheduler *scheduler, weft__delay *entry);

/* The rest of a dequeue, for an entry that weft__delay_queue_extract removes. */
void weft__count_out_locked(weft__scheduler *scheduler, weft__delay *entry);

/* The first entry, still queued, if it is due by `now`. The search is bounded, so after NULL the
 * caller publishes, and looks again if `due` says so. */
weft__delay *weft__first_due_locked(weft__scheduler *scheduler, weft_ns now);

/* Takes an entry that is due. False if that gave no job to run. */
bool weft__take_locked(weft__scheduler *scheduler, weft__delay *entry, weft__job *job);

/* Whether the executor's state lets an entry stay in the queue until `deadline`. */
bool weft__may_wait_locked(const weft__scheduler *scheduler, unsigned flags, weft_ns deadline);

/* ---- Publishing. */

/* Brings `due` up to date, and returns it. */
static inline weft_ns weft__publish_locked(weft__scheduler *scheduler)
{
    weft_ns next = weft__delay_queue_next(&scheduler->queue);
    weft_ns due = next <= scheduler->now ? WEFT__NOW : next < WEFT__SOMEDAY ? next : WEFT__SOMEDAY;
    if (scheduler->count == 0)
        due = WEFT_FOREVER;
    if (due != weft__load(&scheduler->due, relaxed))
        weft__store(&scheduler->due, due, release);
    return due;
}

/* The same, but with the express lane counted in the answer. */
static inline weft_ns weft__due_locked(weft__scheduler *scheduler)
{
    weft_ns due = weft__publish_locked(scheduler);
    return weft__fifo_is_empty(&scheduler->express) ? due : WEFT__NOW;
}

/* For a change that needs nobody woken: it made nothing due sooner, or the caller looks itself. */
static inline void weft__publish_and_unlock(weft__scheduler *scheduler)
{
    weft__publish_locked(scheduler);
    weft__unlock(&scheduler->lock);
}

/* For a loop between passes: raises its alarm, or sets it for `due`. */
void weft__unlock_and_alert_driver(weft__scheduler *scheduler);

/* Publishes, unlocks, and sees to it that somebody looks at the queue in time. Afterwards a job may
 * close the executor, so the caller needs a reference to touch it. */
static inline void weft__unlock_and_alert(weft__scheduler *scheduler)
{
    weft_ns due = weft__publish_locked(scheduler);
    if (scheduler->has_workers)
        weft__unlock_and_summon(&scheduler->crew, &scheduler->lock, due);
    else if (scheduler->driving)
        weft__unlock(&scheduler->lock);
    else
        weft__unlock_and_alert_driver(scheduler);
}

/* ---- alarm.c */

/* Gives 0, or WEFT_NO_RESOURCES with the last error set, for what a call on the alarm returned. */
int weft__check_alarm(int errno_value);

/* Raises the alarm once the lock is free, so that the thread which wakes does not find it held. */
void weft__unlock_and_ring(weft__scheduler *scheduler);

/* Lowers the alarm. The lock is given up meanwhile. */
void weft__silence_locked(weft__scheduler *scheduler);

/* ---- host.c */

/* Opens the alarm and takes over the host, which may be NULL. Gives 0 or sets the last error. */
int weft__scheduler_connect(weft__scheduler *scheduler, weft__host *host);
void weft__scheduler_disconnect(weft__scheduler *scheduler);

/* Counts a job. True, and the next turn begins, if this one has had its share. */
bool weft__turn_is_over(weft__turn *turn);

/* ---- expiry.c */

/* The chore of an expiry. Its argument is the parcel. */
WEFT__HIDDEN extern const weft__chore weft__expiry_chore;

#endif
