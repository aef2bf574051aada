/* The invokes: submit a batch, wait for it, and return only when none of it is running. */
#include "executor/future/wait.h"
#include "executor/queue/fifo.h"
#include "executor/submit.h"

typedef struct batch batch;

typedef struct {
    weft_future *future;
    weft__listener listener; /* for weft_invoke_any */
    batch *owner;
} member;

struct batch {
    weft_executor *ex;
    weft_ns deadline;
    member *members;
    _Atomic size_t submitted; /* publishes that many members */
    /* For weft_invoke_any: */
    _Atomic(member *) winner;
    _Atomic size_t fired;
};

static int check(const weft_executor *ex, const weft_task *tasks, size_t count)
{
    int error = weft__check_executor(ex, "ex");
    if (error)
        return error;
    if (!tasks && count > 0)
        return weft__refuse_null("tasks");
    if (count > SIZE_MAX / 2 / sizeof *tasks)
        return weft_set_error(WEFT_INVALID, "count is %zu; no memory holds so many", count);
    for (size_t i = 0; i < count; i++)
        if (!tasks[i].fn)
            return weft_set_error(WEFT_INVALID, "tasks[%zu].fn is NULL", i);
    return 0;
}

static size_t submitted(batch *self)
{
    return weft__load(&self->submitted, seq_cst);
}

/* Submits the next member. `fire`, if not NULL, listens to it from before it can start. */
static int submit_next(batch *self, weft_task task, weft__link *(*fire)(weft__listener *, bool))
{
    if (weft_interrupted())
        return weft__refuse(WEFT_INTERRUPTED);
    if (weft__has_passed(self->deadline))
        return weft__refuse(WEFT_TIMEOUT);
    task.release = NULL;
    member *next = &self->members[submitted(self)];
    *next = (member){weft__future_new(self->ex, &task, true), {.fire = fire}, self};
    if (!next->future)
        return WEFT_NO_RESOURCES;
    if (fire)
        weft__listen(next->future, &next->listener, 0);

    weft__job job = weft__future_job(next->future);
    int error = self->deadline == WEFT_FOREVER ? weft__submit(self->ex, &job)
                                               : weft__submit_by(self->ex, &job, self->deadline);
    if (error)
        weft__future_free(next->future, weft__word_of(next->future));
    else if (fire) /* either a winner sees this member and cancels it, or run_own sees the winner */
        weft__fetch_add(&self->submitted, 1, seq_cst);
    else
        weft__bump(&self->submitted, 1, release);
    return error;
}

/* Newest first, so that a worker that an interrupt sets free finds nothing more to start. */
static void cancel_all(batch *self)
{
    for (size_t i = submitted(self); i > 0; i--)
        if (!weft__is_settled(self->members[i - 1].future))
            weft__future_cancel(self->members[i - 1].future, WEFT_CANCELLED, WEFT__INTERRUPT);
}

/* Where the wait has no limit, runs those of its tasks that are queued in the caller's own pool. */
static int run_own(batch *self)
{
    if (self->deadline != WEFT_FOREVER || !weft__self.runner)
        return 0;
    int error = 0;
    for (size_t i = 0; !error && i < submitted(self) && !weft__load(&self->winner, seq_cst); i++)
        error = weft_interrupted() ? WEFT_INTERRUPTED
                                   : weft__help(self->members[i].future, WEFT__SHARING_INTERRUPTS);
    return error;
}

static void await_stragglers(batch *self)
{
    for (size_t i = 0; i < submitted(self); i++)
        weft__future_await(self->members[i].future, WEFT_FOREVER, WEFT__THROUGH_INTERRUPTS);
}

/* Lets go of the members. Returns the first failure among them; `outcomes` may be NULL. */
static int collect(batch *self, int *outcomes)
{
    int first = 0;
    for (size_t i = 0; i < submitted(self); i++) {
        int outcome = weft__outcome_of(self->members[i].future);
        first = first ? first : outcome;
        if (outcomes)
            outcomes[i] = outcome;
        weft_future_release(self->members[i].future);
    }
    return first;
}

/* ---- All. */

static int await_all(batch *self)
{
    int error = run_own(self);
    for (size_t i = 0; !error && i < submitted(self); i++)
        error =
            weft__future_await(self->members[i].future, self->deadline, WEFT__SHARING_INTERRUPTS);
    return error ? weft__refuse(error) : 0;
}

