/* The rejection policies, on a full executor of each kind. */
#include "contract/kinds.h"

typedef struct {
    weft_executor *ex;
    int width;
    gate hold;
    hook_log log;
    probe oldest, newest;    /* in the queue */
    weft_future *futures[2]; /* theirs */
    probe extra;             /* for the test to offer */
} full;

static void fill(full *self, const executor_kind *kind, weft_rejection rejection)
{
    *self = (full){.width = kind->width};
    self->ex =
        open_kind_with(kind, .capacity = 2, .rejection = rejection, .hooks = hooks_of(&self->log));
    occupy(self->ex, kind->width, &self->hold);
    self->futures[0] = submit_probe(self->ex, &self->oldest);
    self->futures[1] = submit_probe(self->ex, &self->newest);
}

static void empty(full *self)
{
    gate_open(&self->hold);
    weft_future_release(self->futures[0]);
    weft_future_release(self->futures[1]);
    close_kind();
}

static weft_rejection policy(weft_reject_policy which)
{
    return (weft_rejection){.policy = which};
}

CONTRACT(abort_refuses_and_the_task_can_be_offered_again, kind->bounded)
{
    full f;
    fill(&f, kind, policy(WEFT_REJECT_ABORT));
    assert_equal(offer_probe(f.ex, &f.extra), WEFT_REJECTED);
    assert_equal(weft_execute(f.ex, probe_task, &f.extra), WEFT_REJECTED);
    assert_counts(f.ex, .queued = 2, .active = f.width, .rejected = 2);
    gate_open(&f.hold);
    drain(f.ex);
    assert_untouched(&f.extra);
    execute_probe(f.ex, &f.extra);
    empty(&f);
    assert_ran(&f.extra);
}

CONTRACT(caller_runs_outside_the_hooks_and_counters, kind->bounded && !kind->ordered)
{
    full f;
    fill(&f, kind, policy(WEFT_REJECT_CALLER_RUNS));
    f.extra.outcome = TASK_ERROR;
    assert_equal(finish(submit_probe(f.ex, &f.extra)), TASK_ERROR);
    assert_true(ran_here(&f.extra));
    assert_ran(&f.extra);
    assert_ok(weft_execute(f.ex, failing_task, nullptr));
    assert_equal(latch_count(&f.log.failures), 1);
    assert_equal(latch_count(&f.log.before), f.width);
    assert_equal(latch_count(&f.log.after), 0);
    assert_counts(f.ex, .queued = 2, .active = f.width, .rejected = 2);
    empty(&f);
}

CONTRACT(discarded_task_settles_its_future, kind->bounded)
{
    full f;
    fill(&f, kind, policy(WEFT_REJECT_DISCARD));
    probe plain = {};
    execute_probe(f.ex, &plain);
    weft_future *future = submit_probe(f.ex, &f.extra);
    assert_equal(weft_future_poll(future), WEFT_FUTURE_CANCELLED);
    assert_equal(finish(future), WEFT_REJECTED);
    assert_counts(f.ex, .queued = 2, .active = f.width, .dropped = 2, .rejected = 2);
    empty(&f);
    assert_dropped(&plain);
    assert_dropped(&f.extra);
    assert_ran(&f.oldest);
    assert_equal(latch_count(&f.log.failures), 0);
}

/* Among equals on a priority queue, the least urgent is the last to have come. */
CONTRACT(discard_oldest_makes_room_for_the_new_task, kind->bounded && !kind->by_priority)
{
    full f;
    fill(&f, kind, policy(WEFT_REJECT_DISCARD_OLDEST));
    execute_probe(f.ex, &f.extra);
    assert_equal(weft_future_poll(f.futures[0]), WEFT_FUTURE_CANCELLED);
    assert_equal(weft_future_join(f.futures[0]), WEFT_REJECTED);
    assert_counts(f.ex, .queued = 2, .active = f.width, .dropped = 1, .rejected = 1);
    empty(&f);
    assert_dropped(&f.oldest);
    assert_ran(&f.newest);
    assert_ran(&f.extra);
}

static void block_submitter(full *self, helper *submitter, submission *call)
{
    *call = (submission){.ex = self->ex, .task = task_of(&self->extra)};
    helper_start(submitter, submitting_task, call);
    assert_eventually(stats_of(self->ex).rejected_count == 1);
    nap(MOMENT);
    assert_equal(latch_count(&submitter->done), 0);
}

CONTRACT(block_waits_for_room, kind->bounded)
{
    full f;
    helper submitter;
    submission call;
    fill(&f, kind, policy(WEFT_REJECT_BLOCK));
    block_submitter(&f, &submitter, &call);
    gate_open(&f.hold);
    assert_ok(helper_join(&submitter));
    assert_ok(finish(call.future));
    drain(f.ex);
    assert_counts(f.ex, .completed = f.width + 3, .rejected = 1);
    empty(&f);
    assert_ran(&f.extra);
}

CONTRACT(cancel_lets_a_blocked_submitter_in, kind->bounded && !kind->keeps_dead)
{
    full f;
    helper submitter;
    submission call;
    fill(&f, kind, policy(WEFT_REJECT_BLOCK));
    block_submitter(&f, &submitter, &call);
    assert_true(weft_future_cancel(f.futures[1], false));
    assert_ok(helper_join(&submitter));
    weft_future_release(call.future);
    empty(&f);
    assert_ran(&f.extra);
}

