/* The future. Timers, stages and promises are futures with a little more attached.
 *
 *   pending --start--> started --settle--> settled       rewind: started -> pending, for timers
 *      \-----------------cancel-------------/
 *
 * Whoever moves a future out of pending is the one that settles it. Cancelling a started future
 * only records a reason, which then stands in for its outcome.
 *
 * A hold is a user's reference, or that of something which will look at the outcome. A pin only
 * keeps the memory. The future has ended once it is settled and has no hold: its release callback
 * runs then, and it is freed when it has no pin either. Nobody takes a hold on an ended future.
 * All of this is one word, so that a step and its consequences are one atomic operation.
 *
 * Whoever finds that its own count is the only one is alone with the future: nobody else may look
 * at it or take a count, so plain stores will do.
 *
 * LOCKED is a spin lock for a few instructions. It guards `listeners`, and keeps the state from
 * changing. It is taken after any other lock, and none is waited for under it. */
#ifndef WEFT_FUTURE_FUTURE_H
#define WEFT_FUTURE_FUTURE_H

#include <weft/future.h>

#include "executor/error.h"
#include "executor/future/keeper.h"
#include "executor/future/stock.h"
#include "executor/job.h"
#include "executor/os/memory.h"
#include "executor/os/process.h"
#include "executor/sync/list.h"
#include "executor/sync/watch.h"

/* ---- The word: flags, then the reason, the pins and the holds. */
#define WEFT__STARTED (UINT64_C(1) << 0)
#define WEFT__SETTLED (UINT64_C(1) << 1)
#define WEFT__LOCKED (UINT64_C(1) << 2)
#define WEFT__INTERRUPTED (UINT64_C(1) << 3)
#define WEFT__LISTENED (UINT64_C(1) << 4) /* `listeners` is not empty, or is about not to be */
#define WEFT__POSTED (UINT64_C(1) << 5)   /* follow-on work that has gone to its executor */
#define WEFT__RICH (UINT64_C(1) << 6)     /* is a weft__rich_future with a `kind` */
#define WEFT__RELEASES (UINT64_C(1) << 7) /* has a release callback, and a pin until it has run */
#define WEFT__REASON_SHIFT 8              /* the error that cancelled it, less WEFT_INVALID; or 0 */
#define WEFT__REASON (UINT64_C(15) << WEFT__REASON_SHIFT)
#define WEFT__DETAILED (UINT64_C(1) << 12) /* is a weft__rich_future with `release` and `name` */
#define WEFT__SEALED (UINT64_C(1) << 13)   /* is a started link (stage.c), whose listener stays */
#define WEFT__OWN_FLAG(n) (UINT64_C(1) << (14 + (n))) /* two, for the kind's own use */
#define WEFT__PIN (UINT64_C(1) << 16)
#define WEFT__HOLD (UINT64_C(1) << 32)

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
    union { /* for the work source to find it by, under that source's lock */
        void *place;
        uint64_t mark;
    };
};

/* What sets a kind of future apart. Any member may be NULL or false. No lock is held in a call. */
typedef struct {
    /* A cancel has succeeded; the future is pinned. `settled`: it had not started, and its
     * listeners are about to fire. */
    void (*cancelled)(weft_future *future, bool settled);
    /* Its task has run. True: the kind has rewound it, and keeps the job's pin. */
    bool (*run_again)(weft_future *future, int outcome);
    /* Stands in for running it out of turn, for a thread that waits without limit. */
    int (*help)(weft_future *future, weft_ns *retry_at);
    /* Called under LOCKED while it is pending: an unsettled future that it waits for, or NULL. */
    weft_future *(*blocker)(weft_future *future);
    void (*destroy)(weft_future *future); /* frees it; without this it is a block from the stock */
    bool settled_by_hand;                 /* cancelling fixes its outcome, but does not settle it */
    bool timed;                           /* no rejection policy may run it early */
    bool periodic;                        /* every failure is reported */
} weft__future_kind;

/* A future has only as much of this as it needs. */
typedef struct {
    weft_future future;
    union {
        const weft__future_kind *kind; /* if RICH */
        int task_priority;             /* otherwise it is an ordinary task */
    };
    void (*release)(void *arg);
    union {
        const char *name;
        weft_future *next_unreleased; /* once it has ended, if its release is put off */
    };
    int priority;   /* of a timer */
    uint32_t extra; /* for the kind's own use */
} weft__rich_future;

enum {
    WEFT__SHORT_SIZE = offsetof(weft__rich_future, release),
    WEFT__DETAILED_SIZE = offsetof(weft__rich_future, priority),
};

/* ---- Making one. `counts` is so many WEFT__HOLD plus so many WEFT__PIN. */

static inline void weft__future_init(weft_future *future, weft_executor *executor, weft_fn fn,
                                     void *arg, uint64_t counts)
{
    atomic_init(&future->word, counts);
    future->outcome = 0;
    future->generation = weft__generation;
    future->fn = fn;
    future->arg = arg;
    future->executor = executor;
    atomic_init(&future->listeners, NULL);
    future->place = NULL;
}

