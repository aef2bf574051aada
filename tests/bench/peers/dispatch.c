/* libdispatch's global queue, which sizes itself, or serial queues on top of it. */
#include "tests/bench/shapes/tasks.h"

#include <dispatch/dispatch.h>
#include <stdlib.h>

static dispatch_queue_t global, *serials;
static size_t serial_count;

static void run(void *arg)
{
    ((pool_task *)arg)->fn(arg);
}

void pool_open(void)
{
    global = dispatch_get_global_queue(DISPATCH_QUEUE_PRIORITY_DEFAULT, 0);
    serial_count = bench_is("kind", "single") ? 1 : bench_option("serials");
    if (serial_count)
        serials = bench_allocate(serial_count, sizeof(dispatch_queue_t));
    for (size_t i = 0; i < serial_count; i++)
        serials[i] = dispatch_queue_create_with_target(nullptr, DISPATCH_QUEUE_SERIAL, global);
}

void pool_close(void)
{
    for (size_t i = 0; i < serial_count; i++)
        dispatch_release(serials[i]);
    free(serials);
}

void pool_execute(pool_task *task, size_t begin, size_t end)
{
    for (size_t i = begin; i < end; i++)
        dispatch_async_f(serial_count ? serials[i % serial_count] : global, task, run);
}
