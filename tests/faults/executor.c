/* Scenarios for what every executor does. */
#include "faults/trial.h"

#include <poll.h>
#include <string.h>

static void execute_ticket(weft_executor *ex, bool may_drop)
{
    ticket *task = new_ticket();
    task->may_drop = may_drop;
    task->accepted = granted(weft_execute(ex, run_ticket, task));
}

static void cancel_ticket(ticket *task)
{
    task->may_drop = task->accepted && weft_future_cancel(task->future, true);
}

SCENARIO(submitting, true)
{
    execute_ticket(ex, false);
    ticket *plain = new_ticket(), *unheld = new_ticket();
    plain->accepted = granted(weft_submit(ex, run_ticket, plain, &plain->future));
    weft_task task = ticket_task(unheld, run_ticket);
    unheld->accepted = granted(weft_submit_task(ex, &task, nullptr));
    cancel_ticket(submit_ticket(ex, run_ticket, nullptr));
    require(*weft_get_name(ex) != '\0');
}

SCENARIO(queueing, kind->width > 0)
{
    static gate busy;
    busy = (gate){};
    hold_threads(ex, kind, &busy);
    /* Enough that each queue has to grow. Some allocate for every task, and are spared. */
    bool allocates_each = kind->timers || strcmp(kind->name, "custom") == 0;
    for (int i = 0; i < (allocates_each ? 5 : 300); i++)
        execute_ticket(ex, false);
    cancel_ticket(submit_ticket(ex, run_ticket, nullptr));
    gate_open(&busy);
}

SCENARIO(ranking, strcmp(kind->name, "priority") == 0)
{
    static gate busy;
    busy = (gate){};
    hold_threads(ex, kind, &busy);
    for (int priority = 0; priority < 70; priority++) { /* more than its index has in one block */
        ticket *each = new_ticket();
        weft_task task = ticket_task(each, run_ticket);
        task.priority = priority;
        each->accepted = granted(weft_submit_task(ex, &task, nullptr));
    }
    gate_open(&busy);
}

SCENARIO(resizing, kind->workers && !kind->ordered)
{
    static gate busy;
    busy = (gate){};
    int started = -1;
    granted(weft_prestart(ex, 1, &started));
    require(started == 0 || started == 1);
    hold_threads(ex, kind, &busy);
    execute_ticket(ex, false);
    execute_ticket(ex, false);

    weft_limits before, after;
    require(weft_get_limits(ex, &before) == 0);
    weft_limits wider = {4, 4, before.keep_alive, false, before.queue_capacity * 2};
    bool changed = granted(weft_set_limits(ex, &wider));
    require(weft_get_limits(ex, &after) == 0);
    require(after.core_size == (changed ? wider : before).core_size);
    require(after.queue_capacity == (changed ? wider : before).queue_capacity);
    gate_open(&busy);
    execute_ticket(ex, false);
    granted(weft_set_limits(ex, &before));
}

/* The queue has one place, and no thread to take from it. */
static void overload(weft_executor *ex, weft_rejection rejection)
{
    rejection.block_timeout = WEFT_NO_WAIT;
    if (!granted(weft_set_rejection(ex, &rejection)))
        return;
    ticket *extra = new_ticket();
    weft_task task = ticket_task(extra, run_ticket);
    extra->may_drop = true;
    forget_last_error();
    int status = weft_submit_task(ex, &task, &extra->future);
    bool by_policy = status == WEFT_REJECTED || status == WEFT_TIMEOUT;
    extra->accepted = !by_policy && check_granted(status, __FILE__, __LINE__);
}

