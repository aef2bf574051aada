/* weft_write_prometheus: the text exposition format, version 0.0.4. It wants all series of a metric
 * together, so every executor is sampled before any is written. */
#include "executor/crew/internal.h"
#include "executor/monitor/monitor.h"
#include "executor/monitor/report.h"

typedef enum {
    STATE,
    WORKERS,
    LARGEST,
    CORE_SIZE,
    MAX_SIZE,
    CAPACITY,
    ACTIVE,
    QUEUED,
    ACCEPTED,
    COMPLETED,
    FAILED,
    DROPPED,
    REJECTED,
    STEALS,
    LONGEST,
    FIGURES
} figure;

enum { SECOND_PLACES = 9 };

typedef struct {
    const char *name, *type, *help;
    unsigned places; /* its values are in units of ten to the minus this */
} metric;

static const metric figure_metrics[FIGURES] = {
    [STATE] = {"weft_state", "gauge", "0 running, 1 shutdown, 2 stop, 3 tidying, 4 terminated.", 0},
    [WORKERS] = {"weft_workers", "gauge", "Worker threads that exist.", 0},
    [LARGEST] = {"weft_workers_largest", "gauge", "The most workers there have been at once.", 0},
    [CORE_SIZE] = {"weft_workers_core", "gauge", "The core size.", 0},
    [MAX_SIZE] = {"weft_workers_max", "gauge", "The maximum size.", 0},
    [CAPACITY] = {"weft_queue_capacity", "gauge", "Tasks that a bounded queue can hold.", 0},
    [ACTIVE] = {"weft_tasks_active", "gauge", "Tasks that are running.", 0},
    [QUEUED] = {"weft_tasks_queued", "gauge", "Tasks that are waiting, timers included.", 0},
    [ACCEPTED] = {"weft_tasks_accepted_total", "counter", "Tasks accepted.", 0},
    [COMPLETED] = {"weft_tasks_completed_total", "counter", "Tasks that ran, with any outcome.", 0},
    [FAILED] = {"weft_tasks_failed_total", "counter", "Tasks that ran and failed.", 0},
    [DROPPED] = {"weft_tasks_dropped_total", "counter", "Tasks cancelled or discarded unrun.", 0},
    [REJECTED] = {"weft_tasks_rejected_total", "counter", "Uses of the rejection policy.", 0},
    [STEALS] = {"weft_steals_total", "counter", "Work that one worker took from another.", 0},
    [LONGEST] = {"weft_longest_running_seconds", "gauge", "Age of the oldest running task.",
                 SECOND_PLACES},
};

static const metric latency_metrics[WEFT__LATENCIES] = {
    [WEFT__QUEUE_WAIT] = {"weft_task_wait_seconds", "histogram",
                          "Time from submission, or a timer's due time, to start.", SECOND_PLACES},
    [WEFT__RUN_TIME] = {"weft_task_run_seconds", "histogram", "Time from start to return.",
                        SECOND_PLACES},
};

#define DECADE(unit) (unit), (unit) * 5 / 2, (unit) * 5
static const weft_ns bounds[] = {
    WEFT_MICROSECOND,
    10 * WEFT_MICROSECOND,
    DECADE(100 * WEFT_MICROSECOND),
    DECADE(WEFT_MILLISECOND),
    DECADE(10 * WEFT_MILLISECOND),
    DECADE(100 * WEFT_MILLISECOND),
    DECADE(WEFT_SECOND),
    10 * WEFT_SECOND,
    WEFT_MINUTE,
    10 * WEFT_MINUTE,
};
enum { BOUNDS = sizeof bounds / sizeof *bounds };

/* ---- Sampling. */

constexpr uint64_t ABSENT = UINT64_MAX; /* a figure that this executor does not have */

typedef struct {
    weft_executor *ex;
    size_t position;   /* among the caller's executors */
    const char *label; /* its name, quoted */
    size_t namesakes;  /* earlier executors with the same label */
    uint64_t figures[FIGURES];
} sample;

static void read_limits(const weft_executor *ex, uint64_t *figures)
{
    weft_limits limits = {};
    if (weft__has_limits(ex))
        weft_get_limits(ex, &limits);
    bool bounded = limits.queue_capacity > 0 || (weft__flags_of(ex) & WEFT__HAND_OFF);
    figures[CAPACITY] = bounded ? limits.queue_capacity : ABSENT;
    figures[CORE_SIZE] = weft__has_crew(ex) ? (uint64_t)limits.core_size : ABSENT;
    figures[MAX_SIZE] = weft__has_crew(ex) ? (uint64_t)limits.max_size : ABSENT;
}

static void read_figures(weft_executor *ex, uint64_t *figures)
{
    weft_stats stats;
    weft__read_counters(ex, &stats);
    read_limits(ex, figures);
    figures[STATE] = weft_get_state(ex);
    figures[WORKERS] = (uint64_t)stats.pool_size;
    figures[LARGEST] = (uint64_t)stats.largest_pool_size;
    figures[ACTIVE] = (uint64_t)stats.active_count;
    figures[QUEUED] = stats.queued;
    figures[ACCEPTED] = stats.task_count;
    figures[COMPLETED] = stats.completed_count;
    figures[FAILED] = stats.failed_count;
    figures[DROPPED] = stats.dropped_count;
    figures[REJECTED] = stats.rejected_count;
    figures[STEALS] = stats.steal_count;
    figures[LONGEST] = weft__is_measured(ex) ? (uint64_t)stats.longest_running : ABSENT;
}

