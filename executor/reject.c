/* The rejection policies. Each gives 0 or an error, and leaves the last error to weft__reject
 * unless it has more to say than the code does. */
#include "executor/crew/internal.h"
#include "executor/policy.h"
#include "executor/queue/fifo.h"
#include "executor/submit.h"

typedef struct {
    weft_executor *ex;
    weft__job *job;
    weft_ns deadline;
    bool forwarded;
    int result; /* of the latest try */
} submission;

static int apply_policy(submission *turned_away);

static bool is_timed(const weft__job *job)
{
    weft_future *future = weft__future_of(job);
    return future && weft__kind_of(future, weft__word_of(future))->timed;
}

static bool must_keep_its_turn(const submission *it)
{
    return (weft__flags_of(it->ex) & WEFT__ORDERED) || is_timed(it->job);
}

/* User code runs only during a visit that began before the shutdown: otherwise it could run after
 * the executor has terminated, and its owner has freed what the code uses. Leave either way. */
static bool visit_if_running(weft__runner *visit, weft_executor *ex)
{
    weft__enter(visit, ex, false);
    return weft__run_state(ex) == WEFT_STATE_RUNNING;
}

static int run_in_caller(const submission *it)
{
    if (must_keep_its_turn(it))
        return WEFT_REJECTED;
    weft__runner visit;
    bool running = visit_if_running(&visit, it->ex);
    if (running)
        weft__run(&visit, it->job);
    weft__leave(&visit);
    return running ? 0 : WEFT_SHUTDOWN;
}

static int discard(const submission *it)
{
    weft__retain(it->ex); /* a callback may close it */
    weft__fetch_add(&it->ex->accepted, 1, relaxed);
    weft__drop(it->ex, it->job, WEFT_REJECTED);
    weft__release(it->ex);
    return 0;
}

static bool try_again(void *context)
{
    submission *it = context;
    if (it->result == WEFT_REJECTED)
        it->result = weft__admit(it->ex, it->job);
    return it->result != WEFT_REJECTED;
}

/* Drops a victim of any type. False: there is none. The visit keeps the executor from terminating
 * with the victim unsettled, and its place is taken before its callbacks can run, and submit. */
static bool supplant(submission *it)
{
    weft_executor *ex = it->ex;
    weft__runner visit;
    weft__job victim;
    bool found = visit_if_running(&visit, ex) && ex->kind->evict(ex, &victim);
    if (found) {
        weft__return_vacancy(ex);
        try_again(it);
        weft__drop(ex, &victim, WEFT_REJECTED);
    }
    weft__leave(&visit);
    return found;
}

static int discard_oldest(submission *it)
{
    weft_executor *ex = it->ex;
    bool holds_tasks = ex->kind->evict && !(weft__flags_of(ex) & WEFT__HAND_OFF);
    /* The victim of a call is most likely another, which has no callbacks and no waiter. */
    weft__fifo *fifo = holds_tasks && !weft__future_of(it->job) ? weft__fifo_of(ex) : nullptr;
    while (fifo && weft__fifo_drop_oldest_call(fifo, ex)) {
        weft__return_vacancy(ex);
        if (try_again(it))
            return it->result;
    }
    weft__retain(ex); /* a callback may close it */
    while (holds_tasks && it->result == WEFT_REJECTED)
        holds_tasks = supplant(it);
    int error = try_again(it) ? it->result : discard(it);
    weft__release(ex);
    return error;
}

/* Blocked submitters stand in line on the room key. Each raises ROOM_WANTED and then tries again;
 * whoever makes room and then sees the flag wakes the first in line, who wakes the next as it
 * leaves. */
void weft__wake_submitter(weft_executor *ex)
{
    weft__fetch_and(&ex->flags, ~(uint32_t)WEFT__ROOM_WANTED, seq_cst);
    weft__announce_to(weft__room_key(ex), 1);
}

static bool ask_for_room(void *context)
{
    submission *it = context;
    if (!(weft__flags_of(it->ex) & WEFT__ROOM_WANTED))
        weft__fetch_or(&it->ex->flags, WEFT__ROOM_WANTED, seq_cst);
    return try_again(it);
}

/* The time that the quickest of tasks take to empty half of the queue, within reason. */
static weft_ns time_to_drain(weft_executor *ex)
{
    enum { QUICKEST_TASK = 8, MOST_TASKS = 500 };
    weft__reading reading = {};
    weft__lock(&ex->lock);
    ex->kind->read(ex, &reading);
    weft__unlock(&ex->lock);
    return (weft_ns)(reading.capacity / 2 < MOST_TASKS ? reading.capacity / 2 : MOST_TASKS) *
           QUICKEST_TASK;
}

