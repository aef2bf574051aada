/* A stage's course: firing, going to its executor, and being cancelled or helped. Who owns what is
 * in stage.h. */
#include "executor/future/stage.h"

#include "executor/crew/internal.h"
#include "executor/future/unseen.h"
#include "executor/queue/fifo.h"

/* ---- Its inputs. */

static void let_go_of_all_but_source(weft__stage *self)
{
    weft__release(weft__run_on_of(self));
    weft__future_let_go(&self->rich.future, WEFT__PIN);
}

static void let_go_of_inputs(weft__stage *self)
{
    weft_future_release(self->source);
    let_go_of_all_but_source(self);
}

void weft__stage_let_go_if_second(weft__stage *stage)
{
    if (weft__fetch_or(&stage->rich.future.word, WEFT__ONE_IS_DONE, acq_rel) & WEFT__ONE_IS_DONE)
        let_go_of_inputs(stage);
}

/* Starts it, for whoever has the inputs. False: the other party has it. */
static bool claim(weft__stage *self)
{
    if (weft__future_start_pinned(&self->rich.future))
        return true;
    weft__stage_let_go_if_second(self);
    return false;
}

weft__link *weft__stage_finish(weft__stage *stage, int outcome)
{
    weft__future_release(stage->source);
    if (weft__unlikely(weft__run_on_of(stage)))
        weft__release(weft__run_on_of(stage));
    return weft__future_settle(&stage->rich.future, outcome); /* which gives up the pin */
}

/* ---- Running or dropping one that has been started. */

/* It goes to stderr: a hook would take it for a task, with a task's function and argument. */
void weft__stage_note_failure(weft__stage *stage, int outcome)
{
    weft_future *future = &stage->rich.future;
    if (!(weft__word_of(future) & WEFT__REASON) && weft__would_fail_unseen(future))
        weft__print_failure(weft__run_on_of(stage), "a stage", outcome);
}

static inline int evaluate_alone(weft__stage *self, weft_executor *ex)
{
    weft__frame frame;
    weft__stage_frame_prepare(&frame, ex);
    return weft__stage_evaluate(self, &frame, weft__outcome_of(self->source));
}

static weft__link *drop(weft__stage *self, int reason)
{
    weft__future_cancel(&self->rich.future, reason, WEFT__LET_FINISH);
    return weft__stage_finish(self, reason);
}

/* ---- Going to its executor. */

static size_t drop_chore(void *self)
{
    if (!claim(self))
        return 0;
    weft__fire(drop(self, WEFT_CANCELLED));
    return 1;
}

static void prefetch_source(void *self)
{
    weft__prefetch_to_write(((weft__stage *)self)->source, 0);
}

static weft__link *post(weft__stage *self)
{
    static const weft__chore chore = {.run = weft__run_posted_line,
                                      .drop = drop_chore,
                                      .prefetch = prefetch_source,
                                      .has_berth = true};
    weft_future *future = &self->rich.future;
    self->berth = (weft__berth){};
    /* The chore may let go of the inputs before the post has returned. */
    weft__future_keep(future, WEFT__PIN);
    int error = weft__post(weft__run_on_of(self), &chore, self);
    weft__link *listeners = error && claim(self) ? drop(self, error) : nullptr;
    weft__future_let_go(future, WEFT__PIN - WEFT__POSTED); /* and so sets POSTED */
    weft__announce(future); /* to a worker of `run_on` that waits for it */
    return listeners;
}

/* ---- Once its source has settled. */

/* One that has been cancelled stays here, so as not to keep its source while it is in a queue. */
static bool needs_its_executor(const weft__stage *self)
{
    return weft__run_on_of(self) && !weft__stage_is_skipped(self, weft__outcome_of(self->source)) &&
           !weft__is_settled(&self->rich.future);
}

/* Out of line, so that weft__stage_fire needs no stack frame. */
[[gnu::noinline]] static weft__link *fire_alone(weft__stage *self)
{
    if (needs_its_executor(self))
        return post(self);
    return claim(self) ? weft__stage_finish(self, evaluate_alone(self, nullptr)) : nullptr;
}

weft__link *weft__stage_fire(weft__listener *listener, weft__link **agenda)
{
    weft__stage *self = weft__container(listener, weft__stage, listener);
    return agenda && !weft__run_on_of(self) ? weft__run_line_here(self, agenda) : fire_alone(self);
}

[[gnu::flatten]] void weft__stage_fire_new(weft__stage *stage)
{
    if (weft__unlikely(weft__run_on_of(stage))) {
        weft__fire(fire_alone(stage));
        return;
    }
    weft__bump(&stage->rich.future.word, WEFT__STARTED, relaxed);
    weft__fire(weft__stage_finish(stage, evaluate_alone(stage, nullptr)));
}

/* ---- The other party: a canceller, or a waiting worker. */

/* For that party, once it is done with a stage whose listener has fired or is about to. It has a
 * count of its own on the stage. */
static void take_back_inputs(weft__stage *self)
{
    if (!(weft__word_of(&self->rich.future) & WEFT__POSTED) || !weft__fifo_vacate(&self->berth)) {
        weft__stage_let_go_if_second(self);
        return;
    }
    weft__return_vacancy(weft__run_on_of(self));
    weft__review(weft__run_on_of(self));
    let_go_of_inputs(self);
}

static void cancelled(weft_future *future, bool settled)
{
    weft__stage *self = weft__stage_of(future);
    if (!settled)
        return;
    if (weft__unlisten(self->source, &self->listener))
        let_go_of_all_but_source(self);
    else
        take_back_inputs(self);
}

static weft_future *blocker(weft_future *future)
{
    weft_future *source = weft__stage_of(future)->source;
    return weft__is_settled(source) ? nullptr : source;
}

static int help(weft_future *future, weft_ns *retry_at)
{
    weft__stage *self = weft__stage_of(future);
    uint64_t state = weft__future_lock(future) & (WEFT__POSTED | WEFT__STARTED | WEFT__SETTLED);
    weft_executor *ex = state == WEFT__POSTED ? weft__run_on_of(self) : nullptr;
    if (ex)
        weft__retain(ex);
    weft__future_unlock(future, 0);

    weft__runner *runner = nullptr;
    int error = ex ? weft__find_helper(ex, future, &runner, retry_at) : 0;
    if (runner && weft__future_start(future)) {
        weft__future_keep(future, WEFT__PIN);
        int outcome = evaluate_alone(self, ex);
        take_back_inputs(self);
        weft__fire(weft__future_settle(future, outcome));
    }
    weft__release(ex);
    return error;
}

static void destroy(weft_future *future)
{
    if (weft__load(&future->word, relaxed) & WEFT__DETAILED)
        weft__give_block(weft__stage_of(future), WEFT__DETAILED_STAGE);
    else
        weft__give_block(weft__stage_of(future), WEFT__SHORT_STAGE);
}

const weft__future_kind weft__stage_kind = {
    .cancelled = cancelled, .blocker = blocker, .help = help, .destroy = destroy};
