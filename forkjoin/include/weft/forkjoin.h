/** @file
 * The work-stealing pool, joins and scopes.
 *
 * While it waits in a join, a scope or a parallel call, the caller runs the unstarted parts of that
 * work and nothing else, whether or not it is a worker. So the call finishes even if no worker is
 * free, and you may hold a lock across it. Parts run in any order and on any thread, so one must
 * never wait for another. A running task may go on forking after weft_shutdown().
 */
#ifndef WEFT_FORKJOIN_H
#define WEFT_FORKJOIN_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include <weft/executor.h>
#include <weft/policy.h>

#ifdef __cplusplus
extern "C" {
#endif
#pragma GCC visibility push(default)

/** The settings of a fork-join pool. A field left at zero selects the default. */
typedef struct {
    /** Names the pool in dumps, metrics and traces. */
    const char *name;
    /** How many workers run at once, up to 32767; weft_limits::core_size.
     * Default: weft_cpu_count(). */
    int parallelism;
    /** The most extra threads that may stand in for blocked workers. Default: 256. */
    int max_spares;
    /** A worker takes the tasks that it submitted oldest first, rather than newest first. */
    bool fifo;
    /** The most tasks from outside the pool that may wait. Default: unbounded. */
    size_t queue_capacity;
    /** How workers are made. */
    weft_thread_factory threads;
    /** What happens at `queue_capacity`. */
    weft_rejection rejection;
    /** Like the counters, hooks see submitted tasks but not joins or forks. */
    weft_hooks hooks;
} weft_forkjoin_config;

/** Makes a fork-join pool. `config` is copied, and NULL selects every default.
 * @return The pool, for you to weft_close(); or NULL with WEFT_INVALID or WEFT_NO_RESOURCES. */
weft_executor *weft_forkjoin_new(const weft_forkjoin_config *config);

/** Returns the process's shared fork-join pool, which is made on first use and again after fork().
 * Shutting it down or closing it has no effect. Since callers take part in their own joins, it has
 * one worker fewer than weft_cpu_count(), and at least one.
 * @return The pool, or NULL with WEFT_NO_RESOURCES. */
weft_executor *weft_common_pool(void);

/** @cond */
/* What the two inline calls read. Not for users. */
typedef struct {
    weft_fn skipped; /* a join whose `b` is this function makes two plain calls */
    bool enough;     /* enough of this thread's work is on offer */
} weft__fork_hints;
#ifdef __GLIBC__ /* elsewhere this model would keep the library from being loaded by dlopen */
__attribute__((tls_model("initial-exec")))
#endif
extern __thread weft__fork_hints *weft__hints;
int weft__join_offering(weft_fn a, void *a_arg, weft_fn b, void *b_arg);

/* A relaxed load. gcc takes its own for a call that may change any memory, and so would reload the
 * caller's variables at every join. */
#if defined(__clang__) || defined(__SANITIZE_THREAD__)
#define WEFT__HINT(field) __atomic_load_n(&weft__hints->field, __ATOMIC_RELAXED)
#else
#define WEFT__HINT(field) (((const volatile weft__fork_hints *)weft__hints)->field)
#endif

/* A note from weft_should_fork() to a weft_join() that follows it, passed at compile time. The
 * condition is true of any pointer, but the compiler does not know that until the first tells it,
 * and the second asks whether it knows. Such a join is never skipped, so it is compiled as one
 * call. That keeps the recursion around it small enough to be inlined into itself, as a plain one
 * is. */
#define WEFT__JUST_ASKED ((uintptr_t)weft__hints > 256)

/* Plain __builtin_expect means 90%, too little for gcc to keep the serial path straight. */
#if __GNUC__ >= 9
#define WEFT__NEARLY_ALWAYS(condition) __builtin_expect_with_probability(condition, 1, 0.999)
#else
#define WEFT__NEARLY_ALWAYS(condition) __builtin_expect(condition, 1)
#endif
/** @endcond */

/** Runs `a(a_arg)` and `b(b_arg)`, in parallel if a worker is free, and returns when both have.
 * Both run even if one fails. It uses the caller's fork-join pool, or else the common pool. The
 * join itself cannot fail, and on a worker it allocates nothing.
 *
 * A recursion needs no cut-off: once its joins have proved tiny and other workers have enough to
 * take, a join costs one comparison more than the two calls. Declare a function that does little
 * else `static inline`, so that gcc inlines it into itself at -O2 as well as at -O3.
 *
 * @return The outcome of `a` if that is not 0, else the outcome of `b`; or WEFT_INVALID, with
 * nothing run, if either is NULL. */
inline __attribute__((always_inline)) int weft_join(weft_fn a, void *a_arg, weft_fn b, void *b_arg)
{
    if (__builtin_constant_p(WEFT__JUST_ASKED) ||
        __builtin_expect(!a || !b || WEFT__HINT(skipped) != b, 0))
        return weft__join_offering(a, a_arg, b, b_arg);
    int a_outcome = a(a_arg);
    int b_outcome = b(b_arg);
    return a_outcome != 0 ? a_outcome : b_outcome;
}

/** Tells a recursion whether to split. False means that this thread has several parts on offer
 * which no worker has taken yet, so plain calls will do. */
inline __attribute__((always_inline)) bool weft_should_fork(void)
{
    if (WEFT__NEARLY_ALWAYS(WEFT__HINT(enough)))
        return false;
    if (!WEFT__JUST_ASKED)
        __builtin_unreachable();
    return true;
}

/** A group of any number of child tasks, usually kept on the stack of the thread that joins it.
 * A failure, a refusal or weft_scope_cancel() drops the children that have not started. */
typedef struct {
    void *opaque[16]; /**< Private. */
} weft_scope;

/** Opens a scope, which has to be ended with weft_scope_join(). One that is opened in a part of a
 * join, scope or parallel call must be ended before that part returns.
 *
 * `ex` is any executor that is not ordered, or NULL for the pool that weft_join() would use. On an
 * ordered executor nothing runs and the join gives WEFT_UNSUPPORTED. Likewise it gives
 * WEFT_SHUTDOWN if the scope is begun from outside an executor that has shut down. */
void weft_scope_begin(weft_scope *scope, weft_executor *ex);

/** Adds the child `fn(arg)`. Children may add more children to the same scope. With no memory to
 * note it in, the child runs here and now. It is refused if `fn` is NULL, or if the executor has
 * shut down and the caller is neither one of its tasks nor a child. */
void weft_scope_fork(weft_scope *scope, weft_fn fn, void *arg);

/** Adds a child. Unlike a submission this always takes the task: its `release` has run by the time
 * that weft_scope_join() returns, whether or not the child did. */
void weft_scope_fork_task(weft_scope *scope, const weft_task *task);

/** Drops the children that have not started, without waiting for those that have. */
void weft_scope_cancel(weft_scope *scope);

/** Tells a running child that the scope has been cancelled or has failed, so it may stop early. */
bool weft_scope_cancelled(const weft_scope *scope);

/** Waits until every child has run or been dropped, and ends the scope.
 * @return 0, the first failure or refusal, or WEFT_CANCELLED. */
int weft_scope_join(weft_scope *scope);

/** Announces that this fork-join worker is about to block, so that a spare can take its place
 * until weft_blocking_end(). At `max_spares` it simply blocks. Pairs may nest, and only the
 * outermost counts. Does nothing on other threads. */
void weft_blocking_begin(void);

/** Ends what weft_blocking_begin() began. */
void weft_blocking_end(void);

#pragma GCC visibility pop
#ifdef __cplusplus
}
#endif
#endif
