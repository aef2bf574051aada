/* An alarm: one descriptor that is readable while the alarm is raised, once its deadline has
 * passed, or, if it watches for that, when the wall clock has jumped. Raising, lowering and
 * awaiting an open alarm need no lock; its owner serialises the rest. */
#ifndef WEFT_OS_ALARM_H
#define WEFT_OS_ALARM_H

#include <weft/time.h>

/* All zeros is a closed alarm. */
typedef struct {
    bool open, watches_jumps;
    int fd; /* an epoll set of the other three */
    int event_fd, timer_fd, jump_fd;
    weft_ns deadline;
} weft__alarm;

/* These two give 0 or an errno value, and do nothing a second time. */
int weft__alarm_open(weft__alarm *alarm);
int weft__alarm_watch_jumps(weft__alarm *alarm);

void weft__alarm_close(weft__alarm *alarm);

void weft__alarm_raise(const weft__alarm *alarm);
void weft__alarm_lower(const weft__alarm *alarm);

/* Replaces the deadline, which is positive. WEFT_FOREVER is none. */
void weft__alarm_set(weft__alarm *alarm, weft_ns deadline);

/* Whether the wall clock has jumped since the last call. */
bool weft__alarm_saw_jump(weft__alarm *alarm);

/* Waits until the descriptor is readable. It may return for no reason. */
void weft__alarm_await(const weft__alarm *alarm);

#endif
