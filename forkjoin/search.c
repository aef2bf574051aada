/* How a fork-join worker finds its next job.
 *
 * It looks in its own deque, then in the queue of outside tasks, then at the other seats. Once in a
 * round of turns it looks elsewhere first, so that tasks which keep submitting more cannot starve
 * the rest. It then also lowers the sign (sign.h) if the seats are bare.
 *
 * A seat whose offers are all fleeting is ignored for a while: its forks wake nobody, and instead
 * it counts as a job that is due later. That goes on until an offer lasts, or no more are made. */
#include "executor/crew/work.h"
#include "forkjoin/crowding.h"
#include "forkjoin/help.h"
#include "forkjoin/pool.h"

enum { TURNS_IN_ROUND = 61 }; /* prime, so that it falls in with no rhythm of the tasks */

/* Between steals that are only for fairness. Each costs as much as dozens of tiny tasks. */
constexpr weft_ns FAIRNESS_PERIOD = 100 * WEFT_MICROSECOND;

WEFT__THREAD_LOCAL static struct {
    uint8_t turns_left; /* in this round */
    uint8_t round;
    uint8_t fleeting; /* offers in a row that it was too late for */
    weft_ns next_fair_steal;
    weft__loot loot; /* what it has just stolen */
} searcher;

/* ---- When there will be work. */

/* When a worker may take the seat's offers. `is_busy`: the one that asks counts as busy itself. */
static weft_ns offers_due(const weft__seat *seat, weft_ns ignored_until, bool is_busy)
{
    if (ignored_until == WEFT__NOW && weft__offers_at(seat) == 0)
        return WEFT_FOREVER;
    weft_ns held_until = weft__held_until(seat, weft__busy_workers(seat->team) - is_busy);
    return held_until > ignored_until ? held_until : ignored_until;
}

[[gnu::noinline]] static weft_ns seats_due(const weft__team *team)
{
    bool stopped = weft__flags_of(team->executor) & WEFT__STOPPED; /* offers are left to makers */
    weft_ns earliest = WEFT_FOREVER;
    for (weft__seat *seat = weft__first_seat(team); seat; seat = weft__next_seat(seat)) {
        if (weft__deque_may_hold_jobs(&seat->tasks))
            return WEFT__NOW;
        if (stopped)
            continue;
        weft_ns due = offers_due(seat, weft__load(&seat->ignored_until, seq_cst), false);
        earliest = due < earliest ? due : earliest;
    }
    return earliest;
}

weft_ns weft__forkjoin_due(weft_executor *ex)
{
    weft__forkjoin *pool = weft__forkjoin_of(ex);
    if (!weft__fifo_is_empty(&pool->outside))
        return WEFT__NOW;
    return weft__is_down(&pool->sign) ? WEFT_FOREVER : seats_due(pool->team);
}

/* The first two looks only spare cache lines: the other seats', and the sign's. */
static void lower_sign_if_bare(weft__forkjoin *pool)
{
    const weft__seat *own = weft__member.seat;
    if ((own && !weft__deque_seems_empty(&own->tasks)) || seats_due(pool->team) != WEFT_FOREVER ||
        !weft__begin_check(&pool->sign))
        return;
    weft__end_check(&pool->sign, seats_due(pool->team) != WEFT_FOREVER);
    weft__store_seats(pool->team);
}

void weft__call_another(weft__forkjoin *pool)
{
    if (weft__needs_worker(&pool->crew, WEFT__NOW))
        weft__summon(&pool->crew, weft__forkjoin_due(&pool->crew.executor));
}

/* ---- Stealing. */

static void ignore(weft__seat *seat)
{
    weft__store(&seat->ignored_era, weft__load(&seat->era, relaxed), relaxed);
    weft__store(&seat->ignored_until, weft__deadline(WEFT__LOOK_AWAY), seq_cst);
    weft__raise(&weft__member.pool->sign);
}

static weft__offer *steal_offer(weft__seat *seat)
{
    weft_ns ignored_until = weft__load(&seat->ignored_until, seq_cst);
    weft_ns due = offers_due(seat, ignored_until, true);
    if (due == WEFT_FOREVER || !weft__has_passed(due))
        return nullptr;
    bool fleeting = false;
    weft__offer *offer = weft__rob(seat, nullptr, &fleeting);
    if (ignored_until != WEFT__NOW) {
        if (offer || weft__load(&seat->era, relaxed) == weft__load(&seat->ignored_era, relaxed))
            weft__store(&seat->ignored_until, WEFT__NOW, seq_cst);
        else
            ignore(seat);
    } else if (fleeting && ++searcher.fleeting == WEFT__MOST_FLEETING) {
        searcher.fleeting = 0;
        ignore(seat);
    }
    return offer;
}

static void run_loot(void *team)
{
    weft__member.engaged = false; /* the next call counts it out */
    weft__run_loot(team, searcher.loot, &weft__member.pool->engaged);
}

static const weft__chore loot_chore = {.run = run_loot}; /* never queued, so never dropped */

