/* Running other threads' offers: as a joiner that waits, or as a worker of a plain executor. */
#include "forkjoin/team.h"

/* Keys for sync/watch.h. */
#define finished_key(group) ((const void *)&(group)->unfinished)
#define offered_key(group) ((const void *)&(group)->parent)

int weft__run_offer(void *offer)
{
    const weft__offer *taken = offer;
    weft__group *group = taken->group;
    weft__seat *seat = weft__my_seat();
    weft__group *outer = seat->running;
    weft_fn trusted = seat->evidence.trusted;

    seat->running = group;
    seat->evidence.trusted = NULL;
    weft__refresh_hints(seat);
    weft__group_fail(group, taken->fn(taken->arg));
    seat->running = outer;
    seat->evidence.trusted = trusted;

    const void *key = finished_key(group);
    if (weft__fetch_sub(&group->unfinished, 1, seq_cst) == 1)
        weft__announce(key);
    return 0;
}

/* A move takes some tens of microseconds, and does no good where every CPU is in use. */
#define TIME_BETWEEN_MOVES (10 * WEFT_MILLISECOND)

static WEFT__THREAD_LOCAL weft_ns next_move;

weft__offer *weft__rob(weft__seat *victim, const weft__group *within, bool *fleeting)
{
    if (weft__offers_at(victim) == 0)
        return NULL;
    int cpu = weft__load(&victim->cpu, relaxed);
    /* The affinity of a thread that is not ours is left alone. */
    if (cpu == weft__current_cpu() && victim != weft__my_seat() && weft__this_worker() &&
        weft__has_passed(next_move)) {
        next_move = weft__deadline(TIME_BETWEEN_MOVES);
        weft__leave_cpu(cpu, (int)weft__load(&victim->team->width, relaxed));
    }
    return weft__steal_from(victim, within, fleeting);
}

static weft__offer *steal(weft__seat *victim, const weft__group *within, bool *fleeting)
{
    weft__offer *offer = weft__rob(victim, within, fleeting);
    if (offer)
        weft__fetch_add(&victim->team->steals, 1, relaxed);
    return offer;
}

/* ---- Joiners. */

void weft__nudge_joiners(const weft__group *group)
{
    for (int steps = 0; group && steps <= WEFT__MOST_ANCESTORS; steps++) {
        weft__announce(offered_key(group));
        group = group->parent;
    }
}

typedef struct {
    weft__team *team;
    weft__group *group;
    weft__shelf *shelf;
    weft__offer *found;
    int fleeting; /* looks in a row that met only such offers */
} search;

static bool has_finished(void *a_group)
{
    return weft__load(&((weft__group *)a_group)->unfinished, seq_cst) == 0;
}

static bool search_is_over(void *a_search)
{
    search *self = a_search;
    if (self->found || has_finished(self->group))
        return true;
    bool fleeting = false;
    self->found = self->shelf ? weft__take_from_shelf(self->shelf) : NULL;
    for (weft__seat *seat = weft__first_seat(self->team); seat && !self->found; seat = seat->next)
        self->found = steal(seat, self->group, &fleeting);
    self->fleeting += fleeting;
    return self->found || self->fleeting >= WEFT__MOST_FLEETING;
}

/* Blocks until there is an offer to run. NULL may mean that the group has finished. */
__attribute__((noinline)) static weft__offer *await_offer(weft__team *team, weft__group *group,
                                                          weft__shelf *shelf)
{
    search self = {.team = team, .group = group, .shelf = shelf};
    weft__fetch_add(&team->waiting, 1, seq_cst);
    weft__await(&(weft__condition){.ready = search_is_over,
                                   .context = &self,
                                   .key = finished_key(group),
                                   .second_key = offered_key(group),
                                   .deadline = WEFT_FOREVER});
    weft__fetch_sub(&team->waiting, 1, relaxed);

    if (!self.found && !has_finished(group))
        weft__await(&(weft__condition){.ready = has_finished,
                                       .context = group,
                                       .key = finished_key(group),
                                       .deadline = weft__deadline(WEFT__LOOK_AWAY),
                                       .patient = true});
    return self.found;
}

