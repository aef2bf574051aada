/* Finding the team for a call, and entering it from outside. */
#ifndef FORKJOIN_VISIT_H
#define FORKJOIN_VISIT_H

#include "forkjoin/team.h"

/* weft_join uses only a fork-join pool's team, or the lone one. */
static inline bool weft__takes_joins(const weft__team *team)
{
    return team->crew || !team->executor;
}

/* That of the caller's fork-join pool, or else of the common pool. */
weft__team *weft__default_team(void);

/* Goes before any other check of a parallel call's arguments. `ex` may be NULL. */
static inline int weft__check_not_forked(const weft_executor *ex)
{
    return ex ? weft__check_executor(ex, "ex") : 0;
}

/* Finds the team for a scope or a parallel call on `ex`, which may be NULL. Gives 0, or sets the
 * last error, leaves `*team` alone and gives WEFT_FORKED, WEFT_UNSUPPORTED or WEFT_SHUTDOWN. */
int weft__find_team(weft_executor *ex, weft__team **team);

/* Whether the calling thread is in a task of the team's executor, or in a part of its work. */
bool weft__is_inside(const weft__team *team);

/* A thread that is not inside keeps the team alive between these two calls. */
void weft__visit_begin(weft__team *team);
void weft__visit_end(weft__team *team);

/* weft__call_seated, and if that has to borrow a seat, fn is a guest's call: see crowding.h. */
int weft__call_as_guest(weft__team *team, weft_fn fn, void *arg, bool computes);

/* The same, for a caller that is not keeping the team alive yet. */
int weft__visit(weft__team *team, weft_fn fn, void *arg, bool computes);

/* Visits the team of `ex` for a loop or a sort. Gives its outcome, or an error of weft__find_team.
 */
int weft__compute_in(weft_executor *ex, weft_fn fn, void *arg);

#endif
