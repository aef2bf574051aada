/* Waiting in tests. None of this calls the library, and all of it starts zeroed: `latch l = {}`.
 */
#ifndef TESTS_SUPPORT_LATCH_H
#define TESTS_SUPPORT_LATCH_H

#include <stdatomic.h>
#include <stdint.h>

/* How long to wait for something that must happen. Only a failing test waits this long. */
constexpr int64_t PATIENCE = 20'000'000'000;
/* How long to wait for something that must not happen, and the length of a timeout that must. */
constexpr int64_t MOMENT = 2'000'000;

int64_t clock_ns(void);
void nap(int64_t nanoseconds);

/* A count that only rises, and can be waited for. A signal happens before the wait that sees it. */
typedef struct {
    atomic_int count;
} latch;

int latch_signal(latch *self); /* returns the count before */
int latch_count(const latch *self);
bool latch_await(latch *self, int count); /* false once PATIENCE has run out */
int count_task(void *a_latch);            /* a task that signals its latch */

/* Holds up the threads that pass through it, until it is opened. */
typedef struct {
    latch entered, opened, left;
} gate;

int gate_task(void *a_gate);            /* a task that passes through; deaf to interruption */
bool gate_await(gate *self, int count); /* until `count` threads have entered */
void gate_open(gate *self);
bool gate_clear(gate *self); /* opens it, and waits until all who have entered are done with it */

/* Polls a condition that has no latch, and fails the test once PATIENCE has run out. */
#define assert_eventually(condition)                                                               \
    do {                                                                                           \
        poller poller_ = {};                                                                       \
        while (!(condition)) {                                                                     \
            if (!poller_pause(&poller_))                                                           \
                fail_msg("never true: %s", #condition);                                            \
        }                                                                                          \
    } while (0)

typedef struct {
    int64_t started;
} poller;

bool poller_pause(poller *self); /* sleeps a little; false once PATIENCE has run out */

#endif
