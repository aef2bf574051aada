/* Loops: schedulers with no workers, which a thread of the user's drives in passes.
 *
 * Between passes the alarm follows `due`. During a pass it is left alone, so that a task that
 * submits another makes no system call; the end of the pass brings it up to date. */
#include <inttypes.h>

#include "scheduled/timer.h"

/* Virtual time stops short of the deadlines that mean "never". */
constexpr weft_ns END_OF_TIME = WEFT__SOMEDAY - 1;

/* ---- Passes. */

typedef struct {
    weft__scheduler *scheduler;
    weft__runner runner;
    size_t ran;
    bool takes_turns; /* with a host */
    bool yields;      /* its turn is over */
    weft__turn turn;
} pass;

/* False, and not locked, if the loop is being driven already, by this thread or another, or has
 * been closed. */
static bool begin_and_lock(pass *it, weft_executor *loop, bool takes_turns)
{
    weft__scheduler *scheduler = weft__scheduler_of(loop);
    *it = (pass){.scheduler = scheduler, .takes_turns = takes_turns};
    weft__lock(&scheduler->lock);
    bool begins = !scheduler->driving && !scheduler->abandoned;
    if (begins) {
        scheduler->driving = true;
        weft__store(&scheduler->attended, true, relaxed);
        weft__store(&scheduler->driver, &weft__self, relaxed);
        weft__self.has_driven = true;
        weft__check_wall_clock_locked(scheduler);
    }
    weft__unlock(&scheduler->lock);
    if (!begins)
        return false;
    weft__retain(loop); /* a task may close it */
    weft__enter(&it->runner, loop, true);
    weft__lock(&scheduler->lock);
    return true;
}

static void run_job(pass *it, const weft__job *job)
{
    weft__room_made(&it->scheduler->crew.executor);
    weft__run(&it->runner, job);
    it->ran++;
    it->yields = it->takes_turns && weft__turn_is_over(&it->turn);
}

static void run_express_locked(pass *it)
{
    weft__scheduler *scheduler = it->scheduler;
    weft__fifo *express = &scheduler->express;
    uint64_t end = weft__fifo_total(&express->pushed);
    if (weft__fifo_total(&express->removed) >= end)
        return;
    weft__unlock(&scheduler->lock);
    weft__job job;
    while (!it->yields && weft__fifo_total(&express->removed) < end &&
           !(weft__flags_of(&scheduler->crew.executor) & WEFT__STOPPED) &&
           weft__fifo_pop(express, &job))
        run_job(it, &job);
    weft__lock(&scheduler->lock);
}

/* Whether it was queued during the pass, on a clock that has not moved since the pass began. */
static bool is_newcomer(const weft__scheduler *scheduler, const weft__delay *entry, weft_ns began,
                        uint32_t first_new)
{
    return entry->deadline == began && entry->rank - first_new < scheduler->rank - first_new;
}

/* Runs what is due now, but nothing that is queued meanwhile. The lock is free while a job runs. */
static void run_due_locked(pass *it)
{
    weft__scheduler *scheduler = it->scheduler;
    weft_executor *loop = &scheduler->crew.executor;
    weft_ns now = weft__refresh_locked(scheduler);
    uint32_t first_new = scheduler->rank;
    run_express_locked(it);
    while (!it->yields && weft__delay_queue_next(&scheduler->queue) <= now &&
           !(weft__flags_of(loop) & WEFT__STOPPED)) {
        weft__delay *entry = weft__first_due_locked(scheduler, now);
        if (!entry && weft__delay_queue_may_be_due(&scheduler->queue, now))
            continue;
        if (!entry || is_newcomer(scheduler, entry, now, first_new))
            return;
        weft__job job;
        if (!weft__take_locked(scheduler, entry, &job))
            continue;
        weft__publish_and_unlock(scheduler);
        run_job(it, &job);
        weft__lock(&scheduler->lock);
    }
}

/* The pass in which a loop turns out to be closed is its last, and leaves nothing that is due. */
static size_t end_and_unlock(pass *it)
{
    weft__scheduler *scheduler = it->scheduler;
    weft_executor *loop = &scheduler->crew.executor;
    if (!scheduler->closed && weft__due_locked(scheduler) != WEFT__NOW)
        weft__silence_locked(scheduler);
    it->takes_turns = it->yields = false;
    while (scheduler->closed && weft__due_locked(scheduler) == WEFT__NOW &&
           !(weft__flags_of(loop) & WEFT__STOPPED))
        run_due_locked(it);
    bool is_last = scheduler->abandoned = scheduler->closed;
    scheduler->driving = false;
    weft__store(&scheduler->attended, false, seq_cst);
    /* If more is due the alarm is raised afresh, for a driver that polls for edges. If instead
     * weft_shutdown_now has taken what was due, the next pass must still lower it. */
    scheduler->may_be_raised |= scheduler->rung;
    scheduler->rung = false;
    weft__unlock_and_alert(scheduler);

    if (is_last)
        weft__scheduler_disconnect(scheduler);
    weft__leave(&it->runner);
    weft__release(loop);
    return it->ran;
}

static size_t run(weft_executor *loop, bool takes_turns)
{
    pass it;
    if (!begin_and_lock(&it, loop, takes_turns))
        return 0;
    run_due_locked(&it);
    return end_and_unlock(&it);
}

/* ---- The kind. */

static weft_ns now(const weft_executor *loop)
{
    return weft__scheduler_clock(weft__scheduler_of(loop));
}

static bool driven_here(weft_executor *loop)
{
    return weft__load(&weft__scheduler_of(loop)->driver, relaxed) == &weft__self;
}

