/* weft_write_trace: Chrome's trace event format. Each executor is shown as a process, and each run
 * is a complete event on the thread that ran it. Times are in microseconds. */
#include "executor/monitor/monitor.h"
#include "executor/monitor/report.h"
#include "executor/os/clock.h"

enum { MICROSECOND_PLACES = 3 };

/* A task that is stuck is the one that a trace can least do without. */
static void add_unfinished(weft__excerpt *excerpt, weft_executor *ex)
{
    weft__lock(&ex->lock);
    weft_ns now = weft__clock();
    for (weft__link *link = ex->runners; link; link = weft__list_next(ex->runners, link)) {
        weft__runner *runner = weft__container(link, weft__runner, link);
        weft__activity task = weft__activity_locked(runner);
        if (!task.start || !task.thread_id || task.start > now)
            continue;
        weft__event event = {.start = task.start,
                             .end = now,
                             .wait = WEFT__UNKNOWN_WAIT,
                             .thread_id = task.thread_id,
                             .unfinished = true};
        weft__name_event(&event, task.fn, task.name);
        const char *thread_name = weft__host_name_locked(runner);
        weft__excerpt_add(excerpt, &event, thread_name ? thread_name : "caller");
    }
    weft__unlock(&ex->lock);
}

/* Names a process, or with a `thread_id` one of its threads. */
static void put_name(weft__report *report, size_t process, int thread_id, const char *name)
{
    weft__put_format(report,
                     "{\"name\":\"%s_name\",\"ph\":\"M\",\"ts\":0,\"pid\":%zu,\"tid\":%d,"
                     "\"args\":{\"name\":\"",
                     thread_id ? "thread" : "process", process, thread_id);
    weft__put_quoted(report, name, WEFT__FOR_JSON);
    weft__put(report, "\"}}");
}

static void put_number(weft__report *report, const char *before, uint64_t value, unsigned places)
{
    weft__put(report, before);
    weft__put_decimal(report, value, places);
}

static void put_run(weft__report *report, size_t process, const weft__event *run)
{
    weft__put(report, "{\"name\":\"");
    weft__put_task(report, run->named ? nullptr : run->fn, run->named ? run->name : nullptr,
                   WEFT__FOR_JSON);
    weft__put(report, "\",\"cat\":\"task\",\"ph\":\"X\"");
    put_number(report, ",\"ts\":", (uint64_t)run->start, MICROSECOND_PLACES);
    put_number(report, ",\"dur\":", (uint64_t)(run->end - run->start), MICROSECOND_PLACES);
    put_number(report, ",\"pid\":", process, 0);
    put_number(report, ",\"tid\":", (uint64_t)run->thread_id, 0);
    if (run->unfinished)
        weft__put(report, ",\"args\":{\"unfinished\":true");
    else
        weft__put_format(report, ",\"args\":{\"outcome\":%d", run->outcome);
    if (run->wait != WEFT__UNKNOWN_WAIT)
        put_number(report, ",\"wait_us\":", (uint64_t)run->wait, MICROSECOND_PLACES);
    weft__put(report, "}}");
}

static void put_runs(weft__report *report, size_t process, weft_executor *ex, FILE *out)
{
    weft__monitor *monitor = weft__monitor_of(ex);
    if (!monitor)
        return;
    weft__excerpt excerpt = {};
    weft__excerpt_copy(&excerpt, &monitor->journal);
    if (weft__load(&monitor->tracing, relaxed))
        add_unfinished(&excerpt, ex);
    weft__excerpt_sort(&excerpt);
    if (excerpt.incomplete)
        weft__report_out_of_memory(report);

    for (size_t i = 0; i < excerpt.count && !report->error; i++) {
        const weft__event *run = excerpt.events[i];
        if (i == 0 || run->thread_id != excerpt.events[i - 1]->thread_id) {
            weft__put(report, ",\n");
            put_name(report, process, run->thread_id, weft__thread_name_in(run));
        }
        weft__put(report, ",\n");
        put_run(report, process, run);
        weft__report_spill(report, out);
    }
    weft__excerpt_destroy(&excerpt);
}

int weft_write_trace(weft_executor *const *executors, size_t count, FILE *out)
{
    int error = weft__check_subjects(executors, count, out);
    if (error)
        return error;
    weft__report report = {};
    weft__put(&report, "{\"displayTimeUnit\":\"ns\",\"traceEvents\":[");
    for (size_t i = 0; i < count && !report.error; i++) {
        weft__put(&report, i == 0 ? "\n" : ",\n");
        put_name(&report, i + 1, 0, weft_get_name(executors[i]));
        put_runs(&report, i + 1, executors[i], out);
    }
    weft__put(&report, "\n]}\n");
    return weft__report_finish(&report, out);
}
