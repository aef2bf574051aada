/* What the parts of the machine share. */
#ifndef TESTS_SCHEDULES_INTERNAL_H
#define TESTS_SCHEDULES_INTERNAL_H

#include <stddef.h>

#include "machine.h"

enum {
    MOST_THREADS = 16,  /* in one schedule */
    MOST_STEPS = 30000, /* a schedule that takes more is a livelock */
    HEAP_SIZE = 4 << 20,
    WORD = 8,
};

/* Where the library called from. */
#define SITE __builtin_return_address(0)

/* Defines what the library gets when it calls `name`. The Makefile tells the linker. */
#define STAND_IN(type, name)                                                                       \
    typeof(name) __wrap_##name;                                                                    \
    type __wrap_##name

/* ---- scheduler.c */

extern int self, steps; /* the running thread, and the steps so far by all threads */

void step(const void *site); /* other threads may run before it returns */
void give_way(void);
weft_ns read_clock(void);

bool sleep_on(const void *key, weft_ns deadline); /* false: the deadline has passed */
void wake(const void *key, int most);

int start_thread(void *(*run)(void *), void *arg); /* -1 if there are too many */
void detach(int id);
[[noreturn]] void end_thread(void);

#define trace(...) (tracing ? print_step(__VA_ARGS__) : (void)0)
[[gnu::format(printf, 2, 3)]] void print_step(const void *site, const char *format, ...);

/* ---- atomics.c */

/* For each thread, the last of its steps that happened before some point. */
typedef struct {
    int16_t of[MOST_THREADS];
} view;
extern view views[MOST_THREADS];

void reset_atomics(void);
void learn_from(int teacher,
                int pupil); /* what the one has done happened before the other's next */
void flush_stores(void);    /* no load may now miss a store made so far */
uint32_t load_newest(const _Atomic uint32_t *word, const void *site);

/* ---- races.c */

enum { READS = 0, WRITES = 1, ATOMIC = 2 };
void reset_races(void);
void check_access(const volatile void *address, size_t size, unsigned how, const void *site);
void check_free(const void *block, size_t size, const void *site);

/* ---- heap.c */

extern unsigned char heap[HEAP_SIZE];
extern bool in_use[HEAP_SIZE / WORD];
void reset_heap(void);
void check_heap_is_empty(void);

/* ---- system.c */

void reset_system(void);
void check_descriptors_are_closed(void);

/* Whether to inject a fault, out of a budget. */
static inline bool spend_fault(int *budget)
{
    bool fails = *budget > 0 && pick(3) == 0;
    *budget -= fails;
    return fails;
}

#endif
