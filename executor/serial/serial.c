/* The serial executor as a work source, and the posting of its turn. */
#include "executor/serial/serial.h"

#include "executor/crew/internal.h"

static weft__serial *serial_of(weft_executor *ex)
{
    return weft__container(ex, weft__serial, dependent.executor);
}

/* Waking it up touches every part, and each was last touched by another thread. */
static void prefetch_all(const weft__serial *serial)
{
    for (size_t offset = 0; offset < sizeof *serial; offset += WEFT__CACHE_LINE)
        weft__prefetch_to_write(serial, offset);
    weft__prefetch_to_write(serial, sizeof *serial - 1);
}

/* ---- The turn. */

static bool is_being_posted(weft__serial *serial)
{
    return weft__load(&serial->posting, seq_cst) % 2;
}

/* Ends the doubt about the posting that has that number, unless someone else has. */
static void end_posting(weft__serial *serial, uint32_t posting)
{
    if (posting % 2 && weft__load(&serial->posting, relaxed) == posting &&
        weft__compare_exchange(&serial->posting, &posting, posting + 1, seq_cst))
        weft__announce(&serial->posting);
}

/* Returns whether the caller is now the one to run the backlog. */
static bool receive_turn(weft__serial *serial, bool willing)
{
    weft__lock(&serial->fifo.back.lock);
    uint32_t posting = weft__load(&serial->posting, relaxed);
    bool runs = willing && !serial->running;
    serial->running |= runs;
    serial->posted = false;
    weft__unlock(&serial->fifo.back.lock);
    end_posting(serial, posting);
    if (!runs)
        weft__release(weft__serial_executor(serial));
    return runs;
}

static void run_turn(void *serial)
{
    prefetch_all(serial);
    if (receive_turn(serial, true))
        weft__run_backlog(serial, nullptr, nullptr);
}

/* The backlog is dropped when the target goes on to stop its dependents. */
static size_t drop_turn(void *serial)
{
    receive_turn(serial, false);
    return 0;
}

const weft__chore weft__turn_chore = {
    .run = run_turn, .drop = drop_turn, .outlasts_shutdown = true};

/* ---- Submitting. */

/* Posts the turn for the only job in the queue. `posting` is the value that the caller set. */
static int post_first_turn(weft__serial *serial, uint32_t posting)
{
    weft_executor *ex = weft__serial_executor(serial);
    int error = weft__post(ex->target, &weft__turn_chore, serial);
    if (weft__likely(!error)) {
        end_posting(serial, posting);
        return 0;
    }
    weft__job job;
    bool taken_back = weft__fifo_pop(&serial->fifo, &job);
    if (taken_back && !weft__is_chore(&job))
        weft__fetch_sub(&ex->accepted, 1, relaxed);
    weft__lock(&serial->fifo.back.lock);
    serial->posted = false;
    weft__unlock(&serial->fifo.back.lock);
    end_posting(serial, posting);
    weft__review(ex);
    weft__release(ex);
    return taken_back ? error : 0; /* otherwise weft_shutdown_now has dropped it */
}

static bool is_posting_over(void *serial)
{
    return !is_being_posted(serial);
}

/* Returns at a moment when no turn is in doubt, having let go of the back lock until then. */
static void await_posting_locked(weft__serial *serial)
{
    weft__mutex *lock = &serial->fifo.back.lock;
    for (; weft__unlikely(is_being_posted(serial)); weft__lock(lock)) {
        weft__unlock(lock);
        weft__await(&(weft__condition){.ready = is_posting_over,
                                       .context = serial,
                                       .key = &serial->posting,
                                       .deadline = WEFT_FOREVER});
    }
}

/* The back is locked. */
static int try_offer_and_unlock(weft_executor *ex, const weft__job *job)
{
    weft__serial *serial = serial_of(ex);
    weft__mutex *lock = &serial->fifo.back.lock;
    /* The posting of a turn may be waiting for the very thread that the caller is to create. */
    if (is_being_posted(serial) && weft__is_starting_a_worker(weft__base_of(ex))) {
        weft__unlock(lock);
        return weft_set_error(WEFT_NO_RESOURCES,
                              "no turn yet: this call is inside the target's threads.create");
    }
    await_posting_locked(serial);
    bool idle = !serial->posted && !serial->running;
    if (idle)
        prefetch_all(serial);
    /* A backlog with no turn was refused one by a stop that has yet to come down this far. */
    bool doomed = idle && !weft__fifo_seems_empty(&serial->fifo);
    bool admitted =
        !doomed && weft__admits(ex, job) && weft__state_admits(weft__flags_of(ex->target), job);
    int error = admitted ? weft__fifo_push_locked(&serial->fifo, job) : WEFT_SHUTDOWN;
    if (error || !idle) {
        weft__unlock(lock);
        return error;
    }

    uint32_t posting = weft__load(&serial->posting, relaxed) + 1;
    weft__store(&serial->posting, posting, relaxed);
    serial->posted = true;
    weft__fetch_add(&ex->references, 2, relaxed); /* the turn's, and this call's */
    weft__unlock(lock);
    error = post_first_turn(serial, posting);
    weft__release(ex);
    return error;
}

[[gnu::noinline]] static int offer_and_unlock(weft_executor *ex, const weft__job *job)
{
    weft__fifo *fifo = &serial_of(ex)->fifo;
    for (;; weft__lock(&fifo->back.lock)) {
        int error = try_offer_and_unlock(ex, job);
        if (error != WEFT_REJECTED || !weft__fifo_has_room_after_all(fifo, ex))
            return error;
    }
}

