/* What a pool supplies to the shapes in tasks.c. */
#ifndef WEFT_BENCH_TASKS_H
#define WEFT_BENCH_TASKS_H

#include "tests/bench/shapes/harness.h"

#ifdef __cplusplus
extern "C" {
#endif

#define FUTURE_SLOTS 1024

/* One pointer says everything, so a pool that takes only one needs no allocation of ours. */
typedef struct {
    work_fn fn; /* called with the task itself */
} pool_task;

void pool_open(void); /* of the `kind` asked for, with that many `workers` */
void pool_close(void);
/* Once for each index, which picks a priority or a serial queue where there are several. The loop
 * is the driver's, so that it calls its library as directly as a user's would. */
void pool_execute(pool_task *task, size_t begin, size_t end);
/* Likewise, for so many futures. Each has to succeed. */
void pool_submit(pool_task *task, size_t count);
void pool_join(size_t count);

#ifdef __cplusplus
}
#endif
#endif
