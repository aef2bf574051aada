/* A FIFO queue as a crew's work source. When tasks are tiny, what costs time is cache lines
 * changing cores. So a consumer keeps its distance from the producer, and a thread from a faster
 * one of its own kind. */
#ifndef WEFT_QUEUE_FLOW_H
#define WEFT_QUEUE_FLOW_H

#include "executor/queue/fifo.h"

/* ---- Offering. */

/* The rest of the two functions below. `locked`: the back is. */
int weft__fifo_offer_slowly(weft__fifo *fifo, weft__crew *crew, const weft__job *job, bool locked);
int weft__fifo_execute_slowly(weft__crew *crew, weft_fn fn, void *arg, bool locked,
                              weft__fifo *fifo);

/* Tries the back's lock, unless the queue was full last time. True: it is held, and a job can be
 * put in with no more ado. */
static inline bool weft__fifo_try_open(weft__fifo *fifo, const weft__crew *crew, bool *locked)
{
    weft__self.offered_to = fifo;
    *locked = weft__self.refused_by != fifo && weft__try_lock(&fifo->back.lock);
    return *locked && !(weft__flags_of(&crew->executor) & (WEFT__STATE | WEFT__UNSTAFFED)) &&
           weft__fifo_is_ready_locked(&fifo->back);
}

/* The `offer` of a crew's work source. */
static inline int weft__fifo_offer(weft__fifo *fifo, weft__crew *crew, const weft__job *job)
{
    /* An idle worker has had all three lines. It would take the lock's back while the others were
     * on their way, so they are asked for together. */
    weft__prefetch(&crew->census, 0);
    weft__prefetch_to_write(weft__self.next_slot, 0);
    weft__prefetch_to_write(weft__self.next_slot, sizeof *job - 1);
    bool locked;
    if (weft__unlikely(!weft__fifo_try_open(fifo, crew, &locked)))
        return weft__fifo_offer_slowly(fifo, crew, job, locked);
    weft__self.next_slot = weft__fifo_put_locked(fifo, weft__read_job(job)) + 1;
    return weft__unlock_and_summon(crew, &fifo->back.lock, WEFT__NOW);
}

/* All of weft__submit, for a call, once no flag of WEFT__ADMISSION has been seen. */
static inline int weft__fifo_execute(weft__fifo *fifo, weft__crew *crew, weft_fn fn, void *arg)
{
    bool locked;
    if (weft__unlikely(!weft__fifo_try_open(fifo, crew, &locked)))
        return weft__fifo_execute_slowly(crew, fn, arg, locked, fifo);
    weft__fifo_put_locked(fifo, weft__call_job(fn, arg));
    return weft__unlock_and_summon(crew, &fifo->back.lock, WEFT__NOW);
}

/* ---- Taking. */

bool weft__fifo_take_contended(weft__fifo *fifo, weft__worker *worker, weft__job *job);
bool weft__fifo_take_and_unlock(weft__fifo *fifo, weft__worker *worker, weft__job *job);

/* The `take` of a crew's work source. */
static inline bool weft__fifo_take(weft__fifo *fifo, weft__worker *worker, weft__job *job)
{
    if (weft__unlikely(worker->outpaced || !weft__try_lock(&fifo->front.lock)))
        return weft__fifo_take_contended(fifo, worker, job);
    if (weft__unlikely(!weft__fifo_is_ready_locked(&fifo->front)))
        return weft__fifo_take_and_unlock(fifo, worker, job);
    weft__fifo_get_locked(fifo, job);
    weft__unlock(&fifo->front.lock);
    return true;
}

#endif
