/* Helping. A thread that runs an executor's jobs, and waits without limit, could starve what it
 * waits for. So it first looks for what stands in the way, and runs that itself.
 *
 * Where a call has a `retry_at`, that is when to make it again if the wait is not yet over. */
#ifndef WEFT_FUTURE_HELP_H
#define WEFT_FUTURE_HELP_H

#include "executor/future/wait.h"

/* Whether the calling thread runs any executor's jobs. */
static inline bool weft__could_starve_jobs(void)
{
    return weft__self.runner || weft__self.has_driven || weft__self.guest;
}

/* ---- One future (help.c). */

/* Whether the future is pending in an executor that lets the caller run it out of turn. */
bool weft__may_run_here(weft_future *future);

/* Runs a held or pinned future if the caller may. Gives 0, WEFT_DEADLOCK, or WEFT_NO_RESOURCES
 * for want of stack. May bring `retry_at` forward. */
int weft__help(weft_future *future, weft__wait_mode mode, weft_ns *retry_at);

/* weft__refuse, for the error that ended a wait in which the caller may have helped. */
int weft__refuse_wait(int error);

/* ---- Whatever a future is waiting for (path.c). */

/* weft__future_await, with no deadline. */
int weft__await_helping(weft_future *future, weft__wait_mode mode);

/* Futures, any one of which would do. */
typedef struct weft__choice {
    /* A look asks for `count` of them, numbered from `first`. NULL once the wait is over. */
    weft_future *(*pin)(void *context, size_t number);
    void *context;
    size_t first, count;
} weft__choice;

/* Runs something that one of them waits for, if the caller may and nobody else is free to. The
 * wait began at `since`. Sets `retry_at`. Gives 0, WEFT_DEADLOCK if none could ever settle, or
 * WEFT_NO_RESOURCES as weft__help does. */
int weft__help_one_of(const weft__choice *choice, weft_ns since, weft_ns *retry_at);

#endif
