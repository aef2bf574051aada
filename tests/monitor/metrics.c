/* weft_write_prometheus: the values. formats.py checks the syntax. */
#include "monitor/reports.h"

#include <stdlib.h>
#include <string.h>

static double value_of(weft_executor *ex, const char *metric)
{
    char series[128];
    snprintf(series, sizeof series, "%s{executor=\"%s\"} ", metric, weft_get_name(ex));
    return strtod(line_with(metrics_of(&ex, 1), series) + strlen(series), nullptr);
}

CONTRACT(metrics_carry_the_counters, true)
{
    weft_executor *ex = open_kind(kind);
    run_named(ex, "fine", 2);
    assert_equal(finish(submit(ex, failing_task, nullptr)), TASK_ERROR);
    assert_lacks(metrics_of(&ex, 1), "seconds");
    assert_ok(weft_measure(ex, true));
    run_named(ex, "measured", 1);
    stall stuck = {};
    stall_begin(&stuck, ex, "stuck");
    nap(MOMENT);
    assert_equal(value_of(ex, "weft_tasks_accepted_total"), 5);
    assert_equal(value_of(ex, "weft_tasks_completed_total"), 4);
    assert_equal(value_of(ex, "weft_tasks_failed_total"), 1);
    assert_equal(value_of(ex, "weft_tasks_active"), 1);
    assert_equal(value_of(ex, "weft_task_wait_seconds_count"), 2);
    assert_equal(value_of(ex, "weft_task_run_seconds_count"), 1);
    assert_equal(value_of(ex, "weft_task_run_seconds_sum") * 1e9 + 0.5, stats_of(ex).run_time.max);
    assert_between(value_of(ex, "weft_longest_running_seconds") * 1e9, MOMENT, PATIENCE);
    stall_end(&stuck);
    close_kind();
}

TEST(metrics_show_saturation_and_limits)
{
    weft_executor *ex = pool_with(.core_size = 1, .max_size = 2, .queue_capacity = 3);
    gate busy = {};
    for (int i = 0; i < 9; i++)
        assert_equal(weft_execute(ex, gate_task, &busy), i < 5 ? 0 : WEFT_REJECTED);
    assert_true(gate_await(&busy, 2));
    assert_equal(value_of(ex, "weft_workers"), 2);
    assert_equal(value_of(ex, "weft_workers_core"), 1);
    assert_equal(value_of(ex, "weft_workers_max"), 2);
    assert_equal(value_of(ex, "weft_queue_capacity"), 3);
    assert_equal(value_of(ex, "weft_tasks_queued"), 3);
    assert_equal(value_of(ex, "weft_tasks_rejected_total"), 4);
    assert_equal(value_of(ex, "weft_state"), WEFT_STATE_RUNNING);
    assert_equal(weft_shutdown_now(ex, nullptr, nullptr), 3);
    gate_open(&busy);
    terminate(ex);
    assert_equal(value_of(ex, "weft_tasks_dropped_total"), 3);
    assert_equal(value_of(ex, "weft_workers"), 0);
    assert_equal(value_of(ex, "weft_workers_largest"), 2);
    assert_equal(value_of(ex, "weft_state"), WEFT_STATE_TERMINATED);
    weft_close(ex);
}

TEST(each_executor_has_labels_of_its_own)
{
    weft_executor *all[] = {pool_with(.name = "io"), weft_direct_new(),
                            pool_with(.name = "io", .core_size = 77), weft_direct_new()};
    const char *text = metrics_of(all, COUNT_OF(all));
    assert_equal(occurrences(text, "# TYPE weft_tasks_queued "), 1);
    assert_equal(occurrences(text, "\nweft_tasks_queued{"), 4);
    assert_equal(occurrences(line_with(text, "} 77\n"), "{executor=\"io\",namesake=\"1\"}"), 1);
    assert_equal(occurrences(text, "weft_tasks_queued{executor=\"io\"}"), 1);
    assert_string_not_equal(weft_get_name(all[1]), weft_get_name(all[3]));
    assert_lacks(text, "weft_queue_capacity");
    for (size_t i = 0; i < COUNT_OF(all); i++)
        weft_close(all[i]);
}
