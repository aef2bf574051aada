/* Submitters against workers that park, time out, fail to start, die or are resized away. */
#include "kit.h"

static void execute_probe(void *task)
{
    probe *it = task;
    require(execute(it->context, it)->accepted);
}

static void require_all_run_at_once(weft_executor *ex, int count)
{
    probe *tasks[4];
    int other = -1;
    for (int i = 0; i < count; i++) {
        tasks[i] = new_probe(stay_until_let_go, ex);
        if (i == 0 && pick(2))
            other = spawn(execute_probe, tasks[i]);
        else
            execute_probe(tasks[i]);
    }
    if (other >= 0)
        join(other);
    for (int i = 0; i < count; i++)
        await_event(&tasks[i]->started);
    for (int i = 0; i < count; i++) {
        raise_event(&tasks[i]->let_go);
        finish(tasks[i]);
    }
}

SCENARIO(submit_against_park)
{
    weft_executor *ex = any_executor();
    warm_up(ex);
    int other = spawn(execute_some, ex);
    execute_some(ex);
    join(other);
    require_counted(ex);
    weft_close(ex);
    require(other_threads() == 0);
}

SCENARIO(submit_against_time_out)
{
    weft_executor *ex = new_pool(with_any_queue((weft_pool_config){.core_size = pick(2),
                                                                   .max_size = 1 + pick(2),
                                                                   .keep_alive = MOMENT,
                                                                   .core_timeout = true,
                                                                   .grow_first = pick(3) == 0}));
    for (int round = 0; round < 3; round++) {
        probe *task = execute(ex, new_probe(nullptr, nullptr));
        require(task->accepted);
        finish(task);
        sleep_for(MOMENT + pick(4) * MOMENT / 16);
    }
    require_counted(ex);
    require(other_threads() == 0);
    weft_close(ex);
}

/* Not all of them have a timer of their own. */
SCENARIO(every_sleeper_expires)
{
    int size = 2 + pick(2);
    weft_executor *ex = pick(2) ? new_forkjoin(size)
                                : new_pool(with_any_queue((weft_pool_config){.core_size = size}));
    weft_limits limits = {
        .core_size = size, .max_size = size, .keep_alive = MOMENT, .core_timeout = true};
    require(weft_set_limits(ex, &limits) == 0);
    weft_prestart(ex, size, nullptr);
    for (int round = pick(3); round > 0; round--) {
        sleep_for(pick(4) * MOMENT / 3);
        execute_some(ex);
    }
    come_to_rest();
    require(other_threads() == 0);
    weft_close(ex);
}

SCENARIO(every_core_worker_is_woken)
{
    int size = 2 + pick(2);
    int kind = pick(4);
    weft_executor *ex = expiring_or_not(
        kind == 0   ? new_forkjoin(size)
        : kind == 1 ? weft_scheduled_new(&(weft_scheduled_config){.core_size = size})
                    : new_pool(with_any_queue((weft_pool_config){.core_size = size})));
    if (pick(3))
        weft_prestart(ex, size, nullptr);
    warm_up(ex);
    require_all_run_at_once(ex, size);
    weft_close(ex);
}

SCENARIO(grow_first_queues_nothing_below_max)
{
    weft_pool_config config = any_pool_config();
    config.grow_first = true;
    config.max_size = 2 + pick(2);
    weft_executor *ex = new_pool(config);
    if (pick(3) == 0)
        weft_prestart(ex, 2, nullptr);
    warm_up(ex);
    if (pick(2)) {
        probe *doomed = submit(ex, new_probe(nullptr, nullptr));
        cancel(doomed, false);
        finish(doomed);
    }
    require_all_run_at_once(ex, config.max_size);
    weft_close(ex);
}

/* The pool is full when the submitter looks, but then one of its workers finishes and expires. */
SCENARIO(grow_first_against_the_expiry_that_makes_room)
{
    weft_executor *ex =
        new_pool((weft_pool_config){.max_size = 2, .keep_alive = WEFT_NO_WAIT, .grow_first = true});
    probe *stuck = execute(ex, new_probe(stay_until_let_go, nullptr));
    probe *brief = execute(ex, new_probe(nullptr, nullptr));
    finish(execute(ex, new_probe(nullptr, nullptr)));
    raise_event(&stuck->let_go);
    finish(stuck);
    finish(brief);
    weft_close(ex);
}

