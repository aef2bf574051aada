/* Starting threads, and giving them the traits that were asked for.
 *
 * A new thread inherits its traits from whichever thread starts it, and workers are started by
 * whoever submits. So the traits are recorded when an executor is made, and each worker puts them
 * on itself. */
#ifndef WEFT_OS_THREAD_H
#define WEFT_OS_THREAD_H

#include <pthread.h>
#include <sched.h>
#include <signal.h>
#include <weft/policy.h>

/* The kernel's limit on a thread's name, without the terminator. */
enum { WEFT__THREAD_NAME_MAX = 15 };

/* Enough for the largest machine that Linux can be built for. */
enum { WEFT__CPU_SETS = 8192 / CPU_SETSIZE };

typedef struct {
    size_t stack_size;
    int nice;
    int policy;
    struct sched_param parameters;
    unsigned long timer_slack;
    sigset_t blocked;
    cpu_set_t cpus[WEFT__CPU_SETS];
    int cpu_count;
} weft__thread_traits;

/* The calling thread's traits, as changed by a factory that has been checked. */
void weft__thread_traits_init(weft__thread_traits *traits, const weft_thread_factory *factory);

/* How many CPUs the machine could have: they are numbered below this. */
int weft__cpu_limit(void);

/* Starts a joinable thread, with asynchronous signals blocked. Gives 0 or an errno value. */
int weft__thread_start(const weft__thread_traits *traits, const weft_thread_factory *factory,
                       void *(*run)(void *), void *arg);

/* Puts traits and a name on the calling thread, as far as its privileges allow. */
void weft__thread_adopt(const weft__thread_traits *traits, const char *name);

pthread_t weft__thread_self(void);
void weft__thread_join(pthread_t thread);
void weft__thread_detach(pthread_t thread);

#endif
