#include "forkjoin/help.h"

#include "forkjoin/crowding.h"

/* Two addresses in a group, as keys for the two things that its joiner watches for. */
#define finished_key(group) ((const void *)&(group)->unfinished)
#define offered_key(group) ((const void *)&(group)->parent)

/* After this the offer and its group may be gone. */
static void run_offer(const weft__offer *taken)
{
    weft__group *group = taken->group;
    weft__seat *seat = weft__my_seat();
    weft__group *outer = seat->running;
    weft_fn trusted = seat->evidence.trusted;

    seat->running = group;
    seat->evidence.trusted = nullptr;
    weft__refresh_hints(seat);
    weft__keep_first_failure(&group->outcome, taken->fn(taken->arg));
    seat->running = outer;
    seat->evidence.trusted = trusted;

    const void *key = finished_key(group);
    if (weft__fetch_sub(&group->unfinished, 1, seq_cst) == 1)
        weft__announce(key);
}

/* ---- Stealing. */

/* A move takes some tens of microseconds, and does no good where every CPU is in use. */
constexpr weft_ns TIME_BETWEEN_MOVES = 10 * WEFT_MILLISECOND;

/* Loot has paid if it took longer than the steal, and than sharing the joins within it may have. */
enum { STEAL_NS = 2000, SHARED_JOIN_NS = 250 };

WEFT__THREAD_LOCAL static struct {
    weft_ns next_move;
    bool has_been_paid; /* by some loot, since it last stole without waiting to see an era last */
} thief;

static void leave_cpu_of(const weft__seat *victim)
{
    int cpu = weft__load(&victim->cpu, relaxed);
    /* The affinity of a thread that is not ours is left alone. */
    if (cpu == weft__current_cpu() && victim != weft__my_seat() && weft__this_worker() &&
        weft__has_passed(thief.next_move)) {
        thief.next_move = weft__deadline(TIME_BETWEEN_MOVES);
        weft__leave_cpu(cpu, (int)weft__load(&victim->team->width, relaxed));
    }
}

weft__offer *weft__rob(weft__seat *victim, const weft__group *within, bool *fleeting)
{
    if (weft__offers_at(victim) == 0)
        return nullptr;
    leave_cpu_of(victim);
    /* Calls tend to repeat, so a steal that paid earns the next one without the wait. */
    if (thief.has_been_paid && !within)
        thief.has_been_paid = !weft__presume_lasting(victim);
    weft__offer *offer = weft__steal_from(victim, within, fleeting);
    if (offer)
        weft__fetch_add(&victim->team->steals, 1, relaxed);
    return offer;
}

static int run_loot_seated(void *a_loot)
{
    const weft__loot *loot = a_loot;
    weft__seat *seat = weft__my_seat();
    uint64_t leaves_before = seat->evidence.leaves;
    weft_ns start = weft__clock();

    weft__serve(seat, loot->call);
    run_offer(loot->offer);
    weft__serve(seat, nullptr);

    weft_ns joins = (weft_ns)(seat->evidence.leaves - leaves_before);
    thief.has_been_paid |= weft__clock() - start >= STEAL_NS + joins * SHARED_JOIN_NS;
    return 0;
}

void weft__run_loot(weft__team *team, weft__loot loot, _Atomic uint32_t *engaged)
{
    weft__call_seated(team, run_loot_seated, &loot);
    weft__fetch_sub(engaged, 1, seq_cst);
    weft__leave_as_helper(loot.call);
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
    self->found = self->shelf ? weft__take_from_shelf(self->shelf) : nullptr;
    for (weft__seat *seat = weft__first_seat(self->team); seat && !self->found;
         seat = weft__next_seat(seat))
        self->found = weft__rob(seat, self->group, &fleeting);
    self->fleeting += fleeting;
    return self->found || self->fleeting >= WEFT__MOST_FLEETING;
}

/* Blocks until there is an offer to run. NULL may mean that the group has finished. */
[[gnu::noinline]] static weft__offer *await_offer(weft__team *team, weft__group *group,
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

    if (!self.found && !has_finished(group)) /* it met only fleeting offers, so it looks away */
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
        weft__offer *offer = shelf ? weft__take_from_shelf(shelf) : nullptr;
        if (!offer)
            offer = await_offer(seat->team, group, shelf);
        if (offer)
            run_offer(offer);
    }
    weft__refresh_hints(seat);
    return weft__load(&group->outcome, acquire);
}
