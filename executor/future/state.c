#include "executor/future/state.h"

#include "executor/source.h"

uint64_t weft__future_await_unlocked(weft_future *future)
{
    for (unsigned round = 0;; round++) {
        uint64_t word = weft__load(&future->word, acquire);
        if (!(word & WEFT__LOCKED))
            return word;
        weft__back_off(round);
    }
}

weft__link *weft__await_listeners(weft_future *future)
{
    for (unsigned round = 0;; round++) {
        weft__link *listeners = weft__load(&future->listeners, acquire);
        if (listeners)
            return listeners;
        weft__back_off(round);
    }
}

/* Takes the early ones out of the list, and tells them. The last one's key is left for the caller
 * to announce, so that whoever it wakes need not wait for the lock. */
static const void *tell_early_listeners(weft__link **listeners)
{
    const void *key = nullptr;
    for (weft__link *link = *listeners, *next; link; link = next) {
        next = weft__list_next(*listeners, link);
        if (weft__container(link, weft__listener, link)->fire)
            continue;
        weft__announce_to_one(key);
        weft__list_remove(listeners, link);
        weft__early_listener *early = weft__container(link, weft__early_listener, listener.link);
        key = early->tell(early);
    }
    return key;
}

uint64_t weft__future_unlock_settled(weft_future *future, uint64_t change)
{
    const void *key = nullptr;
    uint64_t word = weft__load(&future->word, relaxed);
    if ((word & WEFT__EARLY) && (word & WEFT__LISTENED)) {
        weft__link *listeners = weft__listeners_of(future, word);
        key = tell_early_listeners(&listeners);
        weft__store(&future->listeners, listeners, relaxed);
        change -= listeners ? 0 : WEFT__LISTENED;
    }
    change += WEFT__SETTLED;
    word = weft__future_unlock(future, change) - WEFT__LOCKED + change;
    weft__announce_to_one(key);
    return word;
}

uint64_t weft__future_settle_slowly(weft_future *future)
{
    weft__future_lock(future);
    return weft__future_unlock_settled(future, -WEFT__PIN);
}

bool weft__future_rewind(weft_future *future)
{
    uint64_t word = weft__load(&future->word, relaxed);
    do {
        word = weft__unlocked_word(future, word);
        if (word & WEFT__REASON)
            return false;
    } while (!weft__compare_exchange(&future->word, &word, word & ~(WEFT__STARTED | WEFT__POSTED),
                                     seq_cst));
    weft__announce(future); /* to a worker that waits for it, and may have to run it next time */
    return true;
}

weft_executor *weft__retain_executor_of(weft_future *future)
{
    bool pending = !(weft__future_lock(future) & (WEFT__STARTED | WEFT__SETTLED));
    weft_executor *ex = pending ? future->executor : nullptr;
    if (ex)
        weft__retain(ex);
    weft__future_unlock(future, 0);
    return ex;
}
