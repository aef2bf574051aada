/* Waiting a moment before going to sleep, for as long as that has been paying off. */
#ifndef WEFT_SYNC_SPIN_H
#define WEFT_SYNC_SPIN_H

#include <stdint.h>
#include <weft/time.h>

/* One thread's experience of one kind of wait. It starts zeroed. */
typedef struct {
    uint8_t crowding; /* how often a yield has lately given a whole time slice to a stranger */
    uint8_t penalty;  /* grows with each long spin that fails */
    uint16_t skips;   /* how many more waits spin only briefly */
} weft__spinner;

/* Polls `ready` for a microsecond or so, and then perhaps for as long as a wake-up takes, yielding
 * the core as it goes. Returns the last answer. */
bool weft__spin(weft__spinner *spinner, bool (*ready)(void *context), void *context,
                weft_ns deadline);

/* Lets a few microseconds go by, without touching shared memory. */
void weft__linger(weft_ns duration);

/* Sleeps for a short while that nothing cuts short, but perhaps a signal. */
void weft__nap(weft_ns duration);

/* Round `round`, from 0, of a wait that has nothing to sleep on because it is for another
 * thread's next few instructions. */
void weft__back_off(unsigned round);

#endif
