#include "executor/os/wall_clock.h"

#include <errno.h>
#include <stdint.h>
#include <sys/timerfd.h>
#include <unistd.h>

#include "executor/os/cancel.h"

struct timespec weft__wall_clock(void)
{
    struct timespec now;
    clock_gettime(CLOCK_REALTIME, &now);
    return now;
}

/* A timer that never expires, but which the kernel cancels at each jump, a resume included. */
int weft__jump_watch_open(void)
{
    const struct itimerspec never = {.it_value.tv_sec = INT64_MAX};
    int fd = timerfd_create(CLOCK_REALTIME, TFD_CLOEXEC | TFD_NONBLOCK);
    if (fd >= 0)
        timerfd_settime(fd, TFD_TIMER_ABSTIME | TFD_TIMER_CANCEL_ON_SET, &never, nullptr);
    return fd;
}

bool weft__jump_watch_read(int fd)
{
    uint64_t expirations;
    ssize_t result;
    weft__uncancelled(result = read(fd, &expirations, sizeof expirations));
    return result < 0 && errno == ECANCELED;
}
