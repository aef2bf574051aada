/* The fork-join pool: a work source made of the seats of a team and one queue for outside tasks.
 * pool.c makes one and keeps its tasks, search.c finds a worker its next job, and spares.c stands
 * in for workers that are blocked. */
#ifndef FORKJOIN_POOL_H
#define FORKJOIN_POOL_H

#include "executor/queue/flow.h"
#include "forkjoin/team.h"

typedef struct {
    weft__crew crew;
    alignas(WEFT__CACHE_LINE) weft__fifo outside;
    alignas(WEFT__CACHE_LINE) weft__team *team;
    weft__sign sign;
    bool fifo;
    int max_spares;
    /* Workers whose last look found a job, until a stolen offer ends or a look finds none. */
    alignas(WEFT__CACHE_LINE) _Atomic uint32_t engaged;
} weft__forkjoin;

/* What a worker of such a pool keeps to itself. */
typedef struct {
    weft__forkjoin *pool; /* NULL on any other thread */
    weft__seat *seat;     /* NULL if memory ran out */
    bool engaged;         /* it is counted in the pool's `engaged` */
    bool has_spare;
    unsigned blocking; /* how deep it is in weft_blocking_begin */
} weft__membership;

WEFT__HIDDEN WEFT__THREAD_LOCAL extern weft__membership weft__member;

static inline weft__forkjoin *weft__forkjoin_of(weft_executor *ex)
{
    return weft__container(ex, weft__forkjoin, crew.executor);
}

/* ---- search.c. The first three are parts of weft__kind. */

weft_ns weft__forkjoin_due(weft_executor *ex);
bool weft__forkjoin_take(weft__worker *worker, weft__job *job);
void weft__forkjoin_work(weft__worker *worker);

void weft__begin_searching(void);
void weft__end_searching(void);

/* Calls one more worker, if there is work and nobody is looking for it. */
void weft__call_another(weft__forkjoin *pool);

/* ---- spares.c. */

/* Ends all of the worker's blocking sections. */
void weft__stop_blocking(void);

#endif
