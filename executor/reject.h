/* The rejection policies. */
#ifndef WEFT_REJECT_H
#define WEFT_REJECT_H

#include "executor/source.h"

/* 0, or the refusal for a policy that does not suit the executor. */
int weft__check_rejection(const weft_executor *ex, const weft_rejection *rejection);

/* Puts a checked policy in the settings, with a reference on its fallback. Returns the fallback
 * that it replaces, for the caller to release. */
weft_executor *weft__install_rejection_locked(weft__settings *settings,
                                              const weft_rejection *rejection);

/* Applies the policy to a job that the executor has found no room for. Gives 0 if the job has been
 * accepted after all, or else sets the last error. */
int weft__reject(weft_executor *ex, weft__job *job, weft_ns deadline);

#endif
