/* Whether a job gets a new worker, an idle one, or a place in the work source. */
#include "executor/crew/internal.h"

bool weft__claim_vacancy(weft__crew *crew)
{
    int64_t vacancies = weft__load(&crew->vacancies, seq_cst);
    while (vacancies > 0)
        if (weft__compare_exchange(&crew->vacancies, &vacancies, vacancies - 1, seq_cst))
            return true;
    return false;
}

static bool claim_vacancy(void *crew)
{
    return weft__claim_vacancy(crew);
}

bool weft__grow_for(weft__crew *crew, const weft__job *job)
{
    return crew->executor.kind->elastic && (weft__flags_of(&crew->executor) & WEFT__BELOW_MAX) &&
           weft__hire(crew, WEFT__FOR_MAX, job) == 0;
}

/* A worker that is just finishing costs far less to wait for than a thread does to start. */
static bool find_vacancy(weft__crew *crew)
{
    return weft__claim_vacancy(crew) ||
           ((weft__flags_of(&crew->executor) & WEFT__BELOW_MAX) &&
            weft__spin(&weft__self.spinner, claim_vacancy, crew, WEFT_FOREVER));
}

/* With GROW_FIRST: an idle worker, else a new one, else the work source. */
static int offer_to_idle(weft__crew *crew, const weft__job *job)
{
    weft_executor *ex = &crew->executor;
    if (!find_vacancy(crew)) {
        if ((weft__flags_of(ex) & WEFT__HAND_OFF) && !weft__is_chore(job))
            return WEFT_REJECTED;
        /* Owing a vacancy and then reading the size mirrors what a worker does as it expires. */
        if (weft__fetch_sub(&crew->vacancies, 1, seq_cst) <= 0 && weft__grow_for(crew, job)) {
            weft__return_vacancy(ex);
            return 0;
        }
    }
    int error = ex->kind->offer(ex, job);
    if (error)
        weft__return_vacancy(ex);
    return error;
}

static bool is_staffing_decided(void *context)
{
    weft__crew *crew = context;
    uint32_t flags = weft__flags_of(&crew->executor);
    return !(flags & WEFT__UNSTAFFED) || weft__workers(weft__load(&crew->census, seq_cst)) == 0;
}

static bool is_unstaffed(weft__crew *crew)
{
    weft__lock_pass(&crew->executor.lock); /* a last worker may be changing its mind */
    return weft__flags_of(&crew->executor) & WEFT__UNSTAFFED;
}

typedef enum { HANDED_OVER, STAFFED, UNDECIDED, NO_WORKER } staffing;

/* Starts a worker if the job calls for one, and sees that there is at least one. */
static staffing staff_for(weft__crew *crew, const weft__job *job, uint32_t flags)
{
    bool for_core = weft__calls_for_core_worker(crew, job, flags);
    if (!for_core && !(flags & WEFT__UNSTAFFED))
        return STAFFED;
    const weft__job *handed = crew->executor.kind->elastic ? job : nullptr;
    int error = weft__hire(crew, for_core ? WEFT__FOR_CORE : WEFT__FOR_FIRST, handed);
    if (error == 0 && handed)
        return HANDED_OVER;
    if (!is_unstaffed(crew))
        return STAFFED;
    if (error == WEFT_NO_RESOURCES)
        return NO_WORKER;
    if (weft__is_starting_a_worker(&crew->executor)) {
        weft_set_error(WEFT_NO_RESOURCES, "no worker yet: this call is inside threads.create");
        return NO_WORKER;
    }
    /* Someone else is starting the first worker. */
    weft__await(&(weft__condition){.ready = is_staffing_decided,
                                   .context = crew,
                                   .key = weft__staffed_key(&crew->executor),
                                   .deadline = WEFT_FOREVER});
    return UNDECIDED;
}

int weft__crew_admit(weft__crew *crew, const weft__job *job)
{
    weft_executor *ex = &crew->executor;
    for (;;) {
        uint32_t flags = weft__flags_of(ex);
        if (!weft__state_admits(flags, job))
            return WEFT_SHUTDOWN;
        staffing staff = staff_for(crew, job, flags);
        if (staff == HANDED_OVER)
            return 0;
        if (staff == NO_WORKER)
            return WEFT_NO_RESOURCES;
        if (staff == UNDECIDED)
            continue;

        int error = flags & WEFT__GROW_FIRST ? offer_to_idle(crew, job) : ex->kind->offer(ex, job);
        if (error == WEFT_REJECTED && weft__grow_for(crew, job))
            return 0;
        if (error != WEFT_SHUTDOWN) /* which may also mean that the last worker has just left */
            return error;
    }
}
