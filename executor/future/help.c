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

/* ---- Running it out of turn. */

int weft__find_helper(weft_executor *ex, weft_future *future, weft__runner **runner,
                      weft_ns *retry_at)
{
    weft__runner *server = weft__server_in(ex);
    uint32_t flags = weft__flags_of(ex);
    *runner = NULL;
    if (flags & WEFT__STOPPED) /* weft_shutdown_now is about to cancel it */
        return 0;
    if (!server)
        return lend_thread(ex, future, retry_at);
    if (flags & WEFT__ORDERED)
        return WEFT_DEADLOCK;
    *runner = server;
    return 0;
}

bool weft__may_run_here(weft_future *future)
{
    uint64_t word = weft__word_of(future);
    return !(word & (WEFT__STARTED | WEFT__SETTLED)) && !weft__kind_of(future, word)->timed &&
           weft__server_in(future->executor) &&
           !(weft__flags_of(future->executor) & (WEFT__ORDERED | WEFT__STOPPED));
}

/* Tasks that each wait for the one before would nest as deep as the queue is long, though in their
 * own order they need no nesting at all. So a pool's worker that is about to overflow its stack
 * takes the jobs as they come, up to the one that it wants. That is a last resort, since any of
 * them may need a task that is under it. What they wait for is run out of turn again. */
static WEFT__THREAD_LOCAL struct {
    uintptr_t outermost; /* where on the stack the first run out of turn began, or 0 */
    bool takes_turns;
} nesting;

static bool is_deep(const weft__runner *runner, uintptr_t here)
{
    /* Some of the stack is left for what is outside, and for one more task. */
    enum { LEAST_LEFT = 20 << 10, SHARE_LEFT = 16 };
    const weft__worker *worker = weft__this_worker();
    if (!worker || runner != &worker->runner || !runner->executor->kind->elastic)
        return false;
    size_t size = worker->crew->traits.stack_size;
    return nesting.outermost - here > size - size / SHARE_LEFT - LEAST_LEFT;
}

static void take_turns_until_started(weft__worker *worker, weft_future *future)
{
    weft_executor *ex = &worker->crew->executor;
    nesting.takes_turns = true;
    for (unsigned misses = 0; weft__may_run_here(future);) {
        weft__job job;
        if (!ex->kind->take(worker, &job)) {
            weft__back_off(misses++);
            continue;
        }
        weft__return_vacancy(ex);
        weft__room_made(ex);
        weft__run(&worker->runner, &job);
    }
    nesting.takes_turns = false;
}

static void run_here(weft__runner *runner, weft_future *future, bool inherits)
{
    uintptr_t outer = nesting.outermost, here = (uintptr_t)__builtin_frame_address(0);
    nesting.outermost = outer ? outer : here;
    if (outer && !nesting.takes_turns && is_deep(runner, here))
        take_turns_until_started(weft__this_worker(), future);
    else
        weft__run_out_of_turn(runner, future, inherits);
    nesting.outermost = outer;
}

static int help_task(weft_future *future, weft__wait_mode mode, weft_ns *retry_at)
{
    /* Being one of its runners keeps an executor alive: the common case, and the cheap one. */
    bool inside = weft__server_in(future->executor);
    weft_executor *ex = inside ? future->executor : weft__retain_executor_of(future);
    weft__runner *runner = NULL;
    int error = ex ? weft__find_helper(ex, future, &runner, retry_at) : 0;
    if (runner)
        run_here(runner, future, mode == WEFT__SHARING_INTERRUPTS);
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
    return kind->help ? kind->help(future, retry_at) : help_task(future, mode, retry_at);
}
