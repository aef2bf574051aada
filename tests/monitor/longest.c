/* The longest-running task. */
#include "monitor/reports.h"

/* It is `name`, and began or was first seen between those two times. */
static void assert_longest(weft_executor *ex, const char *name, int64_t earliest, int64_t latest)
{
    int64_t before = clock_ns();
    weft_stats stats = stats_of(ex);
    assert_non_null(stats.longest_running_name);
    assert_string_equal(stats.longest_running_name, name);
    assert_between(stats.longest_running, before - latest, clock_ns() - earliest);
}

static void assert_no_longest(weft_executor *ex)
{
    assert_equal(stats_of(ex).longest_running, 0);
    assert_null(stats_of(ex).longest_running_name);
}

CONTRACT(only_a_running_task_is_the_longest, true)
{
    weft_executor *ex = open_kind(kind);
    assert_ok(weft_measure(ex, true));
    assert_no_longest(ex);
    stall stuck = {};
    int64_t earliest = clock_ns();
    stall_begin(&stuck, ex, "stuck");
    int64_t latest = clock_ns();
    nap(MOMENT);
    assert_longest(ex, "stuck", earliest, latest);
    assert_ok(weft_measure(ex, false));
    assert_no_longest(ex);
    assert_ok(weft_measure(ex, true));
    assert_longest(ex, "stuck", earliest, latest);
    stall_end(&stuck);
    assert_no_longest(ex);
    close_kind();
}

CONTRACT(the_oldest_of_several_is_the_longest, !kind->ordered)
{
    weft_executor *ex = open_kind(kind);
    assert_ok(weft_measure(ex, true));
    stall first = {}, second = {}, third = {};
    stall_begin(&first, ex, "first");
    stall_begin(&second, ex, "second");
    assert_string_equal(stats_of(ex).longest_running_name, "first");
    stall_end(&first);
    stall_begin(&third, ex, nullptr);
    assert_string_equal(stats_of(ex).longest_running_name, "second");
    stall_end(&second);
    assert_null(stats_of(ex).longest_running_name);
    assert_true(stats_of(ex).longest_running > 0);
    stall_end(&third);
    close_kind();
}

CONTRACT(a_task_that_was_already_running_is_timed_from_the_switch, true)
{
    weft_executor *ex = open_kind(kind);
    for (int round = 0; round < 2; round++) {
        stall stuck = {};
        stall_begin(&stuck, ex, round ? "again" : "early");
        nap(MOMENT);
        assert_no_longest(ex);
        int64_t earliest = clock_ns();
        assert_ok(weft_measure(ex, true));
        int64_t latest = clock_ns();
        nap(MOMENT);
        assert_ok(weft_measure(ex, true));
        assert_longest(ex, round ? "again" : "early", earliest, latest);
        stall_end(&stuck);
        assert_no_longest(ex);
        assert_equal(stats_of(ex).run_time.count, 0);
        assert_ok(weft_measure(ex, false));
    }
    close_kind();
}

typedef struct {
    gate before, inside, after;
} nest;

static int nesting_task(void *a_nest)
{
    nest *it = a_nest;
    gate_task(&it->before);
    weft_task inner = {.fn = gate_task, .arg = &it->inside, .name = "inner"};
    int outcome = weft_invoke_all(weft_current(), &inner, 1, WEFT_FOREVER, nullptr);
    gate_task(&it->after);
    return outcome;
}

static void check_nesting(bool measured_from_the_start)
{
    weft_executor *ex = pool_with(.core_size = 1);
    nest it = {};
    int64_t earliest = clock_ns();
    assert_ok(weft_measure(ex, measured_from_the_start));
    weft_future *outer;
    assert_ok(weft_submit_task(ex, &(weft_task){.fn = nesting_task, .arg = &it, .name = "outer"},
                               &outer));
    assert_true(gate_await(&it.before, 1));
    assert_ok(weft_measure(ex, true));
    int64_t latest = clock_ns();

    gate_open(&it.before);
    assert_true(gate_await(&it.inside, 1));
    assert_longest(ex, "outer", earliest, latest);
    assert_contains(dump_of(ex), "outer > inner\n");
    gate_open(&it.inside);
    assert_true(gate_await(&it.after, 1));
    assert_longest(ex, "outer", earliest, latest);
    assert_lacks(dump_of(ex), "inner");
    gate_open(&it.after);
    assert_ok(finish(outer));
    assert_no_longest(ex);
    weft_close(ex);
}

TEST(a_task_stays_the_longest_while_it_runs_another)
{
    check_nesting(true);
}

TEST(an_untimed_task_stays_the_longest_while_it_runs_another)
{
    check_nesting(false);
}

TEST(a_task_that_has_just_started_is_never_reported_as_old)
{
    weft_executor *ex = pool_with(.core_size = 1);
    stall stuck = {};
    stall_begin(&stuck, ex, "long gone");
    assert_ok(weft_measure(ex, true));
    stall_end(&stuck);
    nap(MOMENT);
    for (int i = 0; i < 300; i++) {
        int64_t submitted = clock_ns();
        weft_future *future = submit(ex, idle_task, nullptr);
        for (int look = 0; look < 20; look++) {
            weft_ns age = stats_of(ex).longest_running;
            assert_between(age, 0, clock_ns() - submitted);
        }
        assert_ok(finish(future));
    }
    weft_close(ex);
}
