/* Ending a future, and running its release callback. */
#include "executor/future/holds.h"

WEFT__THREAD_LOCAL static struct {
    weft_future *unreleased; /* put off to keep the stack short; linked by `next_unreleased` */
    uint8_t releasing;       /* how many callbacks this thread is in */
} nesting;

static void call_release(weft_future *future)
{
    if (weft__rich(future)->release) /* weft_shutdown_now may have handed the arg back */
        weft__rich(future)->release(future->arg);
    uint64_t word = weft__load(&future->word, acquire);
    if (!weft__is_unused(word - WEFT__RELEASES)) /* a pin may go at the same moment */
        word = weft__fetch_sub(&future->word, WEFT__RELEASES, acq_rel);
    if (weft__is_unused(word - WEFT__RELEASES))
        weft__future_free(future, word);
}

void weft__run_release(weft_future *future)
{
    if (nesting.releasing == WEFT__DEEPEST_NESTING) {
        weft__rich(future)->next_unreleased = nesting.unreleased;
        nesting.unreleased = future;
        return;
    }
    nesting.releasing++;
    call_release(future);
    while (nesting.unreleased) {
        future = nesting.unreleased;
        nesting.unreleased = weft__rich(future)->next_unreleased;
        call_release(future);
    }
    nesting.releasing--;
}

void weft__future_end(weft_future *future, uint64_t before, uint64_t after)
{
    if (weft__is_unused(after))
        weft__future_free(future, after);
    else if ((after & WEFT__RELEASES) && !weft__has_ended(before))
        weft__run_release(future);
}

weft_future *weft_future_retain(weft_future *future)
{
    if (!future || weft__is_inherited(future))
        return future;
    weft__wake_if_kept(future);
    weft__future_keep(future, WEFT__HOLD);
    return future;
}

void weft_future_release(weft_future *future)
{
    if (weft__unlikely(weft__is_kept(future)))
        weft__keeper_of(future)->release(future, weft__keeper_of(future));
    else if (weft__likely(future) && weft__likely(!weft__is_inherited(future)))
        weft__future_release(future);
}
