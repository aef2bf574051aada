#include "scheduled/timekeeper.h"

constexpr int64_t LEAD_STEP = 500;
constexpr weft_ns LONGEST_LEAD = 150 * WEFT_MICROSECOND;

/* The lead shrinks this many times faster than it grows. So it settles where about a sixth of the
 * wake-ups are early, which keeps the spins short. */
enum { EARLY_PENALTY = 5 };

/* After a spin there is no other for this many times as long, so they take at most 2% of a core. */
enum { TIME_PER_SPIN = 50 };

/* A rest is about as long as a wake-up takes. After a batch of this many, it is the usual slack. */
constexpr weft_ns SHORT_REST = 7 * WEFT_MICROSECOND;
enum { STORMY_BATCH = 12 };

/* The step grows with the error, but a very late wake-up is a stall and says little of the next. */
static weft_ns corrected_lead(weft_ns lead, weft_ns lateness)
{
    if (lateness > 0) {
        lead += LEAD_STEP + (lateness > lead ? lead / 8 : 0);
        return lead < LONGEST_LEAD ? lead : LONGEST_LEAD;
    }
    lead -= EARLY_PENALTY * (LEAD_STEP + -lateness / 8);
    return lead > 0 ? lead : 0;
}

static weft_ns rest_earned(weft__punctuality *punctuality, uint64_t taken)
{
    uint64_t batch = taken - weft__exchange(&punctuality->taken, taken, relaxed);
    return batch < STORMY_BATCH ? SHORT_REST : WEFT__USUAL_SLACK;
}

bool weft__keep_time(weft__punctuality *punctuality, weft__worker *worker, weft_ns deadline,
                     uint64_t taken)
{
    weft_ns lead = weft__load(&punctuality->lead, relaxed);
    weft_ns wake_at = deadline - lead, rest_ends = weft__clock() + rest_earned(punctuality, taken);
    if (wake_at <= rest_ends || wake_at <= weft__load(&punctuality->may_spin_at, relaxed))
        return weft__await_rousing(worker, deadline > rest_ends ? deadline : rest_ends);
    if (weft__await_rousing(worker, wake_at))
        return true;

    weft_ns woke = weft__clock();
    weft__store(&punctuality->lead, corrected_lead(lead, woke - deadline), relaxed);
    if (woke < deadline)
        weft__store(&punctuality->may_spin_at, woke + (deadline - woke) * TIME_PER_SPIN, relaxed);
    while (weft__load(&worker->asleep, relaxed) && weft__clock() < deadline)
        weft__pause();
    return false;
}