static int invoke_all(batch *self, const weft_task *tasks, size_t count, int *outcomes)
{
    int error = 0;
    for (size_t i = 0; !error && i < count; i++)
        error = submit_next(self, tasks[i], NULL);
    if (!error)
        error = await_all(self);
    if (error) {
        cancel_all(self);
        await_stragglers(self);
    }
    int failure = collect(self, outcomes);
    return error ? error : failure;
}

int weft_invoke(weft_executor *ex, weft_fn fn, void *arg)
{
    weft_task task = {.fn = fn, .arg = arg};
    int error = weft__check_executor(ex, "ex");
    if (!error)
        error = weft__check_task(&task);
    if (error)
        return error;
    member only;
    return invoke_all(&(batch){.ex = ex, .deadline = WEFT_FOREVER, .members = &only}, &task, 1,
                      NULL);
}

/* A task may close the executor while others are still being submitted, hence the reference. */
static int begin(batch *self, weft_executor *ex, size_t count, weft_ns timeout)
{
    *self = (batch){.ex = ex,
                    .deadline = weft__deadline(timeout),
                    .members = weft__allocate(count * sizeof(member))};
    if (!self->members)
        return weft__refuse_memory("a batch of tasks");
    weft__retain(ex);
    return 0;
}

static void end(batch *self)
{
    weft__free(self->members);
    weft__release(self->ex);
}

int weft_invoke_all(weft_executor *ex, const weft_task *tasks, size_t count, weft_ns timeout,
                    int *outcomes)
{
    int error = check(ex, tasks, count);
    if (error || count == 0)
        return error;
    for (size_t i = 0; outcomes && i < count; i++)
        outcomes[i] = WEFT_CANCELLED; /* unless it gets as far as being submitted */
    batch self;
    error = begin(&self, ex, count, timeout);
    if (error)
        return error;
    error = invoke_all(&self, tasks, count, outcomes);
    end(&self);
    return error;
}

/* ---- Any. */

static weft__link *note_result(weft__listener *listener, bool is_last)
{
    (void)is_last;
    member *settled = weft__container(listener, member, listener), *nobody = NULL;
    batch *self = settled->owner;
    /* The winner cancels the rest, since the caller may be busy running one of them. */
    if (weft__outcome_of(settled->future) == 0 &&
        weft__compare_exchange(&self->winner, &nobody, settled, seq_cst))
        cancel_all(self);
    weft__fetch_add(&self->fired, 1, seq_cst); /* after which the caller may return */
    weft__announce(self);
    return NULL;
}

static bool have_all_fired(void *context)
{
    batch *self = context;
    return weft__load(&self->fired, seq_cst) == submitted(self);
}

static bool is_decided(void *context)
{
    batch *self = context;
    return weft__load(&self->winner, seq_cst) || have_all_fired(self);
}

static int await_any(batch *self)
{
    weft__hurry(self->ex);
    int error = run_own(self);
    if (!error) {
        weft__fire_postponed();
        weft__condition decided = {.ready = is_decided,
                                   .context = self,
                                   .key = self,
                                   .deadline = self->deadline,
                                   .interruptible = true};
        error = weft__await_lending(self->ex, &decided, false);
    }
    return error ? weft__refuse(error) : 0;
}

int weft_invoke_any(weft_executor *ex, const weft_task *tasks, size_t count, weft_ns timeout,
                    size_t *winner)
{
    int error = check(ex, tasks, count);
    if (error)
        return error;
    if (count == 0)
        return weft_set_error(WEFT_INVALID, "count is 0; one task is the least");
    batch self;
    error = begin(&self, ex, count, timeout);
    if (error)
        return error;

    for (size_t i = 0; !error && i < count && !weft__load(&self.winner, acquire); i++)
        error = submit_next(&self, tasks[i], note_result);
    if (!error)
        error = await_any(&self);
    cancel_all(&self);
    weft__fire_postponed();
    weft__await(&(weft__condition){
        .ready = have_all_fired, .context = &self, .key = &self, .deadline = WEFT_FOREVER});

    int failure = collect(&self, NULL);
    const member *won = error ? NULL : weft__load(&self.winner, acquire);
    if (won && winner)
        *winner = (size_t)(won - self.members);
    end(&self);
    if (won)
        return 0;
    return error ? error : failure;
}
