/* The wall clock, which may be set, and which runs on while the machine is suspended. */
#ifndef WEFT_OS_WALL_CLOCK_H
#define WEFT_OS_WALL_CLOCK_H

#include <time.h>

struct timespec weft__wall_clock(void);

/* A descriptor that becomes readable when the wall clock jumps against the monotonic one. Gives -1
 * and sets errno on failure. */
int weft__jump_watch_open(void);

/* Whether it has jumped since the last call. Never blocks. */
bool weft__jump_watch_read(int fd);

#endif
