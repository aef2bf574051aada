/* The work source of a pool with a linked, array or synchronous queue. A synchronous queue is this
 * too: its crew offers it only jobs that an idle worker is already on its way to. */
#include "executor/crew/work.h"
#include "executor/pool.h"

static int offer(weft_executor *ex, const weft__job *job)
{
    return weft__fifo_offer(&weft__pool_of(ex)->fifo, weft__crew_of(ex), job);
}

static weft_ns due(weft_executor *ex)
{
    return weft__fifo_is_empty(&weft__pool_of(ex)->fifo) ? WEFT_FOREVER : WEFT__NOW;
}

[[gnu::always_inline]] static inline bool take(weft__worker *worker, weft__job *job)
{
    return weft__fifo_take(&weft__pool_of(&worker->crew->executor)->fifo, worker, job);
}

static void work(weft__worker *worker)
{
    weft__work(worker, take);
}

static bool drain(weft_executor *ex, weft__job *job)
{
    return weft__fifo_drain(&weft__pool_of(ex)->fifo, job);
}

static void read_counts(weft_executor *ex, weft__reading *reading)
{
    reading->accepted = weft__load(&weft__pool_of(ex)->fifo.pushed.tasks, relaxed);
    reading->capacity = weft__load(&weft__pool_of(ex)->fifo.capacity, relaxed);
}

static bool withdraw(weft_executor *ex, weft_future *future, weft__job *job)
{
    return weft__fifo_withdraw(&weft__pool_of(ex)->fifo, future, job);
}

static bool evict(weft_executor *ex, weft__job *job)
{
    return weft__fifo_evict(&weft__pool_of(ex)->fifo, job);
}

static int resize(weft_executor *ex, size_t capacity)
{
    return weft__fifo_resize(&weft__pool_of(ex)->fifo, capacity, weft__pool_of(ex)->up_front);
}

static bool doze(weft__worker *worker, weft_ns deadline)
{
    weft__pool *pool = weft__pool_of(&worker->crew->executor);
    weft_ns again = weft__fifo_tend(&pool->fifo, &pool->trim_at, false);
    return weft__await_rousing(worker, again < deadline ? again : deadline) || again < deadline;
}

static void worker_exit(weft__worker *worker)
{
    weft__pool *pool = weft__pool_of(&worker->crew->executor);
    weft__fifo_tend(&pool->fifo, &pool->trim_at, true);
}

static void destroy(weft_executor *ex)
{
    weft__fifo_destroy(&weft__pool_of(ex)->fifo);
}

const weft__kind weft__fifo_pool_kind = {
    .name = "pool",
    .fifo_offset = offsetof(weft__pool, fifo),
    .offer = offer,
    .due = due,
    .take = take,
    .drain = drain,
    .read = read_counts,
    .work = work,
    .withdraw = withdraw,
    .evict = evict,
    .resize = resize,
    .doze = doze,
    .worker_exit = worker_exit,
    .destroy = destroy,
    .elastic = true,
};