SCENARIO(overloading, kind->bounded)
{
    static gate busy;
    busy = (gate){};
    hold_threads(ex, kind, &busy);
    execute_ticket(ex, true);
    weft_executor *fallback = nullptr;
    weft_limits limits;
    require(weft_get_limits(ex, &limits) == 0);
    limits.queue_capacity = 1;
    if (granted(weft_set_limits(ex, &limits))) {
        overload(ex, (weft_rejection){.policy = WEFT_REJECT_DISCARD});
        overload(ex, (weft_rejection){.policy = WEFT_REJECT_DISCARD_OLDEST});
        overload(ex, (weft_rejection){.policy = WEFT_REJECT_BLOCK});
        if (!kind->ordered)
            overload(ex, (weft_rejection){.policy = WEFT_REJECT_CALLER_RUNS});
        if (!kind->ordered && made(fallback = weft_executors_single(&small_threads)))
            overload(ex, (weft_rejection){.policy = WEFT_REJECT_FORWARD, .fallback = fallback});
    }
    gate_open(&busy);
    weft_close(fallback);
}

/* An invoke's tasks have no release, and a refusal cancels those before it. */
static void fill_batch(weft_task *tasks, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        ticket *member = new_ticket();
        member->accepted = member->may_drop = true;
        tasks[i] = (weft_task){.fn = run_ticket, .arg = member};
    }
}

static int runs_of(const weft_task *task)
{
    const ticket *member = task->arg;
    return latch_count(&member->runs);
}

SCENARIO(invoking, true)
{
    ticket *only = new_ticket();
    only->accepted = granted(weft_invoke(ex, run_ticket, only));

    weft_task tasks[2];
    int outcomes[COUNT_OF(tasks)];
    fill_batch(tasks, COUNT_OF(tasks));
    bool all = granted(weft_invoke_all(ex, tasks, COUNT_OF(tasks), PATIENCE, outcomes));
    for (size_t i = 0; i < COUNT_OF(tasks); i++)
        require(outcomes[i] == 0 ? runs_of(&tasks[i]) == 1 : !all);

    size_t winner = 0;
    fill_batch(tasks, COUNT_OF(tasks));
    if (granted(weft_invoke_any(ex, tasks, COUNT_OF(tasks), WEFT_FOREVER, &winner)))
        require(runs_of(&tasks[winner]) == 1);
}

/* Returns the stage's future, or the source if it is refused. */
static weft_future *add_stage(weft_future *source, weft_executor *run_on)
{
    ticket *step = new_ticket();
    weft_stage stage = ticket_stage(step, run_on);
    step->accepted = granted(weft_future_then(source, &stage, &step->future));
    return step->accepted ? step->future : source;
}

static void gather(weft_future *const *futures, size_t count)
{
    weft_future *all, *any, *taken;
    if (granted(weft_future_all(futures, count, &all)))
        require(weft_future_wait(all, PATIENCE, nullptr) == 0);
    if (granted(weft_future_any(futures, count, &any)))
        require(weft_future_wait(any, PATIENCE, nullptr) == 0);
    weft_future_release(all);
    weft_future_release(any);

    weft_completions *set;
    if (made(set = weft_completions_new()) && granted(weft_completions_add(set, futures[0]))) {
        require(weft_completions_take(set, PATIENCE, &taken) == 0 && taken == futures[0]);
        weft_future_release(taken);
        granted(weft_completions_add(set, futures[1]));
    }
    weft_completions_free(set);
}

SCENARIO(composing, true)
{
    ticket *start = new_ticket();
    weft_task task = ticket_task(start, run_ticket);
    weft_promise *promise;
    start->accepted = made(promise = weft_promise_new(start, task.release, &start->future));
    if (!start->accepted)
        return;
    weft_future *ends[] = {add_stage(add_stage(start->future, ex), nullptr),
                           add_stage(start->future, ex)};
    weft_promise_settle(promise, run_ticket(start));
    gather(ends, COUNT_OF(ends));
}

/* A waiter allocates to follow a chain down to its first task. */
static int wait_for_own_chain(void *a_ticket)
{
    ticket *first = submit_ticket(weft_current(), run_ticket, nullptr);
    weft_future *last = first->future;
    for (int i = 0; last && i < 6; i++)
        last = add_stage(last, i % 2 ? weft_current() : nullptr);
    require(!last || weft_future_wait(last, WEFT_FOREVER, nullptr) == 0);
    return run_ticket(a_ticket);
}

