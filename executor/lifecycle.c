/* The road to termination, for every kind of executor. The states are in executor.h. */
#include "executor/crew/internal.h"
#include "executor/monitor/monitor.h"
#include "executor/queue/pace.h"
#include "executor/reject.h"
#include "executor/run.h"
#include "executor/source.h"

static weft_state state_of(const weft_executor *ex)
{
    return weft__state_in(weft__flags_of(ex));
}

/* ---- Terminating. */

static bool may_tidy_locked(weft_executor *ex)
{
    const weft__settings *settings = weft__load(&ex->settings, acquire);
    weft_state state = state_of(ex);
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
        settings ? weft__install_rejection_locked(settings, &(weft_rejection){0}) : NULL;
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
    if (state_of(ex) == WEFT_STATE_RUNNING || ex->kind->due(ex) != WEFT_FOREVER)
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
    runner->thread_name = NULL;
    atomic_init(&runner->started, 0);
    atomic_init(&runner->completed, 0);
    atomic_init(&runner->failed, 0);
    atomic_init(&runner->task_fn, NULL);
    atomic_init(&runner->task_name, NULL);
    atomic_init(&runner->probe, NULL);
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
    }
    bool ending = state_of(ex) != WEFT_STATE_RUNNING;
    if (ending)
        weft__retain(ex);
    weft__unlock(&ex->lock);
    weft__announce(weft__idle_key(ex));
    if (ending) {
        try_terminate(ex);
        weft__release(ex);
    }
}

/* ---- Shutting down. */

typedef struct {
    weft_state state; /* SHUTDOWN or STOP */
    bool closing;
    weft__taker taker;
} shutdown_order;

static size_t shut_down(weft_executor *ex, const shutdown_order *order);

static bool retain_unless_freed(weft_executor *ex)
{
    uint32_t references = weft__load(&ex->references, relaxed);
    while (references > 0)
        if (weft__compare_exchange(&ex->references, &references, references + 1, acquire))
            return true;
    return false;
}

/* The dependent after `previous`, or the first, with a reference: which keeps it in the list. */
static weft__dependent *next_dependent(weft_executor *ex, weft__dependent *previous)
{
    weft__settings *settings = weft__load(&ex->settings, acquire);
    if (!settings)
        return NULL;
    weft__lock(&ex->lock);
    weft__link *list = settings->dependents;
    weft__link *link = previous ? weft__list_next(list, &previous->link) : list;
    while (link && !retain_unless_freed(&weft__container(link, weft__dependent, link)->executor))
        link = weft__list_next(list, link);
    weft__unlock(&ex->lock);
    if (previous)
        weft__release(&previous->executor);
    return link ? weft__container(link, weft__dependent, link) : NULL;
}

static size_t shut_down_dependents(weft_executor *ex, weft_state state)
{
    size_t cancelled = 0;
    for (weft__dependent *each = next_dependent(ex, NULL); each; each = next_dependent(ex, each))
        cancelled += shut_down(&each->executor, &(shutdown_order){.state = state});
    return cancelled;
}

static size_t drain(weft_executor *ex, const weft__taker *taker)
{
    size_t cancelled = 0;
    weft__job job;
    /* Only `due` can say that it is over, since it waits for an offer that saw the old state. */
    for (unsigned misses = 0; ex->kind->due(ex) != WEFT_FOREVER;) {
        if (ex->kind->drain(ex, &job))
            cancelled += weft__drop_or_hand_back(ex, &job, WEFT_CANCELLED, taker);
        else
            weft__back_off(misses++);
    }
    return cancelled;
}

/* Returns the state that it was in. */
static weft_state advance(weft_executor *ex, weft_state state)
{
    uint32_t stopped = state == WEFT_STATE_STOP ? WEFT__STOPPED : 0;
    weft__lock(&ex->lock);
    weft_state before = state_of(ex);
    if (before < state)
        weft__set_flags_locked(ex, WEFT__STATE | stopped, state | stopped);
    weft__unlock(&ex->lock);
    return before;
}

/* Returns how many tasks it cancelled. A callback may close the executor, so it may be gone. */
static size_t shut_down(weft_executor *ex, const shutdown_order *order)
{
    weft__runner visit; /* holds termination back until the hook has run and all is dropped */
    weft__enter(&visit, ex, false);
    weft_state before = advance(ex, order->state);
    size_t cancelled = 0;
    if (before < WEFT_STATE_TIDYING) {
        if (order->state == WEFT_STATE_STOP) {
            weft__announce_stop(ex);
            cancelled = drain(ex, &order->taker);
        }
        if (before < order->state)
            cancelled += shut_down_dependents(ex, order->state);
        if (ex->kind->shut_down)
            ex->kind->shut_down(ex, order->closing);
        weft__announce(weft__room_key(ex));
        weft__announce(weft__staffed_key(ex));
        if (weft__has_crew(ex))
            weft__wake_all(weft__crew_of(ex));

        const weft_hooks *hooks = weft__hooks_of(ex);
        if (before == WEFT_STATE_RUNNING && hooks->on_shutdown)
            hooks->on_shutdown(hooks->ctx);
    }
    weft__leave(&visit);
    return cancelled;
}

static bool is_mortal(const weft_executor *ex)
{
    return ex && weft__check_executor(ex, "ex") == 0 && !(weft__flags_of(ex) & WEFT__IMMORTAL);
}

