/* A stage: a future that listens to its source, and then runs a function.
 *
 * Its inputs are a hold on the source, a reference on `run_on` and a pin on itself. They go with
 * the listener, and then with the chore if there is one. Usually whoever has them starts the stage
 * and lets go of them. If a canceller or a waiting worker has got there first, that party needs
 * them too, and whichever of the two is done second lets go. */
#include <weft/compose.h>

#include "executor/crew/internal.h"

typedef int (*stage_fn)(weft_future *source, void *arg);

/* To keep it to two cache lines, its function is the future's `fn` and `run_on` is its `place`. */
typedef struct {
    weft__rich_future rich;
    weft__listener listener;
    weft_future *source;
    bool always;
    _Atomic bool one_is_done;
} stage_future;

_Static_assert(sizeof(stage_future) <= 128, "it comes from the stock");

static stage_future *stage_of(weft_future *future)
{
    return weft__container(future, stage_future, rich.future);
}

static weft_executor *run_on(const stage_future *self)
{
    return self->rich.future.place;
}

/* All but the pin. */
static void let_go_of_inputs(stage_future *self)
{
    weft__future_release(self->source);
    if (run_on(self))
        weft__release(run_on(self));
}

static void let_go_of_all(stage_future *self)
{
    let_go_of_inputs(self);
    weft__future_let_go(&self->rich.future, WEFT__PIN);
}

static void let_go_if_second(stage_future *self)
{
    if (weft__exchange(&self->one_is_done, true, acq_rel))
        let_go_of_all(self);
}

/* ---- Running. */

static bool passes_on(const stage_future *self)
{
    return !self->always && weft__outcome_of(self->source) != 0;
}

/* The outcome of a started stage. */
static int evaluate(stage_future *self, weft__frame *frame)
{
    if (passes_on(self))
        return weft__outcome_of(self->source);
    weft_future *future = &self->rich.future;
    frame->job = weft__future_job(future);
    weft__frame_enter(frame, run_on(self) ? run_on(self) : weft_current(), false);
    int outcome = ((stage_fn)(void (*)(void))future->fn)(self->source, future->arg);
    weft__frame_leave(frame);

    /* Nobody would see this failure. It goes to stderr, because hooks are for tasks. */
    if (outcome != 0 && outcome != weft__outcome_of(self->source)) {
        uint64_t word = weft__word_of(future);
        if (word < WEFT__HOLD && !(word & WEFT__REASON))
            weft__report_failure(NULL, &(weft_task){.name = "a stage"}, outcome);
    }
    return outcome;
}

/* For whoever has the inputs. False: the other party has the stage. */
static bool claim(stage_future *self)
{
    if (weft__future_start(&self->rich.future))
        return true;
    let_go_if_second(self);
    return false;
}

/* These three take a claimed stage, and return its listeners. */
static weft__link *finish(stage_future *self, int outcome)
{
    let_go_of_inputs(self);
    return weft__future_settle(&self->rich.future, outcome);
}

static weft__link *run(stage_future *self, weft__frame *frame)
{
    return finish(self, evaluate(self, frame));
}

static weft__link *drop(stage_future *self, int reason)
{
    weft__future_cancel(&self->rich.future, reason, WEFT__LET_FINISH);
    return finish(self, reason);
}

static weft__link *fire(weft__listener *listener);

/* The only listener, if it is a stage that would be the next job on this crew in any case. */
static stage_future *next_in_line(weft__link *listeners, weft_executor *ex)
{
    if (!listeners || listeners->next != listeners || !weft__has_crew(ex))
        return NULL;
    weft__listener *listener = weft__container(listeners, weft__listener, link);
    if (listener->fire != fire)
        return NULL;
    stage_future *next = weft__container(listener, stage_future, listener);
    bool goes_next = run_on(next) == ex && !(weft__flags_of(ex) & (WEFT__STATE | WEFT__SURPLUS)) &&
                     !weft__has_passed(ex->kind->due(ex));
    return goes_next ? next : NULL;
}

/* The cleanup handler for a stage that ends its thread. */
static void abandon(void *frame)
{
    if (weft__self.frame != frame)
        return;
    weft__frame_leave(frame);
    weft__fire(finish(stage_of(((weft__frame *)frame)->job.future), WEFT_THREAD_DIED));
}

