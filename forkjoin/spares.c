/* Spares: while a worker has said that it is blocked, its pool may have one more. */
#include "forkjoin/pool.h"

static void add_spare(weft__forkjoin *pool)
{
    int spares = weft__load(&pool->team->spares, relaxed);
    do {
        if (spares >= pool->max_spares)
            return;
    } while (!weft__compare_exchange(&pool->team->spares, &spares, spares + 1, acq_rel));
    weft__member.has_spare = true;
    weft__add_spares(&pool->crew, 1);
    weft__call_another(pool);
}

void weft__stop_blocking(void)
{
    weft__member.blocking = 0;
    if (!weft__member.has_spare)
        return;
    weft__member.has_spare = false;
    weft__add_spares(&weft__member.pool->crew, -1);
    weft__fetch_sub(&weft__member.pool->team->spares, 1, release);
}

void weft_blocking_begin(void)
{
    if (weft__member.pool && weft__member.blocking++ == 0)
        add_spare(weft__member.pool);
}

void weft_blocking_end(void)
{
    if (weft__member.blocking > 0 && --weft__member.blocking == 0)
        weft__stop_blocking();
}
