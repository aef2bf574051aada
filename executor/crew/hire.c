/* Starting a worker.
 *
 * A worker is in the census from the moment it is wanted, so that the crew never outgrows its
 * limits. It is live only once its thread is known to exist, and only a live worker lifts
 * UNSTAFFED: no job is ever queued for a thread that then fails to start. */
#include "executor/crew/internal.h"

static bool has_demand_locked(weft__crew *crew)
{
    weft_executor *ex = &crew->executor;
    return crew->fresh == 0 && crew->unmatched == 0 &&
           (!ex->kind->elastic || ex->kind->due(ex) != WEFT_FOREVER);
}

static int may_hire_locked(weft__crew *crew, weft__hiring purpose, const weft__job *job)
{
    uint32_t flags = weft__flags_of(&crew->executor);
    if (job ? !weft__state_admits(flags, job) : weft__state_in(flags) > WEFT_STATE_SHUTDOWN)
        return WEFT_SHUTDOWN;
    bool wanted = false;
    switch (purpose) {
    case WEFT__FOR_FIRST:
        wanted = weft__workers(weft__load(&crew->census, seq_cst)) == 0;
        break;
    case WEFT__FOR_CORE:
        wanted = flags & WEFT__BELOW_CORE;
        break;
    case WEFT__FOR_DEMAND:
        wanted = (flags & WEFT__BELOW_CORE) && has_demand_locked(crew);
        break;
    case WEFT__FOR_MAX:
        wanted = flags & WEFT__BELOW_MAX;
        break;
    }
    return wanted ? 0 : WEFT_REJECTED;
}

static void enrol_locked(weft__worker *worker, bool fresh)
{
    weft__crew *crew = worker->crew;
    weft__name_worker_locked(worker);
    weft__list_append(&crew->executor.runners, &worker->runner.link);
    weft__retain(&crew->executor);
    weft__fetch_add(&crew->census, WEFT__ONE_WORKER, seq_cst);
    crew->fresh += fresh;
    worker->unmatched = fresh && crew->executor.kind->elastic;
    crew->unmatched += worker->unmatched;
    crew->shrinking_to = 0; /* the load calls for more after all */
    weft__recount_locked(crew);
}

static void strike_off_locked(weft__worker *worker, bool fresh)
{
    weft__crew *crew = worker->crew;
    if (crew->last_number == worker->number)
        crew->last_number--;
    weft__list_remove(&crew->executor.runners, &worker->runner.link);
    weft__fetch_sub(&crew->census, WEFT__ONE_WORKER, seq_cst);
    crew->fresh -= fresh;
    weft__match_locked(worker);
    weft__recount_locked(crew);
}

void weft__confirm_locked(weft__worker *worker)
{
    weft__crew *crew = worker->crew;
    if (!worker->confirmed)
        return;
    *worker->confirmed = true;
    worker->confirmed = nullptr;
    const weft__job *job = &worker->frame.job;
    if (weft__type_of(job) != WEFT__JOB_NONE && !weft__is_chore(job))
        weft__fetch_add(&crew->executor.accepted, 1, relaxed);
    /* A worker without a job can be handed one from now on, however long it takes to get going. */
    if (weft__type_of(job) == WEFT__JOB_NONE &&
        (weft__flags_of(&crew->executor) & WEFT__GROW_FIRST)) {
        worker->vacant = true;
        weft__return_vacancy(&crew->executor);
        weft__room_made(&crew->executor);
    }
    if (++crew->live > crew->largest)
        crew->largest = crew->live;
    weft__recount_locked(crew);
    weft__announce(weft__staffed_key(&crew->executor));
}

/* The calls of thread factories that this thread is in, from the innermost out. */
typedef struct factory_call {
    const weft_executor *executor;
    const struct factory_call *outer;
} factory_call;

WEFT__THREAD_LOCAL static const factory_call *factory_calls;

bool weft__is_starting_a_worker(const weft_executor *ex)
{
    const factory_call *call = factory_calls;
    while (call && call->executor != ex)
        call = call->outer;
    return call != nullptr;
}

