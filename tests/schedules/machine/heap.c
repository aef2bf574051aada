/* The library's allocator. Within a schedule no address is used twice, so that every use after a
 * free shows. */
#include <errno.h>
#include <sanitizer/asan_interface.h>
#include <stdlib.h>
#include <string.h>

#include "executor/os/checker.h"
#include "internal.h"

enum { JUNK = 0xA5, MOST_BLOCKS = 4096 };

alignas(4096) unsigned char heap[HEAP_SIZE];
bool in_use[HEAP_SIZE / WORD];

/* In the gap before each block. */
typedef struct {
    size_t size;
    const void *site;
} header;

static unsigned char *blocks[MOST_BLOCKS];
static size_t block_count, used;
static int failures_left;
static bool is_stock_used;

static header *header_of(void *block)
{
    return (header *)block - 1;
}

static bool *use_of(const unsigned char *block)
{
    return &in_use[(block - heap) / WORD];
}

static void mark(unsigned char *block, bool use)
{
    memset(use_of(block), use, (header_of(block)->size + WORD - 1) / WORD);
}

void reset_heap(void)
{
    memset(in_use, false, used / WORD + 1);
    block_count = used = 0;
    failures_left = 0;
    is_stock_used = false;
}

void check_heap_is_empty(void)
{
    for (size_t i = 0; i < block_count; i++)
        if (*use_of(blocks[i]))
            fail("leak: %zu bytes at %p @%p", header_of(blocks[i])->size, (void *)blocks[i],
                 header_of(blocks[i])->site);
}

void fail_allocations(int most)
{
    failures_left = most;
}

static void *allocate(size_t size, size_t alignment, int filling, const void *site)
{
    if (spend_fault(&failures_left)) {
        trace(site, "gets no memory");
        errno = ENOMEM;
        return nullptr;
    }
    size_t start = (used + sizeof(header) + alignment - 1) & ~(alignment - 1);
    used = start + size;
    if (used >= HEAP_SIZE || block_count == MOST_BLOCKS)
        fail("the scenario uses too much memory");
    unsigned char *block = blocks[block_count++] = heap + start;
    *header_of(block) = (header){size ? size : 1, site};
    mark(block, true);
    trace(site, "malloc %p, %zu bytes", (void *)block, size);
    return memset(block, filling, size);
}

static void release(void *block, const void *site)
{
    if (!block)
        return;
    trace(site, "free   %p", block);
    check_free(block, header_of(block)->size, site);
    mark(block, false);
}

STAND_IN(void *, malloc)(size_t size)
{
    return allocate(size, alignof(max_align_t), JUNK, SITE);
}

STAND_IN(void *, calloc)(size_t count, size_t size)
{
    return allocate(count * size, alignof(max_align_t), 0, SITE);
}

STAND_IN(void *, aligned_alloc)(size_t alignment, size_t size)
{
    return allocate(size, alignment, JUNK, SITE);
}

STAND_IN(int, posix_memalign)(void **block, size_t alignment, size_t size)
{
    *block = allocate(size, alignment, JUNK, SITE);
    return *block ? 0 : ENOMEM;
}

STAND_IN(void *, realloc)(void *old, size_t size)
{
    void *new = allocate(size, alignof(max_align_t), JUNK, SITE);
    if (new && old) {
        memcpy(new, old, size < header_of(old)->size ? size : header_of(old)->size);
        release(old, SITE);
    }
    return new;
}

STAND_IN(void, free)(void *block)
{
    release(block, SITE);
}

/* ---- What the library's own free lists tell AddressSanitizer. */

void __asan_poison_memory_region(const volatile void *addr, size_t size)
{
    check_free((const void *)addr, size, SITE);
    memset(use_of((const void *)addr), false, size / WORD);
}

void __asan_unpoison_memory_region(const volatile void *addr, size_t size)
{
    memset(use_of((const void *)addr), true, size / WORD);
}

void use_stock(void)
{
    is_stock_used = true;
}

STAND_IN(bool, weft__is_heap_checked)(void)
{
    return !is_stock_used;
}