void weft_shutdown(weft_executor *ex)
{
    if (is_mortal(ex))
        shut_down(ex, &(shutdown_order){.state = WEFT_STATE_SHUTDOWN});
}

size_t weft_shutdown_now(weft_executor *ex, bool (*take)(const weft_task *task, void *ctx),
                         void *ctx)
{
    if (!is_mortal(ex))
        return 0;
    return shut_down(ex, &(shutdown_order){.state = WEFT_STATE_STOP, .taker = {take, ctx}});
}

int weft__depend(weft__dependent *dependent, weft_executor *target)
{
    weft__settings *settings = weft__settings_of(target);
    if (!settings)
        return WEFT_NO_RESOURCES;
    weft__retain(target);
    dependent->executor.target = target;
    weft__lock(&target->lock);
    weft__list_append(&settings->dependents, &dependent->link);
    settings->unfinished_dependents++;
    bool running = state_of(target) == WEFT_STATE_RUNNING;
    weft__unlock(&target->lock);
    if (!running)
        weft_shutdown(&dependent->executor);
    return 0;
}

weft_state weft_get_state(const weft_executor *ex)
{
    return weft__check_executor(ex, "ex") ? WEFT_STATE_TERMINATED : state_of(ex);
}

/* ---- Waiting. */

static bool has_terminated(void *ex)
{
    return state_of(ex) == WEFT_STATE_TERMINATED;
}

static bool has_work_due(weft_executor *ex)
{
    weft_ns due = ex->kind->due(ex);
    return due == WEFT__NOW || (due != WEFT_FOREVER && due <= weft_now(ex));
}

static bool is_busy(weft_executor *ex)
{
    weft__lock(&ex->lock);
    bool busy = ex->runners != NULL;
    if (weft__has_crew(ex)) { /* a worker that is starting without a job runs nothing yet */
        uint64_t census = weft__load(&weft__crew_of(ex)->census, seq_cst);
        busy = weft__busy(census) > weft__crew_of(ex)->fresh;
    }
    weft__unlock(&ex->lock);
    return busy;
}

/* A thread counts as busy before it takes a job, and until after it has queued any more. The first
 * look is the one that pairs with a worker's announcement, and shows what that worker has taken. */
static bool is_idle(void *ex)
{
    return !is_busy(ex) && !has_work_due(ex) && !is_busy(ex) && !has_work_due(ex) && !is_busy(ex);
}

/* Whether the calling thread is a guest or runner of the executor's, or a dependent's runner. */
static bool holds_up(const weft_executor *ex)
{
    for (const weft__runner *runner = weft__self.runner; runner; runner = runner->outer)
        for (const weft_executor *each = runner->executor; each; each = each->target)
            if (each == ex)
                return true;
    return weft__self.guest && weft__self.guest->host == ex;
}

/* `closing`: see weft__kind.lend_thread. */
static int await(weft_executor *ex, weft__condition condition, bool closing)
{
    if (holds_up(ex) && !has_terminated(ex))
        return WEFT_DEADLOCK;
    condition.context = ex;
    return weft__await_lending(ex, &condition, closing);
}

static int await_for_user(weft_executor *ex, bool (*ready)(void *ex), const void *key,
                          weft_ns timeout)
{
    weft__condition condition = {
        .ready = ready,
        .key = key,
        .deadline = weft__deadline(timeout),
        .interruptible = true,
    };
    weft__hurry(ex);
    weft__retain(ex); /* another thread may close it meanwhile */
    int error = await(ex, condition, false);
    weft__release(ex);
    return error ? weft__refuse(error) : 0;
}

int weft_await_idle(weft_executor *ex, weft_ns timeout)
{
    int error = weft__check_executor(ex, "ex");
    return error ? error : await_for_user(ex, is_idle, weft__idle_key(ex), timeout);
}

int weft_await_termination(weft_executor *ex, weft_ns timeout)
{
    int error = weft__check_executor(ex, "ex");
    if (error)
        return error;
    if (!(weft__flags_of(ex) & WEFT__IMMORTAL))
        return await_for_user(ex, has_terminated, weft__terminated_key(ex), timeout);
    error = weft_await_idle(ex, timeout);
    return error ? error : weft_set_error(WEFT_TIMEOUT, "the common pool never terminates");
}

/* ---- Closing. */

static void await_end(weft_executor *ex)
{
    weft__condition ended = {
        .ready = has_terminated,
        .key = weft__terminated_key(ex),
        .deadline = WEFT_FOREVER,
        .interruptible = true,
    };
    int error = await(ex, ended, true);
    if (error == WEFT_INTERRUPTED) { /* the caller is wanted elsewhere: hurry, but still wait */
        weft_shutdown_now(ex, NULL, NULL);
        ended.interruptible = false;
        error = await(ex, ended, true);
    }
    if (!error && weft__has_crew(ex))
        weft__join_leavers(weft__crew_of(ex));
}

static void give_up(weft_executor *ex, bool wait)
{
    if (!is_mortal(ex))
        return;
    if (wait && weft__has_crew(ex))
        weft__expect_leavers(weft__crew_of(ex));
    shut_down(ex, &(shutdown_order){.state = WEFT_STATE_SHUTDOWN, .closing = true});
    if (ex->kind->close)
        ex->kind->close(ex);
    if (wait)
        await_end(ex);
    weft__release(ex);
}

void weft_close(weft_executor *ex)
{
    give_up(ex, true);
}

void weft_detach(weft_executor *ex)
{
    give_up(ex, false);
}
