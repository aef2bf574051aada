/* Kept futures: those whose state may be kept somewhere other than in their word.
 *
 * A timer is mostly cancelled and released long after it has left the cache, and the miss costs
 * more than all the rest. So such a future is known by its address alone: it lies at 8 modulo 16,
 * where every other future must lie at 0. Its keeper is at the start of the page that it lies in.
 *
 * A public call hands a kept future to the keeper, or has the keeper wake it. Until then none of it
 * need have been written. From then on it is like any other, but that its keeper has its kind. */
#ifndef WEFT_FUTURE_KEEPER_H
#define WEFT_FUTURE_KEEPER_H

#include <stdint.h>
#include <weft/future.h>

#include "executor/os/atomic.h"

enum { WEFT__FUTURE_ALIGNMENT = 16, WEFT__KEPT_ADDRESS = 8, WEFT__PAGE_SIZE = 64 * 1024 };

/* All but `wake` may be given an inherited future. */
typedef struct {
    void *(*arg)(const weft_future *future);
    /* False if it is awake. Otherwise it is pending or cancelled, and stays asleep. */
    bool (*peek)(const weft_future *future, weft_future_state *state);
    void (*wake)(const weft_future *future);
    const struct weft__future_kind *kind;
} weft__keeping;

/* It is small, to share a cache line with what the two commonest calls need of its page. */
typedef struct weft__keeper {
    bool (*cancel)(weft_future *future, bool interrupt, struct weft__keeper *keeper);
    void (*release)(weft_future *future, struct weft__keeper *keeper);
    const weft__keeping *rest;
    uint32_t generation; /* of its futures */
} weft__keeper;

/* False for NULL. */
static inline bool weft__is_kept(const weft_future *future)
{
    return (uintptr_t)future & WEFT__KEPT_ADDRESS;
}

static inline weft__keeper *weft__keeper_of(const void *within_page)
{
    return (weft__keeper *)((uintptr_t)within_page & ~(uintptr_t)(WEFT__PAGE_SIZE - 1));
}

static inline bool weft__peek_if_kept(const weft_future *future, weft_future_state *state)
{
    return weft__unlikely(weft__is_kept(future)) &&
           weft__keeper_of(future)->rest->peek(future, state);
}

/* The future was not inherited. */
static inline void weft__wake_if_kept(const weft_future *future)
{
    if (weft__unlikely(weft__is_kept(future)))
        weft__keeper_of(future)->rest->wake(future);
}

#endif
