/* What stands behind executor/os/: futexes, the clock, threads and descriptors. */
#include <errno.h>
#include <setjmp.h>
#include <string.h>
#include <weft/pool.h>

#include "executor/os/alarm.h"
#include "executor/os/clock.h"
#include "executor/os/eventfd.h"
#include "executor/os/futex.h"
#include "executor/os/identity.h"
#include "executor/os/placement.h"
#include "executor/os/thread.h"
#include "internal.h"

enum { MOST_DESCRIPTORS = 16 };

typedef struct {
    bool open, raised;
    weft_ns deadline; /* from when it is readable anyway */
} descriptor;

static struct {
    int cpus;
    int spurious_wakeups, failed_starts; /* that may still happen */
    __pthread_unwind_buf_t *cleanups[MOST_THREADS];
    descriptor descriptors[MOST_DESCRIPTORS]; /* none is used twice */
    int descriptor_count;
} system_state;

void reset_system(void)
{
    memset(&system_state, 0, sizeof system_state);
    system_state.cpus = 1 + pick(4);
    system_state.spurious_wakeups = pick(4) ? 0 : 3;
}

/* ---- Futexes and time. */

STAND_IN(bool, weft__futex_wait)(_Atomic uint32_t *word, uint32_t expected, weft_ns deadline)
{
    if (load_newest(word, SITE) != expected)
        return true;
    if (spend_fault(&system_state.spurious_wakeups)) {
        trace(SITE, "wakes for no reason");
        return true;
    }
    trace(SITE, "sleeps on %p%s", (void *)word, deadline == WEFT_FOREVER ? "" : " for a time");
    return sleep_on((void *)word, deadline);
}

STAND_IN(void, weft__futex_wake)(_Atomic uint32_t *word)
{
    step(SITE);
    trace(SITE, "wakes  %p", (void *)word);
    wake((void *)word, 1);
}

STAND_IN(void, weft__yield)(void)
{
    step(SITE);
    give_way();
}

STAND_IN(int, clock_gettime)(clockid_t, struct timespec *time)
{
    step(SITE);
    *time = weft__timespec(read_clock());
    trace(SITE, "clock  %lld us", (long long)(virtual_now() / WEFT_MICROSECOND));
    return 0;
}

/* ---- Threads. */

void fail_thread_starts(int most)
{
    system_state.failed_starts = most;
}

STAND_IN(int, weft__thread_start)
(const weft__thread_traits *, const weft_thread_factory *, void *(*run)(void *), void *arg)
{
    step(SITE);
    if (!spend_fault(&system_state.failed_starts) && start_thread(run, arg) >= 0)
        return 0;
    trace(SITE, "gets no thread");
    return EAGAIN;
}

int spawn(void (*run)(void *arg), void *arg)
{
    int id = start_thread((void *(*)(void *))(void (*)(void))run, arg);
    if (id < 0)
        fail("the scenario uses too many threads");
    return id;
}

STAND_IN(pthread_t, weft__thread_self)(void)
{
    return (pthread_t)self;
}

STAND_IN(int, weft__thread_id)(void)
{
    return self + 1;
}

STAND_IN(void, weft__thread_join)(pthread_t thread)
{
    step(SITE);
    join((int)thread);
}

STAND_IN(void, weft__thread_detach)(pthread_t thread)
{
    detach((int)thread);
}

/* A simulated thread's stack is not its real thread's. */
STAND_IN(int, pthread_getattr_np)(pthread_t, pthread_attr_t *)
{
    return ENOSYS;
}

STAND_IN(void, weft__thread_traits_init)
(weft__thread_traits *, const weft_thread_factory *) {}

STAND_IN(void, weft__thread_adopt)(const weft__thread_traits *, const char *) {}

STAND_IN(int, weft_cpu_count)(void)
{
    return system_state.cpus;
}

STAND_IN(int, sched_getcpu)(void)
{
    return self % system_state.cpus;
}

