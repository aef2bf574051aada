/* Serial executors and their targets, and the direct executor. */
#include "support/support.h"

static weft_executor *new_serial(weft_executor *target)
{
    weft_executor *serial = weft_serial_new(target);
    assert_non_null(serial);
    return serial;
}

TEST(backlog_outlasts_the_targets_shutdown)
{
    weft_executor *pool = pool_with(.core_size = 1), *serial = new_serial(pool);
    gate hold = {};
    latch runs = {};
    probe late = {};
    occupy(pool, 1, &hold);
    for (int i = 0; i < 1000; i++)
        assert_ok(weft_execute(serial, count_task, &runs));
    weft_shutdown(pool);
    assert_equal(offer_probe(serial, &late), WEFT_SHUTDOWN);
    gate_open(&hold);
    assert_ok(weft_await_termination(pool, PATIENCE));
    assert_equal(latch_count(&runs), 1000);
    assert_counts(serial, .completed = 1000);
    weft_close(pool);
    weft_close(serial);
    assert_untouched(&late);
}

static bool take_anything(const weft_task *, void *shown)
{
    latch_signal(shown);
    return true;
}

TEST(targets_shutdown_now_drops_the_backlog_and_interrupts)
{
    weft_executor *pool = pool_with(.core_size = 1);
    weft_executor *active = new_serial(pool), *waiting = new_serial(pool);
    probe sleeper = {.sleeps = true}, behind = {}, beside = {};
    latch shown = {};
    weft_future *running = start_probe(active, &sleeper);
    weft_future *queued = submit_probe(active, &behind);
    execute_probe(waiting, &beside);
    weft_shutdown_now(pool, take_anything, &shown);
    assert_ok(finish(running));
    assert_ok(weft_await_termination(pool, PATIENCE));
    assert_equal(weft_future_poll(queued), WEFT_FUTURE_CANCELLED);
    weft_future_release(queued);
    assert_equal(latch_count(&shown), 0);
    assert_dropped(&behind);
    assert_dropped(&beside);
    assert_counts(active, .completed = 1, .dropped = 1);
    assert_counts(waiting, .dropped = 1);
    weft_close(active);
    weft_close(waiting);
    weft_close(pool);
}

TEST(stopping_a_serial_executor_leaves_its_target_alone)
{
    weft_executor *pool = pool_with(.core_size = 1), *serial = new_serial(pool);
    gate hold = {};
    probe bystander = {.gate = &hold}, dropped = {};
    weft_future *future = start_probe(pool, &bystander);
    execute_probe(serial, &dropped);
    assert_equal(weft_shutdown_now(serial, nullptr, nullptr), 1);
    gate_open(&hold);
    weft_close(serial);
    assert_ok(finish(future));
    assert_false(bystander.ended_interrupted);
    assert_ok(weft_invoke(pool, idle_task, nullptr));
    weft_close(pool);
}

static int resubmit_until_told(void *stop)
{
    if (latch_count(stop) == 0)
        (void)weft_execute(weft_current(), resubmit_until_told, stop);
    return 0;
}

TEST(busy_serial_executor_starves_neither_its_peers_nor_the_pool)
{
    static const weft_queue_kind queues[] = {WEFT_QUEUE_LINKED, WEFT_QUEUE_PRIORITY};
    for (size_t i = 0; i < COUNT_OF(queues); i++) {
        weft_executor *pool = pool_with(.core_size = 1, .queue = queues[i]);
        weft_executor *hog = new_serial(pool), *peer = new_serial(pool);
        latch stop = {};
        assert_ok(weft_execute(hog, resubmit_until_told, &stop));
        assert_ok(finish(submit(peer, idle_task, nullptr)));
        assert_ok(finish(submit(pool, idle_task, nullptr)));
        latch_signal(&stop);
        assert_ok(weft_execute(pool, resubmit_until_told, &(latch){}));
        assert_ok(finish(submit(peer, idle_task, nullptr)));
        weft_close(hog);
        weft_close(peer);
        weft_close(pool);
    }
}

static int increment(void *a_number)
{
    int *number = a_number;
    ++*number;
    return 0;
}

TEST(many_serial_executors_share_a_pool_even_if_detached)
{
    weft_executor *pool = pool_with(.core_size = 3, .queue_capacity = 1), *serials[100];
    int totals[COUNT_OF(serials)] = {};
    for (size_t i = 0; i < COUNT_OF(serials); i++)
        serials[i] = new_serial(pool);
    for (size_t i = 0; i < 100 * COUNT_OF(serials); i++)
        assert_ok(weft_execute(serials[i % 100], increment, &totals[i % 100]));
    for (size_t i = 0; i < COUNT_OF(serials); i++)
        weft_detach(serials[i]);
    weft_close(pool);
    for (size_t i = 0; i < COUNT_OF(serials); i++)
        assert_equal(totals[i], 100);
}

