/* How long a future lives.
 *
 * A hold is a user's reference, or that of something which will look at the outcome. A pin only
 * keeps the memory. The future has ended once it is settled and has no hold: its release callback
 * runs then, and after that it is freed once it has no pin. Nobody takes a hold on an ended future.
 *
 * Whoever finds that its own count is the only one is alone with the future: nobody else may look
 * at it or take a count, so plain stores will do. */
#ifndef WEFT_FUTURE_HOLDS_H
#define WEFT_FUTURE_HOLDS_H

#include "executor/future/future.h"
#include "executor/future/stock.h"

static inline bool weft__has_ended(uint64_t word)
{
    return (word & WEFT__SETTLED) && word < WEFT__HOLD;
}

/* Whether an unended future has no count but the caller's one hold or pin. */
static inline bool weft__is_alone_with(uint64_t word, uint64_t count)
{
    return word - count < WEFT__PIN;
}

/* Whether nothing at all keeps it. */
static inline bool weft__is_unused(uint64_t word)
{
    return word < WEFT__RELEASES;
}

/* Frees a future that has no count left, or that was refused before anyone else had seen it. */
static inline void weft__future_free(weft_future *future, uint64_t word)
{
    if ((word & WEFT__RICH) && weft__kind_of(future, word)->destroy)
        weft__kind_of(future, word)->destroy(future);
    else if (word & WEFT__DETAILED)
        weft__give_block(future, WEFT__DETAILED_SIZE);
    else
        weft__give_block(future, word & WEFT__RICH ? WEFT__SHORT_SIZE : sizeof *future);
}

/* A user's callback may settle or release another future, whose callback does the same. Beyond
 * this depth the work is left for an outer call to finish, so the stack stays short. */
enum { WEFT__DEEPEST_NESTING = 8 };

/* Runs the release callback of a future that has just ended. This may free it. */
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

/* Gives up a hold that is likely to be the last, which then takes no atomic operation. */
static inline void weft__future_release(weft_future *future)
{
    uint64_t word = weft__load(&future->word, acquire);
    if ((word & WEFT__SETTLED) && weft__is_alone_with(word, WEFT__HOLD))
        weft__future_end_alone(future, word - WEFT__HOLD);
    else
        weft__future_let_go(future, WEFT__HOLD);
}

#endif