int weft__await_group(weft__seat *seat, weft__group *group, weft__shelf *shelf)
{
    while (!has_finished(group)) {
        weft__offer *offer = shelf ? weft__take_from_shelf(shelf) : NULL;
        if (!offer)
            offer = await_offer(seat->team, group, shelf);
        if (offer)
            weft__run_offer(offer);
    }
    weft__refresh_hints(seat);
    return weft__load(&group->outcome, acquire);
}

/* ---- Workers of fork-join pools. The rest is in pool.c. */

/* A thread that fails to start costs as much as thousands of joins. */
enum { MOST_FAILED_STARTS = 8 };

/* Where threads keep failing to start, only a seat's first offer asks for a new one. */
static bool would_call_in_vain(const weft__seat *seat)
{
    const weft__crew *crew = seat->team->crew;
    return weft__load(&crew->failed_starts, relaxed) >= MOST_FAILED_STARTS &&
           weft__offers_at(seat) > 1 && weft__sleeping(weft__load(&crew->census, seq_cst)) == 0;
}

/* Whether a worker is awake and between jobs. It will look at the seats after it has taken one. */
static bool has_looker(const weft__team *team)
{
    uint64_t census = weft__load(&team->crew->census, seq_cst);
    return weft__workers(census) - weft__sleeping(census) >
           (int)weft__load(&team->engaged, seq_cst);
}

/* A sleeper is not woken only to set its alarm if a looker will see to that. Otherwise each of a
 * row of short calls would pay for a wake-up while its helper was just coming or going. */
void weft__call_worker(const weft__seat *seat)
{
    const weft__team *team = seat->team;
    if (would_call_in_vain(seat))
        return;
    bool had_looker = has_looker(team);
    weft_ns due = weft__offers_due(seat, weft__busy_workers(team));
    if (due == WEFT__NOW || !(had_looker || has_looker(team)))
        weft__summon(team->crew, due);
}

/* ---- Workers of plain executors. */

static void call_helper_if_wanted(weft__team *team)
{
    for (const weft__seat *seat = weft__first_seat(team); seat; seat = seat->next)
        if (weft__offers_at(seat) != 0) {
            weft__call_helper(team);
            return;
        }
}

/* As weft__offers_due, but an executor like this does not say how many of its workers are busy. */
static bool is_held_back(const weft__seat *seat)
{
    const weft__guest_call *call = weft__load(&seat->serves, acquire);
    return weft__offers_at(seat) != 0 && weft__is_fully_helped(call, seat->team) &&
           !weft__has_passed(weft__load(&call->start, relaxed) + WEFT__LONG_CALL);
}

/* It runs only one offer, so that the executor's own tasks get their turn. There is no alarm to set
 * for offers that are held back, so it naps in place of running one. */
static void help(void *a_team)
{
    weft__team *team = a_team;
    bool fleeting = false, naps = false;
    weft__offer *offer = NULL;
    weft__guest_call *call = NULL;
    for (weft__seat *seat = weft__first_seat(team); seat && !offer; seat = seat->next) {
        bool held_back = is_held_back(seat);
        naps |= held_back;
        offer = held_back ? NULL : steal(seat, NULL, &fleeting);
        call = offer ? weft__enlist_as_helper(seat) : NULL;
    }
    if (offer || naps)
        weft__fetch_add(&team->engaged, 1, seq_cst);
    weft__store(&team->calling, false, seq_cst);
    call_helper_if_wanted(team);
    if (!offer && !naps)
        return;

    if (offer) {
        weft__run_as_helper(team, offer, call);
    } else {
        weft__nap(WEFT__SHORT_CALL);
        weft__fetch_sub(&team->engaged, 1, seq_cst);
    }
    call_helper_if_wanted(team);
}

/* `calling` stays set: an executor that has stopped takes no more chores. */
static size_t drop_help(void *a_team)
{
    (void)a_team;
    return 0;
}

static const weft__chore help_chore = {.run = help, .drop = drop_help, .outlasts_shutdown = true};

void weft__call_helper(weft__team *team)
{
    if (weft__load(&team->engaged, seq_cst) >= weft__load(&team->width, relaxed) ||
        weft__exchange(&team->calling, true, seq_cst))
        return;
    if (weft__post(team->executor, &help_chore, team) == WEFT_NO_RESOURCES)
        weft__store(&team->calling, false, seq_cst);
}
