/* Executors of every kind, with random settings. A standing one is unbounded and loses nothing. */
#include "stress/venue.h"

#include <errno.h>
#include <poll.h>
#include <stdlib.h>
#include <sys/eventfd.h>

#ifdef HAVE_WEFT_EVENT
#include <event2/event.h>
#include <weft/event.h>
#endif

/* ---- Callbacks. None may come after the terminated hook. */

static venue_state *while_alive(void *a_state)
{
    venue_state *state = a_state;
    require(peek(&state->terminations) == 0);
    return state;
}

static int before_execute(const weft_task *task, void *a_state)
{
    venue_state *state = while_alive(a_state);
    require(task->arg != nullptr);
    require(add(&state->running, 1) == 0 || !state->venue.ordered);
    return 0;
}

static void after_execute(const weft_task *, int, void *state)
{
    add(&while_alive(state)->running, -1);
}

static void on_shutdown(void *state)
{
    add(&while_alive(state)->shutdowns, 1);
}

static void terminated(void *state)
{
    atomic_fetch_add(&while_alive(state)->terminations, 1);
}

static void on_failure(const weft_task *task, int error, void *state)
{
    const ticket *it = task->arg;
    while_alive(state);
    require(error == TASK_FAILURE ? it->fails : error == WEFT_THREAD_DIED);
}

static weft_hooks roll_hooks(actor *self, venue_state *state)
{
    bool around = !state->venue.standing && one_in(self, 2);
    state->hooked = state->venue.hears_failures = true;
    return (weft_hooks){around ? before_execute : nullptr,
                        around ? after_execute : nullptr,
                        on_shutdown,
                        terminated,
                        on_failure,
                        state};
}

static void on_start(int, void *state)
{
    add(&while_alive(state)->threads, 1);
}

static void on_exit_thread(int, void *a_state)
{
    atomic_fetch_sub(&while_alive(a_state)->threads, 1);
}

static int create_unreliably(pthread_t *thread, const pthread_attr_t *attributes,
                             void *(*run)(void *), void *arg, void *a_state)
{
    venue_state *state = a_state;
    return add(&state->starts, 1) % 5 < 2 ? EAGAIN : pthread_create(thread, attributes, run, arg);
}

static weft_thread_factory threads_of(venue_state *state)
{
    return (weft_thread_factory){.stack_size = 1 << 20,
                                 .create = state->venue.unreliable ? create_unreliably : nullptr,
                                 .on_start = on_start,
                                 .on_exit = on_exit_thread,
                                 .ctx = state};
}

static bool push(weft_job *job, const weft_task *, void *a_state)
{
    venue_state *state = while_alive(a_state);
    if (state->tail - state->head == CUSTOM_SLOTS)
        return false;
    state->jobs[state->tail++ % CUSTOM_SLOTS] = job;
    return true;
}

static weft_job *pop(void *a_state)
{
    venue_state *state = while_alive(a_state);
    return state->head == state->tail ? nullptr : state->jobs[state->head++ % CUSTOM_SLOTS];
}

/* ---- Policies. */

static weft_reject_policy choose(weft_executor *, const weft_task *task, void *state)
{
    while_alive(state);
    return task->priority % 2 ? WEFT_REJECT_ABORT : WEFT_REJECT_BLOCK;
}

static bool suits(weft_reject_policy policy, const venue *at, const venue *fallback)
{
    if (policy == WEFT_REJECT_DISCARD || policy == WEFT_REJECT_DISCARD_OLDEST)
        return at->discards;
    if (policy == WEFT_REJECT_FORWARD)
        return at->forwards && !at->ordered && fallback->workers && fallback->hears_failures &&
               (fate_at(fallback) == MUST_RUN || at->discards);
    return policy != WEFT_REJECT_CALLER_RUNS || !at->ordered;
}

