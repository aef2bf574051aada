/* Helping one future along: by running it, or by running the executor that it is queued in. */
#include "executor/future/help.h"

#include "executor/crew/internal.h"
#include "executor/os/stack.h"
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

/* A line of waits may have put thousands of serial executors' runners on this thread. The next in
 * line is deserted, which spares a search through them all. */
static weft__runner *server_in(weft_executor *ex)
{
    if (!ex->target)
        return weft__server_in(ex);
    weft__lock(&ex->lock);
    bool is_deserted = !ex->runners;
    weft__unlock(&ex->lock);
    return is_deserted ? nullptr : weft__server_in(ex);
}

int weft__find_helper(weft_executor *ex, weft_future *future, weft__runner **runner,
                      weft_ns *retry_at)
{
    weft__runner *server = server_in(ex);
    uint32_t flags = weft__flags_of(ex);
    *runner = nullptr;
    if (flags & WEFT__STOPPED) /* weft_shutdown_now is about to cancel it */
        return 0;
    if (server && (flags & WEFT__ORDERED))
        return WEFT_DEADLOCK;
    if (weft__unlikely(weft__stack.is_denied) && (server || ex->kind->lend_thread))
        return WEFT_NO_RESOURCES;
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
    bool inside = weft__self.runner && weft__self.runner->executor == future->executor;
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

static int help_pending(weft_future *future, weft__wait_mode mode, weft_ns *retry_at)
{
    const weft__future_kind *kind = weft__kind_of(future, weft__word_of(future));
    return kind->help ? kind->help(future, retry_at) : help_task(future, mode, retry_at);
}

/* ---- Finding stack for it. Tasks that each wait for the one before nest as deep as their line is
 * long. To take them in their own order instead would put bystanders on top of the waiter. */

typedef struct {
    weft_future *future;
    weft__wait_mode mode;
    weft_ns retry_at;
    int error;
} errand;

static void run_errand(void *an_errand)
{
    errand *it = an_errand;
    it->error = help_pending(it->future, it->mode, &it->retry_at);
}

[[gnu::noinline]] static int help_with_stack(weft_future *future, weft__wait_mode mode,
                                             weft_ns *retry_at)
{
    errand it = {.future = future, .mode = mode, .retry_at = *retry_at};
    weft__call_with_stack(run_errand, &it);
    *retry_at = it.retry_at;
    return it.error;
}

int weft__help(weft_future *future, weft__wait_mode mode, weft_ns *retry_at)
{
    uint64_t word = weft__word_of(future);
    if (word & WEFT__SETTLED)
        return 0;
    if (word & WEFT__STARTED)
        return is_running_here(future) ? WEFT_DEADLOCK : 0;
    return weft__unlikely(weft__stack_seems_short()) ? help_with_stack(future, mode, retry_at)
                                                     : help_pending(future, mode, retry_at);
}

int weft__refuse_wait(int error)
{
    if (error != WEFT_NO_RESOURCES)
        return weft__refuse(error);
    return weft_set_error(error,
                          "no stack for the awaited task: memory has run out, or this thread's "
                          "waits are nested over %d MiB deep",
                          WEFT__MOST_EXTENSIONS * (WEFT__EXTENSION_BYTES >> 20));
}
