/* Calls drawn at random, from threads and from tasks, for the races that nobody has thought of. */
#include "kit.h"

enum { EXECUTORS = 3 };

static weft_executor *executors[EXECUTORS]; /* one with threads, a serial one on it, and timers */
static int calls_left;
static bool may_shut_down;

static void make_a_call(void);

static int call_from_task(probe *task)
{
    if (weft_current() == task->ex) /* or else it has been forwarded */
        make_a_call();
    return 0;
}

/* Only tasks of the first executor wait, so no wait is for a task that the waiter holds up. */
static probe *new_task(weft_executor *ex)
{
    bool calls = ex == executors[0] && !weft_current() && pick(2);
    return new_probe(calls ? call_from_task : nullptr, nullptr);
}

static int run_stage(weft_future *, void *task)
{
    return run_probe(task);
}

static void follow_up(probe *task)
{
    if (!task->future)
        return;
    int way = pick(6);
    if (way == 0) {
        cancel(task, pick(2));
    } else if (way == 1) {
        probe *next = new_probe(nullptr, nullptr);
        weft_stage stage = {run_stage, next, task_of(next).release, executors[pick(EXECUTORS)],
                            true};
        follow_up(note_submission(next, weft_future_then(task->future, &stage, &next->future)));
    } else if (way == 2) {
        weft_future_cancel_after(task->future, executors[2], pick(2) * MOMENT);
    }
    if (pick(3))
        weft_future_wait(task->future, pick(4) ? WEFT_FOREVER : MOMENT, nullptr);
    weft_future_release(task->future);
}

static void schedule(weft_executor *run_on)
{
    probe *task = new_probe(nullptr, nullptr);
    weft_task described = task_of(task);
    weft_timing timing = {.delay = pick(2) * MOMENT, .run_on = pick(2) ? run_on : nullptr};
    follow_up(note_submission(
        task, weft_schedule_task(executors[2], &described, &timing, &task->future)));
}

static void change_limits(weft_executor *ex)
{
    weft_limits limits = {.max_size = 1 + pick(2),
                          .keep_alive = MOMENT,
                          .core_timeout = pick(2),
                          .queue_capacity = (size_t)pick(3)};
    limits.core_size = pick(4) ? limits.max_size : 0;
    weft_set_limits(ex, &limits); /* what does not suit it is refused */
}

static void make_a_call(void)
{
    if (calls_left == 0)
        return;
    calls_left--;
    weft_executor *ex = executors[pick(2) ? 0 : pick(EXECUTORS)];
    int call = pick(12);
    if (call == 0)
        change_limits(ex);
    else if (call == 1)
        weft_prestart(ex, 2, nullptr);
    else if (call == 2)
        weft_await_idle(ex, weft_current() ? MOMENT : WEFT_FOREVER);
    else if (call == 3)
        schedule(ex);
    else if (call == 4 && may_shut_down)
        pick(2) ? weft_shutdown(ex) : (void)weft_shutdown_now(ex, nullptr, nullptr);
    else
        follow_up((pick(2) ? submit : execute)(ex, new_task(ex)));
}

static void make_calls(void *)
{
    for (int i = 0; i < 3; i++)
        make_a_call();
}

SCENARIO(medley_of_calls)
{
    allow_drops();
    calls_left = 7;
    may_shut_down = pick(2);
    executors[0] = any_executor();
    executors[1] = weft_serial_new(executors[0]);
    executors[2] = expiring_or_not(weft_scheduled_new(nullptr));
    for (int i = 0; i < 2; i++) {
        weft_limits limits;
        weft_rejection rejection = {.policy = (weft_reject_policy)pick(WEFT_REJECT_FORWARD + 1),
                                    .fallback = executors[2]};
        weft_set_rejection(executors[i], &rejection);
        weft_get_limits(executors[i], &limits);
        limits.queue_capacity = (size_t)pick(2);
        weft_set_limits(executors[i], &limits);
    }
    if (pick(4) == 0)
        (pick(2) ? fail_thread_starts : fail_allocations)(1);

    int other = spawn(make_calls, nullptr);
    make_calls(nullptr);
    join(other);
    for (int i = 0; i < EXECUTORS; i++)
        require_drained(executors[i]);
    int first = pick(EXECUTORS);
    for (int i = 0; i < EXECUTORS; i++)
        weft_close(executors[(first + i) % EXECUTORS]);
}
