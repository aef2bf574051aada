/* A sign: whether anything may be on a team's seats. While it is down, workers pass the seats by,
 * so a pool that is only given tasks from outside pays nothing for them, however many there are.
 *
 * Nothing is overlooked, because each side writes and then reads, all with seq_cst:
 *   owner:   put something on a seat, or lock its deque -> read the sign, and raise it
 *   checker: turn UP into CHECKING                      -> read the seats
 * The sign is down only once it is neither, and there is one checker at a time. */
#ifndef FORKJOIN_SIGN_H
#define FORKJOIN_SIGN_H

#include <stdint.h>

#include "executor/os/atomic.h"

enum { WEFT__SIGN_UP = 1, WEFT__SIGN_CHECKING = 2 };

/* Down when zeroed. */
typedef struct {
    _Atomic uint32_t state;
} weft__sign;

static inline bool weft__is_down(const weft__sign *sign)
{
    return weft__load(&sign->state, seq_cst) == 0;
}

static inline void weft__raise(weft__sign *sign)
{
    if (weft__unlikely(!(weft__load(&sign->state, seq_cst) & WEFT__SIGN_UP)))
        weft__fetch_or(&sign->state, WEFT__SIGN_UP, seq_cst);
}

/* True: the caller is the checker, and is to look at the seats and then end the check. */
static inline bool weft__begin_check(weft__sign *sign)
{
    uint32_t up = WEFT__SIGN_UP;
    return weft__compare_exchange(&sign->state, &up, WEFT__SIGN_CHECKING, seq_cst);
}

static inline void weft__end_check(weft__sign *sign, bool found_any)
{
    if (found_any)
        weft__raise(sign);
    weft__fetch_sub(&sign->state, WEFT__SIGN_CHECKING, seq_cst);
}

#endif
