/* Hooks, failure reports and the thread factory. */
#include "contract/kinds.h"

#include <string.h>

CONTRACT(hooks_surround_each_task, kind->hooks)
{
    hook_log log = {};
    weft_executor *ex = open_kind_with(kind, .hooks = hooks_of(&log));
    gate hold = {};
    probe task = {.gate = &hold, .outcome = TASK_ERROR};
    weft_future *future = start_probe(ex, &task);
    assert_equal(latch_count(&log.before), 1);
    assert_equal(latch_count(&log.after), 0);
    gate_open(&hold);
    assert_equal(finish(future), TASK_ERROR);
    assert_equal(latch_count(&log.after), 1);
    assert_equal(log.last_outcome, TASK_ERROR);
    assert_ok(weft_execute(ex, idle_task, nullptr));
    close_kind();
    assert_equal(latch_count(&log.before), 2);
    assert_equal(latch_count(&log.after), 2);
    assert_equal(log.last_outcome, 0);
    assert_equal(latch_count(&log.failures), 0);
}

typedef struct {
    weft_future *future;
    weft_task before, after;
    pthread_t before_thread, after_thread;
    weft_future_state state_after;
} witness;

static int note_before(const weft_task *task, void *a_witness)
{
    witness *self = a_witness;
    self->before = *task;
    self->before_thread = pthread_self();
    return 0;
}

static void note_after(const weft_task *task, int, void *a_witness)
{
    witness *self = a_witness;
    self->after = *task;
    self->after_thread = pthread_self();
    self->state_after = weft_future_poll(self->future);
}

CONTRACT(hooks_see_the_task_on_its_worker_before_it_settles, kind->hooks)
{
    witness seen = {};
    weft_hooks hooks = {.before_execute = note_before, .after_execute = note_after, .ctx = &seen};
    probe task = {};
    weft_task submitted = task_of(&task);
    assert_ok(weft_submit_task(open_kind_with(kind, .hooks = hooks), &submitted, &seen.future));
    assert_ok(finish(seen.future));
    close_kind();
    assert_true(seen.before.fn == probe_task && seen.after.fn == probe_task);
    assert_true(seen.before.arg == &task && seen.after.arg == &task);
    assert_string_equal(seen.before.name, submitted.name);
    assert_true(pthread_equal(seen.before_thread, task.thread));
    assert_true(pthread_equal(seen.after_thread, task.thread));
    assert_equal(seen.state_after, WEFT_FUTURE_RUNNING);
}

CONTRACT(veto_fails_the_task_unrun, kind->hooks)
{
    hook_log log = {.veto = OTHER_ERROR};
    weft_executor *ex = open_kind_with(kind, .hooks = hooks_of(&log));
    probe awaited = {}, plain = {};
    assert_equal(finish(submit_probe(ex, &awaited)), OTHER_ERROR);
    execute_probe(ex, &plain);
    drain(ex);
    assert_counts(ex, .completed = 2, .failed = 2);
    close_kind();
    assert_dropped(&awaited);
    assert_dropped(&plain);
    assert_equal(latch_count(&log.after), 0);
    assert_equal(latch_count(&log.failures), 1);
    assert_equal(log.last_failure, OTHER_ERROR);
}

CONTRACT(only_an_unseen_failure_is_reported, kind->hooks)
{
    hook_log log = {};
    weft_executor *ex = open_kind_with(kind, .hooks = hooks_of(&log));
    assert_equal(finish(submit(ex, failing_task, nullptr)), TASK_ERROR);
    assert_equal(weft_invoke(ex, failing_task, nullptr), TASK_ERROR);
    assert_ok(weft_execute(ex, failing_task, nullptr));
    drain(ex);
    assert_equal(latch_count(&log.failures), 1);
    assert_equal(log.last_failure, TASK_ERROR);

    for (int cancel = 0; cancel < 2; cancel++) {
        gate hold = {};
        probe abandoned = {.gate = &hold, .outcome = OTHER_ERROR};
        weft_future *future = start_probe(ex, &abandoned);
        if (cancel)
            assert_true(weft_future_cancel(future, true));
        weft_future_release(future);
        gate_open(&hold);
        assert_ran(&abandoned);
        drain(ex);
        assert_equal(latch_count(&log.failures), 2);
    }
    assert_equal(log.last_failure, OTHER_ERROR);
    close_kind();
}

