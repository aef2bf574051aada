/* Running a serial executor's backlog, on a thread of its target's. */
#include "executor/crew/internal.h"
#include "executor/queue/pace.h"
#include "executor/run.h"
#include "executor/serial/serial.h"

/* A turn ends after so many tasks or so long, whichever is first. */
enum { TURN_TASKS = 128 };
constexpr weft_ns TURN_TIME = 50 * WEFT_MICROSECOND;

/* One thread's spell of running it. */
typedef struct {
    weft__serial *serial;
    weft__runner runner;
    weft__frame frame;
    bool (*done)(void *context); /* for a thread that is only lent; otherwise NULL */
    void *context;
} stint;

static bool is_done(const stint *it)
{
    return it->done && it->done(it->context);
}

/* Whether anything else could use the target's thread. What drives a loop has work of its own. */
static bool is_thread_wanted(weft_executor *target)
{
    if (!weft__has_crew(target))
        return !target->kind->runs_at_once;
    return (weft__flags_of(target) & (WEFT__SURPLUS | WEFT__STOPPED)) ||
           weft__has_passed(target->kind->due(target));
}

/* Runs tasks until the turn has had its share, or the backlog is empty. */
static void run_some(stint *it)
{
    weft_executor *ex = weft__serial_executor(it->serial);
    weft__fifo *fifo = &it->serial->fifo;
    weft_ns end = 0;
    weft__frame_prepare(&it->frame, ex, false);
    for (unsigned count = 1; count <= TURN_TASKS; count++) {
        uint32_t flags = weft__flags_of(ex);
        if ((flags & WEFT__STOPPED) || !weft__fifo_pop(fifo, &it->frame.job))
            return;
        weft__room_made(ex);
        weft__run_frame(&it->runner, &it->frame, flags);
        if (is_done(it))
            return;
        if (weft__fifo_batch(fifo) == 0) {
            uint32_t next_look = weft__load(&fifo->next_look, relaxed);
            if (next_look != 0 && !is_thread_wanted(ex->target))
                weft__pace(next_look, ex);
            if (weft__fifo_seems_empty(fifo))
                return;
        }
        if (count == 1)
            end = weft__deadline(TURN_TIME);
        else if ((count & (count - 1)) == 0 && weft__has_passed(end)) /* after 2, 4, 8... tasks */
            return;
    }
}

/* Returns false if the turn cannot be posted, and the caller has to go on running the backlog. */
static bool repost(weft__serial *serial)
{
    weft_executor *ex = weft__serial_executor(serial);
    weft__retain(ex);
    int error = weft__post(ex->target, &weft__turn_chore, serial);
    if (!error)
        return true;
    weft__lock(&serial->fifo.back.lock);
    serial->posted = false;
    /* A target that refuses a turn has stopped, and is about to drop the backlog. */
    bool resumes = error != WEFT_SHUTDOWN && !serial->running;
    serial->running |= resumes;
    weft__unlock(&serial->fifo.back.lock);
    weft__release(ex);
    return !resumes;
}

/* Stops running the backlog, and posts a turn if any of it is left. Returns false if the caller
 * should go on instead. */
static bool stand_down(stint *it)
{
    weft__serial *serial = it->serial;
    weft_executor *ex = weft__serial_executor(serial);
    weft__fifo *fifo = &serial->fifo;
    bool stopped = weft__flags_of(ex) & WEFT__STOPPED;
    bool yields = stopped || weft__fifo_seems_empty(fifo) ||
                  (it->done ? is_done(it) : is_thread_wanted(ex->target));
    if (!yields)
        return false;

    weft__fifo_lock_both(fifo);
    bool empty = weft__fifo_seems_empty(fifo);
    bool goes_on = !empty && !stopped && ex->target->kind->runs_at_once;
    bool reposts = !empty && !stopped && !goes_on && !serial->posted;
    if (empty)
        weft__fifo_trim_locked(fifo);
    serial->running = goes_on;
    serial->posted |= reposts;
    weft__fifo_unlock_both(fifo);
    return reposts ? repost(serial) : !goes_on;
}

static void run_until_stood_down(void *a_stint)
{
    stint *it = a_stint;
    do
        run_some(it);
    while (!stand_down(it));
}

static bool always(void *)
{
    return true;
}

static void recover(void *a_stint);

static void finish_stint(stint *it, bool goes_on)
{
    if (goes_on)
        weft__run_guarded(
            &(weft__stretch){&it->runner, &it->frame, run_until_stood_down, recover, it});
    weft__leave(&it->runner);
    weft__release(weft__serial_executor(it->serial));
}

/* A task has ended the thread, which gives the backlog up as soon as it can. */
static void recover(void *a_stint)
{
    stint *it = a_stint;
    it->done = always;
    finish_stint(it, !stand_down(it));
}

void weft__run_backlog(weft__serial *serial, bool (*done)(void *context), void *context)
{
    stint it;
    it.serial = serial;
    it.done = done;
    it.context = context;
    weft__enter(&it.runner, weft__serial_executor(serial), true);
    finish_stint(&it, true);
}
