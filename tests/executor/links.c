/* Links: stages that only their one listener holds, and what happens when that leaves mid-run. */
#include "executor/pending.h"

#include <string.h>

/* A chain whose last stage stops at a gate. Any before it succeed at once. */
typedef struct {
    pending head;
    gate gate;
    probe before, last;
    weft_future *tail;
    helper settler;
} chain;

static void lay_chain(chain *self, weft_executor *run_on, bool is_long, int outcome)
{
    *self = (chain){.last = {.gate = &self->gate, .outcome = outcome}};
    promise_each(&self->head, 1);
    weft_future *source = is_long ? then(self->head.future, stage_of(&self->before, run_on))
                                  : weft_future_retain(self->head.future);
    self->tail = then(source, stage_of(&self->last, run_on));
    weft_future_release(source);
}

/* Leaves the tail to whatever listens to it. */
static void run_to_gate(chain *self)
{
    weft_future_release(self->tail);
    helper_start(&self->settler, settle_promise, self->head.promise);
    assert_true(gate_await(&self->gate, 1));
}

static void run_to_end(chain *self)
{
    gate_open(&self->gate);
    assert_ran(&self->last);
    assert_ok(helper_join(&self->settler));
    release_each(&self->head, 1);
}

enum { STAGE, ALL, ANY, SET, LISTENER_KINDS };

/* Gives the listener's future, or NULL for the set. */
static weft_future *listen_to(weft_future *source, int kind, probe *stage, weft_completions *set)
{
    weft_future *listener = nullptr;
    if (kind == STAGE)
        listener = then(source, stage_of(stage, nullptr));
    else if (kind == SET)
        assert_ok(weft_completions_add(set, source));
    else
        assert_ok((kind == ALL ? weft_future_all : weft_future_any)(&source, 1, &listener));
    return listener;
}

static void fail_link(weft_executor *run_on, bool is_long, int kind, bool listener_leaves)
{
    chain links;
    probe stage = {};
    weft_completions *set = weft_completions_new();
    lay_chain(&links, run_on, is_long, TASK_ERROR);
    weft_future *listener = listen_to(links.tail, kind, &stage, set);
    run_to_gate(&links);
    if (listener_leaves) {
        assert_true(!listener || weft_future_cancel(listener, false));
        weft_completions_free(set);
    }

    capture errors;
    capture_begin(&errors);
    gate_open(&links.gate);
    if (listener_leaves) {
        latch_await(&links.last.releases, 1);
    } else {
        if (!listener)
            weft_completions_take(set, PATIENCE, &listener);
        weft_future_join(listener);
        weft_completions_free(set);
    }
    const char *text = capture_end(&errors);
    if (listener_leaves) {
        assert_contains(text, "weft: a stage ");
        assert_contains(text, " failed with 7");
        assert_ptr_equal(strchr(text, '\n'), strrchr(text, '\n'));
    } else {
        assert_string_equal(text, "");
    }
    if (listener)
        assert_equal(finish(listener), listener_leaves ? WEFT_CANCELLED : TASK_ERROR);
    run_to_end(&links);
    if (run_on)
        drain(run_on);
}

TEST(failure_of_a_link_is_reported_only_if_its_listener_has_left)
{
    weft_executor *pool = pool_with(.core_size = 1);
    for (int kind = 0; kind < LISTENER_KINDS; kind++)
        for (int variant = 0; variant < 8; variant++)
            fail_link(variant & 1 ? pool : nullptr, variant & 2, kind, variant & 4);
    weft_close(pool);
}

TEST(cancelled_all_lets_go_of_its_inputs_while_a_link_runs)
{
    chain links;
    pending early;
    weft_future *all;
    lay_chain(&links, nullptr, false, 0);
    promise_each(&early, 1);
    assert_ok(weft_future_all((weft_future *[]){early.future, links.tail}, 2, &all));
    weft_promise_settle(early.promise, 0);
    run_to_gate(&links);

    assert_true(weft_future_cancel(all, false));
    weft_future_release(early.future);
    int releases = latch_count(&early.arg.releases);
    run_to_end(&links);
    assert_equal(releases, 1);
    assert_equal(finish(all), WEFT_CANCELLED);
}

TEST(link_is_released_without_the_busy_pool_of_a_cancelled_stage)
{
    weft_executor *pool = pool_with(.core_size = 1);
    gate busy = {};
    occupy(pool, 1, &busy);
    chain links;
    probe stage = {};
    lay_chain(&links, nullptr, false, 0);
    weft_future *next = then(links.tail, stage_of(&stage, pool));
    run_to_gate(&links);

    assert_true(weft_future_cancel(next, false));
    assert_equal(finish(next), WEFT_CANCELLED);
    gate_open(&links.gate);
    assert_ok(helper_join(&links.settler));
    int releases = latch_count(&links.last.releases);
    gate_open(&busy);
    weft_close(pool);
    assert_equal(releases, 1);
    assert_dropped(&stage);
    release_each(&links.head, 1);
}

static int outcome_of_source(weft_future *source, void *an_outcome)
{
    return weft_future_wait(source, 0, an_outcome);
}

TEST(failure_passes_down_links_to_one_that_always_runs)
{
    enum { LENGTH = 7, FAILING = 1, RECOVERING = 4 };
    weft_executor *pool = pool_with(.core_size = 1);
    for (int pooled = 0; pooled < 2; pooled++) {
        probe stages[LENGTH] = {[FAILING].outcome = TASK_ERROR};
        int seen = 0;
        weft_future *end;
        weft_promise *head = weft_promise_new(nullptr, nullptr, &end);
        for (int i = 0; i < LENGTH; i++) {
            weft_stage stage = stage_of(&stages[i], pooled ? pool : nullptr);
            if (i == RECOVERING)
                stage = (weft_stage){outcome_of_source, &seen, nullptr, stage.run_on, true};
            weft_future *source = end;
            end = then(source, stage);
            weft_future_release(source);
        }
        weft_promise_settle(head, 0);
        assert_ok(finish(end));
        assert_equal(seen, TASK_ERROR);
        for (int i = 0; i < LENGTH; i++) {
            if (i > FAILING && i < RECOVERING)
                assert_dropped(&stages[i]);
            else if (i != RECOVERING)
                assert_ran(&stages[i]);
        }
    }
    weft_close(pool);
}
