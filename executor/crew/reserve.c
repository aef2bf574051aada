/* The reserve. Spares come and go with every blocking call, far more often than threads should. So
 * a worker that they leave over waits a moment, counted out, in case it is wanted again. After a
 * shutdown, whoever finds no work left dismisses them: see weft__review. */
#include "executor/crew/internal.h"

/* Long enough that starting the threads which do leave costs a fraction of a percent. */
constexpr weft_ns TIME_IN_RESERVE = 50 * WEFT_MILLISECOND;

bool weft__enlist_locked(weft__worker *worker)
{
    weft__crew *crew = worker->crew;
    if (!crew->executor.kind->worker_blocks || (weft__flags_of(&crew->executor) & WEFT__STOPPED))
        return false;
    worker->recalled = false;
    weft__store(&worker->asleep, true, relaxed);
    weft__list_prepend(&crew->reserve, &worker->sleeper);
    return true;
}

static void discharge_locked(weft__worker *worker)
{
    weft__list_remove(&worker->crew->reserve, &worker->sleeper);
    weft__store(&worker->asleep, false, release);
}

bool weft__await_recall(weft__worker *worker)
{
    weft_ns deadline = weft__deadline(TIME_IN_RESERVE);
    while (weft__load(&worker->asleep, acquire) &&
           weft__futex_wait(&worker->asleep, true, deadline)) {
    }
    weft__lock(&worker->crew->executor.lock);
    if (weft__load(&worker->asleep, relaxed))
        discharge_locked(worker);
    bool recalled = worker->recalled;
    weft__unlock(&worker->crew->executor.lock);
    return recalled;
}

_Atomic uint32_t *weft__recall_locked(weft__crew *crew)
{
    weft__worker *worker = weft__container(crew->reserve, weft__worker, sleeper);
    worker->recalled = true;
    crew->fresh++;
    weft__count_locked(crew, +1);
    discharge_locked(worker);
    return &worker->asleep;
}

void weft__dismiss_reserve_locked(weft__crew *crew, weft__wakeups *wakeups)
{
    while (crew->reserve) {
        weft__worker *worker = weft__container(crew->reserve, weft__worker, sleeper);
        discharge_locked(worker);
        weft__wake_later(wakeups, &worker->asleep);
    }
}
