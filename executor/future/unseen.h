/* Failures that nobody would see. Each is reported once, by whoever is about to settle the future
 * that it arises in, which is the caller of these.
 *
 * A relay is a future that holds its input only to take over the outcome: an `all`, an `any`, or a
 * stage that a failure skips. */
#ifndef WEFT_FUTURE_UNSEEN_H
#define WEFT_FUTURE_UNSEEN_H

#include "executor/future/listener.h"

/* Whether nothing holds the future but relays, and the same is true of theirs, and so on. */
bool weft__would_fail_unseen(weft_future *future);

/* For a promise, an `all` or an `any`: reports its failure if nobody would see it. */
void weft__note_passed_failure(weft_future *future, const char *name, int outcome);

/* Of an `all` or an `any`: a failure on its way there has been reported, since nobody would see it.
 * Nobody can come by a new hold, so that will be true of the next one too. */
constexpr uint64_t WEFT__UNHEEDED = WEFT__OWN_FLAG(0);

/* The `all` or `any` that a listener belongs to, or NULL (gather.c). */
weft_future *weft__gather_behind(weft__listener *listener);

#endif
