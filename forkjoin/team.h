/* A team: the seats of all the threads that fork on one executor.
 *
 * A fork-join pool's worker keeps a seat for life. Any other thread borrows one for the length of a
 * call. Seats are reused and never freed before their team, so thieves walk them with no lock.
 *
 * What they walk is the row, which ends at the lobby. All but a few vacant seats are taken out of
 * it and stored, so that a crowd slows nobody once it has gone. A stored seat still leads to those
 * that were behind it, and comes back at the front. So a thief that is at it may meet some seats
 * twice, but misses none. */
#ifndef FORKJOIN_TEAM_H
#define FORKJOIN_TEAM_H

#include "forkjoin/seat.h"

typedef struct weft__team {
    weft__seat lobby; /* has no occupant: it holds the scopes of threads that have no seat */

    /* Read for every fork: */
    weft__attachment attachment;
    weft_executor *executor;   /* which owns the team; NULL in weft__lone_team */
    weft__crew *crew;          /* the same, if it is a fork-join pool */
    _Atomic(weft__seat *) row; /* its front; written under the lock */
    _Atomic uint32_t width;    /* how many workers may help; a hint */
    _Atomic uint32_t enough;   /* offers at one seat to keep that many fed; a hint */
    _Atomic int cpus;          /* 0 until weft__cpus_of has counted them */
    _Atomic int spares;        /* of a fork-join pool: one for each worker that is blocked */
    _Atomic bool calling;      /* a chore is queued, or none is to be: see recruit.h */
    _Atomic uint32_t waiting;  /* joiners that have nothing to do */

    /* A plain executor's workers that are running an offer, or napping in place of one. */
    alignas(WEFT__CACHE_LINE) _Atomic uint32_t engaged;
    _Atomic uint64_t steals;

    alignas(WEFT__CACHE_LINE) weft__mutex lock;
    /* Under the lock: */
    weft__link *vacant, *stored;  /* in the row and out of it; the latest first */
    int vacancies;                /* in the row */
    _Atomic(weft__seat *) newest; /* of all; also read without the lock */
} weft__team;

/* The executor's team, made on first use; NULL if there is no memory for it. */
weft__team *weft__team_of(weft_executor *ex);

/* A team with no executor, for when there is no memory: each caller does all of its own work. */
weft__team *weft__lone_team(void);

int weft__cpus_of(weft__team *team);

/* A fork-join pool's busy workers, less those that have said that they are blocked. */
static inline int weft__busy_workers(const weft__team *team)
{
    uint64_t census = weft__load(&team->crew->census, seq_cst);
    return weft__busy(census) - weft__load(&team->spares, relaxed);
}

/* Into how many shares work is cut. The caller makes a second, beside a lone worker. */
static inline size_t weft__ways_to_share(const weft__team *team)
{
    size_t workers = weft__load(&team->width, relaxed);
    return workers > 2 ? workers : 2;
}

static inline weft__seat *weft__first_seat(const weft__team *team)
{
    return weft__load(&team->row, seq_cst);
}

static inline weft__seat *weft__next_seat(const weft__seat *seat)
{
    return weft__load(&seat->next, seq_cst);
}

/* ---- Sitting. A thread's seats form a stack, and weft__hints points into the innermost. */

WEFT__HIDDEN extern weft__fork_hints weft__no_hints;

static inline weft__seat *weft__my_seat(void)
{
    return weft__hints == &weft__no_hints ? nullptr
                                          : weft__container(weft__hints, weft__seat, hints);
}

static inline bool weft__is_seated_in(const weft__team *team)
{
    return weft__my_seat() && weft__my_seat()->team == team;
}

weft__seat *weft__sit_down(weft__team *team); /* NULL if there is no memory */
void weft__stand_up(weft__seat *seat);
void weft__set_out_seat(weft__team *team); /* for a later sitter, if there is memory */

/* Stores the seats that had to stay in the row when they were left, for the tasks in their deques.
 */
void weft__store_seats(weft__team *team);

/* Calls fn with a seat in that team as the thread's innermost, borrowing one if need be. It cannot
 * fail. */
int weft__call_seated(weft__team *team, weft_fn fn, void *arg);

/* Tells the inline calls, through the occupant's hints, what is on offer now. */
static inline void weft__refresh_hints(weft__seat *seat)
{
    uint32_t wanted = weft__load(&seat->team->enough, relaxed);
    bool enough = weft__offers_at(seat) >= wanted;
    weft__store(&seat->enough, enough, relaxed);
    weft__store(&seat->skipped, enough ? seat->evidence.trusted : nullptr, relaxed);
    /* A thief may have cleared them just before. */
    if (enough && weft__offers_at(seat) < wanted) {
        weft__store(&seat->enough, false, relaxed);
        weft__store(&seat->skipped, nullptr, relaxed);
    }
}

#endif
