/* The search for someone who would see a failure. It goes breadth first through the relays, with
 * one future locked at a time. No holder can slip past it: a hold moves only to a new relay, which
 * is listening before the old hold goes. */
#include "executor/future/unseen.h"

#include "executor/future/pile.h"
#include "executor/future/stage.h"
#include "executor/source.h"

/* Any number of failures may lead to one gather, so each looks only this far behind it. The gather
 * looks again as it settles. */
enum { MOST_BEHIND_GATHER = 128 };

typedef struct {
    weft__pile relays;
    size_t limit; /* on their count */
} search;

static bool is_gather(weft_future *relay)
{
    return weft__rich(relay)->kind != &weft__stage_kind;
}

/* A stage that has been cancelled counts as one, even if it would have run: it sees nothing. */
static weft_future *relay_at(weft__link *link)
{
    weft__listener *listener = weft__container(link, weft__listener, link);
    if (listener->fire != weft__stage_fire)
        return weft__gather_behind(listener);
    weft_future *stage = &weft__container(listener, weft__stage, listener)->rich.future;
    return (weft__word_of(stage) & (WEFT__ALWAYS | WEFT__SETTLED)) == WEFT__ALWAYS ? nullptr
                                                                                   : stage;
}

/* Adds a future's relays to the search. False: something else holds it, or that is too many. With
 * no memory to look further, it is better to report a failure than to lose it. */
static bool add_relays_of(search *it, weft_future *future, uint64_t out_of_the_way)
{
    uint64_t word = weft__word_of(future);
    size_t holds = word / WEFT__HOLD, found = 0;
    if (holds == 0 || (word & out_of_the_way))
        return true;
    if (!(word & WEFT__LISTENED) || it->relays.count + holds > it->limit)
        return false;
    if (!weft__pile_reserve(&it->relays, holds))
        return true;

    word = weft__future_lock(future);
    weft__link *listeners = word & out_of_the_way ? nullptr : weft__listeners_of(future, word);
    for (weft__link *at = listeners; at && found < holds; at = weft__list_next(listeners, at)) {
        weft_future *relay = relay_at(at);
        if (relay) {
            weft__future_keep(relay, WEFT__PIN);
            weft__pile_push(&it->relays, relay);
            found++;
        }
    }
    weft__future_unlock(future, 0);
    return (word & out_of_the_way) || found >= word / WEFT__HOLD;
}

/* A relay that is no longer pending has got its outcome elsewhere, and will not pass this on. */
static bool follow(search *it, weft_future *relay)
{
    uint64_t unheeded = is_gather(relay) ? WEFT__UNHEEDED : 0;
    return add_relays_of(it, relay, WEFT__STARTED | WEFT__SETTLED | unheeded);
}

/* Stages that are behind no gather go first, and without limit: nobody will look at them again. */
static bool follow_all(search *it)
{
    const weft__pile *relays = &it->relays;
    for (size_t i = 0; i < relays->count; i++)
        if (!is_gather(relays->futures[i]) && !follow(it, relays->futures[i]))
            return false;
    size_t first_behind_gather = relays->count;
    it->limit = relays->count + MOST_BEHIND_GATHER;
    for (size_t i = 0; i < relays->count; i++) {
        weft_future *relay = relays->futures[i];
        if ((i >= first_behind_gather || is_gather(relay)) && !follow(it, relay))
            return false;
    }
    return true;
}

bool weft__would_fail_unseen(weft_future *future)
{
    search it = {.limit = SIZE_MAX};
    bool unseen = add_relays_of(&it, future, 0) && follow_all(&it);
    for (size_t i = 0; unseen && i < it.relays.count; i++)
        if (is_gather(it.relays.futures[i]))
            weft__fetch_or(&it.relays.futures[i]->word, WEFT__UNHEEDED, relaxed);
    weft__pile_destroy(&it.relays);
    return unseen;
}

/* Such a future may only be passing on a cancellation, which is then known by its code alone. */
void weft__note_passed_failure(weft_future *future, const char *name, int outcome)
{
    bool is_cancellation = (weft__word_of(future) & WEFT__REASON) || outcome == WEFT_CANCELLED ||
                           outcome == WEFT_TIMEOUT || outcome == WEFT_REJECTED ||
                           outcome == WEFT_SHUTDOWN;
    if (!is_cancellation && weft__would_fail_unseen(future))
        weft__print_failure(nullptr, name, outcome);
}
