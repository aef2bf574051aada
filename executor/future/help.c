/* Helping one future along: by running it, or by running the executor that it is queued in. */
#include "executor/future/help.h"

#include "executor/crew/internal.h"
#include "executor/run.h"

/* ---- Lending the thread to an executor that has none of its own. */

/* When to lend it again, after that answer from `lend_thread`. */
static weft_ns next_loan(int lent)
{
    return lent == WEFT__LENT ? weft__deadline(WEFT__LENDING_PERIOD) : WEFT__NOW;
}

int weft__await_lending(weft_executor *ex, const weft__condition *condition, bool closing)
{
    bool lends = condition->deadline == WEFT_FOREVER && ex->kind->lend_thread;
    for (;;) {
        int lent = lends ? ex->kind->lend_thread(ex, condition, closing) : 0;
        if (lent <= 0)
            return lent ? lent : weft__await(condition);
        weft__condition for_a_while = *condition;
        for_a_while.deadline = next_loan(lent);
        int error = weft__await(&for_a_while);
        if (error != WEFT_TIMEOUT)
            return error;
    }
}

static int lend_thread(weft_executor *ex, weft_future *future, weft_ns *retry_at)
{
    weft__condition settled = weft__until_settled(future, WEFT_FOREVER, !weft_interrupted());
    int lent = ex->kind->lend_thread ? ex->kind->lend_thread(ex, &settled, false) : 0;
    if (lent <= 0)
        return lent;
    weft_ns again = next_loan(lent);
    *retry_at = again < *retry_at ? again : *retry_at;
    return 0;
}

/* ---- Sparing the stack.
 *
 * Tasks that each wait for the one before would nest as deep as the queue is long, though in their
 * own order they need no nesting at all. So a worker that is about to overflow its stack takes the
 * jobs as they come, up to the one that it wants. That is a last resort, since any of them may need
 * a task that is under it. What they wait for is run out of turn again. */

WEFT__THREAD_LOCAL static struct {
    uintptr_t outermost; /* where on the stack the first weft__help began, or 0 */
    bool takes_turns;
} nesting;

static bool is_deep(const weft__worker *worker)
{
    /* Some of the stack is left for what is outside, and for one more task. */
    enum { LEAST_LEFT = 20 << 10, SHARE_LEFT = 16 };
    size_t size = worker->crew->traits.stack_size;
    size_t used = nesting.outermost - (uintptr_t)__builtin_frame_address(0);
    return used > size - size / SHARE_LEFT - LEAST_LEFT;
}

static bool is_behind_due_jobs(weft_executor *ex, weft_future *future)
{
    return !(weft__word_of(future) & (WEFT__STARTED | WEFT__SETTLED)) &&
           !(weft__flags_of(ex) & WEFT__STOPPED) && weft__has_passed(ex->kind->due(ex));
}

static void take_turns_up_to(weft__worker *worker, weft_future *future)
{
    weft_executor *ex = &worker->crew->executor;
    const weft__kind *kind = ex->kind;
    nesting.takes_turns = true;
    for (unsigned misses = 0; is_behind_due_jobs(ex, future);) {
        weft__job job;
        if (!(kind->take_oldest ? kind->take_oldest : kind->take)(worker, &job)) {
            weft__back_off(misses++);
            continue;
        }
        weft__return_vacancy(ex);
        weft__room_made(ex);
        weft__run(&worker->runner, &job);
    }
    nesting.takes_turns = false;
}

static void spare_the_stack(const weft_executor *ex, weft_future *future)
{
    weft__worker *worker = weft__this_worker();
    if (weft__likely(!worker || !is_deep(worker)) || nesting.takes_turns)
        return;
    while (ex->target)
        ex = ex->target;
    if (ex == &worker->crew->executor && !(weft__flags_of(ex) & WEFT__ORDERED))
        take_turns_up_to(worker, future);
}

/* ---- Running it out of turn. */

int weft__find_helper(weft_executor *ex, weft_future *future, weft__runner **runner,
                      weft_ns *retry_at)
{
    weft__runner *server = weft__server_in(ex);
    uint32_t flags = weft__flags_of(ex);
    *runner = nullptr;
    if (flags & WEFT__STOPPED) /* weft_shutdown_now is about to cancel it */
        return 0;
    if (server && (flags & WEFT__ORDERED))
        return WEFT_DEADLOCK;
    spare_the_stack(ex, future);
    *runner = server;
    return server ? 0 : lend_thread(ex, future, retry_at);
}

bool weft__may_run_here(weft_future *future)
{
    uint64_t word = weft__word_of(future);
    return !(word & (WEFT__STARTED | WEFT__SETTLED)) && !weft__kind_of(future, word)->timed &&
           weft__server_in(future->executor) &&
           !(weft__flags_of(future->executor) & (WEFT__ORDERED | WEFT__STOPPED));
}

static int help_task(weft_future *future, weft__wait_mode mode, weft_ns *retry_at)
{
    /* Being one of its runners keeps an executor alive: the common case, and the cheap one. */
    bool inside = weft__server_in(future->executor);
    weft_executor *ex = inside ? future->executor : weft__retain_executor_of(future);
    weft__runner *runner = nullptr;
    int error = ex ? weft__find_helper(ex, future, &runner, retry_at) : 0;
    if (runner)
        weft__run_out_of_turn(runner, future, mode == WEFT__SHARING_INTERRUPTS);
    if (!inside)
        weft__release(ex);
    return error;
}

static bool is_running_here(const weft_future *future)
{
    for (const weft__frame *frame = weft__self.frame; frame; frame = frame->outer)
        if (weft__future_of(&frame->job) == future)
            return true;
    return false;
}

int weft__help(weft_future *future, weft__wait_mode mode, weft_ns *retry_at)
{
    uint64_t word = weft__word_of(future);
    if (word & WEFT__SETTLED)
        return 0;
    if (word & WEFT__STARTED)
        return is_running_here(future) ? WEFT_DEADLOCK : 0;
    const weft__future_kind *kind = weft__kind_of(future, word);
    uintptr_t outer = nesting.outermost;
    nesting.outermost = outer ? outer : (uintptr_t)__builtin_frame_address(0);
    int error = kind->help ? kind->help(future, retry_at) : help_task(future, mode, retry_at);
    nesting.outermost = outer;
    return error;
}
