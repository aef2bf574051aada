/* A scheduler's ties to the outside: its alarm's descriptors, and its host if it has one. */
#include "scheduled/scheduler.h"

/* A look at the host's other events costs as much as a few dozen empty tasks. */
enum { TURN_JOBS = 512 };
#define TURN_TIME WEFT_MILLISECOND

bool weft__turn_is_over(weft__turn *turn)
{
    unsigned jobs = ++turn->jobs;
    if (jobs & (jobs - 1)) /* the clock is read after 1, 2, 4... jobs */
        return false;
    if (jobs == 1)
        turn->ends_at = weft__deadline(TURN_TIME);
    else if (jobs == TURN_JOBS || weft__has_passed(turn->ends_at))
        turn->jobs = 0;
    return turn->jobs == 0;
}

int weft__check_alarm(int errno_value)
{
    if (errno_value == 0)
        return 0;
    return weft_set_error(WEFT_NO_RESOURCES, "cannot open a descriptor: %s", strerror(errno_value));
}

int weft__scheduler_connect(weft__scheduler *scheduler, weft__host *host)
{
    scheduler->host = host;
    int error = weft__check_alarm(weft__alarm_open(&scheduler->alarm));
    if (error || !host)
        return error;
    return host->attach(host, &scheduler->crew.executor, scheduler->alarm.fd);
}

void weft__unlock_and_ring(weft__scheduler *scheduler)
{
    scheduler->rung = true;
    weft__fetch_add(&scheduler->ringers, 1, relaxed);
    weft__unlock(&scheduler->lock);
    weft__alarm_raise(&scheduler->alarm);
    weft__fetch_sub(&scheduler->ringers, 1, release);
}

void weft__silence_locked(weft__scheduler *scheduler)
{
    if (!scheduler->rung && !scheduler->may_echo)
        return;
    scheduler->rung = false;
    scheduler->may_echo = weft__load(&scheduler->ringers, acquire) > 0;
    weft__unlock(&scheduler->lock);
    weft__alarm_lower(&scheduler->alarm);
    weft__lock(&scheduler->lock);
}

/* Nothing rings from now on, since the scheduler is abandoned; but a ringer may have begun. */
void weft__scheduler_disconnect(weft__scheduler *scheduler)
{
    for (unsigned round = 0; weft__load(&scheduler->ringers, acquire) > 0; round++)
        weft__back_off(round);
    weft__lock(&scheduler->lock);
    weft__host *host = scheduler->host;
    weft__alarm alarm = scheduler->alarm;
    scheduler->host = NULL;
    scheduler->alarm = (weft__alarm){0};
    weft__unlock(&scheduler->lock);
    if (host)
        host->detach(host);
    weft__alarm_close(&alarm);
}

weft__host *weft__host_of(weft_executor *loop)
{
    if (weft__check_executor(loop, "loop") != 0)
        return NULL;
    weft__host *host = weft__is_scheduler(loop) ? weft__scheduler_of(loop)->host : NULL;
    if (!host)
        weft_set_error(WEFT_UNSUPPORTED, "loop is a %s executor with no event base",
                       loop->kind->name);
    return host;
}
