/* What a timer service supplies to the shapes in timers.c. Timers are known by index. Each delay
 * counts from the moment of the call, and no timer may fire early. */
#ifndef WEFT_BENCH_TIMERS_H
#define WEFT_BENCH_TIMERS_H

#include "tests/bench/shapes/harness.h"

/* Timers 0 to count - 1 will call `fired` with their index. */
void timers_open(size_t count, work_fn fired, bool from_other_threads);
void timers_close(void);
size_t timers_pending(void);

void timer_arm(size_t index, int64_t delay);
void timer_reset(size_t index, int64_t delay);
void timer_cancel(size_t index);
void timer_arm_and_forget(size_t index, int64_t delay); /* it will not be reset or cancelled */

/* One more timer, at a fixed rate. It is not started or stopped during timers_run. */
void ticker_start(work_fn tick, int64_t period);
void ticker_stop(void);

void timers_run(void); /* until a callback calls timers_stop */
void timers_stop(void);

#endif