SCENARIO(hand_off_against_time_out)
{
    weft_executor *ex = new_pool((weft_pool_config){.core_size = pick(2),
                                                    .max_size = 8,
                                                    .keep_alive = pick(4) ? MOMENT : WEFT_NO_WAIT,
                                                    .queue = WEFT_QUEUE_SYNCHRONOUS});
    warm_up(ex);
    if (pick(2)) {
        probe *doomed = submit(ex, new_probe(nullptr, nullptr));
        cancel(doomed, false);
        finish(doomed);
    }
    require_all_run_at_once(ex, 2 + pick(2));
    weft_close(ex);
}

/* Workers that collide at the front of the queue stand by, and still have to be there for it. */
SCENARIO(outpaced_worker_against_a_slow_task)
{
    weft_executor *ex = new_pool((weft_pool_config){.core_size = 4});
    weft_prestart(ex, 4, nullptr);
    for (int i = 0; i < 8; i++)
        weft_future_release(execute(ex, new_probe(nullptr, nullptr))->future);
    require_all_run_at_once(ex, 4);
    require_counted(ex);
    weft_close(ex);
}

static void resize(void *ex)
{
    weft_limits limits;
    require(weft_get_limits(ex, &limits) == 0);
    limits.max_size = 1 + pick(3);
    limits.core_size = 1 + pick(limits.max_size);
    limits.keep_alive = pick(2) ? MOMENT : FAR;
    limits.core_timeout = pick(2);
    require(weft_set_limits(ex, &limits) == 0);
}

SCENARIO(submit_against_resize)
{
    weft_executor *ex = any_executor();
    if (pick(2))
        weft_prestart(ex, 2, nullptr);
    int other = spawn(execute_some, ex);
    resize(ex);
    execute_some(ex);
    if (pick(2))
        resize(ex);
    join(other);

    weft_limits limits;
    weft_stats stats;
    require_counted(ex);
    require(weft_get_limits(ex, &limits) == 0 && weft_get_stats(ex, &stats) == 0);
    require(stats.pool_size <= limits.max_size);
    if (limits.keep_alive == MOMENT)
        require(stats.pool_size <= (limits.core_timeout ? 0 : limits.core_size));
    weft_close(ex);
}

static void raise_core_to_three(void *ex)
{
    weft_limits limits = {.core_size = 3, .max_size = 3, .keep_alive = FAR};
    require(weft_set_limits(ex, &limits) == 0);
}

SCENARIO(raised_core_serves_the_backlog)
{
    weft_executor *ex = new_pool(with_any_queue((weft_pool_config){.core_size = 1}));
    int other = spawn(raise_core_to_three, ex);
    require_all_run_at_once(ex, 2 + pick(2));
    join(other);
    weft_close(ex);
}

SCENARIO(raised_core_starts_no_more_workers_than_tasks)
{
    weft_executor *ex = new_pool(with_any_queue((weft_pool_config){.core_size = 1}));
    probe *tasks[3];
    for (int i = 0; i < 3; i++)
        tasks[i] = execute(ex, new_probe(stay_until_let_go, nullptr));
    await_event(&tasks[0]->started);
    require(weft_set_limits(ex, &(weft_limits){.core_size = 5, .max_size = 5}) == 0);
    for (int i = 0; i < 3; i++)
        await_event(&tasks[i]->started);
    weft_stats stats;
    require(weft_get_stats(ex, &stats) == 0 && stats.largest_pool_size == 3);
    for (int i = 0; i < 3; i++) {
        raise_event(&tasks[i]->let_go);
        finish(tasks[i]);
    }
    weft_close(ex);
}

SCENARIO(submit_against_failed_starts)
{
    weft_executor *ex = any_executor();
    warm_up(ex);
    (pick(3) ? fail_thread_starts : fail_allocations)(1 + pick(3));
    bool ends = pick(2);
    if (ends)
        allow_drops();
    int other = spawn(execute_some, ex);
    if (pick(4) == 0)
        weft_prestart(ex, 2, nullptr);
    execute_some(ex);
    if (ends)
        shut_down_somehow(ex);
    join(other);
    require_counted(ex);
    weft_close(ex);
}

static int die(probe *task)
{
    task->outcome = WEFT_THREAD_DIED;
    raise_event(&task->ended);
    exit_thread();
}

SCENARIO(dying_worker_strands_nothing)
{
    weft_executor *ex = any_executor();
    probe *fatal = submit(ex, new_probe(die, nullptr));
    fail_thread_starts(pick(2));
    probe *next = execute(ex, new_probe(nullptr, nullptr));
    if (pick(2))
        shut_down_somehow(ex);
    finish(next);
    finish(fatal);
    weft_close(ex);
    require(other_threads() == 0);
}
