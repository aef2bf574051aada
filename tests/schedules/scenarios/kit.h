/* What scenarios are written with. A scenario is a small program of the library's user. It has to
 * end, leave nothing behind and meet its requirements under every schedule. */
#ifndef TESTS_SCHEDULES_KIT_H
#define TESTS_SCHEDULES_KIT_H

#include <weft/compose.h>
#include <weft/forkjoin.h>
#include <weft/monitor.h>
#include <weft/pool.h>
#include <weft/scheduled.h>

#include "../machine/machine.h"

#define SCENARIO(name)                                                                             \
    static void name(void);                                                                        \
    [[gnu::constructor]] static void register_##name(void)                                         \
    {                                                                                              \
        register_scenario(#name, name);                                                            \
    }                                                                                              \
    static void name(void)

void register_scenario(const char *name, void (*run)(void));

#define require(condition)                                                                         \
    ((condition) ? (void)0                                                                         \
                 : fail("broken promise: %s, in %s, line %d", #condition, __func__, __LINE__))

constexpr weft_ns MOMENT = WEFT_MILLISECOND; /* a wait this long may end at any step */
constexpr weft_ns FAR = 1000 * WEFT_SECOND;  /* and one this long never does */

enum { OWN_ERROR = 7 };

/* ---- Probes: tasks that keep Weft to its four rules. */

typedef struct probe probe;
struct probe {
    /* For the scenario to set, before it submits: */
    int (*action)(probe *task); /* what it does and returns; may be NULL */
    void *context;
    bool may_be_dropped;
    bool keeps_its_turn; /* is never given a priority */
    weft_ns not_before;

    weft_executor *ex;
    weft_future *future;
    int refusal; /* what the submission gave */
    bool accepted, has_release, handed_back, cancelled;
    int runs, releases, outcome;
    int data; /* touched by the submitter, the task, its waiter and its release */
    event started, ended, let_go;
};

probe *new_probe(int (*action)(probe *task), void *context);
int run_probe(void *arg);
weft_task task_of(probe *task); /* with or without a release and a priority */
probe *note_submission(probe *task, int error);

/* These return the probe. The first keeps a future, and the second may. */
probe *submit(weft_executor *ex, probe *task);
probe *execute(weft_executor *ex, probe *task);

bool cancel(probe *task, bool interrupt);

/* Waits for an accepted task, unless it has no future and may be dropped. Lets go of its future. */
void finish(probe *task);

/* Each was refused and left alone, or ran or was dropped, and was released, exactly once. */
void audit_probes(void);

/* Every probe of this schedule may be dropped. */
void allow_drops(void);

/* Actions. */
int stay_until_let_go(probe *task);
int stay_until_interrupted(probe *task);

/* ---- Executors. */

/* Has a random queue, sizes up to 2 and a keep-alive that may be short. It refuses nothing. */
weft_pool_config any_pool_config(void);
weft_pool_config with_any_queue(weft_pool_config config); /* of those that hold tasks */
weft_executor *new_pool(weft_pool_config config);
weft_executor *new_forkjoin(int parallelism);
weft_executor *expiring_or_not(weft_executor *ex); /* may give its workers a short keep-alive */

/* An executor with threads, of any kind, that refuses nothing. */
weft_executor *any_executor(void);

/* Leaves an executor with no workers, or with some in any stage of going idle. */
void warm_up(weft_executor *ex);

void shut_down_somehow(weft_executor *ex); /* in order, or now */

/* Waits until every other thread has gone to sleep for long. */
void come_to_rest(void);

/* Requires, at rest, that nothing is queued or running. */
void require_drained(weft_executor *ex);

/* And that its counters match the probes that it was given, of which no caller ran any. */
void require_counted(weft_executor *ex);

/* A thread's body: executes one or two probes, and finishes them. */
void execute_some(void *ex);

/* Makes a call from a task of `ex` or from outside, and then closes `ex`. If the caller has
 * `may_be_dropped` set, the call races with an interrupt or a shutdown. */
void race_caller(weft_executor *ex, int (*call)(probe *caller));

#endif
