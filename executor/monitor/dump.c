/* weft_dump: an executor at a glance, for a person. */
#include <inttypes.h>

#include "executor/crew/internal.h"
#include "executor/monitor/monitor.h"
#include "executor/monitor/report.h"

enum { THREAD_WIDTH = 20, DURATION_WIDTH = 11 };

/* Fills a column that began at `start`, leaving at least a space before the next. */
static void end_column(weft__report *report, size_t start, size_t width)
{
    size_t characters = 0;
    for (size_t i = start; i < report->length; i++)
        characters += ((unsigned char)report->text[i] & 0xC0) != 0x80;
    weft__put_format(report, "%*s", characters < width ? (int)(width - characters) : 1, "");
}

static void put_duration(weft__report *report, weft_ns duration)
{
    static const struct {
        weft_ns size;
        const char *symbol;
    } units[] = {{WEFT_HOUR, " h"},
                 {WEFT_SECOND, " s"},
                 {WEFT_MILLISECOND, " ms"},
                 {WEFT_MICROSECOND, " us"}};
    for (size_t i = 0; i < sizeof units / sizeof *units; i++) {
        if (duration >= units[i].size) {
            weft__put_decimal(report, (uint64_t)(duration / (units[i].size / 10)), 1);
            weft__put(report, units[i].symbol);
            return;
        }
    }
    weft__put_format(report, "%" PRId64 " ns", duration);
}

/* ---- The executor. */

static void put_heading(weft__report *report, const weft_executor *ex)
{
    static const char *const states[] = {
        [WEFT_STATE_RUNNING] = "running",
        [WEFT_STATE_SHUTDOWN] = "shutdown",
        [WEFT_STATE_STOP] = "stop",
        [WEFT_STATE_TIDYING] = "tidying",
        [WEFT_STATE_TERMINATED] = "terminated",
    };
    weft__put_quoted(report, weft_get_name(ex), WEFT__FOR_PERSON);
    weft__put_format(report, ": %s", ex->kind->name);
    if (ex->target) {
        weft__put(report, " on ");
        weft__put_quoted(report, weft_get_name(ex->target), WEFT__FOR_PERSON);
    }
    weft__put_format(report, ", %s\n", states[weft_get_state(ex)]);
}

static void put_limits(weft__report *report, const weft_executor *ex)
{
    weft_limits limits;
    if (!weft__has_limits(ex) || weft_get_limits(ex, &limits) != 0)
        return;
    weft__put(report, "  limits   ");
    if (weft__has_crew(ex)) {
        weft__put_format(report, "core %d, max %d, keep-alive ", limits.core_size, limits.max_size);
        if (limits.keep_alive == WEFT_FOREVER)
            weft__put(report, "forever");
        else
            put_duration(report, limits.keep_alive);
        weft__put(report, limits.core_timeout ? " (core too), " : ", ");
    }
    if (limits.queue_capacity > 0)
        weft__put_format(report, "queue %zu\n", limits.queue_capacity);
    else
        weft__put_format(report, "queue %s\n",
                         weft__flags_of(ex) & WEFT__HAND_OFF ? "synchronous" : "unbounded");
}

static void put_counters(weft__report *report, const weft_executor *ex, const weft_stats *stats)
{
    if (weft__has_crew(ex))
        weft__put_format(report, "  workers  %d now, %d at most\n", stats->pool_size,
                         stats->largest_pool_size);
    weft__put_format(report, "  tasks    %d active, %" PRIu64 " queued\n", stats->active_count,
                     stats->queued);
    weft__put_format(report,
                     "  totals   %" PRIu64 " accepted, %" PRIu64 " completed, %" PRIu64
                     " failed, %" PRIu64 " dropped, %" PRIu64 " rejected",
                     stats->task_count, stats->completed_count, stats->failed_count,
                     stats->dropped_count, stats->rejected_count);
    if (stats->steal_count > 0)
        weft__put_format(report, ", %" PRIu64 " steals", stats->steal_count);
    weft__put(report, "\n");
}

static void put_latency(weft__report *report, const char *title, const weft_latency *latency)
{
    static const char *const names[] = {"min", "mean", "p50", "p90", "p99", "max"};
    const weft_ns values[] = {latency->min, latency->mean, latency->p50,
                              latency->p90, latency->p99,  latency->max};
    if (latency->count == 0)
        return;
    weft__put_format(report, "  %-9s", title);
    for (size_t i = 0; i < sizeof values / sizeof *values; i++) {
        weft__put_format(report, "%s%s ", i == 0 ? "" : ", ", names[i]);
        put_duration(report, values[i]);
    }
    weft__put(report, "\n");
}

/* ---- Its threads. */

