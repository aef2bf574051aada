#include "executor/os/zone.h"

#include <pthread.h>
#include <time.h>

#include "executor/os/cancel.h"

/* libc has a lock of its own, but a fork() may copy that one while it is held, and
 * ThreadSanitizer cannot see it. */
static pthread_mutex_t zone_lock = PTHREAD_MUTEX_INITIALIZER;

static void lock_zone(void)
{
    pthread_mutex_lock(&zone_lock);
}

static void guard_against_fork(void)
{
    pthread_atfork(lock_zone, weft__zone_leave, weft__zone_leave);
}

void weft__zone_enter(void)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, guard_against_fork);
    lock_zone();
    weft__uncancelled(tzset());
}

void weft__zone_leave(void)
{
    pthread_mutex_unlock(&zone_lock);
}

int64_t weft__zone_offset(int64_t instant)
{
    time_t time = (time_t)instant;
    struct tm local;
    return localtime_r(&time, &local) ? local.tm_gmtoff : 0;
}
