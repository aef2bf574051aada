/* A stage: a future that listens to its source, and then runs a function.
 *
 * Its inputs are a hold on the source, a reference on `run_on` and a pin on itself. They go with
 * the listener, and then with the chore if there is one. Usually whoever has them starts the stage
 * and lets go of them. If a canceller or a waiting worker has got there first, that party needs
 * them too, and whichever of the two is done second lets go. */
#ifndef WEFT_FUTURE_STAGE_H
#define WEFT_FUTURE_STAGE_H

#include "executor/future/listener.h"

/* Its function is the future's `fn`, and `run_on` is its `place`. */
typedef struct {
    weft__listener listener;
    weft_future *source;
    weft__rich_future rich;
} weft__stage;

#define WEFT__ALWAYS WEFT__OWN_FLAG(0)      /* weft_stage.always */
#define WEFT__ONE_IS_DONE WEFT__OWN_FLAG(1) /* of the two parties that need the inputs */

enum {
    WEFT__SHORT_STAGE = offsetof(weft__stage, rich) + WEFT__SHORT_SIZE,
    WEFT__DETAILED_STAGE = offsetof(weft__stage, rich) + WEFT__DETAILED_SIZE,
};

_Static_assert((int)WEFT__DETAILED_STAGE <= WEFT__LARGEST_BLOCK, "it comes from the stock");

extern WEFT__HIDDEN const weft__future_kind weft__stage_kind;

WEFT__HIDDEN weft__link *weft__stage_fire(weft__listener *listener, bool is_last);

/* For a stage that nobody else has seen, whose source had settled before it could listen. */
void weft__stage_fire_new(weft__stage *self);

#endif
