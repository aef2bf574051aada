/* A thread that exits in follow-on work: a serial executor's task, a stage, or a timer's run. */
#include "kit.h"

static int die(void *unused)
{
    (void)unused;
    exit_thread();
}

static int die_in_stage(weft_future *source, void *unused)
{
    (void)source;
    return die(unused);
}

SCENARIO(exit_from_follow_on_work_strands_nothing)
{
    weft_executor *target = any_executor(), *scheduler = NULL;
    weft_executor *serial = pick(2) ? weft_serial_new(target) : NULL;
    weft_executor *ex = serial ? serial : target;
    weft_future *fatal, *settled;
    require(weft_future_all(NULL, 0, &settled) == 0);
    int way = pick(3);
    if (way == 0) {
        require(weft_submit(ex, die, NULL, &fatal) == 0);
    } else if (way == 1) {
        weft_stage stage = {.fn = die_in_stage, .run_on = ex};
        require(weft_future_then(settled, &stage, &fatal) == 0);
    } else {
        scheduler = weft_scheduled_new(NULL);
        require(weft_schedule_task(scheduler, &(weft_task){.fn = die}, &(weft_timing){.run_on = ex},
                                   &fatal) == 0);
    }
    probe *next = execute(ex, new_probe(NULL, NULL));
    require(weft_future_join(fatal) == WEFT_THREAD_DIED);
    finish(next);
    weft_future_release(fatal);
    weft_future_release(settled);
    weft_close(scheduler);
    weft_close(serial);
    weft_close(target);
}
