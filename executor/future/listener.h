/* Listeners: what happens once a future has settled. They lie in a list under the future's lock,
 * which then belongs to whoever settled it. That thread puts them on its agenda, and fires them.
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
     * which is how a chain of any length settles without recursion. `agenda` is the list of those
     * that fire next, which it may run or add to; or NULL. An early listener has no `fire`. */
    weft__link *(*fire)(struct weft__listener *listener, weft__link **agenda);
} weft__listener;

/* One whose work has to be done before anybody can see the future settled. It is not fired. */
typedef struct weft__early_listener {
    weft__listener listener;
    /* Called once, under the future's lock, so it must be brief and wait for nobody who may lock a
     * future. Returns a key to announce to one watcher, or NULL. */
    const void *(*tell)(struct weft__early_listener *listener);
} weft__early_listener;

/* ---- Adding and removing. The caller holds the future, and `counts` are for the listener to have
 * on it: they may be 0 if it has a count already. */

/* The flags that a listener sets on its future. */
static inline uint64_t weft__flags_for(const weft__listener *listener)
{
    return WEFT__LISTENED + (listener->fire ? 0 : WEFT__EARLY);
}

/* False, having done nothing, unless the future is unsettled and has no listener yet. */
static inline bool weft__listen_first(weft_future *future, weft__listener *listener,
                                      uint64_t counts)
{
    uint64_t flags = weft__flags_for(listener), word = weft__load(&future->word, relaxed);
    if (weft__unlikely(word & (WEFT__SETTLED | WEFT__LOCKED | WEFT__LISTENED)))
        return false;
    listener->link.next = listener->link.previous = &listener->link;
    if (!weft__compare_exchange(&future->word, &word, (word | flags) + counts, acquire))
        return false;
    weft__store(&future->listeners, &listener->link, release);
    return true;
}

/* weft__listen, for a future that is likely to have a listener already, or to have settled. */
static inline bool weft__listen_late(weft_future *future, weft__listener *listener, uint64_t counts)
{
    if (weft__is_settled(future)) {
        weft__future_keep(future, counts);
        return false;
    }
    uint64_t word = weft__future_lock(future);
    bool added = !(word & WEFT__SETTLED);
    if (weft__likely(added)) {
        weft__link *listeners = weft__listeners_of(future, word);
        weft__list_append(&listeners, &listener->link);
        weft__store(&future->listeners, listeners, relaxed);
        counts += ~word & weft__flags_for(listener);
    }
    weft__future_unlock(future, counts);
    return added;
}

/* False: the future has settled, and the listener was not added. It takes `counts` either way. */
static inline bool weft__listen(weft_future *future, weft__listener *listener, uint64_t counts)
{
    return weft__likely(weft__listen_first(future, listener, counts)) ||
           weft__listen_late(future, listener, counts);
}

/* Removes a listener and gives up its hold. False: the future is settled or sealed, so the listener
 * has fired or is going to, and the hold is still there. */
static inline bool weft__unlisten(weft_future *future, weft__listener *listener)
{
    if (weft__is_settled(future))
        return false;
    uint64_t word = weft__future_lock(future), given_up = 0;
    bool removed = !(word & (WEFT__SETTLED | WEFT__SEALED));
    if (weft__likely(removed)) {
        weft__link *listeners = weft__listeners_of(future, word);
        weft__list_remove(&listeners, &listener->link);
        weft__store(&future->listeners, listeners, relaxed);
        given_up = WEFT__HOLD + (listeners ? 0 : WEFT__LISTENED);
    }
    weft__future_unlock(future, -given_up);
    return removed;
}

/* ---- Firing. */

void weft__fire_all(weft__link *listeners);

/* Fires them now, unless calls are nested too deep: an outer call then does. */
static inline void weft__fire(weft__link *listeners)
{
    if (listeners)
        weft__fire_all(listeners);
}

/* For a thread that a listener has ended: fires those that were left. */
void weft__fire_abandoned(void);

/* ---- For a listener that waits without limit, perhaps for one behind it on this thread. */

/* Fires those that have been put off to keep the stack short. */
void weft__fire_postponed(void);

bool weft__is_firing(void); /* whether any listener is behind it */

/* Fires the next one, or gives false. `is_guess`: the wait may not depend on it at all. That one
 * may wait too, so guesses nest only so far. */
bool weft__fire_next(bool is_guess);

#endif
