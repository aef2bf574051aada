/* The fork-join pool: a work source made of the seats of a team and one queue for outside tasks.
 *
 * A worker looks in its own deque, then in that queue, then at the other seats. Every so often it
 * looks elsewhere first, so that tasks which keep submitting more cannot starve the rest. */
#include "executor/crew/work.h"
#include "executor/queue/flow.h"
#include "forkjoin/team.h"

enum {
    DEFAULT_SPARES = 256,
    FIRST_SEATS = 2,
    TURNS_IN_ROUND = 61, /* prime, so that it falls in with no rhythm of the tasks */
};

#define KEEP_ALIVE (60 * WEFT_SECOND)
/* Between steals that are only for fairness. Each costs as much as dozens of tiny tasks. */
#define FAIRNESS_PERIOD (100 * WEFT_MICROSECOND)

typedef struct {
    weft__crew crew;
    weft__team *team;
    bool fifo;
    int max_spares;
    alignas(WEFT__CACHE_LINE) weft__fifo outside;
} pool;

/* What a worker keeps to itself. */
static WEFT__THREAD_LOCAL struct {
    pool *pool;       /* NULL on any other thread */
    weft__seat *seat; /* NULL if memory ran out */
    weft_ns next_fair_steal;
    uint8_t turns_left; /* in this round */
    uint8_t round;
    uint8_t fleeting; /* offers in a row that it was too late for */
    bool has_spare;
    bool engaged;            /* is counted in its team's */
    unsigned blocking;       /* how deep it is in weft_blocking_begin */
    weft__guest_call *helps; /* that of the offer that it has just stolen */
} me;

WEFT__AFTER_FORK(forget_my_pool)
{
    memset(&me, 0, sizeof me);
}

static pool *pool_of(weft_executor *ex)
{
    return weft__container(ex, pool, crew.executor);
}

/* The calling thread's seat, if it is a worker of this pool. */
static weft__seat *own_seat(const pool *self)
{
    return me.pool == self ? me.seat : NULL;
}

/* ---- Spares. */

static weft_ns due(weft_executor *ex);

static void call_another(pool *self)
{
    if (weft__needs_worker(&self->crew, WEFT__NOW))
        weft__summon(&self->crew, due(&self->crew.executor));
}

static void add_spare(pool *self)
{
    int spares = weft__load(&self->team->spares, relaxed);
    do {
        if (spares >= self->max_spares)
            return;
    } while (!weft__compare_exchange(&self->team->spares, &spares, spares + 1, acq_rel));
    me.has_spare = true;
    weft__add_spares(&self->crew, 1);
    call_another(self);
}

static void stop_blocking(pool *self)
{
    me.blocking = 0;
    if (!me.has_spare)
        return;
    me.has_spare = false;
    weft__add_spares(&self->crew, -1);
    weft__fetch_sub(&self->team->spares, 1, release);
}

weft__team *weft__my_pools_team(void)
{
    return me.pool && weft__self.frame ? me.pool->team : NULL;
}

void weft_blocking_begin(void)
{
    pool *self = me.pool;
    if (self && me.blocking++ == 0)
        add_spare(self);
}

void weft_blocking_end(void)
{
    pool *self = me.pool;
    if (self && me.blocking > 0 && --me.blocking == 0)
        stop_blocking(self);
}

/* ---- Stealing. */

static void run_stolen(void *offer)
{
    me.engaged = false;
    weft__run_as_helper(me.pool->team, offer, me.helps);
}

static const weft__chore stolen_chore = {.run = run_stolen}; /* never queued, so never dropped */

static weft_ns seat_due(const weft__seat *seat, weft_ns ignored_until, int busy)
{
    weft_ns due = weft__offers_due(seat, busy);
    return due > ignored_until ? due : ignored_until;
}

static void ignore(weft__seat *seat)
{
    weft__store(&seat->ignored_era, weft__load(&seat->era, relaxed), relaxed);
    weft__store(&seat->ignored_until, weft__deadline(WEFT__LOOK_AWAY), seq_cst);
}

/* A seat whose offers are all fleeting is ignored for a while: its forks wake nobody, and instead
 * it counts as a job that is due later. That goes on until an offer lasts, or no more are made. */
static weft__offer *steal_offer(weft__seat *seat)
{
    weft_ns ignored_until = weft__load(&seat->ignored_until, seq_cst);
    if (ignored_until == WEFT__NOW && weft__offers_at(seat) == 0)
        return NULL;
    if (!weft__has_passed(seat_due(seat, ignored_until, weft__busy_workers(seat->team) - 1)))
        return NULL;
    bool fleeting = false;
    weft__offer *offer = weft__rob(seat, NULL, &fleeting);
    if (ignored_until != WEFT__NOW) {
        if (offer || weft__load(&seat->era, relaxed) == weft__load(&seat->ignored_era, relaxed))
            weft__store(&seat->ignored_until, WEFT__NOW, seq_cst);
        else
            ignore(seat);
    } else if (fleeting && ++me.fleeting == WEFT__MOST_FLEETING) {
        me.fleeting = 0;
        ignore(seat);
    }
    return offer;
}

