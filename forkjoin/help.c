/* Running other threads' offers, and doing so as a joiner that waits. */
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

weft__offer *weft__rob_and_count(weft__seat *victim, const weft__group *within, bool *fleeting)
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
        self->found = weft__rob_and_count(seat, self->group, &fleeting);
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
