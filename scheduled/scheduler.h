/* A scheduler: the work source of the scheduled executor and of every loop.
 *
 * Its delay queue holds three sorts of entry. A timer (timer.h) is a future with an entry built in.
 * A parcel carries any other job, and is due when it is submitted unless it is an expiry. A page
 * stands for the dormant timers in it (dormant.h), and never comes out as a job.
 *
 * But a job that comes while no entry is due needs no sorting: it goes before them all. So it takes
 * the express lane, a plain FIFO that is always served first, unless the scheduler is bounded.
 *
 * One lock guards the rest, and the entries. It is taken after the executor's lock, and before the
 * lane's, a future's and the time zone's. No user code runs under it. */
#ifndef WEFT_SCHEDULED_SCHEDULER_H
#define WEFT_SCHEDULED_SCHEDULER_H

#include "executor/os/alarm.h"
#include "executor/os/ceiling.h"
#include "executor/queue/flow.h"
#include "executor/source.h"
#include "scheduled/delay_queue.h"
#include "scheduled/host.h"
#include "scheduled/slab.h"

/* An entry's flags. */
enum {
    WEFT__PARCEL = 1 << 0,
    WEFT__EXPIRY = 1 << 1, /* a parcel that is part of a weft_future_cancel_after */
    /* What a timer is: */
    WEFT__SERIES = 1 << 2,
    WEFT__FIXED_DELAY = 1 << 3,
    WEFT__SKIP_MISSED = 1 << 4,
    WEFT__KEEP_GOING = 1 << 5,
    WEFT__REMOTE = 1 << 6,      /* has a run_on */
    WEFT__CALENDAR = 1 << 7,    /* has a cron line */
    WEFT__HAS_DETAILS = 1 << 8, /* its task has a name, a release or a priority */
    /* What it is doing: */
    WEFT__AWAY = 1 << 9,     /* has been handed to its run_on, and has not started there */
    WEFT__RUNNING = 1 << 10, /* here or there */
    WEFT__RESET = 1 << 11,   /* has been reset during this run */
    WEFT__BY_DATE = 1 << 12, /* its deadline stands for a time on the wall clock */
    WEFT__ON_ROLL = 1 << 13, /* see eviction.c */
    WEFT__PAGE = 1 << 14,
};

/* A parcel that was due when it came. */
static inline bool weft__is_plain(unsigned flags)
{
    return (flags & (WEFT__PARCEL | WEFT__EXPIRY)) == WEFT__PARCEL;
}

typedef struct {
    weft__delay entry;
    weft__job job;
} weft__parcel;

static inline bool weft__holds_chore(const weft__delay *entry)
{
    return (entry->flags & WEFT__PARCEL) &&
           weft__is_chore(&weft__container(entry, weft__parcel, entry)->job);
}

typedef struct weft__roll weft__roll;

enum { WEFT__TIMER_SIZES = 3 };

/* A delay this long counts from the ceiling. The margin can swap two deadlines that lie closer
 * together than itself, so it is kept to delays of which it is at most two parts in a million. */
#define WEFT__LONG_DELAY (5 * WEFT_SECOND)

/* A stretch of jobs, after which a host's other events get a look in. It starts zeroed. */
typedef struct {
    unsigned jobs;
    weft_ns ends_at;
} weft__turn;

/* When a timekeeper's wake-ups come, and what it may spend on being punctual: see pool.c. */
typedef struct {
    _Atomic weft_ns lead;
    _Atomic weft_ns rested_at;
    _Atomic uint64_t taken; /* the scheduler's, when it last went to sleep */
} weft__punctuality;

