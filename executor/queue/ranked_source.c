/* The work source of a pool with a priority or custom queue. Chores have no rank, and a user's
 * queue must not see them, so they wait in the FIFO queue beside it. */
#include "executor/pool.h"

static const weft__kind *const chores = &weft__fifo_pool_kind;

static weft__ranked_pool *pool_of(weft_executor *ex)
{
    return weft__container(weft__crew_of(ex), weft__ranked_pool, pool.crew);
}

static int push_locked(weft__ranked_pool *pool, const weft__job *job)
{
    if (pool->capacity && weft__load(&pool->length, relaxed) >= pool->capacity)
        return WEFT_REJECTED;
    int error = pool->ranking->push(pool->ranking, job);
    if (!error) {
        weft__bump(&pool->accepted, 1, relaxed);
        weft__bump(&pool->length, 1, release);
    }
    return error;
}

static int offer(weft_executor *ex, const weft__job *job)
{
    if (weft__is_chore(job))
        return chores->offer(ex, job);
    weft__ranked_pool *pool = pool_of(ex);
    weft__lock(&pool->lock);
    int error = weft__admits(ex, job) ? push_locked(pool, job) : WEFT_SHUTDOWN;
    if (error)
        weft__unlock(&pool->lock);
    else
        weft__unlock_and_summon(&pool->pool.crew, &pool->lock, WEFT__NOW);
    return error;
}

static weft_ns due(weft_executor *ex)
{
    weft__ranked_pool *pool = pool_of(ex);
    if (weft__load(&pool->length, acquire) > 0)
        return WEFT__NOW;
    weft__lock_pass(&pool->lock);
    return weft__load(&pool->length, acquire) > 0 ? WEFT__NOW : chores->due(ex);
}

typedef enum { TO_RUN, TO_DRAIN, TO_EVICT } removal;

static bool remove_ranked(weft__ranked_pool *pool, removal purpose, weft__job *job)
{
    weft__ranking *ranking = pool->ranking;
    weft__lock(&pool->lock);
    /* A worker may not have heard of a stop, and must not run a job behind a dropped one. */
    if (purpose == TO_RUN && (weft__flags_of(&pool->pool.crew.executor) & WEFT__STOPPED)) {
        weft__unlock(&pool->lock);
        return false;
    }
    size_t length = weft__load(&pool->length, relaxed);
    bool found = length > 0 && (purpose == TO_EVICT ? ranking->evict : ranking->pop)(ranking, job);
    /* A user's queue that says it is empty is believed, or workers would ask it without end. */
    weft__store(&pool->length, found ? length - 1 : 0, release);
    weft__unlock(&pool->lock);
    return found;
}

static bool take_chore(weft__ranked_pool *pool, weft__job *job)
{
    return !weft__fifo_seems_empty(&pool->pool.fifo) && weft__fifo_pop(&pool->pool.fifo, job);
}

/* A worker takes from each in turn, so that neither can starve the other. */
static bool take(weft__worker *worker, weft__job *job)
{
    weft__ranked_pool *pool = pool_of(&worker->crew->executor);
    bool had_chore = weft__is_chore(&worker->frame.job);
    return (!had_chore && take_chore(pool, job)) || remove_ranked(pool, TO_RUN, job) ||
           (had_chore && take_chore(pool, job));
}

static bool drain(weft_executor *ex, weft__job *job)
{
    return remove_ranked(pool_of(ex), TO_DRAIN, job) || chores->drain(ex, job);
}

static bool evict(weft_executor *ex, weft__job *job)
{
    return remove_ranked(pool_of(ex), TO_EVICT, job);
}

static bool withdraw(weft_executor *ex, weft_future *future, weft__job *job)
{
    weft__ranked_pool *pool = pool_of(ex);
    if (!pool->ranking->withdraw)
        return false;
    weft__lock(&pool->lock);
    bool found = pool->ranking->withdraw(pool->ranking, future, job);
    weft__store(&pool->length, weft__load(&pool->length, relaxed) - found, release);
    weft__unlock(&pool->lock);
    return found;
}

static void read_counts(weft_executor *ex, weft__reading *reading)
{
    reading->accepted = weft__load(&pool_of(ex)->accepted, relaxed);
    reading->capacity = pool_of(ex)->capacity;
}

static int resize(weft_executor *ex, size_t capacity)
{
    weft__ranked_pool *pool = pool_of(ex);
    weft__lock(&pool->lock);
    pool->capacity = capacity;
    weft__unlock(&pool->lock);
    return 0;
}

static void destroy(weft_executor *ex)
{
    weft__ranking *ranking = pool_of(ex)->ranking;
    if (ranking)
        ranking->destroy(ranking);
    chores->destroy(ex);
}

const weft__kind weft__ranked_pool_kind = {
    .name = "pool",
    .offer = offer,
    .due = due,
    .take = take,
    .drain = drain,
    .read = read_counts,
    .withdraw = withdraw,
    .evict = evict,
    .resize = resize,
    .destroy = destroy,
    .elastic = true,
};
