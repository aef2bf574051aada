/* Failures that nobody would see, behind stages, all and any. */
#include "executor/pending.h"

#include <string.h>

static int succeed(weft_future *, void *)
{
    return 0;
}

TEST(stage_failure_that_nobody_would_see_is_reported_once)
{
    weft_executor *pool = pool_with(.core_size = 1, .name = "stagehands");
    for (int pooled = 0; pooled < 2; pooled++) {
        pending p;
        probe failing = {.outcome = TASK_ERROR};
        promise_each(&p, 1);
        weft_future_release(then(p.future, stage_of(&failing, pooled ? pool : nullptr)));
        capture errors;
        capture_begin(&errors);
        weft_promise_settle(p.promise, 0);
        latch_await(&failing.releases, 1);
        const char *text = capture_end(&errors);
        assert_contains(text,
                        pooled ? "a stage on stagehands failed with 7" : "a stage failed with 7");
        assert_ptr_equal(strchr(text, '\n'), strrchr(text, '\n'));
        release_each(&p, 1);
    }
    weft_close(pool);
}

/* Attaches `width` chains that nobody holds, each of `length` stages that a failure skips. */
static void add_unheld_chains(weft_future *head, int width, int length)
{
    for (int chain = 0; chain < width; chain++) {
        weft_future *end = weft_future_retain(head);
        for (int i = 0; i < length; i++) {
            weft_future *source = end;
            end = then(source, (weft_stage){.fn = succeed});
            weft_future_release(source);
        }
        weft_future_release(end);
    }
}

static int lines_in(const char *text)
{
    int lines = 0;
    for (; *text; text++)
        lines += *text == '\n';
    return lines;
}

/* Returns how many lines that puts on stderr. */
static int settle_and_count_reports(weft_promise *promise, int outcome)
{
    capture errors;
    capture_begin(&errors);
    weft_promise_settle(promise, outcome);
    return lines_in(capture_end(&errors));
}

TEST(failure_that_skipped_stages_would_hide_is_reported_once)
{
    enum { PROMISE, ALL, ANY, STAGE, CANCELLATION, ORIGINS };
    for (int origin = 0; origin < ORIGINS; origin++) {
        for (int shape = 0; shape < 9; shape++) {
            probe failing = {.outcome = TASK_ERROR};
            weft_future *first, *head;
            weft_promise *promise = weft_promise_new(nullptr, nullptr, &first);
            if (origin == ALL || origin == ANY)
                assert_ok((origin == ALL ? weft_future_all : weft_future_any)(&first, 1, &head));
            else if (origin == STAGE)
                head = then(first, stage_of(&failing, nullptr));
            else
                head = weft_future_retain(first);
            add_unheld_chains(head, 1 + shape / 3, 1 + shape % 3);
            weft_future_release(head);
            weft_future_release(first);
            int outcome = origin == CANCELLATION ? WEFT_CANCELLED : TASK_ERROR;
            assert_equal(settle_and_count_reports(promise, origin == STAGE ? 0 : outcome),
                         origin != CANCELLATION);
        }
    }
}

TEST(failure_that_anyone_may_see_is_not_reported)
{
    enum { HOLDS_HEAD, HOLDS_BRANCH, HANDLER, SET, WAYS };
    for (int way = 0; way < WAYS; way++) {
        for (int shape = 0; shape < 8; shape++) {
            weft_completions *set = weft_completions_new();
            weft_future *head, *held = nullptr;
            weft_promise *promise = weft_promise_new(nullptr, nullptr, &head);
            add_unheld_chains(head, shape & 1, 2);
            if (way == HOLDS_HEAD)
                held = weft_future_retain(head);
            else if (way == SET)
                assert_ok(weft_completions_add(set, head));
            else
                assert_ok(weft_future_then(head,
                                           &(weft_stage){.fn = succeed, .always = way == HANDLER},
                                           way == HANDLER ? nullptr : &held));
            add_unheld_chains(head, shape >> 1 & 1, 1 + (shape >> 2));
            weft_future_release(head);
            assert_equal(settle_and_count_reports(promise, TASK_ERROR), 0);
            weft_future_release(held);
            weft_completions_free(set);
        }
    }
}

static void count_failure(const weft_task *task, int error, void *a_count)
{
    *(int *)a_count += task->fn == probe_task && error == TASK_ERROR;
}

