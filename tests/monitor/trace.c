/* weft_trace: which runs are kept. formats.py checks the JSON. */
#include "monitor/reports.h"

#define RUN "\"ph\":\"X\""

CONTRACT(a_trace_holds_the_runs_while_it_was_on, true)
{
    weft_executor *ex = open_kind_with(kind, .threads.name = "a-long-name-for-a-thread-%d");
    run_named(ex, "before", 2);
    assert_lacks(trace_of(ex), RUN);
    assert_ok(weft_trace(ex, 100));
    run_named(ex, "during", 7);
    assert_ok(weft_trace(ex, 0));
    run_named(ex, "after", 2);
    const char *text = trace_of(ex);
    assert_equal(occurrences(text, RUN), 7);
    assert_equal(occurrences(text, "\"during\""), 7);
    assert_equal(occurrences(text, "\"wait_us\""), 7);
    assert_contains(text, kind->threads ? "\"a-long-name-for-a-thread-" : "\"thread_name\"");
    assert_contains(text, weft_get_name(ex));
    assert_equal(occurrences(trace_of(ex), RUN), 7);
    close_kind();
}

CONTRACT(a_trace_keeps_exactly_the_latest, true)
{
    weft_executor *ex = open_kind(kind);
    assert_ok(weft_trace(ex, 90));
    run_named(ex, "old", 300);
    run_named(ex, "new", 89);
    assert_equal(occurrences(trace_of(ex), "\"old\""), 1);
    assert_equal(occurrences(trace_of(ex), "\"new\""), 89);
    assert_ok(weft_trace(ex, 1));
    assert_equal(occurrences(trace_of(ex), RUN), 1);
    assert_contains(trace_of(ex), "\"new\"");
    close_kind();
}

CONTRACT(a_trace_shows_a_task_that_has_not_returned, true)
{
    weft_executor *ex = open_kind(kind);
    assert_ok(weft_trace(ex, 10));
    stall stuck = {};
    stall_begin(&stuck, ex, "stuck");
    assert_contains(line_with(trace_of(ex), "\"stuck\""), "\"unfinished\":true");
    stall_end(&stuck);
    assert_contains(line_with(trace_of(ex), "\"stuck\""), "\"outcome\":0");
    assert_equal(occurrences(trace_of(ex), RUN), 1);
    close_kind();
}

TEST(starting_again_begins_a_new_trace)
{
    weft_executor *ex = weft_direct_new();
    assert_ok(weft_trace(ex, 1000));
    run_named(ex, "first", 100);
    assert_ok(weft_trace(ex, 2000));
    assert_equal(occurrences(trace_of(ex), RUN), 100);
    assert_ok(weft_trace(ex, 0));
    nap(MOMENT);
    assert_ok(weft_trace(ex, 1000));
    run_named(ex, "second", 3);
    assert_equal(occurrences(trace_of(ex), RUN), 3);
    weft_close(ex);
}

/* Each of the stalled workers has old runs on hand, and files them only at the very end. */
TEST(the_old_runs_of_slow_workers_displace_no_newer_ones)
{
    enum { SLOW = 6, KEPT = 60 };
    for (int backlog = 34; backlog <= 42; backlog++) {
        weft_executor *ex = weft_direct_new();
        assert_ok(weft_trace(ex, KEPT));
        stall slow[SLOW] = {};
        for (int i = 0; i < SLOW; i++) {
            run_named(ex, "old", backlog);
            stall_begin(&slow[i], ex, "slow");
        }
        run_named(ex, "new", 7 * KEPT);
        for (int i = 0; i < SLOW; i++)
            stall_end(&slow[i]);
        assert_equal(occurrences(trace_of(ex), "\"slow\""), SLOW);
        assert_equal(occurrences(trace_of(ex), "\"new\""), KEPT - SLOW);
        weft_close(ex);
    }
}

TEST(a_trace_names_threads_that_are_gone)
{
    weft_executor *pool = pool_with(.core_size = 1, .keep_alive = MOMENT, .core_timeout = true,
                                    .threads.name = "brief-%d");
    weft_executor *serial = weft_serial_new(pool);
    assert_ok(weft_trace(serial, 10));
    for (int i = 0; i < 3; i++) {
        run_named(serial, "step", 1);
        assert_eventually(stats_of(pool).pool_size == 0);
    }
    weft_close(pool);
    assert_equal(occurrences(trace_of(serial), "\"thread_name\""), 3);
    assert_contains(trace_of(serial), "\"brief-1\"");
    assert_contains(trace_of(serial), "\"brief-3\"");
    weft_close(serial);
}

TEST(a_large_capacity_costs_nothing_until_it_is_used)
{
    weft_executor *ex = weft_direct_new();
    size_t before = heap_in_use();
    assert_ok(weft_trace(ex, 100'000'000));
    run_named(ex, "few", 10);
    assert_between(heap_in_use(), 0, before + 64 * 1024);
    assert_invalid(weft_trace(ex, 100000001), "last_events", "100000001");
    assert_invalid(weft_trace(ex, SIZE_MAX), "last_events");
    assert_equal(occurrences(trace_of(ex), RUN), 10);
    weft_close(ex);
}
