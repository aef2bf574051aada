/** @file
 * Futures made from other futures: stages, all, any, promises and completion sets.
 *
 * A chain may be any length, since neither settling nor freeing it recurses. Cancelling a derived
 * future never cancels its inputs.
 *
 * A stage, a timer with `run_on` and a turn of a serial executor are *follow-on work*. Weft has
 * already accepted it, so the capacity and rejection policy of its target do not apply: it waits
 * beside a full or synchronous queue and is never evicted. If the target has shut down, the work
 * is dropped with the outcome WEFT_SHUTDOWN, and released.
 */
#ifndef WEFT_COMPOSE_H
#define WEFT_COMPOSE_H

#include <stdbool.h>
#include <stddef.h>

#include <weft/future.h>

#ifdef __cplusplus
extern "C" {
#endif
#pragma GCC visibility push(default)

/** A step to take when a future settles. */
typedef struct {
    /** Required. Returns the stage's outcome. `source` has settled, and is lent for the call. */
    int (*fn)(weft_future *source, void *arg);
    void *arg;                  /**< Given to `fn` and `release`. */
    void (*release)(void *arg); /**< As weft_task::release. */
    /** Where `fn` runs. NULL: on the thread that settles the source, or inside weft_future_then()
     * if it has settled already. */
    weft_executor *run_on;
    /** Run `fn` whatever the source's outcome. By default it runs only after success, and any
     * other outcome becomes the stage's own. */
    bool always;
} weft_stage;

/** Attaches a stage to `source`. Stages on one source run in no particular order. A stage is not a
 * task: hooks and counters do not see it, and if it fails while nobody holds its future, that is
 * reported in one line on stderr. A stage that a failure skips does not count as a holder of its
 * source unless its own future is held, so a chain that nobody holds does not fail in silence.
 * @param source A future that you hold. You may release it straight afterwards.
 * @param stage Copied.
 * @param next Receives a hold on the stage's future, or NULL after a refusal. May be NULL.
 * @return 0, or WEFT_NO_RESOURCES. A refused stage never runs and its `arg` is still yours. */
int weft_future_then(weft_future *source, const weft_stage *stage, weft_future **next);

/** Makes a future that settles when every one of `futures` has. Its outcome is the first that is
 * not 0, in the order of the array. With a `count` of 0 it succeeds at once.
 * Your holds on the inputs are untouched, and you gain one on `*all`. Like a skipped stage, it
 * keeps an input's failure from being reported only while it leads to a holder. So does an `any`.
 * @return 0, or WEFT_NO_RESOURCES. */
int weft_future_all(weft_future *const *futures, size_t count, weft_future **all);

/** Makes a future that copies the outcome of the first of `futures` to settle. Its
 * weft_future_arg() is then that future, and it lets go of the rest without cancelling them.
 * Your holds on the inputs are untouched, and you gain one on `*any`.
 * @return 0, WEFT_NO_RESOURCES, or WEFT_INVALID for a `count` of 0. */
int weft_future_any(weft_future *const *futures, size_t count, weft_future **any);

/** The right, and the duty, to settle one future by hand. */
typedef struct weft_promise weft_promise;

/** Makes a promise, and gives you a hold on its future in `*future`. `arg` and `release` are as in
 * a weft_task. Cancelling the future fixes its outcome, but it settles only in
 * weft_promise_settle(), so every promise has to be settled.
 * @return The promise, or NULL, in which case `arg` is still yours. */
weft_promise *weft_promise_new(void *arg, void (*release)(void *arg), weft_future **future);

/** Has `fn(ctx)` called once if the promise's future is cancelled, so that you can abandon the
 * work behind it. `fn` may settle the promise. */
void weft_promise_on_cancel(weft_promise *promise, void (*fn)(void *ctx), void *ctx);

/** Settles the future with `outcome`, unless a cancel has fixed another, and frees the promise.
 * Stages without `run_on` run on this thread. */
void weft_promise_settle(weft_promise *promise, int outcome);

/** A set of futures that hands them back in the order in which they settle. One that you have seen
 * settled is ready to be taken. */
typedef struct weft_completions weft_completions;

/** Makes an empty set, or returns NULL. Free it with weft_completions_free(). */
weft_completions *weft_completions_new(void);

/** Adds `future` to the set, which takes a hold of its own. Yours is untouched.
 * @return 0, or WEFT_NO_RESOURCES. */
int weft_completions_add(weft_completions *set, weft_future *future);

/** Blocks for up to `timeout` until a future in the set has settled, and moves it to `*future`.
 * The set's hold becomes yours to release. A worker that waits without limit, while no other is
 * free, runs the work behind these futures itself, as in weft_future_wait().
 * @return 0, WEFT_TIMEOUT, WEFT_INTERRUPTED or WEFT_NO_RESOURCES; or WEFT_DEADLOCK if there is no
 * limit and every future in the set is queued behind the caller on an ordered executor. */
int weft_completions_take(weft_completions *set, weft_ns timeout, weft_future **future);

/** Frees the set and releases the futures left in it, without cancelling or awaiting them. */
void weft_completions_free(weft_completions *set);

#pragma GCC visibility pop
#ifdef __cplusplus
}
#endif
#endif
