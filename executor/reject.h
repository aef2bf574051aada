/* The rejection policies. */
#ifndef WEFT_REJECT_H
#define WEFT_REJECT_H

#include "executor/source.h"

/* 0, or the refusal for a policy that does not suit the executor. */
int weft__check_rejection(const weft_executor *ex, const weft_rejection *rejection);

/* Applies the policy to a job that the executor, on which the caller has a reference, has found no
 * room for. Gives 0 if the job has been accepted after all, or else sets the last error. */
int weft__reject(weft_executor *ex, weft__job *job, weft_ns deadline);

#endif
