#include "forkjoin/deque.h"

enum {
    FIRST_CAPACITY = 64,
    KEPT_CAPACITY = 1024, /* a larger ring is given back when it empties */
};

static bool is_gap_locked(const weft__deque *deque, uint64_t position)
{
    return weft__type_of(&weft__deque_slot_locked(deque, position)->job) == WEFT__JOB_NONE;
}

static void close_gaps_locked(weft__deque *deque)
{
    uint64_t kept = weft__load(&deque->oldest, relaxed), end = weft__load(&deque->end, relaxed);
    for (uint64_t position = kept; position != end; position++)
        if (!is_gap_locked(deque, position))
            *weft__deque_slot_locked(deque, kept++) = *weft__deque_slot_locked(deque, position);
    weft__store(&deque->end, kept, release);
}

static void grow_locked(weft__deque *deque)
{
    size_t capacity = deque->capacity ? 2 * deque->capacity : FIRST_CAPACITY;
    weft__deque_slot *ring = weft__allocate(capacity * sizeof *ring);
    if (!ring)
        return;
    uint64_t end = weft__load(&deque->end, relaxed);
    for (uint64_t position = weft__load(&deque->oldest, relaxed); position != end; position++)
        ring[position & (capacity - 1)] = *weft__deque_slot_locked(deque, position);
    weft__free(deque->ring);
    deque->ring = ring;
    deque->capacity = capacity;
    deque->untidy |= capacity > KEPT_CAPACITY;
}

static bool make_room_locked(weft__deque *deque)
{
    if (weft__deque_length_locked(deque) < deque->capacity)
        return true;
    if (deque->untidy)
        close_gaps_locked(deque);
    if (2 * weft__deque_length_locked(deque) >= deque->capacity)
        grow_locked(deque);
    return weft__deque_length_locked(deque) < deque->capacity;
}

int weft__deque_push_slowly(weft__deque *deque, weft__crew *crew, const weft__job *job,
                            weft__sign *sign, bool locked)
{
    if (!locked)
        weft__lock(&deque->lock);
    weft__raise(sign);
    bool admitted = weft__admits(&crew->executor, job);
    if (admitted && make_room_locked(deque))
        return weft__deque_put_and_unlock(deque, crew, job);
    weft__unlock(&deque->lock);
    return admitted ? weft__refuse_memory("a worker's deque") : WEFT_SHUTDOWN;
}

void weft__deque_tidy_locked(weft__deque *deque)
{
    uint64_t oldest = weft__load(&deque->oldest, relaxed), end = weft__load(&deque->end, relaxed);
    while (oldest != end && is_gap_locked(deque, end - 1))
        end--;
    while (oldest != end && is_gap_locked(deque, oldest))
        oldest++;
    weft__store(&deque->end, end, release);
    weft__store(&deque->oldest, oldest, release);
    if (oldest != end)
        return;
    deque->untidy = false;
    if (deque->capacity > KEPT_CAPACITY)
        weft__deque_destroy(deque);
}

/* The slot that has that number, if any has. The deque is not empty. */
static weft__deque_slot *find_locked(const weft__deque *deque, uint64_t number)
{
    uint64_t low = weft__load(&deque->oldest, relaxed), high = weft__load(&deque->end, relaxed) - 1;
    /* Numbers rise by at least one a slot. Mostly that leaves just one place to look. */
    uint64_t above_oldest = number - weft__deque_slot_locked(deque, low)->number;
    uint64_t below_newest = weft__deque_slot_locked(deque, high)->number - number;
    uint64_t span = high - low, least = below_newest < span ? high - below_newest : low;
    high = above_oldest < span ? low + above_oldest : high;
    for (low = least; low < high;) {
        uint64_t middle = low + (high - low) / 2;
        if (weft__deque_slot_locked(deque, middle)->number < number)
            low = middle + 1;
        else
            high = middle;
    }
    return weft__deque_slot_locked(deque, low);
}

bool weft__deque_withdraw(weft__deque *deque, const weft_future *future, weft__job *job)
{
    weft__lock(&deque->lock);
    weft__deque_slot *slot =
        weft__deque_length_locked(deque) ? find_locked(deque, future->mark) : nullptr;
    bool found = slot && weft__future_of(&slot->job) == future;
    if (found) {
        weft__copy_job(job, &slot->job);
        slot->job.tag = WEFT__JOB_NONE;
        deque->untidy = true;
        weft__deque_tidy_locked(deque);
    }
    weft__unlock(&deque->lock);
    return found;
}

void weft__deque_destroy(weft__deque *deque)
{
    weft__free(deque->ring);
    deque->ring = nullptr;
    deque->capacity = 0;
}
