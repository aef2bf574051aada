/* Dropping a job that will not be run. */
#ifndef WEFT_DROP_H
#define WEFT_DROP_H

#include "executor/source.h"

/* Whom weft_shutdown_now shows its tasks to. */
typedef struct {
    bool (*take)(const weft_task *task, void *ctx); /* may be NULL */
    void *ctx;
} weft__taker;

/* weft__drop, but a task that nobody holds is first shown to the taker, who may keep its `arg`. */
size_t weft__drop_or_hand_back(weft_executor *ex, const weft__job *job, int reason,
                               const weft__taker *taker);

#endif
