/* Allocation. It is plain malloc, so that the program chooses the allocator. */
#ifndef WEFT_OS_MEMORY_H
#define WEFT_OS_MEMORY_H

#include <stdint.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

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
    return block ? memset(block, 0, whole) : nullptr;
}

/* For a block that is about to be written from end to end. A large one asks for huge pages, which
 * spares it thousands of page faults. */
static inline void *weft__allocate_bulk(size_t size)
{
    const size_t huge_page = 2 << 20;
    char *block = weft__allocate(size);
    if (block && size >= 2 * huge_page) {
        size_t skipped = -(uintptr_t)block % huge_page;
        madvise(block + skipped, (size - skipped) / huge_page * huge_page, MADV_HUGEPAGE);
    }
    return block;
}

/* `alignment` is a power of two. */
static inline void *weft__allocate_aligned(size_t alignment, size_t size)
{
    void *block;
    return posix_memalign(&block, alignment, size) == 0 ? block : nullptr;
}

static inline void *weft__reallocate(void *block, size_t size)
{
    return realloc(block, size);
}

static inline void weft__free(void *block)
{
    free(block);
}

/* For a free list, to tell AddressSanitizer which of its blocks are free. */
#if __has_include(<sanitizer/asan_interface.h>)
#include <sanitizer/asan_interface.h>
#define weft__poison ASAN_POISON_MEMORY_REGION
#define weft__unpoison ASAN_UNPOISON_MEMORY_REGION
#else
#define weft__poison(block, size) ((void)(block), (void)(size))
#define weft__unpoison weft__poison
#endif

static inline char *weft__copy_text(const char *text)
{
    size_t size = strlen(text) + 1;
    char *copy = weft__allocate(size);
    return copy ? memcpy(copy, text, size) : nullptr;
}

#endif
