/* A recipe describes an executor of any kind. The factories fill one in from their arguments, a
 * spec fills one in from text, and weft__recipe_make turns it into the config of its kind. */
#ifndef WEFT_FACTORIES_RECIPE_H
#define WEFT_FACTORIES_RECIPE_H

#include <weft/pool.h>

enum { RECIPE_MAX_THREADS = 32767 };

typedef enum {
    RECIPE_FIXED,
    RECIPE_SINGLE,
    RECIPE_CACHED,
    RECIPE_POOL,
    RECIPE_SCHEDULED,
    RECIPE_WORK_STEALING
} recipe_kind;

typedef struct {
    recipe_kind kind;
    weft_pool_config config; /* every kind's settings are among a pool's */
    bool measure;
} weft__recipe;

/* The recipe of a kind with nothing else said. `threads` may be NULL. */
weft__recipe weft__recipe_for(recipe_kind kind, const weft_thread_factory *threads);

weft_executor *weft__recipe_make(const weft__recipe *recipe);

#endif
