/* Waiting for a future, for callers inside this layer. */
#ifndef WEFT_FUTURE_WAIT_H
#define WEFT_FUTURE_WAIT_H

#include "executor/source.h"

typedef enum {
    WEFT__THROUGH_INTERRUPTS,
    WEFT__UNTIL_INTERRUPTED,
    WEFT__SHARING_INTERRUPTS, /* as well, a task that the caller runs itself is interrupted with it
                               */
} weft__wait_mode;

/* weft_future_wait with a deadline. It does not set the last error. */
int weft__future_await(weft_future *future, weft_ns deadline, weft__wait_mode mode);

/* Whether the future is pending in an executor that lets the caller run it out of turn. */
bool weft__may_run_here(weft_future *future);

/* Runs the future, which is held, if the caller may. Gives 0 or WEFT_DEADLOCK. */
int weft__help(weft_future *future, weft__wait_mode mode);

#endif
