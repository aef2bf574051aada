/* Serial executors, against their own turns and against their targets' shutdown. */
#include "kit.h"

static int guarded; /* touched by every task of the serial executor, so no two may overlap */

static int run_alone_after(probe *task)
{
    const probe *earlier = task->context;
    require(!earlier || earlier->ended || !earlier->accepted);
    touch(&guarded);
    return 0;
}

static void execute_in_order(void *serial)
{
    probe *tasks[3] = {};
    int count = 1 + pick(3);
    for (int i = 0; i < count; i++)
        tasks[i] = execute(serial, new_probe(run_alone_after, i ? tasks[i - 1] : nullptr));
    for (int i = 0; i < count; i++)
        finish(tasks[i]);
}

static weft_executor *new_serial(weft_executor *target)
{
    weft_executor *serial = weft_serial_new(target);
    require(serial);
    return serial;
}

static void make_blocking(weft_executor *serial)
{
    weft_limits limits = {.core_size = 1, .max_size = 1, .queue_capacity = 1};
    require(weft_set_limits(serial, &limits) == 0);
    require(weft_set_rejection(serial, &(weft_rejection){.policy = WEFT_REJECT_BLOCK}) == 0);
}

SCENARIO(serial_submit_against_the_end_of_a_turn)
{
    weft_executor *target = pick(6) ? any_executor() : weft_direct_new();
    weft_executor *middle = pick(5) ? nullptr : new_serial(target);
    weft_executor *serial = new_serial(middle ? middle : target);
    if (pick(3) == 0)
        make_blocking(serial);
    int other = spawn(execute_in_order, serial);
    probe *neighbour = execute(target, new_probe(nullptr, nullptr));
    execute_in_order(serial);
    finish(neighbour);
    join(other);
    require_counted(serial);
    weft_close(serial);
    weft_close(middle);
    weft_close(target);
}

/* A scheduler has two lanes, and calls and futures take different ones. */
SCENARIO(other_ordered_executors_keep_the_order)
{
    weft_executor *ex = pick(3) ? expiring_or_not(weft_scheduled_new(nullptr))
                                : expiring_or_not(new_pool((weft_pool_config){.ordered = true}));
    int other = spawn(execute_in_order, ex);
    execute_in_order(ex);
    join(other);
    require_counted(ex);
    weft_close(ex);
}

SCENARIO(serial_against_the_shutdown_of_its_target)
{
    weft_executor *target = any_executor();
    weft_executor *middle = pick(2) ? nullptr : new_serial(target);
    weft_executor *serial = new_serial(middle ? middle : target);
    bool stops = pick(2);
    if (stops)
        allow_drops();
    int submitter = spawn(execute_in_order, serial);
    if (pick(2))
        execute_in_order(serial);
    if (stops)
        weft_shutdown_now(target, nullptr, nullptr);
    weft_close(target);
    require(weft_get_state(serial) == WEFT_STATE_TERMINATED);
    join(submitter);
    require_counted(serial);
    weft_close(serial);
    weft_close(middle);
}

SCENARIO(serial_against_failed_starts)
{
    weft_executor *target = any_executor(), *serial = new_serial(target);
    (pick(2) ? fail_thread_starts : fail_allocations)(1 + pick(2));
    int other = spawn(execute_in_order, serial);
    execute_in_order(serial);
    if (pick(2))
        weft_shutdown(pick(2) ? serial : target);
    join(other);
    require_counted(serial);
    weft_close(serial);
    weft_close(target);
}

static void use_own_serial(void *target)
{
    weft_executor *serial = new_serial(target);
    probe *first = execute(serial, new_probe(nullptr, nullptr));
    probe *second = submit(serial, new_probe(nullptr, nullptr));
    if (second->accepted && pick(3) == 0)
        cancel(second, false);
    bool waits_first = pick(2);
    if (waits_first)
        finish(second);
    (pick(4) ? weft_close : weft_detach)(serial);
    if (!waits_first)
        finish(second);
    weft_future_release(first->future);
}

static int use_own_serial_in_task(probe *task)
{
    use_own_serial(task->ex);
    return 0;
}

/* From a task of the target's, whose thread may be the only one that could run the backlog. */
SCENARIO(serial_is_made_and_closed_against_its_target)
{
    weft_executor *target = any_executor();
    probe *user = pick(2) ? submit(target, new_probe(use_own_serial_in_task, nullptr)) : nullptr;
    int outsider = user ? -1 : spawn(use_own_serial, target);
    if (user)
        await_event(&user->started);
    if (pick(2))
        shut_down_somehow(target);
    if (user)
        finish(user);
    else
        join(outsider);
    weft_close(target);
}

static int await_serial(probe *task)
{
    weft_executor *serial = task->context;
    int way = pick(4);
    if (way == 0) {
        require(weft_await_idle(serial, WEFT_FOREVER) == 0);
    } else if (way == 1) {
        weft_shutdown(serial);
        require(weft_await_termination(serial, WEFT_FOREVER) == 0);
    } else {
        probe *first = submit(serial, new_probe(nullptr, nullptr));
        finish(submit(serial, new_probe(nullptr, nullptr)));
        finish(first);
    }
    return 0;
}

/* The waiter has to take over a backlog that another thread was posting, or running. */
SCENARIO(waiting_worker_against_the_turn_of_another)
{
    weft_executor *target = new_pool((weft_pool_config){.core_size = 1 + pick(2)});
    weft_executor *serial = new_serial(target);
    if (pick(3) == 0)
        make_blocking(serial);
    int other = spawn(execute_in_order, serial);
    probe *waiter = submit(target, new_probe(await_serial, serial));
    weft_limits one_worker = {.core_size = 1, .max_size = 1, .keep_alive = FAR};
    require(pick(2) || weft_set_limits(target, &one_worker) == 0);
    finish(waiter);
    join(other);
    weft_close(serial);
    weft_close(target);
}

static int close_serial(probe *task)
{
    weft_close(task->ex);
    return 0;
}

SCENARIO(serial_is_closed_from_its_task)
{
    weft_executor *target = pick(4) ? any_executor() : weft_direct_new();
    weft_executor *serial = new_serial(target);
    probe *first = execute(serial, new_probe(nullptr, nullptr));
    probe *last = execute(serial, new_probe(close_serial, nullptr));
    weft_close(target);
    finish(first);
    finish(last);
}
