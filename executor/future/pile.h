/* A pile: a stack of pinned futures, for walks that could be too deep to recurse. */
#ifndef WEFT_FUTURE_PILE_H
#define WEFT_FUTURE_PILE_H

#include "executor/future/holds.h"

/* Empty when zeroed. */
typedef struct {
    weft_future **futures;
    size_t count, room;
} weft__pile;

/* Makes room for so many more. False: there is no memory. */
bool weft__pile_reserve(weft__pile *pile, size_t more);

/* Takes over a pin. False: there is no memory, so it has given that up. */
bool weft__pile_push(weft__pile *pile, weft_future *future);

/* The pin is then the caller's. NULL if it is empty. */
static inline weft_future *weft__pile_pop(weft__pile *pile)
{
    return pile->count > 0 ? pile->futures[--pile->count] : nullptr;
}

/* Gives up the pins that are left. */
static inline void weft__pile_destroy(weft__pile *pile)
{
    while (pile->count > 0)
        weft__future_let_go(weft__pile_pop(pile), WEFT__PIN);
    if (pile->futures)
        weft__free(pile->futures);
}

#endif