static bool steal_from(weft__seat *seat, weft__job *job)
{
    weft__offer *offer = steal_offer(seat);
    if (!offer)
        return seat != me.seat && weft__deque_take(&seat->tasks, true, job);
    me.fleeting = 0;
    me.helps = weft__enlist_as_helper(seat);
    *job = weft__chore_job(&stolen_chore, offer);
    return true;
}

/* Each thief starts after its own seat, so that they do not all crowd one victim. */
static bool steal(pool *self, weft__job *job)
{
    const weft__seat *own = me.seat;
    weft__team *team = self->team;
    weft__seat *start = own && own->next ? own->next : weft__first_seat(team);
    for (weft__seat *seat = start; seat; seat = weft__next_seat(seat, start, team)) {
        if (steal_from(seat, job)) {
            weft__fetch_add(&team->steals, 1, relaxed);
            return true;
        }
    }
    return false;
}

/* ---- The work source. */

static int offer(weft_executor *ex, const weft__job *job)
{
    pool *self = pool_of(ex);
    weft__seat *seat = weft__is_chore(job) ? NULL : own_seat(self);
    return seat ? weft__deque_push(&seat->tasks, &self->crew, job)
                : weft__fifo_offer(&self->outside, &self->crew, job);
}

static weft_ns due(weft_executor *ex)
{
    pool *self = pool_of(ex);
    if (!weft__fifo_is_empty(&self->outside))
        return WEFT__NOW;
    bool stopped = weft__flags_of(ex) & WEFT__STOPPED; /* offers are then left to their makers */
    weft_ns earliest = WEFT_FOREVER;
    for (weft__seat *seat = weft__first_seat(self->team); seat; seat = seat->next) {
        if (weft__deque_may_hold_jobs(&seat->tasks))
            return WEFT__NOW;
        weft_ns ignored_until = weft__load(&seat->ignored_until, seq_cst);
        if (stopped || (ignored_until == WEFT__NOW && weft__offers_at(seat) == 0))
            continue;
        weft_ns from = seat_due(seat, ignored_until, weft__busy_workers(self->team));
        earliest = from < earliest ? from : earliest;
    }
    return earliest;
}

__attribute__((always_inline)) static inline bool take_nearby(pool *self, weft__worker *worker,
                                                              weft__job *job)
{
    if (me.seat && (self->fifo ? weft__deque_take(&me.seat->tasks, true, job)
                               : weft__deque_take(&me.seat->tasks, false, job)))
        return true;
    return weft__fifo_take(&self->outside, worker, job);
}

/* Whether this worker would search on a CPU that a call from outside needs. */
static bool is_in_the_way(const weft__team *team)
{
    uint64_t census = weft__load(&team->crew->census, seq_cst);
    int others = weft__busy_workers(team) + weft__searching(census) - 1;
    for (const weft__seat *seat = weft__first_seat(team); seat; seat = seat->next)
        if (!weft__has_passed(weft__offers_due(seat, others)))
            return true;
    return false;
}

static void set_engaged(pool *self, bool engaged)
{
    if (me.engaged != engaged)
        weft__fetch_add(&self->team->engaged, engaged ? 1 : UINT32_MAX, seq_cst);
    me.engaged = engaged;
}

static bool take_in_turn(pool *self, weft__worker *worker, weft__job *job)
{
    if (me.turns_left-- > 0)
        return take_nearby(self, worker, job) || steal(self, job);
    me.turns_left = TURNS_IN_ROUND;
    if (++me.round % 2 == 0 && weft__has_passed(me.next_fair_steal)) {
        me.next_fair_steal = weft__deadline(FAIRNESS_PERIOD);
        return steal(self, job) || take_nearby(self, worker, job);
    }
    return weft__fifo_pop(&self->outside, job) || take_nearby(self, worker, job) ||
           steal(self, job);
}

/* Ends a look for a job that may have gone beyond the worker's own deque and the outside queue. */
static bool end_look(pool *self, weft__worker *worker, bool found)
{
    set_engaged(self, found);
    if (found)
        call_another(self); /* for what it has seen and left, or has begun to ignore */
    else
        worker->keeps_time = is_in_the_way(self->team); /* it then sleeps without a search */
    return found;
}

static bool take(weft__worker *worker, weft__job *job)
{
    pool *self = me.pool;
    if (me.blocking > 0) /* its last task left out weft_blocking_end */
        stop_blocking(self);
    return end_look(self, worker, take_in_turn(self, worker, job));
}

