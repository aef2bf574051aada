/* A stage: a future that listens to its source, and then runs a function.
 *
 * Its inputs are a hold on the source, a reference on `run_on` and a pin on itself. They go with
 * the listener, and then with the chore if there is one. Usually whoever has them starts the stage
 * and lets go of them. If a canceller or a waiting worker has got there first, that party needs
 * them too, and whichever of the two is done second lets go. */
#include <weft/compose.h>

#include "executor/crew/internal.h"

typedef int (*stage_fn)(weft_future *source, void *arg);

/* Its function is the future's `fn`, and `run_on` is its `place`. */
typedef struct {
    weft__listener listener;
    weft_future *source;
    weft__rich_future rich;
} stage_future;

#define ALWAYS WEFT__OWN_FLAG(0)
#define ONE_IS_DONE WEFT__OWN_FLAG(1)

enum {
    SHORT_SIZE = offsetof(stage_future, rich) + WEFT__SHORT_SIZE,
    DETAILED_SIZE = offsetof(stage_future, rich) + WEFT__DETAILED_SIZE,
};

_Static_assert((int)DETAILED_SIZE <= WEFT__LARGEST_BLOCK, "it comes from the stock");

static stage_future *stage_of(weft_future *future)
{
    return weft__container(future, stage_future, rich.future);
}

static weft_executor *run_on(const stage_future *self)
{
    return self->rich.future.place;
}

static void destroy(weft_future *future)
{
    if (weft__load(&future->word, relaxed) & WEFT__DETAILED)
        weft__give_block(stage_of(future), DETAILED_SIZE);
    else
        weft__give_block(stage_of(future), SHORT_SIZE);
}

/* The inputs other than the source. */
static void let_go_of_the_rest(stage_future *self)
{
    weft__release(run_on(self));
    weft__future_let_go(&self->rich.future, WEFT__PIN);
}

static void let_go_if_second(stage_future *self)
{
    if (!(weft__fetch_or(&self->rich.future.word, ONE_IS_DONE, acq_rel) & ONE_IS_DONE))
        return;
    weft_future_release(self->source);
    let_go_of_the_rest(self);
}

/* ---- Running. */

static bool passes_on(const stage_future *self)
{
    return weft__outcome_of(self->source) != 0 && !(weft__word_of(&self->rich.future) & ALWAYS);
}

/* A failure that nobody would see goes to stderr, because hooks are for tasks. */
static void note_failure(const stage_future *self, int outcome)
{
    uint64_t word = weft__word_of(&self->rich.future);
    if (outcome != weft__outcome_of(self->source) && word < WEFT__HOLD && !(word & WEFT__REASON))
        weft__report_failure(NULL, &(weft_task){.name = "a stage"}, outcome);
}

static inline void prepare(weft__frame *frame, weft_executor *ex)
{
    frame->job.started = false;
    frame->job.tag = WEFT__JOB_FUTURE;
    weft__frame_prepare(frame,
                        ex                 ? ex
                        : weft__self.frame ? weft__self.frame->executor
                                           : NULL,
                        false);
}

static inline int call(stage_future *self, weft__frame *frame)
{
    weft_future *future = &self->rich.future;
    frame->job.future = future;
    weft__frame_enter_prepared(frame);
    int outcome = ((stage_fn)(void (*)(void))future->fn)(self->source, future->arg);
    weft__frame_leave(frame);
    return outcome;
}

/* The outcome of a started stage. */
static inline int evaluate(stage_future *self, weft__frame *frame)
{
    if (weft__unlikely(passes_on(self)))
        return weft__outcome_of(self->source);
    int outcome = call(self, frame);
    if (weft__unlikely(outcome != 0))
        note_failure(self, outcome);
    return outcome;
}

/* For whoever has the inputs. False: the other party has the stage. */
static inline bool claim(stage_future *self)
{
    if (weft__future_start_pinned(&self->rich.future))
        return true;
    let_go_if_second(self);
    return false;
}

