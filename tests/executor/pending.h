/* Futures that the test settles by hand. */
#ifndef TESTS_EXECUTOR_PENDING_H
#define TESTS_EXECUTOR_PENDING_H

#include "support/support.h"

/* A promise with its future, and a probe that counts its release. */
typedef struct {
    weft_promise *promise;
    weft_future *future;
    probe arg;
} pending;

static inline void promise_each(pending *all, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        all[i] = (pending){};
        all[i].promise = weft_promise_new(&all[i].arg, probe_release, &all[i].future);
        assert_non_null(all[i].promise);
    }
}

/* A task. */
static inline int settle_promise(void *a_promise)
{
    weft_promise_settle(a_promise, 0);
    return 0;
}

/* Lets go of settled promises, and checks that nothing else holds them. */
static inline void release_each(pending *all, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        weft_future_release(all[i].future);
        assert_dropped(&all[i].arg);
    }
}

#endif