/* The worker belongs to its thread as soon as that runs, and may be gone when this returns. */
static int start(weft__worker *worker, const bool *confirmed, bool fresh)
{
    weft__crew *crew = worker->crew;
    weft_executor *ex = &crew->executor;
    factory_call call = {ex, factory_calls};
    factory_calls = &call;
    int error = weft__thread_start(&crew->traits, &crew->factory, weft__worker_main, worker);
    factory_calls = call.outer;

    weft__lock(&ex->lock);
    bool exists = *confirmed || error == 0;
    weft__store(&crew->failed_starts, exists ? 0 : weft__load(&crew->failed_starts, relaxed) + 1,
                relaxed);
    if (!exists)
        strike_off_locked(worker, fresh);
    else if (!*confirmed)
        weft__confirm_locked(worker);
    weft__unlock(&ex->lock);
    if (exists)
        return 0;

    weft__free(worker);
    weft__announce(weft__staffed_key(ex));
    weft__review(ex);
    weft__release(ex);
    return weft_set_error(WEFT_NO_RESOURCES, "cannot start a thread: %s", strerror(error));
}

static bool recall(weft__crew *crew, weft__hiring purpose)
{
    weft__lock(&crew->executor.lock);
    bool recalls = crew->reserve && may_hire_locked(crew, purpose, nullptr) == 0;
    _Atomic uint32_t *futex = recalls ? weft__recall_locked(crew) : nullptr;
    weft__unlock(&crew->executor.lock);
    if (recalls)
        weft__futex_wake(futex);
    return recalls;
}

static int try_to_hire(weft__crew *crew, weft__hiring purpose, const weft__job *job)
{
    weft_executor *ex = &crew->executor;
    if (!job && recall(crew, purpose))
        return 0;
    weft__worker *worker = weft__allocate_lines(sizeof *worker + weft__worker_name_size(crew));
    if (!worker)
        return weft__refuse_memory("a worker");
    bool confirmed = false;
    worker->runner = (weft__runner){.executor = ex, .serves = true, .thread_name = worker->name};
    worker->crew = crew;
    worker->confirmed = &confirmed;
    if (job)
        worker->frame.job = *job;

    weft__lock(&ex->lock);
    int error = may_hire_locked(crew, purpose, job);
    if (!error)
        enrol_locked(worker, !job);
    weft__unlock(&ex->lock);
    if (!error)
        return start(worker, &confirmed, !job);
    weft__free(worker);
    return error;
}

/* Others who wanted a worker meanwhile have left it to this call, and none of them may ask again.
 * So a hire on demand gets a second try, unless threads have been failing to start before it. */
int weft__hire(weft__crew *crew, weft__hiring purpose, const weft__job *job)
{
    int error = try_to_hire(crew, purpose, job);
    bool retries = error == WEFT_NO_RESOURCES && purpose == WEFT__FOR_DEMAND &&
                   weft__load(&crew->failed_starts, relaxed) <= 1;
    return retries ? try_to_hire(crew, purpose, job) : error;
}

int weft_prestart(weft_executor *ex, int count, int *started)
{
    int made = 0;
    int error = weft__check_executor(ex, "ex");
    if (!error && count < 0)
        error = weft_set_error(WEFT_INVALID, "count is %d; it must not be negative", count);
    if (!error && !weft__has_crew(ex))
        error = weft_set_error(WEFT_UNSUPPORTED, "a %s executor has no threads to start",
                               ex->kind->name);
    while (!error && made < count) {
        error = weft_get_state(ex) == WEFT_STATE_RUNNING
                    ? weft__hire(weft__crew_of(ex), WEFT__FOR_CORE, nullptr)
                    : WEFT_SHUTDOWN;
        made += error == 0;
    }
    if (started)
        *started = made;
    if (error == WEFT_SHUTDOWN)
        return weft__refuse(error);
    return error == WEFT_REJECTED ? 0 : error;
}