static int check_task_seen(const weft_task *task, void *strangers)
{
    if (task->fn != count_task)
        latch_signal(strangers);
    return 0;
}

TEST(targets_hooks_see_no_task_of_the_librarys_own)
{
    latch strangers = {}, runs = {};
    weft_executor *pool =
        pool_with(.hooks = {.before_execute = check_task_seen, .ctx = &strangers});
    weft_executor *serial = new_serial(pool);
    assert_ok(weft_invoke(serial, count_task, &runs));
    assert_ok(weft_invoke(pool, count_task, &runs));
    weft_close(serial);
    weft_close(pool);
    assert_equal(latch_count(&strangers), 0);
}

static int close_target(void *target)
{
    weft_close(target);
    return 0;
}

static int await_target(void *target)
{
    return weft_await_idle(target, WEFT_FOREVER);
}

TEST(serial_task_cannot_wait_for_its_target_but_may_close_it)
{
    weft_executor *pool = pool_with(.core_size = 2), *serial = new_serial(pool);
    assert_equal(finish(submit(serial, await_target, pool)), WEFT_DEADLOCK);
    assert_ok(finish(submit(serial, close_target, pool)));
    assert_equal(weft_execute(serial, idle_task, nullptr), WEFT_SHUTDOWN);
    weft_close(serial);
}

static int submit_then_close(void *a_submission)
{
    submission *call = a_submission;
    int status = submitting_task(call);
    weft_close(call->ex);
    return status;
}

TEST(targets_only_worker_may_close_a_serial_executor_with_a_backlog)
{
    weft_executor *pool = pool_with(.ordered = true);
    submission call = {.ex = new_serial(pool), .task.fn = idle_task};
    assert_ok(finish(submit(pool, submit_then_close, &call)));
    assert_ok(finish(call.future));
    weft_close(pool);
}

static int invoke_on(void *ex)
{
    return weft_invoke(ex, idle_task, nullptr);
}

TEST(targets_only_worker_does_not_hang_on_a_serial_task)
{
    for (int ordered = 0; ordered < 2; ordered++) {
        weft_executor *pool = pool_with(.core_size = 1, .ordered = ordered);
        weft_executor *serial = new_serial(pool);
        int outcome = finish(submit(pool, invoke_on, serial));
        assert_true(outcome == WEFT_DEADLOCK || (outcome == 0 && !ordered));
        weft_close(serial);
        weft_close(pool);
    }
}

typedef struct {
    weft_executor *serial;
    gate hold;
    weft_future *child;
} family;

static int use_serial_then_join_child(void *a_family)
{
    family *self = a_family;
    int status = weft_invoke(self->serial, gate_task, &self->hold);
    return status == 0 ? weft_future_join(self->child) : status;
}

static int use_serial_once_it_runs(void *a_family)
{
    family *self = a_family;
    return gate_await(&self->hold, 1) ? invoke_on(self->serial) : TASK_ERROR;
}

/* The child finds the backlog being run by the parent, who then lays it down to wait for it. */
TEST(waiting_worker_takes_up_a_backlog_that_another_lays_down)
{
    weft_executor *pool = pool_with(.core_size = 2);
    family tasks = {.serial = new_serial(pool)};
    tasks.child = submit(pool, use_serial_once_it_runs, &tasks);
    weft_future *parent = submit(pool, use_serial_then_join_child, &tasks);
    assert_eventually(stats_of(tasks.serial).task_count == 2);
    nap(MOMENT);
    gate_open(&tasks.hold);
    assert_ok(finish(parent));
    weft_future_release(tasks.child);
    weft_close(tasks.serial);
    weft_close(pool);
}

TEST(serial_executor_on_a_target_that_has_shut_down_takes_nothing)
{
    weft_executor *pool = pool_with(.core_size = 1);
    terminate(pool);
    weft_executor *serial = new_serial(pool);
    assert_equal(weft_execute(serial, idle_task, nullptr), WEFT_SHUTDOWN);
    weft_close(serial);
    weft_close(pool);
}

static int overfill(void *serial)
{
    int status = 0;
    for (int i = 0; i < 5 && status == 0; i++)
        status = weft_execute(serial, idle_task, nullptr);
    return status;
}

