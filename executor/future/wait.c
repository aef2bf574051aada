/* Waiting for a future. */
#include "executor/future/wait.h"

#include "executor/future/help.h"
#include "executor/queue/pace.h"

static bool is_settled(void *future)
{
    return weft__is_settled(future);
}

weft__condition weft__until_settled(weft_future *future, weft_ns deadline, bool interruptible)
{
    return (weft__condition){.ready = is_settled,
                             .context = future,
                             .key = future,
                             .deadline = deadline,
                             .interruptible = interruptible};
}

int weft__future_await(weft_future *future, weft_ns deadline, weft__wait_mode mode)
{
    if (weft__is_settled(future))
        return 0;
    weft__hurry(future->executor);
    if (deadline == WEFT_FOREVER) {
        weft__fire_postponed();
        if (weft__could_starve_jobs() || weft__self.frame || weft__is_firing())
            return weft__await_helping(future, mode);
    }
    weft__condition settled =
        weft__until_settled(future, deadline, mode != WEFT__THROUGH_INTERRUPTS);
    return weft__await(&settled);
}

/* Futures are mostly joined in the order of their making, which is that of their addresses. While
 * that holds, a thread asks for the ones ahead, which are in some worker's cache. */
static inline void prefetch_ahead_of(const weft_future *future)
{
    enum {
        LONGEST_STEP = 3 * WEFT__CACHE_LINE, /* from a page's last future to the next one's first */
        BYTES_AHEAD = 24 * WEFT__CACHE_LINE, /* enough to cover the slowest cache miss */
        LINES_AT_ONCE = 8,                   /* so that two neighbours by chance cost little */
    };
    WEFT__THREAD_LOCAL static struct {
        uintptr_t last, asked_for;
    } stream;

    uintptr_t here = (uintptr_t)future, asked_for = here;
    if (here - stream.last - 1 < LONGEST_STEP) {
        asked_for = stream.asked_for;
        for (int i = 0; i < LINES_AT_ONCE && asked_for < here + BYTES_AHEAD; i++) {
            asked_for += WEFT__CACHE_LINE;
            weft__prefetch_to_write((const void *)asked_for, 0);
        }
    }
    stream.last = here;
    stream.asked_for = asked_for;
}

int weft_future_wait(weft_future *future, weft_ns timeout, int *outcome)
{
    int error = weft__check_future(future, "future");
    if (error)
        return error;
    if (!weft__is_settled(future))
        error = weft__future_await(future, weft__deadline(timeout), WEFT__UNTIL_INTERRUPTED);
    if (error)
        return weft__refuse_wait(error);
    prefetch_ahead_of(future);
    if (outcome)
        *outcome = weft__outcome_of(future);
    return 0;
}

int weft_future_join(weft_future *future)
{
    weft_future_state kept;
    if (weft__peek_if_kept(future, &kept) && kept == WEFT_FUTURE_CANCELLED &&
        !weft__is_inherited(future))
        return WEFT_CANCELLED;
    int error = weft__check_future(future, "future");
    if (error)
        return error;
    if (!weft__is_settled(future))
        error = weft__future_await(future, WEFT_FOREVER, WEFT__THROUGH_INTERRUPTS);
    if (error)
        return weft__refuse_wait(error);
    prefetch_ahead_of(future);
    return weft__outcome_of(future);
}
