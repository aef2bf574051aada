/* Signals go to the application's threads, and cut no wait short. */
#include "contract/kinds.h"

#include <signal.h>
#include <unistd.h>

static void mask_signal(int how)
{
    sigset_t set;
    sigemptyset(&set);
    sigaddset(&set, SIGUSR1);
    assert_ok(pthread_sigmask(how, &set, nullptr));
}

/* The workers start while the signal is unblocked. If one of them took it, it would be fatal. */
CONTRACT(signal_waits_for_the_applications_thread, kind->threads)
{
    gate hold = {};
    occupy(open_kind(kind), kind->width, &hold);
    signal(SIGUSR1, SIG_DFL);
    mask_signal(SIG_BLOCK);
    assert_ok(kill(getpid(), SIGUSR1));
    gate_open(&hold);
    close_kind();

    sigset_t pending;
    assert_ok(sigpending(&pending));
    assert_true(sigismember(&pending, SIGUSR1));
    signal(SIGUSR1, SIG_IGN);
    mask_signal(SIG_UNBLOCK);
}

/* Signals a thread over and over, and opens a gate once many have been sent. */
typedef struct {
    pthread_t target;
    gate *then_open;
    latch stop;
    helper helper;
} storm;

static void do_nothing(int) {}

static int blow(void *a_storm)
{
    storm *self = a_storm;
    for (int sent = 0; latch_count(&self->stop) == 0; sent++) {
        pthread_kill(self->target, SIGUSR1);
        nap(MOMENT / 32);
        if (sent == 16 && self->then_open)
            gate_open(self->then_open);
    }
    return 0;
}

static void storm_start(storm *self, pthread_t target, gate *then_open)
{
    struct sigaction without_restart = {.sa_handler = do_nothing};
    assert_ok(sigaction(SIGUSR1, &without_restart, nullptr));
    *self = (storm){.target = target, .then_open = then_open};
    helper_start(&self->helper, blow, self);
}

static void storm_stop(storm *self)
{
    latch_signal(&self->stop);
    helper_join(&self->helper);
}

#define assert_lasts_a_moment(call, result)                                                        \
    do {                                                                                           \
        int64_t start = clock_ns();                                                                \
        assert_equal(call, result);                                                                \
        assert_true(clock_ns() - start >= MOMENT);                                                 \
    } while (0)

TEST(signals_neither_shorten_nor_restart_a_timed_wait)
{
    weft_executor *pool =
        pool_with(.core_size = 1, .queue_capacity = 1,
                  .rejection = {.policy = WEFT_REJECT_BLOCK, .block_timeout = MOMENT});
    weft_completions *set = weft_completions_new();
    weft_task task = {.fn = idle_task};
    gate hold = {};
    static storm signals;
    occupy(pool, 1, &hold);
    storm_start(&signals, pthread_self(), nullptr);
    assert_lasts_a_moment(weft_invoke_all(pool, &task, 1, MOMENT, nullptr), WEFT_TIMEOUT);
    weft_future *queued = submit(pool, idle_task, nullptr), *taken = nullptr;
    assert_lasts_a_moment(weft_sleep(MOMENT), 0);
    assert_lasts_a_moment(weft_future_wait(queued, MOMENT, nullptr), WEFT_TIMEOUT);
    assert_lasts_a_moment(weft_await_idle(pool, MOMENT), WEFT_TIMEOUT);
    assert_lasts_a_moment(weft_await_termination(pool, MOMENT), WEFT_TIMEOUT);
    assert_lasts_a_moment(weft_completions_take(set, MOMENT, &taken), WEFT_TIMEOUT);
    assert_lasts_a_moment(weft_execute(pool, idle_task, nullptr), WEFT_TIMEOUT);
    storm_stop(&signals);
    gate_open(&hold);
    weft_future_release(queued);
    weft_completions_free(set);
    weft_close(pool);
}

CONTRACT(signals_do_not_end_a_join_or_a_close, !kind->in_caller)
{
    weft_executor *ex = open_kind(kind);
    static storm signals;
    gate first = {}, second = {};
    probe joined = {.gate = &first, .outcome = TASK_ERROR}, closed_on = {.gate = &second};
    weft_future *future = submit_probe(ex, &joined);
    storm_start(&signals, pthread_self(), &first);
    assert_equal(weft_future_join(future), TASK_ERROR);
    storm_stop(&signals);
    weft_future_release(future);

    execute_probe(ex, &closed_on);
    storm_start(&signals, pthread_self(), &second);
    close_kind();
    assert_equal(latch_count(&closed_on.releases), 1);
    storm_stop(&signals);
}

static int sleep_a_moment(void *)
{
    int64_t start = clock_ns();
    return weft_sleep(MOMENT) == 0 && clock_ns() - start >= MOMENT ? 0 : TASK_ERROR;
}

CONTRACT(worker_that_keeps_signals_is_not_disturbed_by_them, kind->threads)
{
    weft_executor *ex = open_kind_with(kind, .threads.keep_signals = true);
    static storm signals;
    gate hold = {};
    probe first = {};
    occupy(ex, kind->width - 1, &hold);
    assert_ok(finish(submit_probe(ex, &first)));
    storm_start(&signals, first.thread, nullptr);
    nap(MOMENT);
    assert_ok(finish(submit(ex, sleep_a_moment, nullptr)));
    storm_stop(&signals);
    gate_open(&hold);
    close_kind();
}