static int by_label(const void *left, const void *right)
{
    const sample *a = left, *b = right;
    int order = strcmp(a->label, b->label);
    return order ? order : (a->position > b->position) - (a->position < b->position);
}

/* `labels` holds each executor's in turn, terminated. Two series with the same labels would spoil
 * the whole scrape, and names may be alike or become so in quoting: so namesakes are numbered. */
static void take_samples(sample *samples, weft_executor *const *executors, size_t count,
                         const char *labels)
{
    for (size_t i = 0; i < count; i++, labels += strlen(labels) + 1) {
        samples[i] = (sample){.ex = executors[i], .position = i, .label = labels};
        read_figures(executors[i], samples[i].figures);
    }
    qsort(samples, count, sizeof *samples, by_label);
    for (size_t i = 1; i < count; i++)
        if (strcmp(samples[i].label, samples[i - 1].label) == 0)
            samples[i].namesakes = samples[i - 1].namesakes + 1;
}

/* ---- Writing. */

/* Introduces a metric before its first series. */
static void introduce(weft__report *report, const metric *it, bool *introduced)
{
    if (!*introduced)
        weft__put_format(report, "# HELP %s %s\n# TYPE %s %s\n", it->name, it->help, it->name,
                         it->type);
    *introduced = true;
}

/* Leaves the labels open. */
static void begin_series(weft__report *report, const metric *it, const char *suffix,
                         const sample *of)
{
    weft__put(report, it->name);
    weft__put(report, suffix);
    weft__put(report, "{executor=\"");
    weft__put(report, of->label);
    weft__put(report, "\"");
    if (of->namesakes > 0)
        weft__put_format(report, ",namesake=\"%zu\"", of->namesakes);
}

static void end_series(weft__report *report, uint64_t value, unsigned places)
{
    weft__put(report, "} ");
    weft__put_decimal(report, value, places);
    weft__put(report, "\n");
}

static void put_figure(weft__report *report, figure which, const sample *of, bool *introduced)
{
    const metric *it = &figure_metrics[which];
    if (of->figures[which] == ABSENT)
        return;
    introduce(report, it, introduced);
    begin_series(report, it, "", of);
    end_series(report, of->figures[which], it->places);
}

static void put_sum(weft__report *report, const metric *it, const sample *of, double sum)
{
    unsigned places = it->places;
    for (; sum >= 0x1p63 && places > 0; places--)
        sum /= 10;
    begin_series(report, it, "_sum", of);
    end_series(report, (uint64_t)sum, places);
}

static void put_histogram(weft__report *report, weft__latency_kind kind, const sample *of,
                          bool *introduced)
{
    const metric *it = &latency_metrics[kind];
    const weft__monitor *monitor = weft__monitor_of(of->ex);
    if (!monitor)
        return;
    weft__distribution total;
    weft__gather(monitor, kind, &total);
    if (total.count == 0 && !weft__is_measured(of->ex))
        return;
    uint64_t counts[BOUNDS + 1] = {[BOUNDS] = total.count};
    weft__count_up_to(&total, bounds, BOUNDS, counts);

    introduce(report, it, introduced);
    for (size_t i = 0; i <= BOUNDS; i++) {
        begin_series(report, it, "_bucket", of);
        weft__put(report, ",le=\"");
        if (i < BOUNDS)
            weft__put_decimal(report, (uint64_t)bounds[i], it->places);
        weft__put(report, i < BOUNDS ? "\"" : "+Inf\"");
        end_series(report, counts[i], 0);
    }
    put_sum(report, it, of, total.sum);
    begin_series(report, it, "_count", of);
    end_series(report, total.count, 0);
}

static void put_metrics(weft__report *report, const sample *samples, size_t count, FILE *out)
{
    for (unsigned which = 0; which < (unsigned)FIGURES + WEFT__LATENCIES; which++) {
        bool introduced = false;
        for (size_t i = 0; i < count && !report->error; i++) {
            if (which < FIGURES)
                put_figure(report, which, &samples[i], &introduced);
            else
                put_histogram(report, which - FIGURES, &samples[i], &introduced);
            weft__report_spill(report, out);
        }
    }
}

int weft_write_prometheus(weft_executor *const *executors, size_t count, FILE *out)
{
    int error = weft__check_subjects(executors, count, out);
    if (error || count == 0)
        return error;
    weft__report labels = {}, report = {};
    for (size_t i = 0; i < count; i++) {
        weft__put_quoted(&labels, weft_get_name(executors[i]), WEFT__FOR_LABEL);
        weft__put_bytes(&labels, "", 1);
    }
    sample *samples = weft__allocate_zeroed(count, sizeof *samples);
    if (samples && !labels.error) {
        take_samples(samples, executors, count, labels.text);
        put_metrics(&report, samples, count, out);
    } else {
        weft__report_out_of_memory(&report);
    }
    weft__free(samples);
    weft__free(labels.text);
    return weft__report_finish(&report, out);
}
