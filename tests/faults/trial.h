/* A trial: one scenario, on one kind of executor, during one shortage.
 *
 *     SCENARIO(submitting, kind->queues)
 *     {
 *         ticket *task = submit_ticket(ex, run_ticket);
 *         ...
 *     }
 *
 * is tried with the first, second, third... request for each resource denied, once and for good,
 * until a trial ends with nothing denied. A scenario carries on past whatever is refused. Then the
 * trial requires that accepted tasks end while the shortage lasts, that the executor works once it
 * is over, that the four rules held for each ticket, and that closing gives everything back. */
#ifndef TESTS_FAULTS_TRIAL_H
#define TESTS_FAULTS_TRIAL_H

#include "faults/shortage.h"
#include "support/support.h"

/* ---- Kinds of executor. */

typedef struct {
    const char *name;
    weft_executor *(*open)(void);
    int width;    /* how many tasks it runs at once before it queues; 0 if it never queues */
    bool ordered; /* runs one at a time */
    bool bounded; /* can be given a capacity */
    bool workers; /* has threads that it replaces */
    bool timers;
    bool driven; /* by a thread of the test's */
} trial_kind;

extern const trial_kind trial_kinds[]; /* ends with a NULL name */
extern const weft_thread_factory small_threads;

weft_executor *open_subject(const trial_kind *kind); /* NULL after a refusal */
void close_subject(void);

/* ---- Checks. They work on any thread, and end the program with the trial's description. */

#define require(condition) ((condition) ? (void)0 : trial_failed(#condition, __FILE__, __LINE__))
[[noreturn]] void trial_failed(const char *what, const char *file, int line);

/* Whether a call gave 0, or a constructor an object. If not, it has to have explained a denial. */
#define granted(call) check_granted((forget_last_error(), (call)), __FILE__, __LINE__)
#define made(call) granted((call) ? 0 : WEFT_NO_RESOURCES)
void forget_last_error(void);
bool check_granted(int status, const char *file, int line);

/* ---- Tickets. Each is the arg of one task, and the record of what became of it. */

typedef struct {
    bool accepted;
    bool has_release;
    bool may_drop; /* accepted, it need not run */
    bool repeats;
    weft_future *future; /* the trial waits for it and releases it */
    void *data;
    latch runs, releases;
} ticket;

ticket *new_ticket(void);
int run_ticket(void *a_ticket);
weft_task ticket_task(ticket *self, weft_fn fn); /* with a release; `fn` calls run_ticket */
weft_stage ticket_stage(ticket *self, weft_executor *run_on);
ticket *submit_ticket(weft_executor *ex, weft_fn fn, void *data);

/* Blocks as many of the executor's threads as can be had, so that further tasks are queued. */
void hold_threads(weft_executor *ex, const trial_kind *kind, gate *at);

/* ---- Scenarios. */

typedef void scenario(weft_executor *ex, const trial_kind *kind);
void register_scenario(const char *name, scenario *play, const trial_kind *kind);

#define SCENARIO(title, condition)                                                                 \
    static scenario title;                                                                         \
    [[gnu::constructor]] static void register_##title(void)                                        \
    {                                                                                              \
        for (const trial_kind *kind = trial_kinds; kind->name; kind++) {                           \
            if (condition)                                                                         \
                register_scenario(#title, title, kind);                                            \
        }                                                                                          \
    }                                                                                              \
    static void title([[maybe_unused]] weft_executor *ex, [[maybe_unused]] const trial_kind *kind)

#endif
