/* weft_future_cancel_after. An expiry is a chore in the delay queue, so that no hook, policy or
 * hand-back sees it, and a listener on the future. Whichever comes first makes the other idle, and
 * whichever comes last frees it.
 *
 * The counters see it as a timer. Whoever has seen the future settled must find that timer gone,
 * but a listener may fire later than that. So a second, early listener counts it as dropped, unless
 * the chore has counted it first. */
#include <weft/scheduled.h>

#include "scheduled/scheduler.h"

typedef struct {
    weft__parcel parcel;
    weft__listener listener;
    weft__early_listener early;
    weft_future *future;        /* pinned */
    weft__scheduler *scheduler; /* with a reference */
    _Atomic unsigned sides;     /* of the chore and the listener, how many are yet to finish */
    _Atomic bool counted;       /* as completed or as dropped */
} expiry;

static void finish_sides(expiry *self, unsigned sides)
{
    if (weft__fetch_sub(&self->sides, sides, acq_rel) > sides)
        return;
    weft__future_let_go(self->future, WEFT__PIN);
    weft__release(&self->scheduler->crew.executor);
    weft__free(self);
}

static bool is_first_to_count(expiry *self)
{
    return !weft__exchange(&self->counted, true, relaxed);
}

/* It takes no lock, since it may be called under the future's. */
static void count_as_dropped(expiry *self)
{
    if (is_first_to_count(self))
        weft__fetch_add(&self->scheduler->crew.executor.dropped, 1, release);
}

/* ---- The chore. */

static void expire(void *an_expiry)
{
    expiry *self = an_expiry;
    weft__lock(&self->scheduler->lock);
    self->scheduler->completed += is_first_to_count(self);
    weft__unlock(&self->scheduler->lock);
    weft__future_cancel(self->future, WEFT_TIMEOUT, WEFT__INSIST);
    finish_sides(self, 1);
}

static size_t drop(void *an_expiry)
{
    expiry *self = an_expiry;
    count_as_dropped(self);
    finish_sides(self, 1);
    return 0;
}

const weft__chore weft__expiry_chore = {.run = expire, .drop = drop};

/* ---- The listeners. */

static const void *on_settling(weft__early_listener *early)
{
    count_as_dropped(weft__container(early, expiry, early));
    return nullptr;
}

static weft__link *on_settled(weft__listener *listener, weft__link **)
{
    expiry *self = weft__container(listener, expiry, listener);
    weft__scheduler *scheduler = self->scheduler;
    weft__lock(&scheduler->lock);
    bool was_queued = weft__delay_is_queued(&self->parcel.entry);
    if (was_queued) {
        weft__dequeue_locked(scheduler, &self->parcel.entry);
        weft__publish_locked(scheduler);
    }
    weft__unlock(&scheduler->lock);
    if (was_queued)
        weft__review(&scheduler->crew.executor);
    finish_sides(self, was_queued ? 2 : 1);
    return nullptr;
}

/* The early one is added first, since the other may free the expiry. */
static void listen_to_future(expiry *self)
{
    if (!weft__listen(self->future, &self->early.listener, 0))
        count_as_dropped(self);
    if (!weft__listen(self->future, &self->listener, 0))
        on_settled(&self->listener, nullptr);
}

/* ---- The public call. */

int weft_future_cancel_after(weft_future *future, weft_executor *scheduler, weft_ns delay)
{
    int error = weft__check_future(future, "future");
    if (!error)
        error = weft__check_scheduler(scheduler, "scheduler");
    if (error || weft__is_settled(future))
        return error;
    expiry *self = weft__allocate(sizeof *self);
    if (!self)
        return weft__refuse_memory("a timer");

    *self = (expiry){
        .parcel.entry.deadline = delay, /* until it is queued */
        .listener.fire = on_settled,
        .early.tell = on_settling,
        .future = future,
        .scheduler = weft__scheduler_of(scheduler),
        .sides = 2,
    };
    weft__future_keep(future, WEFT__PIN);
    weft__retain(scheduler);
    weft__job job = weft__chore_job(&weft__expiry_chore, self);
    error = weft__submit(scheduler, &job);
    if (error)
        finish_sides(self, 2);
    else
        listen_to_future(self);
    return error;
}
