/* Full queues: blocked submitters against everything that makes room, and the other policies. */
#include "kit.h"

static weft_executor *new_tight_pool(weft_rejection rejection)
{
    int kind = pick(6);
    if (kind == 0)
        return weft_scheduled_new(
            &(weft_scheduled_config){.core_size = 2, .queue_capacity = 1, .rejection = rejection});
    if (kind == 1)
        return weft_forkjoin_new(&(weft_forkjoin_config){
            .parallelism = 1 + pick(2), .queue_capacity = 1, .rejection = rejection});
    weft_pool_config config = any_pool_config();
    config.queue = pick(3) ? WEFT_QUEUE_LINKED : WEFT_QUEUE_SYNCHRONOUS;
    config.rejection = rejection;
    if (config.queue == WEFT_QUEUE_SYNCHRONOUS)
        return new_pool(config);
    config.queue_capacity = 1 + (size_t)pick(2);
    return new_pool(with_any_queue(config));
}

static void execute_three(void *ex)
{
    probe *tasks[3];
    for (int i = 0; i < 3; i++)
        tasks[i] = execute(ex, new_probe(nullptr, nullptr));
    for (int i = 0; i < 3; i++)
        finish(tasks[i]);
}

static void execute_accepted(void *task)
{
    probe *it = task;
    require(execute(it->context, it)->accepted);
}

SCENARIO(blocked_submitters_against_workers)
{
    weft_executor *ex = new_tight_pool((weft_rejection){.policy = WEFT_REJECT_BLOCK});
    int other = spawn(execute_three, ex), third = pick(2) ? -1 : spawn(execute_some, ex);
    execute_three(ex);
    join(other);
    if (third >= 0)
        join(third);
    weft_close(ex);
}

/* A pool whose one worker stays in `*holder`, and whose queue is full of `queued`. */
static weft_executor *new_stuck_pool(probe **holder, probe **queued, int count)
{
    weft_executor *ex = new_pool(with_any_queue((weft_pool_config){
        .core_size = 1, .queue_capacity = (size_t)count, .rejection.policy = WEFT_REJECT_BLOCK}));
    *holder = execute(ex, new_probe(stay_until_let_go, nullptr));
    for (int i = 0; i < count; i++)
        queued[i] = submit(ex, new_probe(stay_until_let_go, nullptr));
    return ex;
}

static void let_go_and_finish(probe **tasks, int count)
{
    for (int i = 0; i < count; i++)
        raise_event(&tasks[i]->let_go);
    for (int i = 0; i < count; i++)
        finish(tasks[i]);
}

/* Room is made for two, and no worker comes by afterwards to wake one that was missed. */
SCENARIO(blocked_submitters_against_cancel_and_resize)
{
    probe *tasks[5];
    weft_executor *ex = new_stuck_pool(&tasks[0], &tasks[1], 2);
    int first = spawn(execute_accepted, tasks[3] = new_probe(nullptr, ex));
    int second = spawn(execute_accepted, tasks[4] = new_probe(nullptr, ex));
    weft_limits limits = {.core_size = 1, .max_size = 1, .keep_alive = FAR, .queue_capacity = 4};
    int way = pick(3);
    if (way == 0) {
        require(weft_set_limits(ex, &limits) == 0);
    } else if (way == 1) {
        require(cancel(tasks[1], false) && cancel(tasks[2], false));
    } else {
        require(cancel(tasks[1], false));
        raise_event(&tasks[0]->let_go);
    }
    join(first);
    join(second);
    let_go_and_finish(tasks, 5);
    weft_close(ex);
}

/* It may slip into a place that weft_shutdown_now has cleared, and is then dropped in turn. */
static void execute_in_vain(void *ex)
{
    probe *task = execute(ex, new_probe(nullptr, nullptr));
    require(task->accepted || task->refusal == WEFT_SHUTDOWN);
    finish(task);
}

SCENARIO(blocked_submitters_against_shutdown)
{
    probe *tasks[2];
    weft_executor *ex = new_stuck_pool(&tasks[0], &tasks[1], 1);
    int first = spawn(execute_in_vain, ex), second = spawn(execute_in_vain, ex);
    shut_down_somehow(ex);
    join(first);
    join(second);
    let_go_and_finish(tasks, 2);
    weft_close(ex);
}

static void invoke_briefly(void *ex)
{
    probe *task = new_probe(nullptr, nullptr);
    task->accepted = task->may_be_dropped = true;
    weft_invoke_all(ex, &(weft_task){.fn = run_probe, .arg = task}, 1, MOMENT, nullptr);
}

/* The first in line gives up just as it is woken, and must not take the wake-up with it. */
SCENARIO(blocked_submitter_against_one_that_times_out)
{
    probe *tasks[3];
    weft_executor *ex = new_stuck_pool(&tasks[0], &tasks[1], 1);
    int hasty = spawn(invoke_briefly, ex);
    int patient = spawn(execute_accepted, tasks[2] = new_probe(nullptr, ex));
    sleep_for(MOMENT);
    require(cancel(tasks[1], false));
    join(hasty);
    join(patient);
    let_go_and_finish(tasks, 3);
    weft_close(ex);
}

SCENARIO(policies_against_workers_and_shutdown)
{
    weft_rejection rejection = {.policy = (weft_reject_policy)pick(WEFT_REJECT_FORWARD + 1),
                                .block_timeout = pick(2) * MOMENT};
    if (rejection.policy == WEFT_REJECT_FORWARD)
        rejection.fallback = new_pool((weft_pool_config){.core_size = 1, .queue_capacity = 1});
    if (rejection.policy == WEFT_REJECT_DISCARD || rejection.policy == WEFT_REJECT_DISCARD_OLDEST)
        allow_drops();
    weft_executor *ex = new_tight_pool(rejection);
    bool stops = pick(3) == 0;
    if (stops)
        allow_drops();
    int other = spawn(execute_three, ex);
    execute_some(ex);
    if (stops)
        shut_down_somehow(ex);
    weft_close(rejection.fallback);
    join(other);
    require_drained(ex);
    weft_close(ex);
}

/* Its owner may free what the victim's callbacks use as soon as the executor has terminated. */
SCENARIO(eviction_against_termination)
{
    allow_drops();
    weft_executor *ex = new_tight_pool((weft_rejection){.policy = WEFT_REJECT_DISCARD_OLDEST});
    probe *first = execute(ex, new_probe(stay_until_let_go, nullptr));
    probe *victim = execute(ex, new_probe(nullptr, nullptr));
    int other = spawn(execute_three, ex);
    raise_event(&first->let_go);
    shut_down_somehow(ex);
    require(weft_await_termination(ex, WEFT_FOREVER) == 0);
    if (victim->future)
        require(weft_future_poll(victim->future) != WEFT_FUTURE_PENDING);
    else if (!victim->handed_back)
        require(victim->releases == victim->has_release);
    join(other);
    finish(first);
    finish(victim);
    weft_close(ex);
}
