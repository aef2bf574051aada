/* The serial executor: a FIFO queue, and a turn. The turn is a chore on the target that runs some
 * of the backlog, and then goes to the back of the target's queue if there is more.
 *
 * Whenever there is a backlog, a turn is posted or a thread is running the backlog. The submitter
 * that ends an idle spell posts the turn. That can fail, so until it is known not to have, others
 * wait rather than queue behind a turn that may never come. A posted turn has a reference. */
#include "executor/crew/internal.h"
#include "executor/queue/fifo.h"
#include "executor/queue/pace.h"
#include "executor/run.h"

/* A turn ends after so many tasks or so long, whichever is first. */
enum { TURN_TASKS = 128 };
#define TURN_TIME (50 * WEFT_MICROSECOND)

/* All else about it sits in its queue's gap. */
typedef union {
    weft__fifo fifo;
    struct {
        char front[offsetof(weft__fifo, gap)];
        weft__dependent dependent;
        /* Under the queue's back lock: */
        _Atomic uint32_t posting; /* odd while a submitter is posting the turn; read without it */
        bool posted, running;
    };
} serial_executor;

_Static_assert(offsetof(serial_executor, running) < offsetof(weft__fifo, capacity), "it fits");
_Static_assert(sizeof(serial_executor) <= 224, "256 bytes each, with the allocator's share");

static serial_executor *serial_of(weft_executor *ex)
{
    return weft__container(ex, serial_executor, dependent.executor);
}

static weft_executor *executor_of(serial_executor *serial)
{
    return &serial->dependent.executor;
}

/* Waking it up touches every part, and each was last touched by another thread. */
static void prefetch_all(const serial_executor *serial)
{
    for (size_t offset = 0; offset < sizeof *serial; offset += WEFT__CACHE_LINE)
        weft__prefetch_to_write(serial, offset);
    weft__prefetch_to_write(serial, sizeof *serial - 1);
}

/* ---- Running the backlog. */

typedef struct {
    serial_executor *serial;
    weft__runner runner;
    weft__frame frame;
    bool (*done)(void *context); /* for a thread that is only lent; otherwise NULL */
    void *context;
} stint;

static const weft__chore turn;

static bool is_done(const stint *it)
{
    return it->done && it->done(it->context);
}

/* Whether anything else could use the target's thread. What drives a loop has work of its own. */
static bool is_thread_wanted(weft_executor *target)
{
    if (!weft__has_crew(target))
        return !target->kind->runs_at_once;
    return (weft__flags_of(target) & (WEFT__SURPLUS | WEFT__STOPPED)) ||
           weft__has_passed(target->kind->due(target));
}

/* Runs tasks until the turn has had its share, or the backlog is empty. */
static void run_some(stint *it)
{
    weft_executor *ex = executor_of(it->serial);
    weft__fifo *fifo = &it->serial->fifo;
    weft_ns end = 0;
    weft__frame_prepare(&it->frame, ex, false);
    for (unsigned count = 1; count <= TURN_TASKS; count++) {
        uint32_t flags = weft__flags_of(ex);
        if ((flags & WEFT__STOPPED) || !weft__fifo_pop(fifo, &it->frame.job))
            return;
        weft__room_made(ex);
        weft__run_frame(&it->runner, &it->frame, flags);
        if (is_done(it))
            return;
        if (weft__fifo_batch(fifo) == 0) {
            uint32_t next_look = weft__load(&fifo->next_look, relaxed);
            if (next_look != 0 && !is_thread_wanted(ex->target))
                weft__pace(next_look, ex);
            if (weft__fifo_seems_empty(fifo))
                return;
        }
        if (count == 1)
            end = weft__deadline(TURN_TIME);
        else if ((count & (count - 1)) == 0 && weft__has_passed(end)) /* after 2, 4, 8... tasks */
            return;
    }
}

