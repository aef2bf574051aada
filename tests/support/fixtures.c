#include "support/fixtures.h"

int idle_task(void *)
{
    return 0;
}

int exiting_task(void *unused)
{
    pthread_exit(unused);
}

int failing_task(void *)
{
    return TASK_ERROR;
}

/* ---- Probes */

int probe_task(void *a_probe)
{
    /* Relaxed, or it would order the tasks for TSan where the library failed to. */
    static atomic_int turns;
    probe *self = a_probe;
    self->turn = atomic_fetch_add_explicit(&turns, 1, memory_order_relaxed);
    self->thread = pthread_self();
    self->current = weft_current();
    self->began_interrupted = weft_interrupted();
    latch_signal(&self->runs);
    if (self->gate)
        gate_task(self->gate);
    if (self->sleeps)
        (void)weft_sleep(WEFT_FOREVER);
    self->ended_interrupted = weft_interrupted();
    return self->outcome;
}

void probe_release(void *a_probe)
{
    probe *self = a_probe;
    latch_signal(&self->releases);
}

static int probe_stage(weft_future *, void *a_probe)
{
    return probe_task(a_probe);
}

weft_task task_of(probe *self)
{
    return (weft_task){.fn = probe_task, .arg = self, .release = probe_release, .name = "probe"};
}

weft_stage stage_of(probe *self, weft_executor *run_on)
{
    return (weft_stage){.fn = probe_stage, .arg = self, .release = probe_release, .run_on = run_on};
}

bool ran_here(const probe *self)
{
    return latch_count(&self->runs) == 1 && pthread_equal(self->thread, pthread_self());
}

void check_probe(probe *self, int runs, int releases, const char *file, int line)
{
    latch_await(&self->releases, releases);
    check_equal(latch_count(&self->releases), releases, "the number of releases", file, line);
    check_equal(latch_count(&self->runs), runs, "the number of runs", file, line);
}

/* ---- Calls that must succeed */

weft_executor *new_pool(weft_pool_config config)
{
    weft_executor *pool = weft_pool_new(&config);
    if (!pool)
        fail_msg("%s", weft_last_error());
    return pool;
}

weft_future *submit(weft_executor *ex, weft_fn fn, void *arg)
{
    weft_future *future = nullptr;
    assert_ok(weft_submit(ex, fn, arg, &future));
    return future;
}

weft_future *submit_probe(weft_executor *ex, probe *task)
{
    submission call = {.ex = ex, .task = task_of(task)};
    assert_ok(submitting_task(&call));
    return call.future;
}

weft_future *start_probe(weft_executor *ex, probe *task)
{
    weft_future *future = submit_probe(ex, task);
    assert_true(latch_await(&task->runs, 1));
    return future;
}

void execute_probe(weft_executor *ex, probe *task)
{
    weft_task plain = task_of(task);
    assert_ok(weft_submit_task(ex, &plain, nullptr));
}

int offer_probe(weft_executor *ex, probe *task)
{
    submission call = {.ex = ex, .task = task_of(task), .future = (weft_future *)task};
    int status = submitting_task(&call);
    if (status != 0) {
        assert_null(call.future);
        assert_equal(weft_last_error_code(), status);
    }
    weft_future_release(call.future);
    return status;
}

weft_future *then(weft_future *source, weft_stage stage)
{
    weft_future *next = nullptr;
    assert_ok(weft_future_then(source, &stage, &next));
    return next;
}

int finish(weft_future *future)
{
    int outcome = 0;
    assert_ok(weft_future_wait(future, PATIENCE, &outcome));
    weft_future_release(future);
    return outcome;
}

void occupy(weft_executor *ex, int workers, gate *at)
{
    /* One at a time, so that they fit through a queue of any capacity. */
    for (int i = 0; i < workers; i++) {
        int entered = latch_count(&at->entered);
        assert_ok(weft_execute(ex, gate_task, at));
        assert_true(gate_await(at, entered + 1));
    }
}

void drain(weft_executor *ex)
{
    assert_ok(weft_await_idle(ex, PATIENCE));
}

void terminate(weft_executor *ex)
{
    weft_shutdown(ex);
    assert_ok(weft_await_termination(ex, PATIENCE));
}

weft_stats stats_of(const weft_executor *ex)
{
    weft_stats stats;
    assert_ok(weft_get_stats(ex, &stats));
    return stats;
}

weft_limits limits_of(const weft_executor *ex)
{
    weft_limits limits;
    assert_ok(weft_get_limits(ex, &limits));
    return limits;
}

void resize(weft_executor *ex, int core_size, int max_size)
{
    weft_limits limits = limits_of(ex);
    limits.core_size = core_size;
    limits.max_size = max_size;
    assert_ok(weft_set_limits(ex, &limits));
}

