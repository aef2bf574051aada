#include "executor/future/state.h"

#include "executor/future/completions.h"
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

uint64_t weft__future_unlock_settled(weft_future *future, uint64_t change)
{
    const weft_completions *set = NULL;
    uint64_t word = weft__load(&future->word, relaxed);
    if ((word & WEFT__IN_SET) && (word & WEFT__LISTENED)) {
        weft__link *listeners = weft__listeners_of(future, word);
        set = weft__deliver_to_sets(&listeners);
        weft__store(&future->listeners, listeners, relaxed);
        change -= listeners ? 0 : WEFT__LISTENED;
    }
    change += WEFT__SETTLED;
    word = weft__future_unlock(future, change) - WEFT__LOCKED + change;
    if (set)
        weft__announce(set);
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
    weft_executor *ex = pending ? future->executor : NULL;
    if (ex)
        weft__retain(ex);
    weft__future_unlock(future, 0);
    return ex;
}
