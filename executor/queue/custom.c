/* A ranking that is the user's own queue. */
#include "executor/queue/ranking.h"

/* The task is kept beside the job, so the user may go on pointing at it until the job is popped. */
struct weft_job {
    weft__job job;
    weft_task task;
};

typedef struct {
    weft__ranking ranking;
    weft_custom_queue queue;
} custom_ranking;

static const weft_custom_queue *queue_of(weft__ranking *ranking)
{
    return &weft__container(ranking, custom_ranking, ranking)->queue;
}

static int push(weft__ranking *ranking, const weft__job *job)
{
    const weft_custom_queue *queue = queue_of(ranking);
    weft_job *parcel = weft__take_block(sizeof *parcel);
    if (!parcel)
        return weft__refuse_memory("the queue");
    *parcel = (weft_job){*job, weft__task_of(job)};
    if (queue->push(parcel, &parcel->task, queue->ctx))
        return 0;
    weft__give_block(parcel, sizeof *parcel);
    return WEFT_REJECTED;
}

static bool pop(weft__ranking *ranking, weft__job *job)
{
    const weft_custom_queue *queue = queue_of(ranking);
    weft_job *parcel = queue->pop(queue->ctx);
    if (!parcel)
        return false;
    *job = parcel->job;
    weft__give_block(parcel, sizeof *parcel);
    return true;
}

static void destroy(weft__ranking *ranking)
{
    weft__free(ranking);
}

weft__ranking *weft__custom_ranking_new(const weft_custom_queue *queue)
{
    custom_ranking *custom = weft__allocate(sizeof *custom);
    if (!custom)
        return nullptr;
    *custom =
        (custom_ranking){{.push = push, .pop = pop, .evict = pop, .destroy = destroy}, *queue};
    return &custom->ranking;
}
