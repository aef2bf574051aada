/* The thread factory, and the life and death of workers. */
#include "support/support.h"

#include <limits.h>
#include <sched.h>
#include <signal.h>
#include <string.h>
#include <sys/resource.h>

/* What a thread finds out about itself. */
typedef struct {
    char name[256], kernel_name[16];
    size_t stack_size;
    int nice, cpu_count;
    cpu_set_t cpus;
    sigset_t blocked;
} portrait;

static int draw_self(void *a_portrait)
{
    portrait *self = a_portrait;
    const char *name = weft_thread_name();
    snprintf(self->name, sizeof self->name, "%s", name ? name : "");
    pthread_getname_np(pthread_self(), self->kernel_name, sizeof self->kernel_name);
    pthread_attr_t attr;
    pthread_getattr_np(pthread_self(), &attr);
    pthread_attr_getstacksize(&attr, &self->stack_size);
    pthread_attr_destroy(&attr);
    self->nice = getpriority(PRIO_PROCESS, 0);
    self->cpu_count = weft_cpu_count();
    sched_getaffinity(0, sizeof self->cpus, &self->cpus);
    return pthread_sigmask(SIG_BLOCK, nullptr, &self->blocked);
}

static portrait this_thread(void)
{
    portrait self = {};
    assert_ok(draw_self(&self));
    return self;
}

static portrait nth_worker(int number, weft_thread_factory threads)
{
    weft_executor *pool = pool_with(.core_size = number, .threads = threads);
    gate hold = {};
    portrait worker = {};
    occupy(pool, number - 1, &hold);
    assert_ok(weft_invoke(pool, draw_self, &worker));
    gate_open(&hold);
    weft_close(pool);
    return worker;
}

#define worker_with(...) nth_worker(1, (weft_thread_factory){__VA_ARGS__})

static int first_cpu(void)
{
    portrait self = this_thread();
    size_t cpu = 0;
    while (!CPU_ISSET(cpu, &self.cpus))
        cpu++;
    return (int)cpu;
}

static int nicer(int nice, int by)
{
    return nice + by < 19 ? nice + by : 19;
}

TEST(default_names_number_the_pool_and_the_thread)
{
    portrait first = worker_with(.name = nullptr), second = nth_worker(2, (weft_thread_factory){});
    assert_memory_equal(first.name, "pool-", 5);
    assert_contains(first.name, "-thread-1");
    assert_contains(second.name, "-thread-2");
    assert_memory_not_equal(first.name, second.name, strlen(first.name) - 1);
    assert_null(weft_thread_name());
}

