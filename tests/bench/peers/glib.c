/* GLib's GThreadPool, with threads of its own. */
#include "tests/bench/shapes/tasks.h"

#include <glib.h>

static GThreadPool *pool;

static void run(void *arg, void *)
{
    ((pool_task *)arg)->fn(arg);
}

void pool_open(void)
{
    pool = g_thread_pool_new(run, nullptr, bench_is("kind", "single") ? 1 : bench_workers(), TRUE,
                             nullptr);
    CHECK(pool);
}

void pool_close(void)
{
    g_thread_pool_free(pool, FALSE, TRUE);
}

void pool_execute(pool_task *task, size_t begin, size_t end)
{
    for (size_t i = begin; i < end; i++)
        CHECK(g_thread_pool_push(pool, task, nullptr));
}