weft_rejection roll_policy(actor *self, const venue *at, const venue *fallback)
{
    weft_rejection rejection = {.block_timeout = one_in(self, 2) ? roll_delay(self) : 0,
                                .choose = one_in(self, 8) ? choose : nullptr,
                                .ctx = at->state};
    do
        rejection.policy = (weft_reject_policy)roll(self, WEFT_REJECT_FORWARD + 1);
    while (!suits(rejection.policy, at, fallback));
    rejection.fallback = rejection.policy == WEFT_REJECT_FORWARD ? fallback->ex : nullptr;
    return rejection;
}

static size_t roll_capacity(actor *self, venue *at)
{
    at->bounded = !at->standing && one_in(self, 2);
    return at->bounded ? roll_size(self, 600) + 1 : 0;
}

/* ---- Kinds. */

static weft_executor *make_pool(actor *self, venue *at, bool ordered)
{
    weft_pool_config config = {.core_size = ordered ? 1 : 2,
                               .ordered = ordered,
                               .queue_capacity = roll_capacity(self, at),
                               .custom_queue = {push, pop, at->state},
                               .threads = threads_of(at->state),
                               .hooks = roll_hooks(self, at->state)};
    if (!at->standing) {
        config.core_size = ordered ? 1 : (int)roll(self, 3);
        config.max_size = ordered ? 1 : config.core_size + (int)roll(self, 3) + !config.core_size;
        config.keep_alive = roll_delay(self);
        config.core_timeout = one_in(self, 2);
        config.grow_first = one_in(self, 3);
        config.queue = (weft_queue_kind)roll(self, WEFT_QUEUE_CUSTOM + 1);
    }
    if (config.queue == WEFT_QUEUE_ARRAY && !at->bounded)
        config.queue = WEFT_QUEUE_LINKED;
    if (config.queue == WEFT_QUEUE_SYNCHRONOUS)
        config.queue_capacity = 0;
    at->bounded |= config.queue == WEFT_QUEUE_SYNCHRONOUS || config.queue == WEFT_QUEUE_CUSTOM;
    at->by_priority = config.queue == WEFT_QUEUE_PRIORITY;
    at->ordered = ordered;
    at->resizable = !ordered;
    at->workers = true;
    return weft_pool_new(&config);
}

static weft_executor *make_serial(actor *self, venue *at, const venue *target)
{
    weft_executor *serial = weft_serial_new(target->ex);
    weft_limits limits;
    require(weft_get_limits(serial, &limits) == 0);
    /* A thread of the target's that blocked for room might be the one needed to make it. */
    limits.queue_capacity = target->standing ? roll_capacity(self, at) : 0;
    require(weft_set_limits(serial, &limits) == 0);
    at->ordered = true;
    at->hears_failures = target->hears_failures;
    at->discards |= fate_at(target) != MUST_RUN;
    return serial;
}

static weft_executor *make_scheduled(actor *self, venue *at)
{
    weft_scheduled_config config = {.core_size = at->standing ? 2 : (int)roll(self, 3) + 1,
                                    .queue_capacity = roll_capacity(self, at),
                                    .cancel_delayed_on_shutdown = one_in(self, 2),
                                    .keep_periodic_on_shutdown = one_in(self, 2),
                                    .threads = threads_of(at->state),
                                    .hooks = roll_hooks(self, at->state)};
    at->ordered = config.core_size == 1;
    at->resizable = !at->ordered;
    at->timers = at->workers = true;
    return weft_scheduled_new(&config);
}

static weft_executor *make_fork_join(actor *self, venue *at)
{
    at->resizable = at->workers = true;
    return weft_forkjoin_new(&(weft_forkjoin_config){.parallelism = (int)roll(self, 3) + 1,
                                                     .max_spares = (int)roll(self, 3),
                                                     .fifo = one_in(self, 2),
                                                     .queue_capacity = roll_capacity(self, at),
                                                     .threads = threads_of(at->state),
                                                     .hooks = roll_hooks(self, at->state)});
}

