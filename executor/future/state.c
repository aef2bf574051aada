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
