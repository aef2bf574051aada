/* The join that scopes and the parallel calls build on. */
#ifndef FORKJOIN_JOIN_H
#define FORKJOIN_JOIN_H

#include "forkjoin/team.h"

/* Joins fn(a) with fn(b), on a thread that has a seat. Joins of one `kind` are taken to be of
 * like size; NULL is a kind that is never found tiny. */
int weft__split(weft_fn kind, weft_fn fn, void *a, void *b);

/* Whether a caller should make plain calls in place of weft__split. `kind` is not NULL. */
static inline bool weft__skips(const weft__seat *seat, weft_fn kind)
{
    return weft__load(&seat->skipped, relaxed) == kind;
}

#endif
