/* A strictly ordered queue of jobs, stored by value in a chain of segments. Ready when zeroed.
 *
 * Producers lock the back and consumers the front, and each end has a cache line to itself. An end
 * reads the other's counts only when its own copy says that the queue is empty, or full. So while
 * jobs flow, neither end disturbs the other and a job costs one uncontended lock at each.
 *
 * A withdrawn job leaves a hole, which consumers skip. When holes outnumber jobs they are squeezed
 * out, so memory follows the number of jobs that are really waiting.
 *
 * Lock order: front, then back. */
#ifndef WEFT_QUEUE_FIFO_H
#define WEFT_QUEUE_FIFO_H

#include "executor/queue/lookahead.h"
#include "executor/source.h"

typedef struct weft__segment {
    struct weft__segment *next;
    uint32_t depth; /* of a spare: how many spares there are from this one down */
    uint16_t size;  /* of `jobs` */
    /* For the search for the oldest task: */
    uint16_t searched;                 /* no task is waiting in the slots before this one */
    struct weft__segment *search_from; /* of the front's segment: where it last ended, or NULL */
    weft__job jobs[];
} weft__segment;

typedef struct {
    weft__mutex lock;
    uint16_t index; /* of the next slot; may equal the segment's size */
    /* The slots from `index` up to this one can be used with no more ado. It may always be lowered
     * to `index`, or fall behind that: the slow way then works it out again. */
    uint16_t limit;
    weft__segment *segment; /* may be NULL while the queue is empty */
} weft__fifo_end;

/* How many jobs have passed an end. Each job adds to just one of the two. */
typedef struct {
    _Atomic uint64_t tasks, chores;
} weft__fifo_count;

typedef struct weft__fifo {
    /* Under front.lock. The atomics are also read without it. */
    weft__fifo_end front;
    weft__fifo_count removed;
    _Atomic uint64_t known_pushed; /* the end of the batch: the jobs that the front knows of */
    uint32_t holes : 29;
    bool tended : 1;    /* its owner calls weft__fifo_tend, so it may keep more segments to spare */
    bool had_burst : 1; /* a backlog of several segments has drained since that was last called */
    bool sealed : 1;    /* weft__fifo_drain has begun, so weft__fifo_pop finds nothing */
    _Atomic uint32_t next_look; /* see pace.h */

    /* Keeps the ends apart at any alignment. The owner may put here what it seldom writes. */
    uint64_t gap[14];

    /* Under back.lock, likewise. */
    _Atomic size_t capacity; /* for jobs other than chores; 0 is none */
    size_t reserve; /* segments that are kept however empty it is; changes under both locks */
    /* A stack that the front pushes on and the back pops from. One of each at a time: no ABA. */
    _Atomic(weft__segment *) spares;
    uint64_t known_vacated; /* its copy of removed.tasks */
    weft__fifo_end back;
    weft__fifo_count pushed; /* publishes the slots, and the first segment */
} weft__fifo;

/* ---- Either end. The inline functions from here on make no call that they return from, and have
 * few stores: a locked instruction waits for all of those that came before it. */

/* Without the end's lock: a number that it has had during the call. */
static inline uint64_t weft__fifo_total(const weft__fifo_count *count)
{
    return weft__load(&count->tasks, acquire) + weft__load(&count->chores, acquire);
}

static inline void weft__fifo_count_locked(weft__fifo_count *count, const weft__job *job)
{
    if (weft__unlikely(weft__is_chore(job)))
        weft__bump(&count->chores, 1, release);
    else
        weft__bump(&count->tasks, 1, release);
}

static inline bool weft__fifo_is_ready_locked(const weft__fifo_end *end)
{
    return end->index < end->limit;
}

static inline weft__job *weft__fifo_advance_locked(weft__fifo_end *end)
{
    return end->segment->jobs + end->index++;
}

/* Tells a job that can be withdrawn which slot it is in; NULL once it is in none. */
static inline void weft__fifo_locate_locked(const weft__job *job, weft__job *slot)
{
    if (weft__future_of(job))
        job->future->place = slot;
    else if (weft__berth_of(job))
        weft__berth_of(job)->slot = slot;
}

/* ---- Adding. */

/* Returns its slot. */
static inline const weft__job *weft__fifo_put_locked(weft__fifo *fifo, weft__job job)
{
    weft__job *slot = weft__fifo_advance_locked(&fifo->back);
    weft__prefetch_to_write(slot, WEFT__SLOTS_AHEAD * sizeof *slot);
    *slot = job;
    weft__fifo_locate_locked(&job, slot);
    if (weft__berth_of(&job))
        weft__berth_of(&job)->fifo = fifo;
    weft__fifo_count_locked(&fifo->pushed, &job);
    return slot;
}

/* With the back locked. Gives 0, WEFT_REJECTED or WEFT_NO_RESOURCES. */
int weft__fifo_push_locked(weft__fifo *fifo, const weft__job *job);

/* After a push has found the queue full, with no lock held: whether to try again. A blocked
 * submitter raises ROOM_WANTED and then passes through the front's lock here; a consumer takes that
 * lock and later reads the flag. So one of them sees the other. */
