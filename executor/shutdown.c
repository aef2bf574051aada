/* Shutting an executor down, stopping it and closing it. The states are in executor.h. */
#include "executor/crew/internal.h"
#include "executor/drop.h"
#include "executor/interrupt.h"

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
        return nullptr;
    weft__lock(&ex->lock);
    weft__link *list = settings->dependents;
    weft__link *link = previous ? weft__list_next(list, &previous->link) : list;
    while (link && !retain_unless_freed(&weft__container(link, weft__dependent, link)->executor))
        link = weft__list_next(list, link);
    weft__unlock(&ex->lock);
    if (previous)
        weft__release(&previous->executor);
    return link ? weft__container(link, weft__dependent, link) : nullptr;
}

static size_t shut_down_dependents(weft_executor *ex, weft_state state)
{
    size_t cancelled = 0;
    for (weft__dependent *each = next_dependent(ex, nullptr); each; each = next_dependent(ex, each))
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
    weft_state before = weft__run_state(ex);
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

/* ---- Closing. */

static void await_end(weft_executor *ex)
{
    int error = weft__await_close(ex, true);
    if (error == WEFT_INTERRUPTED) { /* the caller is wanted elsewhere: hurry, but still wait */
        weft_shutdown_now(ex, nullptr, nullptr);
        error = weft__await_close(ex, false);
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
