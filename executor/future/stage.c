/* Running, cancelling and helping a stage. Who owns what is in stage.h. */
#include "executor/future/stage.h"

#include <weft/compose.h>

#include "executor/crew/internal.h"

typedef int (*stage_fn)(weft_future *source, void *arg);

static weft__stage *stage_of(weft_future *future)
{
    return weft__container(future, weft__stage, rich.future);
}

static weft_executor *run_on(const weft__stage *self)
{
    return self->rich.future.place;
}

static void destroy(weft_future *future)
{
    if (weft__load(&future->word, relaxed) & WEFT__DETAILED)
        weft__give_block(stage_of(future), WEFT__DETAILED_STAGE);
    else
        weft__give_block(stage_of(future), WEFT__SHORT_STAGE);
}

/* The inputs other than the source. */
static void let_go_of_the_rest(weft__stage *self)
{
    weft__release(run_on(self));
    weft__future_let_go(&self->rich.future, WEFT__PIN);
}

static void let_go_if_second(weft__stage *self)
{
    if (!(weft__fetch_or(&self->rich.future.word, WEFT__ONE_IS_DONE, acq_rel) & WEFT__ONE_IS_DONE))
        return;
    weft_future_release(self->source);
    let_go_of_the_rest(self);
}

/* ---- Running. */

static bool passes_on(const weft__stage *self)
{
    return weft__outcome_of(self->source) != 0 &&
           !(weft__word_of(&self->rich.future) & WEFT__ALWAYS);
}

/* A failure that nobody would see goes to stderr, because hooks are for tasks. A link's only hold
 * is its listener's, which counts for nothing once that has tried to leave and broken the seal. */
static void note_failure(const weft__stage *self, int outcome, bool is_link)
{
    uint64_t word = weft__word_of(&self->rich.future);
    bool is_wanted = is_link ? word & WEFT__SEALED : word >= WEFT__HOLD;
    if (!is_wanted && !(word & WEFT__REASON))
        weft__report_failure(NULL, &(weft_task){.name = "a stage"}, outcome);
}

/* Readies a frame for any number of stages that run on `ex`, or inline if that is NULL. */
static inline void prepare(weft__frame *frame, weft_executor *ex)
{
    if (!ex && weft__self.frame)
        ex = weft__self.frame->executor;
    frame->job.started = false;
    frame->job.tag = WEFT__JOB_FUTURE;
    weft__frame_prepare(frame, ex, false);
}

static inline int call(weft__stage *self, weft__frame *frame)
{
    weft_future *future = &self->rich.future;
    frame->job.future = future;
    weft__frame_enter(frame);
    int outcome = ((stage_fn)(void (*)(void))future->fn)(self->source, future->arg);
    weft__frame_leave(frame);
    return outcome;
}

/* The outcome of a started stage. */
static inline int evaluate(weft__stage *self, weft__frame *frame, bool is_link)
{
    if (weft__unlikely(passes_on(self)))
        return weft__outcome_of(self->source);
    int outcome = call(self, frame);
    if (weft__unlikely(outcome != 0) && outcome != weft__outcome_of(self->source))
        note_failure(self, outcome, is_link);
    return outcome;
}

/* For whoever has the inputs. False: the other party has the stage. */
static inline bool claim(weft__stage *self)
{
    if (weft__future_start_pinned(&self->rich.future))
        return true;
    let_go_if_second(self);
    return false;
}

/* All but the pin, which goes when the stage settles. */
static inline void let_go_of_inputs(weft__stage *self)
{
    weft__future_release(self->source);
    if (run_on(self))
        weft__release(run_on(self));
}

/* These two take a claimed stage, and return its listeners. */
static inline weft__link *finish(weft__stage *self, int outcome)
{
    let_go_of_inputs(self);
    return weft__future_settle(&self->rich.future, outcome);
}

static weft__link *drop(weft__stage *self, int reason)
{
    weft__future_cancel(&self->rich.future, reason, WEFT__LET_FINISH);
    return finish(self, reason);
}

/* ---- Running a line of stages, each of which is the only listener of the one before. */

typedef struct {
    weft__frame frame;
    uint32_t references; /* on its executor, of links that have run */
} line;

/* References go back in batches, so as not to fight for the count with whoever is adding to the
 * chain. They are never the executor's last, because this thread is one of its runners. */
enum { MOST_REFERENCES = 64 };

static void give_up_references(line *run)
{
    if (run->references > 0)
        weft__fetch_sub(&run->frame.executor->references, run->references, release);
    run->references = 0;
}

/* Whether a chore that was posted now would be the next job on this crew. */
static bool would_go_next(weft_executor *ex)
{
    return weft__has_crew(ex) && !(weft__flags_of(ex) & (WEFT__STATE | WEFT__SURPLUS)) &&
           !weft__has_passed(ex->kind->due(ex));
}

/* The stage behind a future's only listener, if it would run next on this thread in any case. */
static inline weft__stage *next_in_line(weft__link *only, weft_executor *ex)
{
    weft__listener *listener = weft__container(only, weft__listener, link);
    if (weft__unlikely(listener->fire != weft__stage_fire))
        return NULL;
    weft__stage *next = weft__container(listener, weft__stage, listener);
    return weft__likely(run_on(next) == ex && (!ex || would_go_next(ex))) ? next : NULL;
}

/* A link is a stage that nobody holds but its one listener, as most of a chain are. Nobody can
 * cancel it, and sealing it as it starts keeps that listener there. This leaves only a helping
 * waiter to reach it, by way of the next stage and while that is pending. So once the next has
 * started too, a link with no new pin is settled with a plain store. */
