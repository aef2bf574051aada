/* Tasks that record what happens to them, and short ways to drive an executor. Whatever here
 * asserts is for the main thread only. */
#ifndef TESTS_SUPPORT_FIXTURES_H
#define TESTS_SUPPORT_FIXTURES_H

#include "support/latch.h"
#include "support/test.h"

#include <weft/weft.h>

enum { TASK_ERROR = 7, OTHER_ERROR = 8 };

int idle_task(void *unused);
int failing_task(void *unused); /* returns TASK_ERROR */
int exiting_task(void *unused); /* ends its thread */

/* ---- A task for one run. The test sets the first three fields, and reads the rest. */
typedef struct {
    gate *gate;  /* passes through this first, if set */
    bool sleeps; /* then sleeps until interrupted */
    int outcome;

    latch runs, releases;
    int turn; /* greater in a probe that started later */
    pthread_t thread;
    weft_executor *current;
    bool began_interrupted, ended_interrupted;
} probe;

int probe_task(void *a_probe);
void probe_release(void *a_probe);
weft_task task_of(probe *self);
weft_stage stage_of(probe *self, weft_executor *run_on);
bool ran_here(const probe *self);

/* The first two wait for the release, so let go of the future before them. */
#define assert_ran(a_probe) check_probe(a_probe, 1, 1, __FILE__, __LINE__)
#define assert_dropped(a_probe) check_probe(a_probe, 0, 1, __FILE__, __LINE__)
#define assert_untouched(a_probe) check_probe(a_probe, 0, 0, __FILE__, __LINE__)
void check_probe(probe *self, int runs, int releases, const char *file, int line);

/* ---- Calls that must succeed. */
weft_executor *new_pool(weft_pool_config config);
#define pool_with(...) new_pool((weft_pool_config){__VA_ARGS__})
weft_future *submit(weft_executor *ex, weft_fn fn, void *arg);
weft_future *submit_probe(weft_executor *ex, probe *task);
weft_future *start_probe(weft_executor *ex, probe *task); /* and waits until it runs */
void execute_probe(weft_executor *ex, probe *task);       /* with no future */
weft_future *then(weft_future *source, weft_stage stage);
int finish(weft_future *future); /* waits for it, releases it and returns its outcome */
void occupy(weft_executor *ex, int workers, gate *at); /* holds that many more workers there */
void drain(weft_executor *ex);                         /* waits until it is idle */
void terminate(weft_executor *ex);                     /* shuts it down and waits */
weft_stats stats_of(const weft_executor *ex);
weft_limits limits_of(const weft_executor *ex);
void resize(weft_executor *ex, int core_size, int max_size);
void set_capacity(weft_executor *ex, size_t capacity);

/* Submits a probe that may be refused, and checks that a refusal leaves no future. */
int offer_probe(weft_executor *ex, probe *task);

/* ---- Every counter at once: assert_counts(ex, .completed = 2) says that the others are 0. */
typedef struct {
    int queued, active, completed, dropped, failed, rejected;
} counts;

#define assert_counts(ex, ...) check_counts(ex, (counts){__VA_ARGS__}, __FILE__, __LINE__)
void check_counts(const weft_executor *ex, counts expected, const char *file, int line);

/* ---- Bad arguments: the call gives WEFT_INVALID, or NULL, with each word in its message. */
#define assert_invalid(call, ...)                                                                  \
    check_invalid((displace_last_error(), (call)), (const char *[]){__VA_ARGS__, nullptr},         \
                  __FILE__, __LINE__)
#define assert_not_made(call, ...) assert_invalid((call) ? 0 : WEFT_INVALID, __VA_ARGS__)
void displace_last_error(void);
void check_invalid(int status, const char *const *words, const char *file, int line);

/* ---- Hooks that count their calls. */
typedef struct {
    int veto; /* what before_execute returns */
    latch before, after, shutdowns, terminations, failures;
    atomic_int last_outcome, last_failure;
} hook_log;

weft_hooks hooks_of(hook_log *log);

/* ---- A thread of the test's own. */
typedef struct {
    weft_fn fn;
    void *arg;
    pthread_t thread;
    latch done;
    int result;
} helper;

void helper_start(helper *self, weft_fn fn, void *arg);
int helper_join(helper *self); /* what fn returned */

/* A weft_submit_task, packed for a helper or a task to make. */
typedef struct {
    weft_executor *ex;
    weft_task task;
    weft_future *future;
} submission;

int submitting_task(void *a_submission); /* returns what the call did */
int waiting_task(void *a_future);        /* waits without limit: the wait's error or the outcome */

/* ---- A custom queue. The test sets the first two fields. */
typedef struct {
    size_t capacity; /* 0: as many as fit */
    bool newest_first;

    size_t head, tail;
    latch pushes, pops;
    weft_job *jobs[1 << 14];
} job_ring;

weft_custom_queue queue_of(job_ring *ring);

#endif
