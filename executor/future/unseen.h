/* Failures that nobody would see. Each is reported once, by whoever is about to settle the future
 * that it arises in, which is the caller of these. */
#ifndef WEFT_FUTURE_UNSEEN_H
#define WEFT_FUTURE_UNSEEN_H

#include "executor/future/future.h"

/* Whether nothing holds the future but stages that a failure would skip, and the same is true of
 * theirs, and so on. */
bool weft__would_fail_unseen(weft_future *future);

/* For a promise, an `all` or an `any`: reports a failure that only such stages are waiting for. */
void weft__note_passed_failure(weft_future *future, const char *name, int outcome);

#endif
