/* Loops: their driver against submitters, a shutdown and the close. */
#include <weft/loop.h>

#include "timing.h"

static int stop_driving(probe *task)
{
    *(bool *)task->context = true;
    return 0;
}

static void feed_loop(void *last)
{
    probe *it = last;
    int other = spawn(execute_some, it->ex);
    schedule_and_finish(it->ex);
    join(other);
    finish(execute(it->ex, it));
}

SCENARIO(submit_against_the_end_of_a_pass)
{
    weft_executor *loop = weft_loop_new(nullptr);
    bool done = false;
    probe *last = new_probe(stop_driving, &done);
    last->ex = loop;
    int feeder = spawn(feed_loop, last);
    while (!done) {
        await_readable(weft_loop_fd(loop));
        weft_loop_run(loop);
    }
    weft_close(loop);
    join(feeder);
}

static void stop(void *ex)
{
    weft_shutdown_now(ex, nullptr, nullptr);
}

SCENARIO(loop_closes_against_submitters)
{
    weft_executor *loop = weft_loop_new(nullptr), *serial = weft_serial_new(loop);
    bool stops = pick(2);
    if (stops)
        allow_drops();
    int submitter = spawn(execute_some, serial), stopper = stops ? spawn(stop, loop) : -1;
    if (pick(2))
        weft_loop_run(loop);
    if (stops)
        join(stopper);
    weft_close(loop);
    join(submitter);
    weft_close(serial);
}

static void execute_and_leave(void *loop)
{
    weft_future_release(execute(loop, new_probe(nullptr, nullptr))->future);
}

SCENARIO(waiting_driver_against_submitters)
{
    weft_executor *loop = weft_loop_new(nullptr);
    weft_loop_run(loop);
    int submitter = spawn(execute_and_leave, loop);
    if (pick(2))
        require(weft_await_idle(loop, WEFT_FOREVER) == 0);
    else
        schedule_and_finish(loop);
    join(submitter);
    weft_close(loop);
}
