/* Schedulers with workers: the scheduled executor, and a hosted loop's own thread.
 *
 * Workers sleep on their futexes, as in any crew. But once there is a cron timer or a host, one
 * sleeper, the poller, waits for the alarm instead, to hear of the wall clock or the host's events.
 *
 * Two workers that share a storm of short timers use twice the CPU time of one. So a worker is
 * outpaced when another, its rival, is getting through them on time. It then stands by: it takes
 * short naps that nobody need wake it from, and looks in between whether the rival has stalled. */
#include <weft/scheduled.h>

#include "scheduled/timer.h"

constexpr weft_ns DEFAULT_KEEP_ALIVE = 60 * WEFT_SECOND;

/* A rival worker is left to itself if it has run so many timers, so quickly, none this late. */
enum { LEAST_RIVAL_JOBS = 8 };
constexpr weft_ns SLOWEST_RIVAL = 4 * WEFT_MICROSECOND;
constexpr weft_ns RIVAL_LATENESS = 300 * WEFT_MICROSECOND;
/* So is one that will wake within this time, which is about the length of a stand-by. */
constexpr weft_ns RIVAL_WAKING = 150 * WEFT_MICROSECOND;

/* ---- Taking. */

static bool take_express(weft__scheduler *scheduler, weft__worker *worker, weft__job *job)
{
    if (worker->keeps_time) {
        worker->outpaced = false; /* that was by timers, and is to be judged afresh */
        if (weft__fifo_seems_empty(&scheduler->express))
            return false;
    }
    if (!weft__fifo_take(&scheduler->express, worker, job))
        return false;
    worker->keeps_time = false;
    weft_ns due = weft__load(&scheduler->due, relaxed);
    if (due != WEFT_FOREVER)
        weft__summon(worker->crew, due); /* the job may be long */
    return true;
}

/* Whether some other worker is running, or is asleep and will wake by itself. */
static bool has_rival(const weft__worker *worker)
{
    return weft__busy(weft__load(&worker->crew->census, relaxed)) > 1 ||
           weft__load(&worker->crew->alarm, relaxed) != WEFT_FOREVER;
}

/* Judges by what others have taken since this worker last looked. */
static bool is_outpaced_locked(weft__scheduler *scheduler, weft__worker *worker, weft_ns deadline)
{
    weft_ns now = weft__refresh_locked(scheduler);
    uint64_t taken = weft__load(&scheduler->taken, relaxed);
    uint64_t jobs = taken - worker->rival.taken;
    uint64_t time = (uint64_t)(now - worker->rival.time);
    worker->rival.taken = taken;
    worker->rival.time = now;
    return jobs >= LEAST_RIVAL_JOBS && jobs > time / SLOWEST_RIVAL &&
           now - deadline < RIVAL_LATENESS && has_rival(worker);
}

static bool take_locked(weft__scheduler *scheduler, weft__worker *worker, weft__job *job)
{
    if (weft__delay_queue_next(&scheduler->queue) > scheduler->now)
        weft__refresh_locked(scheduler);
    weft__delay *entry = weft__first_due_locked(scheduler, scheduler->now);
    /* If the timekeeper is about to wake, this worker stands by. Were it to sleep instead, the
     * timekeeper would have to wake it before each run, in case that run is long. */
    if (!entry && worker->keeps_time && weft__delay_queue_next(&scheduler->queue) > scheduler->now)
        worker->outpaced =
            weft__load(&worker->crew->alarm, relaxed) - scheduler->now < RIVAL_WAKING;
    /* Asked under the lock, so that no job overtakes one that has just gone express, or runs behind
     * one that weft_shutdown_now has dropped. */
    if (!entry || !weft__fifo_seems_empty(&scheduler->express) ||
        (weft__flags_of(&worker->crew->executor) & WEFT__STOPPED))
        return false;
    worker->keeps_time = !weft__is_plain_parcel(entry->flags);
    if (worker->keeps_time && scheduler->last_taker != worker &&
        is_outpaced_locked(scheduler, worker, entry->deadline)) {
        worker->outpaced = true;
        return false;
    }
    scheduler->last_taker = worker;
    weft__bump(&scheduler->taken, 1, relaxed);
    worker->rival.taken = weft__load(&scheduler->taken, relaxed);
    return weft__take_locked(scheduler, entry, job);
}

static bool take(weft__worker *worker, weft__job *job)
{
    weft__scheduler *scheduler = weft__scheduler_of(&worker->crew->executor);
    if (take_express(scheduler, worker, job))
        return true;
    if (weft__load(&scheduler->due, relaxed) == WEFT_FOREVER)
        return false;
    weft__lock(&scheduler->lock);
    if (take_locked(scheduler, worker, job)) {
        weft__unlock_and_alert(scheduler); /* the job may be long */
        return true;
    }
    weft__publish_and_unlock(scheduler);
    return false;
}

/* For a hosted loop's thread, which now and then lets the host handle its events. */
static bool take_in_turns(weft__worker *worker, weft__job *job)
{
    weft__scheduler *scheduler = weft__scheduler_of(&worker->crew->executor);
    if (weft__turn_is_over(&scheduler->turn))
        scheduler->host->turn(scheduler->host, false);
    return take(worker, job);
}

