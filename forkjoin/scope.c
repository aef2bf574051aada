/* Scopes.
 *
 * A scope's children wait on its own shelf, in bundles. Whoever takes a bundle runs it by joins, so
 * its children can still be stolen one by one, while the lock is taken once for the lot.
 *
 * Children forked by the scope's opener go to the back, and start in order. Those forked by other
 * children go to the front, so that walking a tree holds a path of it and not a whole level. */
#include "forkjoin/crowding.h"
#include "forkjoin/join.h"
#include "forkjoin/recruit.h"
#include "forkjoin/visit.h"

#include <assert.h>

/* Each bundle that fills up is followed by one twice its size. */
enum { SMALLEST_BUNDLE = 4, LARGEST_BUNDLE = 256 };

typedef struct [[gnu::may_alias]] {
    weft__shelf shelf;
    weft__team *team; /* NULL if the scope was refused, or has ended */
    /* For is_opener. A thread is known by the address of one of its thread-local variables. */
    const void *opening_thread;
    const weft__seat *opening_seat;
    weft_ns start; /* if it is a call from outside a fork-join pool (crowding.h); otherwise 0 */
    bool visits;   /* has called weft__visit_begin */
} scope_state;

static_assert(sizeof(scope_state) <= sizeof(weft_scope), "the state fits the public struct");

typedef struct {
    weft_fn fn;
    void *arg;
    void (*release)(void *arg);
} child;

typedef struct {
    weft__bundle base;
    uint32_t capacity;
    child children[];
} bundle;

static scope_state *state_of(weft_scope *scope)
{
    return (scope_state *)(void *)scope->opaque;
}

static void fail(scope_state *state, int outcome)
{
    weft__keep_first_failure(&state->shelf.group.outcome, outcome);
}

/* ---- Running children. */

static void run_child(weft__group *group, const child *self)
{
    if (weft__load(&group->outcome, relaxed) == 0)
        weft__keep_first_failure(&group->outcome, self->fn(self->arg));
    if (self->release)
        self->release(self->arg);
}

typedef struct {
    weft__group *group;
    const child *first;
    uint32_t count;
} siblings;

static int run_siblings(void *arg)
{
    const siblings *all = arg;
    if (all->count == 1) {
        run_child(all->group, all->first);
        return 0;
    }
    uint32_t half = all->count / 2;
    return weft__split(nullptr, run_siblings, &(siblings){all->group, all->first, half},
                       &(siblings){all->group, all->first + half, all->count - half});
}

static int run_bundle(void *arg)
{
    bundle *self = arg;
    run_siblings(&(siblings){self->base.offer.group, self->children, self->base.count});
    weft__free(self);
    return 0;
}

/* ---- Forking. */

static bool is_opener(const scope_state *state, const weft__seat *seat)
{
    return state->opening_thread == &weft__hints && state->opening_seat == seat &&
           (!seat || seat->running == state->shelf.group.parent);
}

/* The bundle at that end of the shelf, or a new one if that is full. NULL: no memory. */
static bundle *bundle_with_room_locked(weft__shelf *shelf, bool at_front)
{
    uint32_t capacity = SMALLEST_BUNDLE;
    if (shelf->offers) {
        weft__link *end = at_front ? shelf->offers : shelf->offers->previous;
        bundle *last = weft__container(end, bundle, base.offer.link);
        if (last->base.count < last->capacity)
            return last;
        capacity = last->capacity < LARGEST_BUNDLE ? 2 * last->capacity : LARGEST_BUNDLE;
    }
    bundle *fresh = weft__allocate(sizeof *fresh + capacity * sizeof(child));
    if (!fresh)
        return nullptr;
    fresh->base = (weft__bundle){.offer = {.group = &shelf->group, .fn = run_bundle, .arg = fresh}};
    fresh->capacity = capacity;
    weft__shelve_locked(shelf, &fresh->base, at_front);
    return fresh;
}

