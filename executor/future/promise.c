/* A promise: a future that its maker settles. The maker's handle is a pin. */
#include <weft/compose.h>

#include "executor/future/future.h"

struct weft_promise {
    weft__rich_future rich;
    /* Under the future's lock; whoever calls it clears it. */
    void (*on_cancel)(void *ctx);
    void *ctx;
};

static void cancelled(weft_future *future, bool settled)
{
    (void)settled;
    weft_promise *promise = weft__container(future, weft_promise, rich.future);
    weft__future_lock(future);
    void (*on_cancel)(void *) = promise->on_cancel;
    void *ctx = promise->ctx;
    promise->on_cancel = NULL;
    weft__future_unlock(future, 0);
    if (on_cancel)
        on_cancel(ctx);
}

static const weft__future_kind promise_kind = {
    .cancelled = cancelled, .size = sizeof(weft_promise), .settled_by_hand = true};

weft_promise *weft_promise_new(void *arg, void (*release)(void *arg), weft_future **future)
{
    weft_promise *promise = weft__take_block(sizeof *promise);
    if (future)
        *future = promise ? &promise->rich.future : NULL;
    if (!promise) {
        weft__refuse_memory("a promise");
        return NULL;
    }
    weft__rich_future_init(&promise->rich, &promise_kind, NULL,
                           &(weft_task){.arg = arg, .release = release},
                           WEFT__PIN + (future ? WEFT__HOLD : 0));
    promise->on_cancel = NULL;
    promise->ctx = NULL;
    return promise;
}

static bool is_usable(const weft_promise *promise)
{
    return weft__check_future(promise ? &promise->rich.future : NULL, "promise") == 0;
}

void weft_promise_on_cancel(weft_promise *promise, void (*fn)(void *ctx), void *ctx)
{
    if (!is_usable(promise))
        return;
    weft_future *future = &promise->rich.future;
    bool too_late = weft__future_lock(future) & WEFT__REASON;
    if (!too_late) {
        promise->on_cancel = fn;
        promise->ctx = ctx;
    }
    weft__future_unlock(future, 0);
    if (too_late && fn)
        fn(ctx);
}

void weft_promise_settle(weft_promise *promise, int outcome)
{
    if (is_usable(promise))
        weft__fire(weft__future_settle(&promise->rich.future, outcome));
}
