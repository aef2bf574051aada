#include "executor/sync/lock.h"

/* Pauses between looks at a held lock. In all they last about as long as a sleep and a wake-up. */
enum {
    FIRST_BACKOFF = 4,
    LAST_BACKOFF = 256
};

void weft__lock_contended(weft__mutex *mutex)
{
    for (int backoff = FIRST_BACKOFF; backoff <= LAST_BACKOFF; backoff *= 2) {
        for (int i = 0; i < backoff; i++)
            weft__pause();
        if (!weft__is_locked(mutex) && weft__try_lock(mutex))
            return;
    }
    while (weft__exchange(&mutex->state, WEFT__LOCK_AWAITED, seq_cst) != WEFT__LOCK_FREE)
        weft__futex_wait(&mutex->state, WEFT__LOCK_AWAITED, WEFT_FOREVER);
}
