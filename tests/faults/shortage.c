#include "faults/shortage.h"

#include <errno.h>
#include <stdatomic.h>
#include <stdint.h>
#include <stdlib.h>

/* Relaxed throughout, or this file would order threads for TSan where the library failed to. */
#define peek(object) atomic_load_explicit(object, memory_order_relaxed)
#define poke(object, value) atomic_store_explicit(object, value, memory_order_relaxed)
#define add(object, amount) atomic_fetch_add_explicit(object, amount, memory_order_relaxed)

static atomic_int scarce = RESOURCES, first_denied, requests, denials;
static atomic_bool is_lasting, is_suspended;

void shortage_begin(shortage plan)
{
    poke(&requests, 0);
    poke(&denials, 0);
    poke(&first_denied, plan.first);
    poke(&is_lasting, plan.lasting);
    poke(&scarce, (int)plan.resource);
    poke(&is_suspended, false);
}

void shortage_suspend(bool suspended)
{
    poke(&is_suspended, suspended);
}

int shortage_denials(void)
{
    return peek(&denials);
}

int for_each_shortage(bool (*denies)(shortage plan))
{
    int count = 0;
    for (resource each = 0; each < RESOURCES; each++) {
        for (shortage plan = {each, 1, false}; denies(plan); count++) {
            plan.first += plan.lasting;
            plan.lasting = !plan.lasting;
        }
    }
    return count;
}

static bool is_denied(resource wanted, int error)
{
    if (peek(&is_suspended) || peek(&scarce) != (int)wanted)
        return false;
    int past_first = add(&requests, 1) + 1 - peek(&first_denied);
    if (past_first < 0 || (past_first > 0 && !peek(&is_lasting)))
        return false;
    add(&denials, 1);
    errno = error;
    return true;
}

/* ---- Memory. Blocks are listed, because the library also frees some that libc allocated. */

enum { MOST_BLOCKS = 1 << 14 };

static _Atomic(void *) blocks[MOST_BLOCKS];
static atomic_int block_count;

static bool swap_listed(void *block, void *from, void *to)
{
    size_t home = (uintptr_t)block / 16 * 40503;
    for (size_t i = 0; i < MOST_BLOCKS; i++) {
        void *expected = from;
        _Atomic(void *) *slot = &blocks[(home + i) % MOST_BLOCKS];
        if (peek(slot) == from &&
            atomic_compare_exchange_strong_explicit(slot, &expected, to, memory_order_relaxed,
                                                    memory_order_relaxed))
            return true;
    }
    return false;
}

static void *listed(void *block)
{
    if (block && !swap_listed(block, nullptr, block))
        abort();
    add(&block_count, block != nullptr);
    return block;
}

static void unlist(void *block)
{
    if (block && swap_listed(block, block, nullptr))
        add(&block_count, -1);
}

int blocks_in_use(void)
{
    return peek(&block_count);
}

static atomic_size_t misalignment;

void misalign_malloc(bool misaligned)
{
    poke(&misalignment, misaligned ? 8 : 0);
}

WRAP(void *, malloc, size_t size)
{
    size_t offset = peek(&misalignment);
    char *block = is_denied(MEMORY, ENOMEM) ? nullptr : __real_malloc(offset + size);
    return block ? listed(block + offset) : nullptr;
}

WRAP(void *, calloc, size_t count, size_t size)
{
    return is_denied(MEMORY, ENOMEM) ? nullptr : listed(__real_calloc(count, size));
}

WRAP(void *, aligned_alloc, size_t alignment, size_t size)
{
    return is_denied(MEMORY, ENOMEM) ? nullptr : listed(__real_aligned_alloc(alignment, size));
}

WRAP(int, posix_memalign, void **block, size_t alignment, size_t size)
{
    int error = is_denied(MEMORY, ENOMEM) ? ENOMEM : __real_posix_memalign(block, alignment, size);
    if (!error)
        listed(*block);
    return error;
}

WRAP(void *, realloc, void *block, size_t size)
{
    if (is_denied(MEMORY, ENOMEM))
        return nullptr;
    unlist(block);
    return listed(__real_realloc(block, size));
}

WRAP(void, free, void *block)
{
    unlist(block);
    __real_free((void *)((uintptr_t)block & ~peek(&misalignment)));
}

/* So that each future is an allocation of its own, and can be denied. */
WRAP(bool, weft__is_heap_checked, void)
{
    return true;
}

/* ---- Threads. */

static atomic_int unclaimed;

WRAP(int, pthread_create, pthread_t *thread, const pthread_attr_t *attributes, void *(*run)(void *),
     void *arg)
{
    if (is_denied(THREAD, EAGAIN))
        return EAGAIN;
    int error = __real_pthread_create(thread, attributes, run, arg);
    add(&unclaimed, error == 0);
    return error;
}

WRAP(int, pthread_join, pthread_t thread, void **result)
{
    int error = __real_pthread_join(thread, result);
    add(&unclaimed, -(error == 0));
    return error;
}

WRAP(int, pthread_detach, pthread_t thread)
{
    int error = __real_pthread_detach(thread);
    add(&unclaimed, -(error == 0));
    return error;
}

int threads_unclaimed(void)
{
    return peek(&unclaimed);
}

pthread_t start_own_thread(void *(*run)(void *), void *arg)
{
    pthread_attr_t attributes;
    pthread_t thread;
    pthread_attr_init(&attributes);
    pthread_attr_setstacksize(&attributes, 1 << 20); /* sanitizers take long over a large one */
    if (__real_pthread_create(&thread, &attributes, run, arg) != 0)
        abort();
    pthread_attr_destroy(&attributes);
    return thread;
}

void join_own_thread(pthread_t thread)
{
    __real_pthread_join(thread, nullptr);
}

/* ---- Descriptors. */

WRAP(int, eventfd, unsigned count, int flags)
{
    return is_denied(DESCRIPTOR, EMFILE) ? -1 : __real_eventfd(count, flags);
}

WRAP(int, timerfd_create, int clock, int flags)
{
    return is_denied(DESCRIPTOR, EMFILE) ? -1 : __real_timerfd_create(clock, flags);
}

WRAP(int, epoll_create1, int flags)
{
    return is_denied(DESCRIPTOR, EMFILE) ? -1 : __real_epoll_create1(flags);
}
