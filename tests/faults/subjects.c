/* The executors that scenarios are played on. Opening one is part of the trial. */
#include "faults/trial.h"

#include <poll.h>
#include <unistd.h>

#ifdef HAVE_WEFT_EVENT
#include <weft/event.h>
#endif

const weft_thread_factory small_threads = {.stack_size = 256 << 10};

static weft_executor *subject, *target;
static pthread_t driver;
static bool is_driven;

static weft_executor *open_fixed(void)
{
    return weft_executors_fixed(2, &small_threads);
}

static weft_executor *open_single(void)
{
    return weft_executors_single(&small_threads);
}

static weft_executor *open_cached(void)
{
    return weft_executors_cached(&small_threads);
}

static weft_executor *open_array(void)
{
    return weft_pool_new(&(weft_pool_config){.max_size = 2,
                                             .grow_first = true,
                                             .queue = WEFT_QUEUE_ARRAY,
                                             .queue_capacity = 400,
                                             .threads = small_threads});
}

static weft_executor *open_priority(void)
{
    return weft_executors_from_spec("pool name=p core=2 queue=priority", &small_threads, nullptr);
}

static weft_executor *open_custom(void)
{
    static job_ring ring;
    return weft_pool_new(&(weft_pool_config){.core_size = 2,
                                             .queue = WEFT_QUEUE_CUSTOM,
                                             .custom_queue = queue_of(&ring),
                                             .threads = small_threads});
}

static weft_executor *open_serial(void)
{
    target = open_fixed();
    return target ? weft_serial_new(target) : nullptr;
}

static weft_executor *open_scheduled(void)
{
    return weft_executors_scheduled(2, &small_threads);
}

static weft_executor *open_single_scheduled(void)
{
    return weft_scheduled_new(&(weft_scheduled_config){.threads = small_threads});
}

static weft_executor *open_loop(void)
{
    return weft_loop_new(nullptr);
}

#ifdef HAVE_WEFT_EVENT
static weft_executor *open_event_loop(void)
{
    return weft_event_loop_new(&small_threads);
}
#endif

static weft_executor *open_work_stealing(void)
{
    return weft_executors_work_stealing(2, &small_threads);
}

static weft_executor *open_fork_join(void)
{
    return weft_forkjoin_new(&(weft_forkjoin_config){.parallelism = 1, .threads = small_threads});
}

#define POOL .bounded = true, .workers = true

const trial_kind trial_kinds[] = {
    {"fixed", open_fixed, .width = 2, POOL},
    {"single", open_single, .width = 1, .ordered = true, POOL},
    {"cached", open_cached, .workers = true},
    {"array", open_array, .width = 2, POOL},
    {"priority", open_priority, .width = 2, POOL},
    {"custom", open_custom, .width = 2, POOL},
    {"serial", open_serial, .width = 1, .ordered = true, .bounded = true},
    {"direct", weft_direct_new, .width = 0},
    {"scheduled", open_scheduled, .width = 2, .timers = true, POOL},
    {"single-scheduled", open_single_scheduled, .width = 1, .ordered = true, .timers = true, POOL},
    {"loop", open_loop, .width = 1, .ordered = true, .timers = true, .driven = true},
#ifdef HAVE_WEFT_EVENT
    {"event-loop", open_event_loop, .width = 1, .ordered = true, .timers = true},
#endif
    {"work-stealing", open_work_stealing, .width = 2, POOL},
    {"fork-join", open_fork_join, .width = 1, POOL},
    {.name = nullptr},
};

/* ---- A loop's driver, which sleeps on the loop's descriptor until it is told to close it. */

static int stop_driving[2];

static void *drive(void *loop)
{
    struct pollfd watched[] = {{.fd = weft_loop_fd(loop), .events = POLLIN},
                               {.fd = stop_driving[0], .events = POLLIN}};
    while (poll(watched, COUNT_OF(watched), -1) > 0 && !watched[1].revents)
        weft_loop_run(loop);
    require(read(stop_driving[0], &(char){}, 1) == 1);
    weft_close(loop);
    return nullptr;
}

weft_executor *open_subject(const trial_kind *kind)
{
    target = nullptr;
    is_driven = made(subject = kind->open()) && kind->driven;
    if (is_driven && !made(weft_loop_fd(subject) >= 0)) {
        is_driven = false;
        return nullptr;
    }
    if (is_driven) {
        require(pipe(stop_driving) == 0);
        driver = start_own_thread(drive, subject);
    }
    return subject;
}

void close_subject(void)
{
    if (is_driven) {
        require(write(stop_driving[1], "", 1) == 1);
        join_own_thread(driver);
        close(stop_driving[1]);
        close(stop_driving[0]);
    } else {
        weft_close(subject);
    }
    weft_close(target);
}
