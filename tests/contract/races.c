/* Races, run many times. Every task is accounted for, and the counters must agree. */
#include "contract/kinds.h"

/* A kind that starts a thread for each waiting task gets fewer of them. */
static int burst_for(const executor_kind *kind)
{
    return kind->queues ? 400 : 40;
}

static tally settle_accounts(weft_executor *ex, crowd *submitters)
{
    crowd_join(submitters);
    terminate(ex);
    weft_stats stats = stats_of(ex);
    tally sum = crowd_audit(submitters);
    assert_counts(ex, .completed = sum.ran, .dropped = sum.dropped,
                  .rejected = (int)stats.rejected_count);
    return sum;
}

CONTRACT(submit_against_shutdown, true)
{
    for (int round = 0; round < RACE_ROUNDS; round++) {
        weft_executor *ex = open_kind(kind);
        crowd *submitters = crowd_start(ex, (crowd_plan){.tasks_each = burst_for(kind)});
        crowd_await(submitters, round * burst_for(kind) / RACE_ROUNDS);
        weft_shutdown(ex);
        tally sum = settle_accounts(ex, submitters);
        assert_equal(sum.dropped, 0);
        assert_equal(sum.stray_interrupts, 0);
        close_kind();
    }
}

CONTRACT(submit_against_shutdown_now, true)
{
    for (int round = 0; round < RACE_ROUNDS; round++) {
        weft_executor *ex = open_kind(kind);
        crowd *submitters = crowd_start(ex, (crowd_plan){.tasks_each = burst_for(kind)});
        crowd_await(submitters, round * burst_for(kind) / RACE_ROUNDS);
        size_t dropped = weft_shutdown_now(ex, take_from_crowd, nullptr);
        assert_equal(settle_accounts(ex, submitters).dropped, dropped);
        close_kind();
    }
}

CONTRACT(cancel_against_run, true)
{
    weft_executor *ex = open_kind(kind);
    crowd_plan plan = {.tasks_each = 5 * burst_for(kind), .cancels = true};
    tally sum = settle_accounts(ex, crowd_start(ex, plan));
    assert_equal(sum.refused, 0);
    assert_equal(sum.stray_interrupts, 0);
    close_kind();
}

CONTRACT(cancel_against_shutdown_now, kind->queues)
{
    for (int round = 0; round < RACE_ROUNDS; round++) {
        weft_executor *ex = open_kind(kind);
        crowd *submitters = crowd_start(ex, (crowd_plan){.tasks_each = 100, .cancels = true});
        crowd_await(submitters, round * 100 / RACE_ROUNDS);
        size_t dropped = weft_shutdown_now(ex, take_from_crowd, nullptr);
        tally sum = settle_accounts(ex, submitters);
        assert_between(dropped, sum.taken, sum.dropped);
        close_kind();
    }
}

CONTRACT(submit_against_each_policy, kind->bounded)
{
    int last = kind->ordered ? WEFT_REJECT_BLOCK : WEFT_REJECT_FORWARD;
    for (int which = WEFT_REJECT_ABORT; which <= last; which++) {
        if (kind->ordered && which == WEFT_REJECT_CALLER_RUNS)
            continue;
        weft_executor *fallback = weft_direct_new();
        weft_rejection rejection = {.policy = (weft_reject_policy)which, .fallback = fallback};
        weft_executor *ex = open_kind_with(kind, .capacity = 3, .rejection = rejection);
        crowd *submitters = crowd_start(ex, (crowd_plan){.tasks_each = 300});
        crowd_join(submitters);
        terminate(ex);
        tally sum = crowd_audit(submitters);
        int rejected = (int)stats_of(ex).rejected_count;
        bool elsewhere = which == WEFT_REJECT_CALLER_RUNS || which == WEFT_REJECT_FORWARD;
        bool drops = which == WEFT_REJECT_DISCARD || which == WEFT_REJECT_DISCARD_OLDEST;
        assert_equal(sum.refused, which == WEFT_REJECT_ABORT ? rejected : 0);
        assert_true(drops || sum.dropped == 0);
        assert_counts(ex, .completed = sum.ran - (elsewhere ? rejected : 0), .dropped = sum.dropped,
                      .rejected = rejected);
        close_kind();
        weft_close(fallback);
    }
}

CONTRACT(blocked_submit_against_cancel_and_shutdown, kind->bounded)
{
    for (int round = 0; round < RACE_ROUNDS; round++) {
        weft_executor *ex =
            open_kind_with(kind, .capacity = 1, .rejection.policy = WEFT_REJECT_BLOCK);
        crowd *submitters = crowd_start(ex, (crowd_plan){.tasks_each = 40, .cancels = round % 2});
        crowd_await(submitters, round * 80 / RACE_ROUNDS);
        if (round % 4 < 2)
            weft_shutdown_now(ex, nullptr, nullptr);
        else
            weft_shutdown(ex);
        settle_accounts(ex, submitters);
        close_kind();
    }
}

/* The pause sweeps across the time that a worker takes to give up spinning and go to sleep. */
CONTRACT(submit_against_a_worker_falling_asleep, !kind->in_caller)
{
    weft_executor *ex = open_kind(kind);
    latch runs = {};
    for (int i = 0; i < 8 * RACE_ROUNDS; i++) {
        assert_ok(weft_execute(ex, count_task, &runs));
        assert_true(latch_await(&runs, i + 1));
        for (weft_ns end = weft_now(nullptr) + i % 64 * WEFT_MICROSECOND; weft_now(nullptr) < end;)
            continue;
    }
    close_kind();
}
