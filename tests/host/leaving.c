/* Leaving from awkward places: exit, pthread_exit, and close from inside a callback. */
#include "contract/kinds.h"
#include "host/child.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdlib.h>
#include <time.h>

static int exit_with_a_stuck_task(void *a_kind)
{
    static gate never;
    static probe stuck = {.gate = &never};
    open_kind(a_kind);
    weft_future_release(start_on_kind(&stuck));
    exit(TASK_ERROR);
}

static int exit_process(void *)
{
    exit(TASK_ERROR);
}

static int exit_from_a_task(void *a_kind)
{
    return weft_invoke(open_kind(a_kind), exit_process, nullptr);
}

/* TSan cannot start threads in a child, and sleeps for a second at exit. */
CONTRACT(exit_waits_for_no_task, !SANITIZED)
{
    assert_equal(in_child(exit_with_a_stuck_task, (void *)(uintptr_t)kind), TASK_ERROR);
    assert_equal(in_child(exit_from_a_task, (void *)(uintptr_t)kind), TASK_ERROR);
}

#if !SANITIZED /* where it would be the allocator that is interrupted */
/* Has enough futures at a time to be taking and giving back pages all along. */
static int exit_from_a_signal_handler(void *a_delay)
{
    timer_t timer;
    struct sigevent event = {.sigev_notify = SIGEV_SIGNAL, .sigev_signo = SIGUSR1};
    struct itimerspec when = {.it_value.tv_nsec = *(int *)a_delay * WEFT_MICROSECOND};
    require(sigaction(SIGUSR1, &(struct sigaction){.sa_handler = exit}, nullptr) == 0);
    require(timer_create(CLOCK_MONOTONIC, &event, &timer) == 0);
    weft_future *futures[256] = {};
    for (int round = 0; round < INT32_MAX; round++) {
        require(round != 1 || timer_settime(timer, 0, &when, nullptr) == 0);
        for (size_t i = 0; i < COUNT_OF(futures); i++)
            weft_future_release(futures[i * 67 % COUNT_OF(futures)]);
        for (size_t i = 0; i < COUNT_OF(futures); i++)
            weft_promise_settle(weft_promise_new(nullptr, nullptr, &futures[i]), 0);
    }
    return 0;
}

TEST(exit_may_interrupt_the_making_of_futures)
{
    for (int delay = 100; delay < 200; delay++)
        assert_equal(in_child(exit_from_a_signal_handler, &delay), SIGUSR1);
}
#endif

static int exit_thread(void *a_probe)
{
    probe_task(a_probe);
    pthread_exit(nullptr);
}

static weft_task deadly(probe *task)
{
    return (weft_task){.fn = exit_thread, .arg = task, .release = probe_release};
}

static void count_exit(int, void *exits)
{
    latch_signal(exits);
}

CONTRACT(worker_that_dies_fails_its_task_and_is_replaced, kind->threads && kind->hooks)
{
    hook_log log = {};
    latch exits = {};
    weft_executor *ex = open_kind_with(kind, .hooks = hooks_of(&log),
                                       .threads = {.on_exit = count_exit, .ctx = &exits});
    probe awaited = {}, plain = {};
    submission call = {.ex = ex, .task = deadly(&awaited)};
    assert_ok(submitting_task(&call));
    assert_equal(weft_future_join(call.future), WEFT_THREAD_DIED);
    assert_equal(weft_future_poll(call.future), WEFT_FUTURE_FAILED);
    weft_future_release(call.future);
    call.task = deadly(&plain);
    assert_ok(weft_submit_task(ex, &call.task, nullptr));
    assert_ran(&awaited);
    assert_ran(&plain);
    assert_true(latch_await(&exits, 2));
    drain(ex);
    assert_counts(ex, .completed = 2, .failed = 2);
    assert_equal(latch_count(&log.failures), 1);
    assert_equal(log.last_failure, WEFT_THREAD_DIED);

    gate hold = {};
    occupy(ex, kind->width, &hold);
    gate_open(&hold);
    close_kind();
}

CONTRACT(backlog_runs_though_every_worker_dies_after_shutdown, kind->queues && !kind->driven)
{
    weft_executor *ex = open_kind(kind);
    gate hold = {};
    probe dying[2 * MAX_WIDTH] = {}, last = {};
    submission calls[2 * MAX_WIDTH];
    for (int i = 0; i < 2 * kind->width; i++) {
        dying[i].gate = &hold;
        calls[i] = (submission){.ex = ex, .task = deadly(&dying[i])};
        assert_ok(submitting_task(&calls[i]));
    }
    execute_probe(ex, &last);
    weft_shutdown(ex);
    gate_open(&hold);
    assert_ok(weft_await_termination(ex, PATIENCE));
    for (int i = 0; i < 2 * kind->width; i++)
        assert_equal(finish(calls[i].future), WEFT_THREAD_DIED);
    assert_ran(&last);
    close_kind();
}

