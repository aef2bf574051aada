/* Timers: firing against cancel, reset and shutdown, and the timekeeper against new deadlines. */
#include "timing.h"

static weft_executor *new_scheduler(int size)
{
    weft_executor *ex =
        weft_scheduled_new(&(weft_scheduled_config){.core_size = size,
                                                    .cancel_delayed_on_shutdown = pick(2),
                                                    .keep_periodic_on_shutdown = pick(2)});
    require(ex);
    return expiring_or_not(ex);
}

/* A timer that never fires, but which the timekeeper may be waiting for. With a cron line, it waits
 * on a descriptor instead of its futex. */
static probe *schedule_far(weft_executor *ex)
{
    weft_timing yearly = {.cron = "0 0 1 7 *", .cron_utc = true};
    probe *far =
        schedule(ex, new_probe(nullptr, nullptr), pick(8) ? (weft_timing){.delay = FAR} : yearly);
    far->may_be_dropped = true;
    return far;
}

SCENARIO(earlier_timer_against_the_timekeeper)
{
    weft_executor *ex = new_scheduler(1 + pick(2));
    probe *far = schedule_far(ex);
    int other = spawn(pick(2) ? schedule_and_finish : execute_some, ex);
    schedule_and_finish(ex);
    join(other);
    require(weft_await_idle(ex, WEFT_FOREVER) == 0);
    weft_close(ex);
    finish(far);
}

SCENARIO(long_task_delays_no_timer)
{
    weft_executor *ex = new_scheduler(2);
    probe *far = pick(2) ? schedule_far(ex) : nullptr;
    warm_up(ex);
    probe *stuck = schedule(ex, new_probe(stay_until_let_go, nullptr),
                            (weft_timing){.delay = any_short_delay()});
    schedule_and_finish(ex);
    raise_event(&stuck->let_go);
    finish(stuck);
    weft_close(ex);
    if (far)
        finish(far);
}

SCENARIO(fire_against_cancel)
{
    weft_executor *ex = new_scheduler(1 + pick(2));
    weft_executor *run_on = pick(3) ? nullptr : any_executor();
    probe *far = schedule_far(ex);
    probe *timers[2];
    for (int i = 0; i < 2; i++)
        timers[i] = schedule(ex, new_probe(nullptr, nullptr),
                             (weft_timing){.delay = any_short_delay(), .run_on = run_on});
    sleep_for(any_short_delay());
    cancel(timers[pick(2)], pick(2));
    cancel(far, false);
    finish(timers[0]);
    finish(timers[1]);
    finish(far);
    require_counted(ex);
    weft_close(ex);
    weft_close(run_on);
}

/* ---- Timers that may run more than once. */

static struct {
    weft_future *future;
    weft_ns not_before;
    int runs, running, data;
    int resets_itself; /* so many more times */
    event ran_twice;
} series;

static int run_series(void *)
{
    require(++series.running == 1);
    touch(&series.data);
    if (++series.runs == 2)
        raise_event(&series.ran_twice);
    if (series.resets_itself > 0 && series.resets_itself--)
        weft_timer_reset(series.future, any_short_delay());
    else
        weft_interrupted(); /* a step */
    series.not_before = virtual_now();
    touch(&series.data);
    series.running--;
    return 0;
}

static void start_series(weft_executor *ex, weft_timing timing, int resets)
{
    series.runs = series.running = 0;
    series.ran_twice = 0;
    series.resets_itself = resets;
    require(weft_schedule_task(ex, &(weft_task){.fn = run_series}, &timing, &series.future) == 0);
}

static int end_series(void)
{
    int outcome = weft_future_join(series.future);
    require(series.running == 0);
    touch(&series.data);
    weft_future_release(series.future);
    return outcome;
}

SCENARIO(fire_against_reset)
{
    weft_executor *ex = new_scheduler(1 + pick(2));
    weft_executor *run_on = pick(3) ? nullptr : any_executor();
    start_series(ex, (weft_timing){.delay = pick(4) ? MOMENT : FAR, .run_on = run_on}, 0);
    sleep_for(any_short_delay());
    weft_ns delay = any_short_delay(), due = virtual_now() + delay;
    bool reset = weft_timer_reset(series.future, delay);
    require(end_series() == 0);
    require(reset ? series.runs <= 2 && series.not_before >= due : series.runs == 1);
    require_drained(ex);
    weft_close(ex);
    weft_close(run_on);
}

