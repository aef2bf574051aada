/* A seat: where one thread puts out work for others to steal.
 *
 * An offer is a piece of work that any thread may run. A group is a set of offers that one thread
 * waits for: the second half of a join, or the children of a scope. Groups form a tree, in which a
 * group's parent is the one whose offer was running when it was made.
 *
 * A seat holds offers in two ways. Those of joins form a list that runs through its occupant's
 * stack, so it is never full and allocates nothing. The occupant pushes and pops the newest with no
 * lock; thieves take the oldest under the seat's lock. Those of scopes lie on shelves, one for each
 * scope, and anyone adds or takes them under that lock.
 *
 * The last join is never taken twice, because each side writes and then reads, all with seq_cst:
 *   occupant: lower `pushed`  -> read `claimed`
 *   thief:    raise `claimed` -> read `pushed`
 * A thief that sees the clash backs off. An occupant that sees it takes the lock to learn who won.
 * So a thief may look at an offer that it has claimed, and at the groups above it, and put it back.
 *
 * An era is the time for which a seat has something on offer. Many are over sooner than a steal
 * would be, and their offers are called fleeting. So a thief first waits to see that an era lasts.
 */
#ifndef FORKJOIN_SEAT_H
#define FORKJOIN_SEAT_H

#include <weft/forkjoin.h>

#include "executor/os/placement.h"
#include "forkjoin/deque.h"

/* How far up the tree anyone looks for a group. Work that is further away is left to others. */
enum { WEFT__MOST_ANCESTORS = 64 };

typedef struct weft__group {
    struct weft__group *parent;  /* which outlives it; may be NULL */
    _Atomic uint32_t unfinished; /* offers; once this is 0 the group may be freed */
    _Atomic int outcome;         /* the first failure */
} weft__group;

typedef struct {
    weft__link link; /* on a shelf, or among the joins, where `next` is the newer neighbour */
    weft__group *group;
    weft_fn fn;
    void *arg;
} weft__offer;

typedef struct weft__seat weft__seat;

/* The children of a scope that have not been taken. All is under the seat's lock. A shelf is in
 * that seat's list exactly while it holds an offer. */
typedef struct {
    weft__group group;
    weft__seat *seat;
    weft__link link;
    weft__link *offers;
} weft__shelf;

/* An offer on a shelf, which stands for `count` children. */
typedef struct {
    weft__offer offer;
    uint32_t count;
} weft__bundle;

/* How join.c decides that a kind of join is too small to be worth offering. */
typedef struct {
    weft_fn trusted;         /* the kind that the running code may skip, or NULL */
    uint64_t leaves;         /* how many joins have finished their first half */
    weft_fn proved;          /* the kind of the latest window of leaves that proved tiny... */
    uint64_t proof_start;    /* ...and `leaves` when that window began */
    weft_fn window_kind;     /* the kind that the present window is timing... */
    uint32_t window_matches; /* ...and how many of its leaves were of that kind */
    weft_ns window_start;
} weft__evidence;

/* What loop.c has learnt about a loop. */
enum { WEFT__LOOP_MEMOS = 16 };
typedef struct {
    uint32_t key;      /* made from its function and its length */
    uint32_t duration; /* of its last call, in nanoseconds */
    int lead;          /* how far past the middle its first cut is */
} weft__loop_memo;

/* A call by a thread that is no worker: see crowding.h. All are hints. */
typedef struct {
    _Atomic weft_ns start;
    _Atomic bool computes;    /* a loop or a sort, whose parts are not expected to block */
    _Atomic uint32_t helpers; /* workers that are running its offers */
} weft__guest_call;

struct weft__seat {
    /* Set by the occupant and cleared by thieves. Relaxed: a stale hint costs only speed. */
    alignas(WEFT__CACHE_LINE) union {
        weft__fork_hints hints; /* as the public header sees the next two */
        struct {
            _Atomic(weft_fn) skipped;
            _Atomic bool enough;
        };
    };

    /* The occupant's own: */
    struct weft__team *team;
    weft__seat *outer;    /* the seat that it had before this one, or NULL */
    weft__group *running; /* the group of the innermost offer that it is running, or NULL */
    weft__link *newest;   /* join, or `last_stolen` */
    weft__evidence evidence;
    int thief_lag; /* 1 if it had to wait for its latest join that was stolen, and -1 if not */
    weft__loop_memo loops[WEFT__LOOP_MEMOS];