TEST(targets_only_worker_does_not_hang_on_a_full_serial_executor)
{
    for (int ordered = 0; ordered < 2; ordered++) {
        weft_executor *pool = pool_with(.core_size = 1, .ordered = ordered);
        weft_executor *serial = new_serial(pool);
        set_capacity(serial, 1);
        assert_ok(weft_set_rejection(serial, &(weft_rejection){.policy = WEFT_REJECT_BLOCK}));
        assert_equal(finish(submit(pool, overfill, serial)), ordered ? WEFT_DEADLOCK : 0);
        weft_close(serial);
        weft_close(pool);
    }
}

static int invoke_often(void *ex)
{
    int status = 0;
    for (int i = 0; i < 200 && status == 0; i++)
        status = invoke_on(ex);
    return status;
}

/* Each worker must be ready to run the backlog at whatever moment another lays it down. */
TEST(every_worker_of_the_target_waits_for_one_serial_executor)
{
    for (int round = 0; round < RACE_ROUNDS; round++) {
        int workers = 1 + round % 3;
        weft_executor *pool = pool_with(.core_size = workers), *serial = new_serial(pool);
        weft_future *waiters[4];
        helper outsider;
        helper_start(&outsider, invoke_often, serial);
        for (int i = 0; i <= workers; i++)
            waiters[i] = submit(pool, invoke_often, serial);
        for (int i = 0; i <= workers; i++)
            assert_ok(finish(waiters[i]));
        assert_ok(helper_join(&outsider));
        weft_close(serial);
        weft_close(pool);
    }
}

TEST(serial_submit_against_the_targets_shutdown)
{
    for (int round = 0; round < 4 * RACE_ROUNDS; round++) {
        weft_executor *pool = pool_with(.core_size = 2), *serial = new_serial(pool);
        crowd *submitters =
            crowd_start(serial, (crowd_plan){.tasks_each = 100, .pause = round % 3 == 0});
        crowd_await(submitters, round);
        if (round % 2)
            weft_shutdown_now(pool, nullptr, nullptr);
        weft_close(pool);
        uint64_t completed = stats_of(serial).completed_count;
        crowd_join(submitters);
        terminate(serial);
        tally sum = crowd_audit(submitters);
        assert_equal(sum.ran, completed);
        assert_counts(serial, .completed = sum.ran, .dropped = round % 2 ? sum.dropped : 0);
        weft_close(serial);
    }
}

TEST(borrowed_threads_cannot_be_sized)
{
    weft_executor *direct = weft_direct_new(), *serial = new_serial(direct);
    weft_limits limits = limits_of(serial);
    assert_equal(limits.queue_capacity, 0);
    limits.core_size = limits.max_size = 2;
    assert_invalid(weft_set_limits(serial, &limits), "2");
    assert_equal(weft_set_limits(direct, &limits), WEFT_UNSUPPORTED);
    assert_equal(weft_prestart(direct, 1, nullptr), WEFT_UNSUPPORTED);
    assert_equal(weft_prestart(serial, 1, nullptr), WEFT_UNSUPPORTED);
    weft_close(serial);
    weft_close(direct);
}

static int run_nested(void *a_submission)
{
    weft_executor *outer = weft_current();
    submission *call = a_submission;
    int status = submitting_task(call);
    if (status == 0 && weft_future_poll(call->future) != WEFT_FUTURE_SUCCEEDED)
        status = TASK_ERROR;
    weft_future_release(call->future);
    return weft_current() == outer ? status : OTHER_ERROR;
}

TEST(direct_task_has_run_when_the_call_returns_even_inside_another)
{
    weft_executor *pool = pool_with(.core_size = 1), *direct = weft_direct_new();
    probe inner = {};
    submission call = {.ex = direct, .task = task_of(&inner)};
    assert_ok(weft_invoke(pool, run_nested, &call));
    assert_ran(&inner);
    assert_ptr_equal(inner.current, direct);
    weft_close(direct);
    weft_close(pool);
}

static void close_executor(void *ex)
{
    weft_close(ex);
}

TEST(release_of_a_dropped_serial_task_may_close_the_target)
{
    weft_executor *pool = pool_with(.core_size = 1), *serial = weft_serial_new(pool);
    gate hold = {};
    occupy(serial, 1, &hold);
    weft_task task = {.fn = idle_task, .arg = pool, .release = close_executor};
    assert_ok(weft_submit_task(serial, &task, nullptr));
    assert_equal(weft_shutdown_now(serial, nullptr, nullptr), 1);
    assert_true(gate_clear(&hold));
    weft_close(serial);
}
