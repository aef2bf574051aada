#include "executor/queue/pace.h"

#include "executor/os/clock.h"
#include "executor/sync/watch.h"

/* Times are in nanoseconds. */
enum {
    PACE = 512, /* a producer that takes less than this for a job gets ever longer to pull ahead */
    LEAST_PACED = 2,
    /* A pause at most doubles, so the end of a burst waits no longer than the burst has lasted. */
    FIRST_PAUSE = 192,
    MOST_DOUBLINGS = 5,
    LONGEST_PACE = FIRST_PAUSE << MOST_DOUBLINGS,
    DOUBLINGS = 7, /* the low bits of a time, which say how often its next pause may double */
};

uint32_t weft__time_of_next_look(uint32_t this_look, uint64_t batch)
{
    if (batch < LEAST_PACED)
        return 0;
    uint32_t doublings = this_look & DOUBLINGS, most = (uint32_t)FIRST_PAUSE << doublings;
    uint64_t pause = batch < most / PACE ? batch * PACE : most;
    doublings += doublings < MOST_DOUBLINGS;
    return ((uint32_t)((uint64_t)weft__clock() + pause) & ~(uint32_t)DOUBLINGS) | doublings;
}

/* Executors share these by address, since a waiter cannot be sure that its own still exists. */
static _Atomic bool *hurry_flag(const weft_executor *ex)
{
    enum { FLAG_BITS = 4 };
    static struct {
        alignas(WEFT__CACHE_LINE) _Atomic bool raised;
    } flags[1 << FLAG_BITS];
    return &flags[weft__hash(ex, FLAG_BITS)].raised;
}

void weft__hurry(const weft_executor *ex)
{
    if (!weft__load(hurry_flag(ex), relaxed))
        weft__store(hurry_flag(ex), true, relaxed);
}

void weft__pace(uint32_t next_look, const weft_executor *ex)
{
    /* The difference is huge once the time has passed. */
    while (next_look != 0 && next_look - (uint32_t)weft__clock() <= LONGEST_PACE + DOUBLINGS) {
        if (weft__load(hurry_flag(ex), relaxed)) {
            weft__store(hurry_flag(ex), false, relaxed);
            return;
        }
        weft__pause();
    }
}
