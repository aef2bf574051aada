/* The join, and when it may be skipped.
 *
 * Offering a join costs several times as much as its two calls, but a join that is skipped can
 * never be stolen. To tell which to do, a thread times its leaves: a leaf is what runs between the
 * middle of one join and the middle of the next. (Between starts, or ends, a comb of long leaves
 * would pass for tiny work.) It reads the clock once for each window of 32 leaves.
 *
 * A join's kind is its second function. A join is skipped only when all of these hold:
 *   - The thread has enough on offer. A thief clears the hint, so the very next join is offered.
 *   - Its kind has proved tiny: a window in which many leaves were of that kind took little time.
 *   - That proof came from this very recursion. A join of the kind trusts it for its second half if
 *     the window lay within its first, and the trust ends when that join returns.
 * So coarse work is offered whatever ran before it, beside it or around it. */
#include "forkjoin/join.h"

#include "forkjoin/recruit.h"
#include "forkjoin/visit.h"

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

[[gnu::always_inline]] static inline int join(weft__seat *seat, weft_fn kind, weft_fn a,
                                              void *a_arg, weft_fn b, void *b_arg)
{
    weft__evidence *evidence = &seat->evidence;
    weft_fn trusted = evidence->trusted;
    uint64_t leaves_before = evidence->leaves;
    weft__group group = {.parent = seat->running, .unfinished = 1};
    weft__offer offer = {.group = &group, .fn = b, .arg = b_arg};

    weft__push_join(seat, &offer);
    weft__advertise(seat, seat->running);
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
        b_outcome = weft__await_group(seat, &group, nullptr);
        seat->thief_lag = waits ? 1 : -1;
    }
    return a_outcome != 0 ? a_outcome : b_outcome;
}

int weft__split(weft_fn kind, weft_fn fn, void *a, void *b)
{
    return join(weft__my_seat(), kind, fn, a, fn, b);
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

[[gnu::noinline]] static int join_as_visitor(weft_fn a, void *a_arg, weft_fn b, void *b_arg)
{
    return weft__visit(weft__default_team(), join_halves, &(halves){a, b, a_arg, b_arg}, false);
}

int weft__join_offering(weft_fn a, void *a_arg, weft_fn b, void *b_arg)
{
    if (weft__unlikely(!a || !b))
        return weft__refuse_null(a ? "b" : "a");
    weft__seat *seat = weft__my_seat();
    if (weft__unlikely(!seat || !weft__takes_joins(seat->team)))
        return join_as_visitor(a, a_arg, b, b_arg);
    return join(seat, b, a, a_arg, b, b_arg);
}
