#include "executor/os/futex.h"

#include <errno.h>
#include <sched.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "executor/os/clock.h"

/* From futex(2). They are spelled out because musl ships no kernel headers. */
enum { WAKE = 1, WAIT_BITSET = 9, PRIVATE = 128 };

bool weft__futex_wait(_Atomic uint32_t *word, uint32_t expected, weft_ns deadline)
{
    int saved = errno;
    struct timespec until = weft__timespec(deadline);
    long result = syscall(SYS_futex, word, WAIT_BITSET | PRIVATE, expected,
                          deadline == WEFT_FOREVER ? nullptr : &until, nullptr, UINT32_MAX);
    bool timed_out = result != 0 && errno == ETIMEDOUT;
    errno = saved;
    return !timed_out;
}

void weft__futex_wake(_Atomic uint32_t *word)
{
    int saved = errno;
    syscall(SYS_futex, word, WAKE | PRIVATE, 1);
    errno = saved;
}

void weft__yield(void)
{
    sched_yield();
}
