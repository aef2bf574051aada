/* A ranking: a queue that chooses the order of its tasks, by priority or by a user's own rule.
 * It holds no chores, and has no lock: its pool makes one call at a time. */
#ifndef WEFT_QUEUE_RANKING_H
#define WEFT_QUEUE_RANKING_H

#include <weft/pool.h>

#include "executor/future/holds.h"

typedef struct weft__ranking weft__ranking;

struct weft__ranking {
    /* Gives 0, WEFT_REJECTED or WEFT_NO_RESOURCES. */
    int (*push)(weft__ranking *ranking, const weft__job *job);
    /* Both are called only while it holds a job. */
    bool (*pop)(weft__ranking *ranking, weft__job *job);
    bool (*evict)(weft__ranking *ranking, weft__job *job);
    bool (*withdraw)(weft__ranking *ranking, weft_future *future, weft__job *job); /* or NULL */
    void (*destroy)(weft__ranking *ranking);
};

/* Each gives NULL if there is no memory. */
weft__ranking *weft__priority_ranking_new(void);
weft__ranking *weft__custom_ranking_new(const weft_custom_queue *queue);

#endif
