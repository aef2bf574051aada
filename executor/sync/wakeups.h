/* Futexes to be woken once a lock is free. Woken sooner, a thread would go straight for that lock,
 * perhaps on its holder's core. It is no matter if a futex has been freed by then. */
#ifndef WEFT_SYNC_WAKEUPS_H
#define WEFT_SYNC_WAKEUPS_H

#include <stddef.h>

#include "executor/os/futex.h"

enum { WEFT__MOST_WAKEUPS = 64 }; /* any more are woken at once */

typedef struct {
    size_t count; /* starts at 0 */
    _Atomic uint32_t *futexes[WEFT__MOST_WAKEUPS];
} weft__wakeups;

static inline void weft__wake_later(weft__wakeups *wakeups, _Atomic uint32_t *futex)
{
    if (wakeups->count < WEFT__MOST_WAKEUPS)
        wakeups->futexes[wakeups->count++] = futex;
    else
        weft__futex_wake(futex);
}

static inline void weft__wake_now(const weft__wakeups *wakeups)
{
    for (size_t i = 0; i < wakeups->count; i++)
        weft__futex_wake(wakeups->futexes[i]);
}

#endif
