/* Reads a spec, such as "fixed threads=2*cpus queue=1024", into a recipe. */
#ifndef WEFT_FACTORIES_SPEC_H
#define WEFT_FACTORIES_SPEC_H

#include "factories/recipe.h"

enum { SPEC_MAX_LENGTH = 4096 };

typedef struct {
    weft__recipe recipe;
    /* The names that the recipe points to. Each is shorter than its pair, so they always fit. */
    char names[SPEC_MAX_LENGTH];
    size_t names_used;
} weft__spec;

/* Returns 0, or WEFT_INVALID with the last error set. `threads` may be NULL. */
int weft__spec_parse(weft__spec *spec, const char *text, const weft_thread_factory *threads);

#endif
