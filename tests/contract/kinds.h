/* Every kind of executor, for tests of what they all promise.
 *
 *     CONTRACT(tasks_keep_their_order, kind->ordered)
 *     {
 *         weft_executor *ex = open_kind(kind);
 *         ...
 *         close_kind();
 *     }
 *
 * runs once for each kind that meets the condition. One executor is open at a time. */
#ifndef TESTS_CONTRACT_KINDS_H
#define TESTS_CONTRACT_KINDS_H

#include "support/support.h"

/* Each field is for the kinds with the matching trait. */
typedef struct {
    weft_hooks hooks;
    weft_thread_factory threads;
    weft_rejection rejection;
    size_t capacity;
} kind_options;

typedef struct executor_kind {
    const char *name;
    weft_executor *(*open)(const kind_options *options);
    int width;        /* how many tasks can run at once; if it does not queue, at least that */
    bool queues;      /* further tasks wait */
    bool ordered;     /* and run one at a time, in order */
    bool bounded;     /* takes a capacity and a rejection policy */
    bool hooks;       /* takes hooks */
    bool threads;     /* starts its own workers, from a thread factory */
    bool in_caller;   /* runs a task inside the call that submits it */
    bool driven;      /* has no thread: one of the test's drives it, and closes it */
    bool keeps_dead;  /* a cancelled task keeps its place in the queue */
    bool by_priority; /* its queue is a priority queue */
} executor_kind;

enum {
    MAX_WIDTH = 4,
    MAX_BACKLOG = 8192 /* what every kind that queues can hold by default */
};

extern const executor_kind kinds[]; /* ends with a NULL name */

weft_executor *open_kind(const executor_kind *kind);
weft_executor *open_kind_as(const executor_kind *kind, kind_options options);
#define open_kind_with(kind, ...) open_kind_as(kind, (kind_options){__VA_ARGS__})
/* Closes the executor, unless one of the next two has, and whatever was made to support it. */
void close_kind(void);
void close_kind_from_callback(void);
void detach_kind(void);

/* Like start_probe, but works on a kind that runs tasks in the caller too. Once for each open. */
weft_future *start_on_kind(probe *task);

#define CONTRACT(test, condition)                                                                  \
    static void test(const executor_kind *kind);                                                   \
    static void run_##test(void **state)                                                           \
    {                                                                                              \
        test(*state);                                                                              \
    }                                                                                              \
    [[gnu::constructor]] static void register_##test(void)                                         \
    {                                                                                              \
        for (const executor_kind *kind = kinds; kind->name; kind++) {                              \
            if (condition)                                                                         \
                test_register(kind->name, #test, run_##test, (void *)(uintptr_t)kind);             \
        }                                                                                          \
    }                                                                                              \
    static void test(const executor_kind *kind)

#endif
