/* weft_dump. */
#include "monitor/reports.h"

#include <inttypes.h>

CONTRACT(a_dump_names_every_stuck_task_unmeasured, true)
{
    static const char *const names[MAX_WIDTH] = {"alpha", "beta", "gamma", "delta"};
    weft_executor *ex = open_kind_with(kind, .threads.name = "hand-%d");
    stall stuck[MAX_WIDTH] = {};
    for (int i = 0; i < kind->width; i++)
        stall_begin(&stuck[i], ex, names[i]);
    const char *text = dump_of(ex);
    assert_contains(line_with(text, weft_get_name(ex)), ", running");
    for (int i = 0; i < kind->width; i++)
        assert_contains(line_with(text, names[i]), kind->threads ? "  hand-" : "  ");
    for (int i = 0; i < kind->width; i++)
        stall_end(&stuck[i]);
    assert_lacks(dump_of(ex), "alpha");
    close_kind();
}

TEST(a_dump_shows_state_limits_counters_and_workers)
{
    weft_executor *ex = pool_with(.name = "io", .core_size = 2, .max_size = 3, .queue_capacity = 1,
                                  .keep_alive = 1500 * WEFT_MILLISECOND, .threads.name = "io-%d");
    stall stuck = {};
    stall_begin(&stuck, ex, "fetch");
    assert_equal(finish(submit(ex, failing_task, nullptr)), TASK_ERROR);
    assert_eventually(occurrences(dump_of(ex), "(idle)") == 1);
    assert_string_equal(dump_of(ex),
                        "io: pool, running\n"
                        "  limits   core 2, max 3, keep-alive 1.5 s, queue 1\n"
                        "  workers  2 now, 2 at most\n"
                        "  tasks    1 active, 0 queued\n"
                        "  totals   2 accepted, 1 completed, 1 failed, 0 dropped, 0 rejected\n"
                        "  THREAD              FOR        TASK\n"
                        "  io-1                -          fetch\n"
                        "  io-2                -          (idle)\n");
    weft_shutdown(ex);
    assert_contains(dump_of(ex), "io: pool, shutdown\n");
    stall_end(&stuck);
    terminate(ex);
    assert_contains(dump_of(ex), "io: pool, terminated\n");
    weft_close(ex);
}

TEST(a_measured_dump_adds_latencies_and_ages)
{
    weft_executor *ex = pool_with(.core_size = 2);
    stall early = {}, timed = {};
    stall_begin(&early, ex, "early");
    assert_ok(weft_measure(ex, true));
    run_named(ex, "brief", 1);
    stall_begin(&timed, ex, "timed");
    const char *text = dump_of(ex);
    assert_contains(line_with(text, "  waited "), ", p99 ");
    assert_contains(line_with(text, "  ran "), ", p99 ");
    assert_contains(line_with(text, "early"), " >");
    assert_contains(line_with(text, "timed"), "s  ");
    assert_lacks(line_with(text, "timed"), ">");
    stall_end(&early);
    stall_end(&timed);
    weft_close(ex);
}

TEST(an_unnamed_task_is_shown_by_its_function)
{
    weft_executor *ex = weft_direct_new();
    stall stuck = {};
    stall_begin(&stuck, ex, nullptr);
    char address[32];
    snprintf(address, sizeof address, "task 0x%" PRIxPTR "\n", (uintptr_t)gate_task);
    assert_contains(dump_of(ex), address);
    stall_end(&stuck);
    weft_close(ex);
}

TEST(a_dump_shows_the_serial_task_that_holds_a_worker)
{
    weft_executor *pool = pool_with(.name = "host", .core_size = 1, .threads.name = "host-%d");
    weft_executor *outer = weft_serial_new(pool), *inner = weft_serial_new(outer);
    stall stuck = {};
    stall_begin(&stuck, inner, "parse");
    assert_lacks(dump_of(pool), "(idle)");
    assert_contains(line_with(dump_of(pool), "parse"), "  host-1 ");
    assert_contains(line_with(dump_of(pool), "parse"), weft_get_name(inner));
    assert_contains(line_with(dump_of(inner), "parse"), "  host-1 ");
    assert_contains(dump_of(outer), ": serial on host, running\n");
    stall_end(&stuck);
    weft_close(inner);
    weft_close(outer);
    weft_close(pool);
}

TEST(a_dump_shows_a_task_that_its_caller_is_running)
{
    weft_executor *ex = pool_with(.core_size = 1, .queue = WEFT_QUEUE_SYNCHRONOUS,
                                  .rejection.policy = WEFT_REJECT_CALLER_RUNS);
    stall accepted = {}, spilled = {};
    stall_begin(&accepted, ex, "first");
    stall_begin(&spilled, ex, "spilled");
    assert_contains(line_with(dump_of(ex), "spilled"), "run by its caller");
    stall_end(&spilled);
    stall_end(&accepted);
    weft_close(ex);
}

static int churn_serials(void *pool)
{
    int error = 0;
    for (int i = 0; i < 500 && !error; i++) {
        weft_executor *serial = weft_serial_new(pool);
        error = weft_submit_task(serial, &(weft_task){.fn = idle_task, .name = "brief"}, nullptr);
        weft_detach(serial);
    }
    return error;
}

TEST(serial_executors_may_come_and_go_during_a_dump)
{
    weft_executor *pool = pool_with(.name = "host", .core_size = 2);
    helper churn = {};
    helper_start(&churn, churn_serials, pool);
    do
        assert_contains(dump_of(pool), "host: pool, running\n");
    while (latch_count(&churn.done) == 0);
    assert_ok(helper_join(&churn));
    weft_close(pool);
}
