/* What scopes and the parallel calls build on. */
#ifndef FORKJOIN_JOIN_H
#define FORKJOIN_JOIN_H

#include "forkjoin/team.h"

/* Finds the team for a scope or a parallel call on `ex`, which may be NULL. Gives 0, or sets the
 * last error, leaves `*team` alone and gives WEFT_FORKED, WEFT_UNSUPPORTED or WEFT_SHUTDOWN. */
int weft__find_team(weft_executor *ex, weft__team **team);

/* Whether the calling thread is in a task of the team's executor, or in a part of its work. */
bool weft__is_inside(const weft__team *team);

/* A thread that is not inside keeps the team alive between these two calls. */
void weft__visit_begin(weft__team *team);
void weft__visit_end(weft__team *team);

/* Calls fn, a loop or a sort, with a seat in the team of `ex`.
 * Gives its outcome, or an error of weft__find_team. */
int weft__compute_in(weft__team *team, weft_fn fn, void *arg);
int weft__call_in(weft_executor *ex, weft_fn fn, void *arg);

/* Joins fn(a) with fn(b), on a thread that has a seat. Joins of one `kind` are taken to be of
 * like size; NULL is a kind that is never found tiny. */
int weft__split(weft_fn kind, weft_fn fn, void *a, void *b);

/* A weft_parallel_for from 0 that cannot fail, on a thread that has a seat. */
void weft__for_each(size_t count, size_t grain, int (*fn)(size_t begin, size_t end, void *arg),
                    void *arg);

/* Whether a caller should make plain calls in place of weft__split. `kind` is not NULL. */
static inline bool weft__skips(const weft__seat *seat, weft_fn kind)
{
    return weft__load(&seat->skipped, relaxed) == kind;
}

#endif
