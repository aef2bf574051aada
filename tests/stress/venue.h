/* What venue.c, which shares venues out and ends them, needs of recipes.c, which makes them. */
#ifndef TESTS_STRESS_VENUE_H
#define TESTS_STRESS_VENUE_H

#include "stress/soak.h"

enum { CUSTOM_SLOTS = 64 };

/* It outlives the executor until the end of the round, so that a late callback is caught. */
typedef struct venue_state {
    venue venue;
    int visitors;              /* under the lock in venue.c; having a slot counts as one */
    struct venue_state *older; /* likewise */

    bool hooked;
    atomic_int shutdowns, terminations, starts, threads, running;

    void *(*drive)(void *state); /* for a loop that needs a thread of the soak's; or NULL */
    pthread_t driver;
    int closing_fd; /* an eventfd that tells the driver to close it */

    size_t head, tail; /* of a custom queue */
    weft_job *jobs[CUSTOM_SLOTS];
} venue_state;

typedef enum {
    POOL,
    SINGLE,
    SERIAL,
    SCHEDULED,
    FORK_JOIN,
    LOOP, /* the kinds up to here have a standing venue too */
    FROM_FACTORY,
    DIRECT,
    EVENT_LOOP,
    KINDS
} venue_kind;

/* It comes with one visitor. A serial executor runs on `other`, and a policy may forward to it. */
venue_state *make_venue(actor *self, venue_kind kind, bool standing, const venue *other);
weft_rejection roll_policy(actor *self, const venue *at, const venue *fallback);

#endif
