/* Setting a timer. */
#include <inttypes.h>

#include <weft/scheduled.h>

#include "scheduled/dormant.h"

/* False if there is no memory. A page that was empty is made ready for its first timer. */
static bool refill_locked(weft__scheduler *scheduler, weft__timer_class size_class)
{
    weft__slab *slab = &scheduler->slabs[size_class];
    if (slab->size == 0)
        weft__slab_lay_out(slab, weft__timer_size(size_class), size_class == WEFT__PLAIN_TIMEOUT);
    weft__page *page = weft__slab_refill(slab);
    if (page && !page->owner) {
        page->keeper = (weft__keeper){
            .cancel = weft__timer_cancel,
            .release =
                size_class <= WEFT__BARE_TIMER ? weft__bare_timer_release : weft__timer_release,
            .rest = &weft__timer_keeping,
            .generation = weft__generation,
        };
        page->owner = scheduler;
        if (scheduler->pages_in_use++ == 0)
            weft__retain(&scheduler->crew.executor);
    }
    return page != nullptr;
}

/* The way that every kind of task takes, when there is a worker to start or a policy to apply. */
static int unlock_and_submit(weft__scheduler *scheduler, weft__timer *timer, weft_future **result)
{
    weft_future *future = &timer->rich.future;
    weft__job job = weft__future_job(future);
    weft__set_waiting_since(&job, scheduler->now);
    weft__unlock(&scheduler->lock);
    int error = weft__submit(future->executor, &job);
    if (error) {
        weft__timer_destroy(future);
        if (result)
            *result = nullptr;
    }
    return error;
}

/* Whether the core has no say in this timer, so that it can be queued under the lock already held.
 * A cron timer can still be refused, for want of a descriptor. */
static inline bool goes_straight_in(const weft__scheduler *scheduler, unsigned flags)
{
    uint32_t obstacles = WEFT__ADMISSION & ~(uint32_t)WEFT__OBSERVED;
    return !(weft__flags_of(&scheduler->crew.executor) & obstacles) &&
           !weft__is_bounded(scheduler) && !(flags & WEFT__CALENDAR);
}

/* What the user has asked for, once it has been checked. */
typedef struct {
    const weft_task *task;
    const weft_timing *timing;
    unsigned flags;
    const weft__cron *cron; /* the parsed line, if the flags say that there is one */
} request;

static inline void init(weft__timer *timer, weft__scheduler *scheduler, request wanted,
                        weft_ns deadline, bool is_held)
{
    weft__timer_init(timer, scheduler, wanted.task, wanted.flags, is_held ? WEFT__HOLD : 0);
    timer->entry.deadline = deadline;
    timer->rich.future.mark = (uint64_t)wanted.timing->period;
    if (wanted.flags & WEFT__REMOTE) {
        timer->run_on = wanted.timing->run_on;
        weft__retain(timer->run_on);
    }
    if (wanted.flags & WEFT__CALENDAR)
        timer->cron = *wanted.cron;
}

static inline weft__timer_class class_for(unsigned flags, weft_ns delay, bool is_held)
{
    if (flags & (WEFT__REMOTE | WEFT__CALENDAR))
        return WEFT__FULL_TIMER;
    if (flags & WEFT__HAS_DETAILS)
        return WEFT__DETAILED_TIMER;
    return flags == 0 && is_held && delay >= WEFT__VERY_FAR ? WEFT__PLAIN_TIMEOUT
                                                            : WEFT__BARE_TIMER;
}

/* Inline, so that weft_schedule gets a copy in which the flags are known. */
[[gnu::always_inline]] static inline int arm(weft_executor *ex, request wanted,
                                             weft_future **result)
{
    weft__scheduler *scheduler = weft__scheduler_of(ex);
    weft_ns delay = wanted.timing->delay;
    weft__timer_class size_class = class_for(wanted.flags, delay, result != nullptr);
    size_t size = weft__timer_size(size_class);
    weft__slab *slab = &scheduler->slabs[size_class];

    weft__lock(&scheduler->lock);
    weft_ns deadline = weft__deadline_locked(scheduler, delay);
    if (weft__unlikely(!slab->vacant) && !refill_locked(scheduler, size_class)) {
        weft__unlock(&scheduler->lock);
        return weft__refuse_memory("a timer");
    }
    bool is_direct = goes_straight_in(scheduler, wanted.flags);
    bool is_dormant = is_direct && result && delay >= WEFT__FAR && scheduler->count >= WEFT__CROWD;
    weft__cell cell = weft__slab_allocate(slab, is_dormant ? WEFT__DORMANT : WEFT__AWAKE);
    weft__timer *timer = weft__block_in(cell, size);
    if (result)
        *result = &timer->rich.future;

    if (is_dormant && size_class == WEFT__PLAIN_TIMEOUT) {
        *weft__seed_in(cell) =
            (weft__seed){wanted.task->fn, wanted.task->arg, weft__accept_timer_locked(scheduler)};
    } else {
        init(weft__open_block(cell, size), scheduler, wanted, deadline, result != nullptr);
        if (weft__unlikely(!is_direct))
            return unlock_and_submit(scheduler, timer, result);
        timer->entry.rank = weft__accept_timer_locked(scheduler);
    }
    if (!is_dormant) {
        weft__enqueue_locked(scheduler, &timer->entry);
    } else if (!weft__lay_dormant_locked(scheduler, cell, deadline)) {
        weft__unlock(&scheduler->lock);
        return 0;
    }
    weft__unlock_and_alert(scheduler);
    return 0;
}

static inline int check_call(const weft_executor *ex, const weft_task *task, weft_future **result)
{
    if (result)
        *result = nullptr;
    int error = weft__check_scheduler(ex, "ex");
    if (weft__likely(error || (task && task->fn)))
        return error;
    return weft__refuse_null(task ? "task->fn" : "task");
}

int weft_schedule(weft_executor *ex, weft_fn fn, void *arg, weft_ns delay, weft_future **timer)
{
    weft_task task = {.fn = fn, .arg = arg};
    weft_timing timing = {.delay = delay};
    int error = check_call(ex, &task, timer);
    return error ? error : arm(ex, (request){.task = &task, .timing = &timing}, timer);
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

static unsigned flags_for(const weft_executor *ex, const weft_task *task, const weft_timing *timing)
{
    unsigned flags = timing->run_on && timing->run_on != ex ? WEFT__REMOTE : 0;
    if (!weft__is_bare(task))
        flags |= WEFT__HAS_DETAILS;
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
    return error ? error
                 : arm(ex, (request){task, timing, flags_for(ex, task, timing), &cron}, timer);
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