static inline bool start_if_link(weft__stage *self)
{
    uint64_t word = weft__load(&self->rich.future.word, relaxed);
    uint64_t state = WEFT__STARTED | WEFT__SETTLED | WEFT__LOCKED | WEFT__LISTENED;
    return weft__likely((word & state) == WEFT__LISTENED) &&
           weft__likely(weft__is_alone_with(word, WEFT__HOLD + WEFT__PIN)) &&
           weft__compare_exchange(&self->rich.future.word, &word,
                                  word + WEFT__STARTED + WEFT__SEALED, acq_rel);
}

static inline void settle_link(weft_future *link)
{
    uint64_t word = weft__load(&link->word, acquire);
    if (weft__likely(weft__is_alone_with(word, WEFT__HOLD + WEFT__PIN)))
        weft__store(&link->word, word + WEFT__SETTLED - WEFT__PIN, relaxed); /* its outcome is 0 */
    else
        weft__future_settle(link, 0);
}

static inline void let_go_of_link(weft__stage *link)
{
    uint64_t word = weft__load(&link->rich.future.word, acquire);
    if (weft__likely(word - WEFT__HOLD < WEFT__PIN && !(word & WEFT__DETAILED)))
        weft__give_block(link, WEFT__SHORT_STAGE);
    else
        weft_future_release(&link->rich.future);
}

/* Goes on from a link that has succeeded. Returns the last that it ran, which is yet to settle. */
static inline weft__stage *run_links(weft__stage *self, line *run, weft_executor *ex, int *outcome)
{
    do {
        weft__stage *next = next_in_line(weft__load(&self->rich.future.listeners, acquire), ex);
        if (weft__unlikely(!next || !start_if_link(next)))
            return self;
        settle_link(&self->rich.future);
        *outcome = call(next, &run->frame);
        let_go_of_link(self);
        if (ex && ++run->references == MOST_REFERENCES)
            give_up_references(run);
        self = next;
    } while (weft__likely(*outcome == 0));
    note_failure(self, *outcome, true);
    return self;
}

/* Runs a stage and, if it `goes_on`, those in line behind it. Returns the listeners that are left.
 * `ex` is the executor that this is a job of, or NULL. */
__attribute__((always_inline)) static inline weft__link *run_line(weft__stage *self, line *run,
                                                                  weft_executor *ex, bool goes_on)
{
    prepare(&run->frame, ex);
    weft__link *listeners;
    do {
        bool is_link = goes_on && start_if_link(self);
        if (!is_link && !claim(self))
            return NULL;
        int outcome = evaluate(self, &run->frame, is_link);
        let_go_of_inputs(self);
        if (is_link && outcome == 0)
            self = run_links(self, run, ex, &outcome);
        listeners = weft__future_settle(&self->rich.future, outcome);
        bool is_only = listeners && listeners->next == listeners;
        self = goes_on && is_only ? next_in_line(listeners, ex) : NULL;
    } while (self);
    return listeners;
}

/* ---- Running on an executor. */

/* The cleanup handler for a stage that ends its thread. */
static void abandon(void *a_line)
{
    line *run = a_line;
    give_up_references(run);
    if (weft__self.frame != &run->frame)
        return;
    weft__frame_leave(&run->frame);
    weft__fire(finish(stage_of(run->frame.job.future), WEFT_THREAD_DIED));
}

/* Apart from run_chore, whose cleanup handler would keep every variable in memory. */
__attribute__((noinline)) static void run_posted(weft__stage *first, line *run)
{
    weft__link *listeners = run_line(first, run, run_on(first), true);
    give_up_references(run);
    weft__fire(listeners);
}

static void run_chore(void *first)
{
    line run;
    run.references = 0;
    pthread_cleanup_push(abandon, &run);
    run_posted(first, &run);
    pthread_cleanup_pop(false);
}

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
    static const weft__chore chore = {
        .run = run_chore, .drop = drop_chore, .prefetch = prefetch_source};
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

/* ---- Once its source has settled. */

weft__link *weft__stage_fire(weft__listener *listener, bool is_last)
{
    weft__stage *self = weft__container(listener, weft__stage, listener);
    /* One that has been cancelled must not keep its source while it waits in a queue. */
    if (run_on(self) && !passes_on(self) && !weft__is_settled(&self->rich.future))
        return post(self);
    line run;
    return run_line(self, &run, NULL, is_last);
}

void weft__stage_fire_new(weft__stage *self)
{
    if (run_on(self)) {
        weft__fire(weft__stage_fire(&self->listener, false));
        return;
    }
    weft__frame frame;
    prepare(&frame, NULL);
    weft__bump(&self->rich.future.word, WEFT__STARTED, relaxed);
    weft__fire(finish(self, evaluate(self, &frame, false)));
}

/* ---- The other party: a canceller, or a waiting worker. */

static void cancelled(weft_future *future, bool settled)
{
    weft__stage *self = stage_of(future);
    if (!settled)
        return;
    if (weft__unlisten(self->source, &self->listener))
        let_go_of_the_rest(self);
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
    weft__stage *self = stage_of(future);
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
        prepare(&frame, ex);
        int outcome = evaluate(self, &frame, false);
        let_go_if_second(self);
        weft__fire(weft__future_settle(future, outcome));
    }
    weft__release(ex);
    return error;
}

const weft__future_kind weft__stage_kind = {
    .cancelled = cancelled, .blocker = blocker, .help = help, .destroy = destroy};
