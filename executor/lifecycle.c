/* What holds an executor's termination back, and what happens once nothing does. It is the same
 * for every kind. The states are in executor.h. */
#include "executor/crew/internal.h"
#include "executor/monitor/monitor.h"
#include "executor/policy.h"

static bool may_tidy_locked(weft_executor *ex)
{
    const weft__settings *settings = weft__load(&ex->settings, acquire);
    weft_state state = weft__run_state(ex);
    return (state == WEFT_STATE_SHUTDOWN || state == WEFT_STATE_STOP) && !ex->runners &&
           !(settings && settings->unfinished_dependents > 0) && ex->kind->due(ex) == WEFT_FOREVER;
}

static void run_terminated_hook(weft_executor *ex)
{
    const weft_hooks *hooks = weft__hooks_of(ex);
    if (!hooks->terminated)
        return;
    /* Not in the executor's list, but enough for a close from the hook to know not to wait. */
    weft__runner visit = {.outer = weft__self.runner, .executor = ex};
    weft__self.runner = &visit;
    hooks->terminated(hooks->ctx);
    weft__self.runner = visit.outer;
}

/* The caller has a reference. */
static void try_terminate(weft_executor *ex)
{
    weft__lock(&ex->lock);
    bool tidies = may_tidy_locked(ex);
    if (tidies)
        weft__set_flags_locked(ex, WEFT__STATE, WEFT_STATE_TIDYING);
    weft__unlock(&ex->lock);
    if (!tidies)
        return;

    run_terminated_hook(ex);
    if (ex->kind->terminate)
        ex->kind->terminate(ex);

    weft__lock(&ex->lock);
    /* Two executors may be each other's fallback, so that reference cannot wait for the free. */
    weft__settings *settings = weft__load(&ex->settings, acquire);
    weft_executor *fallback =
        settings ? weft__install_rejection_locked(settings, &(weft_rejection){}) : nullptr;
    weft__set_flags_locked(ex, WEFT__STATE, WEFT_STATE_TERMINATED);
    weft__unlock(&ex->lock);
    weft__announce(weft__terminated_key(ex));
    weft__release(fallback);

    if (ex->target) {
        weft__lock(&ex->target->lock);
        weft__settings_of(ex->target)->unfinished_dependents--;
        weft__unlock(&ex->target->lock);
        try_terminate(ex->target);
    }
    weft__release(ex);
}

void weft__review(weft_executor *ex)
{
    weft__room_made(ex);
    weft__announce(weft__idle_key(ex));
    if (weft__run_state(ex) == WEFT_STATE_RUNNING || ex->kind->due(ex) != WEFT_FOREVER)
        return;
    if (weft__has_crew(ex))
        weft__wake_all(weft__crew_of(ex));
    try_terminate(ex);
}

void weft__enter(weft__runner *runner, weft_executor *ex, bool serves)
{
    /* Field by field, since gcc clears a struct of this size with a slow string instruction. */
    runner->outer = weft__self.runner;
    runner->executor = ex;
    runner->serves = serves;
    runner->thread_name = nullptr;
    atomic_init(&runner->started, 0);
    atomic_init(&runner->completed, 0);
    atomic_init(&runner->failed, 0);
    atomic_init(&runner->task_fn, nullptr);
    atomic_init(&runner->task_name, nullptr);
    atomic_init(&runner->probe, nullptr);
    weft__self.runner = runner;
    weft__lock(&ex->lock);
    weft__list_append(&ex->runners, &runner->link);
    weft__unlock(&ex->lock);
}

void weft__leave(weft__runner *runner)
{
    weft_executor *ex = runner->executor;
    weft__self.runner = runner->outer;
    weft__lock(&ex->lock);
    weft__list_remove(&ex->runners, &runner->link);
    if (runner->serves) {
        ex->completed += weft__load(&runner->completed, relaxed);
        ex->failed += weft__load(&runner->failed, relaxed);
        weft__return_probe_locked(runner);
        runner->serves = false;
    }
    bool ending = weft__run_state(ex) != WEFT_STATE_RUNNING;
    if (ending)
        weft__retain(ex);
    weft__unlock(&ex->lock);
    weft__announce(weft__idle_key(ex));
    if (ending) {
        try_terminate(ex);
        weft__release(ex);
    }
}

/* Running a task and shutting down both recurse through the targets, at some 500 bytes a level. */
static int check_depth(const weft_executor *target)
{
    enum { MOST_NESTED = 1000 };
    int depth = 0;
    for (; target->target; target = target->target)
        depth++;
    if (depth < MOST_NESTED)
        return 0;
    return weft_set_error(WEFT_INVALID,
                          "target is a serial executor nested %d deep, which is the limit", depth);
}

int weft__depend(weft__dependent *dependent, weft_executor *target)
{
    if (check_depth(target))
        return WEFT_INVALID;
    weft__settings *settings = weft__settings_of(target);
    if (!settings)
        return WEFT_NO_RESOURCES;
    weft__retain(target);
    dependent->executor.target = target;
    weft__lock(&target->lock);
    weft__list_append(&settings->dependents, &dependent->link);
    settings->unfinished_dependents++;
    bool running = weft__run_state(target) == WEFT_STATE_RUNNING;
    weft__unlock(&target->lock);
    if (!running)
        weft_shutdown(&dependent->executor);
    return 0;
}

weft_state weft_get_state(const weft_executor *ex)
{
    return weft__check_executor(ex, "ex") ? WEFT_STATE_TERMINATED : weft__run_state(ex);
}
