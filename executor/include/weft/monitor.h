/** @file
 * Seeing inside an executor: counters, latencies, dumps, metrics and traces.
 *
 * None of these calls waits for a task, so they work while every worker is stuck. Those that take a
 * stream flush it, and hold no lock while they write. In what they write, any name stays text.
 */
#ifndef WEFT_MONITOR_H
#define WEFT_MONITOR_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <stdio.h>

#include <weft/error.h>
#include <weft/time.h>

#ifdef __cplusplus
extern "C" {
#endif
#pragma GCC visibility push(default)

/** A summary of measured durations. Percentiles are within 2% of the exact value. */
typedef struct {
    uint64_t count; /**< How many were measured. */
    weft_ns min;    /**< The shortest. */
    weft_ns mean;   /**< The average. */
    weft_ns p50;    /**< The median. */
    weft_ns p90;    /**< The 90th percentile. */
    weft_ns p99;    /**< The 99th percentile. */
    weft_ns max;    /**< The longest. */
} weft_latency;

/** The counters of an executor.
 *
 * They are exact whenever the executor is at rest, which includes having tasks that are blocked.
 * Each run of a periodic timer is one task. A cancel is counted at once. A discarded task counts
 * as accepted, dropped and rejected; one that its caller ran, or that was forwarded, only as
 * rejected; and one refused after shutdown not at all. */
typedef struct {
    int pool_size;            /**< Workers that exist now. */
    int active_count;         /**< Tasks that are running. */
    int largest_pool_size;    /**< The highest `pool_size` so far. */
    uint64_t queued;          /**< Tasks waiting, with timers that are not yet due. */
    uint64_t task_count;      /**< Tasks accepted: queued + active + completed + dropped. */
    uint64_t completed_count; /**< Tasks that ran, whatever their outcome. */
    uint64_t dropped_count;   /**< Tasks cancelled or discarded before they could run. */
    uint64_t failed_count;    /**< Completed tasks that failed, WEFT_THREAD_DIED included. */
    uint64_t rejected_count;  /**< Times that the rejection policy was applied. */
    uint64_t steal_count;     /**< Work that one fork-join worker took from another. */
    /** Time from submission to start; for a timer, its lateness. Needs weft_measure(). */
    weft_latency queue_wait;
    /** Time from start to return. Needs weft_measure(). */
    weft_latency run_time;
    /** The age of the oldest task that is running now. Needs weft_measure(). */
    weft_ns longest_running;
    /** The weft_task::name of that task, or NULL. Needs weft_measure(). */
    const char *longest_running_name;
} weft_stats;

/** Returns the name of `ex`: the one in its config, or else a unique one that Weft gave it.
 * The text is valid until the executor is closed. */
const char *weft_get_name(const weft_executor *ex);

/** Copies the counters of `ex` to `*stats`.
 * @return 0 or an error. */
int weft_get_stats(const weft_executor *ex, weft_stats *stats);

/** Switches the timing of tasks on or off, at any moment. It is off in a new executor. While on,
 * it costs up to three clock reads a task. The latencies are kept while it is off. A task that is
 * already running adds nothing to them, but can be the longest-running, timed from the switch.
 * @return 0, or WEFT_NO_RESOURCES. */
int weft_measure(weft_executor *ex, bool on);

/** Writes a table for a person to read: the executor's name, state, limits and counters, and the
 * task that each worker is running. It does not need weft_measure().
 * @return 0, or WEFT_NO_RESOURCES if memory ran out or the write failed. */
int weft_dump(const weft_executor *ex, FILE *out);

/** Writes the counters of `count` executors in Prometheus's text format, labelled with
 * weft_get_name(). Executors of one name are told apart by a second label, `namesake`.
 * @return 0, or WEFT_NO_RESOURCES if memory ran out or the write failed. */
int weft_write_prometheus(weft_executor *const *executors, size_t count, FILE *out);

/** Starts recording task runs, keeping only the latest `last_events`. That may be up to 100
 * million; memory is taken as runs are recorded. 0 stops the recording, which is kept until the
 * next one starts.
 * @return 0, or WEFT_NO_RESOURCES. */
int weft_trace(weft_executor *ex, size_t last_events);

/** Writes what weft_trace() has recorded for `count` executors as Chrome trace JSON, which
 * Perfetto opens. While recording, that includes runs that have not ended.
 * @return 0, or WEFT_NO_RESOURCES if memory ran out or the write failed. */
int weft_write_trace(weft_executor *const *executors, size_t count, FILE *out);

#pragma GCC visibility pop
#ifdef __cplusplus
}
#endif
#endif
