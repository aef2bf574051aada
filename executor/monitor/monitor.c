/* The monitor's life, and its two switches. */
#include "executor/monitor/monitor.h"

#include "executor/source.h"

enum {
    MOST_EVENTS = 100'000'000 /* some 5 GB: beyond what any trace viewer opens */
};

/* Made now if need be. NULL, with the last error set. */
static weft__monitor *need_monitor(weft_executor *ex)
{
    weft__settings *settings = weft__settings_of(ex);
    weft__monitor *monitor = weft__monitor_of(ex);
    if (monitor || !settings)
        return monitor;
    weft__monitor *made = weft__allocate_lines(sizeof *made);
    if (!made) {
        weft__refuse_memory("a monitor");
        return nullptr;
    }
    made->virtual_time = weft__is_on_virtual_time(ex);
    if (weft__compare_exchange(&settings->monitor, &monitor, made, acq_rel))
        return made;
    weft__free(made);
    return monitor;
}

void weft__monitor_destroy(weft__monitor *monitor)
{
    if (!monitor)
        return;
    for (weft__probe *probe = weft__load(&monitor->newest, acquire), *older; probe; probe = older) {
        older = probe->older;
        for (size_t kind = 0; kind < WEFT__LATENCIES; kind++)
            weft__histogram_destroy(&probe->histograms[kind]);
        weft__free(probe);
    }
    weft__journal_destroy(&monitor->journal);
    weft__free(monitor);
}

void weft__gather(const weft__monitor *monitor, weft__latency_kind kind, weft__distribution *total)
{
    memset(total, 0, sizeof *total);
    for (weft__probe *probe = weft__load(&monitor->newest, acquire); probe; probe = probe->older)
        weft__distribution_add(total, &probe->histograms[kind]);
}

/* ---- Switching. */

static void update_flag_locked(weft_executor *ex, const weft__monitor *monitor)
{
    bool on = weft__load(&monitor->measuring, relaxed) || weft__load(&monitor->tracing, relaxed);
    weft__set_flags_locked(ex, WEFT__OBSERVED, on ? WEFT__OBSERVED : 0);
}

int weft_measure(weft_executor *ex, bool on)
{
    int error = weft__check_executor(ex, "ex");
    if (error || (!on && !weft__monitor_of(ex)))
        return error;
    weft__monitor *monitor = need_monitor(ex);
    if (!monitor)
        return WEFT_NO_RESOURCES;

    weft__lock(&ex->lock);
    weft__store(&monitor->measuring, on, relaxed);
    update_flag_locked(ex, monitor);
    for (weft__link *link = ex->runners; on && link; link = weft__list_next(ex->runners, link))
        weft__activity_locked(weft__container(link, weft__runner, link)); /* sights its task */
    weft__unlock(&ex->lock);
    return 0;
}

int weft_trace(weft_executor *ex, size_t last_events)
{
    bool on = last_events > 0;
    int error = weft__check_executor(ex, "ex");
    if (error || (!on && !weft__monitor_of(ex)))
        return error;
    if (last_events > MOST_EVENTS)
        return weft_set_error(WEFT_INVALID, "last_events is %zu; it must be from 0 to %d",
                              last_events, MOST_EVENTS);
    weft__monitor *monitor = need_monitor(ex);
    if (!monitor)
        return WEFT_NO_RESOURCES;

    weft__lock(&ex->lock);
    if (on)
        weft__journal_set_capacity(&monitor->journal, last_events,
                                   !weft__load(&monitor->tracing, relaxed));
    weft__store(&monitor->tracing, on, relaxed);
    update_flag_locked(ex, monitor);
    weft__unlock(&ex->lock);
    return 0;
}
