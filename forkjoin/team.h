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
 *   forker: make the offer -> read the census, `engaged`, `calling`, `waiting`
 *   thief:  change one of those, to say it looks no more -> read the seats */
#ifndef FORKJOIN_TEAM_H
#define FORKJOIN_TEAM_H

#include "forkjoin/seat.h"

/* A thread that meets this many fleeting offers in a row looks away for so long. Tiny forks then
 * wake nobody, and one that is not tiny waits about as long as a wake-up would have taken. */
enum { WEFT__MOST_FLEETING = 16 };
#define WEFT__LOOK_AWAY (100 * WEFT_MICROSECOND)

/* How long a call from outside waits for a helper that has no CPU: see weft__offers_due. */
#define WEFT__SHORT_CALL (500 * WEFT_MICROSECOND)
#define WEFT__LONG_CALL (250 * WEFT_MILLISECOND)

typedef struct weft__team {
    weft__seat lobby; /* has no occupant: it holds the scopes of threads that have no seat */

    /* Read for every fork: */
    weft__attachment attachment;
    weft_executor *executor;     /* which owns the team; NULL in weft__lone_team */
    weft__crew *crew;            /* the same, if it is a fork-join pool */
    _Atomic(weft__seat *) seats; /* the newest first; written under the lock */
    _Atomic uint32_t width;      /* how many workers may help; a hint */
    _Atomic uint32_t enough;     /* offers at one seat to keep that many fed; a hint */
    _Atomic int cpus;            /* 0 until it matters; then not counted again */
    _Atomic int spares;          /* of a fork-join pool: one for each worker that is blocked */
    _Atomic bool calling;        /* a chore is queued, or none is to be sent */
    _Atomic uint32_t waiting;    /* joiners that have nothing to do */

    /* Workers that are running an offer, or napping in place of one. In a fork-join pool: those
     * whose last look found a job of any kind, until a stolen offer ends or a look finds none. */
    alignas(WEFT__CACHE_LINE) _Atomic uint32_t engaged;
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

/* Into how many shares work is cut. The caller makes a second, beside a lone worker. */
static inline size_t weft__ways_to_share(const weft__team *team)
{
    size_t workers = weft__load(&team->width, relaxed);
    return workers > 2 ? workers : 2;
}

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

static inline bool weft__is_seated_in(const weft__team *team)
{
    return weft__my_seat() && weft__my_seat()->team == team;
}

weft__seat *weft__sit_down(weft__team *team); /* NULL if there is no memory */
void weft__stand_up(weft__seat *seat);
void weft__set_out_seat(weft__team *team); /* for a later sitter, if there is memory */

/* Calls fn with a seat in that team as the thread's innermost. It cannot fail.
 * `computes`: see weft__guest_call. */
int weft__call_seated(weft__team *team, weft_fn fn, void *arg, bool computes);

/* A worker that has stolen an offer counts as a helper of its call, which may be NULL, from the
 * first of these until the second has run it. The second also counts it out of `engaged`. */
weft__guest_call *weft__enlist_as_helper(const weft__seat *victim);
void weft__run_as_helper(weft__team *team, weft__offer *offer, weft__guest_call *call);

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

/* Whether the call computes, on as many threads as the executor has workers, its own included. Any
 * worker that has said that it is blocked may be one of its helpers, so it counts against them. */
static inline bool weft__is_fully_helped(const weft__guest_call *call, const weft__team *team)
{
    if (!call)
        return false;
    int helpers = (int)weft__load(&call->helpers, seq_cst) - weft__load(&team->spares, relaxed);
    return helpers > 0 && helpers + 1 >= (int)weft__load(&team->width, relaxed) &&
           weft__load(&call->computes, relaxed);
}

/* When an idle worker of a fork-join pool should come for the seat's offers, given how many others
 * are busy. A helper that has no CPU only slows a call, unless someone is blocked without having
 * said so. So once the CPUs are taken, a call from outside gets no more until it has lasted a
 * while, and a long while if it is fully helped. */
static inline weft_ns weft__offers_due(const weft__seat *seat, int busy)
{
    const weft__guest_call *call = busy + 1 < weft__load(&seat->team->cpus, relaxed)
                                       ? NULL
                                       : weft__load(&seat->serves, acquire);
    if (!call)
        return WEFT__NOW;
    return weft__load(&call->start, relaxed) +
           (weft__is_fully_helped(call, seat->team) ? WEFT__LONG_CALL : WEFT__SHORT_CALL);
}

/* A fork-join pool's busy workers, less those that have said that they are blocked. */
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

/* The same, and a success counts in the team's `steals`. */
weft__offer *weft__rob_and_count(weft__seat *victim, const weft__group *within, bool *fleeting);

/* Runs an offer that this thread has taken. After that its group may be gone. */
int weft__run_offer(void *offer);

/* Returns the group's outcome once it has finished. Meanwhile it runs what it finds on `shelf`,
 * which may be NULL, and steals offers within the group. Those would have run on this stack had
 * there been no thief, so helping needs no more stack than serial code does. */
int weft__await_group(weft__seat *seat, weft__group *group, weft__shelf *shelf);

#endif
