#include "forkjoin/deque.h"

enum {
    FIRST_CAPACITY = 64,
    KEPT_CAPACITY = 1024, /* a larger ring is given back when it empties */
};

static weft__job *slot_locked(const weft__deque *deque, uint64_t position)
{
    return &deque->ring[position & (deque->capacity - 1)];
}

static bool grow_locked(weft__deque *deque)
{
    size_t capacity = deque->capacity ? 2 * deque->capacity : FIRST_CAPACITY;
    weft__job *ring = weft__allocate(capacity * sizeof *ring);
    if (!ring)
        return false;
    for (uint64_t position = deque->oldest; position != deque->end; position++)
        ring[position & (capacity - 1)] = *slot_locked(deque, position);
    weft__free(deque->ring);
    deque->ring = ring;
    deque->capacity = capacity;
    return true;
}

static int push_locked(weft__deque *deque, const weft_executor *ex, const weft__job *job)
{
    if (!weft__admits(ex, job))
        return WEFT_SHUTDOWN;
    if (deque->end - deque->oldest == deque->capacity && !grow_locked(deque))
        return weft__refuse_memory("a worker's deque");
    if (weft__future_of(job)) {
        job->future->marked = true;
        job->future->mark = deque->end;
    }
    weft__copy_job(slot_locked(deque, deque->end++), job);
    weft__bump(&deque->accepted, 1, release);
    weft__store(&deque->occupied, true, relaxed);
    return 0;
}

int weft__deque_push(weft__deque *deque, weft__crew *crew, const weft__job *job)
{
    weft__lock(&deque->lock);
    int error = push_locked(deque, &crew->executor, job);
    if (error)
        weft__unlock(&deque->lock);
    else
        weft__unlock_and_summon(crew, &deque->lock, WEFT__NOW);
    return error;
}

static bool is_gap_locked(const weft__deque *deque, uint64_t position)
{
    return weft__type_of(slot_locked(deque, position)) == WEFT__JOB_NONE;
}

static void remove_locked(weft__deque *deque, uint64_t position, weft__job *job)
{
    weft__copy_job(job, slot_locked(deque, position));
    slot_locked(deque, position)->tag = WEFT__JOB_NONE;
    while (deque->oldest != deque->end && is_gap_locked(deque, deque->end - 1))
        deque->end--;
    while (deque->oldest != deque->end && is_gap_locked(deque, deque->oldest))
        deque->oldest++;
    if (deque->oldest != deque->end)
        return;
    weft__store(&deque->occupied, false, release);
    if (deque->capacity > KEPT_CAPACITY)
        weft__deque_destroy(deque);
}

bool weft__deque_take(weft__deque *deque, bool oldest, weft__job *job)
{
    if (!weft__deque_may_hold_jobs(deque))
        return false;
    weft__lock(&deque->lock);
    bool found = deque->oldest != deque->end;
    if (found)
        remove_locked(deque, oldest ? deque->oldest : deque->end - 1, job);
    weft__unlock(&deque->lock);
    return found;
}

bool weft__deque_withdraw(weft__deque *deque, const weft_future *future, weft__job *job)
{
    uint64_t position = future->mark;
    weft__lock(&deque->lock);
    bool found = deque->oldest <= position && position < deque->end &&
                 weft__future_of(slot_locked(deque, position)) == future;
    if (found)
        remove_locked(deque, position, job);
    weft__unlock(&deque->lock);
    return found;
}

void weft__deque_destroy(weft__deque *deque)
{
    weft__free(deque->ring);
    deque->ring = NULL;
    deque->capacity = 0;
}