/* Most jobs join a backlog that already has its turn. */
static int offer(weft_executor *ex, const weft__job *job)
{
    weft__serial *serial = serial_of(ex);
    weft__fifo *fifo = &serial->fifo;
    weft__lock(&fifo->back.lock);
    bool has_turn = (serial->posted || serial->running) && !is_being_posted(serial);
    bool is_open = !((weft__flags_of(ex) | weft__flags_of(ex->target)) & WEFT__STATE);
    if (weft__unlikely(!has_turn || !is_open || !weft__fifo_is_ready_locked(&fifo->back)))
        return offer_and_unlock(ex, job);
    weft__fifo_put_locked(fifo, weft__read_job(job));
    weft__unlock(&fifo->back.lock);
    return 0;
}

/* ---- Lending a thread. */

typedef struct {
    weft__serial *serial;
    const weft__condition *wait;
    bool runs; /* the waiter has set `running` */
} loan;

static bool is_over_or_runs(void *context)
{
    loan *it = context;
    weft__serial *serial = it->serial;
    if (it->runs || it->wait->ready(it->wait->context))
        return true;
    weft__lock(&serial->fifo.back.lock);
    await_posting_locked(serial);
    it->runs = !serial->running;
    serial->running = true;
    weft__unlock(&serial->fifo.back.lock);
    return it->runs;
}

/* A thread of the target's that waits for this executor may be the only one that could run it. */
static int lend_thread(weft_executor *ex, const weft__condition *wait, bool closing)
{
    weft__serial *serial = serial_of(ex);
    weft_executor *host = ex->target;
    while (!weft__server_in(host) && host->target)
        host = host->target;
    if (host->kind->runs_at_once)
        return 0;
    if (wait->ready(wait->context)) /* but that may not last */
        return WEFT__LENT;
    if (!weft__server_in(host)) {
        if (!host->kind->driven_here || !host->kind->driven_here(host))
            return 0;
        return closing ? WEFT_DEADLOCK : host->kind->lend_thread(host, wait, false);
    }
    if (weft__flags_of(host) & WEFT__ORDERED)
        return WEFT_DEADLOCK;
    if (host != ex->target) /* its turn waits in another serial executor, and must keep its place */
        return ex->target->kind->lend_thread(ex->target, wait, closing);

    /* Whoever is running the backlog now may lay it down, and then wait for this very thread. */
    loan it = {serial, wait, false};
    weft__condition chance = *wait;
    chance.ready = is_over_or_runs;
    chance.context = &it;
    chance.second_key = weft__idle_key(ex);
    chance.deadline = weft__deadline(WEFT__LENDING_PERIOD); /* the caller may have other hopes */
    if (weft__await(&chance) == WEFT_TIMEOUT)
        return WEFT__STILL_WANTED;
    if (it.runs) {
        weft__retain(ex);
        weft__run_backlog(serial, wait->ready, wait->context);
    }
    return WEFT__LENT;
}

/* ---- The rest of a work source. */

/* Unlike a crew's, it never says that a job is due when none is: if a cancel has just emptied the
 * queue, no thread need come by to look again. */
static weft_ns due(weft_executor *ex)
{
    weft__fifo *fifo = &serial_of(ex)->fifo;
    weft__lock(&fifo->back.lock);
    bool empty = weft__fifo_seems_empty(fifo);
    weft__unlock(&fifo->back.lock);
    return empty ? WEFT_FOREVER : WEFT__NOW;
}

static bool drain(weft_executor *ex, weft__job *job)
{
    return weft__fifo_drain(&serial_of(ex)->fifo, job);
}

static void read_counts(weft_executor *ex, weft__reading *reading)
{
    reading->accepted = weft__load(&serial_of(ex)->fifo.pushed.tasks, relaxed);
    reading->capacity = weft__load(&serial_of(ex)->fifo.capacity, relaxed);
}

static bool withdraw(weft_executor *ex, weft_future *future, weft__job *job)
{
    return weft__fifo_withdraw(&serial_of(ex)->fifo, future, job);
}

static bool evict(weft_executor *ex, weft__job *job)
{
    return weft__fifo_evict(&serial_of(ex)->fifo, job);
}

static int resize(weft_executor *ex, size_t capacity)
{
    return weft__fifo_resize(&serial_of(ex)->fifo, capacity, false);
}

static void destroy(weft_executor *ex)
{
    weft__fifo_destroy(&serial_of(ex)->fifo);
}

static const weft__kind serial_kind = {
    .name = "serial",
    .offset = offsetof(weft__serial, dependent),
    .fifo_offset = -(ptrdiff_t)offsetof(weft__serial, dependent),
    .offer = offer,
    .due = due,
    .drain = drain,
    .read = read_counts,
    .withdraw = withdraw,
    .evict = evict,
    .resize = resize,
    .lend_thread = lend_thread,
    .destroy = destroy,
};

weft_executor *weft_serial_new(weft_executor *target)
{
    if (weft__check_executor(target, "target"))
        return nullptr;
    weft__serial *serial = weft__allocate_zeroed(1, sizeof *serial);
    if (!serial) {
        weft__refuse_memory("an executor");
        return nullptr;
    }
    weft__executor_init_plain(weft__serial_executor(serial), &serial_kind, WEFT__ORDERED);
    if (weft__depend(&serial->dependent, target)) {
        weft__free(serial);
        return nullptr;
    }
    return weft__serial_executor(serial);
}
