/* The invokes: submit a batch, wait for it, and return only when none of it is running. */
#include "executor/future/help.h"
#include "executor/queue/pace.h"
#include "executor/submit.h"

enum { FUTURES_AHEAD = 24 }; /* enough to cover the slowest cache miss */

typedef struct batch batch;

/* Listens to one of weft_invoke_any's tasks. */
typedef struct {
    weft__listener listener;
    batch *owner;
} rival;

struct batch {
    weft_executor *ex;
    weft_ns deadline;
    weft_future **futures;
    _Atomic size_t submitted; /* publishes that many futures */
    /* For weft_invoke_any: */
    rival *rivals;           /* one for each future */
    _Atomic(rival *) winner; /* the first to succeed */
    _Atomic size_t fired;    /* how many rivals have; the batch has to outlast them all */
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

static int refuse_if(int error)
{
    return error ? weft__refuse_wait(error) : 0;
}

static size_t submitted(batch *self)
{
    return weft__load(&self->submitted, seq_cst);
}

/* `listener`, if not NULL, listens to the task's future from before it can start. */
static inline int submit_next(batch *self, const weft_task *task, weft__listener *listener)
{
    if (weft__self.frame && weft_interrupted())
        return weft__refuse(WEFT_INTERRUPTED);
    if (weft__has_passed(self->deadline))
        return weft__refuse(WEFT_TIMEOUT);
    /* The arg stays the caller's, so its release is left out. */
    weft_task unreleased = {task->fn, task->arg, nullptr, task->name, task->priority};
    weft_future *future = weft__future_new(self->ex, &unreleased, true);
    if (!future)
        return WEFT_NO_RESOURCES;
    self->futures[submitted(self)] = future;
    if (listener)
        weft__listen(future, listener, 0);

    weft__job job = weft__future_job(future);
    int error = self->deadline == WEFT_FOREVER ? weft__submit(self->ex, &job)
                                               : weft__submit_by(self->ex, &job, self->deadline);
    if (error)
        weft__future_free(future, weft__word_of(future));
    else if (listener) /* so that a winner sees this task and cancels it, or the caller sees the
                          winner */
        weft__fetch_add(&self->submitted, 1, seq_cst);
    else
        weft__bump(&self->submitted, 1, release);
    return error;
}

/* Newest first, so that a worker that an interrupt sets free finds nothing more to start. */
static void cancel_from(batch *self, size_t first)
{
    for (size_t i = submitted(self); i > first; i--)
        if (!weft__is_settled(self->futures[i - 1]))
            weft__future_cancel(self->futures[i - 1], WEFT_CANCELLED, WEFT__INTERRUPT);
}

/* Where the wait has no limit, runs those of its tasks that are queued in the caller's own pool. */
static int run_queued_tasks(batch *self)
{
    if (self->deadline != WEFT_FOREVER || !weft__self.runner)
        return 0;
    weft_ns retry_at = WEFT_FOREVER; /* the wait that follows asks again */
    int error = 0;
    for (size_t i = 0; !error && i < submitted(self) && !weft__load(&self->winner, seq_cst); i++)
        error = weft_interrupted()
                    ? WEFT_INTERRUPTED
                    : weft__help(self->futures[i], WEFT__SHARING_INTERRUPTS, &retry_at);
    return error;
}

/* Lets go of a settled future. Keeps the first failure, and returns the outcome. */
static int collect(weft_future *future, int *failure)
{
    int outcome = weft__outcome_of(future);
    weft__future_release(future);
    *failure = *failure ? *failure : outcome;
    return outcome;
}

/* ---- All. */

/* Until the future at `index` has settled. An error cancels those from `uncollected` on. */
static int await_one(batch *self, size_t index, size_t uncollected)
{
    int error = weft__future_await(self->futures[index], self->deadline, WEFT__SHARING_INTERRUPTS);
    if (error)
        cancel_from(self, uncollected);
    return refuse_if(error);
}

static int invoke_all(batch *self, const weft_task *tasks, size_t count, int *outcomes)
{
    int error = 0, failure = 0;
    for (size_t i = 0; !error && i < count; i++)
        error = submit_next(self, &tasks[i], nullptr);
    count = submitted(self);
    if (!error)
        error = refuse_if(run_queued_tasks(self));
    if (error)
        cancel_from(self, 0);
    else /* the newest first, since a wait for each in turn would fight the workers for every one */
        error = await_one(self, count - 1, 0);

    for (size_t i = 0; i < count; i++) {
        if (i + FUTURES_AHEAD < count)
            weft__prefetch_to_write(self->futures[i + FUTURES_AHEAD], 0);
        if (!error && !weft__is_settled(self->futures[i]))
            error = await_one(self, i, i);
        if (error)
            weft__future_await(self->futures[i], WEFT_FOREVER, WEFT__THROUGH_INTERRUPTS);
        int outcome = collect(self->futures[i], &failure);
        if (outcomes)
            outcomes[i] = outcome;
    }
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
    weft_future *only;
    return invoke_all(&(batch){.ex = ex, .deadline = WEFT_FOREVER, .futures = &only}, &task, 1,
                      nullptr);
}

/* A task may close the executor while others are still being submitted, hence the reference. */
static int begin(batch *self, weft_executor *ex, size_t size, weft_ns timeout)
{
    *self = (batch){.ex = ex, .deadline = weft__deadline(timeout), .futures = weft__allocate(size)};
    if (!self->futures)
        return weft__refuse_memory("a batch of tasks");
    weft__retain(ex);
    return 0;
}

static void end(batch *self)
{
    weft__free(self->futures);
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
    error = begin(&self, ex, count * sizeof(weft_future *), timeout);
    if (error)
        return error;
    error = invoke_all(&self, tasks, count, outcomes);
    end(&self);
    return error;
}

/* ---- Any. */

static weft__link *note_result(weft__listener *listener, weft__link **)
{
    rival *settled = weft__container(listener, rival, listener), *nobody = nullptr;
    batch *self = settled->owner;
    /* The winner cancels the rest, since the caller may be busy running one of them. */
    if (weft__outcome_of(self->futures[settled - self->rivals]) == 0 &&
        weft__compare_exchange(&self->winner, &nobody, settled, seq_cst))
        cancel_from(self, 0);
    weft__fetch_add(&self->fired, 1, seq_cst); /* after which the caller may return */
    weft__announce(self);
    return nullptr;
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
    int error = run_queued_tasks(self);
    if (!error) {
        weft__fire_postponed();
        weft__condition decided = {.ready = is_decided,
                                   .context = self,
                                   .key = self,
                                   .deadline = self->deadline,
                                   .interruptible = true};
        error = weft__await_lending(self->ex, &decided, false);
    }
    return refuse_if(error);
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
    error = begin(&self, ex, count * (sizeof(weft_future *) + sizeof(rival)), timeout);
    if (error)
        return error;

    self.rivals = (void *)(self.futures + count);
    for (size_t i = 0; !error && i < count && !weft__load(&self.winner, acquire); i++) {
        self.rivals[i] = (rival){{.fire = note_result}, &self};
        error = submit_next(&self, &tasks[i], &self.rivals[i].listener);
    }
    if (!error)
        error = await_any(&self);
    cancel_from(&self, 0);
    weft__fire_postponed();
    weft__await(&(weft__condition){
        .ready = have_all_fired, .context = &self, .key = &self, .deadline = WEFT_FOREVER});

    int failure = 0;
    for (size_t i = 0; i < submitted(&self); i++)
        collect(self.futures[i], &failure);
    const rival *won = error ? nullptr : weft__load(&self.winner, acquire);
    if (won && winner)
        *winner = (size_t)(won - self.rivals);
    end(&self);
    if (won)
        return 0;
    return error ? error : failure;
}