/* A driver's wait for `done`, during which the loop's `due` may change. */
typedef struct {
    weft_executor *loop;
    weft_ns due;
    bool (*done)(void *context);
    void *context;
} loan;

static bool is_worth_a_pass(void *a_loan)
{
    loan *it = a_loan;
    return it->done(it->context) || weft__scheduler_due(it->loop) != it->due;
}

/* The driver, waiting for its loop, goes on driving it. */
static int lend_thread(weft_executor *loop, const weft__condition *wait, bool closing)
{
    if (closing || !driven_here(loop))
        return 0;
    loan it = {.loop = loop, .done = wait->ready, .context = wait->context};
    if (!it.done(it.context))
        run(loop, false);
    it.due = weft__scheduler_due(loop);
    if (it.due == WEFT_FOREVER || it.done(it.context))
        return WEFT__LENT;
    /* Virtual time stands still. Whether a future needs it to move is for that future to say. */
    bool needs_time = wait->key == weft__terminated_key(loop) || wait->key == weft__room_key(loop);
    if (it.due != WEFT__NOW && weft__scheduler_of(loop)->is_virtual)
        return needs_time ? WEFT_DEADLOCK : WEFT__LENT;
    weft_ns period_end = weft__deadline(WEFT__LENDING_PERIOD);
    weft__await(&(weft__condition){.ready = is_worth_a_pass,
                                   .context = &it,
                                   .key = weft__idle_key(loop),
                                   .deadline = it.due < period_end ? it.due : period_end,
                                   .patient = true});
    return WEFT__STILL_WANTED;
}

static void on_close(weft_executor *loop)
{
    weft__scheduler *scheduler = weft__scheduler_of(loop);
    weft__lock(&scheduler->lock);
    scheduler->closed = true;
    weft__unlock(&scheduler->lock);
    run(loop, false);
}

#define LOOP_KIND                                                                                  \
    .name = "loop", WEFT__SCHEDULER_OPERATIONS, .lend_thread = lend_thread,                        \
    .driven_here = driven_here, .close = on_close

static const weft__kind loop_kind = {LOOP_KIND};
static const weft__kind virtual_loop_kind = {LOOP_KIND, .now = now};

/* ---- The public calls. */

static weft__scheduler *new_loop(const weft_loop_config *config)
{
    if (config->start_unix < WEFT__FIRST_DATE || config->start_unix > WEFT__LAST_DATE) {
        weft_set_error(WEFT_INVALID, "start_unix is %" PRId64 "; it must be in the years 1 to 9999",
                       config->start_unix);
        return nullptr;
    }
    weft__scheduler *scheduler = weft__allocate_lines(sizeof *scheduler);
    if (!scheduler) {
        weft__refuse_memory("an executor");
        return nullptr;
    }
    const weft__kind *kind = config->virtual_time ? &virtual_loop_kind : &loop_kind;
    if (weft__executor_init(&scheduler->crew.executor, kind, WEFT__ORDERED, config->name, nullptr,
                            &config->hooks)) {
        weft__free(scheduler);
        return nullptr;
    }
    weft__scheduler_init(scheduler, config->virtual_time);
    scheduler->start_unix = config->start_unix;
    return scheduler;
}

weft_executor *weft__hosted_loop_new(weft__host *host, const weft_loop_config *config)
{
    weft__scheduler *scheduler = new_loop(config ? config : &(weft_loop_config){});
    if (scheduler && weft__scheduler_connect(scheduler, host) == 0)
        return &scheduler->crew.executor;
    if (scheduler) {
        weft__scheduler_disconnect(scheduler);
        weft__discard(&scheduler->crew.executor);
    } else if (host) {
        host->detach(host);
    }
    return nullptr;
}

weft_executor *weft_loop_new(const weft_loop_config *config)
{
    return weft__hosted_loop_new(nullptr, config);
}

static bool check_loop(const weft_executor *loop)
{
    if (weft__check_executor(loop, "loop") != 0)
        return false;
    bool is_loop = loop->kind == &loop_kind || loop->kind == &virtual_loop_kind;
    if (!is_loop)
        weft_set_error(WEFT_UNSUPPORTED, "loop is a %s executor that is not yours to drive",
                       loop->kind->name);
    return is_loop;
}

int weft_loop_fd(weft_executor *loop)
{
    return check_loop(loop) ? weft__scheduler_of(loop)->alarm.fd : weft_last_error_code();
}

size_t weft_loop_run(weft_executor *loop)
{
    return check_loop(loop) ? run(loop, false) : 0;
}

void weft__loop_take_turn(weft_executor *loop)
{
    if (check_loop(loop))
        run(loop, true);
}

size_t weft_loop_advance(weft_executor *loop, weft_ns duration)
{
    if (!check_loop(loop))
        return 0;
    weft__scheduler *scheduler = weft__scheduler_of(loop);
    if (!scheduler->is_virtual) {
        weft_set_error(WEFT_UNSUPPORTED, "loop was made without virtual_time");
        return 0;
    }
    pass it;
    if (!begin_and_lock(&it, loop, false))
        return 0;
    weft_ns end = weft__after(now(loop), duration);
    end = end < END_OF_TIME ? end : END_OF_TIME;
    for (weft_ns due = weft__due_locked(scheduler);
         due <= end && !(weft__flags_of(loop) & WEFT__STOPPED); due = weft__due_locked(scheduler)) {
        if (due != WEFT__NOW)
            weft__store(&scheduler->virtual_now, due, relaxed);
        run_due_locked(&it);
    }
    weft__store(&scheduler->virtual_now, end, relaxed);
    weft__refresh_locked(scheduler);
    return end_and_unlock(&it);
}
