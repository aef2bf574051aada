/* Checks each read and write that the library makes, of which the compiler tells the functions at
 * the end of this file. None may touch heap that is not in use. In a share of the schedules, since
 * it is slow, none may race: each word remembers a few accesses, and a new one must happen after
 * those that it conflicts with. Freeing counts as a write. */
#include <stdlib.h>

#include "internal.h"

enum { REMEMBERED = 3, ONE_SCHEDULE_IN = 4 };

typedef struct {
    uint32_t site; /* the program is not position-independent, so this is enough */
    int16_t step;
    uint8_t bytes; /* a mask; 0 in a free place */
    uint8_t thread : 4, how : 2;
} access;

typedef struct {
    access past[REMEMBERED];
} word;

/* The heap, the stacks and all other variables but the thread-locals lie between these. */
extern char __data_start[], _end[];
#define WATCHED_SIZE ((uintptr_t)_end - (uintptr_t)__data_start)

static word *words;
static uint32_t schedule, *last_used; /* a word remembers nothing from another schedule */
static bool looks_for_races;

void reset_races(void)
{
    if (!words) {
        words = calloc(WATCHED_SIZE / WORD + 1, sizeof *words);
        last_used = calloc(WATCHED_SIZE / WORD + 1, sizeof *last_used);
    }
    schedule++;
    looks_for_races = pick(ONE_SCHEDULE_IN) == 0;
}

static bool conflict(access a, access b)
{
    return (a.bytes & b.bytes) && ((a.how | b.how) & WRITES) && !(a.how & b.how & ATOMIC);
}

/* Whether whatever conflicts with `old` also conflicts with `new`. */
static bool covers(access new, access old)
{
    return !(old.bytes & ~new.bytes) && !(old.how & ~new.how & WRITES) &&
           !(new.how & ~old.how & ATOMIC);
}

static void check_word(word *it, access new)
{
    access *place = &it->past[new.step % REMEMBERED];
    for (access *old = it->past; old < it->past + REMEMBERED; old++) {
        bool ordered = old->step <= views[self].of[old->thread];
        if (!ordered && conflict(*old, new))
            fail("data race: thread %d @%#x\n  with thread %d, at about step %d @%#x", self,
                 new.site, old->thread, old->step, old->site);
        if (ordered && covers(new, *old))
            old->bytes = 0;
        if (!old->bytes)
            place = old;
    }
    *place = new;
}

[[gnu::noinline]] static void check_words(size_t offset, size_t size, unsigned how,
                                          const void *site)
{
    access new = {(uint32_t)(uintptr_t)site, views[self].of[self], 0, (unsigned)self & 15, how & 3};
    while (size > 0) {
        size_t index = offset / WORD, first = offset % WORD;
        size_t count = size < WORD - first ? size : WORD - first;
        new.bytes = (uint8_t)(((1U << count) - 1) << first);
        if (last_used[index] == schedule) {
            check_word(&words[index], new);
        } else {
            last_used[index] = schedule;
            words[index] = (word){{new}};
        }
        offset += count;
        size -= count;
    }
}

void check_access(const volatile void *address, size_t size, unsigned how, const void *site)
{
    size_t in_heap = (uintptr_t)address - (uintptr_t)heap;
    if (in_heap < HEAP_SIZE && !in_use[in_heap / WORD])
        fail("use after free, or out of bounds: %p in thread %d @%p", address, self, site);
    size_t offset = (uintptr_t)address - (uintptr_t)__data_start;
    if (looks_for_races && offset < WATCHED_SIZE)
        check_words(offset, size, how, site);
}

void check_free(const void *block, size_t size, const void *site)
{
    check_access(block, 1, WRITES, site);
    size_t start = (uintptr_t)block - (uintptr_t)__data_start;
    for (size_t offset = start; looks_for_races && offset < start + size; offset += WORD)
        if (last_used[offset / WORD] == schedule)
            check_words(offset, WORD, WRITES, site);
}

void touch(const int *object)
{
    check_access(object, sizeof *object, WRITES, SITE);
}

/* ---- What the compiler calls. */

#define DEFINE_CHECK(name, size, how, ...)                                                         \
    void __tsan_##name(__VA_ARGS__);                                                               \
    void __tsan_##name(__VA_ARGS__)                                                                \
    {                                                                                              \
        check_access(address, size, how, SITE);                                                    \
    }
#define DEFINE_CHECKS(size)                                                                        \
    DEFINE_CHECK(read##size, size, READS, const void *address)                                     \
    DEFINE_CHECK(write##size, size, WRITES, const void *address)

DEFINE_CHECKS(1)
DEFINE_CHECKS(2)
DEFINE_CHECKS(4)
DEFINE_CHECKS(8)
DEFINE_CHECKS(16)
DEFINE_CHECK(read_range, size, READS, const void *address, size_t size)
DEFINE_CHECK(write_range, size, WRITES, const void *address, size_t size)

void __tsan_init(void);
void __tsan_init(void) {}
