/* The three sorts of entry in a scheduler's delay queue, which their flags tell apart.
 *
 *  - A timer (timer.h) is a future with an entry built in.
 *  - A parcel wraps any other job. It is a plain one, due from the moment it was submitted, or the
 *    deadline of a weft_future_cancel_after (expiry.c).
 *  - A page stands for the dormant timers in it (dormant.h), and never comes out as a job. */
#ifndef WEFT_SCHEDULED_ENTRY_H
#define WEFT_SCHEDULED_ENTRY_H

#include "executor/source.h"
#include "scheduled/delay_queue.h"

enum {
    /* What sort of entry it is, if not a timer: */
    WEFT__PARCEL = 1 << 0,
    WEFT__EXPIRY = 1 << 1, /* with WEFT__PARCEL */
    WEFT__PAGE = 1 << 2,

    /* What a timer was set up to be: */
    WEFT__SERIES = 1 << 3,
    WEFT__FIXED_DELAY = 1 << 4,
    WEFT__SKIP_MISSED = 1 << 5,
    WEFT__KEEP_GOING = 1 << 6,
    WEFT__REMOTE = 1 << 7,      /* has a run_on */
    WEFT__CALENDAR = 1 << 8,    /* has a cron line */
    WEFT__HAS_DETAILS = 1 << 9, /* its task has a name, a release or a priority */

    /* What a timer is doing: */
    WEFT__AWAY = 1 << 10,    /* has been handed to its run_on, and has not started there */
    WEFT__RUNNING = 1 << 11, /* here or there */
    WEFT__RESET = 1 << 12,   /* has been reset during this run */
    WEFT__BY_DATE = 1 << 13, /* its deadline stands for a time on the wall clock */

    WEFT__ON_ROLL = 1 << 14, /* is listed as a candidate for eviction: see roll.c */
};

typedef struct {
    weft__delay entry;
    weft__job job;
    int64_t line; /* of the roll */
} weft__parcel;

/* In the word of a submitted task's future, which has no other use for this flag: its `place` is a
 * parcel rather than a slot of the express lane. It is set under the scheduler's lock. */
constexpr uint64_t WEFT__IN_PARCEL = WEFT__POSTED;

static inline weft__parcel *weft__parcel_at(const weft__delay *entry)
{
    return weft__container(entry, weft__parcel, entry);
}

static inline bool weft__is_plain_parcel(unsigned flags)
{
    return (flags & (WEFT__PARCEL | WEFT__EXPIRY)) == WEFT__PARCEL;
}

static inline bool weft__holds_chore(const weft__delay *entry)
{
    return (entry->flags & WEFT__PARCEL) && weft__is_chore(&weft__parcel_at(entry)->job);
}

#endif
