/* Keeping more threads than there are CPUs out of a call from outside.
 *
 * A guest, a thread that is none of the executor's workers, takes part in its own call and needs a
 * CPU for that. A helper that has no CPU only slows the call, unless someone is blocked without
 * having said so. So once the CPUs are taken, the call's offers are held back from further workers:
 * briefly at first, and for long if it is a computation that has all the threads it should need.
 *
 * The hold follows the work. A seat `serves` the call that its offers are part of, and a worker
 * that steals one of them serves that call until it has run it. */
#ifndef FORKJOIN_CROWDING_H
#define FORKJOIN_CROWDING_H

#include "forkjoin/team.h"

/* Both count from the start of the call. */
constexpr weft_ns WEFT__SHORT_HOLD = 500 * WEFT_MICROSECOND;
constexpr weft_ns WEFT__LONG_HOLD = 250 * WEFT_MILLISECOND;

/* Leaves the cache line alone if it can, since idle workers poll it. */
static inline void weft__serve(weft__seat *seat, weft__guest_call *call)
{
    if (weft__load(&seat->serves, relaxed) != call)
        weft__store(&seat->serves, call, release);
}

/* The seat's next offers are those of a new call. `computes`: see weft__guest_call. */
void weft__begin_guest_call(weft__seat *seat, bool computes);

/* Goes before each fork of a scope that was opened at `start`, and keeps its children in a team's
 * lobby. All such scopes share the lobby's one call. */
void weft__resume_lobby_call(weft__seat *lobby, weft_ns start);

/* Counts the caller, which has stolen from that seat, as a helper of the call that it gives.
 * That may be NULL. */
weft__guest_call *weft__enlist_as_helper(const weft__seat *victim);
void weft__leave_as_helper(weft__guest_call *call);

/* Whether the call computes, on as many threads as the executor has workers, its own included. Any
 * worker that has said that it is blocked may be one of its helpers, so it counts against them. */
static inline bool weft__is_fully_helped(const weft__guest_call *call, const weft__team *team)
{
    int helpers = (int)weft__load(&call->helpers, seq_cst) - weft__load(&team->spares, relaxed);
    return helpers > 0 && helpers + 1 >= (int)weft__load(&team->width, relaxed) &&
           weft__load(&call->computes, relaxed);
}

/* When an idle worker of a fork-join pool may take the seat's offers, if so many others are busy.
 */
static inline weft_ns weft__held_until(const weft__seat *seat, int busy)
{
    if (busy + 1 < weft__load(&seat->team->cpus, relaxed))
        return WEFT__NOW;
    const weft__guest_call *call = weft__load(&seat->serves, acquire);
    if (!call)
        return WEFT__NOW;
    return weft__load(&call->start, relaxed) +
           (weft__is_fully_helped(call, seat->team) ? WEFT__LONG_HOLD : WEFT__SHORT_HOLD);
}

/* Any other executor does not say how many of its workers are busy, so it has only the long hold.
 */
bool weft__is_held_from_plain_worker(const weft__seat *seat);

#endif
