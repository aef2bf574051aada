#include "executor/sync/spin.h"

#include "executor/os/atomic.h"
#include "executor/os/clock.h"
#include "executor/os/futex.h"

enum {
    BRIEF_POLLS = 12,
    /* Each poll takes a cache line from the thread that is about to write it. */
    PAUSES_PER_POLL = 4,
    /* With this penalty, long spins cost a slow trickle of work under 1% of its CPU time. */
    MOST_SKIPS = 255,
    /* Doubled for each degree of crowding: a hiccup is soon forgotten, but not a busy machine. */
    CROWDED_SKIPS = 16,
    MOST_CROWDING = 8,
};

/* A little more than a wake-up, or two threads that both sleep could never both get to spin. */
constexpr weft_ns LONG_SPIN = 60 * WEFT_MICROSECOND;
constexpr weft_ns LOST_SLICE = 700 * WEFT_MICROSECOND;

static bool poll_briefly(bool (*ready)(void *context), void *context)
{
    for (int poll = 0; poll < BRIEF_POLLS; poll++) {
        for (int i = 0; i < PAUSES_PER_POLL; i++)
            weft__pause();
        if (ready(context))
            return true;
    }
    return false;
}

static void learn(weft__spinner *spinner, bool found, weft_ns took)
{
    if (took > LOST_SLICE) {
        spinner->crowding =
            spinner->crowding < MOST_CROWDING - 2 ? spinner->crowding + 2 : MOST_CROWDING;
        spinner->skips = (uint16_t)(CROWDED_SKIPS << spinner->crowding);
        return;
    }
    if (spinner->crowding > 0)
        spinner->crowding--;
    spinner->penalty = found ? 0 : (uint8_t)((spinner->penalty * 4 + 3) & MOST_SKIPS);
    spinner->skips = spinner->penalty;
}

bool weft__spin(weft__spinner *spinner, bool (*ready)(void *context), void *context,
                weft_ns deadline)
{
    bool is_trickle = spinner->penalty == MOST_SKIPS; /* not even a brief spin has been paying */
    if (is_trickle ? ready(context) : poll_briefly(ready, context))
        return true;
    if (spinner->skips > 0) {
        spinner->skips--;
        return false;
    }

    weft_ns start = weft__clock(), now = start;
    bool found = false;
    while (!found && now - start < LONG_SPIN && now < deadline) {
        weft__yield();
        found = ready(context) || poll_briefly(ready, context);
        now = weft__clock();
    }

    learn(spinner, found, now - start);
    return found;
}

void weft__linger(weft_ns duration)
{
    for (weft_ns end = weft__clock() + duration; weft__clock() < end;)
        weft__pause();
}

void weft__nap(weft_ns duration)
{
    _Atomic uint32_t nothing = 0;
    weft__futex_wait(&nothing, 0, weft__deadline(duration));
}

void weft__back_off(unsigned round)
{
    enum { PAUSES = 64, YIELDS = 8 };
    if (round < PAUSES) {
        weft__pause();
    } else if (round < PAUSES + YIELDS) {
        weft__yield();
    } else { /* the other thread may have a lower priority, which a yield would never let run */
        weft__nap(50 * WEFT_MICROSECOND);
    }
}
