/* Allocation. It is plain malloc, so that the program chooses the allocator. */
#ifndef WEFT_OS_MEMORY_H
#define WEFT_OS_MEMORY_H

#include <stdlib.h>
#include <string.h>

#include "executor/os/atomic.h"

static inline void *weft__allocate(size_t size)
{
    return malloc(size);
}

/* Zeroed. NULL also where count * size overflows. */
static inline void *weft__allocate_zeroed(size_t count, size_t size)
{
    return calloc(count, size);
}

/* Zeroed, on cache lines of its own. */
static inline void *weft__allocate_lines(size_t size)
{
    size_t whole = (size + WEFT__CACHE_LINE - 1) / WEFT__CACHE_LINE * WEFT__CACHE_LINE;
    void *block = aligned_alloc(WEFT__CACHE_LINE, whole);
    return block ? memset(block, 0, whole) : NULL;
}

static inline void *weft__reallocate(void *block, size_t size)
{
    return realloc(block, size);
}

static inline void weft__free(void *block)
{
    free(block);
}

static inline char *weft__copy_text(const char *text)
{
    size_t size = strlen(text) + 1;
    char *copy = weft__allocate(size);
    return copy ? memcpy(copy, text, size) : NULL;
}

#endif
