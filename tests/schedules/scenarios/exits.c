/* A thread that exits in follow-on work: a serial executor's task, a stage, or a timer's run. */
#include "kit.h"

static int die(void *)
{
    exit_thread();
}

static int die_in_stage(weft_future *, void *unused)
{
    return die(unused);
}

SCENARIO(exit_from_follow_on_work_strands_nothing)
{
    weft_executor *target = any_executor(), *scheduler = nullptr;
    weft_executor *serial = pick(2) ? weft_serial_new(target) : nullptr;
    weft_executor *ex = serial ? serial : target;
    weft_future *fatal, *settled;
    require(weft_future_all(nullptr, 0, &settled) == 0);
    int way = pick(3);
    if (way == 0) {
        require(weft_submit(ex, die, nullptr, &fatal) == 0);
    } else if (way == 1) {
        weft_stage stage = {.fn = die_in_stage, .run_on = ex};
        require(weft_future_then(settled, &stage, &fatal) == 0);
    } else {
        scheduler = weft_scheduled_new(nullptr);
        require(weft_schedule_task(scheduler, &(weft_task){.fn = die}, &(weft_timing){.run_on = ex},
                                   &fatal) == 0);
    }
    probe *next = execute(ex, new_probe(nullptr, nullptr));
    require(weft_future_join(fatal) == WEFT_THREAD_DIED);
    finish(next);
    weft_future_release(fatal);
    weft_future_release(settled);
    weft_close(scheduler);
    weft_close(serial);
    weft_close(target);
}
