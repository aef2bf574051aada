/* The work source of a pool with a linked, array or synchronous queue. A synchronous queue is this
 * too: its crew offers it only jobs that an idle worker is already on its way to. */
#include "executor/pool.h"

#define TIME_BETWEEN_BURSTS (20 * WEFT_MILLISECOND)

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

/* The segment that ends a burst is the newest, and would keep a heap such as glibc's from shrinking
 * at all. So it goes too, once there has been time for another burst to follow. */
static bool doze(weft__worker *worker, weft_ns deadline)
{
    weft__pool *pool = pool_of(&worker->crew->executor);
    if (weft__fifo_has_shrunk(&pool->fifo))
        weft__store(&pool->trim_at, weft__deadline(TIME_BETWEEN_BURSTS), relaxed);
    weft_ns trim_at = weft__load(&pool->trim_at, relaxed);
    if (trim_at == 0 || deadline <= trim_at)
        return weft__futex_wait(&worker->asleep, true, deadline);
    if (!weft__futex_wait(&worker->asleep, true, trim_at) &&
        weft__compare_exchange(&pool->trim_at, &trim_at, 0, acquire))
        weft__fifo_trim_if_empty(&pool->fifo);
    return true;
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
