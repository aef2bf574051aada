/* Searching, sleeping and waking. The protocol is at the head of crew.h. */
#include "executor/crew/internal.h"
#include "executor/os/placement.h"

/* Adding this to the census turns a searcher into a sleeper. */
#define FALL_ASLEEP (WEFT__ONE_SLEEPING - WEFT__ONE_SEARCHING)

/* How long a job may wait behind a slow one that turns up among a flood of tiny ones. */
#define STANDBY (150 * WEFT_MICROSECOND)

/* A few times what it takes to be woken, find nothing and go back to sleep. */
#define SHORTEST_REST (30 * WEFT_MICROSECOND)

/* Makes a sleeper a searcher. Its futex is still to be woken. */
static void rouse_locked(weft__worker *worker)
{
    weft__crew *crew = worker->crew;
    weft__list_remove(&crew->sleepers, &worker->sleeper);
    weft__fetch_sub(&crew->census, FALL_ASLEEP, seq_cst);
    if (crew->timekeeper == worker) {
        crew->timekeeper = crew->deputy;
        weft__store(&crew->alarm, crew->deputy ? crew->deputy_alarm : WEFT_FOREVER, seq_cst);
        crew->deputy = NULL;
    } else if (crew->deputy == worker) {
        crew->deputy = NULL;
    }
    weft__store(&worker->asleep, false, release);
}

static weft__worker *warmest_locked(weft__crew *crew)
{
    return crew->sleepers ? weft__container(crew->sleepers, weft__worker, sleeper) : NULL;
}

/* A searcher does not count if it is all that is awake, and is napping or is waiting for the very
 * core that the caller is on: another core may be idle. */
bool weft__is_unwatched(weft__crew *crew)
{
    uint64_t census = weft__load(&crew->census, seq_cst);
    if (weft__searching(census) != 1)
        return weft__searching(census) == 0;
    int cpu = weft__load(&crew->searcher_cpu, relaxed);
    return weft__busy(census) == 0 &&
           ((census & WEFT__STANDING_BY) || (cpu >= 0 && cpu == weft__current_cpu()));
}

void weft__summon(weft__crew *crew, weft_ns due)
{
    weft_executor *ex = &crew->executor;
    if (!weft__needs_worker(crew, due))
        return;
    weft__lock(&ex->lock);
    bool needed = weft__needs_worker(crew, due);
    /* A later job only moves the alarm, so the other sleepers are left alone. */
    weft__worker *worker =
        due != WEFT__NOW && crew->timekeeper ? crew->timekeeper : warmest_locked(crew);
    _Atomic uint32_t *futex = needed && worker ? &worker->asleep : NULL;
    if (futex) {
        weft__store(&crew->searcher_cpu, -1, relaxed);
        rouse_locked(worker);
    }
    bool hires = needed && !worker && crew->fresh == 0 &&
                 (weft__state_in(weft__flags_of(ex)) == WEFT_STATE_RUNNING || ex->kind->lingers);
    weft__unlock(&ex->lock);
    if (futex)
        weft__futex_wake(futex);
    if (futex && ex->kind->rouse)
        ex->kind->rouse(ex);
    if (hires)
        weft__hire(crew, WEFT__FOR_DEMAND, NULL); /* if it fails, the job has the others */
}

int weft__unlock_and_summon_slowly(weft__crew *crew, weft__mutex *lock, weft_ns due)
{
    bool needed = weft__is_unwatched(crew);
    if (needed)
        weft__retain(&crew->executor);
    weft__unlock(lock);
    if (needed) {
        weft__summon(crew, due);
        weft__release(&crew->executor);
    }
    return 0;
}

void weft__wake_all(weft__crew *crew)
{
    weft__lock(&crew->executor.lock);
    for (weft__worker *worker = warmest_locked(crew); worker; worker = warmest_locked(crew)) {
        rouse_locked(worker);
        weft__futex_wake(&worker->asleep);
    }
    weft__dismiss_reserve_locked(crew);
    weft__unlock(&crew->executor.lock);
    if (crew->executor.kind->rouse)
        crew->executor.kind->rouse(&crew->executor);
}

