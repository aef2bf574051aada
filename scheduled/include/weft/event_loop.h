/** @file
 * Loops driven by libevent. Link with `weft-event`. event.h includes this header; weft.h does not.
 *
 * Weft neither needs nor calls evthread_use_pthreads(). Its timers are as precise on a default base
 * as on one made with EVENT_BASE_FLAG_PRECISE_TIMER.
 */
#ifndef WEFT_EVENT_LOOP_H
#define WEFT_EVENT_LOOP_H

#include <weft/loop.h>

#ifdef __cplusplus
extern "C" {
#endif
#pragma GCC visibility push(default)

struct event_base;

/** Makes a loop that `base` drives, so that other threads can hand tasks to the base's thread.
 * Call this, and weft_close(), on that thread. The base stays yours and has to outlive the loop.
 * `config` is copied and may be NULL.
 * @return The loop, or NULL. */
weft_executor *weft_event_attach(struct event_base *base, const weft_loop_config *config);

/** Makes a loop with a base and a thread of its own. `threads` is copied and may be NULL.
 * @return The loop, or NULL. weft_close() ends the thread and frees the base. */
weft_executor *weft_event_loop_new(const weft_thread_factory *threads);

/** Returns the base that drives `loop`. Use the base only on that loop's thread. */
struct event_base *weft_event_base(weft_executor *loop);

#pragma GCC visibility pop
#ifdef __cplusplus
}
#endif
#endif
