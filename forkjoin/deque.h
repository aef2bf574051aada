/* The tasks that one worker has submitted: a ring that grows, with a job taken from either end.
 *
 * Each job has a position, which never changes. One that is withdrawn from the middle leaves a gap,
 * and the ends are moved past gaps at once, so a deque that is not empty has a job at each end. */
#ifndef FORKJOIN_DEQUE_H
#define FORKJOIN_DEQUE_H

#include "executor/source.h"

/* Ready when zeroed. */
typedef struct {
    weft__mutex lock;
    _Atomic bool occupied;     /* written under the lock */
    _Atomic uint64_t accepted; /* likewise: jobs ever pushed */
    /* Under the lock: */
    uint64_t oldest, end; /* positions; `end` is one past the newest */
    size_t capacity;      /* 0 or a power of two */
    weft__job *ring;
} weft__deque;

/* As a work source's `offer`, for a worker of that crew. A future is marked with its position. */
int weft__deque_push(weft__deque *deque, weft__crew *crew, const weft__job *job);

bool weft__deque_take(weft__deque *deque, bool oldest, weft__job *job);

/* Removes that future's job if it is in this deque. The job's pin is then the caller's. */
bool weft__deque_withdraw(weft__deque *deque, const weft_future *future, weft__job *job);

void weft__deque_destroy(weft__deque *deque);

/* May be true of an empty deque, but takes account of every push that has taken the lock. */
static inline bool weft__deque_may_hold_jobs(weft__deque *deque)
{
    return weft__is_locked(&deque->lock) || weft__load(&deque->occupied, acquire);
}

#endif
