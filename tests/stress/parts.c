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
    {NAMED(burst), 6, nullptr, false},
    {NAMED(submit_and_join), 8, nullptr, false},
    {NAMED(cancel_storm), 8, nullptr, false},
    {NAMED(interrupt_sleeper), 3, nullptr, true},
    {NAMED(nest), 6, nullptr, false},
    {NAMED(end_thread), 1, has_workers, true},
    {NAMED(invoke), 6, nullptr, false},
    {NAMED(chain), 6, nullptr, false},
    {NAMED(gather), 6, nullptr, false},
    {NAMED(set_timers), 6, has_timers, false},
    {NAMED(run_series), 3, has_timers, false},
    {NAMED(give_deadline), 4, has_timers, false},
    {NAMED(pass_virtual_time), 1, is_standing, false},
    {NAMED(fork_scope), 5, takes_forks, false},
    {NAMED(run_loops), 5, takes_forks, false},
    {NAMED(sort), 1, takes_forks, false},
    {NAMED(resize_venue), 5, nullptr, false},
    {NAMED(observe), 4, nullptr, false},
    {NAMED(await_idle), 2, nullptr, true},
    {NAMED(replace), 8, is_standing, false},
};

static const part *roll_part(actor *self)
{
    for (;;) {
        const part *candidate = &parts[roll(self, COUNT_OF(parts))];
        if (roll(self, 8) < candidate->weight && !(candidate->needs_own_thread && weft_current()))
            return candidate;
    }
}

static void perform(actor *self, const part *it, venue *at)
{
    atomic_store_explicit(&self->doing, it->name, memory_order_relaxed);
    it->act(self, at);
}

static void play_in_public(actor *self, const part *it)
{
    venue *at = visit(self, it->suits);
    perform(self, it, at);
    leave(self, at);
}

/* On a shared venue, the next actor's call would make up for a wake-up that had been lost. */
static void play_in_private(actor *self)
{
    static const part meeting = {NAMED(rendezvous), 0, nullptr, false};
    venue *at = open_private_venue(self);
    for (size_t left = roll(self, 16); left > 0 && has_room(&self->book); left--) {
        const part *next = roll_part(self);
        if (at->workers && !at->bounded && !at->unreliable && one_in(self, 4))
            next = &meeting;
        if (!next->suits || next->suits(at))
            perform(self, next, at);
    }
    retire(self, at);
}

static int play(void *self)
{
    if (one_in(self, 16))
        play_in_private(self);
    else
        play_in_public(self, roll_part(self));
    return 0;
}

/* One actor at a time plays as a task, perhaps of a pool's only worker, so that its waits have to
 * run what they wait for. With two, two pools could wait for each other. */
void play_a_part(actor *self)
{
    static atomic_bool has_guest;
    if (!one_in(self, 4) || atomic_exchange(&has_guest, true)) {
        play(self);
        return;
    }
    venue *host = visit(self, takes_guests);
    require(weft_invoke(host->ex, play, self) == 0);
    leave(self, host);
    has_guest = false;
}

void haul(actor *self)
{
    play_in_public(self, &(part){NAMED(burst), 0, is_quickest, false});
}