/* Writes WEFT__DETAILED_SIZE bytes, but for `kind`. */
static inline void weft__detailed_future_init(weft__rich_future *rich, weft_executor *executor,
                                              const weft_task *task, uint64_t counts)
{
    counts += WEFT__DETAILED + (task->release ? WEFT__RELEASES + WEFT__PIN : 0);
    rich->release = task->release;
    rich->name = task->name;
    weft__future_init(&rich->future, executor, task->fn, task->arg, counts);
}

static inline void weft__rich_future_init(weft__rich_future *rich, const weft__future_kind *kind,
                                          weft_executor *executor, const weft_task *task,
                                          uint64_t counts)
{
    weft__detailed_future_init(rich, executor, task, counts + WEFT__RICH);
    rich->kind = kind;
    rich->priority = task->priority;
    rich->extra = 0;
}

static inline bool weft__is_bare(const weft_task *task)
{
    return !task->release && !task->name && task->priority == 0;
}

/* As weft__rich_future_init, but a bare task needs only WEFT__SHORT_SIZE bytes. */
static inline void weft__short_future_init(weft__rich_future *rich, const weft__future_kind *kind,
                                           weft_executor *executor, const weft_task *task,
                                           uint64_t counts)
{
    if (weft__is_bare(task)) {
        weft__future_init(&rich->future, executor, task->fn, task->arg, counts + WEFT__RICH);
        rich->kind = kind;
    } else {
        weft__rich_future_init(rich, kind, executor, task, counts);
    }
}

/* For one that is no task. It needs WEFT__DETAILED_SIZE with a release, else WEFT__SHORT_SIZE. */
static inline void weft__derived_future_init(weft__rich_future *rich, const weft__future_kind *kind,
                                             const weft_task *task, uint64_t counts)
{
    if (task->release)
        weft__detailed_future_init(rich, NULL, task, counts + WEFT__RICH);
    else
        weft__future_init(&rich->future, NULL, task->fn, task->arg, counts + WEFT__RICH);
    rich->kind = kind;
}

extern WEFT__HIDDEN const weft__future_kind weft__task_kind; /* nothing is special */

/* ---- Reading one. */

static inline weft__rich_future *weft__rich(weft_future *future)
{
    return weft__container(future, weft__rich_future, future);
}

static inline const weft__future_kind *weft__kind_of(weft_future *future, uint64_t word)
{
    return word & WEFT__RICH ? weft__rich(future)->kind : &weft__task_kind;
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
    if (weft__unlikely(future->generation != weft__generation))
        return weft__refuse(WEFT_FORKED);
    weft__wake_if_kept(future);
    return 0;
}

/* The task of a call or of a future, as its user gave it. */
weft_task weft__task_of(const weft__job *job);

/* ---- Holds and pins. */

static inline bool weft__has_ended(uint64_t word)
{
    return (word & WEFT__SETTLED) && word < WEFT__HOLD;
}

/* Whether an unended future has no count but the caller's one hold or pin. */
static inline bool weft__is_alone_with(uint64_t word, uint64_t count)
{
    return word - count - (word & WEFT__RELEASES) * (WEFT__PIN / WEFT__RELEASES) < WEFT__PIN;
}

/* Frees a future that has no count left, or that was refused before anyone else had seen it. */
static inline void weft__future_free(weft_future *future, uint64_t word)
{
    if ((word & WEFT__RICH) && weft__rich(future)->kind->destroy)
        weft__rich(future)->kind->destroy(future);
    else if (word & WEFT__DETAILED)
        weft__give_block(future, WEFT__DETAILED_SIZE);
    else
        weft__give_block(future, word & WEFT__RICH ? WEFT__SHORT_SIZE : sizeof *future);
}

/* A user's callback may settle or release another future, whose callback does the same. Beyond
 * this depth the work is left for an outer call to finish, so the stack stays short. */
enum { WEFT__DEEPEST_NESTING = 8 };

/* Runs the release callback of a future that has just ended, and gives up its pin. */
void weft__run_release(weft_future *future);

/* Ends a future that the caller is alone with. `after` is its word, without the caller's count. */
static inline void weft__future_end_alone(weft_future *future, uint64_t after)
{
    if (after & WEFT__RELEASES) {
        weft__store(&future->word, after, relaxed);
        weft__run_release(future);
    } else {
        weft__future_free(future, after);
    }
}

/* Releases or frees a future whose word has just gone from `before` to an ended `after`. */
void weft__future_end(weft_future *future, uint64_t before, uint64_t after);

static inline void weft__future_keep(weft_future *future, uint64_t counts)
{
    weft__fetch_add(&future->word, counts, relaxed);
}

/* This may free the future. Giving up a hold may run its release callback; a pin never does. */
static inline void weft__future_let_go(weft_future *future, uint64_t counts)
{
    uint64_t before = weft__fetch_sub(&future->word, counts, seq_cst);
    uint64_t after = before - counts;
    if (weft__unlikely(weft__has_ended(after)))
        weft__future_end(future, before, after);
}

