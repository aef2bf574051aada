/* What an event loop with a pool beside it supplies to the shape in offload.c. */
#ifndef WEFT_BENCH_OFFLOAD_H
#define WEFT_BENCH_OFFLOAD_H

#include "tests/bench/shapes/harness.h"

void offload_open(size_t slots);
void offload_close(void);
void offload_start(size_t slot); /* tally_task on the pool, then offload_done on the loop */
void offload_run(void);          /* drives the loop until offload_stop */
void offload_stop(void);

void offload_done(size_t slot); /* the shape's own */

#endif
