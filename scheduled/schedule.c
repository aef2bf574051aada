/* Setting a timer. */
#include <inttypes.h>

#include <weft/scheduled.h>

#include "scheduled/timer.h"

static inline size_t size_for(const weft_task *task, unsigned flags)
{
    if (flags & WEFT__CALENDAR)
        return sizeof(weft__timer);
    if (flags & WEFT__REMOTE)
        return offsetof(weft__timer, cron);
    return weft__is_bare(task) ? offsetof(weft__timer, rich.release)
                               : offsetof(weft__timer, run_on);
}

/* `cron` is the parsed line, if the flags say that there is one. */
__attribute__((always_inline)) static inline int arm(weft_executor *ex, const weft_task *task,
                                                     const weft_timing *timing, unsigned flags,
                                                     const weft__cron *cron, weft_future **result)
{
    weft__timer *timer = weft__timer_allocate(size_for(task, flags));
    if (!timer)
        return weft__refuse_memory("a timer");
    weft_future *future = &timer->rich.future;
    weft__short_future_init(&timer->rich,
                            flags & WEFT__SERIES ? &weft__series_kind : &weft__one_shot_kind, ex,
                            task, WEFT__PIN + (result ? WEFT__HOLD : 0));
    future->mark = (uint64_t)timing->period;
    weft__retain(ex);
    if (flags & WEFT__REMOTE) {
        timer->run_on = timing->run_on;
        weft__retain(timer->run_on);
    }
    if (flags & WEFT__CALENDAR)
        timer->cron = *cron;

    weft_ns now = weft__scheduler_clock(weft__scheduler_of(ex));
    timer->entry.deadline = weft__after(now, timing->delay);
    timer->entry.place = WEFT__DELAY_NOWHERE;
    timer->entry.flags = (uint16_t)flags;
    if (result)
        *result = future;
    weft__job job = weft__future_job(future);
    weft__set_waiting_since(&job, now);
    int error = weft__submit(ex, &job);
    if (weft__unlikely(error)) {
        weft__one_shot_kind.destroy(future);
        if (result)
            *result = NULL;
    }
    return error;
}

static inline int check_call(const weft_executor *ex, const weft_task *task, weft_future **result)
{
    if (result)
        *result = NULL;
    int error = weft__check_scheduler(ex, "ex");
    if (weft__likely(error || (task && task->fn)))
        return error;
    return weft__refuse_null(task ? "task->fn" : "task");
}

int weft_schedule(weft_executor *ex, weft_fn fn, void *arg, weft_ns delay, weft_future **timer)
{
    weft_task task = {.fn = fn, .arg = arg};
    int error = check_call(ex, &task, timer);
    return error ? error : arm(ex, &task, &(weft_timing){.delay = delay}, 0, NULL, timer);
}

static int check_timing(const weft_timing *timing, weft__cron *cron)
{
    if (!timing)
        return weft__refuse_null("timing");
    if (timing->run_on && weft__check_executor(timing->run_on, "timing->run_on"))
        return WEFT_FORKED;
    if (timing->period < 0)
        return weft_set_error(WEFT_INVALID, "period is %" PRId64 "; it must not be negative",
                              timing->period);
    if (timing->cron && (timing->period || timing->delay))
        return weft_set_error(WEFT_INVALID, "%s is %" PRId64 "; with cron it must be 0",
                              timing->period ? "period" : "delay",
                              timing->period ? timing->period : timing->delay);
    return timing->cron ? weft__cron_parse(cron, timing->cron, timing->cron_utc) : 0;
}

static unsigned flags_for(const weft_executor *ex, const weft_timing *timing)
{
    unsigned flags = timing->run_on && timing->run_on != ex ? WEFT__REMOTE : 0;
    if (timing->cron)
        flags |= WEFT__SERIES | WEFT__CALENDAR;
    else if (timing->period > 0 && timing->fixed_delay)
        flags |= WEFT__SERIES | WEFT__FIXED_DELAY;
    else if (timing->period > 0)
        flags |= WEFT__SERIES | (timing->skip_missed ? WEFT__SKIP_MISSED : 0);
    return flags | (timing->keep_going ? WEFT__KEEP_GOING : 0);
}

int weft_schedule_task(weft_executor *ex, const weft_task *task, const weft_timing *timing,
                       weft_future **timer)
{
    weft__cron cron;
    int error = check_call(ex, task, timer);
    if (!error)
        error = check_timing(timing, &cron);
    return error ? error : arm(ex, task, timing, flags_for(ex, timing), &cron, timer);
}

static int schedule_series(weft_executor *ex, weft_task task, weft_timing timing,
                           weft_future **timer)
{
    int error = check_call(ex, &task, timer);
    if (!error && timing.period <= 0)
        error = weft_set_error(WEFT_INVALID, "period is %" PRId64 "; it must be positive",
                               timing.period);
    return error ? error : weft_schedule_task(ex, &task, &timing, timer);
}

int weft_schedule_at_fixed_rate(weft_executor *ex, weft_fn fn, void *arg, weft_ns delay,
                                weft_ns period, weft_future **timer)
{
    weft_timing timing = {.delay = delay, .period = period};
    return schedule_series(ex, (weft_task){.fn = fn, .arg = arg}, timing, timer);
}

int weft_schedule_with_fixed_delay(weft_executor *ex, weft_fn fn, void *arg, weft_ns delay,
                                   weft_ns period, weft_future **timer)
{
    weft_timing timing = {.delay = delay, .period = period, .fixed_delay = true};
    return schedule_series(ex, (weft_task){.fn = fn, .arg = arg}, timing, timer);
}
