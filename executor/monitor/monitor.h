/* What an executor keeps once it has been measured or traced.
 *
 * A probe holds what one runner has measured, so that tasks write no shared memory. A runner
 * borrows one for its first observed task and returns it on leaving. The monitor owns the probes
 * until the executor is freed, so there are as many as the executor has had runners at once.
 *
 * A task is timed if the executor was observed when it started. Of any other, a reader knows only
 * when it was first sighted. Switching measurement on sights every task that is running. */
#ifndef WEFT_MONITOR_MONITOR_H
#define WEFT_MONITOR_MONITOR_H

#include "executor/executor.h"
#include "executor/monitor/histogram.h"
#include "executor/monitor/journal.h"

typedef enum { WEFT__QUEUE_WAIT, WEFT__RUN_TIME, WEFT__LATENCIES } weft__latency_kind;

/* A task that is running. */
typedef struct {
    weft_ns start; /* 0: there is none */
    weft_fn fn;
    const char *name;
    int thread_id; /* 0 if it is not timed: then it started at `start` or earlier */
} weft__activity;

typedef struct weft__probe {
    /* Written by its runner. The first four are the outermost task, if that is timed: `start` is
     * released after the other three, and is 0 while they change. */
    _Atomic weft_ns start;
    _Atomic(weft_fn) fn;
    _Atomic(const char *) name;
    _Atomic int thread_id;
    _Atomic uint64_t nested; /* timed tasks that have ended inside another */
    weft__page *page;
    weft__histogram histograms[WEFT__LATENCIES];

    struct weft__monitor *monitor; /* these two never change */
    struct weft__probe *older;

    /* Under the executor's lock: */
    struct weft__probe *next_spare;
    weft__activity sighted;
    int64_t sighted_after; /* so many outermost tasks had ended, plus a constant */
} weft__probe;

typedef struct weft__monitor {
    /* Read by every task, and written under the executor's lock. */
    _Atomic bool measuring, tracing;
    bool virtual_time;             /* waits are not on the real clock, as run times always are */
    _Atomic(weft__probe *) newest; /* releases the probe */

    alignas(WEFT__CACHE_LINE) weft__probe *spares; /* under the executor's lock */
    weft__journal journal;
} weft__monitor;

/* NULL if it has never been observed. */
static inline weft__monitor *weft__monitor_of(const weft_executor *ex)
{
    const weft__settings *settings = weft__load(&ex->settings, acquire);
    return settings ? weft__load(&settings->monitor, acquire) : nullptr;
}

static inline bool weft__is_measured(const weft_executor *ex)
{
    const weft__monitor *monitor = weft__monitor_of(ex);
    return monitor && weft__load(&monitor->measuring, relaxed);
}

void weft__monitor_destroy(weft__monitor *monitor); /* NULL is fine */

/* ---- For runners. */

typedef struct {
    weft__probe *probe;
    weft_ns start, wait;
    bool outermost;
} weft__timing;

/* Around a task that the runner has counted as started, and has yet to count as completed.
 * False: there is no memory to time it, and so no timing to end. */
bool weft__timing_begin(weft__timing *timing, weft__runner *runner, const weft__job *job,
                        const weft_task *task);
void weft__timing_end(const weft__timing *timing, const weft_task *task, int outcome);

/* Ends the timing of the runner's outermost task, which will never return. */
void weft__timing_abandon(weft__runner *runner, int outcome);

/* Gives the runner a probe if it has none. NULL without memory. The executor has a monitor. */
weft__probe *weft__borrow_probe_locked(weft__runner *runner);

static inline void weft__return_probe_locked(weft__runner *runner)
{
    weft__probe *probe = weft__load(&runner->probe, relaxed);
    if (weft__likely(!probe))
        return;
    probe->next_spare = probe->monitor->spares;
    probe->monitor->spares = probe;
}

/* ---- For readers. */

/* weft_get_stats, but for the two latencies. */
void weft__read_counters(weft_executor *ex, weft_stats *stats);

/* The outermost task of a runner whose executor has a monitor. To never overstate its age, read
 * the clock first: the task may then have started later. */
weft__activity weft__activity_locked(weft__runner *runner);

static inline weft_ns weft__age_of(const weft__activity *task, weft_ns now)
{
    return now > task->start ? now - task->start : 0;
}

/* The name of the worker whose thread the runner is on, in any executor; or NULL. */
const char *weft__host_name_locked(const weft__runner *runner);

/* Sets `total` to the sum of every probe's histogram of that kind. */
void weft__gather(const weft__monitor *monitor, weft__latency_kind kind, weft__distribution *total);

#endif
