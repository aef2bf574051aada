#include "executor/drop.h"

/* Holds an unsettled future that nobody else holds. */
static bool adopt(weft_future *future)
{
    uint64_t word = weft__word_of(future);
    while (word < WEFT__HOLD && !(word & WEFT__SETTLED))
        if (weft__compare_exchange(&future->word, &word, word + WEFT__HOLD, acq_rel))
            return true;
    return false;
}

static bool is_taken_back(const weft__job *job, const weft__taker *taker)
{
    weft_task task = weft__task_of(job);
    return taker->take && taker->take(&task, taker->ctx);
}

size_t weft__drop_or_hand_back(weft_executor *ex, const weft__job *job, int reason,
                               const weft__taker *taker)
{
    if (weft__is_chore(job))
        return job->chore->drop(job->arg);
    weft_future *future = weft__future_of(job);
    if (!future) {
        weft__fetch_add(&ex->dropped, 1, release);
        is_taken_back(job, taker);
        return 1;
    }
    /* The hold keeps the release callback back until the taker has answered. */
    bool adopted = taker->take && adopt(future);
    bool cancelled = weft__future_cancel(future, reason, WEFT__SPARE_STARTED);
    if (adopted && cancelled && is_taken_back(job, taker) &&
        (weft__word_of(future) & WEFT__DETAILED))
        weft__rich(future)->release = nullptr;
    weft__future_let_go(future, WEFT__PIN + (adopted ? WEFT__HOLD : 0));
    return cancelled;
}

size_t weft__drop(weft_executor *ex, const weft__job *job, int reason)
{
    return weft__drop_or_hand_back(ex, job, reason, &(weft__taker){});
}
