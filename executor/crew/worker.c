/* A worker's life: it starts, runs jobs until it may retire, and leaves. */
#include "executor/crew/internal.h"
#include "executor/crew/work.h"
#include "executor/os/stack.h"

/* A worker that has stopped searching hands that duty on, if there is still work to find. */
static void pass_search_on(weft__crew *crew)
{
    if (weft__needs_worker(crew, WEFT__NOW))
        weft__summon(crew, crew->executor.kind->due(&crew->executor));
}

/* ---- Retiring. */

void weft__count_locked(weft__crew *crew, int change)
{
    crew->live += change;
    weft__fetch_add(&crew->census, (uint64_t)change * WEFT__ONE_WORKER, seq_cst);
    weft__recount_locked(crew);
}

/* Asked once the worker has been counted out, so that a submitter either is seen or sees that. */
static bool is_missed_locked(weft__crew *crew, weft__idle_end reason)
{
    if (reason == WEFT__EXPIRED && weft__load(&crew->vacancies, seq_cst) < 0)
        return true; /* a job is on its way to the queue because the crew was full */
    weft_ns due = crew->executor.kind->due(&crew->executor);
    return reason == WEFT__ALL_DONE || crew->live == 0 ? due != WEFT_FOREVER
                                                       : weft__has_passed(due);
}

static bool retire_locked(weft__worker *worker, weft__idle_end reason)
{
    weft__crew *crew = worker->crew;
    uint32_t flags = weft__flags_of(&crew->executor);
    bool must = flags & (WEFT__STOPPED | WEFT__SURPLUS);
    if (!must && reason != WEFT__ALL_DONE &&
        !(reason == WEFT__EXPIRED && weft__may_expire_locked(crew)))
        return false;
    if (worker->vacant && !(flags & WEFT__STOPPED) && !weft__claim_vacancy(crew))
        return false; /* a job has been promised to it */

    weft__count_locked(crew, -1);
    if (must || !is_missed_locked(crew, reason))
        return true;
    weft__count_locked(crew, +1);
    if (worker->vacant)
        weft__return_vacancy(&crew->executor);
    return false;
}

typedef enum {
    STAYS,
    LEAVES,
    RETURNS /* from the reserve, as a fresh worker */
} retirement;

static retirement retire(weft__worker *worker, weft__idle_end reason)
{
    weft_executor *ex = &worker->crew->executor;
    weft__lock(&ex->lock);
    bool surplus = weft__flags_of(ex) & WEFT__SURPLUS;
    bool retired = retire_locked(worker, reason);
    if (retired)
        weft__match_locked(worker);
    bool enlisted = retired && surplus && weft__enlist_locked(worker);
    weft__unlock(&ex->lock);
    weft__announce(weft__staffed_key(ex));
    weft__room_made(ex);
    if (!retired)
        return STAYS;
    pass_search_on(worker->crew);
    weft__review(ex);
    return enlisted && weft__await_recall(worker) ? RETURNS : LEAVES;
}

/* ---- Working. */

static void stop_looking(weft__worker *worker)
{
    worker->vacant = false;
    worker->last_parked = 0;
    worker->outpaced = false; /* a source with several queues may have had another job */
    if (worker->unmatched) {
        weft__lock(&worker->crew->executor.lock);
        weft__match_locked(worker);
        weft__unlock(&worker->crew->executor.lock);
    }
}

/* Returns false if the worker has retired instead. */
static bool take_slowly(weft__worker *worker, bool fresh)
{
    weft__crew *crew = worker->crew;
    weft_executor *ex = &crew->executor;
    weft__idle_end reason = WEFT__LOOK_AGAIN;
    for (bool searched = false;; searched = true) {
        uint32_t flags = weft__flags_of(ex);
        bool may_leave = reason != WEFT__LOOK_AGAIN || (flags & (WEFT__STOPPED | WEFT__SURPLUS));
        retirement fate = may_leave && !fresh ? retire(worker, reason) : STAYS;
        if (fate == LEAVES)
            return false;
        fresh |= fate == RETURNS;
        if ((flags & WEFT__GROW_FIRST) && !worker->vacant) {
            worker->vacant = true;
            weft__fetch_add(&crew->vacancies, 1, seq_cst);
            weft__room_made(ex);
        }
        /* Once stopped, whatever is queued belongs to weft_shutdown_now. */
        bool may_take = !fresh && (searched ? !(flags & WEFT__STOPPED)
                                            : (flags & (WEFT__GROW_FIRST | WEFT__SURPLUS)) != 0);
        if (may_take && ex->kind->take(worker, &worker->frame.job)) {
            stop_looking(worker);
            if (searched)
                pass_search_on(crew);
            return true;
        }
        reason = weft__idle(worker, fresh);
        fresh = false;
    }
}