static int create_only_one(pthread_t *thread, const pthread_attr_t *attr, void *(*run)(void *),
                           void *run_arg, void *attempts)
{
    return latch_signal(attempts) == 0 ? pthread_create(thread, attr, run, run_arg) : EAGAIN;
}

TEST(backlog_is_not_stranded_by_a_worker_that_cannot_be_replaced)
{
    hook_log log = {};
    latch attempts = {};
    gate hold = {};
    probe dying[3] = {{.gate = &hold}}, last = {};
    weft_executor *pool = pool_with(.core_size = 1, .hooks = hooks_of(&log),
                                    .threads = {.create = create_only_one, .ctx = &attempts});
    for (size_t i = 0; i < COUNT_OF(dying); i++) {
        weft_task task = deadly(&dying[i]);
        assert_ok(weft_submit_task(pool, &task, nullptr));
    }
    execute_probe(pool, &last);
    gate_open(&hold);
    weft_close(pool);
    assert_ran(&last);
    assert_equal(latch_count(&log.failures), COUNT_OF(dying));
}

/* ---- Closing from inside */

/* Counts the closes that have returned. */
static void close_inside(void *closes)
{
    close_kind_from_callback();
    latch_signal(closes);
}

static int closing_task(void *closes)
{
    close_inside(closes);
    return 0;
}

static int closing_stage(weft_future *, void *closes)
{
    return closing_task(closes);
}

/* Waits for the close, and then for the executor to free itself and end its threads. */
static void assert_winds_up(latch *closes, int threads)
{
    assert_true(latch_await(closes, 1));
    close_kind();
    assert_eventually(thread_count() <= threads);
}

CONTRACT(task_may_close_its_executor_and_the_backlog_still_runs, true)
{
    int threads = thread_count();
    weft_executor *ex = open_kind(kind);
    latch closes = {};
    gate hold = {};
    probe behind = {};
    if (kind->queues)
        occupy(ex, kind->width, &hold);
    weft_future *future = submit(ex, closing_task, &closes);
    if (kind->queues)
        execute_probe(ex, &behind);
    assert_true(gate_clear(&hold));
    assert_ok(finish(future));
    assert_winds_up(&closes, threads);
    if (kind->queues)
        assert_ran(&behind);
}

CONTRACT(release_may_close_the_executor, true)
{
    int threads = thread_count();
    latch closes = {};
    weft_task task = {.fn = idle_task, .arg = &closes, .release = close_inside};
    assert_ok(weft_submit_task(open_kind(kind), &task, nullptr));
    assert_winds_up(&closes, threads);
}

CONTRACT(release_of_a_dropped_task_may_close_the_executor, kind->queues && !kind->driven)
{
    int threads = thread_count();
    weft_executor *ex = open_kind(kind);
    latch closes = {};
    probe sleepers[MAX_WIDTH] = {}, behind = {};
    for (int i = 0; i < kind->width; i++) {
        sleepers[i].sleeps = true;
        weft_future_release(start_probe(ex, &sleepers[i]));
    }
    weft_task task = {.fn = idle_task, .arg = &closes, .release = close_inside};
    assert_ok(weft_submit_task(ex, &task, nullptr));
    execute_probe(ex, &behind);
    weft_shutdown_now(ex, nullptr, nullptr);
    assert_winds_up(&closes, threads);
    assert_true(latch_await(&behind.releases, 1));
    for (int i = 0; i < kind->width; i++)
        assert_ran(&sleepers[i]);
}

CONTRACT(stage_may_close_the_executor_that_it_runs_on_or_follows, true)
{
    for (int runs_on = 0; runs_on < 2; runs_on++) {
        int threads = thread_count();
        weft_executor *ex = open_kind(kind);
        latch closes = {};
        gate hold = {};
        probe source = {.gate = &hold};
        weft_future *future = start_on_kind(&source);
        weft_stage stage = {.fn = closing_stage, .arg = &closes, .run_on = runs_on ? ex : nullptr};
        weft_future *next = then(future, stage);
        weft_future_release(future);
        gate_open(&hold);
        assert_ok(finish(next));
        assert_winds_up(&closes, threads);
    }
}

static int close_before(const weft_task *, void *closes)
{
    return closing_task(closes);
}

static void close_after(const weft_task *, int, void *closes)
{
    close_inside(closes);
}

static void ignore_failure(const weft_task *, int, void *) {}

CONTRACT(task_hook_may_close_the_executor, kind->hooks)
{
    static const weft_hooks closers[] = {
        {.before_execute = close_before, .on_failure = ignore_failure},
        {.after_execute = close_after, .on_failure = ignore_failure},
        {.on_failure = close_after},
    };
    for (size_t i = 0; i < COUNT_OF(closers); i++) {
        int threads = thread_count();
        latch closes = {};
        probe task = {.outcome = TASK_ERROR};
        weft_hooks hooks = closers[i];
        hooks.ctx = &closes;
        execute_probe(open_kind_with(kind, .hooks = hooks), &task);
        assert_winds_up(&closes, threads);
        assert_ran(&task);
    }
}

