/* Pools and recursions that the fork-join tests share. */
#ifndef TESTS_FORKJOIN_SHAPES_H
#define TESTS_FORKJOIN_SHAPES_H

#include "support/support.h"

weft_executor *new_forkjoin(weft_forkjoin_config config);
#define forkjoin_with(...) new_forkjoin((weft_forkjoin_config){__VA_ARGS__})

/* Defines a test that runs on a fork-join pool and on a plain one, each of WORKERS workers. */
#define WORKERS 3
#define TEST_ON_BOTH(name)                                                                         \
    static void name(weft_executor *ex);                                                           \
    TEST(name##_on_forkjoin)                                                                       \
    {                                                                                              \
        weft_executor *ex = forkjoin_with(.parallelism = WORKERS);                                 \
        name(ex);                                                                                  \
        weft_close(ex);                                                                            \
    }                                                                                              \
    TEST(name##_on_plain_pool)                                                                     \
    {                                                                                              \
        weft_executor *ex = pool_with(.core_size = WORKERS);                                       \
        name(ex);                                                                                  \
        weft_close(ex);                                                                            \
    }                                                                                              \
    static void name(weft_executor *ex)

typedef struct {
    int n;
    long value;
} fib_call;

int fib_task(void *a_call); /* joins at every level */
long fib_by_joins(int n);
long fib_by_loop(int n);

/* Succeeds only if `size` calls are under way at once, which shows that none was hidden from the
 * other threads. Real parts must not wait for each other; these do it to be observed. */
typedef struct {
    int size;
    latch arrived;
} meeting;

int meet_task(void *a_meeting);
int meet_range(size_t begin, size_t end, void *a_meeting);
int loop_to_meet(void *a_meeting); /* a loop with a piece for each who is to meet */

/* Executes a task in the current pool, and waits for it without saying so. */
int submit_and_spin(void *unused);

int count_range(size_t begin, size_t end, void *an_atomic_size); /* adds the range's length */
uint64_t next_random(uint64_t *state);

#endif
