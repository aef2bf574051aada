#include "executor/os/thread.h"

#include <link.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <unistd.h>

#include "executor/os/cancel.h"

enum {
    DEFAULT_STACK = 8 << 20,
    SMALLEST_STACK = 64 << 10, /* room for the library's own frames and a call of fprintf */
};

/* The program's thread-local variables, which glibc takes out of each thread's stack. */
static size_t static_tls_size;

static int add_tls(struct dl_phdr_info *module, size_t, void *)
{
    for (size_t i = 0; i < module->dlpi_phnum; i++)
        if (module->dlpi_phdr[i].p_type == PT_TLS)
            static_tls_size += module->dlpi_phdr[i].p_memsz;
    return 0;
}

/* At load, because the loader's lock may be held for good in the child of a fork(). */
[[gnu::constructor(101)]] static void measure_tls(void)
{
    dl_iterate_phdr(add_tls, nullptr);
}

static size_t workable_stack(size_t wanted)
{
    size_t page = (size_t)sysconf(_SC_PAGESIZE);
    size_t least = (size_t)sysconf(_SC_THREAD_STACK_MIN);
    size_t size = wanted ? wanted : DEFAULT_STACK;
    if (size < SMALLEST_STACK)
        size = SMALLEST_STACK;
    if (size < least)
        size = least;
    if (static_tls_size > size / 16)
        size += static_tls_size;
    return (size + page - 1) / page * page;
}

/* Every signal but those that a thread brings on itself, and the profiler's. */
static void asynchronous_signals(sigset_t *set)
{
    static const int own[] = {SIGSEGV, SIGBUS, SIGFPE, SIGILL, SIGTRAP, SIGSYS, SIGPROF};
    sigfillset(set);
    for (size_t i = 0; i < sizeof own / sizeof *own; i++)
        sigdelset(set, own[i]);
}

void weft__thread_traits_init(weft__thread_traits *traits, const weft_thread_factory *factory)
{
    memset(traits, 0, sizeof *traits);
    traits->stack_size = workable_stack(factory->stack_size);
    /* On Linux, "process 0" is the calling thread. */
    traits->nice = getpriority(PRIO_PROCESS, 0) + factory->nice;
    pthread_getschedparam(pthread_self(), &traits->policy, &traits->parameters);
    traits->timer_slack = (unsigned long)prctl(PR_GET_TIMERSLACK);

    if (factory->keep_signals)
        pthread_sigmask(SIG_BLOCK, nullptr, &traits->blocked);
    else
        asynchronous_signals(&traits->blocked);

    if (factory->cpu_count == 0)
        sched_getaffinity(0, sizeof traits->cpus, traits->cpus);
    for (size_t i = 0; i < factory->cpu_count; i++)
        CPU_SET_S((size_t)factory->cpus[i], sizeof traits->cpus, traits->cpus);
    traits->cpu_count = CPU_COUNT_S(sizeof traits->cpus, traits->cpus);
}

int weft__cpu_limit(void)
{
    cpu_set_t allowed[WEFT__CPU_SETS] = {};
    sched_getaffinity(0, sizeof allowed, allowed);
    /* musl counts only the CPUs that this thread may use, which need not be the first ones. */
    size_t limit = (size_t)WEFT__CPU_SETS * CPU_SETSIZE;
    size_t configured = (size_t)sysconf(_SC_NPROCESSORS_CONF);
    while (limit > configured && !CPU_ISSET_S(limit - 1, sizeof allowed, allowed))
        limit--;
    return (int)limit;
}

int weft__thread_start(const weft__thread_traits *traits, const weft_thread_factory *factory,
                       void *(*run)(void *), void *arg)
{
    pthread_attr_t attributes;
    int error = pthread_attr_init(&attributes);
    if (error)
        return error;
    error = pthread_attr_setstacksize(&attributes, traits->stack_size);
    if (!error) {
        /* Blocked here, so that no signal lands on the thread before it has set its own mask. */
        sigset_t blocked, before;
        asynchronous_signals(&blocked);
        pthread_sigmask(SIG_BLOCK, &blocked, &before);
        pthread_t thread;
        error = factory->create ? factory->create(&thread, &attributes, run, arg, factory->ctx)
                                : pthread_create(&thread, &attributes, run, arg);
        pthread_sigmask(SIG_SETMASK, &before, nullptr);
    }
    pthread_attr_destroy(&attributes);
    return error;
}

/* Only what differs is set, because a sandbox may kill a process for these calls: systemd's
 * SystemCallFilter=~@resources does. */
static void adopt_scheduling(const weft__thread_traits *traits)
{
    cpu_set_t cpus[WEFT__CPU_SETS] = {};
    sched_getaffinity(0, sizeof cpus, cpus);
    if (!CPU_EQUAL_S(sizeof cpus, cpus, traits->cpus))
        sched_setaffinity(0, sizeof traits->cpus, traits->cpus);

    int policy = 0;
    struct sched_param parameters = {};
    pthread_getschedparam(pthread_self(), &policy, &parameters);
    if (policy != traits->policy || parameters.sched_priority != traits->parameters.sched_priority)
        pthread_setschedparam(pthread_self(), traits->policy, &traits->parameters);

    if (getpriority(PRIO_PROCESS, 0) != traits->nice)
        setpriority(PRIO_PROCESS, 0, traits->nice);
}

void weft__thread_adopt(const weft__thread_traits *traits, const char *name)
{
    prctl(PR_SET_NAME, name);
    adopt_scheduling(traits);
    prctl(PR_SET_TIMERSLACK, traits->timer_slack);
    pthread_sigmask(SIG_SETMASK, &traits->blocked, nullptr);
}

pthread_t weft__thread_self(void)
{
    return pthread_self();
}

void weft__thread_join(pthread_t thread)
{
    weft__uncancelled(pthread_join(thread, nullptr));
}

void weft__thread_detach(pthread_t thread)
{
    pthread_detach(thread);
}
