/* A crew's sleepers: going to sleep, and being woken. The protocol is at the head of crew.h.
 *
 * They lie in a stack, and the warmest is woken first, so that cold ones expire. A timer adds a
 * tenth to the cost of a sleep, so a sleeper goes without one if the next colder expires first.
 * It is then a ward, and the next colder is its guardian, which may be a ward too. A guardian that
 * has a timer reminds its ward as it gets up, for whatever reason, and the ward then sets its own.
 */
#include "executor/crew/internal.h"
#include "executor/os/placement.h"

/* Adding this to the census turns a searcher into a sleeper. */
constexpr uint64_t FALL_ASLEEP = WEFT__ONE_SLEEPING - WEFT__ONE_SEARCHING;

enum { AWAKE, ASLEEP, WARD }; /* a worker's `asleep` */

static weft__worker *sleeper_at(weft__link *link)
{
    return link ? weft__container(link, weft__worker, sleeper) : nullptr;
}

/* ---- Waking. */

static void remind_ward_locked(const weft__worker *worker)
{
    if (worker->crew->sleepers == &worker->sleeper || weft__load(&worker->asleep, relaxed) == WARD)
        return; /* it has none, or leaves it in the care of its own guardian */
    weft__worker *warmer = sleeper_at(worker->sleeper.previous);
    if (weft__load(&warmer->asleep, relaxed) == WARD) {
        weft__store(&warmer->asleep, ASLEEP, relaxed);
        weft__futex_wake(&warmer->asleep);
    }
}

/* Makes a sleeper a searcher. Its futex is still to be woken. */
static void rouse_locked(weft__worker *worker)
{
    weft__crew *crew = worker->crew;
    remind_ward_locked(worker);
    weft__list_remove(&crew->sleepers, &worker->sleeper);
    weft__fetch_sub(&crew->census, FALL_ASLEEP, seq_cst);
    if (crew->timekeeper == worker) {
        crew->timekeeper = crew->deputy;
        weft__store(&crew->alarm, crew->deputy ? crew->deputy_alarm : WEFT_FOREVER, seq_cst);
        crew->deputy = nullptr;
    } else if (crew->deputy == worker) {
        crew->deputy = nullptr;
    }
    weft__store(&worker->asleep, AWAKE, release);
}

static weft__worker *warmest_locked(weft__crew *crew)
{
    return sleeper_at(crew->sleepers);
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
    _Atomic uint32_t *futex = needed && worker ? &worker->asleep : nullptr;
    if (futex) {
        weft__store(&crew->searcher_cpu, -1, relaxed);
        rouse_locked(worker);
    }
    bool hires = needed && !worker && crew->fresh == 0 &&
                 (weft__run_state(ex) == WEFT_STATE_RUNNING || ex->kind->lingers);
    weft__unlock(&ex->lock);
    if (futex)
        weft__futex_wake(futex);
    if (futex && ex->kind->rouse)
        ex->kind->rouse(ex);
    if (hires)
        weft__hire(crew, WEFT__FOR_DEMAND, nullptr); /* if it fails, the job has the others */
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
    weft__wakeups wakeups;
    wakeups.count = 0;
    weft__lock(&crew->executor.lock);
    for (weft__worker *worker = warmest_locked(crew); worker; worker = warmest_locked(crew)) {
        rouse_locked(worker);
        weft__wake_later(&wakeups, &worker->asleep);
    }
    weft__dismiss_reserve_locked(crew, &wakeups);
    weft__unlock(&crew->executor.lock);
    weft__wake_now(&wakeups);
    if (crew->executor.kind->rouse)
        crew->executor.kind->rouse(&crew->executor);
}

/* ---- Going to sleep. */

static bool has_nothing_left_locked(weft__crew *crew, weft_ns due)
{
    const weft_executor *ex = &crew->executor;
    uint64_t census = weft__load(&crew->census, seq_cst);
    return weft__run_state(ex) != WEFT_STATE_RUNNING && due == WEFT_FOREVER &&
           !(ex->kind->lingers && weft__busy(census) > 0);
}

/* When a sleeper may leave. The last one stays for a job that is not yet due. */
static weft_ns expiry_locked(const weft__worker *worker, weft_ns due)
{
    const weft__crew *crew = worker->crew;
    if (!weft__may_expire_locked(crew) || (crew->live == 1 && due != WEFT_FOREVER))
        return WEFT_FOREVER;
    return weft__after(worker->last_parked, crew->limits.keep_alive);
}

/* Makes the newest sleeper the timekeeper. It goes to the cold end, to be disturbed last. */
static void keep_time_locked(weft__worker *worker, weft_ns due)
{
    weft__crew *crew = worker->crew;
    crew->deputy = crew->timekeeper;
    crew->deputy_alarm = weft__load(&crew->alarm, relaxed);
    crew->timekeeper = worker;
    weft__store(&crew->alarm, due, seq_cst);
    crew->sleepers = worker->sleeper.next;
}

/* Makes the newest sleeper a ward if it can be one. */
static void seek_guardian_locked(weft__worker *worker, weft_ns expiry)
{
    weft__crew *crew = worker->crew;
    const weft__worker *colder = sleeper_at(weft__list_next(crew->sleepers, &worker->sleeper));
    if (expiry != WEFT_FOREVER && colder && colder->expiry <= expiry)
        weft__store(&worker->asleep, WARD, relaxed);
    worker->expiry = expiry;
}

bool weft__await_rousing(weft__worker *worker, weft_ns deadline)
{
    uint32_t state = weft__load(&worker->asleep, relaxed);
    bool is_guarded = state == WARD && deadline == worker->expiry;
    return state == AWAKE ||
           weft__futex_wait(&worker->asleep, state, is_guarded ? WEFT_FOREVER : deadline);
}

/* Returns false if nobody roused the worker before the deadline. It is a searcher either way. */
static bool sleep_until(weft__worker *worker, weft_ns deadline)
{
    const weft__kind *kind = worker->crew->executor.kind;
    while (weft__load(&worker->asleep, acquire)) {
        if (kind->doze ? kind->doze(worker, deadline) : weft__await_rousing(worker, deadline))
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

weft__idle_end weft__park(weft__worker *worker, bool outpaced)
{
    weft__crew *crew = worker->crew;
    weft_executor *ex = &crew->executor;
    worker->last_parked = weft__clock();
    weft__lock(&ex->lock);
    weft__store(&worker->asleep, ASLEEP, relaxed);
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
    weft_ns expiry = expiry_locked(worker, due), deadline = expiry;
    if (due < weft__load(&crew->alarm, relaxed)) {
        keep_time_locked(worker, due);
        worker->expiry = WEFT_FOREVER;
        deadline = due < expiry ? due : expiry;
    } else {
        seek_guardian_locked(worker, expiry);
    }
    weft__unlock(&ex->lock);
    weft__announce(weft__idle_key(ex)); /* work that a waiter saw may have been taken back since */
    return !sleep_until(worker, deadline) && deadline == expiry ? WEFT__EXPIRED : WEFT__LOOK_AGAIN;
}