SCENARIO(rearming_against_cancel_and_shutdown)
{
    weft_executor *ex = new_scheduler(1 + pick(2));
    weft_executor *run_on = pick(3) ? nullptr : any_executor();
    weft_timing timing = {.period = MOMENT, .fixed_delay = pick(2), .run_on = run_on};
    bool periodic = pick(3) != 0;
    start_series(ex, periodic ? timing : (weft_timing){.run_on = run_on}, periodic ? pick(2) : 3);
    if (pick(2))
        await_event(&series.ran_twice);
    if (pick(4) == 0)
        weft_timer_reset(series.future, any_short_delay());

    int way = pick(run_on ? 5 : 4);
    if (way == 0)
        weft_future_cancel(series.future, pick(2));
    else if (way == 1)
        weft_shutdown_now(ex, nullptr, nullptr);
    else if (way == 4)
        pick(2) ? weft_shutdown(run_on) : (void)weft_shutdown_now(run_on, nullptr, nullptr);
    else
        weft_close(ex);
    require(end_series() < 0 || !periodic);
    int runs = series.runs;
    if (way != 2 && way != 3)
        weft_close(ex);
    weft_close(run_on);
    require(series.runs == runs);
}

static void cancel_probe(void *task)
{
    cancel(task, false);
}

static void bring_forward(void *task)
{
    probe *it = task;
    it->not_before = 0;
    weft_timer_reset(it->future, any_short_delay());
}

static void push_back(void *task)
{
    weft_timer_reset(((probe *)task)->future, FAR);
}

SCENARIO(reset_against_the_count_of_a_stop)
{
    weft_executor *ex = new_scheduler(1);
    probe *timers[] = {schedule_far(ex), schedule_far(ex)};
    int resetter = spawn(push_back, timers[pick(2)]);
    require(weft_shutdown_now(ex, nullptr, nullptr) == 2);
    join(resetter);
    finish(timers[0]);
    finish(timers[1]);
    weft_close(ex);
}

static void push_back_series(void *was_reset)
{
    *(bool *)was_reset = weft_timer_reset(series.future, FAR);
}

/* The timer may be at any point of its one run, or on its way to a run_on. */
static void stop_against_reset(weft_executor *run_on)
{
    weft_executor *ex = new_scheduler(1);
    start_series(ex, (weft_timing){.run_on = run_on}, 0);
    sleep_for(any_short_delay());
    bool was_reset = false;
    int resetter = spawn(push_back_series, &was_reset);
    size_t cancelled = weft_shutdown_now(ex, nullptr, nullptr);
    join(resetter);
    int outcome = end_series();
    require(outcome == WEFT_CANCELLED || !was_reset);
    require(cancelled == 1 || series.runs == 1);
    weft_close(ex);
}

SCENARIO(stop_and_reset_against_the_end_of_a_run)
{
    stop_against_reset(nullptr);
}

SCENARIO(stop_and_reset_against_a_departure)
{
    weft_executor *run_on = any_executor();
    stop_against_reset(run_on);
    weft_close(run_on);
}

SCENARIO(last_timer_goes_against_shutdown)
{
    weft_executor *ex = new_scheduler(1 + pick(2));
    probe *first = schedule_far(ex);
    probe *second = schedule(ex, new_probe(nullptr, nullptr), (weft_timing){.delay = FAR});
    second->may_be_dropped = true;
    int one = spawn(cancel_probe, first),
        other = spawn(pick(2) ? cancel_probe : bring_forward, second);
    if (pick(2)) {
        shut_down_somehow(ex);
        require(weft_await_termination(ex, WEFT_FOREVER) == 0);
    }
    weft_close(ex);
    join(one);
    join(other);
    finish(first);
    finish(second);
}

static void cancel_and_finish(void *task)
{
    cancel(task, false);
    finish(task);
}

static void join_and_release(void *future)
{
    require(weft_future_join(future) == WEFT_CANCELLED);
    weft_future_release(future);
}

