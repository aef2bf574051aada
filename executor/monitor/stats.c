/* The counters. Each is kept by whoever is nearest, so that no task writes a shared one: the work
 * source counts what it accepts, and each runner what it starts and completes. */
#include <weft/monitor.h>

#include "executor/crew/internal.h"

/* Each count is read before those that run ahead of it, so no difference is negative. */
static void count_locked(weft_executor *ex, weft_stats *stats)
{
    uint64_t active = 0;
    stats->completed_count = ex->completed;
    stats->failed_count = ex->failed;
    for (weft__link *link = ex->runners; link; link = weft__list_next(ex->runners, link)) {
        const weft__runner *runner = weft__container(link, weft__runner, link);
        if (!runner->serves)
            continue;
        uint64_t completed = weft__load(&runner->completed, acquire);
        stats->completed_count += completed;
        stats->failed_count += weft__load(&runner->failed, relaxed);
        active += weft__load(&runner->started, acquire) - completed;
    }
    stats->dropped_count = weft__load(&ex->dropped, acquire);
    stats->rejected_count = weft__load(&ex->rejected, relaxed);

    weft__reading reading = {0};
    ex->kind->read(ex, &reading);
    stats->completed_count += reading.completed;
    stats->dropped_count += reading.dropped;
    uint64_t accepted = reading.accepted + weft__load(&ex->accepted, relaxed);
    uint64_t gone = active + stats->completed_count + stats->dropped_count;
    stats->task_count = accepted > gone ? accepted : gone;
    stats->queued = stats->task_count - gone;
    stats->steal_count = reading.steals;
    stats->active_count = (int)active;
}

int weft_get_stats(const weft_executor *handle, weft_stats *stats)
{
    int error = weft__check_executor(handle, "ex");
    if (error)
        return error;
    if (!stats)
        return weft__refuse_null("stats");
    weft_executor *ex = (weft_executor *)handle; /* for its lock */
    *stats = (weft_stats){0};
    weft__lock(&ex->lock);
    count_locked(ex, stats);
    if (weft__has_crew(ex)) {
        stats->pool_size = weft__crew_of(ex)->live;
        stats->largest_pool_size = weft__crew_of(ex)->largest;
    }
    weft__unlock(&ex->lock);
    return 0;
}
