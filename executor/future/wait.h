/* Waiting for a future, for callers inside this layer. */
#ifndef WEFT_FUTURE_WAIT_H
#define WEFT_FUTURE_WAIT_H

#include "executor/source.h"

typedef enum {
    WEFT__THROUGH_INTERRUPTS,
    WEFT__UNTIL_INTERRUPTED,
    WEFT__SHARING_INTERRUPTS, /* and so is a task that the caller runs itself */
} weft__wait_mode;

/* weft_future_wait with a deadline. It does not set the last error. */
int weft__future_await(weft_future *future, weft_ns deadline, weft__wait_mode mode);

/* Whether the future is pending in an executor that lets the caller run it out of turn. */
bool weft__may_run_here(weft_future *future);

/* Runs the future, which is held, if the caller may. Gives 0 or WEFT_DEADLOCK. */
int weft__help(weft_future *future, weft__wait_mode mode);

/* Futures, any one of which would do. */
typedef struct {
    weft_future *(*pin_next)(void *context); /* round and round; NULL once the wait is over */
    void *context;
    size_t count;
    weft_ns since; /* when the wait began */
} weft__choice;

/* Runs something that one of them waits for, if the caller may and nobody else is free to. Says
 * when to call again, and gives 0, or WEFT_DEADLOCK if none of them could ever settle. */
int weft__help_one_of(const weft__choice *choice, weft_ns *retry_at);

#endif
