/* An executor's choice of rejection policy. reject.c applies it. */
#ifndef WEFT_INTERNAL_POLICY_H
#define WEFT_INTERNAL_POLICY_H

#include "executor/executor.h"

/* 0, or the refusal for a policy that does not suit the executor. */
int weft__check_rejection(const weft_executor *ex, const weft_rejection *rejection);

/* Puts a checked policy in the settings, with a reference on its fallback. Returns the fallback
 * that it replaces, for the caller to release. */
weft_executor *weft__install_rejection_locked(weft__settings *settings,
                                              const weft_rejection *rejection);

/* The choice as it is now, with a reference on its fallback. */
weft_rejection weft__copy_rejection(weft_executor *ex);

int weft__refuse_without_fallback(void);

#endif
