#include "executor/queue/flow.h"

#include "executor/queue/pace.h"

/* Whether another thread is advancing the count faster than its cache line can change cores. The
 * look is cheap enough for every collision. */
static bool is_racing(const weft__fifo_count *count)
{
    enum { GLANCE = 100, LEAST_IN_GLANCE = 3 };
    uint64_t before = weft__fifo_total(count);
    weft__linger(GLANCE);
    return weft__fifo_total(count) - before >= LEAST_IN_GLANCE;
}

/* ---- Offering. */

/* Refusing without the lock keeps an overload out of the way of whoever does find room. A blocked
 * submitter needs more care: see weft__fifo_has_room_after_all. The counts are read on either side
 * of the capacity, so the queue held at least their difference while it had that capacity. */
static inline bool is_still_full(const weft__fifo *fifo, const weft_executor *ex)
{
    if (weft__self.refused_by != fifo)
        return false;
    uint64_t pushed = weft__load(&fifo->pushed.tasks, acquire);
    size_t capacity = weft__load(&fifo->capacity, acquire);
    uint64_t removed = weft__load(&fifo->removed.tasks, relaxed); /* which may have overtaken it */
    return capacity != 0 && pushed > removed && pushed - removed >= capacity &&
           !(weft__flags_of(ex) & (WEFT__STATE | WEFT__UNSTAFFED | WEFT__ROOM_WANTED));
}

int weft__fifo_offer_slowly(weft__fifo *fifo, weft__crew *crew, const weft__job *job, bool locked)
{
    if (!locked && !weft__is_chore(job) && is_still_full(fifo, &crew->executor))
        return WEFT_REJECTED;
    /* A second flood would add nothing to the first, and a worker may need this core. */
    enum { MOST_YIELDS = 4 };
    bool collided = !locked && weft__self.refused_by != fifo;
    for (int i = 0; collided && i < MOST_YIELDS && is_racing(&fifo->pushed); i++)
        weft__yield();
    for (;; locked = false) {
        if (!locked)
            weft__lock(&fifo->back.lock);
        int error =
            weft__admits(&crew->executor, job) ? weft__fifo_push_locked(fifo, job) : WEFT_SHUTDOWN;
        weft__self.refused_by = error == WEFT_REJECTED ? fifo : nullptr;
        if (!error)
            return weft__unlock_and_summon(crew, &fifo->back.lock, WEFT__NOW);
        weft__unlock(&fifo->back.lock);
        if (error != WEFT_REJECTED)
            return error;
        weft__hurry(&crew->executor); /* this producer can get no further ahead */
        if (!weft__fifo_has_room_after_all(fifo, &crew->executor))
            return error;
    }
}

int weft__fifo_execute_slowly(weft__crew *crew, weft_fn fn, void *arg, bool locked,
                              weft__fifo *fifo)
{
    weft_executor *ex = &crew->executor;
    weft__job job = weft__call_job(fn, arg);
    if (!locked && is_still_full(fifo, ex))
        return weft__overflow(ex, &job, WEFT_FOREVER);
    return weft__follow_offer(ex, &job, weft__fifo_offer_slowly(fifo, crew, &job, locked));
}

/* ---- Taking. */

bool weft__fifo_take_and_unlock(weft__fifo *fifo, weft__worker *worker, weft__job *job)
{
    if (weft__fifo_batch(fifo) == 0) {
        bool feeds_itself = weft__self.offered_to == fifo;
        weft__self.offered_to = nullptr;
        uint32_t next_look = weft__load(&fifo->next_look, relaxed);
        if (!feeds_itself && next_look != 0) {
            weft__unlock(&fifo->front.lock);
            weft__pace(next_look, &worker->crew->executor);
            weft__lock(&fifo->front.lock);
        }
    }
    return weft__fifo_pop_and_unlock(fifo, job);
}

/* ---- Keeping out of a faster worker's way. Times are in nanoseconds. */

enum {
    GAZE = 1500,
    SLOWEST_RIVAL = 70, /* for each job: about what it costs two workers to share the front */
};

/* Whether others have been taking jobs that fast since the worker last asked. */
static bool is_outpaced(weft__fifo *fifo, weft__worker *worker)
{
    uint64_t removed = weft__fifo_total(&fifo->removed);
    weft_ns now = weft__clock();
    uint64_t jobs = removed - worker->rival.taken, time = (uint64_t)(now - worker->rival.time);
    worker->rival.taken = removed;
    worker->rival.time = now;
    return jobs * SLOWEST_RIVAL > time;
}

bool weft__fifo_take_contended(weft__fifo *fifo, weft__worker *worker, weft__job *job)
{
    if (worker->outpaced) {
        worker->outpaced = is_outpaced(fifo, worker);
    } else if (is_racing(&fifo->removed)) {
        is_outpaced(fifo, worker);
        weft__linger(GAZE);
        worker->outpaced = is_outpaced(fifo, worker);
    }
    return !worker->outpaced && weft__fifo_pop(fifo, job);
}
