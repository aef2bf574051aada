/* The local time zone, which is libc's. */
#ifndef WEFT_OS_ZONE_H
#define WEFT_OS_ZONE_H

#include <stdint.h>

/* Bracket a series of look-ups. Entering notices a change of TZ or of the system's zone. */
void weft__zone_enter(void);
void weft__zone_leave(void);

/* Seconds east of UTC at an instant, given in seconds since 1970. */
int64_t weft__zone_offset(int64_t instant);

#endif
