#include "forkjoin/recruit.h"

#include "forkjoin/crowding.h"

/* ---- Workers of fork-join pools. Their side is in search.c. */

/* A thread that fails to start costs as much as thousands of joins. */
enum { MOST_FAILED_STARTS = 8 };

/* Where threads keep failing to start, only a seat's first offer asks for a new one. */
static bool would_call_in_vain(const weft__seat *seat)
{
    const weft__crew *crew = seat->team->crew;
    return weft__load(&crew->failed_starts, relaxed) >= MOST_FAILED_STARTS &&
           weft__offers_at(seat) > 1 && weft__sleeping(weft__load(&crew->census, seq_cst)) == 0;
}

/* A looker is a worker that is awake and between jobs. It will look at the seats before it sleeps,
 * or after it has taken a job. */
static bool has_looker(const weft__team *team)
{
    uint64_t census = weft__load(&team->crew->census, seq_cst);
    return weft__workers(census) - weft__sleeping(census) >
           (int)weft__load(&weft__forkjoin_of(team->executor)->engaged, seq_cst);
}

/* A sleeper is not woken only to set its alarm if a looker will see to that. Otherwise each of a
 * row of short calls would pay for a wake-up while its helper was just coming or going. */
void weft__call_forkjoin_worker(const weft__seat *seat)
{
    const weft__team *team = seat->team;
    if (would_call_in_vain(seat))
        return;
    /* A worker may make `due` later, by counting as busy or as a helper, just as it becomes or
     * ceases to be a looker. Either way it has yet to read the seats, so ask on both sides. */
    bool had_looker = has_looker(team);
    weft_ns due = weft__held_until(seat, weft__busy_workers(team));
    if (due == WEFT__NOW || !(had_looker || has_looker(team)))
        weft__summon(team->crew, due);
}

/* ---- Workers of plain executors. */

static void call_helper_if_wanted(weft__team *team)
{
    for (const weft__seat *seat = weft__first_seat(team); seat; seat = weft__next_seat(seat))
        if (weft__offers_at(seat) != 0) {
            weft__call_plain_worker(team);
            return;
        }
}

/* Sets `*met_hold` if it passed over offers that are held back. */
static weft__loot steal_any(weft__team *team, bool *met_hold)
{
    for (weft__seat *seat = weft__first_seat(team); seat; seat = weft__next_seat(seat)) {
        if (weft__is_held_from_plain_worker(seat)) {
            *met_hold = true;
            continue;
        }
        bool fleeting;
        weft__offer *offer = weft__rob(seat, nullptr, &fleeting);
        if (offer)
            return (weft__loot){offer, weft__enlist_as_helper(seat)};
    }
    return (weft__loot){};
}

/* It runs only one offer, so that the executor's own tasks get their turn. There is no alarm to set
 * for offers that are held back, so it naps in place of running one, unless a task is waiting. */
static void help(void *a_team)
{
    weft__team *team = a_team;
    bool met_hold = false;
    weft__loot loot = steal_any(team, &met_hold);
    bool engages =
        loot.offer || (met_hold && !weft__has_passed(team->executor->kind->due(team->executor)));
    if (engages)
        weft__fetch_add(&team->engaged, 1, seq_cst);
    weft__store(&team->calling, false, seq_cst);
    call_helper_if_wanted(team);
    if (!engages)
        return;

    if (loot.offer) {
        weft__run_loot(team, loot, &team->engaged);
    } else {
        weft__nap(WEFT__SHORT_HOLD);
        weft__fetch_sub(&team->engaged, 1, seq_cst);
    }
    call_helper_if_wanted(team);
}

/* `calling` stays set: an executor that has stopped takes no more chores. */
static size_t drop_help(void *)
{
    return 0;
}

static const weft__chore help_chore = {.run = help, .drop = drop_help, .outlasts_shutdown = true};

void weft__call_plain_worker(weft__team *team)
{
    if (weft__load(&team->engaged, seq_cst) >= weft__load(&team->width, relaxed) ||
        weft__exchange(&team->calling, true, seq_cst))
        return;
    if (weft__post(team->executor, &help_chore, team) == WEFT_NO_RESOURCES)
        weft__store(&team->calling, false, seq_cst);
}
