/* A strictly ordered queue of jobs, stored by value in a chain of segments. Ready when zeroed.
 *
 * Producers lock the back and consumers the front, and each end has a cache line to itself. An end
 * reads the other's counter only when its own copy says that the queue is empty, or full. So while
 * jobs flow, neither end disturbs the other and a job costs one uncontended lock at each.
 *
 * A withdrawn job leaves a hole, which consumers skip. When holes outnumber jobs they are squeezed
 * out, so memory follows the number of jobs that are really waiting.
 *
 * Lock order: front, then back. */
#ifndef WEFT_QUEUE_FIFO_H
#define WEFT_QUEUE_FIFO_H

#include "executor/os/cache.h"
#include "executor/source.h"

typedef struct weft__segment {
    struct weft__segment *next;
    uint32_t size;  /* of `jobs` */
    uint32_t depth; /* of a spare: how many spares there are from this one down */
    weft__job jobs[];
} weft__segment;

typedef struct {
    weft__mutex lock;
    uint16_t index; /* of the next slot; may equal `size` */
    uint16_t size;  /* of the segment; 0 while there is none */
    weft__segment *segment;
} weft__fifo_end;

typedef struct {
    /* Under front.lock. The atomics are also read without it. */
    weft__fifo_end front;
    _Atomic uint64_t removed;
    _Atomic uint64_t vacated;      /* as `removed`, without chores */
    _Atomic uint64_t known_pushed; /* the end of the batch: the jobs that the front knows of */
    uint32_t holes : 30;
    bool shrunk : 1;            /* it has had more segments to spare than it keeps */
    bool sealed : 1;            /* weft__fifo_drain has begun, so weft__fifo_pop finds nothing */
    _Atomic uint32_t next_look; /* the clock's low bits, for weft__fifo_pace; 0 is at once */

    /* Keeps the ends apart at any alignment. The owner may put here what it seldom writes. */
    uint64_t gap[14];

    /* Under back.lock, likewise. */
    size_t capacity; /* for jobs other than chores; 0 is none */
    size_t reserve;  /* segments that are kept however empty it is; changes under both locks */
    /* A stack that the front pushes on and the back pops from. One of each at a time: no ABA. */
    _Atomic(weft__segment *) spares;
    uint64_t known_vacated;
    weft__fifo_end back;
    _Atomic uint64_t pushed;   /* publishes the slots, and the first segment */
    _Atomic uint64_t accepted; /* as `pushed`, without chores */
} weft__fifo;

/* How many slots ahead each end asks for memory: enough to cover the slowest cache miss. */
enum { WEFT__SLOTS_AHEAD = 40, WEFT__FUTURES_AHEAD = 14 };

/* A future's `place` is its slot while it is queued. After that it has this bit set, and is the
 * address of a future that was queued a little later, which its joiner is likely to want soon. */
#define WEFT__NOT_QUEUED UINT64_C(1)

/* ---- Adding. The inline functions here and below make no call that they return from, which keeps
 * them short: with a locked instruction on either side, every other one counts. */

/* With the back locked: whether a job can be put in with no more ado. A capacity of 0 wraps. */
static inline bool weft__fifo_has_slot_locked(const weft__fifo *fifo)
{
    return fifo->back.index < fifo->back.size &&
           weft__load(&fifo->accepted, relaxed) - fifo->known_vacated <= fifo->capacity - 1;
}

static inline void weft__fifo_put_locked(weft__fifo *fifo, const weft__job *job)
{
    weft__job copy, *slot = &fifo->back.segment->jobs[fifo->back.index++];
    weft__copy_job(&copy, job);
    weft__prefetch_to_write(slot, WEFT__SLOTS_AHEAD * sizeof *slot);
    *slot = copy;
    if (weft__type_of(&copy) == WEFT__JOB_FUTURE)
        copy.future->place = slot;
    weft__bump(&fifo->accepted, !weft__is_chore(&copy), relaxed);
    weft__bump(&fifo->pushed, 1, release);
}

/* With the back locked. Gives 0, WEFT_REJECTED or WEFT_NO_RESOURCES. */
int weft__fifo_push_locked(weft__fifo *fifo, const weft__job *job);

/* After a push has found the queue full, with no lock held: whether to try again. A blocked
 * submitter raises ROOM_WANTED and then passes through the front's lock here; a consumer takes that
 * lock and later reads the flag. So one of them sees the other. */
bool weft__fifo_has_room_after_all(weft__fifo *fifo, const weft_executor *ex);

int weft__fifo_offer_slowly(weft__fifo *fifo, weft__crew *crew, const weft__job *job, bool locked);

