/* The shape for handing work from an event loop to a pool, and completing it on the loop. */
#include "tests/bench/shapes/offload.h"

static thread_local size_t unstarted, unfinished; /* zero on any thread but the loop's */

void offload_done(size_t slot)
{
    CHECK(unfinished > 0);
    if (--unfinished == 0) {
        offload_stop();
    } else if (unstarted > 0) {
        unstarted--;
        offload_start(slot);
    }
}

/* `count` tasks, with `in_flight` of them out at a time. */
SHAPE(offload)
{
    size_t count = bench_required("count"), in_flight = bench_required("in_flight");
    CHECK(in_flight <= count);
    offload_open(in_flight);
    while (bench_round()) {
        unfinished = count;
        unstarted = count - in_flight;
        int64_t start = bench_now();
        for (size_t slot = 0; slot < in_flight; slot++)
            offload_start(slot);
        offload_run();
        bench_record_time(start, count);
        CHECK(unfinished == 0);
        tally_await(count);
    }
    offload_close();
}
