#include <weft/error.h>
#include <weft/factories.h>

#include "factories/recipe.h"
#include "factories/spec.h"

static weft_executor *make_sized(recipe_kind kind, const char *size_name, int size,
                                 const weft_thread_factory *threads)
{
    if (size < 1 || size > RECIPE_MAX_THREADS) {
        weft_set_error(WEFT_INVALID, "%s is %d: expected 1 to %d", size_name, size,
                       RECIPE_MAX_THREADS);
        return nullptr;
    }
    weft__recipe recipe = weft__recipe_for(kind, threads);
    recipe.config.core_size = size;
    return weft__recipe_make(&recipe);
}

weft_executor *weft_executors_fixed(int size, const weft_thread_factory *threads)
{
    return make_sized(RECIPE_FIXED, "size", size, threads);
}

weft_executor *weft_executors_single(const weft_thread_factory *threads)
{
    weft__recipe recipe = weft__recipe_for(RECIPE_SINGLE, threads);
    return weft__recipe_make(&recipe);
}

weft_executor *weft_executors_cached(const weft_thread_factory *threads)
{
    weft__recipe recipe = weft__recipe_for(RECIPE_CACHED, threads);
    return weft__recipe_make(&recipe);
}

weft_executor *weft_executors_scheduled(int size, const weft_thread_factory *threads)
{
    return make_sized(RECIPE_SCHEDULED, "size", size, threads);
}

weft_executor *weft_executors_work_stealing(int parallelism, const weft_thread_factory *threads)
{
    return make_sized(RECIPE_WORK_STEALING, "parallelism", parallelism, threads);
}

weft_executor *weft_executors_from_spec(const char *spec, const weft_thread_factory *threads,
                                        const weft_hooks *hooks)
{
    weft__spec parsed;
    if (weft__spec_parse(&parsed, spec, threads) != 0)
        return nullptr;
    if (hooks)
        parsed.recipe.config.hooks = *hooks;
    return weft__recipe_make(&parsed.recipe);
}
