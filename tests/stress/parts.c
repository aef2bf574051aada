/* What an actor does next, and on which thread. */
#include "stress/soak.h"

static bool has_timers(const venue *at)
{
    return at->timers;
}

static bool has_workers(const venue *at)
{
    return at->workers;
}

static bool takes_forks(const venue *at)
{
    return !at->ordered;
}

static bool is_standing(const venue *at)
{
    return at->standing;
}

static bool is_quickest(const venue *at)
{
    return at->standing && !at->timers;
}

typedef struct {
    const char *name;
    action *act;
    size_t weight; /* out of 8 */
    bool (*suits)(const venue *at);
    bool needs_own_thread; /* from a task, it could wait for the very worker that runs it */
} part;

#define NAMED(act) #act, act

static const part parts[] = {
    {NAMED(burst), 6, NULL, false},
    {NAMED(submit_and_join), 8, NULL, false},
    {NAMED(cancel_storm), 8, NULL, false},
    {NAMED(interrupt_sleeper), 3, NULL, true},
    {NAMED(nest), 6, NULL, false},
    {NAMED(end_thread), 1, has_workers, true},
    {NAMED(invoke), 6, NULL, false},
    {NAMED(chain), 6, NULL, false},
    {NAMED(gather), 6, NULL, true},
    {NAMED(set_timers), 6, has_timers, false},
    {NAMED(run_series), 3, has_timers, false},
    {NAMED(give_deadline), 4, has_timers, false},
    {NAMED(pass_virtual_time), 1, is_standing, false},
    {NAMED(fork_scope), 5, takes_forks, false},
    {NAMED(run_loops), 5, takes_forks, false},
    {NAMED(sort), 1, takes_forks, false},
    {NAMED(resize_venue), 5, NULL, false},
    {NAMED(observe), 4, NULL, false},
    {NAMED(await_idle), 2, NULL, true},
    {NAMED(replace), 8, is_standing, false},
};

typedef struct {
    actor *actor;
    const part *part;
} scene;

static int play(void *a_scene)
{
    const scene *it = a_scene;
    atomic_store_explicit(&it->actor->doing, it->part->name, memory_order_relaxed);
    venue *at = visit(it->actor, it->part->suits);
    it->part->act(it->actor, at);
    leave(it->actor, at);
    return 0;
}

/* As a task, perhaps of a pool's only worker, so that its waits have to run what they wait for.
 * One at a time, or two pools could wait for each other. */
static bool play_as_guest(scene *it)
{
    static atomic_bool has_guest;
    if (it->part->needs_own_thread || atomic_exchange(&has_guest, true))
        return false;
    venue *host = visit(it->actor, takes_guests);
    require(weft_invoke(host->ex, play, it) == 0);
    leave(it->actor, host);
    has_guest = false;
    return true;
}

void play_a_part(actor *self)
{
    scene it = {.actor = self};
    do
        it.part = &parts[roll(self, COUNT_OF(parts))];
    while (roll(self, 8) >= it.part->weight);
    if (!one_in(self, 4) || !play_as_guest(&it))
        play(&it);
}

void haul(actor *self)
{
    play(&(scene){self, &(part){NAMED(burst), 1, is_quickest, false}});
}