/* Returns false if the turn cannot be posted, and the caller has to go on running the backlog. */
static bool repost(serial_executor *serial)
{
    weft_executor *ex = executor_of(serial);
    weft__retain(ex);
    int error = weft__post(ex->target, &turn, serial);
    if (!error)
        return true;
    weft__lock(&serial->fifo.back.lock);
    serial->posted = false;
    /* A target that refuses a turn has stopped, and is about to drop the backlog. */
    bool resumes = error != WEFT_SHUTDOWN && !serial->running;
    serial->running |= resumes;
    weft__unlock(&serial->fifo.back.lock);
    weft__release(ex);
    return !resumes;
}

/* Returns false if the caller should go on running the backlog. */
static bool stand_down(stint *it)
{
    serial_executor *serial = it->serial;
    weft_executor *ex = executor_of(serial);
    weft__fifo *fifo = &serial->fifo;
    bool stopped = weft__flags_of(ex) & WEFT__STOPPED;
    bool yields = stopped || weft__fifo_seems_empty(fifo) ||
                  (it->done ? is_done(it) : is_thread_wanted(ex->target));
    if (!yields)
        return false;

    weft__fifo_lock_both(fifo);
    bool empty = weft__fifo_seems_empty(fifo);
    bool goes_on = !empty && !stopped && ex->target->kind->runs_at_once;
    bool reposts = !empty && !stopped && !goes_on && !serial->posted;
    if (empty)
        weft__fifo_trim_locked(fifo);
    serial->running = goes_on;
    serial->posted |= reposts;
    weft__fifo_unlock_both(fifo);
    return reposts ? repost(serial) : !goes_on;
}

static void end_stint(stint *it)
{
    weft__leave(&it->runner);
    weft__release(executor_of(it->serial));
}

static bool always(void *unused)
{
    (void)unused;
    return true;
}

/* A task has ended the thread, which gives the backlog up as soon as it can. */
static void abandon_stint(void *context)
{
    stint *it = context;
    weft__abandon_frame(&it->runner, &it->frame);
    it->done = always;
    while (!stand_down(it))
        run_some(it);
    end_stint(it);
}

/* The caller has set `running`, and hands over a reference. */
static void run_backlog(serial_executor *serial, bool (*done)(void *context), void *context)
{
    stint it;
    it.serial = serial;
    it.done = done;
    it.context = context;
    weft__enter(&it.runner, executor_of(serial), true);
    pthread_cleanup_push(abandon_stint, &it);
    do
        run_some(&it);
    while (!stand_down(&it));
    pthread_cleanup_pop(false);
    end_stint(&it);
}

/* ---- The turn. */

static bool is_being_posted(serial_executor *serial)
{
    return weft__load(&serial->posting, seq_cst) % 2;
}

/* Returns whether that was still in doubt. The caller then announces it, after unlocking. */
static bool settle_posting_locked(serial_executor *serial)
{
    bool in_doubt = is_being_posted(serial);
    if (in_doubt)
        weft__fetch_add(&serial->posting, 1, seq_cst);
    return in_doubt;
}

/* Returns whether the caller is now the one to run the backlog. */
static bool receive_turn(serial_executor *serial, bool willing)
{
    weft__lock(&serial->fifo.back.lock);
    bool settled = settle_posting_locked(serial);
    bool runs = willing && !serial->running;
    serial->running |= runs;
    serial->posted = false;
    weft__unlock(&serial->fifo.back.lock);
    if (settled)
        weft__announce(&serial->posting);
    if (!runs)
        weft__release(executor_of(serial));
    return runs;
}

static void run_turn(void *serial)
{
    prefetch_all(serial);
    if (receive_turn(serial, true))
        run_backlog(serial, NULL, NULL);
}

/* The backlog is dropped when the target goes on to stop its dependents. */
static size_t drop_turn(void *serial)
{
    receive_turn(serial, false);
    return 0;
}

static const weft__chore turn = {.run = run_turn, .drop = drop_turn, .outlasts_shutdown = true};

/* ---- The work source. */