/* ---- Sleeping. */

/* Returns false if there is no need, or another worker is polling. */
static bool poll_alarm(weft__scheduler *scheduler, weft__worker *worker, weft_ns deadline)
{
    weft__lock(&scheduler->lock);
    bool polls =
        scheduler->alarm.open && !scheduler->poller && weft__load(&worker->asleep, relaxed);
    if (polls) {
        scheduler->poller = worker;
        weft__alarm_set(&scheduler->alarm, deadline);
    }
    weft__unlock(&scheduler->lock);
    if (!polls)
        return false;

    if (scheduler->host) {
        scheduler->host->turn(scheduler->host, true);
        scheduler->turn.jobs = 0;
    } else {
        weft__alarm_await(&scheduler->alarm);
    }

    weft__lock(&scheduler->lock);
    weft__silence_locked(scheduler);
    scheduler->poller = nullptr;
    weft__check_wall_clock_locked(scheduler);
    weft__unlock_and_alert(scheduler);
    return true;
}

static bool doze(weft__worker *worker, weft_ns deadline)
{
    weft__crew *crew = worker->crew;
    weft__scheduler *scheduler = weft__scheduler_of(&crew->executor);
    if (poll_alarm(scheduler, worker, deadline))
        return !weft__has_passed(deadline);
    if (deadline < WEFT__SOMEDAY && deadline == weft__load(&crew->alarm, relaxed))
        return weft__keep_time(&scheduler->punctuality, worker, deadline,
                               weft__load(&scheduler->taken, relaxed));
    return weft__await_rousing(worker, deadline);
}

static void rouse(weft_executor *ex)
{
    weft__scheduler *scheduler = weft__scheduler_of(ex);
    weft__lock(&scheduler->lock);
    if (scheduler->poller && !weft__load(&scheduler->poller->asleep, relaxed))
        weft__unlock_and_ring(scheduler);
    else
        weft__unlock(&scheduler->lock);
}

/* ---- Ending. The user may use the host until the close, and the worker until it terminates. So
 * whichever of the two comes second disconnects. */

static void note_ending(weft__scheduler *scheduler, bool *has_happened)
{
    weft__lock(&scheduler->lock);
    *has_happened = true;
    bool is_second = scheduler->abandoned && scheduler->closed;
    weft__unlock(&scheduler->lock);
    if (is_second)
        weft__scheduler_disconnect(scheduler);
}

static void on_terminate(weft_executor *ex)
{
    note_ending(weft__scheduler_of(ex), &weft__scheduler_of(ex)->abandoned);
}

static void on_close(weft_executor *ex)
{
    note_ending(weft__scheduler_of(ex), &weft__scheduler_of(ex)->closed);
}

/* ---- Making one. */

#define POOL_OPERATIONS                                                                            \
    WEFT__SCHEDULER_OPERATIONS, .doze = doze, .rouse = rouse, .close = on_close,                   \
        .terminate = on_terminate

static const weft__kind scheduled_kind = {.name = "scheduled", POOL_OPERATIONS, .take = take};
static const weft__kind hosting_kind = {.name = "loop", POOL_OPERATIONS, .take = take_in_turns};

static weft__scheduler *new_pool(const weft__kind *kind, const weft_scheduled_config *config)
{
    int size = config->core_size ? config->core_size : 1;
    weft__crew *crew = weft__crew_new(&(weft__crew_config){
        .kind = kind,
        .size = sizeof(weft__scheduler),
        .flags = size == 1 ? WEFT__ORDERED : 0,
        .name = config->name,
        .limits = {.core_size = size, .max_size = size, .keep_alive = DEFAULT_KEEP_ALIVE},
        .threads = &config->threads,
        .rejection = &config->rejection,
        .hooks = &config->hooks,
    });
    if (!crew)
        return nullptr;
    weft__scheduler *scheduler = weft__scheduler_of(&crew->executor);
    weft__scheduler_init(scheduler, false);
    scheduler->has_workers = true;
    if (crew->traits.timer_slack <= WEFT__USUAL_SLACK) /* more was asked for on purpose */
        crew->traits.timer_slack = 1;
    atomic_init(&scheduler->capacity, config->queue_capacity);
    scheduler->cancel_delayed_on_shutdown = config->cancel_delayed_on_shutdown;
    scheduler->keep_periodic_on_shutdown = config->keep_periodic_on_shutdown;
    return scheduler;
}

weft_executor *weft_scheduled_new(const weft_scheduled_config *config)
{
    weft__scheduler *scheduler =
        new_pool(&scheduled_kind, config ? config : &(weft_scheduled_config){});
    return scheduler ? &scheduler->crew.executor : nullptr;
}

weft_executor *weft__hosting_thread_new(weft__host *host, const weft_thread_factory *threads)
{
    weft_scheduled_config config = {.threads = threads ? *threads : (weft_thread_factory){}};
    weft__scheduler *scheduler = new_pool(&hosting_kind, &config);
    if (!scheduler) {
        host->detach(host);
        return nullptr;
    }
    weft_executor *loop = &scheduler->crew.executor;
    if (weft__scheduler_connect(scheduler, host) == 0 && weft_prestart(loop, 1, nullptr) == 0)
        return loop;
    weft_close(loop);
    return nullptr;
}
