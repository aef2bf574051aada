/* A stock of small blocks, for futures. They come and go by the thousand, and often go on another
 * thread, which is where an allocator is slowest; and only a stock knows which block is coming
 * next, to fetch it from that thread's cache in time.
 *
 * Each thread has a rack for each size, and swaps half a rack at a time with a depot. Both are
 * bounded, and are emptied when the last pool goes. Every block is malloc's own, so weft__free
 * will do for it too. Under a sanitizer or Valgrind nothing is stocked, so they see every free. */
#ifndef WEFT_OS_STOCK_H
#define WEFT_OS_STOCK_H

#include <stdbool.h>

#include "executor/os/cache.h"
#include "executor/os/memory.h"
#include "executor/os/process.h"

enum { WEFT__STOCK_SIZES = 3, WEFT__RACK_LENGTH = 128, WEFT__BLOCKS_AHEAD = 12 };

typedef struct {
    size_t count;
    void *blocks[WEFT__RACK_LENGTH];
} weft__rack;

/* This thread's racks, or NULL. */
extern WEFT__HIDDEN WEFT__THREAD_LOCAL weft__rack *weft__racks;
extern WEFT__HIDDEN _Atomic size_t weft__stock_users;

/* Blocks are stocked from the first of these until the last of those. */
void weft__stock_open(void);
void weft__stock_close(void);

/* The slow halves of the two below. */
void *weft__restock(size_t rack);
void weft__overstock(size_t rack, void *block);

static inline size_t weft__stock_size(size_t rack)
{
    static const size_t sizes[WEFT__STOCK_SIZES] = {56, 88, 128};
    return sizes[rack];
}

/* The rack for a size of up to 128 bytes. */
static inline size_t weft__rack_for(size_t size)
{
    return (size_t)(size > weft__stock_size(0)) + (size > weft__stock_size(1));
}

static inline void weft__prefetch_block(const void *block, size_t size)
{
    for (size_t offset = 0; offset < size; offset += WEFT__CACHE_LINE)
        weft__prefetch_to_write(block, offset);
}

static inline void *weft__take_block(size_t size)
{
    size_t index = weft__rack_for(size);
    weft__rack *racks = weft__racks;
    if (weft__unlikely(!racks || racks[index].count == 0))
        return weft__restock(index);
    size_t top = --racks[index].count;
    if (top >= WEFT__BLOCKS_AHEAD)
        weft__prefetch_block(racks[index].blocks[top - WEFT__BLOCKS_AHEAD], size);
    return racks[index].blocks[top];
}

/* The block came from weft__take_block, for the same size. */
static inline void weft__give_block(void *block, size_t size)
{
    size_t index = weft__rack_for(size);
    weft__rack *racks = weft__racks;
    if (weft__unlikely(!racks || racks[index].count == WEFT__RACK_LENGTH ||
                       weft__load(&weft__stock_users, relaxed) == 0))
        weft__overstock(index, block);
    else
        racks[index].blocks[racks[index].count++] = block;
}

#endif
