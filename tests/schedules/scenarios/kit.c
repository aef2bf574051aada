#include "kit.h"

enum { MOST_PROBES = 64 };

static probe probes[MOST_PROBES];
static int probe_count;
static bool drops_allowed;

/* ---- Probes. */

probe *new_probe(int (*action)(probe *task), void *context)
{
    require(probe_count < MOST_PROBES);
    probe *task = &probes[probe_count++];
    *task = (probe){.action = action, .context = context};
    return task;
}

int run_probe(void *arg)
{
    probe *task = arg;
    require(++task->runs == 1 && task->releases == 0 && virtual_now() >= task->not_before);
    touch(&task->data);
    raise_event(&task->started);
    task->outcome = task->action ? task->action(task) : 0;
    touch(&task->data);
    raise_event(&task->ended);
    return task->outcome;
}

static void release_probe(void *arg)
{
    probe *task = arg;
    require(++task->releases == 1 && task->runs == (int)task->ended);
    touch(&task->data);
}

weft_task task_of(probe *task)
{
    touch(&task->data);
    task->has_release = pick(3) == 0;
    return (weft_task){.fn = run_probe,
                       .arg = task,
                       .release = task->has_release ? release_probe : nullptr,
                       .priority = pick(8) == 0 && !task->keeps_its_turn};
}

probe *note_submission(probe *task, int error)
{
    task->refusal = error;
    task->accepted = error == 0;
    require(task->accepted || (!task->future && weft_last_error_code() == error));
    return task;
}

static probe *hand_in(weft_executor *ex, probe *task, bool with_future)
{
    weft_task described = task_of(task);
    task->ex = ex;
    return note_submission(task,
                           weft_submit_task(ex, &described, with_future ? &task->future : nullptr));
}

probe *submit(weft_executor *ex, probe *task)
{
    return hand_in(ex, task, true);
}

probe *execute(weft_executor *ex, probe *task)
{
    return hand_in(ex, task, pick(3) == 0);
}

bool cancel(probe *task, bool interrupt)
{
    bool cancelled = weft_future_cancel(task->future, interrupt);
    require(!(cancelled && task->cancelled));
    task->cancelled |= cancelled;
    return cancelled;
}

static bool may_be_dropped(const probe *task)
{
    return drops_allowed || task->may_be_dropped || task->cancelled;
}

void finish(probe *task)
{
    if (task->future) {
        int outcome = weft_future_join(task->future);
        require(task->runs == (int)task->ended && task->releases == 0);
        touch(&task->data);
        if (task->cancelled)
            require(outcome == WEFT_CANCELLED);
        else if (task->runs)
            require(outcome == task->outcome);
        else
            require(may_be_dropped(task) && outcome != 0);
        weft_future_release(task->future);
    } else if (task->accepted && !may_be_dropped(task)) {
        await_event(&task->ended);
    }
}

void audit_probes(void)
{
    for (const probe *task = probes; task < probes + probe_count; task++) {
        bool taken = task->accepted && !task->handed_back;
        require(taken ? task->runs == 1 || may_be_dropped(task) : task->runs == 0);
        require(task->releases == (taken && task->has_release));
    }
    probe_count = 0;
    drops_allowed = false;
}

void allow_drops(void)
{
    drops_allowed = true;
}

int stay_until_let_go(probe *task)
{
    await_event(&task->let_go);
    return 0;
}

int stay_until_interrupted(probe *)
{
    if (pick(2))
        require(weft_sleep(FAR) == WEFT_INTERRUPTED);
    else
        await_readable(weft_interrupt_fd());
    return 0;
}

/* ---- Executors. */

static struct {
    weft_job *jobs[MOST_PROBES];
    int count;
} stack;

static bool push_job(weft_job *job, const weft_task *, void *)
{
    stack.jobs[stack.count++] = job;
    return true;
}

static weft_job *pop_job(void *)
{
    return stack.count ? stack.jobs[--stack.count] : nullptr;
}

weft_pool_config with_any_queue(weft_pool_config config)
{
    int choice = pick(8);
    if (choice == 0) {
        config.queue = WEFT_QUEUE_PRIORITY;
    } else if (choice == 1 && stack.count == 0 && !config.queue_capacity) {
        config.queue = WEFT_QUEUE_CUSTOM;
        config.custom_queue = (weft_custom_queue){push_job, pop_job, nullptr};
    } else if (choice <= 3 && config.queue_capacity) {
        config.queue = WEFT_QUEUE_ARRAY;
    }
    return config;
}