static void put_thread(weft__report *report, const weft__runner *runner)
{
    const char *name = weft__host_name_locked(runner);
    weft__put(report, "  ");
    size_t start = report->length;
    weft__put_quoted(report, name ? name : "(caller)", WEFT__FOR_PERSON);
    end_column(report, start, THREAD_WIDTH);
}

/* Adds a row, without its newline, if the runner has a task. Returns whether it has. */
static bool put_task_locked(weft__report *report, weft__runner *runner)
{
    weft_ns now = weft__clock();
    weft_fn fn = weft__load(&runner->task_fn, acquire);
    const char *name = weft__load(&runner->task_name, acquire);
    if (!fn)
        return false;
    weft__activity outermost = {};
    if (weft__flags_of(runner->executor) & WEFT__OBSERVED)
        outermost = weft__activity_locked(runner);

    put_thread(report, runner);
    size_t start = report->length;
    weft__put(report, outermost.start && !outermost.thread_id ? ">" : "");
    if (outermost.start)
        put_duration(report, weft__age_of(&outermost, now));
    else
        weft__put(report, "-");
    end_column(report, start, DURATION_WIDTH);

    uint64_t started = weft__load(&runner->started, acquire);
    if (outermost.fn && started > weft__load(&runner->completed, acquire) + 1) {
        weft__put_task(report, outermost.fn, outermost.name, WEFT__FOR_PERSON);
        weft__put(report, " > ");
    }
    weft__put_task(report, fn, name, WEFT__FOR_PERSON);
    return true;
}

/* Whether some worker may be at work that is not one of the executor's tasks. */
static bool has_chores_locked(weft_executor *ex)
{
    if (!weft__has_crew(ex))
        return true;
    uint64_t census = weft__load(&weft__crew_of(ex)->census, seq_cst);
    int busy = weft__busy(census);
    for (weft__link *link = ex->runners; link; link = weft__list_next(ex->runners, link)) {
        const weft__runner *runner = weft__container(link, weft__runner, link);
        busy -= runner->thread_name && weft__load(&runner->task_fn, relaxed);
    }
    return busy > 0;
}

static bool is_asleep(weft__runner *runner)
{
    const weft__worker *worker = weft__worker_of(runner);
    return worker && weft__load(&worker->asleep, relaxed);
}

/* The tasks that serial executors are running on its threads. Nothing else holds the locks of two
 * executors, and a dependent stays in the list, and so in memory, while its target's is held. */
static void put_dependents_locked(weft__report *report, const weft_executor *target)
{
    const weft__settings *settings = weft__load(&target->settings, acquire);
    weft__link *list = settings ? settings->dependents : nullptr;
    for (weft__link *each = list; each; each = weft__list_next(list, each)) {
        weft_executor *ex = &weft__container(each, weft__dependent, link)->executor;
        weft__lock(&ex->lock);
        for (weft__link *link = ex->runners; link; link = weft__list_next(ex->runners, link)) {
            if (put_task_locked(report, weft__container(link, weft__runner, link))) {
                weft__put(report, " (in ");
                weft__put_quoted(report, weft_get_name(ex), WEFT__FOR_PERSON);
                weft__put(report, ")\n");
            }
        }
        put_dependents_locked(report, ex);
        weft__unlock(&ex->lock);
    }
}

static void put_threads_locked(weft__report *report, weft_executor *ex)
{
    if (!ex->runners)
        return;
    weft__put_format(report, "  %-*s%-*sTASK\n", THREAD_WIDTH, "THREAD", DURATION_WIDTH, "FOR");
    bool has_chores = has_chores_locked(ex);
    for (weft__link *link = ex->runners; link; link = weft__list_next(ex->runners, link)) {
        weft__runner *runner = weft__container(link, weft__runner, link);
        if (put_task_locked(report, runner)) {
            weft__put(report, runner->serves ? "\n" : " (rejected, run by its caller)\n");
        } else if (runner->serves) {
            put_thread(report, runner);
            weft__put_format(report, "%-*s(%s)\n", DURATION_WIDTH, "-",
                             has_chores && !is_asleep(runner) ? "other work" : "idle");
        }
    }
    if (has_chores)
        put_dependents_locked(report, ex);
}

int weft_dump(const weft_executor *ex, FILE *out)
{
    weft_stats stats;
    int error = weft_get_stats(ex, &stats);
    if (error)
        return error;
    if (!out)
        return weft__refuse_null("out");

    weft__report report = {};
    put_heading(&report, ex);
    put_limits(&report, ex);
    put_counters(&report, ex, &stats);
    put_latency(&report, "waited", &stats.queue_wait);
    put_latency(&report, "ran", &stats.run_time);
    weft_executor *locked = (weft_executor *)ex;
    weft__lock(&locked->lock);
    put_threads_locked(&report, locked);
    weft__unlock(&locked->lock);
    return weft__report_finish(&report, out);
}
