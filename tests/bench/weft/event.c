/* The driver for libweft-event: a loop on a thread of its own, and shapes/offload.h. */
#include "tests/bench/shapes/offload.h"
#include "tests/bench/weft/driver.h"

#include <event2/event.h>
#include <weft/event.h>

weft_executor *layer_executor(weft_hooks)
{
    return weft_event_loop_new(nullptr);
}

static struct event_base *base;
static weft_executor *loop, *pool;

void offload_open(size_t)
{
    base = event_base_new();
    CHECK(base);
    loop = weft_event_attach(base, nullptr);
    pool = weft_pool_new(&(weft_pool_config){.core_size = bench_workers()});
    MUST(loop && pool);
}

void offload_close(void)
{
    weft_close(pool);
    weft_close(loop);
    event_base_free(base);
}

static int complete(weft_future *, void *slot)
{
    offload_done((size_t)slot);
    return 0;
}

void offload_start(size_t slot)
{
    weft_stage on_loop = {.fn = complete, .arg = (void *)slot, .run_on = loop};
    weft_future *work;
    MUST(weft_submit(pool, tally_task, nullptr, &work) == 0);
    MUST(weft_future_then(work, &on_loop, nullptr) == 0);
    weft_future_release(work);
}

void offload_run(void)
{
    CHECK(event_base_dispatch(base) == 0);
}

void offload_stop(void)
{
    event_base_loopbreak(base);
}
