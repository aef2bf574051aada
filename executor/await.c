/* Waiting for an executor to become idle, or to terminate. */
#include "executor/crew/internal.h"
#include "executor/queue/pace.h"

static bool has_terminated(void *ex)
{
    return weft__run_state(ex) == WEFT_STATE_TERMINATED;
}

static bool has_work_due(weft_executor *ex)
{
    weft_ns due = ex->kind->due(ex);
    return due == WEFT__NOW || (due != WEFT_FOREVER && due <= weft_now(ex));
}

static bool is_busy(weft_executor *ex)
{
    weft__lock(&ex->lock);
    bool busy = ex->runners != nullptr;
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

int weft__await_close(weft_executor *ex, bool interruptible)
{
    weft__condition ended = {
        .ready = has_terminated,
        .key = weft__terminated_key(ex),
        .deadline = WEFT_FOREVER,
        .interruptible = interruptible,
    };
    return await(ex, ended, true);
}
