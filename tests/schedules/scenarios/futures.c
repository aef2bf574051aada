/* Futures: cancel against run, release against settle, and waiters against both. */
#include "kit.h"

static void cancel_probe(void *task)
{
    cancel(task, pick(2));
}

static int require_no_interrupt(probe *)
{
    require(!weft_interrupted());
    return 0;
}

SCENARIO(cancel_against_run)
{
    weft_executor *ex = any_executor();
    warm_up(ex);
    probe *before = execute(ex, new_probe(require_no_interrupt, nullptr));
    probe *doomed = submit(ex, new_probe(nullptr, nullptr));
    probe *after = execute(ex, new_probe(require_no_interrupt, nullptr));
    int rival = spawn(cancel_probe, doomed);
    if (pick(2))
        cancel(doomed, true);
    join(rival);
    finish(doomed);
    finish(before);
    finish(after);
    require_counted(ex);
    weft_close(ex);
}

/* The future outlives its executor, which the canceller must not touch once it is gone. */
SCENARIO(cancel_against_close)
{
    weft_executor *ex = any_executor();
    probe *first = submit(ex, new_probe(nullptr, nullptr)),
          *doomed = submit(ex, new_probe(nullptr, nullptr));
    int rival = spawn(cancel_probe, doomed);
    if (pick(2))
        shut_down_somehow(ex);
    weft_close(ex);
    require(weft_future_poll(doomed->future) != WEFT_FUTURE_PENDING);
    join(rival);
    finish(first);
    finish(doomed);
}

static void release_future(void *future)
{
    weft_future_release(future);
}

static void join_and_release(void *future)
{
    if (pick(2))
        weft_future_wait(future, MOMENT, nullptr);
    else
        weft_future_join(future);
    weft_future_release(future);
}

SCENARIO(release_against_settle)
{
    weft_executor *ex = any_executor();
    probe *task = submit(ex, new_probe(nullptr, nullptr));
    int other =
        spawn(pick(2) ? release_future : join_and_release, weft_future_retain(task->future));
    if (pick(4) == 0)
        cancel(task, true);
    (pick(2) ? release_future : join_and_release)(task->future);
    join(other);
    weft_close(ex);
}

static int await_promise_until_interrupted(probe *task)
{
    require(weft_future_wait(task->context, pick(2) ? WEFT_FOREVER : FAR, nullptr) ==
            WEFT_INTERRUPTED);
    return 0;
}

static int invoke_until_interrupted(probe *task)
{
    probe *inner = new_probe(stay_until_interrupted, nullptr);
    inner->accepted = inner->may_be_dropped = true;
    weft_invoke(task->ex, run_probe, inner);
    require(inner->runs == (int)inner->ended);
    return 0;
}

SCENARIO(interrupt_against_sleep)
{
    int (*const waits[])(probe *) = {stay_until_interrupted, await_promise_until_interrupted,
                                     invoke_until_interrupted};
    weft_executor *ex = any_executor();
    weft_future *never;
    weft_promise *promise = weft_promise_new(nullptr, nullptr, &never);
    probe *sleeper = submit(ex, new_probe(waits[pick(3)], never));
    await_event(&sleeper->started);
    require(cancel(sleeper, true));
    finish(sleeper);
    finish(execute(ex, new_probe(require_no_interrupt, nullptr)));
    weft_promise_settle(promise, 0);
    weft_future_release(never);
    weft_close(ex);
}

static int join_own_children(probe *task)
{
    probe *first = submit(task->ex, new_probe(nullptr, nullptr));
    probe *second = submit(task->ex, new_probe(nullptr, nullptr));
    if (pick(4) == 0 && first->accepted)
        cancel(first, false);
    finish(second);
    finish(first);
    return 0;
}

SCENARIO(waiting_worker_against_taker)
{
    weft_executor *ex = any_executor();
    warm_up(ex);
    probe *parent = submit(ex, new_probe(join_own_children, nullptr));
    if (pick(3) == 0) {
        await_event(&parent->started);
        shut_down_somehow(ex);
    }
    finish(parent);
    require_counted(ex);
    weft_close(ex);
}

static void settle_promise(void *promise)
{
    weft_promise_settle(promise, OWN_ERROR);
}

static void cancel_and_release(void *future)
{
    require(weft_future_cancel(future, true));
    weft_future_release(future);
}

SCENARIO(on_cancel_against_cancel)
{
    weft_future *future;
    weft_promise *promise = weft_promise_new(nullptr, nullptr, &future);
    int canceller = spawn(cancel_and_release, weft_future_retain(future));
    weft_promise_on_cancel(promise, settle_promise, promise);
    require(weft_future_join(future) == WEFT_CANCELLED);
    weft_future_release(future);
    join(canceller);
}

/* ---- The invokes. */

static int fail_by_itself(probe *)
{
    return OWN_ERROR;
}

enum { BATCH = 3 };

static void describe(probe **probes, weft_task *tasks)
{
    for (int i = 0; i < BATCH; i++) {
        probes[i]->accepted = probes[i]->may_be_dropped = true;
        tasks[i] = (weft_task){.fn = run_probe, .arg = probes[i]};
    }
}

static void require_none_running(probe **probes)
{
    for (int i = 0; i < BATCH; i++) {
        require(probes[i]->runs == (int)probes[i]->ended);
        touch(&probes[i]->data);
    }
}

static int invoke_any(probe *caller)
{
    probe *probes[BATCH];
    weft_task tasks[BATCH];
    for (int i = 0; i < BATCH; i++)
        probes[i] = new_probe(pick(2) ? fail_by_itself : nullptr, nullptr);
    describe(probes, tasks);
    size_t winner = BATCH;
    bool timed = pick(3) == 0;
    int error = weft_invoke_any(caller->ex, tasks, BATCH, timed ? MOMENT : WEFT_FOREVER, &winner);
    require_none_running(probes);
    if (error == 0)
        require(winner < BATCH && probes[winner]->ended && probes[winner]->outcome == 0);
    else if (!timed && !caller->may_be_dropped)
        require(error == OWN_ERROR && probes[0]->outcome && probes[1]->outcome &&
                probes[2]->outcome);
    return 0;
}

static int invoke_all(probe *caller)
{
    probe *probes[BATCH];
    weft_task tasks[BATCH];
    for (int i = 0; i < BATCH; i++)
        probes[i] = new_probe(nullptr, nullptr);
    describe(probes, tasks);
    bool timed = pick(3) == 0;
    int error = weft_invoke_all(caller->ex, tasks, BATCH, timed ? MOMENT : WEFT_FOREVER, nullptr);
    require_none_running(probes);
    require(error ? timed || caller->may_be_dropped
                  : probes[0]->ended && probes[1]->ended && probes[2]->ended);
    return 0;
}

SCENARIO(invoke_any_against_its_tasks)
{
    race_caller(any_executor(), invoke_any);
}

SCENARIO(invoke_all_against_its_tasks)
{
    race_caller(any_executor(), invoke_all);
}
