/* A descriptor that is readable from when it is raised until it is lowered. */
#ifndef WEFT_OS_EVENTFD_H
#define WEFT_OS_EVENTFD_H

#include <sys/eventfd.h>
#include <unistd.h>

#include "executor/os/cancel.h"

/* Gives -1 and sets errno on failure. */
static inline int weft__eventfd_open(void)
{
    return eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
}

/* Neither blocks, and each fails only where the descriptor is already as wanted. */
static inline void weft__eventfd_raise(int fd)
{
    weft__uncancelled(eventfd_write(fd, 1));
}

static inline void weft__eventfd_lower(int fd)
{
    eventfd_t count;
    weft__uncancelled(eventfd_read(fd, &count));
}

static inline void weft__eventfd_close(int fd)
{
    weft__uncancelled(close(fd));
}

#endif
