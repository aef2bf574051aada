#include "executor/future/listener.h"

enum { DEEPEST_GUESS = 16 }; /* for weft__fire_next */

static WEFT__THREAD_LOCAL struct {
    weft__link **agenda; /* the listeners that the innermost weft__fire_all has yet to fire */
    uint8_t firing, guessing;
} nesting;

bool weft__listen_slowly(weft_future *future, weft__listener *listener, uint64_t counts)
{
    if (weft__is_settled(future)) {
        weft__future_keep(future, counts);
        return false;
    }
    uint64_t word = weft__future_lock(future);
    bool added = !(word & WEFT__SETTLED);
    if (added) {
        weft__link *listeners = weft__listeners_of(future, word);
        weft__list_append(&listeners, &listener->link);
        weft__store(&future->listeners, listeners, relaxed);
        counts += ~word & WEFT__LISTENED;
    }
    weft__future_unlock(future, counts);
    return added;
}

bool weft__unlisten(weft_future *future, weft__listener *listener)
{
    if (weft__is_settled(future))
        return false;
    uint64_t word = weft__future_lock(future), given_up = word & WEFT__SEALED;
    bool removed = !(word & (WEFT__SETTLED | WEFT__SEALED));
    if (removed) {
        weft__link *listeners = weft__listeners_of(future, word);
        weft__list_remove(&listeners, &listener->link);
        weft__store(&future->listeners, listeners, relaxed);
        given_up = WEFT__HOLD + (listeners ? 0 : WEFT__LISTENED);
    }
    weft__future_unlock(future, -given_up);
    return removed;
}

static inline void fire_first(weft__link **agenda, bool wants_all)
{
    weft__listener *listener = weft__container(weft__list_shift(agenda), weft__listener, link);
    weft__link *more = listener->fire(listener, wants_all && !*agenda);
    weft__list_splice(agenda, more);
}

static void work_through(weft__link **agenda)
{
    while (*agenda)
        fire_first(agenda, true);
}

void weft__fire_all(weft__link *listeners)
{
    weft__link **outer = nesting.agenda;
    if (nesting.firing == WEFT__DEEPEST_NESTING) {
        weft__list_splice(outer, listeners);
        return;
    }
    nesting.firing++;
    nesting.agenda = &listeners;
    work_through(&listeners);
    nesting.agenda = outer;
    nesting.firing--;
}

void weft__fire_postponed(void)
{
    if (nesting.firing == WEFT__DEEPEST_NESTING)
        work_through(nesting.agenda);
}

bool weft__is_firing(void)
{
    return nesting.agenda && *nesting.agenda;
}

bool weft__fire_next(bool is_guess)
{
    if (!weft__is_firing() || (is_guess && nesting.guessing == DEEPEST_GUESS))
        return false;
    nesting.guessing += is_guess;
    fire_first(nesting.agenda, false);
    nesting.guessing -= is_guess;
    return true;
}