/* The same, made short for a worker that has just run a task. */
__attribute__((always_inline)) static inline bool take_next(weft__worker *worker, weft__job *job)
{
    if (weft__unlikely(me.turns_left == 0 || !me.engaged || me.blocking > 0))
        return take(worker, job);
    me.turns_left--;
    return weft__likely(take_nearby(me.pool, worker, job)) ||
           end_look(me.pool, worker, steal(me.pool, job));
}

static void work(weft__worker *worker)
{
    weft__work(worker, take_next);
}

static bool drain(weft_executor *ex, weft__job *job)
{
    pool *self = pool_of(ex);
    bool found = weft__fifo_drain(&self->outside, job);
    for (weft__seat *seat = weft__first_seat(self->team); seat && !found; seat = seat->next)
        found = weft__deque_take(&seat->tasks, true, job);
    return found;
}

/* A job in another worker's deque is left there, to be thrown away when it is taken. */
static bool withdraw(weft_executor *ex, weft_future *future, weft__job *job)
{
    pool *self = pool_of(ex);
    if (!future->marked)
        return weft__fifo_withdraw(&self->outside, future, job);
    weft__seat *seat = own_seat(self);
    if (!seat || !weft__deque_withdraw(&seat->tasks, future, job))
        return false;
    weft__future_let_go(future, WEFT__PIN);
    return true;
}

static weft__mutex *try_drop(weft_executor *ex, weft_future *future)
{
    return future->marked ? NULL : weft__fifo_try_drop(&pool_of(ex)->outside, ex, future);
}

static bool evict(weft_executor *ex, weft__job *job)
{
    return weft__fifo_evict(&pool_of(ex)->outside, job);
}

static bool drop_oldest_call(weft_executor *ex)
{
    return weft__fifo_drop_oldest_call(&pool_of(ex)->outside, ex);
}

static int resize(weft_executor *ex, size_t capacity)
{
    return weft__fifo_resize(&pool_of(ex)->outside, capacity, false);
}

static void read_counts(weft_executor *ex, weft__reading *reading)
{
    pool *self = pool_of(ex);
    reading->accepted = weft__load(&self->outside.pushed.tasks, relaxed);
    reading->capacity = weft__load(&self->outside.capacity, relaxed);
    if (!self->team) /* it is still being made */
        return;
    reading->steals = weft__load(&self->team->steals, relaxed);
    for (const weft__seat *seat = weft__first_seat(self->team); seat; seat = seat->next)
        reading->accepted += weft__load(&seat->tasks.accepted, acquire);
}

static void worker_start(weft__worker *worker)
{
    me.pool = pool_of(&worker->crew->executor);
    me.seat = weft__sit_down(me.pool->team);
    me.turns_left = TURNS_IN_ROUND;
    if (me.seat)
        weft__serve(me.seat, NULL);
}

/* What is left in its deque is stolen, or goes to the seat's next worker. */
static void worker_exit(weft__worker *worker)
{
    (void)worker;
    stop_blocking(me.pool);
    set_engaged(me.pool, false);
    if (me.seat)
        weft__stand_up(me.seat);
    me.seat = NULL;
    me.pool = NULL;
}

/* A task that waits for another task of this pool cannot help it, so a spare does. */
static void worker_blocks(weft__worker *worker, bool blocked)
{
    (void)worker;
    if (blocked)
        weft_blocking_begin();
    else
        weft_blocking_end();
}

static void destroy(weft_executor *ex)
{
    weft__fifo_destroy(&pool_of(ex)->outside);
}

static const weft__kind forkjoin_kind = {
    .name = "fork-join",
    .offer = offer,
    .due = due,
    .take = take,
    .work = work,
    .drain = drain,
    .read = read_counts,
    .withdraw = withdraw,
    .try_drop = try_drop,
    .evict = evict,
    .drop_oldest_call = drop_oldest_call,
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

static int set_up(pool *self, const weft_forkjoin_config *config)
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
        return NULL;
    int size = config->parallelism ? config->parallelism : weft_cpu_count();
    weft__crew *crew = weft__crew_new(&(weft__crew_config){
        .kind = &forkjoin_kind,
        .size = sizeof(pool),
        .name = config->name,
        .limits =
            {.core_size = size, .max_size = size, .keep_alive = KEEP_ALIVE, .core_timeout = true},
        .threads = &config->threads,
        .rejection = &config->rejection,
        .hooks = &config->hooks,
    });
    if (!crew)
        return NULL;
    if (set_up(pool_of(&crew->executor), config) == 0)
        return &crew->executor;
    weft__discard(&crew->executor);
    return NULL;
}
