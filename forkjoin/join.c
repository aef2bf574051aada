/* The join, and when it may be skipped.
 *
 * Offering a join costs several times as much as its two calls, but a join that is skipped can
 * never be stolen. So one is skipped only when all of these hold:
 *   - The thread has enough on offer. A thief clears the hint, so the very next join is offered.
 *   - Joins of its kind, which is its second function, have proved tiny: a window of leaves, many
 *     of that kind, passed in little time.
 *   - That proof came from this very recursion. A join of the kind trusts it for its second half if
 *     the window lay within its first, and the trust ends when that join returns.
 * So coarse work is offered whatever ran before it, beside it or around it.
 *
 * A leaf is what runs between the middle of one join and the middle of the next. Counting starts
 * or ends instead would take a comb of long leaves for tiny work. */
#include "forkjoin/join.h"

enum {
    WINDOW = 32, /* leaves for each reading of the clock, which then costs under 1 ns a join */
    LEAST_MATCHES = WINDOW / 4,
    TINY_LEAF_NS = 500, /* above this, offering every join costs under 2% */
};

extern inline int weft_join(weft_fn a, void *a_arg, weft_fn b, void *b_arg);
extern inline bool weft_should_fork(void);

static void next_window(weft__evidence *evidence, weft_fn kind)
{
    weft_ns now = weft__clock();
    if (evidence->window_matches >= LEAST_MATCHES &&
        now - evidence->window_start < WINDOW * TINY_LEAF_NS) {
        evidence->proved = evidence->window_kind;
        evidence->proof_start = evidence->leaves - WINDOW;
    }
    evidence->window_kind = kind;
    evidence->window_matches = 0;
    evidence->window_start = now;
}

static inline void count_leaf(weft__evidence *evidence, weft_fn kind)
{
    evidence->window_matches += kind == evidence->window_kind;
    if (weft__unlikely(++evidence->leaves % WINDOW == 0))
        next_window(evidence, kind);
}

static inline __attribute__((always_inline)) int join(weft__seat *seat, weft_fn kind, weft_fn a,
                                                      void *a_arg, weft_fn b, void *b_arg)
{
    weft__evidence *evidence = &seat->evidence;
    weft_fn trusted = evidence->trusted;
    uint64_t leaves_before = evidence->leaves;
    weft__group group = {.parent = seat->running, .unfinished = 1};
    weft__offer offer = {.group = &group, .fn = b, .arg = b_arg};

    weft__push_join(seat, &offer);
    weft__advertise(seat, seat->team, seat->running);
    weft__refresh_hints(seat);
    int a_outcome = a(a_arg), b_outcome;
    count_leaf(evidence, kind);

    if (weft__likely(weft__pop_join(seat))) {
        if (evidence->proved == kind && evidence->proof_start > leaves_before)
            evidence->trusted = kind;
        weft__refresh_hints(seat);
        b_outcome = offer.fn(offer.arg);
        if (evidence->trusted != trusted) {
            evidence->trusted = trusted;
            weft__refresh_hints(seat);
        }
    } else {
        bool waits = weft__load(&group.unfinished, relaxed) != 0;
        b_outcome = weft__await_group(seat, &group, NULL);
        seat->thief_lag = waits ? 1 : -1;
    }
    return a_outcome != 0 ? a_outcome : b_outcome;
}

int weft__split(weft_fn kind, weft_fn fn, void *a, void *b)
{
    return join(weft__my_seat(), kind, fn, a, fn, b);
}

/* ---- Choosing a team. */

static bool takes_joins(const weft__team *team)
{
    return team->crew || !team->executor;
}

/* That of the caller's fork-join pool, or else of the common pool. */
static weft__team *default_team(void)
{
    for (const weft__seat *seat = weft__my_seat(); seat; seat = seat->outer)
        if (takes_joins(seat->team))
            return seat->team;
    weft__team *own = weft__my_pools_team(); /* for a worker that has had to do without a seat */
    if (own)
        return own;
    weft_executor *common = weft_common_pool();
    return common ? weft__team_of(common) : weft__lone_team();
}

bool weft__is_inside(const weft__team *team)
{
    for (const weft__seat *seat = weft__my_seat(); seat; seat = seat->outer)
        if (seat->team == team)
            return true;
    return team->executor && weft__runner_in(team->executor);
}

int weft__find_team(weft_executor *ex, weft__team **team)
{
    if (!ex) {
        *team = default_team();
        return 0;
    }
    int error = weft__check_executor(ex, "ex");
    if (error)
        return error;
    uint32_t flags = weft__flags_of(ex);
    if (flags & WEFT__ORDERED)
        return weft_set_error(WEFT_UNSUPPORTED, "an ordered executor cannot run forks");
    weft__team *own = weft__team_of(ex);
    if (weft__state_in(flags) != WEFT_STATE_RUNNING &&
        !(own ? weft__is_inside(own) : weft__runner_in(ex) != NULL))
        return weft__refuse(WEFT_SHUTDOWN);
    *team = own ? own : weft__lone_team();
    return 0;
}

void weft__visit_begin(weft__team *team)
{
    if (team->executor)
        weft__retain(team->executor);
}

void weft__visit_end(weft__team *team)
{
    /* The visitor's offers counted as work, and no worker may have seen them go. */
    if (team->crew)
        weft__review(team->executor);
    weft__release(team->executor);
}

static int visit(weft__team *team, weft_fn fn, void *arg, bool computes)
{
    if (weft__is_seated_in(team))
        return fn(arg);
    weft__visit_begin(team);
    int outcome = weft__call_seated(team, fn, arg, computes);
    weft__visit_end(team);
    return outcome;
}

int weft__compute_in(weft__team *team, weft_fn fn, void *arg)
{
    return visit(team, fn, arg, true);
}

int weft__call_in(weft_executor *ex, weft_fn fn, void *arg)
{
    weft__team *team = NULL;
    int error = weft__find_team(ex, &team);
    return team ? visit(team, fn, arg, true) : error;
}

/* ---- weft_join, when it is not skipped. */

typedef struct {
    weft_fn a, b;
    void *a_arg, *b_arg;
} halves;

static int join_halves(void *arg)
{
    const halves *both = arg;
    return weft__join_offering(both->a, both->a_arg, both->b, both->b_arg);
}

__attribute__((noinline)) static int join_as_visitor(weft_fn a, void *a_arg, weft_fn b, void *b_arg)
{
    return visit(default_team(), join_halves, &(halves){a, b, a_arg, b_arg}, false);
}

int weft__join_offering(weft_fn a, void *a_arg, weft_fn b, void *b_arg)
{
    if (weft__unlikely(!a || !b))
        return weft__refuse_null(a ? "b" : "a");
    weft__seat *seat = weft__my_seat();
    if (weft__unlikely(!seat || !takes_joins(seat->team)))
        return join_as_visitor(a, a_arg, b, b_arg);
    return join(seat, b, a, a_arg, b, b_arg);
}