/* Posts the turn for the only job in the queue. `posting` is the value that the caller set. */
static int post_first_turn(serial_executor *serial, uint32_t posting)
{
    weft_executor *ex = executor_of(serial);
    int error = weft__post(ex->target, &turn, serial);
    weft__job job;
    bool taken_back = error && weft__fifo_pop(&serial->fifo, &job);
    if (taken_back && !weft__is_chore(&job))
        weft__fetch_sub(&ex->accepted, 1, relaxed);

    if (weft__load(&serial->posting, seq_cst) == posting) {
        weft__lock(&serial->fifo.back.lock);
        if (weft__load(&serial->posting, relaxed) == posting)
            settle_posting_locked(serial);
        if (error)
            serial->posted = false;
        weft__unlock(&serial->fifo.back.lock);
        weft__announce(&serial->posting);
    }
    if (error) {
        weft__review(ex);
        weft__release(ex);
    }
    return taken_back ? error : 0; /* otherwise weft_shutdown_now has dropped it */
}

static bool is_posting_settled(void *serial)
{
    return !is_being_posted(serial);
}

/* Takes the back lock at a moment when no turn is in doubt. */
static inline void lock_once_posted(serial_executor *serial)
{
    weft__mutex *lock = &serial->fifo.back.lock;
    for (weft__lock(lock); weft__unlikely(is_being_posted(serial)); weft__lock(lock)) {
        weft__unlock(lock);
        weft__await(&(weft__condition){.ready = is_posting_settled,
                                       .context = serial,
                                       .key = &serial->posting,
                                       .deadline = WEFT_FOREVER});
    }
}

static int try_offer(weft_executor *ex, const weft__job *job)
{
    serial_executor *serial = serial_of(ex);
    weft__mutex *lock = &serial->fifo.back.lock;
    lock_once_posted(serial);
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

static int offer(weft_executor *ex, const weft__job *job)
{
    int error;
    do
        error = try_offer(ex, job);
    while (error == WEFT_REJECTED && weft__fifo_has_room_after_all(&serial_of(ex)->fifo, ex));
    return error;
}

typedef struct {
    serial_executor *serial;
    const weft__condition *wait;
    bool runs;
} loan;

static bool is_over_or_runs(void *context)
{
    loan *it = context;
    serial_executor *serial = it->serial;
    if (it->runs || it->wait->ready(it->wait->context))
        return true;
    lock_once_posted(serial);
    it->runs = !serial->running;
    serial->running = true;
    weft__unlock(&serial->fifo.back.lock);
    return it->runs;
}

/* A thread of the target's that waits for this executor may be the only one that could run it. */
static int lend_thread(weft_executor *ex, const weft__condition *wait, bool closing)
{
    serial_executor *serial = serial_of(ex);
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
        run_backlog(serial, wait->ready, wait->context);
    }
    return WEFT__LENT;
}

static weft_ns due(weft_executor *ex)
{
    return weft__fifo_is_empty(&serial_of(ex)->fifo) ? WEFT_FOREVER : WEFT__NOW;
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

static bool drop_oldest_call(weft_executor *ex)
{
    return weft__fifo_drop_oldest_call(&serial_of(ex)->fifo, ex);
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
    .offset = offsetof(serial_executor, dependent),
    .offer = offer,
    .due = due,
    .drain = drain,
    .read = read_counts,
    .withdraw = withdraw,
    .evict = evict,
    .drop_oldest_call = drop_oldest_call,
    .resize = resize,
    .lend_thread = lend_thread,
    .destroy = destroy,
};

weft_executor *weft_serial_new(weft_executor *target)
{
    if (weft__check_executor(target, "target"))
        return NULL;
    serial_executor *serial = weft__allocate_zeroed(1, sizeof *serial);
    if (!serial) {
        weft__refuse_memory("an executor");
        return NULL;
    }
    weft__executor_init_plain(executor_of(serial), &serial_kind, WEFT__ORDERED);
    if (weft__depend(&serial->dependent, target)) {
        weft__free(serial);
        return NULL;
    }
    return executor_of(serial);
}
