/* The stock of small blocks that futures come from. They come and go by the thousand, and often go
 * on another thread, which is where an allocator is slowest. And only a stock knows which block is
 * coming next, to fetch it from that thread's cache in time.
 *
 * A page holds blocks of one size, and a set of its blocks is one word, a bit for each. For each
 * size a thread has two such sets: the blocks that it will take next, and those that it has just
 * given back. It needs a lock only to move on to another page, and keeps at most two of a size.
 *
 * Under a sanitizer or Valgrind each block is malloc's own, so that they see every free. */
#ifndef WEFT_FUTURE_STOCK_H
#define WEFT_FUTURE_STOCK_H

#include "executor/os/cache.h"
#include "executor/os/memory.h"
#include "executor/os/process.h"

enum {
    WEFT__STOCK_PAGE = 4096, /* its size and its alignment */
    WEFT__LEAST_BLOCK = 64,
    WEFT__BLOCK_STEP = 16, /* between sizes, and the alignment of a block */
    WEFT__BLOCK_SIZES = 4,
    WEFT__LARGEST_BLOCK = WEFT__LEAST_BLOCK + (WEFT__BLOCK_SIZES - 1) * WEFT__BLOCK_STEP,
    WEFT__BLOCKS_AHEAD = 12, /* enough to cover the slowest cache miss */
};

typedef struct {
    uint64_t blocks;
    char *page; /* means nothing while there are no blocks */
} weft__handful;

typedef struct {
    weft__handful to_take, given;
    /* The first of `to_take`, worked out early: loads may wait for an earlier store's address. */
    char *next;
} weft__rack;

WEFT__HIDDEN WEFT__THREAD_LOCAL extern weft__rack weft__racks[WEFT__BLOCK_SIZES];

/* Gives up this thread's free blocks, as its exit does. */
void weft__clear_racks(void);

/* The slow halves of weft__take_block and weft__give_block. */
void *weft__restock(size_t size);
void weft__give_elsewhere(void *block, size_t size);

/* Sizes are best known at compile time, and are at most WEFT__LARGEST_BLOCK. */
static inline size_t weft__rack_for(size_t size)
{
    return size <= WEFT__LEAST_BLOCK ? 0 : (size - WEFT__LEAST_BLOCK - 1) / WEFT__BLOCK_STEP + 1;
}

static inline size_t weft__block_size(size_t size)
{
    return WEFT__LEAST_BLOCK + weft__rack_for(size) * WEFT__BLOCK_STEP;
}

static inline void weft__prefetch_blocks(const char *first, size_t bytes)
{
    for (size_t offset = 0; offset < bytes; offset += WEFT__CACHE_LINE)
        weft__prefetch_to_write(first, offset);
}

static inline bool weft__has_block_at_hand(size_t size)
{
    return weft__racks[weft__rack_for(size)].to_take.blocks != 0;
}

/* After a change to `to_take` that has left it some blocks. */
static inline void weft__find_next_block(weft__rack *rack, size_t size)
{
    size_t index = (unsigned)__builtin_ctzll(rack->to_take.blocks);
    rack->next = rack->to_take.page + index * weft__block_size(size);
    if (weft__likely(rack->to_take.blocks >> index & UINT64_C(1) << WEFT__BLOCKS_AHEAD))
        weft__prefetch_blocks(rack->next + WEFT__BLOCKS_AHEAD * weft__block_size(size), size);
}

/* For a caller that has just seen that there is one. */
static inline void *weft__take_block_at_hand(size_t size)
{
    weft__rack *rack = &weft__racks[weft__rack_for(size)];
    char *block = rack->next;
    rack->to_take.blocks &= rack->to_take.blocks - 1;
    if (weft__likely(rack->to_take.blocks != 0))
        weft__find_next_block(rack, size);
    return block;
}

/* NULL if there is no memory. */
static inline void *weft__take_block(size_t size)
{
    return weft__likely(weft__has_block_at_hand(size)) ? weft__take_block_at_hand(size)
                                                       : weft__restock(size);
}

static inline char *weft__stock_page_of(void *block)
{
    return (char *)block - (uintptr_t)block % WEFT__STOCK_PAGE;
}

static inline uint64_t weft__bit_of_block(const void *block, size_t size)
{
    uint32_t offset = (uintptr_t)block % WEFT__STOCK_PAGE;
    return UINT64_C(1) << offset / (uint32_t)weft__block_size(size);
}

/* The block was taken for the same size. */
static inline void weft__give_block(void *block, size_t size)
{
    weft__handful *hand = &weft__racks[weft__rack_for(size)].given;
    if (weft__likely(hand->page == weft__stock_page_of(block)))
        hand->blocks |= weft__bit_of_block(block, size);
    else
        weft__give_elsewhere(block, size);
}

#endif
