/* Atomic operations. Each takes its order by short name: weft__load(&x, acquire). */
#ifndef WEFT_OS_ATOMIC_H
#define WEFT_OS_ATOMIC_H

#include <stdatomic.h>

/* Fields that different threads write often are kept this far apart. */
enum { WEFT__CACHE_LINE = 64 };

#define weft__likely(condition) __builtin_expect(!!(condition), 1)
#define weft__unlikely(condition) __builtin_expect(!!(condition), 0)

#define weft__load(object, order) atomic_load_explicit(object, memory_order_##order)
#define weft__store(object, value, order) atomic_store_explicit(object, value, memory_order_##order)
#define weft__exchange(object, value, order)                                                       \
    atomic_exchange_explicit(object, value, memory_order_##order)
#define weft__fetch_add(object, value, order)                                                      \
    atomic_fetch_add_explicit(object, value, memory_order_##order)
#define weft__fetch_sub(object, value, order)                                                      \
    atomic_fetch_sub_explicit(object, value, memory_order_##order)
#define weft__fetch_or(object, value, order)                                                       \
    atomic_fetch_or_explicit(object, value, memory_order_##order)
#define weft__fetch_and(object, value, order)                                                      \
    atomic_fetch_and_explicit(object, value, memory_order_##order)
/* Strong. A failure reloads *expected with acquire, so `order` is at least that. */
#define weft__compare_exchange(object, expected, value, order)                                     \
    atomic_compare_exchange_strong_explicit(object, expected, value, memory_order_##order,         \
                                            memory_order_acquire)

/* Adds to a counter that has one writer at a time: no locked instruction. */
#define weft__bump(object, amount, order)                                                          \
    weft__store(object, weft__load(object, relaxed) + (amount), order)

/* One beat of a spin: some 10 to 40 ns in which this core leaves memory alone. */
static inline void weft__pause(void)
{
#ifdef __x86_64__
    __builtin_ia32_pause();
#elifdef __aarch64__
    __asm__ volatile("isb" ::: "memory");
#endif
}

#endif
