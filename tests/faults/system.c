/* Calls that Weft makes, and that may end the thread or the process. */
#include "faults/trial.h"

#include <sched.h>
#include <sys/resource.h>
#include <unistd.h>

#ifdef HAVE_WEFT_EVENT
#include <weft/event.h>
#endif

/* ---- pthread_cancel. */

static int sleep_by_descriptor(void *started)
{
    weft_interrupt_fd();
    latch_signal(started);
    return weft_sleep(WEFT_FOREVER);
}

/* These two are out of line because ASan does not clean up a frame that a cancel unwinds. */
[[gnu::noinline]] static void use_a_pool(void)
{
    latch started = {};
    weft_future *sleeper = nullptr;
    weft_executor *pool = weft_pool_new(nullptr);
    weft_submit(pool, sleep_by_descriptor, &started, &sleeper);
    latch_await(&started, 1);
    weft_future_cancel(sleeper, true);
    weft_future_release(sleeper);
    weft_dump(pool, stderr);
    weft_close(pool);
}

[[gnu::noinline]] static void use_loops(void)
{
    weft_executor *loop = weft_loop_new(nullptr);
    weft_schedule_task(loop, &(weft_task){.fn = idle_task}, &(weft_timing){.cron = "@yearly"},
                       nullptr);
    weft_execute(loop, failing_task, nullptr);
    weft_loop_run(loop);
    weft_close(loop);
#ifdef HAVE_WEFT_EVENT
    weft_close(weft_event_loop_new(nullptr));
#endif
}

static void *work_though_cancelled(void *finished)
{
    pthread_cancel(pthread_self());
    use_a_pool();
    use_loops();
    latch_signal(finished);
    pthread_testcancel();
    return nullptr;
}

TEST(no_call_is_a_cancellation_point)
{
    latch finished = {};
    pthread_t thread;
    void *result = nullptr;
    capture output;
    shortage_suspend(true);
    capture_begin(&output);
    pthread_create(&thread, nullptr, work_though_cancelled, &finished);
    pthread_join(thread, &result);
    assert_contains(capture_end(&output), "failed");
    assert_equal(latch_count(&finished), 1);
    assert_ptr_equal(result, PTHREAD_CANCELED);
}

/* ---- Calls for which a sandbox may kill the process. */

static latch scheduling_calls;

WRAP(int, sched_setaffinity, pid_t thread, size_t size, const cpu_set_t *cpus)
{
    latch_signal(&scheduling_calls);
    return __real_sched_setaffinity(thread, size, cpus);
}

WRAP(int, pthread_setschedparam, pthread_t thread, int policy, const struct sched_param *parameters)
{
    latch_signal(&scheduling_calls);
    return __real_pthread_setschedparam(thread, policy, parameters);
}

WRAP(int, setpriority, int which, id_t who, int nice)
{
    latch_signal(&scheduling_calls);
    return __real_setpriority(which, who, nice);
}

static int scheduling_calls_for(weft_thread_factory threads)
{
    int before = latch_count(&scheduling_calls);
    weft_executor *pool = pool_with(.core_size = 1, .threads = threads);
    assert_ok(weft_invoke(pool, idle_task, nullptr));
    weft_close(pool);
    return latch_count(&scheduling_calls) - before;
}

TEST(worker_changes_its_scheduling_only_if_that_is_asked_for)
{
    shortage_suspend(true);
    assert_equal(scheduling_calls_for((weft_thread_factory){}), 0);
    assert_equal(scheduling_calls_for((weft_thread_factory){.nice = 1}), 1);
}

/* ---- Descriptors that libevent opens, which only the kernel can deny. */

#ifdef HAVE_WEFT_EVENT
TEST(event_loop_is_refused_until_there_are_enough_descriptors)
{
    shortage_suspend(true);
    weft_close(weft_event_loop_new(nullptr)); /* a sanitizer opens files on first use */
    int descriptors = descriptor_count(), refusals = 0;
    struct rlimit usual;
    assert_ok(getrlimit(RLIMIT_NOFILE, &usual));
    weft_executor *loop = nullptr;
    for (rlim_t limit = 0; !loop; limit++) {
        assert_ok(setrlimit(RLIMIT_NOFILE, &(struct rlimit){limit, usual.rlim_max}));
        loop = weft_event_loop_new(nullptr);
        assert_ok(setrlimit(RLIMIT_NOFILE, &usual));
        if (!loop) {
            refusals++;
            assert_equal(weft_last_error_code(), WEFT_NO_RESOURCES);
            assert_contains(weft_last_error(), "descriptor");
            assert_equal(descriptor_count(), descriptors);
        }
    }
    assert_true(refusals > 0);
    assert_equal(weft_invoke(loop, failing_task, nullptr), TASK_ERROR);
    weft_close(loop);
}
#endif
