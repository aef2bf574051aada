/* What settling a future has to do for the completion sets that it is in. */
#ifndef WEFT_FUTURE_COMPLETIONS_H
#define WEFT_FUTURE_COMPLETIONS_H

#include <weft/compose.h>

#include "executor/sync/list.h"

/* For the listeners of a locked future that is about to settle: takes out those of sets, and makes
 * the future theirs to hand back. Returns a set to announce once it is unlocked, or NULL. */
const weft_completions *weft__deliver_to_sets(weft__link **listeners);

#endif