/* All but the pin. */
static inline void let_go_of_inputs(stage_future *self)
{
    weft__future_release(self->source);
    if (run_on(self))
        weft__release(run_on(self));
}

/* These two take a claimed stage, and return its listeners. */
static inline weft__link *finish(stage_future *self, int outcome)
{
    let_go_of_inputs(self);
    return weft__future_settle(&self->rich.future, outcome);
}

static weft__link *drop(stage_future *self, int reason)
{
    weft__future_cancel(&self->rich.future, reason, WEFT__LET_FINISH);
    return finish(self, reason);
}

static weft__link *fire(weft__listener *listener, bool is_last);

/* Whether a chore that was posted now would be the next job on this crew. */
static bool would_go_next(weft_executor *ex)
{
    return weft__has_crew(ex) && !(weft__flags_of(ex) & (WEFT__STATE | WEFT__SURPLUS)) &&
           !weft__has_passed(ex->kind->due(ex));
}

/* The stage behind a future's only listener, if it would run next on this thread in any case. */
static inline stage_future *next_in_line(weft__link *only, weft_executor *ex)
{
    weft__listener *listener = weft__container(only, weft__listener, link);
    if (weft__unlikely(listener->fire != fire))
        return NULL;
    stage_future *next = weft__container(listener, stage_future, listener);
    return weft__likely(run_on(next) == ex && (!ex || would_go_next(ex))) ? next : NULL;
}

/* A link is a stage that nobody holds but its one listener, as most of a chain are. Nobody can
 * cancel it, and sealing it as it starts keeps that listener there. This leaves only a helping
 * waiter to reach it, by way of the next stage and while that is pending. So once the next has
 * started too, a link with no new pin is settled with a plain store. */
static inline bool start_if_link(stage_future *self)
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

static inline void let_go_of_link(stage_future *link)
{
    uint64_t word = weft__load(&link->rich.future.word, acquire);
    if (weft__likely(word - WEFT__HOLD < WEFT__PIN && !(word & WEFT__DETAILED)))
        weft__give_block(link, SHORT_SIZE);
    else
        weft_future_release(&link->rich.future);
}

/* Goes on from a link that has succeeded. Returns the last that it ran, which is yet to settle. */
static inline stage_future *run_links(stage_future *self, weft__frame *frame, weft_executor *ex,
                                      int *outcome)
{
    do {
        stage_future *next = next_in_line(weft__load(&self->rich.future.listeners, acquire), ex);
        if (weft__unlikely(!next || !start_if_link(next)))
            break;
        settle_link(&self->rich.future);
        *outcome = call(next, frame);
        let_go_of_link(self);
        if (ex)
            weft__release(ex);
        self = next;
    } while (weft__likely(*outcome == 0));
    return self;
}

/* Runs a stage and perhaps those in line behind it, and returns the listeners that are left. `ex`
 * is the executor that this is a job of, or NULL. */
__attribute__((always_inline)) static inline weft__link *
run_line(stage_future *self, weft__frame *frame, weft_executor *ex, bool goes_on)
{
    prepare(frame, ex);
    weft__link *listeners;
    do {
        bool is_link = goes_on && start_if_link(self);
        if (!is_link && !claim(self))
            return NULL;
        int outcome = evaluate(self, frame);
        let_go_of_inputs(self);
        if (is_link && outcome == 0)
            self = run_links(self, frame, ex, &outcome);
        listeners = weft__future_settle(&self->rich.future, outcome);
        self = goes_on && listeners && listeners->next == listeners ? next_in_line(listeners, ex)
                                                                    : NULL;
    } while (self);
    return listeners;
}

/* The cleanup handler for a stage that ends its thread. */
static void abandon(void *frame)
{
    if (weft__self.frame != frame)
        return;
    weft__frame_leave(frame);
    weft__fire(finish(stage_of(((weft__frame *)frame)->job.future), WEFT_THREAD_DIED));
}