CONTRACT(life_cycle_hook_may_close_the_executor, kind->hooks && !kind->driven)
{
    static const weft_hooks closers[] = {{.on_shutdown = close_inside},
                                         {.terminated = close_inside}};
    for (size_t i = 0; i < 2 * COUNT_OF(closers); i++) {
        int threads = thread_count();
        latch closes = {};
        weft_hooks hooks = closers[i / 2];
        hooks.ctx = &closes;
        weft_executor *ex = open_kind_with(kind, .hooks = hooks);
        if (i % 2)
            assert_ok(weft_execute(ex, idle_task, nullptr));
        weft_shutdown(ex);
        assert_winds_up(&closes, threads);
    }
}

static void close_on_worker(int, void *closes)
{
    close_inside(closes);
}

CONTRACT(workers_exit_callback_may_close_the_executor, kind->threads)
{
    int threads = thread_count();
    latch closes = {};
    weft_executor *ex =
        open_kind_with(kind, .threads = {.on_exit = close_on_worker, .ctx = &closes});
    gate hold = {};
    occupy(ex, kind->width, &hold);
    assert_true(gate_clear(&hold));
    weft_shutdown(ex);
    assert_true(latch_await(&closes, kind->width)); /* one closes, but all use the latch */
    assert_winds_up(&closes, threads);
}

static int exit_from_a_stage(weft_future *, void *a_probe)
{
    return exit_thread(a_probe);
}

TEST(stage_that_ends_its_worker_in_the_middle_of_a_chain_fails_the_rest)
{
    enum { LENGTH = 100, FATAL = 90 };
    weft_executor *pool = pool_with(.core_size = 1);
    probe stages[LENGTH] = {};
    weft_future *end;
    weft_promise *head = weft_promise_new(nullptr, nullptr, &end);
    for (int i = 0; i < LENGTH; i++) {
        weft_stage stage = stage_of(&stages[i], pool);
        stage.fn = i == FATAL ? exit_from_a_stage : stage.fn;
        weft_future *source = end;
        end = then(source, stage);
        weft_future_release(source);
    }
    weft_promise_settle(head, 0);
    assert_equal(finish(end), WEFT_THREAD_DIED);
    weft_close(pool);
    assert_ran(&stages[FATAL - 1]);
    assert_dropped(&stages[FATAL + 1]);
}

TEST(stage_that_ends_its_worker_fails_and_the_pool_goes_on)
{
    weft_executor *pool = pool_with(.core_size = 1);
    weft_future *source = submit(pool, idle_task, nullptr);
    weft_future *stage =
        then(source, (weft_stage){.fn = exit_from_a_stage, .arg = &(probe){}, .run_on = pool});
    assert_equal(finish(stage), WEFT_THREAD_DIED);
    assert_ok(finish(source));
    assert_ok(weft_invoke(pool, idle_task, nullptr));
    weft_close(pool);
}

/* The fatal stage has siblings behind it, and a stage of its own. */
CONTRACT(inline_stage_that_ends_its_worker_fails_and_strands_nothing, kind->threads)
{
    weft_executor *ex = open_kind(kind);
    gate hold = {};
    probe task = {.gate = &hold}, fatal = {}, skipped = {}, sibling = {};
    weft_future *source = start_on_kind(&task), *all = nullptr;
    weft_stage stage = stage_of(&fatal, nullptr);
    stage.fn = exit_from_a_stage;
    weft_future *dying = then(source, stage);
    weft_future *behind = then(dying, stage_of(&skipped, nullptr));
    weft_future *beside = then(source, stage_of(&sibling, nullptr));
    assert_ok(weft_future_all(&source, 1, &all));
    weft_future_release(dying);
    gate_open(&hold);
    assert_equal(finish(behind), WEFT_THREAD_DIED);
    assert_ok(finish(beside));
    assert_ok(finish(all));
    assert_ok(finish(source));
    assert_ran(&task);
    assert_ran(&fatal);
    assert_dropped(&skipped);
    assert_ok(weft_invoke(ex, idle_task, nullptr));
    close_kind();
}

static int cancel_thread(weft_future *, void *fd)
{
    *(int *)fd = weft_interrupt_fd();
    if (SANITIZED) /* ASan leaves the stack poisoned when a cancellation unwinds it */
        pthread_exit(nullptr);
    pthread_cancel(pthread_self());
    pthread_testcancel();
    return 0;
}

TEST(inline_stage_whose_worker_is_cancelled_fails)
{
    weft_executor *pool = pool_with(.core_size = 1);
    gate hold = {};
    probe task = {.gate = &hold};
    int fd = -1;
    weft_future *source = start_probe(pool, &task);
    weft_future *stage = then(source, (weft_stage){.fn = cancel_thread, .arg = &fd});
    gate_open(&hold);
    assert_equal(finish(stage), WEFT_THREAD_DIED);
    assert_true(fd >= 0 && fcntl(fd, F_GETFD) < 0);
    assert_ok(finish(source));
    weft_close(pool);
}