typedef struct {
    weft__crew crew; /* of which a loop uses only the executor */

    /* Fixed when it is made: */
    bool has_workers, is_virtual;
    bool cancel_delayed_on_shutdown, keep_periodic_on_shutdown;
    int64_t start_unix;

    _Atomic weft_ns virtual_now;  /* written by the driver */
    _Atomic(const void *) driver; /* stands for the thread that last drove the loop */
    weft__punctuality punctuality;

    /* These are written under the lock, and seldom. `due` is that of the delay queue alone. */
    alignas(WEFT__CACHE_LINE) _Atomic weft_ns due;
    _Atomic size_t capacity;
    _Atomic bool attended; /* a loop is being run, or has been rung for */

    alignas(WEFT__CACHE_LINE) weft__fifo express;

    alignas(WEFT__CACHE_LINE) weft__mutex lock;
    uint32_t rank;                 /* for the next entry */
    weft_ns now;                   /* the latest reading of its clock */
    weft__ceiling ceiling;         /* on virtual time it never holds */
    size_t count, parcels, chores; /* entries, and of those parcels, and of those chores */
    uint64_t accepted;
    _Atomic uint64_t taken;      /* entries, by workers */
    const weft__worker *taker;   /* of the last; only ever compared */
    uint64_t completed, dropped; /* those that the core has not counted */
    bool closing;                /* weft_close has begun: no timer may wait any longer */
    bool closed;                 /* and has given up the handle */
    bool driving;                /* a loop is being run */
    bool abandoned;              /* a loop has been run for the last time; a pool has terminated */
    weft__worker *poller;        /* the sleeper that waits for the alarm */
    weft__alarm alarm;
    bool rung;                /* the alarm has been raised, or is about to be */
    bool may_echo;            /* it was last lowered while a thread was about to raise it */
    _Atomic unsigned ringers; /* threads that are about to */
    weft__host *host;
    weft__roll *roll; /* may be NULL */
    weft__turn turn;  /* the worker's own, between those of its host */

    size_t pages; /* that are not empty; while there are any it has a reference on itself */
    weft__slab slabs[WEFT__TIMER_SIZES];
    weft__link *dormitories; /* the pages that are queued */
    size_t dormitory_count;
    uint64_t unwoken; /* timers that are dormant, or were so when they were cancelled */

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

/* ---- Under the lock. */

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

static inline void weft__enqueue_locked(weft__scheduler *scheduler, weft__delay *entry)
{
    weft__delay_queue_add(&scheduler->queue, entry, scheduler->now);
    scheduler->count++;
}

void weft__dequeue_locked(weft__scheduler *scheduler, weft__delay *entry);

/* The first entry, still queued, if it is due by `now`. NULL: publish, and look again if `due`
 * says so. */
weft__delay *weft__first_due_locked(weft__scheduler *scheduler, weft_ns now);

/* Takes an entry that is due. False if that gave no job to run. */
bool weft__take_locked(weft__scheduler *scheduler, weft__delay *entry, weft__job *job);

/* Whether an entry that is due at `deadline` may wait for that, in the executor's state. */
bool weft__may_wait_locked(const weft__scheduler *scheduler, unsigned flags, weft_ns deadline);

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

/* ---- host.c */

/* Gives 0, or WEFT_NO_RESOURCES with the last error set, for what a call on the alarm returned. */
int weft__check_alarm(int errno_value);

/* Opens the alarm and takes over the host, which may be NULL. Gives 0 or sets the last error. */
int weft__scheduler_connect(weft__scheduler *scheduler, weft__host *host);
void weft__scheduler_disconnect(weft__scheduler *scheduler);

/* Counts a job. True, and the next turn begins, if this one has had its share. */
bool weft__turn_is_over(weft__turn *turn);

/* Raises the alarm once the lock is free, so that the thread which wakes does not find it held. */
void weft__unlock_and_ring(weft__scheduler *scheduler);

/* Lowers the alarm. The lock is given up meanwhile. */
void weft__silence_locked(weft__scheduler *scheduler);

/* ---- eviction.c */

/* Still queued, and neither a chore nor a placeholder. NULL if there is none, or no memory. */
weft__delay *weft__longest_waiting_locked(weft__scheduler *scheduler);

void weft__strike_off_roll(weft__roll *roll, weft__delay *entry);

/* For an entry that leaves the queue, becomes a placeholder or is about to get a new rank. */
static inline void weft__strike_off_locked(weft__scheduler *scheduler, weft__delay *entry)
{
    if (weft__unlikely(entry->flags & WEFT__ON_ROLL))
        weft__strike_off_roll(scheduler->roll, entry);
}

/* ---- expiry.c */

/* The chore of an expiry. Its argument is the parcel. */
extern WEFT__HIDDEN const weft__chore weft__expiry_chore;

#endif
