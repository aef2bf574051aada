/* Bringing other threads to new offers.
 *
 * Idle workers of a fork-join pool find offers through its work source, so they need only be woken.
 * Any other executor, here called plain, is sent a chore that steals one offer. While there are
 * offers, and room for another helper, exactly one such chore is queued.
 *
 * No offer goes unnoticed, because each side writes and then reads, all with seq_cst:
 *   forker: make the offer                      -> read who is looking
 *   thief:  write that it has stopped looking   -> read the seats
 * Who is looking is told by the crew's census, `engaged`, and the team's `calling` and `waiting`.
 */
#ifndef FORKJOIN_RECRUIT_H
#define FORKJOIN_RECRUIT_H

#include "forkjoin/help.h"
#include "forkjoin/pool.h"

void weft__call_forkjoin_worker(const weft__seat *seat);
void weft__call_plain_worker(weft__team *team);

/* Follows every new offer at that seat. `group` is the nearest for which someone may be waiting. */
static inline void weft__advertise(weft__seat *seat, const weft__group *group)
{
    weft__team *team = seat->team;
    if (weft__likely(team->crew)) {
        weft__raise(&weft__forkjoin_of(&team->crew->executor)->sign);
        if (weft__load(&seat->ignored_until, seq_cst) == WEFT__NOW &&
            weft__needs_worker(team->crew, WEFT__NOW))
            weft__call_forkjoin_worker(seat);
    } else if (!weft__load(&team->calling, seq_cst)) {
        weft__call_plain_worker(team);
    }
    if (weft__unlikely(weft__load(&team->waiting, seq_cst) != 0))
        weft__nudge_joiners(group);
}

#endif
