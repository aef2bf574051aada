/* From a weft_pool_config to a pool. */
#include "executor/pool.h"

static int check_queue(const weft_pool_config *config)
{
    if ((unsigned)config->queue > WEFT_QUEUE_CUSTOM)
        return weft_set_error(WEFT_INVALID, "queue is %d, which is no kind of queue",
                              (int)config->queue);
    if (config->queue == WEFT_QUEUE_CUSTOM && !config->custom_queue.push)
        return weft__refuse_null("custom_queue.push");
    if (config->queue == WEFT_QUEUE_CUSTOM && !config->custom_queue.pop)
        return weft__refuse_null("custom_queue.pop");
    return 0;
}

static weft_limits limits_of(const weft_pool_config *config)
{
    weft_limits limits = {config->core_size, config->max_size, config->keep_alive,
                          config->core_timeout, config->queue_capacity};
    if (limits.core_size == 0 && config->ordered)
        limits.core_size = 1;
    if (limits.core_size == 0 && limits.max_size == 0)
        limits.core_size = weft_cpu_count();
    if (limits.max_size == 0)
        limits.max_size = limits.core_size;
    if (limits.keep_alive == 0)
        limits.keep_alive = WEFT_MINUTE;
    else if (limits.keep_alive == WEFT_NO_WAIT)
        limits.keep_alive = 0;
    return limits;
}

static uint32_t flags_of(const weft_pool_config *config)
{
    return (config->ordered ? WEFT__ORDERED : 0U) | (config->grow_first ? WEFT__GROW_FIRST : 0U) |
           (config->queue == WEFT_QUEUE_SYNCHRONOUS ? WEFT__GROW_FIRST | WEFT__HAND_OFF : 0U);
}

static int add_ranking(weft__ranked_pool *pool, const weft_pool_config *config)
{
    pool->ranking = config->queue == WEFT_QUEUE_PRIORITY
                        ? weft__priority_ranking_new()
                        : weft__custom_ranking_new(&config->custom_queue);
    return pool->ranking ? 0 : weft__refuse_memory("the queue");
}

weft_executor *weft_pool_new(const weft_pool_config *config)
{
    static const weft_pool_config defaults;
    config = config ? config : &defaults;
    if (check_queue(config))
        return nullptr;
    bool ranked = config->queue == WEFT_QUEUE_PRIORITY || config->queue == WEFT_QUEUE_CUSTOM;
    weft__crew *crew = weft__crew_new(&(weft__crew_config){
        .kind = ranked ? &weft__ranked_pool_kind : &weft__fifo_pool_kind,
        .size = ranked ? sizeof(weft__ranked_pool) : sizeof(weft__pool),
        .flags = flags_of(config) | (ranked ? 0U : WEFT__INLET),
        .name = config->name,
        .limits = limits_of(config),
        .threads = &config->threads,
        .rejection = &config->rejection,
        .hooks = &config->hooks,
    });
    if (!crew)
        return nullptr;

    weft_executor *ex = &crew->executor;
    weft__pool *pool = weft__pool_of(ex);
    pool->up_front = config->queue == WEFT_QUEUE_ARRAY;
    pool->fifo.tended = !ranked;
    pool->trim_at = WEFT_FOREVER;
    if ((ranked && add_ranking(weft__container(pool, weft__ranked_pool, pool), config)) ||
        ex->kind->resize(ex, config->queue_capacity)) {
        weft__discard(ex);
        return nullptr;
    }
    return ex;
}