/* Gives up pins on a settled future. True: they were the last, and the caller frees it. */
static inline bool weft__future_unpin_last(weft_future *future, uint64_t pins)
{
    return weft__load(&future->word, acquire) < pins + WEFT__PIN ||
           weft__fetch_sub(&future->word, pins, acq_rel) < pins + WEFT__PIN;
}

/* Gives up a hold that is likely to be the last, which then takes no atomic operation. */
static inline void weft__future_release(weft_future *future)
{
    uint64_t word = weft__load(&future->word, acquire);
    if ((word & WEFT__SETTLED) && weft__is_alone_with(word, WEFT__HOLD))
        weft__future_end_alone(future, word - WEFT__HOLD);
    else
        weft__future_let_go(future, WEFT__HOLD);
}

/* ---- Changing state. The caller has a hold or a pin, unless it started the future. */

/* Waits until LOCKED is clear, and returns the word. */
uint64_t weft__future_await_unlocked(weft_future *future);

static inline uint64_t weft__unlocked_word(weft_future *future, uint64_t word)
{
    return weft__unlikely(word & WEFT__LOCKED) ? weft__future_await_unlocked(future) : word;
}

/* Returns the word as it was. */
static inline uint64_t weft__future_lock(weft_future *future)
{
    uint64_t word = weft__load(&future->word, relaxed);
    do
        word = weft__unlocked_word(future, word);
    while (!weft__compare_exchange(&future->word, &word, word | WEFT__LOCKED, acquire));
    return word;
}

/* Adds `change` in the same step, and returns the word as it was. */
static inline uint64_t weft__future_unlock(weft_future *future, uint64_t change)
{
    return weft__fetch_add(&future->word, change - WEFT__LOCKED, seq_cst);
}

/* False: it has been cancelled, or someone else has started it. */
static inline bool weft__future_start(weft_future *future)
{
    uint64_t word = weft__word_of(future);
    do {
        word = weft__unlocked_word(future, word);
        if (word & (WEFT__STARTED | WEFT__SETTLED))
            return false;
    } while (!weft__compare_exchange(&future->word, &word, word | WEFT__STARTED, acq_rel));
    return true;
}

/* The same, for a caller that shares its pin with no other thread. */
static inline bool weft__future_start_pinned(weft_future *future)
{
    uint64_t word = weft__load(&future->word, acquire);
    if (!weft__is_alone_with(word, WEFT__PIN) || (word & (WEFT__STARTED | WEFT__SETTLED)))
        return weft__future_start(future);
    weft__store(&future->word, word | WEFT__STARTED, relaxed);
    return true;
}

/* Makes a started future pending again. False: it has been cancelled, so settle it. */
bool weft__future_rewind(weft_future *future);

/* Waits for a first listener that has set LISTENED to store itself. */
weft__link *weft__await_listeners(weft_future *future);

/* For whoever has just locked or settled the future, and found that word. */
static inline weft__link *weft__listeners_of(weft_future *future, uint64_t word)
{
    if (!(word & WEFT__LISTENED))
        return NULL;
    weft__link *listeners = weft__load(&future->listeners, acquire);
    return weft__likely(listeners) ? listeners : weft__await_listeners(future);
}

/* Settles a started future and gives up one pin, which may free it. Returns its listeners, for
 * the caller to fire. */
static inline weft__link *weft__future_settle(weft_future *future, int outcome)
{
    uint64_t before = weft__load(&future->word, acquire), after;
    future->outcome = outcome;
    if (weft__is_alone_with(before, WEFT__PIN)) {
        weft__future_end_alone(future, (before | WEFT__SETTLED) - WEFT__PIN);
        return NULL;
    }
    do {
        before = weft__unlocked_word(future, before);
        after = (before | WEFT__SETTLED) - WEFT__PIN;
    } while (!weft__compare_exchange(&future->word, &before, after, seq_cst));
    weft__announce(future);

    weft__link *listeners = weft__listeners_of(future, before); /* which keep it, if any */
    if (weft__has_ended(after))
        weft__future_end(future, before, after);
    return listeners;
}

typedef enum {
    WEFT__SPARE_STARTED, /* fail if it has started */
    WEFT__LET_FINISH,
    WEFT__INTERRUPT,
} weft__cancel_mode;

/* weft_future_cancel, with any of Weft's errors but WEFT_INVALID as the outcome. */
bool weft__future_cancel(weft_future *future, int error, weft__cancel_mode mode);

/* Cancels and pins a held future if it is pending and not LISTENED; otherwise gives false. It is
 * for the caller to withdraw, count and announce it. */
static inline bool weft__future_cancel_unheard(weft_future *future, uint64_t word)
{
    const uint64_t cancelled = (uint64_t)(WEFT_CANCELLED - WEFT_INVALID) << WEFT__REASON_SHIFT;
    if (word & (WEFT__STARTED | WEFT__SETTLED | WEFT__LOCKED | WEFT__LISTENED))
        return false;
    return weft__compare_exchange(&future->word, &word,
                                  word + WEFT__SETTLED + cancelled + WEFT__PIN, seq_cst);
}

#endif
