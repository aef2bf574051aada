/* For races: several threads that submit at once, and an audit of what became of every task. */
#ifndef TESTS_SUPPORT_CROWD_H
#define TESTS_SUPPORT_CROWD_H

#include "support/fixtures.h"

enum { CROWD_THREADS = 3, RACE_ROUNDS = SANITIZED ? 8 : 24 };

typedef struct {
    int tasks_each; /* every other one has a future */
    bool cancels;   /* each thread cancels its futures, with interruption, just after submitting */
    weft_ns pause;  /* between submissions, varied up to twice this */
} crowd_plan;

typedef struct {
    int refused, ran, dropped;
    int taken;            /* of the dropped, by take_from_crowd */
    int stray_interrupts; /* seen by tasks that the crowd did not cancel */
} tally;

typedef struct crowd crowd;

crowd *crowd_start(weft_executor *ex, crowd_plan plan);
void crowd_await(crowd *self, int submissions);
bool crowd_is_done(crowd *self);
void crowd_join(crowd *self);
/* Once joined, and the executor terminated: checks the four rules for each task, and frees. */
tally crowd_audit(crowd *self);

bool take_from_crowd(const weft_task *task, void *unused); /* for weft_shutdown_now */

#endif
