/* The tasks that one worker has submitted: a ring that grows, with a job taken from either end.
 *
 * Jobs are numbered as they come, and a future is marked with its job's number. One that is
 * withdrawn from the middle leaves a gap. The ends are moved past gaps at once, so a deque that is
 * not empty has a job at each end, and the other gaps are closed when the ring is full. */
#ifndef FORKJOIN_DEQUE_H
#define FORKJOIN_DEQUE_H

#include "executor/source.h"
#include "forkjoin/sign.h"

typedef struct {
    weft__job job; /* of no type in a gap */
    uint64_t number;
} weft__deque_slot;

/* Ready when zeroed. All is written under the lock. */
typedef struct {
    weft__mutex lock;
    bool untidy;               /* it may have gaps, or a ring that is too large to keep */
    _Atomic uint64_t accepted; /* jobs ever pushed */
    _Atomic uint64_t oldest;   /* its position, which never falls */
    _Atomic uint64_t end;      /* one past the position of the newest */
    size_t capacity;           /* 0 or a power of two */
    weft__deque_slot *ring;
} weft__deque;

static inline weft__deque_slot *weft__deque_slot_locked(const weft__deque *deque, uint64_t position)
{
    return &deque->ring[position & (deque->capacity - 1)];
}

static inline size_t weft__deque_length_locked(const weft__deque *deque)
{
    return weft__load(&deque->end, relaxed) - weft__load(&deque->oldest, relaxed);
}

/* The deque is not full. */
static inline int weft__deque_put_and_unlock(weft__deque *deque, weft__crew *crew,
                                             const weft__job *job)
{
    uint64_t end = weft__load(&deque->end, relaxed), number = weft__load(&deque->accepted, relaxed);
    weft__deque_slot *slot = weft__deque_slot_locked(deque, end);
    weft__job copy = weft__read_job(job);
    *slot = (weft__deque_slot){copy, number};
    if (weft__type_of(&copy) == WEFT__JOB_FUTURE) {
        copy.future->marked = true;
        copy.future->mark = number;
    }
    weft__store(&deque->end, end + 1, relaxed);
    weft__store(&deque->accepted, number + 1, release);
    return weft__unlock_and_summon(crew, &deque->lock, WEFT__NOW);
}

/* The rest of the next function. `locked`: the deque is. */
int weft__deque_push_slowly(weft__deque *deque, weft__crew *crew, const weft__job *job,
                            weft__sign *sign, bool locked);

/* As a work source's `offer`, for a worker of that crew. It also raises the sign. */
static inline int weft__deque_push(weft__deque *deque, weft__crew *crew, const weft__job *job,
                                   weft__sign *sign)
{
    if (weft__unlikely(!weft__try_lock(&deque->lock)))
        return weft__deque_push_slowly(deque, crew, job, sign, false);
    weft__raise(sign);
    if (weft__unlikely((weft__flags_of(&crew->executor) & (WEFT__STATE | WEFT__UNSTAFFED)) ||
                       weft__deque_length_locked(deque) == deque->capacity))
        return weft__deque_push_slowly(deque, crew, job, sign, true);
    return weft__deque_put_and_unlock(deque, crew, job);
}

/* With no lock. As `oldest` never falls and is read first, true means that it was empty when `end`
 * was read. In the other order, a push and a steal in between would hide a job. */
static inline bool weft__deque_seems_empty(const weft__deque *deque)
{
    uint64_t oldest = weft__load(&deque->oldest, acquire);
    return weft__load(&deque->end, acquire) == oldest;
}

/* May be true of an empty deque, but takes account of every push that has taken the lock. */
static inline bool weft__deque_may_hold_jobs(weft__deque *deque)
{
    return weft__is_locked(&deque->lock) || !weft__deque_seems_empty(deque);
}

/* Moves the ends past gaps, and gives back a large ring that has emptied. */
void weft__deque_tidy_locked(weft__deque *deque);

static inline bool weft__deque_take(weft__deque *deque, bool oldest, weft__job *job)
{
    if (!weft__deque_may_hold_jobs(deque))
        return false;
    weft__lock(&deque->lock);
    uint64_t first = weft__load(&deque->oldest, relaxed), end = weft__load(&deque->end, relaxed);
    if (weft__likely(first != end)) {
        *job = weft__read_job(&weft__deque_slot_locked(deque, oldest ? first : end - 1)->job);
        if (oldest)
            weft__store(&deque->oldest, first + 1, release);
        else
            weft__store(&deque->end, end - 1, release);
        if (weft__unlikely(deque->untidy))
            weft__deque_tidy_locked(deque);
    }
    weft__unlock(&deque->lock);
    return first != end;
}

/* Removes that future's job if it is in this deque. The job's pin is then the caller's. */
bool weft__deque_withdraw(weft__deque *deque, const weft_future *future, weft__job *job);

void weft__deque_destroy(weft__deque *deque);

#endif
