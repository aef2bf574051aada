#include "factories/recipe.h"

#include <weft/weft.h>

weft__recipe weft__recipe_for(recipe_kind kind, const weft_thread_factory *threads)
{
    weft__recipe recipe = {.kind = kind};
    if (threads)
        recipe.config.threads = *threads;
    if (kind == RECIPE_SINGLE) {
        recipe.config.core_size = 1;
        recipe.config.ordered = true;
    } else if (kind == RECIPE_CACHED) {
        recipe.config.max_size = RECIPE_MAX_THREADS;
        recipe.config.queue = WEFT_QUEUE_SYNCHRONOUS;
    }
    return recipe;
}

static weft_executor *construct(recipe_kind kind, const weft_pool_config *config)
{
    switch (kind) {
    case RECIPE_SCHEDULED:
        return weft_scheduled_new(&(weft_scheduled_config){
            .name = config->name,
            .core_size = config->core_size,
            .queue_capacity = config->queue_capacity,
            .threads = config->threads,
            .rejection = config->rejection,
            .hooks = config->hooks,
        });
    case RECIPE_WORK_STEALING:
        return weft_forkjoin_new(&(weft_forkjoin_config){
            .name = config->name,
            .parallelism = config->core_size,
            .fifo = true,
            .queue_capacity = config->queue_capacity,
            .threads = config->threads,
            .rejection = config->rejection,
            .hooks = config->hooks,
        });
    default:
        return weft_pool_new(config);
    }
}

weft_executor *weft__recipe_make(const weft__recipe *recipe)
{
    weft_executor *ex = construct(recipe->kind, &recipe->config);
    if (ex && recipe->measure && weft_measure(ex, true) != 0) {
        weft_close(ex);
        return nullptr;
    }
    return ex;
}
