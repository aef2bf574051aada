/* A stage: a future that listens to its source, and then runs a function.
 *
 * Its inputs are a hold on the source, a reference on `run_on` and a pin on itself. They go with
 * the listener, and then with the chore if there is one. Usually whoever has them starts the stage
 * and lets go of them. If a canceller or a waiting worker has got there first, that party needs
 * them too. It takes them back by removing the listener or the chore if it can, and otherwise
 * whichever of the two is done second lets go. */
#ifndef WEFT_FUTURE_STAGE_H
#define WEFT_FUTURE_STAGE_H

#include "executor/context.h"
#include "executor/future/listener.h"

/* Its function is the future's `fn`, and `run_on` is its `place`. */
typedef struct {
    union {
        weft__listener listener;
        weft__berth berth; /* once that has fired; published by POSTED */
    };
    weft_future *source;
    weft__rich_future rich;
} weft__stage;

typedef int (*weft__stage_fn)(weft_future *source, void *arg);

constexpr uint64_t WEFT__ALWAYS = WEFT__OWN_FLAG(0); /* weft_stage.always */
/* Of the two parties that need the inputs. */
constexpr uint64_t WEFT__ONE_IS_DONE = WEFT__OWN_FLAG(1);

/* Its size, without and with a release callback. */
constexpr size_t WEFT__SHORT_STAGE = offsetof(weft__stage, rich) + WEFT__SHORT_SIZE;
constexpr size_t WEFT__DETAILED_STAGE = offsetof(weft__stage, rich) + WEFT__DETAILED_SIZE;

static_assert(WEFT__DETAILED_STAGE <= WEFT__LARGEST_BLOCK, "it comes from the stock");

WEFT__HIDDEN extern const weft__future_kind weft__stage_kind;

static inline weft__stage *weft__stage_of(weft_future *future)
{
    return weft__container(future, weft__stage, rich.future);
}

static inline weft_executor *weft__run_on_of(const weft__stage *stage)
{
    return stage->rich.future.place;
}

/* ---- Its course (stage.c). */

WEFT__HIDDEN weft__link *weft__stage_fire(weft__listener *listener, weft__link **agenda);

/* For a stage that nobody else has seen, whose source had settled before it could listen. */
void weft__stage_fire_new(weft__stage *stage);

/* For either of the two parties that need the inputs, once it is done with them. */
void weft__stage_let_go_if_second(weft__stage *stage);

/* Lets go of a started stage's inputs, settles it and returns its listeners. */
weft__link *weft__stage_finish(weft__stage *stage, int outcome);

/* ---- Running it together with those behind it (line.c). The caller has its inputs. */

/* A listener's `fire`, for one without `run_on`. */
weft__link *weft__run_line_here(weft__stage *first, weft__link **agenda);

/* For one that is a job of its `run_on`. */
void weft__run_posted_line(void *first);

/* For a thread that is exiting (run.c): fails the stage that ended the thread, if
 * one did, and sees to whatever was behind it. */
void weft__abandon_stages(void);

/* ---- Calling its function. */

/* Readies a frame for any number of stages that run on `ex`, or inline if that is NULL. */
static inline void weft__stage_frame_prepare(weft__frame *frame, weft_executor *ex)
{
    if (!ex && weft__self.frame)
        ex = weft__self.frame->executor;
    frame->job.started = false;
    frame->job.tag = WEFT__JOB_FUTURE;
    weft__frame_prepare(frame, ex, false);
}

/* Whether it takes over its source's outcome instead of running. */
static inline bool weft__stage_is_skipped(const weft__stage *stage, int source_outcome)
{
    return source_outcome != 0 && !(weft__word_of(&stage->rich.future) & WEFT__ALWAYS);
}

/* Reports its own failure, if nobody would see it. */
void weft__stage_note_failure(weft__stage *stage, int outcome);

/* The outcome of a started stage. */
static inline int weft__stage_evaluate(weft__stage *stage, weft__frame *frame, int source_outcome)
{
    if (weft__unlikely(weft__stage_is_skipped(stage, source_outcome)))
        return source_outcome;
    weft_future *future = &stage->rich.future;
    frame->job.future = future;
    weft__frame_enter(frame);
    int outcome = ((weft__stage_fn)(void (*)(void))future->fn)(stage->source, future->arg);
    weft__frame_leave(frame);
    if (weft__unlikely(outcome != 0) && outcome != source_outcome)
        weft__stage_note_failure(stage, outcome);
    return outcome;
}

#endif
