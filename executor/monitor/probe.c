/* Timing a runner's tasks, and reading what it is running. */
#include "executor/monitor/monitor.h"
#include "executor/os/clock.h"
#include "executor/os/identity.h"
#include "executor/os/memory.h"

static weft__probe *new_probe_locked(weft__monitor *monitor)
{
    weft__probe *probe = weft__allocate_lines(sizeof *probe);
    if (probe) {
        probe->monitor = monitor;
        probe->older = weft__load(&monitor->newest, relaxed);
        weft__store(&monitor->newest, probe, release);
    }
    return probe;
}

weft__probe *weft__borrow_probe_locked(weft__runner *runner)
{
    weft__probe *probe = weft__load(&runner->probe, relaxed);
    if (probe)
        return probe;
    weft__monitor *monitor = weft__monitor_of(runner->executor);
    probe = monitor->spares ? monitor->spares : new_probe_locked(monitor);
    if (probe) {
        monitor->spares = probe->next_spare;
        probe->sighted.start = 0;
        weft__store(&runner->probe, probe, release); /* the caller may be a reader */
    }
    return probe;
}

/* ---- Timing. */

static weft__probe *probe_of(weft__runner *runner)
{
    weft__probe *probe = weft__load(&runner->probe, acquire);
    if (weft__unlikely(!probe)) {
        weft__lock(&runner->executor->lock);
        probe = weft__borrow_probe_locked(runner);
        weft__unlock(&runner->executor->lock);
    }
    return probe;
}

static weft_ns wait_of(const weft__job *job, weft_ns now)
{
    weft_ns since = weft__waiting_since(job);
    if (since == 0 && now != 0) /* a virtual clock starts at 0 */
        return WEFT__UNKNOWN_WAIT;
    return now > since ? now - since : 0;
}

bool weft__timing_begin(weft__timing *timing, weft__runner *runner, const weft__job *job,
                        const weft_task *task)
{
    weft__probe *probe = probe_of(runner);
    if (!probe)
        return false;
    uint64_t depth =
        weft__load(&runner->started, relaxed) - weft__load(&runner->completed, relaxed);
    weft_ns start = weft__clock();
    weft_ns wait = wait_of(job, probe->monitor->virtual_time ? weft_now(runner->executor) : start);
    if (wait != WEFT__UNKNOWN_WAIT && weft__load(&probe->monitor->measuring, relaxed))
        weft__histogram_add(&probe->histograms[WEFT__QUEUE_WAIT], wait);
    if (depth == 1) {
        weft__store(&probe->fn, task->fn, release);
        weft__store(&probe->name, task->name, release);
        weft__store(&probe->thread_id, weft__thread_id(), release);
        weft__store(&probe->start, start, release);
    }
    *timing = (weft__timing){.probe = probe, .start = start, .wait = wait, .outermost = depth == 1};
    return true;
}

void weft__timing_end(const weft__timing *timing, const weft_task *task, int outcome)
{
    weft__probe *probe = timing->probe;
    weft__monitor *monitor = probe->monitor;
    weft_ns end = weft__clock();
    if (timing->outermost)
        weft__store(&probe->start, 0, relaxed);
    else
        weft__bump(&probe->nested, 1, relaxed);
    if (weft__load(&monitor->measuring, relaxed))
        weft__histogram_add(&probe->histograms[WEFT__RUN_TIME], end - timing->start);
    if (!weft__load(&monitor->tracing, relaxed))
        return;

    weft__event event = {.start = timing->start,
                         .end = end,
                         .wait = timing->wait,
                         .outcome = outcome,
                         .thread_id = weft__thread_id()};
    weft__name_event(&event, task->fn, task->name);
    weft__journal_add(&monitor->journal, &probe->page, &event);
}

/* ---- Reading. */

static weft__activity timed_activity(const weft__probe *probe)
{
    weft__activity activity;
    activity.start = weft__load(&probe->start, acquire);
    activity.fn = weft__load(&probe->fn, acquire);
    activity.name = weft__load(&probe->name, acquire);
    activity.thread_id = weft__load(&probe->thread_id, acquire);
    if (weft__load(&probe->start, relaxed) != activity.start) /* it has just begun or ended */
        activity.start = 0;
    return activity;
}

void weft__timing_abandon(weft__runner *runner, int outcome)
{
    weft__probe *probe = weft__load(&runner->probe, acquire);
    weft__activity task = probe ? timed_activity(probe) : (weft__activity){};
    if (task.start)
        weft__timing_end(&(weft__timing){probe, task.start, WEFT__UNKNOWN_WAIT, true},
                         &(weft_task){.fn = task.fn, .name = task.name}, outcome);
}

weft__activity weft__activity_locked(weft__runner *runner)
{
    uint64_t completed = weft__load(&runner->completed, acquire);
    bool running = runner->serves && weft__load(&runner->started, acquire) != completed;
    weft__probe *probe = running ? weft__borrow_probe_locked(runner) : nullptr;
    if (!probe)
        return (weft__activity){};
    /* A task is counted as nested before it is as completed, so this is never too high. */
    int64_t ended = (int64_t)completed - (int64_t)weft__load(&probe->nested, acquire);
    weft__activity timed = timed_activity(probe);
    if (timed.start)
        return timed;
    if (!probe->sighted.start || ended > probe->sighted_after) {
        probe->sighted = (weft__activity){.start = weft__clock(),
                                          .fn = weft__load(&runner->task_fn, acquire),
                                          .name = weft__load(&runner->task_name, acquire)};
        probe->sighted_after = ended;
    }
    return probe->sighted;
}

const char *weft__host_name_locked(const weft__runner *runner)
{
    while (runner->outer && !runner->thread_name)
        runner = runner->outer;
    return runner->thread_name;
}