TEST(name_is_literal_but_for_the_number_which_survives_the_cut)
{
    static const struct {
        const char *pattern, *name, *kernel_name;
    } cases[] = {
        {"io-%d", "io-12", "io-12"},
        {"plain", "plain", "plain"},
        {"%s%n%x-%d%", "%s%n%x-12%", "%s%n%x-12%"},
        {"exactly-15-by%d", "exactly-15-by12", "exactly-15-by12"},
        {"image-thumbnailer-%d", "image-thumbnailer-12", "image-thumbna12"},
        {"%d-image-thumbnailer", "12-image-thumbnailer", "12-image-thumbn"},
        {"long-and-without-a-number", "long-and-without-a-number", "long-and-withou"},
        {"ééééééé%d", "ééééééé12", "éééééé12"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        portrait worker = nth_worker(12, (weft_thread_factory){.name = cases[i].pattern});
        assert_string_equal(worker.name, cases[i].name);
        assert_string_equal(worker.kernel_name, cases[i].kernel_name);
    }
}

TEST(very_long_name_is_kept_whole)
{
    char pattern[203];
    memset(pattern, 'n', 200);
    memcpy(pattern + 200, "%d", 3);
    assert_equal(strlen(worker_with(.name = pattern).name), 201);
}

TEST(stack_is_eight_mebibytes_or_what_was_asked_for)
{
    /* The C library may reuse a cached stack of up to four times the size. */
    static const size_t sizes[] = {1 << 20, (3 << 20) + 1, 40 << 20};
    assert_between(worker_with(.stack_size = 0).stack_size, 8 << 20, 32 << 20);
    for (size_t i = 0; i < COUNT_OF(sizes); i++)
        assert_between(worker_with(.stack_size = sizes[i]).stack_size, sizes[i], 5 * sizes[i]);
    assert_true(worker_with(.stack_size = 1).stack_size >= (size_t)PTHREAD_STACK_MIN);
}

TEST(nice_and_affinity_are_applied_to_the_worker_alone)
{
    portrait before = this_thread();
    int cpu = first_cpu();
    portrait worker = worker_with(.nice = 3, .cpus = &cpu, .cpu_count = 1);
    assert_equal(worker.nice, nicer(before.nice, 3));
    assert_equal(CPU_COUNT(&worker.cpus), 1);
    assert_true(CPU_ISSET((size_t)cpu, &worker.cpus));
    assert_equal(worker.cpu_count, 1);
    portrait after = this_thread();
    assert_equal(after.nice, before.nice);
    assert_true(CPU_EQUAL(&after.cpus, &before.cpus));
    assert_between(after.cpu_count, 1, CPU_COUNT(&after.cpus));
}

static int pin_self_then_submit(void *a_submission)
{
    return pin_to_cpu(sched_getcpu()) ? submitting_task(a_submission) : TASK_ERROR;
}

TEST(worker_takes_its_affinity_from_the_pools_maker_not_the_submitter)
{
    portrait maker = this_thread(), worker = {};
    submission call = {.ex = pool_with(.core_size = 1), .task = {.fn = draw_self, .arg = &worker}};
    helper submitter;
    helper_start(&submitter, pin_self_then_submit, &call);
    assert_ok(helper_join(&submitter));
    assert_ok(finish(call.future));
    assert_true(CPU_EQUAL(&worker.cpus, &maker.cpus));
    weft_close(call.ex);
}

static int invoke_draw_self(void *a_portrait)
{
    weft_future *future = nullptr;
    int status = weft_submit(weft_current(), draw_self, a_portrait, &future);
    if (status == 0)
        status = weft_future_wait(future, PATIENCE, nullptr);
    weft_future_release(future);
    return status;
}

TEST(nice_does_not_add_up_when_a_worker_starts_a_worker)
{
    portrait second = {};
    weft_executor *pool = pool_with(.core_size = 2, .threads.nice = 2);
    assert_ok(weft_invoke(pool, invoke_draw_self, &second));
    assert_equal(second.nice, nicer(this_thread().nice, 2));
    weft_close(pool);
}

TEST(workers_block_asynchronous_signals_unless_told_not_to)
{
    static const int asynchronous[] = {SIGINT, SIGTERM, SIGHUP, SIGCHLD, SIGUSR1, SIGALRM};
    static const int faults[] = {SIGSEGV, SIGBUS, SIGFPE, SIGILL, SIGTRAP, SIGSYS, SIGPROF};
    portrait usual = worker_with(.keep_signals = false),
             keeping = worker_with(.keep_signals = true);
    portrait submitter = this_thread();
    for (size_t i = 0; i < COUNT_OF(asynchronous); i++) {
        assert_true(sigismember(&usual.blocked, asynchronous[i]));
        assert_false(sigismember(&keeping.blocked, asynchronous[i]));
        assert_false(sigismember(&submitter.blocked, asynchronous[i]));
    }
    for (size_t i = 0; i < COUNT_OF(faults); i++)
        assert_false(sigismember(&usual.blocked, faults[i]));
}

/* ---- Callbacks */

typedef struct {
    pthread_t created[4], started[4], exited[4];
    latch creations, exits;
} register_of_workers;

static int note_creation(pthread_t *thread, const pthread_attr_t *attr, void *(*run)(void *),
                         void *run_arg, void *a_register)
{
    register_of_workers *workers = a_register;
    int error = pthread_create(thread, attr, run, run_arg);
    workers->created[latch_signal(&workers->creations) + 1] = *thread;
    return error;
}

static void note_start(int number, void *a_register)
{
    register_of_workers *workers = a_register;
    if (weft_thread_name())
        workers->started[number] = pthread_self();
}

static void note_exit(int number, void *a_register)
{
    register_of_workers *workers = a_register;
    nap(MOMENT);
    if (weft_thread_name())
        workers->exited[number] = pthread_self();
    latch_signal(&workers->exits);
}

static weft_thread_factory registering(register_of_workers *workers)
{
    return (weft_thread_factory){
        .create = note_creation, .on_start = note_start, .on_exit = note_exit, .ctx = workers};
}

TEST(callbacks_run_on_each_worker_and_close_waits_for_them)
{
    register_of_workers workers = {};
    weft_executor *pool = pool_with(.core_size = 3, .threads = registering(&workers));
    assert_ok(weft_prestart(pool, 3, nullptr));
    resize(pool, 2, 2);
    assert_eventually(stats_of(pool).pool_size == 2);
    weft_close(pool);
    assert_equal(latch_count(&workers.exits), 3);
    for (int number = 1; number <= 3; number++) {
        assert_true(pthread_equal(workers.started[number], workers.created[number]));
        assert_true(pthread_equal(workers.exited[number], workers.created[number]));
    }
}

static void count_slowly(void *a_latch)
{
    nap(MOMENT);
    latch_signal(a_latch);
}

static pthread_key_t thread_local_key;

static int set_thread_local(void *value)
{
    return pthread_setspecific(thread_local_key, value);
}

TEST(close_joins_even_a_worker_that_had_timed_out)
{
    latch destructors = {};
    assert_ok(pthread_key_create(&thread_local_key, count_slowly));
    weft_executor *pool = pool_with(.max_size = 1, .keep_alive = WEFT_NO_WAIT);
    for (int i = 0; i < 3; i++) {
        assert_ok(weft_invoke(pool, set_thread_local, &destructors));
        assert_eventually(stats_of(pool).pool_size == 0);
    }
    weft_close(pool);
    assert_equal(latch_count(&destructors), 3);
    pthread_key_delete(thread_local_key);
}

/* ---- No callback runs under a lock, so each may call the pool that called it. */

typedef struct {
    weft_executor *pool;
    latch calls;
} caller_back;

static void call_back(void *a_caller)
{
    caller_back *self = a_caller;
    weft_stats stats;
    weft_limits limits;
    if (weft_get_stats(self->pool, &stats) == 0 && weft_get_limits(self->pool, &limits) == 0) {
        (void)weft_set_limits(self->pool, &limits);
        (void)weft_set_rejection(self->pool, nullptr);
        latch_signal(&self->calls);
    }
}

static int create_calling_back(pthread_t *thread, const pthread_attr_t *attr, void *(*run)(void *),
                               void *run_arg, void *a_caller)
{
    call_back(a_caller);
    return pthread_create(thread, attr, run, run_arg);
}

static void worker_calling_back(int, void *a_caller)
{
    call_back(a_caller);
}

static bool take_calling_back(const weft_task *, void *a_caller)
{
    call_back(a_caller);
    return false;
}

typedef struct {
    weft_executor *pool;
    int answer;
} nested_submission;

static int create_submitting(pthread_t *thread, const pthread_attr_t *attr, void *(*run)(void *),
                             void *run_arg, void *a_submission)
{
    nested_submission *nested = a_submission;
    nested->answer = weft_execute(nested->pool, idle_task, nullptr);
    return pthread_create(thread, attr, run, run_arg);
}

TEST(factory_that_submits_does_not_wait_for_its_own_thread)
{
    nested_submission nested = {};
    nested.pool =
        pool_with(.core_size = 1, .threads = {.create = create_submitting, .ctx = &nested});
    assert_ok(weft_invoke(nested.pool, idle_task, nullptr));
    assert_equal(nested.answer, WEFT_NO_RESOURCES);
    weft_close(nested.pool);
}

TEST(factory_that_submits_to_a_serial_executor_does_not_wait_for_its_own_turn)
{
    nested_submission nested = {};
    weft_executor *pool =
        pool_with(.core_size = 1, .threads = {.create = create_submitting, .ctx = &nested});
    nested.pool = weft_serial_new(pool);
    helper submitter = {}; /* not this thread: the watchdog's signal is blocked in `create` */
    submission first = {.ex = nested.pool, .task.fn = idle_task};
    helper_start(&submitter, submitting_task, &first);
    assert_ok(helper_join(&submitter));
    assert_ok(finish(first.future));
    assert_equal(nested.answer, WEFT_NO_RESOURCES);
    weft_close(nested.pool);
    weft_close(pool);
}

typedef struct {
    weft_executor *serial;
    latch started;
    atomic_bool has_submitted;
} late_submission;

static void signal_start(int, void *a_submission)
{
    latch_signal(&((late_submission *)a_submission)->started);
}

static int create_then_submit(pthread_t *thread, const pthread_attr_t *attr, void *(*run)(void *),
                              void *run_arg, void *a_submission)
{
    late_submission *late = a_submission;
    int error = pthread_create(thread, attr, run, run_arg);
    if (!atomic_exchange(&late->has_submitted, true) && latch_await(&late->started, 1))
        weft_execute(late->serial, idle_task, nullptr);
    return error;
}

TEST(factory_that_submits_once_its_thread_runs_does_not_wait_for_its_own_turn)
{
    weft_executor *(*makers[])(int size, const weft_thread_factory *threads) = {
        weft_executors_fixed, weft_executors_scheduled, weft_executors_work_stealing};
    for (size_t i = 0; i < COUNT_OF(makers); i++) {
        late_submission late = {};
        weft_executor *pool =
            makers[i](2, &(weft_thread_factory){
                             .create = create_then_submit, .on_start = signal_start, .ctx = &late});
        late.serial = weft_serial_new(pool);
        helper submitter = {};
        submission first = {.ex = late.serial, .task.fn = idle_task};
        helper_start(&submitter, submitting_task, &first);
        assert_ok(helper_join(&submitter));
        assert_ok(finish(first.future));
        weft_close(late.serial);
        weft_close(pool);
    }
}

TEST(every_callback_may_call_its_pool)
{
    caller_back self = {};
    gate hold = {};
    self.pool =
        pool_with(.core_size = 1, .queue = WEFT_QUEUE_PRIORITY, .queue_capacity = 1,
                  .threads = {.create = create_calling_back,
                              .on_start = worker_calling_back,
                              .on_exit = worker_calling_back,
                              .ctx = &self},
                  .hooks = {.on_shutdown = call_back, .terminated = call_back, .ctx = &self});
    occupy(self.pool, 1, &hold);
    assert_ok(
        weft_set_rejection(self.pool, &(weft_rejection){.policy = WEFT_REJECT_DISCARD_OLDEST}));
    weft_task task = {.fn = idle_task, .arg = &self, .release = call_back};
    assert_ok(weft_submit_task(self.pool, &task, nullptr));
    assert_ok(weft_submit_task(self.pool, &task, nullptr));
    assert_equal(weft_shutdown_now(self.pool, take_calling_back, &self), 1);
    gate_open(&hold);
    assert_true(latch_await(&self.calls, 8));
    weft_close(self.pool);
}

TEST(failing_task_does_not_cost_its_worker)
{
    hook_log log = {};
    probe failing = {.outcome = TASK_ERROR}, next = {};
    register_of_workers workers = {};
    weft_executor *pool =
        pool_with(.core_size = 1, .hooks = hooks_of(&log), .threads = registering(&workers));
    execute_probe(pool, &failing);
    execute_probe(pool, &next);
    weft_close(pool);
    assert_equal(latch_count(&workers.creations), 1);
    assert_equal(latch_count(&log.after), 2);
    assert_equal(latch_count(&log.failures), 1);
}

TEST(pool_with_no_worker_terminates_inside_shutdown)
{
    hook_log log = {};
    weft_executor *pool = pool_with(.hooks = hooks_of(&log));
    weft_shutdown(pool);
    assert_equal(latch_count(&log.terminations), 1);
    assert_equal(weft_get_state(pool), WEFT_STATE_TERMINATED);
    weft_close(pool);
}
