/* A line: stages that run one after another on one thread, in one frame.
 *
 * Most of a chain are links: stages that nobody holds but their one listener. Nobody can cancel a
 * link, and sealing it as it starts keeps that listener there. This leaves only a helping waiter to
 * reach it, by way of the next stage and while that is pending. So once the next has started too, a
 * link with no new pin is settled with a plain store. */
#include "executor/crew/internal.h"
#include "executor/future/stage.h"

typedef struct {
    weft__frame frame;
    uint32_t references; /* on its executor, of stages that have run */
    bool is_running;
} line;

/* ---- Beginning and ending. */

/* Not on the stack, which is gone by the time that a worker learns of a stage's pthread_exit. */
WEFT__THREAD_LOCAL static line outermost;

static inline line *begin(line *if_nested, weft_executor *ex)
{
    line *self = weft__unlikely(outermost.is_running) ? if_nested : &outermost;
    weft__stage_frame_prepare(&self->frame, ex);
    self->references = 0;
    self->is_running = true;
    return self;
}

/* References go back in batches, so as not to fight for the count with whoever is adding to the
 * chain. They are never the executor's last, because this thread is one of its runners. */
enum { MOST_REFERENCES = 64 };

static void give_up_references(line *self)
{
    if (self->references > 0)
        weft__fetch_sub(&self->frame.executor->references, self->references, release);
    self->references = 0;
}

static inline void end(line *self)
{
    give_up_references(self);
    self->is_running = false;
}

void weft__abandon_stages(void)
{
    end(&outermost);
    if (weft__self.frame == &outermost.frame) {
        weft__frame_leave(&outermost.frame);
        weft__stage *fatal = weft__stage_of(outermost.frame.job.future);
        weft__stage_note_failure(fatal, WEFT_THREAD_DIED);
        weft__fire(weft__stage_finish(fatal, WEFT_THREAD_DIED));
    }
    weft__fire_abandoned();
}

/* ---- Who is next. `ex` is the executor that the line is a job of, or NULL. */

/* Whether a chore that was posted now would be the next job on this crew. */
static bool would_go_next(weft_executor *ex)
{
    return weft__has_crew(ex) && !(weft__flags_of(ex) & (WEFT__STATE | WEFT__SURPLUS)) &&
           !weft__has_passed(ex->kind->due(ex));
}

/* The stage behind a listener, if firing that would run it next on this thread; otherwise NULL. */
static inline weft__stage *stage_in_line(weft__link *link, weft_executor *ex)
{
    weft__listener *listener = weft__container(link, weft__listener, link);
    if (weft__unlikely(listener->fire != weft__stage_fire))
        return nullptr;
    weft__stage *next = weft__container(listener, weft__stage, listener);
    return weft__likely(weft__run_on_of(next) == ex && (!ex || would_go_next(ex))) ? next : nullptr;
}

/* ---- Links. */

constexpr uint64_t COUNTS = ~(WEFT__PIN - 1); /* the pins and holds in a word */

/* Starts and seals a stage if it is a link. */
static inline bool start_if_link(weft__stage *stage)
{
    _Atomic uint64_t *shared = &stage->rich.future.word;
    uint64_t word = weft__load(shared, relaxed);
    const uint64_t state =
        WEFT__STARTED | WEFT__SETTLED | WEFT__LOCKED | WEFT__LISTENED | WEFT__EARLY;
    return weft__likely((word & (state | COUNTS)) == WEFT__LISTENED + WEFT__HOLD + WEFT__PIN) &&
           weft__compare_exchange(shared, &word, word + WEFT__STARTED + WEFT__SEALED, acq_rel);
}

/* The next stage has started. */
static inline void settle_link(weft_future *link, int outcome)
{
    uint64_t word = weft__load(&link->word, acquire);
    if (weft__likely(weft__is_alone_with(word, WEFT__HOLD + WEFT__PIN))) {
        link->outcome = outcome;
        weft__store(&link->word, word + WEFT__SETTLED - WEFT__PIN, relaxed);
    } else {
        weft__future_settle(link, outcome);
    }
}

/* Gives up the hold on a source. Only stages are ever sealed, so a link is known by its word. */
static inline void let_go_of_source(weft_future *source)
{
    uint64_t word = weft__load(&source->word, acquire);
    if (weft__likely((word & (COUNTS | WEFT__SEALED | WEFT__DETAILED)) ==
                     WEFT__HOLD + WEFT__SEALED))
        weft__give_block(weft__stage_of(source), WEFT__SHORT_STAGE);
    else
        weft__future_release(source);
}

/* Evaluates a started stage, and lets go of its inputs but for the pin. */
[[gnu::always_inline]] static inline int run_one(line *self, weft__stage *stage, weft_executor *ex,
                                                 int source_outcome)
{
    int outcome = weft__stage_evaluate(stage, &self->frame, source_outcome);
    let_go_of_source(stage->source);
    if (ex && ++self->references == MOST_REFERENCES)
        give_up_references(self);
    return outcome;
}

/* Runs a stage whose source has settled. If it `follows_links`, it goes on to the listener of each
 * link for as long as that is in line. Returns the listeners of the last that it ran. */
[[gnu::always_inline]] static inline weft__link *run_from(line *self, weft__stage *stage,
                                                          weft_executor *ex, bool follows_links)
{
    bool is_link = follows_links && start_if_link(stage);
    if (!is_link && !weft__future_start_pinned(&stage->rich.future)) {
        weft__stage_let_go_if_second(stage);
        return nullptr;
    }
    int outcome = weft__outcome_of(stage->source);
    while (weft__likely(is_link)) {
        weft_future *link = &stage->rich.future;
        outcome = run_one(self, stage, ex, outcome);
        stage = stage_in_line(weft__load(&link->listeners, acquire), ex);
        is_link = stage && start_if_link(stage);
        if (!is_link && !(stage && weft__future_start(&stage->rich.future)))
            return weft__future_settle(link, outcome);
        settle_link(link, outcome);
    }
    return weft__future_settle(&stage->rich.future, run_one(self, stage, ex, outcome));
}

/* ---- The two kinds of line. */

/* No chain keeps the rest of the agenda waiting: they take a step each in turn. */
weft__link *weft__run_line_here(weft__stage *first, weft__link **agenda)
{
    line if_nested, *self = begin(&if_nested, nullptr);
    for (weft__stage *stage = first; stage;) {
        weft__link *listeners = run_from(self, stage, nullptr, !*agenda);
        weft__list_splice(agenda, listeners);
        stage = *agenda ? stage_in_line(*agenda, nullptr) : nullptr;
        if (stage)
            weft__list_shift(agenda);
    }
    end(self);
    return nullptr;
}

/* Where there are several listeners the line ends, so that other workers can share them. */
void weft__run_posted_line(void *first)
{
    weft_executor *ex = weft__run_on_of(first);
    line if_nested, *self = begin(&if_nested, ex);
    weft__link *listeners;
    weft__stage *stage = first;
    do {
        listeners = run_from(self, stage, ex, true);
        stage = listeners && listeners->next == listeners ? stage_in_line(listeners, ex) : nullptr;
    } while (stage);
    end(self);
    weft__fire(listeners);
}
