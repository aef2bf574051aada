#include "forkjoin/visit.h"

#include "forkjoin/crowding.h"
#include "forkjoin/pool.h"

weft__team *weft__default_team(void)
{
    for (const weft__seat *seat = weft__my_seat(); seat; seat = seat->outer)
        if (weft__takes_joins(seat->team))
            return seat->team;
    if (weft__member.pool && weft__self.frame) /* a worker that has had to do without a seat */
        return weft__member.pool->team;
    weft_executor *common = weft_common_pool();
    return common ? weft__team_of(common) : weft__lone_team();
}

bool weft__is_inside(const weft__team *team)
{
    for (const weft__seat *seat = weft__my_seat(); seat; seat = seat->outer)
        if (seat->team == team)
            return true;
    return team->executor && weft__runner_in(team->executor);
}

int weft__find_team(weft_executor *ex, weft__team **team)
{
    if (!ex) {
        *team = weft__default_team();
        return 0;
    }
    int error = weft__check_executor(ex, "ex");
    if (error)
        return error;
    uint32_t flags = weft__flags_of(ex);
    if (flags & WEFT__ORDERED)
        return weft_set_error(WEFT_UNSUPPORTED, "an ordered executor cannot run forks");
    weft__team *own = weft__team_of(ex);
    if (weft__state_in(flags) != WEFT_STATE_RUNNING &&
        !(own ? weft__is_inside(own) : weft__runner_in(ex) != nullptr))
        return weft__refuse(WEFT_SHUTDOWN);
    *team = own ? own : weft__lone_team();
    return 0;
}

void weft__visit_begin(weft__team *team)
{
    if (team->executor)
        weft__retain(team->executor);
}

void weft__visit_end(weft__team *team)
{
    /* The visitor's offers counted as work, and no worker may have seen them go. */
    if (team->crew)
        weft__review(team->executor);
    weft__release(team->executor);
}

typedef struct {
    weft_fn fn;
    void *arg;
    bool computes;
} call;

static int begin_and_call(void *a_call)
{
    const call *self = a_call;
    weft__begin_guest_call(weft__my_seat(), self->computes);
    return self->fn(self->arg);
}

int weft__call_as_guest(weft__team *team, weft_fn fn, void *arg, bool computes)
{
    if (weft__is_seated_in(team))
        return fn(arg);
    return weft__call_seated(team, begin_and_call, &(call){fn, arg, computes});
}

int weft__visit(weft__team *team, weft_fn fn, void *arg, bool computes)
{
    if (weft__is_seated_in(team))
        return fn(arg);
    weft__visit_begin(team);
    int outcome = weft__call_as_guest(team, fn, arg, computes);
    weft__visit_end(team);
    return outcome;
}

int weft__compute_in(weft_executor *ex, weft_fn fn, void *arg)
{
    weft__team *team = nullptr;
    int error = weft__find_team(ex, &team);
    return team ? weft__visit(team, fn, arg, true) : error;
}