static void run_line(stage_future *first, weft__frame *frame)
{
    weft_executor *ex = run_on(first);
    weft__link *listeners = NULL;
    for (stage_future *self = first; self; self = next_in_line(listeners, ex))
        listeners = claim(self) ? run(self, frame) : NULL;
    weft__fire(listeners);
}

static void run_chore(void *first)
{
    weft__frame frame;
    pthread_cleanup_push(abandon, &frame);
    run_line(first, &frame);
    pthread_cleanup_pop(false);
}

static size_t drop_chore(void *self)
{
    if (!claim(self))
        return 0;
    weft__fire(drop(self, WEFT_CANCELLED));
    return 1;
}

static weft__link *post(stage_future *self)
{
    static const weft__chore chore = {.run = run_chore, .drop = drop_chore};
    weft_future *future = &self->rich.future;
    weft_executor *ex = run_on(self);
    /* The chore may let go of the inputs before the post has returned. */
    weft__future_keep(future, WEFT__PIN);
    int error = weft__post(ex, &chore, self);
    weft__link *listeners = error && claim(self) ? drop(self, error) : NULL;
    weft__future_let_go(future, WEFT__PIN - WEFT__POSTED);
    weft__announce(future); /* to a worker of `run_on` that waits for it */
    return listeners;
}

static weft__link *fire(weft__listener *listener)
{
    stage_future *self = weft__container(listener, stage_future, listener);
    if (run_on(self) && !passes_on(self))
        return post(self);
    weft__frame frame;
    return claim(self) ? run(self, &frame) : NULL;
}

/* ---- The other party. */

static void cancelled(weft_future *future, bool settled)
{
    stage_future *self = stage_of(future);
    if (!settled)
        return;
    if (weft__unlisten(self->source, &self->listener))
        let_go_of_all(self);
    else
        let_go_if_second(self);
}

static weft_future *blocker(weft_future *future)
{
    weft_future *source = stage_of(future)->source;
    return weft__is_settled(source) ? NULL : source;
}

static int help(weft_future *future, weft_ns *retry_at)
{
    stage_future *self = stage_of(future);
    uint64_t state = weft__future_lock(future) & (WEFT__POSTED | WEFT__STARTED | WEFT__SETTLED);
    weft_executor *ex = state == WEFT__POSTED ? run_on(self) : NULL;
    if (ex)
        weft__retain(ex);
    weft__future_unlock(future, 0);

    weft__runner *runner = NULL;
    int error = ex ? weft__find_helper(ex, future, &runner, retry_at) : 0;
    if (runner && weft__future_start(future)) {
        weft__future_keep(future, WEFT__PIN);
        weft__frame frame;
        int outcome = evaluate(self, &frame);
        let_go_if_second(self);
        weft__fire(weft__future_settle(future, outcome));
    }
    weft__release(ex);
    return error;
}

static const weft__future_kind stage_kind = {
    .cancelled = cancelled, .blocker = blocker, .help = help, .size = sizeof(stage_future)};

/* ---- Adding one. */

static int check(const weft_future *source, const weft_stage *stage)
{
    int error = weft__check_future(source, "source");
    if (error)
        return error;
    if (!stage || !stage->fn) {
        weft__refuse_null(stage ? "stage->fn" : "stage");
        return WEFT_INVALID;
    }
    return stage->run_on ? weft__check_executor(stage->run_on, "stage->run_on") : 0;
}

int weft_future_then(weft_future *source, const weft_stage *stage, weft_future **next)
{
    if (next)
        *next = NULL;
    int error = check(source, stage);
    if (error)
        return error;
    stage_future *self = weft__take_block(sizeof *self);
    if (!self)
        return weft__refuse_memory("a stage");

    weft_future *future = &self->rich.future;
    weft_task task = {(weft_fn)(void (*)(void))stage->fn, stage->arg, stage->release, NULL, 0};
    weft__rich_future_init(&self->rich, &stage_kind, NULL, &task,
                           WEFT__PIN + (next ? WEFT__HOLD : 0));
    future->place = stage->run_on;
    self->listener.fire = fire;
    self->source = source;
    self->always = stage->always;
    atomic_init(&self->one_is_done, false);
    if (stage->run_on)
        weft__retain(stage->run_on);
    if (next)
        *next = future;

    if (!weft__hold_and_listen(source, &self->listener))
        weft__fire(fire(&self->listener));
    return 0;
}