static void *drive(void *a_state)
{
    venue_state *state = a_state;
    weft_executor *loop = state->venue.ex;
    struct pollfd watched[] = {{.fd = weft_loop_fd(loop), .events = POLLIN},
                               {.fd = state->closing_fd, .events = POLLIN}};
    while (poll(watched, COUNT_OF(watched), -1) > 0 && !watched[1].revents)
        weft_loop_run(loop);
    eventfd_read(state->closing_fd, &(eventfd_t){});
    weft_close(loop);
    return nullptr;
}

static weft_executor *make_loop(actor *self, venue *at)
{
    at->ordered = at->timers = true;
    at->state->drive = drive;
    return weft_loop_new(&(weft_loop_config){.hooks = roll_hooks(self, at->state)});
}

#ifdef HAVE_WEFT_EVENT
static void close_attached(evutil_socket_t fd, short, void *loop)
{
    eventfd_read(fd, &(eventfd_t){});
    weft_close(loop);
}

static void *dispatch(void *a_state)
{
    venue_state *state = a_state;
    weft_executor *loop = state->venue.ex;
    struct event_base *base = weft_event_base(loop);
    require(event_base_once(base, state->closing_fd, EV_READ, close_attached, loop, nullptr) == 0);
    require(event_base_dispatch(base) == 1); /* nothing is left registered */
    event_base_free(base);
    return nullptr;
}

static weft_executor *make_event_loop(actor *self, venue *at)
{
    at->ordered = at->timers = true;
    if (one_in(self, 2))
        return weft_event_loop_new(nullptr);
    at->state->drive = dispatch;
    return weft_event_attach(event_base_new(),
                             &(weft_loop_config){.hooks = roll_hooks(self, at->state)});
}
#endif

static weft_executor *make_from_factory(actor *self, venue *at)
{
    weft_thread_factory threads = threads_of(at->state);
    at->workers = true;
    switch (roll(self, 6)) {
    case 0:
        return weft_executors_fixed(3, &threads);
    case 1:
        at->ordered = true;
        return weft_executors_single(&threads);
    case 2:
        at->timers = true;
        return weft_executors_scheduled(2, &threads);
    case 3:
        return weft_executors_work_stealing(2, &threads);
    case 4:
        at->bounded = true; /* if a thread fails to start */
        return weft_executors_cached(&threads);
    default:
        at->bounded = true;
        weft_hooks hooks = roll_hooks(self, at->state);
        return weft_executors_from_spec("cached max=8 keep-alive=1ms", &threads, &hooks);
    }
}

static weft_executor *make(actor *self, venue *at, venue_kind kind, const venue *other)
{
    switch (kind) {
    case POOL:
    case SINGLE:
        return make_pool(self, at, kind == SINGLE);
    case SERIAL:
        return make_serial(self, at, other);
    case SCHEDULED:
        return make_scheduled(self, at);
    case FORK_JOIN:
        return make_fork_join(self, at);
    case LOOP:
        return make_loop(self, at);
    case FROM_FACTORY:
        return make_from_factory(self, at);
#ifdef HAVE_WEFT_EVENT
    case EVENT_LOOP:
        return make_event_loop(self, at);
#endif
    default:
        return weft_direct_new();
    }
}

venue_state *make_venue(actor *self, venue_kind kind, bool standing, const venue *other)
{
    venue_state *state = calloc(1, sizeof *state);
    require(state != nullptr);
    state->visitors = 1;
    venue *at = &state->venue;
    *at = (venue){.standing = standing,
                  .discards = !standing && one_in(self, 3),
                  .forwards = !standing && one_in(self, 3),
                  .unreliable = !standing && one_in(self, 4),
                  .stoppable = !standing && one_in(self, 2),
                  .state = state};
    at->ex = make(self, at, kind, other);
    require(at->ex != nullptr);
    if (at->bounded) {
        weft_rejection rejection = roll_policy(self, at, other);
        require(weft_set_rejection(at->ex, &rejection) == 0);
    }
    if (state->drive) {
        state->closing_fd = eventfd(0, EFD_CLOEXEC);
        require(pthread_create(&state->driver, nullptr, state->drive, state) == 0);
    }
    return state;
}
