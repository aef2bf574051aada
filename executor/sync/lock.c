#include "executor/sync/lock.h"

#include "executor/os/clock.h"

/* Pauses between looks at a held lock. In all they last about as long as a sleep and a wake-up. */
enum { FIRST_BACKOFF = 4, LAST_BACKOFF = 256 };

/* How long a sleeper trusts that it will be woken. It doubles, so a crowd of them costs little. */
constexpr weft_ns FIRST_NAP = 200 * WEFT_MICROSECOND;
constexpr weft_ns LAST_NAP = 50 * WEFT_MILLISECOND;

void weft__lock_contended(weft__mutex *mutex)
{
    for (int backoff = FIRST_BACKOFF; backoff <= LAST_BACKOFF; backoff *= 2) {
        for (int i = 0; i < backoff; i++)
            weft__pause();
        if (!weft__is_locked(mutex) && weft__try_lock(mutex))
            return;
    }
    weft_ns nap = FIRST_NAP;
    while (weft__exchange(&mutex->state, WEFT__LOCK_AWAITED, seq_cst) != WEFT__LOCK_FREE)
        if (!weft__futex_wait(&mutex->state, WEFT__LOCK_AWAITED, weft__deadline(nap)))
            nap = nap < LAST_NAP / 2 ? 2 * nap : LAST_NAP;
}