/* A worker that was started for a job has it in its frame. */
static void serve(void *a_worker)
{
    weft__worker *worker = a_worker;
    const weft__kind *kind = worker->crew->executor.kind;
    bool has_job = weft__type_of(&worker->frame.job) != WEFT__JOB_NONE;
    bool fresh = !has_job && !worker->replaces;
    for (; has_job || take_slowly(worker, fresh); has_job = fresh = false) {
        if (kind->work)
            kind->work(worker);
        else
            weft__work(worker, kind->take);
    }
}

/* ---- Starting and leaving. */

static void greet(weft__worker *worker)
{
    const weft_thread_factory *factory = &worker->crew->factory;
    const weft__kind *kind = worker->crew->executor.kind;
    weft__self.runner = weft__self.worker = &worker->runner;
    weft__become(worker);
    weft__keep_spare_stack(true);
    if (kind->worker_start)
        kind->worker_start(worker);
    if (factory->on_start)
        factory->on_start(worker->number, factory->ctx);
}

static void say_goodbye(weft__worker *worker)
{
    const weft_thread_factory *factory = &worker->crew->factory;
    const weft__kind *kind = worker->crew->executor.kind;
    if (kind->worker_exit)
        kind->worker_exit(worker);
    if (factory->on_exit)
        factory->on_exit(worker->number, factory->ctx);
    weft__keep_spare_stack(false);
}

static void dispose_of(weft__link *leavers, void (*end_thread)(pthread_t thread))
{
    while (leavers) {
        weft__worker *worker = weft__container(weft__list_shift(&leavers), weft__worker, sleeper);
        end_thread(worker->former);
        weft__free(worker);
    }
}

void weft__expect_leavers(weft__crew *crew)
{
    weft__lock(&crew->executor.lock);
    crew->awaited = crew->largest;
    weft__unlock(&crew->executor.lock);
}

void weft__join_leavers(weft__crew *crew)
{
    dispose_of(crew->leavers, weft__thread_join); /* it has terminated, so no more will come */
    crew->leavers = nullptr;
}

void weft__detach_leavers(weft__crew *crew)
{
    dispose_of(crew->leavers, weft__thread_detach);
}

/* Adds the worker to the leavers, and returns those that it should join. */
static weft__link *line_up(weft__worker *worker)
{
    weft__crew *crew = worker->crew;
    worker->former = weft__thread_self();
    weft__lock(&crew->executor.lock);
    weft__link *earlier = nullptr;
    if (crew->awaited > 0) {
        crew->awaited--;
    } else {
        earlier = crew->leavers;
        crew->leavers = nullptr;
    }
    weft__list_append(&crew->leavers, &worker->sleeper);
    weft__unlock(&crew->executor.lock);
    return earlier;
}

static void depart(weft__worker *worker)
{
    weft_executor *ex = &worker->crew->executor;
    say_goodbye(worker);

    bool immortal = weft__flags_of(ex) & WEFT__IMMORTAL; /* no close will come to join the last */
    weft__link *earlier = immortal ? nullptr : line_up(worker);
    weft__leave(&worker->runner);
    weft__self.worker = nullptr;
    if (immortal) {
        weft__thread_detach(weft__thread_self());
        weft__free(worker);
    }
    weft__release(ex);
    dispose_of(earlier, weft__thread_join);
}

static void replace(void *dying);

static void work(weft__worker *worker)
{
    greet(worker);
    weft__run_guarded(&(weft__stretch){&worker->runner, &worker->frame, serve, replace, worker});
    depart(worker);
}

/* A task has ended the thread. The worker carries on under a new number on a new thread, or, if
 * none can be had, on what is left of this one: the queued tasks must not be stranded. */
static void replace(void *dying)
{
    weft__worker *worker = dying;
    weft__crew *crew = worker->crew;
    worker->frame.job.tag = WEFT__JOB_NONE;
    weft__self.frame = nullptr;
    say_goodbye(worker);

    weft__lock(&crew->executor.lock);
    weft__name_worker_locked(worker);
    weft__unlock(&crew->executor.lock);
    worker->replaces = true;
    worker->former = weft__thread_self();
    weft__self.runner = weft__self.worker = nullptr;
    if (weft__thread_start(&crew->traits, &crew->factory, weft__worker_main, worker) != 0)
        work(worker);
}

void *weft__worker_main(void *arg)
{
    weft__worker *worker = arg;
    if (worker->replaces) {
        weft__thread_join(worker->former);
    } else {
        weft__lock(&worker->crew->executor.lock);
        weft__confirm_locked(worker);
        weft__unlock(&worker->crew->executor.lock);
    }
    work(worker);
    return nullptr;
}
