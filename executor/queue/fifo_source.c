/* The work source of a pool with a linked, array or synchronous queue. A synchronous queue is this
 * too: its crew offers it only jobs that an idle worker is already on its way to. */
#include "executor/pool.h"

static weft__pool *pool_of(weft_executor *ex)
{
    return weft__container(weft__crew_of(ex), weft__pool, crew);
}

static int offer(weft_executor *ex, const weft__job *job)
{
    return weft__fifo_offer(&pool_of(ex)->fifo, weft__crew_of(ex), job);
}

static weft_ns due(weft_executor *ex)
{
    return weft__fifo_is_empty(&pool_of(ex)->fifo) ? WEFT_FOREVER : WEFT__NOW;
}

static bool take(weft__worker *worker, weft__job *job)
{
    return weft__fifo_take(&pool_of(&worker->crew->executor)->fifo, worker, job);
}

static bool drain(weft_executor *ex, weft__job *job)
{
    return weft__fifo_drain(&pool_of(ex)->fifo, job);
}

static void read_counts(weft_executor *ex, weft__reading *reading)
{
    reading->accepted = weft__load(&pool_of(ex)->fifo.accepted, relaxed);
    reading->capacity = pool_of(ex)->fifo.capacity;
}

static bool withdraw(weft_executor *ex, weft_future *future, weft__job *job)
{
    return weft__fifo_withdraw(&pool_of(ex)->fifo, future, job);
}

static bool evict(weft_executor *ex, weft__job *job)
{
    return weft__fifo_evict(&pool_of(ex)->fifo, job);
}

static int resize(weft_executor *ex, size_t capacity)
{
    return weft__fifo_resize(&pool_of(ex)->fifo, capacity, pool_of(ex)->up_front);
}

static bool doze(weft__worker *worker, weft_ns deadline)
{
    weft__fifo_trim_after_burst(&pool_of(&worker->crew->executor)->fifo);
    return weft__futex_wait(&worker->asleep, true, deadline);
}

static void destroy(weft_executor *ex)
{
    weft__fifo_destroy(&pool_of(ex)->fifo);
}

const weft__kind weft__fifo_pool_kind = {
    .name = "pool",
    .offer = offer,
    .due = due,
    .take = take,
    .drain = drain,
    .read = read_counts,
    .withdraw = withdraw,
    .evict = evict,
    .resize = resize,
    .doze = doze,
    .destroy = destroy,
    .elastic = true,
};