STAND_IN(void, weft__leave_cpu)(int, int) {}

/* ---- pthread_cleanup_push and pthread_exit, as glibc's macros spell them. */

STAND_IN(void, __pthread_register_cancel)(__pthread_unwind_buf_t *cleanup)
{
    cleanup->__pad[0] = system_state.cleanups[self];
    system_state.cleanups[self] = cleanup;
}

STAND_IN(void, __pthread_unregister_cancel)(__pthread_unwind_buf_t *cleanup)
{
    system_state.cleanups[self] = cleanup->__pad[0];
}

void exit_thread(void)
{
    __pthread_unwind_buf_t *cleanup = system_state.cleanups[self];
    if (!cleanup)
        end_thread();
    system_state.cleanups[self] = cleanup->__pad[0];
    _longjmp((struct __jmp_buf_tag *)(void *)cleanup, 1);
}

STAND_IN(void, __pthread_unwind_next)(__pthread_unwind_buf_t *)
{
    exit_thread();
}

/* ---- Descriptors. */

static int open_descriptor(void)
{
    if (system_state.descriptor_count == MOST_DESCRIPTORS)
        fail("the scenario uses too many descriptors");
    system_state.descriptors[system_state.descriptor_count] =
        (descriptor){.open = true, .deadline = WEFT_FOREVER};
    return system_state.descriptor_count++;
}

static descriptor *use(int fd, const char *verb, const void *site)
{
    step(site);
    trace(site, "%s descriptor %d", verb, fd);
    if (fd < 0 || fd >= MOST_DESCRIPTORS || !system_state.descriptors[fd].open)
        fail("thread %d %s descriptor %d, which is not open @%p", self, verb, fd, site);
    return &system_state.descriptors[fd];
}

void check_descriptors_are_closed(void)
{
    for (int fd = 0; fd < system_state.descriptor_count; fd++)
        if (system_state.descriptors[fd].open)
            fail("leak: descriptor %d", fd);
}

void await_readable(int fd)
{
    descriptor *it = use(fd, "polls", SITE);
    while (!it->raised && it->deadline > virtual_now())
        sleep_on(it, it->deadline);
}

STAND_IN(int, eventfd)(unsigned, int)
{
    return open_descriptor();
}

STAND_IN(int, eventfd_write)(int fd, eventfd_t count)
{
    descriptor *it = use(fd, "raises", SITE);
    it->raised |= count > 0;
    wake(it, MOST_THREADS);
    return 0;
}

STAND_IN(int, eventfd_read)(int fd, eventfd_t *count)
{
    descriptor *it = use(fd, "lowers", SITE);
    *count = it->raised;
    it->raised = false;
    return *count ? 0 : -1;
}

STAND_IN(int, close)(int fd)
{
    use(fd, "closes", SITE)->open = false;
    return 0;
}

STAND_IN(int, weft__alarm_open)(weft__alarm *alarm)
{
    if (!alarm->open)
        *alarm = (weft__alarm){.open = true, .fd = open_descriptor(), .deadline = WEFT_FOREVER};
    alarm->event_fd = alarm->fd;
    return 0;
}

STAND_IN(void, weft__alarm_close)(weft__alarm *alarm)
{
    if (alarm->open)
        use(alarm->fd, "closes", SITE)->open = false;
    *alarm = (weft__alarm){};
}

STAND_IN(void, weft__alarm_set)(weft__alarm *alarm, weft_ns deadline)
{
    descriptor *it = use(alarm->fd, "sets", SITE);
    it->deadline = alarm->deadline = deadline;
    wake(it, MOST_THREADS);
}

STAND_IN(int, weft__alarm_watch_jumps)(weft__alarm *)
{
    return 0; /* the wall clock never jumps */
}

STAND_IN(void, weft__alarm_await)(const weft__alarm *alarm)
{
    await_readable(alarm->fd);
}
