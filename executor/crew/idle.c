/* What a worker does between finding no job and going to sleep: it searches, or stands by. */
#include "executor/crew/internal.h"
#include "executor/os/placement.h"

/* How long a job may wait behind a slow one that turns up among a flood of tiny ones. */
#define STANDBY (150 * WEFT_MICROSECOND)

/* A few times what it takes to be woken, find nothing and go back to sleep. */
#define SHORTEST_REST (30 * WEFT_MICROSECOND)

/* Whether work is likely to turn up sooner than a sleep would be over. */
static bool is_worth_searching(const weft__crew *crew)
{
    return !(weft__flags_of(&crew->executor) & (WEFT__STATE | WEFT__SURPLUS));
}

static bool should_look(void *executor)
{
    weft_executor *ex = executor;
    return weft__has_passed(ex->kind->due(ex)) || !is_worth_searching(weft__crew_of(ex));
}

static weft__idle_end stand_by(weft__worker *worker)
{
    weft__crew *crew = worker->crew;
    if (weft__fetch_or(&crew->census, WEFT__STANDING_BY, seq_cst) & WEFT__STANDING_BY)
        return weft__park(worker, true);
    weft__nap(STANDBY);
    weft__fetch_and(&crew->census, ~WEFT__STANDING_BY, seq_cst);
    return WEFT__LOOK_AGAIN;
}

/* A pool's worker that has just been woken, only to find that another has seen to the jobs, would
 * be woken again and again. That costs the submitter dearly, so it stands by instead. */
static bool is_restless(weft__worker *worker)
{
    const weft_executor *ex = &worker->crew->executor;
    if (!ex->kind->elastic || (weft__flags_of(ex) & WEFT__GROW_FIRST))
        return false;
    weft_ns before = worker->last_parked;
    worker->last_parked = weft__clock();
    uint64_t census = weft__load(&worker->crew->census, relaxed);
    return before != 0 && worker->last_parked - before < SHORTEST_REST &&
           weft__workers(census) - weft__sleeping(census) > 1;
}

/* A spinner stops yielding once that has given a time slice away. But if a flood of tasks came of
 * it, the slice went to a submitter, whom each wake-up would only interrupt. */
static void forgive_if_flooded(weft__worker *worker)
{
    enum { FLOOD = 1 << 15 };
    uint64_t completed = weft__load(&worker->runner.completed, relaxed);
    if (completed - worker->searched_after >= FLOOD)
        worker->spinner = (weft__spinner){0};
    worker->searched_after = completed;
}

static weft__idle_end search(weft__worker *worker)
{
    weft__crew *crew = worker->crew;
    if (worker->keeps_time || !is_worth_searching(crew))
        return weft__park(worker, false);
    forgive_if_flooded(worker);
    if (crew->traits.cpu_count > 1) /* or no other would be on a better core */
        weft__store(&crew->searcher_cpu, weft__current_cpu(), relaxed);
    bool found = weft__spin(&worker->spinner, should_look, &crew->executor, WEFT_FOREVER);
    weft__store(&crew->searcher_cpu, -1, relaxed);
    if (found)
        return WEFT__LOOK_AGAIN;
    return is_restless(worker) ? stand_by(worker) : weft__park(worker, false);
}

weft__idle_end weft__idle(weft__worker *worker, bool fresh)
{
    weft__crew *crew = worker->crew;
    weft_executor *ex = &crew->executor;
    if (fresh) /* it must not be seen as both fresh and searching, or as neither */
        weft__lock(&ex->lock);
    uint64_t census =
        weft__fetch_add(&crew->census, WEFT__ONE_SEARCHING, seq_cst) + WEFT__ONE_SEARCHING;
    if (fresh) {
        crew->fresh--;
        weft__unlock(&ex->lock);
    }
    if (weft__busy(census) == 0)
        weft__announce(weft__idle_key(ex));

    weft__idle_end end = worker->outpaced ? stand_by(worker) : search(worker);
    weft__fetch_sub(&crew->census, WEFT__ONE_SEARCHING, seq_cst);
    return end;
}
