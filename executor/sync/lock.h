/* The library's one lock: four bytes, ready when zeroed, for sections of a few instructions.
 *
 * A thread that finds it held stays away for longer each time, and then sleeps. So under
 * contention one thread at a time gets a run of turns on a warm cache line, which is several times
 * faster than taking turns fairly.
 *
 * Unlocking is a load and a plain store, which halves the cost of an uncontended section. It is no
 * fence, and touches nothing after the lock is free, so the next holder may free it. The price is
 * that a sleeper's mark is lost if it lands between the two, so sleepers also wake unbidden. */
#ifndef WEFT_SYNC_LOCK_H
#define WEFT_SYNC_LOCK_H

#include <stdint.h>

#include "executor/os/atomic.h"
#include "executor/os/futex.h"

enum { WEFT__LOCK_FREE, WEFT__LOCK_HELD, WEFT__LOCK_AWAITED };

typedef struct {
    _Atomic uint32_t state; /* taken with seq_cst: wake-up protocols lean on weft__is_locked */
} weft__mutex;

void weft__lock_contended(weft__mutex *mutex);

static inline bool weft__try_lock(weft__mutex *mutex)
{
    uint32_t state = WEFT__LOCK_FREE;
    return weft__compare_exchange(&mutex->state, &state, WEFT__LOCK_HELD, seq_cst);
}

static inline void weft__lock(weft__mutex *mutex)
{
    if (weft__unlikely(!weft__try_lock(mutex)))
        weft__lock_contended(mutex);
}

static inline void weft__unlock(weft__mutex *mutex)
{
    bool awaited = weft__load(&mutex->state, relaxed) == WEFT__LOCK_AWAITED;
    weft__store(&mutex->state, WEFT__LOCK_FREE, release);
    if (weft__unlikely(awaited))
        weft__futex_wake(&mutex->state);
}

/* False is as good as having locked and unlocked: the caller sees what earlier holders wrote, and
 * later holders see the caller's earlier seq_cst writes. */
static inline bool weft__is_locked(weft__mutex *mutex)
{
    return weft__load(&mutex->state, seq_cst) != WEFT__LOCK_FREE;
}

/* Has the effect of locking and unlocking, but writes nothing when the lock is free. */
static inline void weft__lock_pass(weft__mutex *mutex)
{
    if (weft__is_locked(mutex)) {
        weft__lock(mutex);
        weft__unlock(mutex);
    }
}

#endif
