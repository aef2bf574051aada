/* What the scenarios of timers and of loops share. */
#ifndef TESTS_SCHEDULES_TIMING_H
#define TESTS_SCHEDULES_TIMING_H

#include "kit.h"

static inline weft_ns any_short_delay(void)
{
    return pick(4) * MOMENT / 2;
}

static inline probe *schedule(weft_executor *ex, probe *task, weft_timing timing)
{
    weft_task described = task_of(task);
    task->ex = ex;
    task->not_before = virtual_now() + timing.delay;
    return note_submission(task, weft_schedule_task(ex, &described, &timing, &task->future));
}

static inline probe *schedule_after(weft_executor *ex, weft_ns delay)
{
    return schedule(ex, new_probe(nullptr, nullptr), (weft_timing){.delay = delay});
}

static inline void schedule_and_finish(void *ex)
{
    finish(schedule_after(ex, any_short_delay()));
}

#endif
