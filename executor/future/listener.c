/* A thread's agendas: for each weft__fire_all that it is in, the listeners that have yet to fire.
 */
#include "executor/future/listener.h"

#include "executor/os/stack.h"

enum { DEEPEST_GUESS = 16 }; /* for weft__fire_next */

WEFT__THREAD_LOCAL static struct {
    weft__link *agendas[WEFT__DEEPEST_NESTING]; /* not on the stack, which an exit takes away */
    unsigned depth;                             /* how many are in use */
    unsigned guesses;
} firing;

static weft__link **innermost_agenda(void)
{
    return &firing.agendas[firing.depth - 1];
}

static inline void fire_first(weft__link **agenda, bool may_go_on)
{
    weft__listener *listener = weft__container(weft__list_shift(agenda), weft__listener, link);
    weft__link *more = listener->fire(listener, may_go_on ? agenda : nullptr);
    if (weft__unlikely(more))
        weft__list_splice(agenda, more);
}

static inline void work_through(weft__link **agenda)
{
    while (*agenda)
        fire_first(agenda, true);
}

void weft__fire_all(weft__link *listeners)
{
    if (weft__unlikely(firing.depth == WEFT__DEEPEST_NESTING)) {
        weft__list_splice(innermost_agenda(), listeners);
        return;
    }
    firing.depth++;
    *innermost_agenda() = listeners;
    work_through(innermost_agenda());
    firing.depth--;
}

void weft__fire_abandoned(void)
{
    for (; firing.depth > 0; firing.depth--)
        work_through(innermost_agenda());
}

void weft__fire_postponed(void)
{
    if (firing.depth == WEFT__DEEPEST_NESTING)
        work_through(innermost_agenda());
}

bool weft__is_firing(void)
{
    return firing.depth > 0 && *innermost_agenda();
}

static void fire_innermost(void *)
{
    fire_first(innermost_agenda(), false);
}

bool weft__fire_next(bool is_guess)
{
    if (!weft__is_firing() || (is_guess && firing.guesses == DEEPEST_GUESS))
        return false;
    firing.guesses += is_guess;
    weft__call_with_stack(fire_innermost, nullptr); /* it may wait for the next, and so on */
    firing.guesses -= is_guess;
    return true;
}