/* The `offer` of a crew's work source. */
static inline int weft__fifo_offer(weft__fifo *fifo, weft__crew *crew, const weft__job *job)
{
    weft__self.offered_to = fifo;
    if (weft__unlikely(!weft__try_lock(&fifo->back.lock)))
        return weft__fifo_offer_slowly(fifo, crew, job, false);
    if (weft__unlikely((weft__flags_of(&crew->executor) & (WEFT__STATE | WEFT__UNSTAFFED)) ||
                       !weft__fifo_has_slot_locked(fifo)))
        return weft__fifo_offer_slowly(fifo, crew, job, true);
    weft__fifo_put_locked(fifo, job);
    return weft__unlock_and_summon(crew, &fifo->back.lock, WEFT__NOW);
}

/* ---- Removing. */

/* How many jobs the front knows of. Without its lock, this may be out of date. */
static inline uint64_t weft__fifo_batch(weft__fifo *fifo)
{
    uint64_t removed = weft__load(&fifo->removed, acquire);
    return weft__load(&fifo->known_pushed, relaxed) - removed;
}

/* With the front locked: whether its slot holds a job that may be taken with no more ado. */
static inline bool weft__fifo_has_job_locked(weft__fifo *fifo)
{
    return weft__fifo_batch(fifo) > 0 && fifo->holes == 0 && !fifo->sealed &&
           fifo->front.index < fifo->front.size;
}

static inline void weft__fifo_forget_locked(weft__fifo *fifo, const weft__job *job)
{
    weft__bump(&fifo->removed, 1, release);
    weft__bump(&fifo->vacated, !weft__is_chore(job), release);
}

/* Takes the job in the front's slot, and asks for what those behind it will need. */
static inline void weft__fifo_get_locked(weft__fifo *fifo, weft__job *job)
{
    uint64_t batch = weft__fifo_batch(fifo);
    const weft__job *slot = &fifo->front.segment->jobs[fifo->front.index++];
    if (batch > WEFT__SLOTS_AHEAD)
        weft__prefetch(slot, WEFT__SLOTS_AHEAD * sizeof *slot);
    if (weft__type_of(slot) == WEFT__JOB_FUTURE) {
        bool known = batch > WEFT__FUTURES_AHEAD &&
                     fifo->front.index + WEFT__FUTURES_AHEAD <= fifo->front.size;
        const weft_future *later = known ? weft__future_of(slot + WEFT__FUTURES_AHEAD) : NULL;
        if (later)
            weft__prefetch_to_write(later, 0);
        slot->future->mark = (uintptr_t)later | WEFT__NOT_QUEUED;
    }
    weft__copy_job(job, slot);
    weft__fifo_forget_locked(fifo, slot);
}

bool weft__fifo_pop_and_unlock(weft__fifo *fifo, weft__job *job);

static inline bool weft__fifo_pop(weft__fifo *fifo, weft__job *job)
{
    weft__lock(&fifo->front.lock);
    if (weft__unlikely(!weft__fifo_has_job_locked(fifo)))
        return weft__fifo_pop_and_unlock(fifo, job);
    weft__fifo_get_locked(fifo, job);
    weft__unlock(&fifo->front.lock);
    return true;
}

/* For a consumer that has finished a batch and has nothing else to do. Each look at the back costs
 * a busy producer as much as dozens of pushes, so this waits until the next is worth it: a few
 * microseconds at most, and not at all unless the last batch was large and quickly done. */
void weft__fifo_pace(weft__fifo *fifo, const weft_executor *ex);
/* The caller is about to wait for that executor's tasks, so its consumers should stop pacing. Only
 * the address is used. */
void weft__hurry(const weft_executor *ex);
uint32_t weft__time_of_next_look(uint64_t batch); /* after a look that has found so many */

bool weft__fifo_take_contended(weft__fifo *fifo, weft__worker *worker, weft__job *job);
bool weft__fifo_take_and_unlock(weft__fifo *fifo, weft__worker *worker, weft__job *job);

/* The `take` of a crew's work source. */
static inline bool weft__fifo_take(weft__fifo *fifo, weft__worker *worker, weft__job *job)
{
    if (weft__unlikely(worker->outpaced || !weft__try_lock(&fifo->front.lock)))
        return weft__fifo_take_contended(fifo, worker, job);
    if (weft__unlikely(!weft__fifo_has_job_locked(fifo)))
        return weft__fifo_take_and_unlock(fifo, worker, job);
    weft__fifo_get_locked(fifo, job);
    weft__unlock(&fifo->front.lock);
    return true;
}

/* ---- The rest. */

/* As of some moment during the call; with the back locked, exactly so if it says true. */
static inline bool weft__fifo_seems_empty(weft__fifo *fifo)
{
    uint64_t removed = weft__load(&fifo->removed, acquire);
    return removed == weft__load(&fifo->known_pushed, relaxed) &&
           removed == weft__load(&fifo->pushed, acquire);
}

/* The same, but sure to see a push that has taken its lock: what weft__kind.due needs. */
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

/* The same, if a backlog of several segments has drained. The one that ended it is the newest, and
 * would keep a heap such as glibc's from shrinking at all. */
void weft__fifo_trim_after_burst(weft__fifo *fifo);

#endif
