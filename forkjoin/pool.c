#include "forkjoin/pool.h"

#include <assert.h>

#include "executor/pool.h"
#include "forkjoin/crowding.h"

static_assert(offsetof(weft__forkjoin, outside) == offsetof(weft__pool, fifo), "it has an inlet");

enum { DEFAULT_SPARES = 256, FIRST_SEATS = 2 };

constexpr weft_ns KEEP_ALIVE = 60 * WEFT_SECOND;

WEFT__THREAD_LOCAL weft__membership weft__member;

WEFT__AFTER_FORK(forget_my_pool)
{
    weft__member = (weft__membership){};
}

/* The calling thread's seat, if it is a worker of this pool. */
static weft__seat *own_seat(const weft__forkjoin *self)
{
    return weft__member.pool == self ? weft__member.seat : nullptr;
}

/* ---- The work source. */

static int offer(weft_executor *ex, const weft__job *job)
{
    weft__forkjoin *self = weft__forkjoin_of(ex);
    weft__seat *seat = weft__is_chore(job) ? nullptr : own_seat(self);
    return seat ? weft__deque_push(&seat->tasks, &self->crew, job, &self->sign)
                : weft__fifo_offer(&self->outside, &self->crew, job);
}

static bool drain(weft_executor *ex, weft__job *job)
{
    weft__forkjoin *self = weft__forkjoin_of(ex);
    bool found = weft__fifo_drain(&self->outside, job);
    for (weft__seat *seat = weft__first_seat(self->team); seat && !found;
         seat = weft__next_seat(seat))
        found = weft__deque_take(&seat->tasks, true, job);
    return found;
}

/* A job in another worker's deque is left there, to be thrown away when it is taken. */
static bool withdraw(weft_executor *ex, weft_future *future, weft__job *job)
{
    weft__forkjoin *self = weft__forkjoin_of(ex);
    if (!future->marked)
        return weft__fifo_withdraw(&self->outside, future, job);
    weft__seat *seat = own_seat(self);
    if (!seat || !weft__deque_withdraw(&seat->tasks, future, job))
        return false;
    weft__future_let_go(future, WEFT__PIN);
    return true;
}

static bool evict(weft_executor *ex, weft__job *job)
{
    return weft__fifo_evict(&weft__forkjoin_of(ex)->outside, job);
}

static int resize(weft_executor *ex, size_t capacity)
{
    return weft__fifo_resize(&weft__forkjoin_of(ex)->outside, capacity, false);
}

static void read_counts(weft_executor *ex, weft__reading *reading)
{
    weft__forkjoin *self = weft__forkjoin_of(ex);
    reading->accepted = weft__load(&self->outside.pushed.tasks, relaxed);
    reading->capacity = weft__load(&self->outside.capacity, relaxed);
    if (!self->team) /* it is still being made */
        return;
    reading->steals = weft__load(&self->team->steals, relaxed);
    for (const weft__seat *seat = weft__load(&self->team->newest, acquire); seat;
         seat = seat->older)
        reading->accepted += weft__load(&seat->tasks.accepted, acquire);
}

static void worker_start(weft__worker *worker)
{
    weft__member.pool = weft__forkjoin_of(&worker->crew->executor);
    weft__member.seat = weft__sit_down(weft__member.pool->team);
    weft__begin_searching();
    if (weft__member.seat)
        weft__serve(weft__member.seat, nullptr);
}

/* What is left in its deque is stolen, or goes to the seat's next worker. */
static void worker_exit(weft__worker *)
{
    weft__stop_blocking();
    weft__end_searching();
    if (weft__member.seat)
        weft__stand_up(weft__member.seat);
    weft__member.seat = nullptr;
    weft__member.pool = nullptr;
}

/* A task that waits for another task of this pool cannot help it, so a spare does. */
static void worker_blocks(weft__worker *, bool blocked)
{
    if (blocked)
        weft_blocking_begin();
    else
        weft_blocking_end();
}

static void destroy(weft_executor *ex)
{
    weft__fifo_destroy(&weft__forkjoin_of(ex)->outside);
}

static const weft__kind forkjoin_kind = {
    .name = "fork-join",
    .fifo_offset = offsetof(weft__forkjoin, outside),
    .offer = offer,
    .due = weft__forkjoin_due,
    .take = weft__forkjoin_take,
    .work = weft__forkjoin_work,
    .drain = drain,
    .read = read_counts,
    .withdraw = withdraw,
    .evict = evict,
    .resize = resize,
    .worker_start = worker_start,
    .worker_exit = worker_exit,
    .worker_blocks = worker_blocks,
    .destroy = destroy,
    .lingers = true,
};

/* ---- Making one. */

static int check_config(const weft_forkjoin_config *config)
{
    if (config->parallelism < 0 || config->parallelism > WEFT__MOST_THREADS)
        return weft_set_error(WEFT_INVALID, "parallelism is %d; it must be from 1 to %d",
                              config->parallelism, WEFT__MOST_THREADS);
    if (config->max_spares < 0)
        return weft_set_error(WEFT_INVALID, "max_spares is %d; it must not be negative",
                              config->max_spares);
    return 0;
}

static int set_up(weft__forkjoin *self, const weft_forkjoin_config *config)
{
    int spares = config->max_spares ? config->max_spares : DEFAULT_SPARES;
    self->max_spares = spares < WEFT__MOST_THREADS ? spares : WEFT__MOST_THREADS;
    self->fifo = config->fifo;
    int error = resize(&self->crew.executor, config->queue_capacity);
    if (error)
        return error;
    self->team = weft__team_of(&self->crew.executor);
    if (!self->team)
        return weft__refuse_memory("an executor");
    self->team->crew = &self->crew;
    /* A thread's first allocation can take as long as starting it did. */
    for (int i = 0; i < FIRST_SEATS && i < self->crew.limits.core_size; i++)
        weft__set_out_seat(self->team);
    return 0;
}

weft_executor *weft_forkjoin_new(const weft_forkjoin_config *config)
{
    static const weft_forkjoin_config defaults;
    config = config ? config : &defaults;
    if (check_config(config))
        return nullptr;
    int size = config->parallelism ? config->parallelism : weft_cpu_count();
    weft__crew *crew = weft__crew_new(&(weft__crew_config){
        .kind = &forkjoin_kind,
        .size = sizeof(weft__forkjoin),
        .flags = WEFT__INLET,
        .name = config->name,
        .limits =
            {.core_size = size, .max_size = size, .keep_alive = KEEP_ALIVE, .core_timeout = true},
        .threads = &config->threads,
        .rejection = &config->rejection,
        .hooks = &config->hooks,
    });
    if (!crew)
        return nullptr;
    if (set_up(weft__forkjoin_of(&crew->executor), config) == 0)
        return &crew->executor;
    weft__discard(&crew->executor);
    return nullptr;
}