SCENARIO(waiting_in_a_task, !kind->ordered)
{
    submit_ticket(ex, wait_for_own_chain, nullptr);
}

static int await_interrupt(void *a_ticket)
{
    struct pollfd watched = {.events = POLLIN};
    bool pollable = made((watched.fd = weft_interrupt_fd()) >= 0);
    run_ticket(a_ticket);
    require(!pollable || poll(&watched, 1, -1) == 1);
    require(weft_sleep(PATIENCE) == WEFT_INTERRUPTED && weft_interrupted());
    return 0;
}

SCENARIO(interrupting, kind->workers || kind->ordered)
{
    ticket *sleeper = submit_ticket(ex, await_interrupt, nullptr);
    if (sleeper->accepted)
        require(latch_await(&sleeper->runs, 1) && weft_future_cancel(sleeper->future, true));
}

static int end_thread(void *a_ticket)
{
    run_ticket(a_ticket);
    pthread_exit(nullptr);
}

SCENARIO(losing_workers, kind->workers)
{
    ticket *doomed[] = {submit_ticket(ex, end_thread, nullptr),
                        submit_ticket(ex, end_thread, nullptr),
                        submit_ticket(ex, end_thread, nullptr)};
    execute_ticket(ex, false);
    for (size_t i = 0; i < COUNT_OF(doomed); i++)
        require(!doomed[i]->accepted || weft_future_join(doomed[i]->future) == WEFT_THREAD_DIED);
}

SCENARIO(carrying_a_serial_executor, true)
{
    weft_executor *serial;
    if (!made(serial = weft_serial_new(ex)))
        return;
    for (int i = 0; i < 6; i++)
        execute_ticket(serial, false);
    weft_shutdown(ex);
    require(weft_await_termination(serial, PATIENCE) == 0);
    weft_detach(serial);
}

static bool take_back(const weft_task *task, void *)
{
    if (task->fn == run_ticket && task->release)
        task->release(task->arg);
    return true;
}

SCENARIO(stopping, kind->width > 0)
{
    static gate busy;
    busy = (gate){};
    hold_threads(ex, kind, &busy);
    ticket *unheld = new_ticket();
    weft_task task = ticket_task(unheld, run_ticket);
    unheld->accepted = granted(weft_submit_task(ex, &task, nullptr));
    unheld->may_drop = submit_ticket(ex, run_ticket, nullptr)->may_drop = true;
    weft_shutdown_now(ex, take_back, nullptr);
    gate_open(&busy);
    require(weft_await_termination(ex, PATIENCE) == 0);
}

static int ask_questions(void *a_ticket)
{
    ticket *self = a_ticket;
    int64_t next = 0;
    require(weft_cron_next("30 2 * * *", true, 0, &next) == 0 && next == 9000);
    require(weft_cpu_count() > 0 && weft_now(weft_current()) > 0);
    require(*weft_version() && *weft_strerror(WEFT_NO_RESOURCES));
    require(!weft_thread_name() || *weft_thread_name());
    require(weft_future_poll(self->future) == WEFT_FUTURE_RUNNING);
    require(weft_future_arg(weft_future_retain(self->future)) == self);
    weft_future_release(self->future);
    return run_ticket(self);
}

/* These calls have no way to fail. */
SCENARIO(asking, true)
{
    submit_ticket(ex, ask_questions, nullptr);
}

SCENARIO(monitoring, true)
{
    FILE *out = tmpfile();
    require(out != nullptr);
    granted(weft_measure(ex, true));
    granted(weft_trace(ex, 4));
    for (int i = 0; i < 2; i++) {
        execute_ticket(ex, false);
        require(weft_await_idle(ex, PATIENCE) == 0);
        granted(weft_trace(ex, 64));
    }
    granted(weft_dump(ex, out));
    granted(weft_write_prometheus(&ex, 1, out));
    granted(weft_write_trace(&ex, 1, out));
    require(weft_trace(ex, 0) == 0 && weft_measure(ex, false) == 0);
    fclose(out);
}