static bool has_nothing_left_locked(weft__crew *crew, weft_ns due)
{
    const weft_executor *ex = &crew->executor;
    uint64_t census = weft__load(&crew->census, seq_cst);
    return weft__state_in(weft__flags_of(ex)) != WEFT_STATE_RUNNING && due == WEFT_FOREVER &&
           !(ex->kind->lingers && weft__busy(census) > 0);
}

/* When a sleeper may leave. The last one stays for a job that is not yet due. */
static weft_ns expiry_locked(const weft__crew *crew, weft_ns due)
{
    if (!weft__may_expire_locked(crew) || (crew->live == 1 && due != WEFT_FOREVER))
        return WEFT_FOREVER;
    return weft__after(weft__clock(), crew->limits.keep_alive);
}

/* Returns false if nobody roused the worker before the deadline. It is a searcher either way. */
static bool sleep_until(weft__worker *worker, weft_ns deadline)
{
    const weft__kind *kind = worker->crew->executor.kind;
    while (weft__load(&worker->asleep, acquire)) {
        if (kind->doze ? kind->doze(worker, deadline)
                       : weft__futex_wait(&worker->asleep, true, deadline))
            continue;
        weft__lock(&worker->crew->executor.lock);
        bool timed_out = weft__load(&worker->asleep, relaxed);
        if (timed_out)
            rouse_locked(worker);
        weft__unlock(&worker->crew->executor.lock);
        return !timed_out;
    }
    return true;
}

/* `outpaced`: work may be due, but it is for another searcher to say that this one is needed. */
static weft__idle_end park(weft__worker *worker, bool outpaced)
{
    weft__crew *crew = worker->crew;
    weft_executor *ex = &crew->executor;
    weft__lock(&ex->lock);
    weft__store(&worker->asleep, true, relaxed);
    weft__list_prepend(&crew->sleepers, &worker->sleeper);
    bool relieved = weft__searching(weft__fetch_add(&crew->census, FALL_ASLEEP, seq_cst)) > 1;

    weft_ns due = ex->kind->due(ex); /* the last look, now that submitters can see a sleeper */
    bool done = has_nothing_left_locked(crew, due);
    if (outpaced && relieved)
        due = WEFT_FOREVER;
    if (done || weft__has_passed(due) || (weft__flags_of(ex) & (WEFT__STOPPED | WEFT__SURPLUS))) {
        rouse_locked(worker);
        weft__unlock(&ex->lock);
        return done ? WEFT__ALL_DONE : WEFT__LOOK_AGAIN;
    }

    weft__match_locked(worker);
    weft_ns expiry = expiry_locked(crew, due), deadline = expiry;
    if (due < weft__load(&crew->alarm, relaxed)) {
        crew->deputy = crew->timekeeper;
        crew->deputy_alarm = weft__load(&crew->alarm, relaxed);
        crew->timekeeper = worker;
        weft__store(&crew->alarm, due, seq_cst);
        crew->sleepers = worker->sleeper.next; /* it goes last, to be disturbed last */
        deadline = due < expiry ? due : expiry;
    }
    weft__unlock(&ex->lock);
    weft__announce(weft__idle_key(ex)); /* work that a waiter saw may have been taken back since */
    return !sleep_until(worker, deadline) && deadline == expiry ? WEFT__EXPIRED : WEFT__LOOK_AGAIN;
}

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
        return park(worker, true);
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
        return park(worker, false);
    forgive_if_flooded(worker);
    if (crew->traits.cpu_count > 1) /* or no other would be on a better core */
        weft__store(&crew->searcher_cpu, weft__current_cpu(), relaxed);
    bool found = weft__spin(&worker->spinner, should_look, &crew->executor, WEFT_FOREVER);
    weft__store(&crew->searcher_cpu, -1, relaxed);
    if (found)
        return WEFT__LOOK_AGAIN;
    return is_restless(worker) ? stand_by(worker) : park(worker, false);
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