CONTRACT(failure_goes_to_stderr_by_default, true)
{
    weft_executor *ex = open_kind(kind);
    capture errors;
    capture_begin(&errors);
    int status =
        weft_submit_task(ex, &(weft_task){.fn = failing_task, .name = "job %s\n"}, nullptr);
    int idle = weft_await_idle(ex, PATIENCE);
    const char *text = capture_end(&errors);
    assert_ok(status);
    assert_ok(idle);
    assert_contains(text, "job %s");
    assert_contains(text, "7");
    assert_ptr_equal(strchr(text, '\n'), text + strlen(text) - 1);
    close_kind();
}

CONTRACT(life_cycle_hooks_run_once, kind->hooks)
{
    hook_log log = {};
    weft_executor *ex = open_kind_with(kind, .hooks = hooks_of(&log));
    gate hold = {};
    occupy(ex, 1, &hold);
    weft_shutdown(ex);
    assert_equal(latch_count(&log.shutdowns), 1);
    weft_shutdown(ex);
    weft_shutdown_now(ex, nullptr, nullptr);
    assert_equal(latch_count(&log.terminations), 0);
    gate_open(&hold);
    assert_ok(weft_await_termination(ex, PATIENCE));
    assert_equal(latch_count(&log.terminations), 1);
    close_kind();
    assert_equal(latch_count(&log.shutdowns), 1);
    assert_equal(latch_count(&log.terminations), 1);
}

static void pass_gate(void *a_gate)
{
    gate_task(a_gate);
}

static int shut_down(void *ex)
{
    weft_shutdown(ex);
    return 0;
}

CONTRACT(executor_is_tidying_until_its_last_hook_returns, kind->hooks)
{
    gate hold = {};
    weft_executor *ex = open_kind_with(kind, .hooks = {.terminated = pass_gate, .ctx = &hold});
    assert_ok(weft_invoke(ex, idle_task, nullptr));
    helper closer;
    helper_start(&closer, shut_down, ex);
    assert_true(gate_await(&hold, 1));
    assert_equal(weft_get_state(ex), WEFT_STATE_TIDYING);
    assert_equal(weft_await_termination(ex, MOMENT), WEFT_TIMEOUT);
    assert_counts(ex, .completed = 1);
    gate_open(&hold);
    assert_ok(weft_await_termination(ex, PATIENCE));
    helper_join(&closer);
    close_kind();
}

CONTRACT(termination_waits_for_the_shutdown_hook, kind->hooks)
{
    gate hold = {};
    weft_executor *ex = open_kind_with(kind, .hooks = {.on_shutdown = pass_gate, .ctx = &hold});
    assert_ok(weft_invoke(ex, idle_task, nullptr));
    helper closer;
    helper_start(&closer, shut_down, ex);
    assert_true(gate_await(&hold, 1));
    assert_equal(weft_execute(ex, idle_task, nullptr), WEFT_SHUTDOWN);
    weft_shutdown_now(ex, nullptr, nullptr);
    assert_equal(weft_await_termination(ex, MOMENT), WEFT_TIMEOUT);
    assert_equal(weft_get_state(ex), WEFT_STATE_STOP);
    gate_open(&hold);
    helper_join(&closer);
    assert_ok(weft_await_termination(ex, PATIENCE));
    close_kind();
}

typedef struct {
    latch starts, exits;
} comings_and_goings;

static void count_start(int number, void *a_record)
{
    comings_and_goings *record = a_record;
    if (number >= 1)
        latch_signal(&record->starts);
}

static void count_exit(int number, void *a_record)
{
    comings_and_goings *record = a_record;
    if (number >= 1)
        latch_signal(&record->exits);
}

static int check_thread_name(void *prefix)
{
    const char *name = weft_thread_name();
    return name && strncmp(name, prefix, strlen(prefix)) == 0 ? 0 : TASK_ERROR;
}

CONTRACT(workers_come_from_the_thread_factory, kind->threads)
{
    comings_and_goings record = {};
    weft_thread_factory threads = {
        .name = "mine-%d", .on_start = count_start, .on_exit = count_exit, .ctx = &record};
    weft_executor *ex = open_kind_with(kind, .threads = threads);
    gate hold = {};
    occupy(ex, kind->width, &hold);
    assert_equal(latch_count(&record.starts), kind->width);
    assert_equal(stats_of(ex).pool_size, kind->width);
    gate_open(&hold);
    assert_ok(weft_invoke(ex, check_thread_name, (char[]){"mine-"}));
    close_kind();
    assert_equal(latch_count(&record.exits), latch_count(&record.starts));
}