/* Takes an offer, or else the oldest task in the seat's deque. */
static bool steal_from(weft__seat *seat, weft__job *job)
{
    weft__offer *offer = steal_offer(seat);
    if (offer) {
        searcher.fleeting = 0;
        searcher.loot = (weft__loot){offer, weft__enlist_as_helper(seat)};
        *job = weft__chore_job(&loot_chore, seat->team);
        return true;
    }
    if (seat == weft__member.seat || !weft__deque_take(&seat->tasks, true, job))
        return false;
    weft__fetch_add(&seat->team->steals, 1, relaxed);
    return true;
}

/* Each thief starts after its own seat, so that they do not all crowd one victim. */
[[gnu::noinline]] static bool steal(const weft__team *team, weft__job *job)
{
    const weft__seat *own = weft__member.seat;
    weft__seat *start = own ? weft__next_seat(own) : nullptr;
    for (weft__seat *seat = start; seat; seat = weft__next_seat(seat))
        if (steal_from(seat, job))
            return true;
    for (weft__seat *seat = weft__first_seat(team); seat;
         seat = seat == own ? nullptr : weft__next_seat(seat))
        if (steal_from(seat, job))
            return true;
    return false;
}

/* ---- Taking a job. */

[[gnu::always_inline]] static inline bool take_nearby(weft__forkjoin *pool, weft__worker *worker,
                                                      weft__job *job)
{
    weft__seat *seat = weft__member.seat;
    if (seat && (pool->fifo ? weft__deque_take(&seat->tasks, true, job)
                            : weft__deque_take(&seat->tasks, false, job)))
        return true;
    return weft__fifo_take(&pool->outside, worker, job);
}

static bool take_in_turn(weft__forkjoin *pool, weft__worker *worker, weft__job *job)
{
    if (searcher.turns_left-- > 0)
        return take_nearby(pool, worker, job) || steal(pool->team, job);
    searcher.turns_left = TURNS_IN_ROUND;
    lower_sign_if_bare(pool);
    if (++searcher.round % 2 == 0 && weft__has_passed(searcher.next_fair_steal)) {
        searcher.next_fair_steal = weft__deadline(FAIRNESS_PERIOD);
        return steal(pool->team, job) || take_nearby(pool, worker, job);
    }
    return weft__fifo_pop(&pool->outside, job) || take_nearby(pool, worker, job) ||
           steal(pool->team, job);
}

/* Whether this worker would search on a CPU that a call from outside needs. */
[[gnu::noinline]] static bool is_in_the_way(const weft__team *team)
{
    uint64_t census = weft__load(&team->crew->census, seq_cst);
    int others = weft__busy_workers(team) + weft__searching(census) - 1;
    for (const weft__seat *seat = weft__first_seat(team); seat; seat = weft__next_seat(seat))
        if (!weft__has_passed(weft__held_until(seat, others)))
            return true;
    return false;
}

static void set_engaged(weft__forkjoin *pool, bool engaged)
{
    if (weft__member.engaged != engaged)
        weft__fetch_add(&pool->engaged, engaged ? 1 : UINT32_MAX, seq_cst);
    weft__member.engaged = engaged;
}

/* Ends a look for a job that may have gone beyond the worker's own deque and the outside queue. */
static bool end_look(weft__forkjoin *pool, weft__worker *worker, bool found)
{
    set_engaged(pool, found);
    if (weft__likely(weft__is_down(&pool->sign)))
        worker->keeps_time = false;
    else if (found)
        weft__call_another(pool); /* for what it has seen and left, or has begun to ignore */
    else
        worker->keeps_time = is_in_the_way(pool->team); /* it then sleeps without a search */
    return found;
}

[[gnu::noinline]] static bool take_from_anywhere(weft__worker *worker, weft__job *job)
{
    weft__forkjoin *pool = weft__member.pool;
    if (weft__member.blocking > 0) /* its last task left out weft_blocking_end */
        weft__stop_blocking();
    return end_look(pool, worker, take_in_turn(pool, worker, job));
}

bool weft__forkjoin_take(weft__worker *worker, weft__job *job)
{
    weft__forkjoin *pool = weft__member.pool;
    if (weft__unlikely(!weft__is_down(&pool->sign) || weft__member.blocking > 0))
        return take_from_anywhere(worker, job);
    return end_look(pool, worker, weft__fifo_take(&pool->outside, worker, job));
}

/* The same, made short for a worker that has just run a task. */
[[gnu::always_inline]] static inline bool take_next(weft__worker *worker, weft__job *job)
{
    weft__forkjoin *pool = weft__member.pool;
    if (weft__unlikely(!weft__member.engaged || weft__member.blocking > 0))
        return weft__forkjoin_take(worker, job);
    if (weft__is_down(&pool->sign))
        return weft__fifo_take(&pool->outside, worker, job) || end_look(pool, worker, false);
    if (weft__unlikely(searcher.turns_left == 0))
        return take_from_anywhere(worker, job);
    searcher.turns_left--;
    return weft__likely(take_nearby(pool, worker, job)) ||
           end_look(pool, worker, steal(pool->team, job));
}

void weft__forkjoin_work(weft__worker *worker)
{
    weft__work(worker, take_next);
}

void weft__begin_searching(void)
{
    searcher.turns_left = TURNS_IN_ROUND;
}

void weft__end_searching(void)
{
    set_engaged(weft__member.pool, false);
}