static int block(submission *it, weft_ns timeout)
{
    weft_executor *ex = it->ex;
    /* A worker would be waiting for itself, and a guest for workers that may be waiting for it. */
    if (weft__server_in(ex) || (weft__self.guest && weft__self.guest->host == ex))
        return weft__flags_of(ex) & WEFT__ORDERED ? WEFT_DEADLOCK : run_in_caller(it);

    weft_ns deadline = weft__deadline(timeout ? timeout : WEFT_FOREVER);
    deadline = deadline < it->deadline ? deadline : it->deadline;
    if (deadline > 0) {
        /* Taking each place as it comes free would slow the workers down to a crawl. */
        weft__linger(time_to_drain(ex));
        if (weft__spin(&weft__self.spinner, try_again, it, deadline))
            return it->result;
    }

    weft__condition room = {.ready = ask_for_room,
                            .context = it,
                            .key = weft__room_key(ex),
                            .deadline = deadline,
                            .interruptible = true,
                            .patient = true};
    int error = weft__await_lending(ex, &room, false);
    weft__announce_to(weft__room_key(ex), 1);
    return error ? error : it->result;
}

static int forward(const submission *it, weft_executor *fallback)
{
    if (it->forwarded || must_keep_its_turn(it))
        return WEFT_REJECTED;
    if (!fallback)
        return weft__refuse_without_fallback();
    if (weft__future_of(it->job))
        it->job->future->executor = fallback;
    weft__set_waiting_since(it->job, 0);
    submission hop = {fallback, it->job, it->deadline, true, WEFT_REJECTED};
    return try_again(&hop) ? hop.result : apply_policy(&hop);
}

/* ---- Applying one. */

static inline int apply(submission *it, const weft_rejection *rejection, weft_reject_policy policy)
{
    switch (policy) {
    case WEFT_REJECT_ABORT:
        return WEFT_REJECTED;
    case WEFT_REJECT_CALLER_RUNS:
        return run_in_caller(it);
    case WEFT_REJECT_DISCARD:
        return discard(it);
    case WEFT_REJECT_DISCARD_OLDEST:
        return discard_oldest(it);
    case WEFT_REJECT_BLOCK:
        return block(it, rejection->block_timeout);
    case WEFT_REJECT_FORWARD:
        return forward(it, rejection->fallback);
    }
    return weft_set_error(WEFT_INVALID, "rejection.choose returned %d, which is no policy",
                          (int)policy);
}

static int apply_choice(submission *it, const weft_rejection *rejection)
{
    weft_task task = weft__task_of(it->job);
    weft__runner visit;
    bool running = visit_if_running(&visit, it->ex);
    weft_reject_policy policy =
        running ? rejection->choose(it->ex, &task, rejection->ctx) : WEFT_REJECT_ABORT;
    weft__leave(&visit);
    return running ? apply(it, rejection, policy) : WEFT_SHUTDOWN;
}

static int apply_settings(submission *it)
{
    weft_executor *ex = it->ex;
    weft__retain(ex);
    weft_rejection rejection = weft__copy_rejection(ex);
    int error =
        rejection.choose ? apply_choice(it, &rejection) : apply(it, &rejection, rejection.policy);
    weft__release(rejection.fallback);
    weft__release(ex);
    return error;
}

/* The policy, if it can be applied with no copy of the settings; otherwise -1. */
static int plain_policy_of(const weft_executor *ex)
{
    const weft__settings *settings = weft__load(&ex->settings, acquire);
    return settings ? weft__load(&settings->plain_policy, relaxed) : WEFT_REJECT_ABORT;
}

static int apply_policy(submission *turned_away)
{
    weft_executor *ex = turned_away->ex;
    if (weft__run_state(ex) != WEFT_STATE_RUNNING)
        return WEFT_SHUTDOWN;
    weft__fetch_add(&ex->rejected, 1, relaxed);
    int plain = plain_policy_of(ex);
    static const weft_rejection unused;
    return plain < 0 ? apply_settings(turned_away)
                     : apply(turned_away, &unused, (weft_reject_policy)plain);
}

[[gnu::noinline]] static int apply_and_explain(weft_executor *ex, weft__job *job, weft_ns deadline)
{
    int error = apply_policy(&(submission){ex, job, deadline, false, WEFT_REJECTED});
    bool explained = error == 0 || error == WEFT_INVALID || error == WEFT_NO_RESOURCES;
    return explained ? error : weft__refuse(error);
}

/* Discarding a call has no consequence but its counts, which take one step here. */
int weft__reject(weft_executor *ex, weft__job *job, weft_ns deadline)
{
    if (plain_policy_of(ex) != WEFT_REJECT_DISCARD || weft__future_of(job) ||
        weft__run_state(ex) != WEFT_STATE_RUNNING)
        return apply_and_explain(ex, job, deadline);
    weft__fetch_add(&weft__load(&ex->settings, relaxed)->discarded_calls, 1, relaxed);
    return 0;
}
