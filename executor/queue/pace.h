/* Keeping a consumer behind a busy producer. Each look at what that has queued takes a cache line
 * from it, which costs it as much as dozens of pushes. */
#ifndef WEFT_QUEUE_PACE_H
#define WEFT_QUEUE_PACE_H

#include <stdint.h>
#include <weft/task.h>

/* When the next look is worth it, after one that was due at `this_look` and has found `batch` jobs:
 * a few microseconds off at most. Both times are the clock's low bits, or 0 for at once. */
uint32_t weft__time_of_next_look(uint32_t this_look, uint64_t batch);

/* Waits for that time, in a consumer that has finished its batch and has nothing else to do. */
void weft__pace(uint32_t next_look, const weft_executor *ex);

/* The caller is about to wait for that executor's tasks, so its consumers should stop pacing. Only
 * the address is used. */
void weft__hurry(const weft_executor *ex);

#endif
