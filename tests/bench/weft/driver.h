/* What Weft's drivers share. There is one driver for each layer, and all use only the public API.
 */
#ifndef WEFT_BENCH_DRIVER_H
#define WEFT_BENCH_DRIVER_H

#include "tests/bench/shapes/harness.h"

#include <weft/compose.h>
#include <weft/error.h>
#include <weft/executor.h>
#include <weft/future.h>
#include <weft/monitor.h>
#include <weft/pool.h>

/* Like CHECK, but a failure shows Weft's own message. */
#define MUST(condition) ((condition) ? (void)0 : bench_fail(weft_last_error(), __FILE__, __LINE__))

/* Each driver has its own: an executor of the `kind` asked for, from its layer, or NULL. */
weft_executor *layer_executor(weft_hooks hooks);

/* That executor, with `hooks`, `measure` and `trace` on if they are asked for. */
weft_executor *executor_open(void);

void hold_workers(weft_executor *ex); /* keeps every worker busy, so that tasks stay queued */
void free_workers(void);

/* Records the resident "bytes" for each of the `count` items that `fill` makes, and the percentage
 * of them that is "kept" after `drain`. */
void record_footprint(weft_executor *ex, void (*fill)(weft_executor *ex, size_t index),
                      void (*drain)(weft_executor *ex, size_t count));

/* Times `count` items, a `batch` to each step. If they are `tallied`, checks that all ran. */
void time_batches(weft_executor *ex, void (*step)(weft_executor *ex, size_t batch), bool tallied);

#endif
