/* How the timekeeper sleeps. It is the one idle worker that waits for the earliest deadline.
 *
 * A wake-up comes late by the kernel's latency, which is steady enough to learn. So the timekeeper
 * asks to be woken that much early, the lead, and spins out what is left.
 *
 * The kernel's timer slack would add its whole length to that, so workers do without it. To keep
 * close deadlines from costing a wake-up each, the timekeeper instead sleeps for a least time, its
 * rest, and then serves all that has fallen due as a batch. */
#ifndef WEFT_SCHEDULED_TIMEKEEPER_H
#define WEFT_SCHEDULED_TIMEKEEPER_H

#include "executor/source.h"

/* The kernel's default timer slack. */
constexpr weft_ns WEFT__USUAL_SLACK = 50 * WEFT_MICROSECOND;

/* What each timekeeper leaves for the next. It starts zeroed. All are hints, so none has a lock. */
typedef struct {
    _Atomic weft_ns lead;
    _Atomic weft_ns may_spin_at;
    _Atomic uint64_t taken; /* as given to the last call */
} weft__punctuality;

/* Stands in for weft__futex_wait on the worker's `asleep`, so false means that the time is up.
 * `taken` is how many entries the scheduler's workers have taken so far. */
bool weft__keep_time(weft__punctuality *punctuality, weft__worker *worker, weft_ns deadline,
                     uint64_t taken);

#endif
