/* Waiting for a future, for callers inside this layer. */
#ifndef WEFT_FUTURE_WAIT_H
#define WEFT_FUTURE_WAIT_H

#include "executor/source.h"

typedef enum {
    WEFT__THROUGH_INTERRUPTS,
    WEFT__UNTIL_INTERRUPTED,
    WEFT__SHARING_INTERRUPTS, /* the same, and an interrupt reaches a task that the caller runs */
} weft__wait_mode;

weft__condition weft__until_settled(weft_future *future, weft_ns deadline, bool interruptible);

/* weft_future_wait with a deadline. It does not set the last error. */
int weft__future_await(weft_future *future, weft_ns deadline, weft__wait_mode mode);

#endif
