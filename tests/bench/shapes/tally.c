/* Each thread counts in a cell of its own with a plain store, so that an empty task stays empty.
 * Threads that come after the cells have run out share the last one. */
#include "tests/bench/shapes/harness.h"

#include <stdatomic.h>

enum { CELLS = 1024 };

static struct {
    alignas(128) atomic_size_t count;
} cells[CELLS];
static atomic_size_t threads_seen;
static thread_local atomic_size_t *own_cell;

void tally_add(void)
{
    if (!own_cell) {
        size_t index = atomic_fetch_add(&threads_seen, 1);
        own_cell = &cells[index < CELLS ? index : CELLS - 1].count;
    }
    if (own_cell == &cells[CELLS - 1].count)
        atomic_fetch_add(own_cell, 1);
    else
        atomic_store_explicit(own_cell, atomic_load_explicit(own_cell, memory_order_relaxed) + 1,
                              memory_order_release);
}

int tally_task(void *)
{
    tally_add();
    return 0;
}

static size_t tally_sum(void)
{
    size_t sum = 0, used = atomic_load(&threads_seen);
    for (size_t i = 0; i < used && i < CELLS; i++)
        sum += atomic_load(&cells[i].count);
    return sum;
}

/* The waiter sleeps, to leave the cores to the workers. If a task is lost, the runner's time limit
 * ends the wait. */
void tally_await(size_t count)
{
    static size_t expected;
    expected += count;
    while (tally_sum() < expected)
        bench_sleep(20 * MICROSECOND);
    CHECK(tally_sum() == expected);
}
