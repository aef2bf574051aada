#include "forkjoin/crowding.h"

static weft__guest_call *start_call(weft__seat *seat, weft_ns start, bool computes)
{
    weft__store(&seat->call.start, start, relaxed);
    weft__store(&seat->call.computes, computes, relaxed);
    return &seat->call;
}

static bool would_crowd(weft__team *team)
{
    return weft__load(&team->width, relaxed) >= (uint32_t)weft__cpus_of(team);
}

void weft__begin_guest_call(weft__seat *seat, bool computes)
{
    weft__serve(seat,
                would_crowd(seat->team) ? start_call(seat, weft__clock(), computes) : nullptr);
}

/* Offers that are there already keep their start, so that no stream of scopes can hold them up. */
void weft__resume_lobby_call(weft__seat *lobby, weft_ns start)
{
    if (weft__load(&lobby->call.start, relaxed) != start && weft__offers_at(lobby) == 0)
        weft__serve(lobby, would_crowd(lobby->team) ? start_call(lobby, start, false) : nullptr);
}

weft__guest_call *weft__enlist_as_helper(const weft__seat *victim)
{
    weft__guest_call *call = weft__load(&victim->serves, acquire);
    if (!call)
        return nullptr;
    /* Other scopes start the lobby's call anew, and must not prolong the hold on this one. */
    if (call == &victim->team->lobby.call && weft__is_seated_in(victim->team))
        call = start_call(weft__my_seat(), weft__load(&call->start, relaxed), false);
    weft__fetch_add(&call->helpers, 1, seq_cst);
    return call;
}

void weft__leave_as_helper(weft__guest_call *call)
{
    if (call)
        weft__fetch_sub(&call->helpers, 1, seq_cst);
}

bool weft__is_held_from_plain_worker(const weft__seat *seat)
{
    const weft__guest_call *call = weft__load(&seat->serves, acquire);
    return call && weft__offers_at(seat) != 0 && weft__is_fully_helped(call, seat->team) &&
           !weft__has_passed(weft__load(&call->start, relaxed) + WEFT__LONG_HOLD);
}
