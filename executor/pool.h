/* The thread pool: a crew whose jobs wait in a FIFO queue, or in a ranking with one beside it. */
#ifndef WEFT_INTERNAL_POOL_H
#define WEFT_INTERNAL_POOL_H

#include "executor/queue/flow.h"
#include "executor/queue/ranking.h"
#include "executor/source.h"

typedef struct {
    weft__crew crew;
    alignas(WEFT__CACHE_LINE) weft__fifo fifo;
    weft_ns trim_at; /* for weft__fifo_tend */
    bool up_front;   /* the queue is an array */
} weft__pool;

typedef struct {
    weft__pool pool; /* its FIFO queue holds the chores */
    alignas(WEFT__CACHE_LINE) weft__mutex lock;
    /* Under that lock. The atomics are also read without it. */
    weft__ranking *ranking;
    _Atomic size_t length;
    _Atomic uint64_t accepted;
    size_t capacity;
} weft__ranked_pool;

static inline weft__pool *weft__pool_of(weft_executor *ex)
{
    return weft__container(weft__crew_of(ex), weft__pool, crew);
}

WEFT__HIDDEN extern const weft__kind weft__fifo_pool_kind, weft__ranked_pool_kind;

#endif