void set_capacity(weft_executor *ex, size_t capacity)
{
    weft_limits limits = limits_of(ex);
    limits.queue_capacity = capacity;
    assert_ok(weft_set_limits(ex, &limits));
}

/* ---- Assertions */

void check_counts(const weft_executor *ex, counts expected, const char *file, int line)
{
    weft_stats stats = stats_of(ex);
    int accepted = expected.queued + expected.active + expected.completed + expected.dropped;
    check_equal((intmax_t)stats.queued, expected.queued, "queued", file, line);
    check_equal(stats.active_count, expected.active, "active_count", file, line);
    check_equal((intmax_t)stats.completed_count, expected.completed, "completed_count", file, line);
    check_equal((intmax_t)stats.dropped_count, expected.dropped, "dropped_count", file, line);
    check_equal((intmax_t)stats.failed_count, expected.failed, "failed_count", file, line);
    check_equal((intmax_t)stats.rejected_count, expected.rejected, "rejected_count", file, line);
    check_equal((intmax_t)stats.task_count, accepted, "task_count", file, line);
}

/* Provokes an unrelated refusal, so that a call that sets no message cannot pass on an old one. */
void displace_last_error(void)
{
    weft_executor *closed = weft_direct_new();
    weft_shutdown(closed);
    assert_equal(weft_execute(closed, idle_task, nullptr), WEFT_SHUTDOWN);
    weft_close(closed);
}

void check_invalid(int status, const char *const *words, const char *file, int line)
{
    check_equal(status, WEFT_INVALID, "the result", file, line);
    check_equal(weft_last_error_code(), WEFT_INVALID, "weft_last_error_code()", file, line);
    for (; *words; words++)
        check_contains(weft_last_error(), *words, file, line);
}

/* ---- Hooks */

static int log_before(const weft_task *, void *a_log)
{
    hook_log *log = a_log;
    latch_signal(&log->before);
    return log->veto;
}

static void log_after(const weft_task *, int outcome, void *a_log)
{
    hook_log *log = a_log;
    log->last_outcome = outcome;
    latch_signal(&log->after);
}

static void log_shutdown(void *a_log)
{
    hook_log *log = a_log;
    latch_signal(&log->shutdowns);
}

static void log_termination(void *a_log)
{
    hook_log *log = a_log;
    latch_signal(&log->terminations);
}

static void log_failure(const weft_task *, int error, void *a_log)
{
    hook_log *log = a_log;
    log->last_failure = error;
    latch_signal(&log->failures);
}

weft_hooks hooks_of(hook_log *log)
{
    return (weft_hooks){.before_execute = log_before,
                        .after_execute = log_after,
                        .on_shutdown = log_shutdown,
                        .terminated = log_termination,
                        .on_failure = log_failure,
                        .ctx = log};
}

/* ---- Helpers */

static void *run_helper(void *a_helper)
{
    helper *self = a_helper;
    self->result = self->fn(self->arg);
    latch_signal(&self->done);
    return nullptr;
}

void helper_start(helper *self, weft_fn fn, void *arg)
{
    *self = (helper){.fn = fn, .arg = arg};
    assert_ok(pthread_create(&self->thread, nullptr, run_helper, self));
}

int helper_join(helper *self)
{
    assert_true(latch_await(&self->done, 1));
    assert_ok(pthread_join(self->thread, nullptr));
    return self->result;
}

int submitting_task(void *a_submission)
{
    submission *call = a_submission;
    return weft_submit_task(call->ex, &call->task, &call->future);
}

int waiting_task(void *a_future)
{
    int outcome = 0;
    int status = weft_future_wait(a_future, WEFT_FOREVER, &outcome);
    return status != 0 ? status : outcome;
}

/* ---- A custom queue */

static bool ring_push(weft_job *job, const weft_task *, void *a_ring)
{
    job_ring *ring = a_ring;
    if (ring->tail - ring->head == (ring->capacity ? ring->capacity : COUNT_OF(ring->jobs)))
        return false;
    ring->jobs[ring->tail++ % COUNT_OF(ring->jobs)] = job;
    latch_signal(&ring->pushes);
    return true;
}

static weft_job *ring_pop(void *a_ring)
{
    job_ring *ring = a_ring;
    if (ring->head == ring->tail)
        return nullptr;
    latch_signal(&ring->pops);
    return ring->jobs[(ring->newest_first ? --ring->tail : ring->head++) % COUNT_OF(ring->jobs)];
}

weft_custom_queue queue_of(job_ring *ring)
{
    return (weft_custom_queue){.push = ring_push, .pop = ring_pop, .ctx = ring};
}
