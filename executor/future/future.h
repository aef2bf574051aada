/* What a future is made of, and how to read one. Timers, stages and promises are futures with a
 * little more attached.
 *
 * Its state (state.h) and its reference counts (holds.h) share one word, so that a step and its
 * consequences are one atomic operation. */
#ifndef WEFT_FUTURE_FUTURE_H
#define WEFT_FUTURE_FUTURE_H

#include <weft/future.h>

#include "executor/error.h"
#include "executor/future/keeper.h"
#include "executor/job.h"
#include "executor/os/process.h"
#include "executor/sync/list.h"

/* ---- The word, from its lowest bit up. */

/* The state. REASON is the error that cancelled it, less WEFT_INVALID; or 0. */
constexpr uint64_t WEFT__STARTED = 1 << 0;
constexpr uint64_t WEFT__SETTLED = 1 << 1;
constexpr uint64_t WEFT__LOCKED = 1 << 2;
constexpr uint64_t WEFT__INTERRUPTED = 1 << 3;
constexpr uint64_t WEFT__LISTENED = 1 << 4; /* `listeners` is not empty, or is about not to be */
constexpr uint64_t WEFT__POSTED = 1 << 5;   /* follow-on work that has gone to its executor */
constexpr uint64_t WEFT__SEALED = 1 << 6;   /* its only listener cannot be removed any more */
constexpr uint64_t WEFT__EARLY = 1 << 7;    /* has had an early listener (listener.h) */
constexpr int WEFT__REASON_SHIFT = 8;
constexpr uint64_t WEFT__REASON = 15 << WEFT__REASON_SHIFT;

/* What it was made with. */
constexpr uint64_t WEFT__RICH = 1 << 12;     /* is a weft__rich_future with a `kind` */
constexpr uint64_t WEFT__DETAILED = 1 << 13; /* is a weft__rich_future with `release` and `name` */
#define WEFT__OWN_FLAG(n) (UINT64_C(1) << (14 + (n))) /* two, for the kind's own use */

/* What keeps it. RELEASES: it has a release callback, which has yet to run or to return. */
constexpr uint64_t WEFT__RELEASES = 1 << 16;
constexpr uint64_t WEFT__PIN = 1 << 17;
constexpr uint64_t WEFT__HOLD = UINT64_C(1) << 33;

struct weft_future {
    _Atomic uint64_t word;
    union {
        int outcome; /* written by whoever started it, and published by SETTLED */
        struct {     /* until then, and written before its job is offered or published: */
            uint32_t marked : 1; /* for a work source that uses both `place` and `mark` */
            uint32_t stamp : 31; /* see monitor/stamp.h */
        };
    };
    uint32_t generation;
    weft_fn fn;
    void *arg;
    /* Where it is queued and counted; NULL if it is no task. While the future is unsettled that
     * executor cannot terminate, so it may be retained under LOCKED. */
    weft_executor *executor;
    _Atomic(weft__link *) listeners; /* NULL unless LISTENED */
    union { /* for the work source to find it by, under that source's lock; else for its kind */
        void *place;
        uint64_t mark;
    };
};

struct weft__choice;

/* What sets a kind of future apart. Any member may be NULL or false. No lock is held in a call. */
typedef struct weft__future_kind {
    /* A cancel has succeeded; the future is pinned. `settled`: it had not started, and its
     * listeners are about to fire. */
    void (*cancelled)(weft_future *future, bool settled);
    /* Its task has run. True: the kind has rewound it, and keeps the job's pin. */
    bool (*run_again)(weft_future *future, int outcome);
    /* Stands in for running it out of turn, for a thread that waits without limit. */
    int (*help)(weft_future *future, weft_ns *retry_at);
    /* Called under LOCKED while it is pending: an unsettled future that it waits for, or NULL. */
    weft_future *(*blocker)(weft_future *future);
    /* For one that any of several futures would settle: gives them (help.h). A look at such futures
     * has a number, and gets none the second time that it asks. */
    void (*choose)(weft_future *future, uint64_t look, struct weft__choice *choice);
    void (*destroy)(weft_future *future); /* frees it; without this it is a block from the stock */
    bool settled_by_hand;                 /* cancelling fixes its outcome, but does not settle it */
    bool timed;                           /* no rejection policy may run it early */
} weft__future_kind;

/* A timed future with this flag has every failure reported. */
constexpr uint64_t WEFT__PERIODIC = WEFT__OWN_FLAG(0);

/* A future with more attached. To save memory, each has only as much of this as it needs: up to
 * `kind` (WEFT__SHORT_SIZE), up to `name` (WEFT__DETAILED_SIZE), or all of it. */
typedef struct {
    weft_future future;
    union {
        const weft__future_kind *kind; /* if RICH, and not kept */
        int task_priority;             /* otherwise it is an ordinary task */
    };
    void (*release)(void *arg);
    union {
        const char *name;
        weft_future *next_unreleased; /* once it has ended, if its release is put off */
    };
    int priority; /* of a timer */
} weft__rich_future;

enum {
    WEFT__SHORT_SIZE = offsetof(weft__rich_future, release),
    WEFT__DETAILED_SIZE = offsetof(weft__rich_future, priority),
};

WEFT__HIDDEN extern const weft__future_kind weft__task_kind; /* nothing is special */

/* ---- Reading one. */

static inline weft__rich_future *weft__rich(weft_future *future)
{
    return weft__container(future, weft__rich_future, future);
}

static inline const weft__future_kind *weft__kind_of(weft_future *future, uint64_t word)
{
    if (!(word & WEFT__RICH))
        return &weft__task_kind;
    return weft__is_kept(future) ? weft__keeper_of(future)->rest->kind : weft__rich(future)->kind;
}

/* Whether it was made before a fork(), in the parent. */
static inline bool weft__is_inherited(const weft_future *future)
{
    return (weft__unlikely(weft__is_kept(future)) ? weft__keeper_of(future)->generation
                                                  : future->generation) != weft__generation;
}

static inline uint64_t weft__word_of(const weft_future *future)
{
    return weft__load(&future->word, seq_cst);
}

static inline bool weft__is_settled(const weft_future *future)
{
    return weft__word_of(future) & WEFT__SETTLED;
}

/* The error that cancelled it, or 0. */
static inline int weft__reason_in(uint64_t word)
{
    return word & WEFT__REASON ? WEFT_INVALID + (int)((word & WEFT__REASON) >> WEFT__REASON_SHIFT)
                               : 0;
}

/* Of a future that the caller has seen settled. */
static inline int weft__outcome_of(const weft_future *future)
{
    int reason = weft__reason_in(weft__load(&future->word, relaxed));
    return reason ? reason : future->outcome;
}

/* 0, or the refusal for a NULL or inherited handle. Until then its word may be out of date. */
static inline int weft__check_future(const weft_future *future, const char *field)
{
    if (weft__unlikely(!future)) {
        weft__refuse_null(field);
        return WEFT_INVALID;
    }
    if (weft__unlikely(weft__is_inherited(future)))
        return weft__refuse(WEFT_FORKED);
    weft__wake_if_kept(future);
    return 0;
}

/* The task of a call or of a future, as its user gave it. */
weft_task weft__task_of(const weft__job *job);

#endif