weft_pool_config any_pool_config(void)
{
    weft_pool_config config = {.max_size = 1 + pick(2)};
    config.core_size = pick(config.max_size + 1);
    config.grow_first = pick(4) == 0;
    if (pick(2)) {
        config.core_timeout = pick(2);
        config.keep_alive = config.core_timeout || pick(2) ? MOMENT : WEFT_NO_WAIT;
    }
    return with_any_queue(config);
}

weft_executor *new_pool(weft_pool_config config)
{
    weft_executor *ex = weft_pool_new(&config);
    require(ex);
    return ex;
}

weft_executor *expiring_or_not(weft_executor *ex)
{
    weft_limits limits;
    require(weft_get_limits(ex, &limits) == 0);
    limits.keep_alive = MOMENT;
    limits.core_timeout = true;
    require(pick(2) || weft_set_limits(ex, &limits) == 0);
    return ex;
}

weft_executor *new_forkjoin(int parallelism)
{
    weft_executor *ex = weft_forkjoin_new(
        &(weft_forkjoin_config){.parallelism = parallelism, .max_spares = 1, .fifo = pick(2)});
    require(ex);
    return expiring_or_not(ex);
}

weft_executor *any_executor(void)
{
    int kind = pick(5);
    if (kind == 0)
        return new_forkjoin(1 + pick(2));
    if (kind > 1)
        return new_pool(any_pool_config());
    /* With one worker it would be ordered. */
    weft_executor *ex = weft_scheduled_new(&(weft_scheduled_config){.core_size = 2});
    require(ex);
    return expiring_or_not(ex);
}

void warm_up(weft_executor *ex)
{
    for (int count = pick(3); count > 0; count--)
        finish(execute(ex, new_probe(nullptr, nullptr)));
    if (pick(2))
        sleep_for(pick(2) ? MOMENT : MOMENT / 2);
}

static bool take_back(const weft_task *task, void *)
{
    probe *it = task->arg;
    require(task->fn == run_probe && it->runs == 0 && !it->handed_back);
    it->handed_back = pick(2);
    return it->handed_back;
}

void shut_down_somehow(weft_executor *ex)
{
    if (pick(2)) {
        weft_shutdown(ex);
    } else {
        allow_drops();
        weft_shutdown_now(ex, pick(2) ? take_back : nullptr, nullptr);
    }
}

void come_to_rest(void)
{
    sleep_for(HORIZON / 2);
}

void require_drained(weft_executor *ex)
{
    come_to_rest();
    weft_stats stats;
    require(weft_get_stats(ex, &stats) == 0);
    require(stats.queued == 0 && stats.active_count == 0);
}

void require_counted(weft_executor *ex)
{
    require_drained(ex);
    uint64_t accepted = 0, ran = 0;
    for (const probe *task = probes; task < probes + probe_count; task++) {
        accepted += task->ex == ex && task->accepted;
        ran += task->ex == ex && task->runs;
    }
    weft_stats stats;
    require(weft_get_stats(ex, &stats) == 0);
    require(stats.task_count == accepted);
    require(stats.completed_count == ran);
}

void execute_some(void *ex)
{
    probe *first = execute(ex, new_probe(nullptr, nullptr));
    if (pick(2))
        finish(execute(ex, new_probe(nullptr, nullptr)));
    finish(first);
}

static void call_action(void *task)
{
    probe *it = task;
    it->action(it);
}

void race_caller(weft_executor *ex, int (*call)(probe *caller))
{
    probe *caller = new_probe(call, nullptr);
    caller->ex = ex;
    caller->may_be_dropped = pick(2);
    if (caller->may_be_dropped)
        allow_drops();
    int outsider = pick(2) ? spawn(call_action, caller) : -1;
    if (outsider < 0)
        await_event(&submit(ex, caller)->started);
    if (caller->may_be_dropped && caller->future && pick(2)) {
        cancel(caller, true);
    } else if (caller->may_be_dropped) {
        shut_down_somehow(ex);
        require(weft_await_termination(ex, WEFT_FOREVER) == 0);
    }
    if (outsider >= 0)
        join(outsider);
    finish(caller);
    weft_close(ex);
}
