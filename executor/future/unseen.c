/* The stages behind a future form a tree. It is walked depth first with no stack: a stage's source
 * leads back up, and every stage from the root to where the walk is has a pin. */
#include "executor/future/unseen.h"

#include "executor/future/stage.h"
#include "executor/source.h"

/* The stage behind a listener, if a failure would skip it; otherwise NULL. */
static weft__stage *skipper_at(weft__link *link)
{
    weft__listener *listener = weft__container(link, weft__listener, link);
    if (listener->fire != weft__stage_fire)
        return NULL;
    weft__stage *stage = weft__container(listener, weft__stage, listener);
    return weft__word_of(&stage->rich.future) & WEFT__ALWAYS ? NULL : stage;
}

static uint64_t count_skippers(weft__link *listeners)
{
    uint64_t count = 0;
    for (weft__link *link = listeners; link; link = weft__list_next(listeners, link))
        count += skipper_at(link) != NULL;
    return count;
}

/* Pins the future's first skipper, or the one after `last`; NULL if there is none. Clears `*unseen`
 * instead if something else holds the future, or if a cancel has got in the way of the walk. */
static weft__stage *pin_next_skipper(weft_future *future, weft__stage *last, bool *unseen)
{
    weft__stage *next = NULL;
    uint64_t word = weft__future_lock(future);
    *unseen = !(word & WEFT__SETTLED) && !(last && weft__is_settled(&last->rich.future));
    if (*unseen) {
        weft__link *listeners = weft__listeners_of(future, word);
        weft__link *link = last ? weft__list_next(listeners, &last->listener.link) : listeners;
        *unseen = last || count_skippers(listeners) == word / WEFT__HOLD;
        for (; *unseen && link && !next; link = weft__list_next(listeners, link))
            next = skipper_at(link);
    }
    if (next)
        weft__future_keep(&next->rich.future, WEFT__PIN);
    weft__future_unlock(future, 0);
    return next;
}

bool weft__would_fail_unseen(weft_future *future)
{
    uint64_t word = weft__word_of(future);
    if (word < WEFT__HOLD || !(word & WEFT__LISTENED))
        return word < WEFT__HOLD;

    bool unseen = true;
    weft_future *at = future;
    for (weft__stage *last = NULL;;) {
        weft__stage *next = unseen ? pin_next_skipper(at, last, &unseen) : NULL;
        if (last)
            weft__future_let_go(&last->rich.future, WEFT__PIN);
        if (!next && at == future)
            return unseen;
        last = next ? NULL : weft__stage_of(at);
        at = next ? &next->rich.future : last->source;
    }
}

/* Such a future may only be passing on a cancellation, which is then known by its code alone. */
void weft__note_passed_failure(weft_future *future, const char *name, int outcome)
{
    uint64_t word = weft__word_of(future);
    bool is_cancellation = (word & WEFT__REASON) || outcome == WEFT_CANCELLED ||
                           outcome == WEFT_TIMEOUT || outcome == WEFT_REJECTED ||
                           outcome == WEFT_SHUTDOWN;
    if (!is_cancellation && word >= WEFT__HOLD && weft__would_fail_unseen(future))
        weft__report_failure(NULL, &(weft_task){.name = name}, outcome);
}
