/* Listeners: what happens once a future has settled. They lie in a list under the future's lock,
 * which then belongs to whoever settled it.
 *
 * A first listener does without the lock. It sets LISTENED and then stores itself, and whoever sees
 * the flag awaits the store.
 *
 * A listener has a hold or a pin on its future until it has fired or been removed. So whoever
 * settles a future that is LISTENED may still read it afterwards. */
#ifndef WEFT_FUTURE_LISTENER_H
#define WEFT_FUTURE_LISTENER_H

#include "executor/future/state.h"

typedef struct weft__listener {
    weft__link link;
    /* Called once, with no lock held. If it settles a future it returns that one's listeners,
     * which is how a chain of any length settles without recursion. `is_last`: nothing else is
     * waiting for this thread, so it may as well go on to those itself. */
    weft__link *(*fire)(struct weft__listener *listener, bool is_last);
} weft__listener;

bool weft__listen_slowly(weft_future *future, weft__listener *listener, uint64_t counts);

/* False, having done nothing, unless the future is unsettled and has no listener yet. */
static inline bool weft__listen_first(weft_future *future, weft__listener *listener,
                                      uint64_t counts)
{
    uint64_t word = weft__load(&future->word, relaxed);
    listener->link.next = listener->link.previous = &listener->link;
    if ((word & (WEFT__SETTLED | WEFT__LOCKED | WEFT__LISTENED)) ||
        !weft__compare_exchange(&future->word, &word, word + WEFT__LISTENED + counts, acquire))
        return false;
    weft__store(&future->listeners, &listener->link, release);
    return true;
}

/* Adds a listener to a future that the caller holds. False: it has settled, and the listener was
 * not added. Either way it takes `counts`, which may be 0 if the listener has a count already. */
static inline bool weft__listen(weft_future *future, weft__listener *listener, uint64_t counts)
{
    return weft__listen_first(future, listener, counts) ||
           weft__listen_slowly(future, listener, counts);
}

/* Removes a listener and gives up its hold. False: the future is settled or sealed, so the listener
 * has fired or is going to, and the hold is still there. A listener tries only once. Its try breaks
 * a seal, which tells the future's runner that nobody wants the outcome any more. */
bool weft__unlisten(weft_future *future, weft__listener *listener);

void weft__fire_all(weft__link *listeners);

static inline void weft__fire(weft__link *listeners)
{
    if (listeners)
        weft__fire_all(listeners);
}

/* ---- For a listener that waits without limit, perhaps for one behind it on this thread. */

/* Fires those that have been put off to keep the stack short. */
void weft__fire_postponed(void);

bool weft__is_firing(void); /* whether any listener is behind it */

/* Fires the next one, or gives false. That one may wait too, so guesses nest only so far. */
bool weft__fire_next(bool is_guess);

#endif
