/* Submitters and waiters against shutdown, termination and close. */
#include "kit.h"

static int shutdowns, terminations;

static void count_shutdown(void *)
{
    require(++shutdowns == 1 && terminations == 0);
}

static void count_termination(void *)
{
    require(++terminations == 1 && shutdowns == 1);
}

static int run_before_termination(probe *)
{
    require(terminations == 0);
    return 0;
}

static void execute_two(void *ex)
{
    probe *first = execute(ex, new_probe(run_before_termination, nullptr));
    probe *second = execute(ex, new_probe(run_before_termination, nullptr));
    require(first->accepted || !second->accepted);
    require(second->accepted || second->refusal == WEFT_SHUTDOWN);
    finish(first);
    finish(second);
}

static void shut_down(void *ex)
{
    shut_down_somehow(ex);
}

SCENARIO(submit_against_shutdown)
{
    shutdowns = terminations = 0;
    weft_pool_config config = any_pool_config();
    config.hooks = (weft_hooks){.on_shutdown = count_shutdown, .terminated = count_termination};
    weft_executor *ex = new_pool(config);
    warm_up(ex);
    allow_drops();
    int submitter = spawn(execute_two, ex), rival = pick(3) ? -1 : spawn(shut_down, ex);
    shut_down_somehow(ex);
    require(weft_await_termination(ex, WEFT_FOREVER) == 0 && terminations == 1);
    join(submitter);
    if (rival >= 0)
        join(rival);
    require_counted(ex);
    weft_close(ex);
    require(other_threads() == 0);
}

SCENARIO(orderly_shutdown_runs_all_that_it_accepted)
{
    weft_executor *ex = any_executor();
    warm_up(ex);
    int submitter = spawn(execute_some, ex);
    weft_shutdown(ex);
    require(weft_await_termination(ex, WEFT_FOREVER) == 0);
    join(submitter);
    weft_close(ex);
}

SCENARIO(shutdown_now_against_sleepers)
{
    weft_executor *ex = any_executor();
    allow_drops();
    probe *first = execute(ex, new_probe(stay_until_interrupted, nullptr));
    probe *second = execute(ex, new_probe(stay_until_interrupted, nullptr));
    if (pick(2))
        sleep_for(MOMENT);
    size_t dropped = weft_shutdown_now(ex, nullptr, nullptr);
    finish(first);
    finish(second);
    weft_close(ex);
    require(dropped + (size_t)(first->runs + second->runs) == 2);
}

SCENARIO(shutdown_now_leaves_no_gap_in_the_order)
{
    weft_pool_config ordered = {.ordered = true,
                                .queue = pick(2) ? WEFT_QUEUE_LINKED : WEFT_QUEUE_PRIORITY};
    weft_executor *target = pick(3) ? nullptr : any_executor();
    weft_executor *ex = target    ? weft_serial_new(target)
                        : pick(2) ? weft_scheduled_new(nullptr)
                                  : new_pool(ordered);
    allow_drops();
    probe *tasks[4];
    for (int i = 0; i < 4; i++) {
        tasks[i] = new_probe(nullptr, nullptr);
        tasks[i]->keeps_its_turn = true;
        weft_future_release(execute(ex, tasks[i])->future);
    }
    weft_shutdown_now(target && pick(2) ? target : ex, nullptr, nullptr);
    weft_close(ex);
    weft_close(target);
    for (int i = 1; i < 4; i++)
        require(tasks[i]->runs <= tasks[i - 1]->runs);
}

static int close_own_executor(probe *task)
{
    (pick(2) ? weft_close : weft_detach)(task->ex);
    return 0;
}

/* The executor may be gone before the call that submitted the task has returned. */
SCENARIO(close_from_a_task_against_its_submitter)
{
    weft_executor *ex = any_executor();
    warm_up(ex);
    probe *earlier = execute(ex, new_probe(nullptr, nullptr));
    finish(execute(ex, new_probe(close_own_executor, nullptr)));
    finish(earlier);
}

static void close_executor(void *ex)
{
    weft_close(ex);
}

static int do_nothing(void *)
{
    return 0;
}

static int close_in_stage(weft_future *, void *ex)
{
    weft_close(ex);
    return 0;
}

/* The callback runs on a worker, or on the thread that cancels the future or lets go of it. */
SCENARIO(close_from_a_release_or_a_stage)
{
    weft_executor *ex = any_executor();
    probe *earlier = execute(ex, new_probe(nullptr, nullptr));
    bool staged = pick(2);
    weft_task task = {.fn = do_nothing, .arg = ex, .release = staged ? nullptr : close_executor};
    weft_stage stage = {close_in_stage, ex, nullptr, pick(2) ? ex : nullptr, true};
    weft_future *future;
    require(weft_submit_task(ex, &task, &future) == 0);
    require(!staged || weft_future_then(future, &stage, nullptr) == 0);
    if (pick(2))
        weft_future_cancel(future, false);
    weft_future_release(future);
    finish(earlier);
}

static void execute_last(void *task)
{
    probe *it = task;
    finish(execute(it->context, it));
}

SCENARIO(close_by_a_waiter_against_the_submitter)
{
    weft_executor *ex = any_executor();
    warm_up(ex);
    probe *last = new_probe(nullptr, ex);
    int submitter = spawn(execute_last, last);
    await_event(&last->started);
    (pick(2) ? weft_close : weft_detach)(ex);
    join(submitter);
}

static int execute_child(probe *task)
{
    require(execute(task->ex, task->context)->accepted);
    return 0;
}

SCENARIO(await_idle_against_tasks_that_submit)
{
    weft_executor *ex = any_executor();
    warm_up(ex);
    probe *child = new_probe(nullptr, nullptr);
    probe *parent = execute(ex, new_probe(execute_child, child));
    probe *doomed = submit(ex, new_probe(nullptr, nullptr));
    if (pick(2))
        cancel(doomed, false);
    require(weft_await_idle(ex, WEFT_FOREVER) == 0);
    require(parent->ended && child->ended && (doomed->cancelled || doomed->ended));
    touch(&child->data);
    finish(parent);
    finish(child);
    finish(doomed);
    weft_close(ex);
}

static void await_idle(void *ex)
{
    require(weft_await_idle(ex, WEFT_FOREVER) == 0);
}

SCENARIO(await_idle_against_workers_that_leave)
{
    weft_executor *ex = any_executor();
    fail_thread_starts(pick(2));
    probe *task = execute(ex, new_probe(nullptr, nullptr));
    int waiter = spawn(await_idle, ex);
    if (pick(2))
        shut_down_somehow(ex);
    else
        weft_prestart(ex, 2, nullptr);
    join(waiter);
    finish(task);
    weft_close(ex);
}