static bool shelve(scope_state *state, const child *new_child, bool at_front)
{
    weft__shelf *shelf = &state->shelf;
    if (state->start != 0)
        weft__resume_lobby_call(shelf->seat, state->start);
    weft__lock(&shelf->seat->lock);
    bundle *room = bundle_with_room_locked(shelf, at_front);
    if (room) {
        room->children[room->base.count] = *new_child;
        weft__count_child_locked(shelf, &room->base);
    }
    weft__unlock(&shelf->seat->lock);
    return room != nullptr;
}

static int check_fork(const scope_state *state, const child *new_child, bool by_opener)
{
    const weft_executor *ex = state->team->executor;
    if (ex && ex->generation != weft__generation)
        return weft__refuse(WEFT_FORKED);
    if (!new_child->fn)
        return weft__refuse_null("fn");
    if (ex && weft__run_state(ex) != WEFT_STATE_RUNNING && by_opener &&
        !weft__is_inside(state->team))
        return weft__refuse(WEFT_SHUTDOWN);
    return 0;
}

static void fork_child(scope_state *state, const child *new_child)
{
    weft__shelf *shelf = &state->shelf;
    weft__seat *seat = weft__my_seat();
    bool by_opener = is_opener(state, seat);
    if (state->team)
        fail(state, check_fork(state, new_child, by_opener));

    if (!state->team || weft__load(&shelf->group.outcome, relaxed) != 0 ||
        !shelve(state, new_child, !by_opener)) {
        run_child(&shelf->group, new_child);
        return;
    }
    weft__advertise(shelf->seat, &shelf->group);
    if (seat == shelf->seat)
        weft__refresh_hints(seat);
}

void weft_scope_fork(weft_scope *scope, weft_fn fn, void *arg)
{
    weft_scope_fork_task(scope, &(weft_task){.fn = fn, .arg = arg});
}

void weft_scope_fork_task(weft_scope *scope, const weft_task *task)
{
    if (!scope) {
        weft__refuse_null("scope");
        if (task && task->release)
            task->release(task->arg);
    } else if (!task) {
        fail(state_of(scope), weft__refuse_null("task"));
    } else {
        fork_child(state_of(scope), &(child){task->fn, task->arg, task->release});
    }
}

/* ---- Beginning and ending. */

void weft_scope_begin(weft_scope *scope, weft_executor *ex)
{
    if (!scope) {
        weft__refuse_null("scope");
        return;
    }
    scope_state *state = state_of(scope);
    weft__seat *seat = weft__my_seat();
    *state = (scope_state){.opening_thread = &weft__hints, .opening_seat = seat};
    fail(state, weft__find_team(ex, &state->team));
    if (!state->team)
        return;

    state->shelf.seat = seat && seat->team == state->team ? seat : &state->team->lobby;
    state->shelf.group.parent = seat ? seat->running : nullptr;
    if (state->shelf.seat != seat && state->team->crew)
        state->start = weft__clock();
    /* A scope that is opened in a part ends before it, and so before the team. */
    state->visits = state->shelf.seat != seat || !seat->running;
    if (state->visits)
        weft__visit_begin(state->team);
}

void weft_scope_cancel(weft_scope *scope)
{
    if (scope)
        fail(state_of(scope), WEFT_CANCELLED);
}

bool weft_scope_cancelled(const weft_scope *scope)
{
    const scope_state *state = (const void *)scope;
    return state && weft__load(&state->shelf.group.outcome, acquire) != 0;
}

static int await_children(void *a_shelf)
{
    weft__shelf *shelf = a_shelf;
    return weft__await_group(weft__my_seat(), &shelf->group, shelf);
}

int weft_scope_join(weft_scope *scope)
{
    if (!scope)
        return weft__refuse_null("scope");
    scope_state *state = state_of(scope);
    weft__team *team = state->team;
    if (!team)
        return weft__load(&state->shelf.group.outcome, acquire);
    if (team->executor && team->executor->generation != weft__generation)
        return weft__refuse(WEFT_FORKED);

    int outcome = weft__call_as_guest(team, await_children, &state->shelf, false);
    state->team = nullptr;
    if (state->visits)
        weft__visit_end(team);
    return outcome;
}