/* Apart from run_chore, whose cleanup handler would keep every variable in memory. */
__attribute__((noinline)) static void run_posted(stage_future *first, weft__frame *frame)
{
    weft__fire(run_line(first, frame, run_on(first), true));
}

static void run_chore(void *first)
{
    weft__frame frame;
    pthread_cleanup_push(abandon, &frame);
    run_posted(first, &frame);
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
    weft__prefetch_to_write(((stage_future *)self)->source, 0);
}

static weft__link *post(stage_future *self)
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

static weft__link *fire(weft__listener *listener, bool is_last)
{
    stage_future *self = weft__container(listener, stage_future, listener);
    if (run_on(self) && !passes_on(self))
        return post(self);
    weft__frame frame;
    return run_line(self, &frame, NULL, is_last);
}

/* ---- The other party. */

static void cancelled(weft_future *future, bool settled)
{
    stage_future *self = stage_of(future);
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
        prepare(&frame, ex);
        int outcome = evaluate(self, &frame);
        let_go_if_second(self);
        weft__fire(weft__future_settle(future, outcome));
    }
    weft__release(ex);
    return error;
}

static const weft__future_kind stage_kind = {
    .cancelled = cancelled, .blocker = blocker, .help = help, .destroy = destroy};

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

static inline void init(stage_future *self, weft_future *source, weft_stage stage, bool held)
{
    weft_task task = {(weft_fn)(void (*)(void))stage.fn, stage.arg, stage.release, NULL, 0};
    weft__derived_future_init(&self->rich, &stage_kind, &task,
                              WEFT__PIN + (held ? WEFT__HOLD : 0) + (stage.always ? ALWAYS : 0));
    self->rich.future.place = stage.run_on;
    self->listener.fire = fire;
    self->source = source;
}

/* For an inline stage that nobody else has seen yet. */
static void run_at_once(stage_future *self)
{
    weft__frame frame;
    prepare(&frame, NULL);
    weft__bump(&self->rich.future.word, WEFT__STARTED, relaxed);
    weft__fire(finish(self, evaluate(self, &frame)));
}

__attribute__((noinline)) static int attach(stage_future *self)
{
    if (weft__listen(self->source, &self->listener, WEFT__HOLD))
        return 0;
    if (run_on(self))
        weft__fire(fire(&self->listener, false));
    else
        run_at_once(self);
    return 0;
}

__attribute__((noinline)) static int add_slowly(weft_future *source, const weft_stage *stage,
                                                weft_future **next)
{
    if (next)
        *next = NULL;
    int error = check(source, stage);
    if (error)
        return error;
    stage_future *self =
        stage->release ? weft__take_block(DETAILED_SIZE) : weft__take_block(SHORT_SIZE);
    if (!self)
        return weft__refuse_memory("a stage");
    init(self, source, *stage, next != NULL);
    if (stage->run_on)
        weft__retain(stage->run_on);
    if (next)
        *next = &self->rich.future;
    return attach(self);
}

/* The next link of an inline chain is added here, with no call or taken branch. */
int weft_future_then(weft_future *source, const weft_stage *stage, weft_future **next)
{
    if (weft__unlikely(!source) || weft__unlikely(!stage) || weft__unlikely(!next))
        return add_slowly(source, stage, next);
    if (weft__unlikely(weft__is_kept(source)) ||
        weft__unlikely(source->generation != weft__generation) || weft__unlikely(!stage->fn) ||
        weft__unlikely(stage->release) || weft__unlikely(stage->run_on) ||
        weft__unlikely(!weft__has_block_at_hand(SHORT_SIZE)))
        return add_slowly(source, stage, next);
    weft_stage bare = {.fn = stage->fn, .arg = stage->arg, .always = stage->always};
    stage_future *self = weft__take_block_at_hand(SHORT_SIZE);
    *next = &self->rich.future;
    init(self, source, bare, true);
    return weft__likely(weft__listen_first(source, &self->listener, WEFT__HOLD)) ? 0 : attach(self);
}
