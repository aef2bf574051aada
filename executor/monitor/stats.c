/* The counters. Each is kept by whoever is nearest, so that no task writes a shared one: the work
 * source counts what it accepts, and each runner what it starts and completes. */
#include <weft/monitor.h>

#include "executor/crew/internal.h"
#include "executor/monitor/monitor.h"

/* A runner's starts are read before its completions, so that tasks which come and go in between
 * are not taken for running. Acceptances are read last, so that no unfinished task is missed. */
static void count_locked(weft_executor *ex, weft_stats *stats)
{
    uint64_t active = 0;
    stats->completed_count = ex->completed;
    stats->failed_count = ex->failed;
    for (weft__link *link = ex->runners; link; link = weft__list_next(ex->runners, link)) {
        const weft__runner *runner = weft__container(link, weft__runner, link);
        if (!runner->serves)
            continue;
        uint64_t started = weft__load(&runner->started, acquire);
        uint64_t completed = weft__load(&runner->completed, acquire);
        stats->completed_count += completed;
        stats->failed_count += weft__load(&runner->failed, relaxed);
        active += started > completed ? started - completed : 0;
    }
    stats->dropped_count = weft__load(&ex->dropped, acquire);
    stats->rejected_count = weft__load(&ex->rejected, relaxed);

    weft__reading reading = {};
    ex->kind->read(ex, &reading);
    stats->completed_count += reading.completed;
    stats->dropped_count += reading.dropped;
    uint64_t accepted = reading.accepted + weft__load(&ex->accepted, relaxed);
    uint64_t gone = active + stats->completed_count + stats->dropped_count;
    stats->task_count = accepted > gone ? accepted : gone;
    stats->queued = stats->task_count - gone;
    const weft__settings *settings = weft__load(&ex->settings, acquire);
    uint64_t discarded = settings ? weft__load(&settings->discarded_calls, relaxed) : 0;
    stats->task_count += discarded;
    stats->dropped_count += discarded;
    stats->rejected_count += discarded;
    stats->steal_count = reading.steals;
    stats->active_count = (int)active;
}

static void find_longest_locked(weft_executor *ex, weft_stats *stats)
{
    weft_ns now = weft__clock();
    weft__activity oldest = {.start = WEFT_FOREVER};
    for (weft__link *link = ex->runners; link; link = weft__list_next(ex->runners, link)) {
        weft__activity task = weft__activity_locked(weft__container(link, weft__runner, link));
        if (task.start && task.start < oldest.start)
            oldest = task;
    }
    stats->longest_running = weft__age_of(&oldest, now);
    stats->longest_running_name = oldest.name;
}

void weft__read_counters(weft_executor *ex, weft_stats *stats)
{
    *stats = (weft_stats){};
    weft__lock(&ex->lock);
    count_locked(ex, stats);
    if (weft__has_crew(ex)) {
        stats->pool_size = weft__crew_of(ex)->live;
        stats->largest_pool_size = weft__crew_of(ex)->largest;
    }
    if (weft__is_measured(ex))
        find_longest_locked(ex, stats);
    weft__unlock(&ex->lock);
}

/* Out of line, so that only an executor that has been observed needs the stack for it. */
[[gnu::noinline]] static weft_latency latency_of(const weft__monitor *monitor,
                                                 weft__latency_kind kind)
{
    weft__distribution total;
    weft__gather(monitor, kind, &total);
    return weft__summarise(&total);
}

int weft_get_stats(const weft_executor *ex, weft_stats *stats)
{
    int error = weft__check_executor(ex, "ex");
    if (error)
        return error;
    if (!stats)
        return weft__refuse_null("stats");
    weft__read_counters((weft_executor *)ex, stats); /* not const, for its lock */
    const weft__monitor *monitor = weft__monitor_of(ex);
    if (monitor) {
        stats->queue_wait = latency_of(monitor, WEFT__QUEUE_WAIT);
        stats->run_time = latency_of(monitor, WEFT__RUN_TIME);
    }
    return 0;
}