/* Quick cancels, against each other and whoever may be waiting for a timer to go. */
SCENARIO(quick_cancels_against_waiters)
{
    weft_executor *ex = new_scheduler(1);
    probe *timers[3];
    for (int i = 0; i < 3; i++)
        timers[i] = schedule_far(ex);
    cancel_and_finish(schedule_far(ex));
    int waiter = spawn(join_and_release, weft_future_retain(timers[0]->future));
    int first = spawn(cancel_and_finish, timers[0]), second = spawn(cancel_and_finish, timers[1]);
    int way = pick(3);
    if (way == 0) {
        weft_limits limits = {
            .core_size = 1, .max_size = 1, .keep_alive = FAR, .queue_capacity = 2};
        require(weft_set_limits(ex, &limits) == 0);
        require(weft_set_rejection(ex, &(weft_rejection){.policy = WEFT_REJECT_BLOCK}) == 0);
        schedule_and_finish(ex);
    }
    cancel_and_finish(timers[2]);
    if (way == 1) {
        shut_down_somehow(ex);
        require(weft_await_termination(ex, WEFT_FOREVER) == 0);
    }
    join(waiter);
    join(first);
    join(second);
    require_counted(ex);
    weft_close(ex);
}

static void cancel_and_release(void *task)
{
    cancel(task, false);
    weft_future_release(((probe *)task)->future);
}

static void use_dormant(void *a_task)
{
    probe *task = a_task;
    int use = pick(5);
    if (use == 0)
        weft_future_release(weft_future_retain(task->future));
    else if (use == 1 && task->not_before - virtual_now() > 100 * MOMENT) /* not during its run */
        weft_timer_reset(task->future, pick(2) ? FAR : 200 * MOMENT);
    else if (use == 2)
        weft_timer_remaining(task->future);
    else if (use == 3)
        weft_future_join(task->future);
    require(weft_future_arg(task->future) == task);
}

/* Cancels and releases that take no lock, against all that wakes a timer or reuses its block. */
SCENARIO(dormant_timers_against_waking)
{
    const weft_ns delay = (pick(3) ? 200 : 140) * WEFT_MILLISECOND; /* seeds, or not */
    weft_executor *ex = new_scheduler(1);
    probe *far = schedule_far(ex), *timers[3];
    for (int i = 0; i < 3; i++) {
        timers[i] = schedule_after(ex, delay);
        timers[i]->may_be_dropped = true;
    }
    if (pick(2))
        sleep_for(delay - pick(2) * MOMENT);
    int first = spawn(cancel_and_release, timers[0]), second = spawn(cancel_and_release, timers[1]);
    int user = spawn(use_dormant, timers[2]);
    cancel(timers[2], false);
    int way = pick(3);
    if (way == 0)
        cancel_and_release(schedule_after(ex, FAR));
    cancel_and_finish(far);
    if (way == 1) {
        shut_down_somehow(ex);
        require(weft_await_termination(ex, WEFT_FOREVER) == 0);
    }
    join(user);
    finish(timers[2]);
    join(first);
    join(second);
    require_counted(ex);
    weft_close(ex);
}

SCENARIO(deadline_against_settle)
{
    weft_executor *scheduler = new_scheduler(1), *ex = any_executor();
    bool stays = pick(2);
    probe *task = submit(ex, new_probe(stays ? stay_until_interrupted : nullptr, nullptr));
    require(weft_future_cancel_after(task->future, scheduler, stays || pick(2) ? MOMENT : FAR) ==
            0);
    if (!stays && pick(2))
        shut_down_somehow(scheduler);
    int outcome = weft_future_join(task->future);
    require(outcome == WEFT_TIMEOUT || (outcome == 0 && !stays));
    task->may_be_dropped = true;
    weft_future_release(task->future);
    if (pick(2))
        require_drained(scheduler);
    weft_close(scheduler);
    weft_close(ex);
}

static int join_own_timer(probe *task)
{
    weft_executor *scheduler = task->context;
    weft_timing timing = {.delay = any_short_delay(),
                          .run_on = scheduler == task->ex ? nullptr : task->ex};
    finish(schedule(scheduler, new_probe(nullptr, nullptr), timing));
    return 0;
}

SCENARIO(waiting_worker_against_fire)
{
    weft_executor *scheduler = new_scheduler(2), *ex = pick(2) ? scheduler : any_executor();
    probe *first = submit(ex, new_probe(join_own_timer, scheduler));
    finish(submit(ex, new_probe(join_own_timer, scheduler)));
    finish(first);
    weft_close(scheduler);
    if (ex != scheduler)
        weft_close(ex);
}