    /* Its team's: */
    weft__link vacancy;   /* while there is no occupant; under the team's lock */
    weft__seat *previous; /* in the row; under that lock */
    weft__seat *older;    /* the seat that was made before it */

    /* What thieves poll. The joins on offer are those numbered from `stolen` up to `pushed`. */
    alignas(WEFT__CACHE_LINE) _Atomic uint32_t pushed;
    _Atomic uint32_t stolen, claimed; /* written under the lock; equal while it is free */
    _Atomic uint32_t shelved;         /* children on all shelves; written under the lock */
    _Atomic uint32_t era;             /* changes when an empty seat gets an offer */
    _Atomic uint32_t lasting_era;     /* one that a thief has seen last for a while */
    _Atomic int cpu;                  /* on which the era began */
    weft__mutex lock;
    _Atomic weft_ns ignored_until; /* by idle workers; WEFT__NOW if it is not */
    weft__link *last_stolen;       /* or `origin`; under the lock */
    weft__link *shelves;           /* oldest first; under the lock */
    _Atomic(weft__seat *) next;    /* in its team's row; written under the team's lock */

    alignas(WEFT__CACHE_LINE) weft__deque tasks; /* used only by a fork-join pool's workers */
    _Atomic uint32_t ignored_era;                /* when `ignored_until` was set */
    _Atomic(weft__guest_call *) serves;          /* the call that its offers are part of, or NULL */
    weft__link origin;                           /* stands before the oldest join */

    alignas(WEFT__CACHE_LINE) weft__guest_call call; /* the latest that was made at this seat */
};

void weft__seat_init(weft__seat *seat, struct weft__team *team);

/* How many joins and children are on offer. */
static inline uint32_t weft__offers_at(const weft__seat *seat)
{
    uint32_t stolen = weft__load(&seat->stolen, seq_cst);
    uint32_t pushed = weft__load(&seat->pushed, seq_cst);
    return (pushed > stolen ? pushed - stolen : 0) + weft__load(&seat->shelved, seq_cst);
}

/* Goes before each new offer. */
static inline void weft__note_new_offer(weft__seat *seat)
{
    if (weft__offers_at(seat) != 0)
        return;
    weft__bump(&seat->era, 1, relaxed);
    weft__store(&seat->cpu, weft__current_cpu(), relaxed);
}

/* ---- For the occupant. */

static inline void weft__push_join(weft__seat *seat, weft__offer *join)
{
    weft__note_new_offer(seat);
    join->link.previous = seat->newest;
    seat->newest->next = &join->link;
    seat->newest = &join->link;
    weft__store(&seat->pushed, weft__load(&seat->pushed, relaxed) + 1, seq_cst);
}

/* After a pop that met a thief's claim: whether the join is still the occupant's. */
bool weft__settle_clash(weft__seat *seat);

/* Takes back the newest join. False: it has been stolen. */
static inline bool weft__pop_join(weft__seat *seat)
{
    uint32_t remaining = weft__load(&seat->pushed, relaxed) - 1;
    seat->newest = seat->newest->previous;
    weft__store(&seat->pushed, remaining, seq_cst);
    return weft__likely(weft__load(&seat->claimed, seq_cst) <= remaining) ||
           weft__settle_clash(seat);
}

/* ---- For anyone. */

void weft__shelve_locked(weft__shelf *shelf, weft__bundle *empty, bool at_front);
void weft__count_child_locked(weft__shelf *shelf, weft__bundle *bundle);
weft__offer *weft__take_from_shelf(weft__shelf *shelf); /* NULL if it is empty */

/* Lets thieves take the present era to be lasting. False: they did already. */
bool weft__presume_lasting(weft__seat *seat);

/* Takes the seat's oldest offer that belongs to `within` or to a group below it; NULL means any
 * group. Gives NULL if there is none, and also sets `*fleeting` if that is why. */
weft__offer *weft__steal_from(weft__seat *seat, const weft__group *within, bool *fleeting);

/* Keeps an outcome that is not 0, unless an earlier one has been kept. */
static inline void weft__keep_first_failure(_Atomic int *first_failure, int outcome)
{
    int none = 0;
    if (weft__unlikely(outcome != 0))
        weft__compare_exchange(first_failure, &none, outcome, acq_rel);
}

#endif
