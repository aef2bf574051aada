/* What a worker does between finding no job and going to sleep: it searches, or stands by. */
#include "executor/crew/internal.h"
#include "executor/os/placement.h"

/* How long a job may wait behind a slow one that turns up among a flood of tiny ones. */
constexpr weft_ns STANDBY = 150 * WEFT_MICROSECOND;

/* A few times what it takes to be woken, find nothing and go back to sleep. */
constexpr weft_ns SHORTEST_REST = 30 * WEFT_MICROSECOND;

enum { FLOOD = 1 << 15 }; /* tasks between two searches */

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

/* A spinner gives up when spins do not pay its own thread, and cannot see what the wake-ups then
 * cost a submitter. They cost it dearly if the worker has just been woken only to find the jobs
 * gone, or if a flood of tasks came of the time slice that the spinner thinks it lost. */
static bool is_dear_to_wake(weft__worker *worker)
{
    uint64_t completed = weft__load(&worker->runner.completed, relaxed);
    uint64_t stint = completed - worker->searched_after;
    worker->searched_after = completed;
    return stint >= FLOOD ||
           (worker->last_parked != 0 && !weft__has_passed(worker->last_parked + SHORTEST_REST));
}

static weft__idle_end search(weft__worker *worker)
{
    weft__crew *crew = worker->crew;
    if (worker->keeps_time || !is_worth_searching(crew))
        return weft__park(worker, false);
    if (is_dear_to_wake(worker))
        worker->spinner = (weft__spinner){};
    if (crew->traits.cpu_count > 1) /* or no other would be on a better core */
        weft__store(&crew->searcher_cpu, weft__current_cpu(), relaxed);
    bool found = weft__spin(&worker->spinner, should_look, &crew->executor, WEFT_FOREVER);
    weft__store(&crew->searcher_cpu, -1, relaxed);
    return found ? WEFT__LOOK_AGAIN : weft__park(worker, false);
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
