#include "executor/os/alarm.h"

#include <errno.h>
#include <poll.h>
#include <sys/epoll.h>
#include <sys/timerfd.h>

#include "executor/os/cancel.h"
#include "executor/os/clock.h"
#include "executor/os/eventfd.h"
#include "executor/os/wall_clock.h"

/* Adds a new descriptor, or -1, to the set. Returns it, or closes it and gives -1 with errno. */
static int include(const weft__alarm *alarm, int fd)
{
    struct epoll_event readable = {.events = EPOLLIN};
    if (fd < 0 || epoll_ctl(alarm->fd, EPOLL_CTL_ADD, fd, &readable) == 0)
        return fd;
    int error = errno;
    weft__uncancelled(close(fd));
    errno = error;
    return -1;
}

int weft__alarm_open(weft__alarm *alarm)
{
    if (alarm->open)
        return 0;
    *alarm = (weft__alarm){
        .open = true, .event_fd = -1, .timer_fd = -1, .jump_fd = -1, .deadline = WEFT_FOREVER};
    alarm->fd = epoll_create1(EPOLL_CLOEXEC);
    if (alarm->fd >= 0)
        alarm->event_fd = include(alarm, weft__eventfd_open());
    if (alarm->event_fd >= 0)
        alarm->timer_fd = include(alarm, timerfd_create(CLOCK_MONOTONIC, TFD_CLOEXEC));
    if (alarm->timer_fd >= 0)
        return 0;
    int error = errno;
    weft__alarm_close(alarm);
    return error;
}

int weft__alarm_watch_jumps(weft__alarm *alarm)
{
    if (!alarm->watches_jumps)
        alarm->jump_fd = include(alarm, weft__jump_watch_open());
    alarm->watches_jumps = alarm->jump_fd >= 0;
    return alarm->watches_jumps ? 0 : errno;
}

void weft__alarm_close(weft__alarm *alarm)
{
    const int all[] = {alarm->fd, alarm->event_fd, alarm->timer_fd, alarm->jump_fd};
    for (size_t i = 0; alarm->open && i < sizeof all / sizeof all[0]; i++) {
        if (all[i] >= 0)
            weft__uncancelled(close(all[i]));
    }
    *alarm = (weft__alarm){};
}

void weft__alarm_raise(const weft__alarm *alarm)
{
    weft__eventfd_raise(alarm->event_fd);
}

void weft__alarm_lower(const weft__alarm *alarm)
{
    weft__eventfd_lower(alarm->event_fd);
}

void weft__alarm_set(weft__alarm *alarm, weft_ns deadline)
{
    if (deadline == alarm->deadline)
        return;
    struct itimerspec when = {.it_value = weft__timespec(deadline == WEFT_FOREVER ? 0 : deadline)};
    timerfd_settime(alarm->timer_fd, TFD_TIMER_ABSTIME, &when, nullptr);
    alarm->deadline = deadline;
}

bool weft__alarm_saw_jump(weft__alarm *alarm)
{
    return alarm->watches_jumps && weft__jump_watch_read(alarm->jump_fd);
}

void weft__alarm_await(const weft__alarm *alarm)
{
    struct pollfd watched = {.fd = alarm->fd, .events = POLLIN};
    weft__uncancelled(poll(&watched, 1, -1));
}