TEST(failure_of_a_task_under_unheld_stages_goes_to_its_hook)
{
    int failures = 0;
    weft_executor *pool =
        pool_with(.core_size = 1, .hooks = {.on_failure = count_failure, .ctx = &failures});
    gate hold = {};
    probe failing = {.gate = &hold, .outcome = TASK_ERROR};
    weft_future *head = submit(pool, probe_task, &failing);
    add_unheld_chains(head, 2, 100'000);
    weft_future_release(head);
    capture errors;
    capture_begin(&errors);
    gate_open(&hold);
    weft_close(pool);
    assert_string_equal(capture_end(&errors), "");
    assert_equal(failures, 1);
}

/* ---- All and any. */

/* Takes over the holds on both. */
static weft_future *combine(bool any, weft_future *a, weft_future *b)
{
    weft_future *both = nullptr;
    assert_ok((any ? weft_future_any : weft_future_all)((weft_future *[]){a, b}, 2, &both));
    weft_future_release(a);
    weft_future_release(b);
    return both;
}

TEST(each_failure_under_an_unheld_all_or_any_goes_to_its_hook)
{
    for (int shape = 0; shape < 16; shape++) {
        bool any = shape & 1, held = shape & 2, nested = shape & 4;
        int failures = 0;
        weft_executor *pool =
            pool_with(.core_size = 1, .hooks = {.on_failure = count_failure, .ctx = &failures});
        gate hold = {};
        probe first = {.gate = &hold, .outcome = TASK_ERROR}, second = {.outcome = TASK_ERROR};
        weft_future *end = submit(pool, probe_task, &first);
        end = combine(any, end, submit(pool, probe_task, &second));
        if (nested)
            end = combine(!any, then(end, (weft_stage){.fn = succeed}), end);
        add_unheld_chains(end, shape >> 3, 2);
        if (!held)
            weft_future_release(end);
        capture errors;
        capture_begin(&errors);
        gate_open(&hold);
        weft_close(pool);
        assert_string_equal(capture_end(&errors), "");
        assert_equal(failures, held ? any : 2); /* an `any` lets go of its loser */
        if (held)
            assert_equal(finish(end), TASK_ERROR);
    }
}

TEST(all_reports_a_failure_whose_holder_has_let_go_since)
{
    for (int keeps_input = 0; keeps_input < 2; keeps_input++) {
        pending p[2];
        promise_each(p, 2);
        weft_future *kept = keeps_input ? weft_future_retain(p[0].future) : nullptr;
        weft_future *all = combine(false, p[0].future, p[1].future);
        assert_equal(settle_and_count_reports(p[0].promise, TASK_ERROR), 0);
        weft_future_release(all);
        assert_equal(settle_and_count_reports(p[1].promise, 0), !keeps_input);
        weft_future_release(kept);
    }
}

/* There are two ways through each of them. */
TEST(failure_behind_any_number_of_gathers_is_reported_once)
{
    for (int depth = 1; depth <= 10000; depth *= 10) {
        weft_future *end;
        weft_promise *promise = weft_promise_new(nullptr, nullptr, &end);
        for (int i = 0; i < depth; i++)
            end = combine(false, then(end, (weft_stage){.fn = succeed}), end);
        weft_future_release(end);
        assert_equal(settle_and_count_reports(promise, TASK_ERROR), 1);
    }
}

TEST(failure_under_both_a_gather_and_a_long_chain_is_reported_once)
{
    for (int any = 0; any < 2; any++) {
        weft_future *head, *gathered;
        weft_promise *promise = weft_promise_new(nullptr, nullptr, &head);
        assert_ok((any ? weft_future_any : weft_future_all)(&head, 1, &gathered));
        add_unheld_chains(head, 1, 1000);
        weft_future_release(gathered);
        weft_future_release(head);
        assert_equal(settle_and_count_reports(promise, TASK_ERROR), 1);
    }
}

/* It would take hours if each looked all the way to the holder. */
TEST(many_failures_may_lead_to_one_holder)
{
    enum { COUNT = 50000 };
    static weft_promise *promises[COUNT];
    weft_future *end = nullptr, *input;
    assert_ok(weft_future_all(nullptr, 0, &end));
    for (int i = 0; i < COUNT; i++) {
        promises[i] = weft_promise_new(nullptr, nullptr, &input);
        end = combine(false, end, input);
    }
    capture errors;
    capture_begin(&errors);
    for (int i = 0; i < COUNT; i++)
        weft_promise_settle(promises[i], TASK_ERROR);
    assert_string_equal(capture_end(&errors), "");
    assert_equal(finish(end), TASK_ERROR);
}

/* ---- Stages that fail while they are running. */

static int cancel_next_and_fail(weft_future *, void *a_next)
{
    weft_future_cancel(*(weft_future **)a_next, false);
    return TASK_ERROR;
}

TEST(failure_is_reported_if_its_handler_has_been_cancelled)
{
    weft_future *head, *handler;
    weft_promise *promise = weft_promise_new(nullptr, nullptr, &head);
    weft_future *link = then(head, (weft_stage){.fn = cancel_next_and_fail, .arg = &handler});
    handler = then(link, (weft_stage){.fn = succeed, .always = true});
    weft_future_release(link);
    weft_future_release(head);
    assert_equal(settle_and_count_reports(promise, 0), 1);
    assert_equal(finish(handler), WEFT_CANCELLED);
}

static int end_thread(weft_future *, void *unused)
{
    return exiting_task(unused);
}

TEST(unheld_stage_that_ends_its_worker_is_reported)
{
    weft_executor *pool = pool_with(.core_size = 1);
    weft_future *settled = nullptr;
    assert_ok(weft_future_all(nullptr, 0, &settled));
    capture errors;
    capture_begin(&errors);
    int error = weft_future_then(settled, &(weft_stage){.fn = end_thread, .run_on = pool}, nullptr);
    weft_close(pool);
    assert_equal(lines_in(capture_end(&errors)), 1);
    assert_ok(error);
    weft_future_release(settled);
}
