/* A promise: a future that its maker settles. The maker's handle is a pin. */
#include <weft/compose.h>

#include "executor/future/init.h"
#include "executor/future/listener.h"
#include "executor/future/unseen.h"

/* Its `on_cancel` is the future's `fn`, and the context for that is its `place`. They are under the
 * future's lock, and whoever calls it clears it. */
struct weft_promise {
    weft__rich_future rich;
};

typedef void (*cancel_fn)(void *ctx);

static void cancelled(weft_future *future, bool)
{
    weft__future_lock(future);
    cancel_fn on_cancel = (cancel_fn)(void (*)(void))future->fn;
    void *ctx = future->place;
    future->fn = nullptr;
    weft__future_unlock(future, 0);
    if (on_cancel)
        on_cancel(ctx);
}

static const weft__future_kind promise_kind = {.cancelled = cancelled, .settled_by_hand = true};

static inline weft_promise *init(weft_promise *promise, weft_task task, weft_future **future)
{
    if (future)
        *future = &promise->rich.future;
    weft__derived_future_init(&promise->rich, &promise_kind, &task,
                              WEFT__PIN + (future ? WEFT__HOLD : 0));
    return promise;
}

[[gnu::noinline]] static weft_promise *new_slowly(void *arg, void (*release)(void *arg),
                                                  weft_future **future)
{
    weft_promise *promise =
        release ? weft__take_block(WEFT__DETAILED_SIZE) : weft__take_block(WEFT__SHORT_SIZE);
    if (promise)
        return init(promise, (weft_task){.arg = arg, .release = release}, future);
    if (future)
        *future = nullptr;
    weft__refuse_memory("a promise");
    return nullptr;
}

weft_promise *weft_promise_new(void *arg, void (*release)(void *arg), weft_future **future)
{
    if (weft__unlikely(release || !future || !weft__has_block_at_hand(WEFT__SHORT_SIZE)))
        return new_slowly(arg, release, future);
    return init(weft__take_block_at_hand(WEFT__SHORT_SIZE), (weft_task){.arg = arg}, future);
}

static bool is_usable(const weft_promise *promise)
{
    return weft__check_future(promise ? &promise->rich.future : nullptr, "promise") == 0;
}

void weft_promise_on_cancel(weft_promise *promise, void (*fn)(void *ctx), void *ctx)
{
    if (!is_usable(promise))
        return;
    weft_future *future = &promise->rich.future;
    bool too_late = weft__future_lock(future) & WEFT__REASON;
    if (!too_late) {
        future->fn = (weft_fn)(void (*)(void))fn;
        future->place = ctx;
    }
    weft__future_unlock(future, 0);
    if (too_late && fn)
        fn(ctx);
}

void weft_promise_settle(weft_promise *promise, int outcome)
{
    if (!is_usable(promise))
        return;
    /* With no hold at all, the caller is the one to see it. */
    if (weft__unlikely(outcome != 0) && weft__word_of(&promise->rich.future) >= WEFT__HOLD)
        weft__note_passed_failure(&promise->rich.future, "a promise", outcome);
    weft__fire(weft__future_settle(&promise->rich.future, outcome));
}
