/* Futures for the pools that have none: a semaphore each, made in advance. */
#include "tests/bench/shapes/tasks.h"

typedef struct {
    alignas(64) pool_task wrapper;
    pool_task *task;
    int outcome;
    sem_t settled;
} future;

static future futures[FUTURE_SLOTS];

static int run_and_settle(void *arg)
{
    future *self = arg;
    self->outcome = self->task->fn(self->task);
    return sem_post(&self->settled);
}

void pool_submit(pool_task *task, size_t count)
{
    for (size_t slot = 0; slot < count; slot++) {
        future *self = &futures[slot];
        if (!self->wrapper.fn) {
            self->wrapper.fn = run_and_settle;
            sem_init(&self->settled, 0, 0);
        }
        self->task = task;
        pool_execute(&self->wrapper, slot, slot + 1);
    }
}

void pool_join(size_t count)
{
    for (size_t slot = 0; slot < count; slot++) {
        bench_wait(&futures[slot].settled);
        CHECK(futures[slot].outcome == 0);
    }
}
