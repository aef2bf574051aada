/* A team: the seats of all the threads that fork on one executor.
 *
 * A fork-join pool's worker keeps a seat for life. Any other thread borrows one for the length of a
 * call. Seats are reused and never freed before their team, so thieves walk them with no lock.
 *
 * Idle workers of a fork-join pool find offers through its work source. Any other executor is sent
 * a chore that steals one offer; while there are offers, and room for another helper, exactly one
 * such chore is queued.
 *
 * No offer goes unnoticed, because each side writes and then reads, all with seq_cst:
 *   forker: make the offer                            -> read the census, `calling` and `waiting`
 *   thief:  change one of those three, to say it looks no more -> read the seats */
#ifndef FORKJOIN_TEAM_H
#define FORKJOIN_TEAM_H

#include "forkjoin/seat.h"

/* A thread that meets this many fleeting offers in a row looks away for so long. Tiny forks then
 * wake nobody, and one that is not tiny waits about as long as a wake-up would have taken. */
enum { WEFT__MOST_FLEETING = 16 };
#define WEFT__LOOK_AWAY (100 * WEFT_MICROSECOND)

/* A call from outside that has ended by then was short. */
#define WEFT__SHORT_CALL (500 * WEFT_MICROSECOND)

typedef struct weft__team {
    weft__seat lobby; /* has no occupant: it holds the scopes of threads that have no seat */

    /* Read for every fork: */
    weft__attachment attachment;
    weft_executor *executor;     /* which owns the team; NULL in weft__lone_team */
    weft__crew *crew;            /* the same, if it is a fork-join pool */
    _Atomic(weft__seat *) seats; /* the newest first; written under the lock */
    _Atomic uint32_t width;      /* how many workers may help; a hint */
    _Atomic uint32_t enough;     /* offers at one seat to keep that many fed; a hint */
    int cpus;
    _Atomic int spares;       /* of a fork-join pool: one for each worker that is blocked */
    _Atomic bool calling;     /* a chore is queued, or none is to be sent */
    _Atomic uint32_t waiting; /* joiners that have nothing to do */

    alignas(WEFT__CACHE_LINE) _Atomic uint32_t helpers; /* chores that are running an offer */
    _Atomic uint64_t steals;

    alignas(WEFT__CACHE_LINE) weft__mutex lock;
    weft__link *vacant; /* under the lock */
} weft__team;

/* The executor's team, made on first use; NULL if there is no memory for it. */
weft__team *weft__team_of(weft_executor *ex);

/* That of the fork-join pool for which the calling thread is running a job as a worker, or NULL. */
weft__team *weft__my_pools_team(void);

/* A team with no executor, for when there is no memory: each caller does all of its own work. */
weft__team *weft__lone_team(void);

static inline weft__seat *weft__first_seat(const weft__team *team)
{
    return weft__load(&team->seats, seq_cst);
}

/* The seat after this one, going round, or NULL when that would be `start` again. */
static inline weft__seat *weft__next_seat(const weft__seat *seat, const weft__seat *start,
                                          const weft__team *team)
{
    weft__seat *next = seat->next ? seat->next : weft__first_seat(team);
    return next == start ? NULL : next;
}

/* ---- Sitting. A thread's seats form a stack, and weft__hints points into the innermost. */

extern WEFT__HIDDEN weft__fork_hints weft__no_hints;

static inline weft__seat *weft__my_seat(void)
{
    return weft__hints == &weft__no_hints ? NULL : weft__container(weft__hints, weft__seat, hints);
}

weft__seat *weft__sit_down(weft__team *team); /* NULL if there is no memory */
void weft__stand_up(weft__seat *seat);

/* Calls fn with a seat in that team as the thread's innermost. It cannot fail. */
int weft__call_seated(weft__team *team, weft_fn fn, void *arg);

/* Tells the inline calls, through the occupant's hints, what is on offer now. */
static inline void weft__refresh_hints(weft__seat *seat)
{
    uint32_t wanted = weft__load(&seat->team->enough, relaxed);
    bool enough = weft__offers_at(seat) >= wanted;
    weft__store(&seat->enough, enough, relaxed);
    weft__store(&seat->skipped, enough ? seat->evidence.trusted : NULL, relaxed);
    /* A thief may have cleared them just before. */
    if (enough && weft__offers_at(seat) < wanted) {
        weft__store(&seat->enough, false, relaxed);
        weft__store(&seat->skipped, NULL, relaxed);
    }
}

/* ---- Getting help. */

/* When an idle worker of a fork-join pool should come for the seat's offers, given how many others
 * are busy. A thread from outside needs a CPU too, and a short call is only slowed by a helper that
 * has none. So once the CPUs are taken, its work waits for more helpers until it proves long. */
static inline weft_ns weft__offers_due(const weft__seat *seat, int busy)
{
    return busy + 1 < seat->team->cpus ? WEFT__NOW : weft__load(&seat->crowded_until, relaxed);
}

/* Those that have said that they are blocked need no CPU. */
static inline int weft__busy_workers(const weft__team *team)
{
    uint64_t census = weft__load(&team->crew->census, seq_cst);
    return weft__busy(census) - weft__load(&team->spares, relaxed);
}

void weft__call_worker(const weft__seat *seat);
void weft__call_helper(weft__team *team);
void weft__nudge_joiners(const weft__group *group);

/* Follows every new offer at that seat. `group` is the nearest for which someone may be waiting. */
static inline void weft__advertise(weft__seat *seat, weft__team *team, const weft__group *group)
{
    if (weft__likely(team->crew)) {
        if (weft__load(&seat->ignored_until, seq_cst) == WEFT__NOW &&
            weft__needs_worker(team->crew, WEFT__NOW))
            weft__call_worker(seat);
    } else if (!weft__load(&team->calling, seq_cst)) {
        weft__call_helper(team);
    }
    if (weft__unlikely(weft__load(&team->waiting, seq_cst) != 0))
        weft__nudge_joiners(group);
}

/* ---- Helping, for a thread that has a seat. */

/* weft__steal_from, by a thread that first leaves the victim's CPU if it finds itself there. */
weft__offer *weft__rob(weft__seat *victim, const weft__group *within, bool *fleeting);

/* Runs an offer that this thread has taken. After that its group may be gone. */
int weft__run_offer(void *offer);

/* Returns the group's outcome once it has finished. Meanwhile it runs what it finds on `shelf`,
 * which may be NULL, and steals offers within the group. Those would have run on this stack had
 * there been no thief, so helping needs no more stack than serial code does. */
int weft__await_group(weft__seat *seat, weft__group *group, weft__shelf *shelf);

#endif
