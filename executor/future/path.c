/* Finding out what a derived future is waiting for, and helping that.
 *
 * The future that is awaited is the goal. A path leads down from it: each step is the blocker of
 * the one before, as a source is of its stage, and is pinned. The last step is the one to help.
 * Once it has settled the path steps back, so a chain is walked only once. */
#include "executor/crew/internal.h"
#include "executor/future/help.h"
#include "executor/future/pile.h"

typedef struct {
    weft_future *goal;
    weft__pile steps;  /* all but the last */
    weft_future *last; /* NULL while it is at the goal */
    uint64_t progress; /* of the last step, when it was last helped */
} path;

static weft_future *last_step(const path *way)
{
    return way->last ? way->last : way->goal;
}

static void step_back(path *way)
{
    weft__future_let_go(way->last, WEFT__PIN);
    way->last = weft__pile_pop(&way->steps);
}

static void leave_path(path *way)
{
    if (way->last)
        weft__future_let_go(way->last, WEFT__PIN);
    weft__pile_destroy(&way->steps);
}

/* NULL if it is waiting for no other future. */
static weft_future *pin_blocker(weft_future *future)
{
    const weft__future_kind *kind = weft__kind_of(future, weft__word_of(future));
    if (!kind->blocker)
        return nullptr;
    bool pending = !(weft__future_lock(future) & (WEFT__STARTED | WEFT__SETTLED));
    weft_future *blocker = pending ? kind->blocker(future) : nullptr;
    if (blocker)
        weft__future_keep(blocker, WEFT__PIN);
    weft__future_unlock(future, 0);
    return blocker;
}

/* Returns false at the end of the way. */
static bool step_down(path *way)
{
    weft_future *blocker = pin_blocker(last_step(way));
    if (!blocker)
        return false;
    if (way->last) /* if it does not fit, it will be found again from the step before */
        weft__pile_push(&way->steps, way->last);
    way->last = blocker;
    return true;
}

/* ---- Helping a wait for one future. */

static uint64_t progress_of(const weft_future *future)
{
    return weft__word_of(future) & (WEFT__POSTED | WEFT__STARTED | WEFT__SETTLED);
}

static bool has_moved(void *context)
{
    const path *way = context;
    uint64_t progress = progress_of(last_step(way));
    return progress != way->progress || (progress & WEFT__SETTLED) || weft__is_settled(way->goal);
}

/* Fires a listener that is on this thread's agenda, if that could move the last step on. A stage or
 * an `all` with no blocker is waiting for just that. For a promise or an `any` it is a guess. */
static bool fire_a_listener_for(weft_future *future, uint64_t progress)
{
    return !future->executor && progress == 0 &&
           weft__fire_next(!weft__kind_of(future, weft__word_of(future))->blocker);
}

/* Helps the last step, or failing that waits for it to move. */
static int advance(path *way, weft__wait_mode mode, weft_ns retry_at)
{
    weft_future *future = last_step(way);
    if (fire_a_listener_for(future, way->progress))
        return 0;
    int error = weft__help(future, mode, &retry_at);
    if (error)
        return error;
    error = weft__await(&(weft__condition){.ready = has_moved,
                                           .context = way,
                                           .key = future,
                                           .second_key = way->last ? way->goal : nullptr,
                                           .runs_in = future->executor,
                                           .deadline = retry_at,
                                           .interruptible = mode != WEFT__THROUGH_INTERRUPTS});
    return error == WEFT_TIMEOUT ? 0 : error;
}

/* A guest (context.h) may have all of its host's workers waiting for it. It then enters the host as
 * `stand_in`, to run what they cannot. Returns when to ask again. */
static weft_ns stand_in_if_awaited(weft__runner *stand_in)
{
    const weft__guest *guest = weft__self.guest;
    if (!guest || weft__server_in(guest->host))
        return WEFT_FOREVER;
    if (weft__load(guest->joiners, relaxed) == 0)
        return weft__deadline(WEFT__LENDING_PERIOD);
    weft__enter(stand_in, guest->host, true);
    return WEFT_FOREVER;
}

static void stop_standing_in(weft__runner *stand_in)
{
    if (weft__self.runner == stand_in)
        weft__leave(stand_in);
}

int weft__await_helping(weft_future *future, weft__wait_mode mode)
{
    path way = {.goal = future};
    weft__runner stand_in;
    int error = 0;
    while (!error && !weft__is_settled(future)) {
        way.progress = progress_of(last_step(&way));
        if (mode != WEFT__THROUGH_INTERRUPTS && weft_interrupted())
            error = WEFT_INTERRUPTED;
        else if (way.last && (way.progress & WEFT__SETTLED))
            step_back(&way);
        else if (!step_down(&way))
            error = advance(&way, mode, stand_in_if_awaited(&stand_in));
    }
    stop_standing_in(&stand_in);
    leave_path(&way);
    return weft__is_settled(future) ? 0 : error;
}