CONTRACT(shutdown_frees_a_blocked_submitter, kind->bounded)
{
    full f;
    helper submitter;
    submission call;
    fill(&f, kind, policy(WEFT_REJECT_BLOCK));
    block_submitter(&f, &submitter, &call);
    weft_shutdown(f.ex);
    assert_equal(helper_join(&submitter), WEFT_SHUTDOWN);
    assert_null(call.future);
    empty(&f);
    assert_untouched(&f.extra);
}

CONTRACT(block_gives_up_at_its_timeout, kind->bounded)
{
    full f;
    fill(&f, kind, (weft_rejection){.policy = WEFT_REJECT_BLOCK, .block_timeout = MOMENT});
    weft_ns start = weft_now(nullptr);
    assert_equal(offer_probe(f.ex, &f.extra), WEFT_TIMEOUT);
    assert_true(weft_now(nullptr) - start >= MOMENT);
    empty(&f);
    assert_untouched(&f.extra);
}

static int overfill_own_queue(void *a_latch)
{
    int status = 0;
    for (int i = 0; i < 10 && status == 0; i++)
        status = weft_execute(weft_current(), count_task, a_latch);
    return status;
}

CONTRACT(block_never_stops_the_executors_own_worker, kind->bounded)
{
    weft_executor *ex = open_kind_with(kind, .capacity = 2, .rejection = policy(WEFT_REJECT_BLOCK));
    gate hold = {};
    latch runs = {};
    occupy(ex, kind->width - 1, &hold);
    assert_equal(finish(submit(ex, overfill_own_queue, &runs)), kind->ordered ? WEFT_DEADLOCK : 0);
    gate_open(&hold);
    close_kind();
    assert_equal(latch_count(&runs), kind->ordered ? 2 : 10);
}

CONTRACT(forward_hands_the_task_to_the_fallback, kind->bounded && !kind->ordered)
{
    full f;
    weft_executor *fallback = pool_with(.core_size = 1);
    fill(&f, kind, (weft_rejection){.policy = WEFT_REJECT_FORWARD, .fallback = fallback});
    assert_ok(finish(submit_probe(f.ex, &f.extra)));
    assert_ptr_equal(f.extra.current, fallback);
    assert_counts(f.ex, .queued = 2, .active = f.width, .rejected = 1);
    drain(fallback);
    assert_counts(fallback, .completed = 1);
    weft_close(fallback);
    probe late = {};
    assert_equal(offer_probe(f.ex, &late), WEFT_SHUTDOWN);
    empty(&f);
    assert_untouched(&late);
}

CONTRACT(ordered_executor_refuses_policies_that_break_order, kind->bounded && kind->ordered)
{
    full f;
    weft_executor *fallback = weft_direct_new();
    weft_rejection caller_runs = policy(WEFT_REJECT_CALLER_RUNS);
    weft_rejection forward = {.policy = WEFT_REJECT_FORWARD, .fallback = fallback};
    fill(&f, kind, policy(WEFT_REJECT_ABORT));
    assert_invalid(weft_set_rejection(f.ex, &caller_runs), "policy");
    assert_invalid(weft_set_rejection(f.ex, &forward), "policy");
    assert_equal(offer_probe(f.ex, &f.extra), WEFT_REJECTED);
    empty(&f);
    weft_close(fallback);
}

CONTRACT(no_policy_applies_after_shutdown, kind->bounded)
{
    full f;
    weft_executor *fallback = weft_direct_new();
    fill(&f, kind, policy(WEFT_REJECT_ABORT));
    weft_shutdown(f.ex);
    for (int which = WEFT_REJECT_ABORT; which <= WEFT_REJECT_FORWARD; which++) {
        weft_rejection rejection = {.policy = (weft_reject_policy)which, .fallback = fallback};
        if (weft_set_rejection(f.ex, &rejection) != 0)
            assert_true(kind->ordered);
        assert_equal(offer_probe(f.ex, &f.extra), WEFT_SHUTDOWN);
    }
    assert_counts(f.ex, .queued = 2, .active = f.width);
    empty(&f);
    weft_close(fallback);
    assert_untouched(&f.extra);
    assert_ran(&f.oldest);
}

CONTRACT(cancelled_task_holds_no_place, kind->bounded && !kind->keeps_dead)
{
    full f;
    fill(&f, kind, policy(WEFT_REJECT_ABORT));
    for (int i = 0; i < 2000; i++) {
        assert_true(weft_future_cancel(f.futures[1], false));
        weft_future_release(f.futures[1]);
        f.futures[1] = submit(f.ex, idle_task, nullptr);
    }
    assert_equal(offer_probe(f.ex, &f.extra), WEFT_REJECTED);
    assert_counts(f.ex, .queued = 2, .active = f.width, .dropped = 2000, .rejected = 1);
    empty(&f);
    assert_ran(&f.oldest);
}

CONTRACT(follow_on_work_passes_the_capacity_and_is_never_evicted, kind->bounded)
{
    full f;
    fill(&f, kind, policy(WEFT_REJECT_DISCARD_OLDEST));
    weft_future *settled = nullptr;
    assert_ok(weft_future_all(nullptr, 0, &settled));
    probe stage = {}, turn = {};
    weft_future *next = then(settled, stage_of(&stage, f.ex));
    weft_executor *serial = weft_serial_new(f.ex);
    execute_probe(serial, &turn);
    assert_equal(stats_of(f.ex).rejected_count, 0);
    for (int i = 0; i < 8; i++)
        assert_ok(weft_execute(f.ex, idle_task, nullptr));
    assert_untouched(&stage);
    weft_future_release(settled);
    empty(&f);
    assert_ok(finish(next));
    assert_ran(&turn);
    weft_close(serial);
}
