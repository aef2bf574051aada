/* Asking for a cache line before it is needed. Any address will do, even one that has been freed.
 *
 * A line that another core has written takes from 30 to 250 ns to arrive, and a locked instruction
 * waits for every store before it. So a hot path that does not ask ahead runs at that pace. */
#ifndef WEFT_OS_CACHE_H
#define WEFT_OS_CACHE_H

#include <stddef.h>
#include <stdint.h>

static inline void weft__prefetch(const void *address, size_t offset)
{
    __builtin_prefetch((const void *)((uintptr_t)address + offset), 0);
}

static inline void weft__prefetch_to_write(const void *address, size_t offset)
{
#ifdef __x86_64__ /* compilers emit this only when told that the processor has it; all do */
    __asm__("prefetchw (%0)" : : "r"((uintptr_t)address + offset));
#else
    __builtin_prefetch((const void *)((uintptr_t)address + offset), 1);
#endif
}

#endif
