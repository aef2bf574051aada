/* Keeps a connection alive: pings it at a fixed rate, and when a ping fails, reconnects with
 * exponential back-off. It reads no clock and starts no thread, so it runs as well on a loop with
 * virtual time as on a scheduled executor. */
#ifndef HEARTBEAT_H
#define HEARTBEAT_H

#include <weft/weft.h>

typedef struct {
    /* Set by the caller. */
    weft_executor *scheduler; /* ordered, so that the two timers need no lock between them */
    weft_fn ping, connect;    /* each gets `peer` and returns 0 or an error */
    void *peer;
    weft_ns interval;
    weft_ns first_backoff, longest_backoff;
    int most_attempts;

    /* Settles with the error of the last attempt to reconnect, once that has failed too. */
    weft_future *beat;

    weft_future *retry; /* NULL while connected */
    weft_ns backoff;
    int attempts;
} heartbeat;

/* Returns 0 or an error of weft_schedule_at_fixed_rate(). */
int heartbeat_start(heartbeat *self);

/* Call it once the scheduler is closed. */
void heartbeat_destroy(heartbeat *self);

#endif