bool weft__fifo_has_room_after_all(weft__fifo *fifo, const weft_executor *ex);

/* ---- Removing. */

/* How many jobs the front knows of. Without its lock, this may be out of date. */
static inline uint64_t weft__fifo_batch(weft__fifo *fifo)
{
    uint64_t removed = weft__fifo_total(&fifo->removed);
    return weft__load(&fifo->known_pushed, relaxed) - removed;
}

/* Takes the job in the front's slot, and asks for what those behind it will need. */
static inline void weft__fifo_get_locked(weft__fifo *fifo, weft__job *job)
{
    size_t index = fifo->front.index, limit = fifo->front.limit;
    const weft__job *slot = weft__fifo_advance_locked(&fifo->front);
    if (weft__likely(index + WEFT__SLOTS_AHEAD < limit))
        weft__prefetch(slot, WEFT__SLOTS_AHEAD * sizeof *slot);
    weft__job copy = weft__read_job(slot);
    if (weft__unlikely(weft__type_of(&copy) != WEFT__JOB_CALL)) {
        if (index + WEFT__FUTURES_AHEAD < limit)
            weft__prefetch_job(slot + WEFT__FUTURES_AHEAD);
        if (index + WEFT__FUTURES_AHEAD / 2 < limit)
            weft__prefetch_further(slot + WEFT__FUTURES_AHEAD / 2);
        weft__fifo_locate_locked(&copy, nullptr);
    }
    weft__fifo_count_locked(&fifo->removed, &copy);
    *job = copy;
}

bool weft__fifo_pop_and_unlock(weft__fifo *fifo, weft__job *job);

static inline bool weft__fifo_pop(weft__fifo *fifo, weft__job *job)
{
    weft__lock(&fifo->front.lock);
    if (weft__unlikely(!weft__fifo_is_ready_locked(&fifo->front)))
        return weft__fifo_pop_and_unlock(fifo, job);
    weft__fifo_get_locked(fifo, job);
    weft__unlock(&fifo->front.lock);
    return true;
}

/* ---- Short cuts for dropping. */

/* See weft__kind.fifo_offset; or NULL. */
static inline weft__fifo *weft__fifo_of(weft_executor *ex)
{
    return ex->kind->fifo_offset ? (void *)((char *)ex + ex->kind->fifo_offset) : nullptr;
}

/* If the oldest job is a call, removes it and counts it as dropped. */
bool weft__fifo_drop_oldest_call(weft__fifo *fifo, weft_executor *ex);

/* Removes a chore, if it is still there. Its executor is then the caller's to review. */
bool weft__fifo_vacate(weft__berth *berth);

/* The slow half of weft__fifo_try_remove_locked. */
bool weft__fifo_try_leave_hole_locked(weft__fifo *fifo, weft_future *future);

/* With the front locked: removes a future's job, whose pin is then the caller's. It waits for no
 * lock, so false says nothing. */
static inline bool weft__fifo_try_remove_locked(weft__fifo *fifo, weft_future *future)
{
    if (!weft__fifo_is_ready_locked(&fifo->front) ||
        weft__future_of(&fifo->front.segment->jobs[fifo->front.index]) != future)
        return weft__fifo_try_leave_hole_locked(fifo, future);
    weft__job job;
    weft__fifo_get_locked(fifo, &job);
    return true;
}

/* ---- The rest. */

/* As of some moment during the call; with the back locked, exactly so if it says true. */
static inline bool weft__fifo_seems_empty(weft__fifo *fifo)
{
    uint64_t removed = weft__fifo_total(&fifo->removed);
    return removed == weft__load(&fifo->known_pushed, relaxed) &&
           removed == weft__fifo_total(&fifo->pushed);
}

/* The same, for weft__kind.due. It is sure to see a push that has taken its lock, and it waits for
 * whoever took the last job to unlock the front. */
bool weft__fifo_is_empty(weft__fifo *fifo);

/* These do what the operations of a weft__kind with the same names do. */
bool weft__fifo_drain(weft__fifo *fifo, weft__job *job);
bool weft__fifo_withdraw(weft__fifo *fifo, weft_future *future, weft__job *job);
bool weft__fifo_evict(weft__fifo *fifo, weft__job *job);
/* `up_front`: allocate all that the capacity needs, now and for good. */
int weft__fifo_resize(weft__fifo *fifo, size_t capacity, bool up_front);
void weft__fifo_destroy(weft__fifo *fifo);

void weft__fifo_lock_both(weft__fifo *fifo);
void weft__fifo_unlock_both(weft__fifo *fifo);

/* Frees all that an empty queue has allocated. Both ends are locked. */
void weft__fifo_trim_locked(weft__fifo *fifo);

/* For a consumer that is about to sleep: does the same once a lull has followed a burst. Even one
 * segment, being the newest, would keep a heap such as glibc's from shrinking at all. Returns when
 * to call again; one that is `leaving` cannot, and so does not wait for the lull.
 * `*trim_at` starts as WEFT_FOREVER, and is under the front's lock. */
weft_ns weft__fifo_tend(weft__fifo *fifo, weft_ns *trim_at, bool leaving);

#endif
