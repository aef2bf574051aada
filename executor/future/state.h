/* Changing a future's state. The caller has a hold or a pin, unless it started the future.
 *
 *   pending --start--> started --settle--> settled       rewind: started -> pending, for timers
 *      \-----------------cancel-------------/
 *
 * Whoever moves a future out of pending is the one that settles it. Cancelling a started future
 * only records a reason, which then stands in for its outcome.
 *
 * LOCKED is a spin lock for a few instructions. It guards `listeners`, and keeps the state from
 * changing. It may be taken under other locks. Its holder waits only for a completion set's lock or
 * for those of sync/watch.h, under which no future is ever locked. */
#ifndef WEFT_FUTURE_STATE_H
#define WEFT_FUTURE_STATE_H

#include "executor/future/holds.h"
#include "executor/sync/watch.h"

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
        return nullptr;
    weft__link *listeners = weft__load(&future->listeners, acquire);
    return weft__likely(listeners) ? listeners : weft__await_listeners(future);
}

/* Settles a locked future and unlocks it, adding `change` in that step. Returns the new word. */
uint64_t weft__future_unlock_settled(weft_future *future, uint64_t change);

uint64_t weft__future_settle_slowly(weft_future *future); /* returns the new word */

/* Settles a started future and gives up one pin, which may free it. Returns its listeners, for
 * the caller to fire. */
static inline weft__link *weft__future_settle(weft_future *future, int outcome)
{
    uint64_t before = weft__load(&future->word, acquire);
    uint64_t after = before + WEFT__SETTLED - WEFT__PIN;
    future->outcome = outcome;
    if (weft__is_alone_with(before, WEFT__PIN)) {
        weft__future_end_alone(future, after);
        return nullptr;
    }
    if (weft__unlikely((before & (WEFT__LOCKED | WEFT__EARLY)) ||
                       !weft__compare_exchange(&future->word, &before, after, seq_cst)))
        after = weft__future_settle_slowly(future);
    weft__announce(future);

    weft__link *listeners = weft__listeners_of(future, after); /* which keep it, if any */
    if (weft__has_ended(after))
        weft__future_end(future, before, after);
    return listeners;
}

typedef enum {
    WEFT__SPARE_STARTED, /* fail if it has started */
    WEFT__LET_FINISH,
    WEFT__INTERRUPT,
    WEFT__INSIST, /* interrupts it even if an earlier cancel has let it finish */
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
