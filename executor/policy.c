#include "executor/policy.h"

static bool is_policy(weft_reject_policy policy)
{
    return (unsigned)policy <= WEFT_REJECT_FORWARD;
}

/* Whether the policy runs a task somewhere other than in its turn. */
static bool runs_elsewhere(weft_reject_policy policy)
{
    return policy == WEFT_REJECT_CALLER_RUNS || policy == WEFT_REJECT_FORWARD;
}

int weft__refuse_without_fallback(void)
{
    return weft_set_error(WEFT_INVALID,
                          "rejection.fallback is NULL; WEFT_REJECT_FORWARD needs one");
}

int weft__check_rejection(const weft_executor *ex, const weft_rejection *rejection)
{
    weft_reject_policy policy = rejection->policy;
    if (rejection->fallback && weft__check_executor(rejection->fallback, "rejection.fallback"))
        return WEFT_FORKED;
    if (!is_policy(policy))
        return weft_set_error(WEFT_INVALID, "rejection.policy is %d, which is no policy",
                              (int)policy);
    if (runs_elsewhere(policy) && (weft__flags_of(ex) & WEFT__ORDERED))
        return weft_set_error(
            WEFT_INVALID, "rejection.policy is %d (%s), which an ordered executor cannot use",
            (int)policy,
            policy == WEFT_REJECT_FORWARD ? "WEFT_REJECT_FORWARD" : "WEFT_REJECT_CALLER_RUNS");
    if (policy == WEFT_REJECT_FORWARD && !rejection->fallback)
        return weft__refuse_without_fallback();
    if (rejection->block_timeout < WEFT_NO_WAIT)
        return weft_set_error(WEFT_INVALID,
                              "rejection.block_timeout is %lld; it must be a duration or "
                              "WEFT_NO_WAIT",
                              (long long)rejection->block_timeout);
    return 0;
}

weft_executor *weft__install_rejection_locked(weft__settings *settings,
                                              const weft_rejection *rejection)
{
    weft_executor *former = settings->rejection.fallback;
    settings->rejection = *rejection;
    if (rejection->fallback)
        weft__retain(rejection->fallback);
    bool plain = !rejection->choose && rejection->policy <= WEFT_REJECT_DISCARD_OLDEST;
    weft__store(&settings->plain_policy, plain ? (int)rejection->policy : -1, relaxed);
    return former;
}

int weft_set_rejection(weft_executor *ex, const weft_rejection *rejection)
{
    weft_rejection wanted = rejection ? *rejection : (weft_rejection){};
    int error = weft__check_executor(ex, "ex");
    if (!error)
        error = weft__check_rejection(ex, &wanted);
    if (error)
        return error;
    weft__settings *settings = weft__settings_of(ex);
    if (!settings)
        return WEFT_NO_RESOURCES;

    weft_executor *former = nullptr;
    weft__lock(&ex->lock);
    if (weft__run_state(ex) != WEFT_STATE_TERMINATED)
        former = weft__install_rejection_locked(settings, &wanted);
    weft__unlock(&ex->lock);
    weft__release(former);
    return 0;
}

weft_rejection weft__copy_rejection(weft_executor *ex)
{
    weft__lock(&ex->lock);
    const weft__settings *settings = weft__load(&ex->settings, acquire);
    weft_rejection rejection = settings ? settings->rejection : (weft_rejection){};
    if (rejection.fallback)
        weft__retain(rejection.fallback);
    weft__unlock(&ex->lock);
    return rejection;
}
