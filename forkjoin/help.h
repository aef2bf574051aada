/* Taking and running other threads' offers: as an idle worker, or as a joiner that waits. */
#ifndef FORKJOIN_HELP_H
#define FORKJOIN_HELP_H

#include "forkjoin/team.h"

/* A thread that meets this many fleeting offers in a row looks away for so long. Tiny forks then
 * wake nobody, and one that is not tiny waits about as long as a wake-up would have taken. */
enum { WEFT__MOST_FLEETING = 16 };
constexpr weft_ns WEFT__LOOK_AWAY = 100 * WEFT_MICROSECOND;

/* weft__steal_from, by a thread that first leaves the victim's CPU if it finds itself there.
 * A success counts in the team's `steals`. */
weft__offer *weft__rob(weft__seat *victim, const weft__group *within, bool *fleeting);

/* What an idle worker has stolen. */
typedef struct {
    weft__offer *offer;
    weft__guest_call *call; /* from weft__enlist_as_helper */
} weft__loot;

/* Runs it, and then counts the worker out of `engaged` and of the call's helpers. */
void weft__run_loot(weft__team *team, weft__loot loot, _Atomic uint32_t *engaged);

/* Returns the group's outcome once it has finished. Meanwhile it runs what it finds on `shelf`,
 * which may be NULL, and steals offers within the group. Those would have run on this stack had
 * there been no thief, so helping needs no more stack than serial code does. */
int weft__await_group(weft__seat *seat, weft__group *group, weft__shelf *shelf);

/* Wakes whoever is waiting for that group or for one above it: there is an offer to take. */
void weft__nudge_joiners(const weft__group *group);

#endif
