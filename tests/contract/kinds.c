#include "contract/kinds.h"

#include <poll.h>
#include <sys/eventfd.h>
#include <unistd.h>

#ifdef HAVE_WEFT_EVENT
#include <weft/event.h>
#endif

typedef struct {
    const executor_kind *kind;
    weft_executor *ex;
    atomic_bool closed;
    weft_executor *target; /* of a serial executor */
    helper driver;         /* of a loop */
    latch stop;            /* tells it to close the loop */
    int wake_driver;       /* an eventfd that wakes it to look */
    helper caller;         /* of start_on_kind */
    submission call;
} subject;

static subject opened;

static weft_executor *open_pool(weft_pool_config config, const kind_options *options)
{
    config.hooks = options->hooks;
    config.threads = options->threads;
    config.rejection = options->rejection;
    return weft_pool_new(&config);
}

static weft_executor *open_fixed(const kind_options *options)
{
    weft_pool_config config = {.core_size = 2, .queue_capacity = options->capacity};
    return open_pool(config, options);
}

static weft_executor *open_single(const kind_options *options)
{
    weft_pool_config config = {.ordered = true, .queue_capacity = options->capacity};
    return open_pool(config, options);
}

static weft_executor *open_cached(const kind_options *options)
{
    weft_pool_config config = {.max_size = 32767, .queue = WEFT_QUEUE_SYNCHRONOUS};
    return open_pool(config, options);
}

static weft_executor *open_array(const kind_options *options)
{
    weft_pool_config config = {.core_size = 2,
                               .queue = WEFT_QUEUE_ARRAY,
                               .queue_capacity =
                                   options->capacity ? options->capacity : MAX_BACKLOG};
    return open_pool(config, options);
}

static weft_executor *open_priority(const kind_options *options)
{
    weft_pool_config config = {
        .core_size = 2, .queue = WEFT_QUEUE_PRIORITY, .queue_capacity = options->capacity};
    return open_pool(config, options);
}

static weft_executor *open_custom(const kind_options *options)
{
    static job_ring ring;
    ring.capacity = options->capacity;
    ring.head = ring.tail = 0;
    weft_pool_config config = {
        .core_size = 2, .queue = WEFT_QUEUE_CUSTOM, .custom_queue = queue_of(&ring)};
    return open_pool(config, options);
}

static weft_executor *open_serial(const kind_options *options)
{
    opened.target = pool_with(.core_size = 2);
    weft_executor *serial = weft_serial_new(opened.target);
    if (serial && options->capacity) {
        set_capacity(serial, options->capacity);
        assert_ok(weft_set_rejection(serial, &options->rejection));
    }
    return serial;
}

static weft_executor *open_direct(const kind_options *)
{
    return weft_direct_new();
}

static weft_executor *open_scheduler(int core_size, const kind_options *options)
{
    return weft_scheduled_new(&(weft_scheduled_config){.core_size = core_size,
                                                       .queue_capacity = options->capacity,
                                                       .threads = options->threads,
                                                       .rejection = options->rejection,
                                                       .hooks = options->hooks});
}

static weft_executor *open_scheduled(const kind_options *options)
{
    return open_scheduler(2, options);
}

static weft_executor *open_single_scheduled(const kind_options *options)
{
    return open_scheduler(1, options);
}

static weft_executor *open_loop(const kind_options *options)
{
    return weft_loop_new(&(weft_loop_config){.hooks = options->hooks});
}

static int drive_loop(void *loop)
{
    struct pollfd watched[] = {{.fd = weft_loop_fd(loop), .events = POLLIN},
                               {.fd = opened.wake_driver, .events = POLLIN}};
    while (!opened.closed) {
        if (poll(watched, COUNT_OF(watched), -1) <= 0)
            continue;
        if (latch_count(&opened.stop) > 0)
            close_kind_from_callback();
        else
            weft_loop_run(loop);
    }
    return 0;
}

#ifdef HAVE_WEFT_EVENT
static weft_executor *open_event_loop(const kind_options *options)
{
    return weft_event_loop_new(&options->threads);
}
#endif

static weft_executor *open_forkjoin(const kind_options *options)
{
    return weft_forkjoin_new(&(weft_forkjoin_config){.parallelism = 2,
                                                     .queue_capacity = options->capacity,
                                                     .threads = options->threads,
                                                     .rejection = options->rejection,
                                                     .hooks = options->hooks});
}

static weft_executor *open_work_stealing(const kind_options *options)
{
    return weft_executors_work_stealing(2, &options->threads);
}

#define FULL_POOL .queues = true, .bounded = true, .hooks = true, .threads = true
#define ONE_BY_ONE .width = 1, .queues = true, .ordered = true

const executor_kind kinds[] = {
    {"fixed", open_fixed, .width = 2, FULL_POOL},
    {"single", open_single, .width = 1, .ordered = true, FULL_POOL},
    {"cached", open_cached, .width = MAX_WIDTH, .hooks = true, .threads = true},
    {"array", open_array, .width = 2, FULL_POOL},
    {"priority", open_priority, .width = 2, .by_priority = true, FULL_POOL},
    {"custom", open_custom, .width = 2, .keeps_dead = true, FULL_POOL},
    {"serial", open_serial, ONE_BY_ONE, .bounded = true},
    {"direct", open_direct, .width = 1, .in_caller = true},
    {"scheduled", open_scheduled, .width = 2, FULL_POOL},
    {"single-scheduled", open_single_scheduled, .width = 1, .ordered = true, FULL_POOL},
    {"loop", open_loop, ONE_BY_ONE, .hooks = true, .driven = true},
#ifdef HAVE_WEFT_EVENT
    {"event-loop", open_event_loop, ONE_BY_ONE, .threads = true},
#endif
    {"fork-join", open_forkjoin, .width = 2, FULL_POOL},
    {"work-stealing", open_work_stealing, .width = 2, .queues = true, .threads = true},
    {.name = nullptr},
};

weft_executor *open_kind_as(const executor_kind *kind, kind_options options)
{
    opened = (subject){.kind = kind};
    opened.ex = kind->open(&options);
    if (!opened.ex)
        fail_msg("%s", weft_last_error());
    if (kind->driven) {
        opened.wake_driver = eventfd(0, EFD_CLOEXEC);
        helper_start(&opened.driver, drive_loop, opened.ex);
    }
    return opened.ex;
}

weft_executor *open_kind(const executor_kind *kind)
{
    return open_kind_with(kind, .capacity = 0);
}

void close_kind_from_callback(void)
{
    if (!atomic_exchange(&opened.closed, true))
        weft_close(opened.ex);
}

void detach_kind(void)
{
    opened.closed = true;
    weft_detach(opened.ex);
}

void close_kind(void)
{
    if (opened.caller.fn)
        assert_ok(helper_join(&opened.caller));
    if (opened.kind->driven) {
        latch_signal(&opened.stop);
        assert_ok(eventfd_write(opened.wake_driver, 1));
        helper_join(&opened.driver);
        close(opened.wake_driver);
    }
    close_kind_from_callback();
    weft_close(opened.target);
}

weft_future *start_on_kind(probe *task)
{
    if (!opened.kind->in_caller)
        return start_probe(opened.ex, task);
    opened.call = (submission){.ex = opened.ex, .task = task_of(task)};
    helper_start(&opened.caller, submitting_task, &opened.call);
    assert_true(latch_await(&task->runs, 1));
    return opened.call.future;
}
