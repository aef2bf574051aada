/* A slab: blocks of one size, cut from pages. Timers are made and freed by the million, in
 * scattered order and under a lock that is held anyway, so this is several times cheaper than
 * malloc. A page goes back as soon as it is empty, unless it is the only one with room. The caller
 * locks. */
#ifndef WEFT_SCHEDULED_SLAB_H
#define WEFT_SCHEDULED_SLAB_H

#include <stdbool.h>
#include <stdint.h>

#include "executor/os/memory.h"
#include "executor/sync/list.h"

enum { WEFT__PAGE_SIZE = 32 * 1024 };

/* The head of a page, which is aligned to WEFT__PAGE_SIZE. */
typedef struct {
    weft__link link; /* while it has room */
    void *returned;  /* free blocks, each pointing to the next */
    uint16_t used, room;
    uint32_t untouched; /* the offset of the first block that has never been used */
} weft__page;

/* All zeros is an empty slab. */
typedef struct {
    weft__link *open; /* the pages with room */
} weft__slab;

bool weft__slab_grow(weft__slab *slab, size_t size);
void weft__slab_reconsider(weft__slab *slab, weft__page *page);

/* Every block has been freed. */
void weft__slab_destroy(weft__slab *slab);

static inline weft__page *weft__page_of(void *block)
{
    return (void *)((char *)block - (uintptr_t)block % WEFT__PAGE_SIZE);
}

/* `size` is a multiple of 8, and the same in every call on a slab. NULL if there is no memory. */
static inline void *weft__slab_allocate(weft__slab *slab, size_t size)
{
    if (weft__unlikely(!slab->open) && !weft__slab_grow(slab, size))
        return NULL;
    weft__page *page = weft__container(slab->open, weft__page, link);
    void *block = page->returned ? page->returned : (char *)page + page->untouched;
    weft__unpoison(block, size);
    if (page->returned)
        page->returned = *(void **)block;
    else
        page->untouched += (uint32_t)size;
    __builtin_prefetch((char *)block + 3 * size, 1); /* or the caller would wait for it to unlock */
    page->used++;
    if (--page->room == 0)
        weft__list_remove(&slab->open, &page->link);
    return block;
}

static inline void weft__slab_free(weft__slab *slab, void *block, size_t size)
{
    weft__page *page = weft__page_of(block);
    *(void **)block = page->returned;
    page->returned = block;
    weft__poison(block, size);
    page->used--;
    if (weft__unlikely(++page->room == 1 || page->used == 0))
        weft__slab_reconsider(slab, page);
}

#endif