/* ---- Helping a wait that any one of several futures will end. */

/* The shortest and the longest time between two looks at them. */
constexpr weft_ns SHORTEST_PAUSE = 200 * WEFT_MICROSECOND;
constexpr weft_ns LONGEST_PAUSE = 250 * WEFT_MILLISECOND;

/* One look at them all. Some may be waiting for a choice of their own, and so on to any depth. */
typedef struct {
    weft__pile choices; /* that it has yet to look into */
    weft_ns *retry_at;
    bool has_moved; /* something has, so the look is over */
    bool has_hope;  /* not all that it has seen is behind the caller on an ordered executor */
    bool lacks_stack;
} look;

/* Helps whatever a future is waiting for at the moment, and gives up the caller's pin on it. */
static void nudge(look *it, weft_future *pinned)
{
    enum { STEPS_PER_MOVE = 16 }; /* more moves pay for the walk down a long path */
    path way = {.goal = pinned};
    for (size_t moves = 0; moves <= way.steps.count / STEPS_PER_MOVE; moves++) {
        while (way.last && weft__is_settled(way.last))
            step_back(&way);
        while (step_down(&way)) {
        }
        weft_future *future = last_step(&way);
        uint64_t progress = progress_of(future);
        if (progress == 0 && weft__kind_of(future, weft__word_of(future))->choose) {
            weft__future_keep(future, WEFT__PIN);
            it->has_hope |= !weft__pile_push(&it->choices, future);
            break;
        }
        int error = weft__help(future, WEFT__UNTIL_INTERRUPTED, it->retry_at);
        it->has_hope |= error == 0;
        it->lacks_stack |= error == WEFT_NO_RESOURCES;
        if (progress_of(future) == progress)
            break;
        it->has_moved = true;
    }
    leave_path(&way);
    weft__future_let_go(pinned, WEFT__PIN);
}

static void nudge_each(look *it, const weft__choice *choice)
{
    for (size_t i = 0; i < choice->count && !it->has_moved; i++) {
        weft_future *future = choice->pin(choice->context, choice->first + i);
        if (future)
            nudge(it, future);
        else
            it->has_moved = true;
    }
}

static void nudge_nested(look *it)
{
    static _Atomic uint64_t looks;
    uint64_t number = it->choices.count > 0 ? weft__fetch_add(&looks, 1, relaxed) + 1 : 0;
    while (!it->has_moved && it->choices.count > 0) {
        weft_future *future = weft__pile_pop(&it->choices);
        weft__choice choice;
        weft__kind_of(future, weft__word_of(future))->choose(future, number, &choice);
        nudge_each(it, &choice);
        weft__future_let_go(future, WEFT__PIN);
    }
    weft__pile_destroy(&it->choices);
}

/* Whether another worker of the caller's crew is free. One that stays idle for long, with nothing
 * due, is not going to end the wait. */
static bool may_leave_to_colleague(weft_ns waited)
{
    const weft__worker *worker = weft__this_worker();
    if (!worker)
        return false;
    weft_executor *ex = &worker->crew->executor;
    uint64_t census = weft__load(&worker->crew->census, seq_cst);
    return weft__busy(census) < weft__workers(census) &&
           (waited < LONGEST_PAUSE || weft__has_passed(ex->kind->due(ex)));
}

int weft__help_one_of(const weft__choice *choice, weft_ns since, weft_ns *retry_at)
{
    /* Nothing announces that one has become the caller's to run, so it looks, ever less often. */
    weft_ns now = weft__clock(), waited = now - since;
    *retry_at = now + (waited < SHORTEST_PAUSE  ? SHORTEST_PAUSE
                       : waited < LONGEST_PAUSE ? waited
                                                : LONGEST_PAUSE);
    /* The one that it ran might be the slowest, so it leaves them to others where it can. */
    if (may_leave_to_colleague(waited))
        return 0;

    look it = {.retry_at = retry_at, .has_hope = choice->count == 0};
    weft__runner stand_in;
    stand_in_if_awaited(&stand_in);
    nudge_each(&it, choice);
    nudge_nested(&it);
    stop_standing_in(&stand_in);
    if (it.has_moved) {
        *retry_at = WEFT__NOW;
        return 0;
    }
    if (it.lacks_stack)
        return WEFT_NO_RESOURCES;
    return it.has_hope ? 0 : WEFT_DEADLOCK;
}
