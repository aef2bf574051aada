/* A scheduler's side of host.h: connecting to a host, and taking turns with it. */
#include "scheduled/scheduler.h"

/* A look at the host's other events costs as much as a few dozen empty tasks. */
enum { TURN_JOBS = 512 };
constexpr weft_ns TURN_TIME = WEFT_MILLISECOND;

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

int weft__scheduler_connect(weft__scheduler *scheduler, weft__host *host)
{
    scheduler->host = host;
    int error = weft__check_alarm(weft__alarm_open(&scheduler->alarm));
    if (error || !host)
        return error;
    return host->attach(host, &scheduler->crew.executor, scheduler->alarm.fd);
}

/* Nothing rings from now on, since the scheduler is abandoned; but a ringer may have begun. */
void weft__scheduler_disconnect(weft__scheduler *scheduler)
{
    for (unsigned round = 0; weft__load(&scheduler->ringers, acquire) > 0; round++)
        weft__back_off(round);
    weft__lock(&scheduler->lock);
    weft__host *host = scheduler->host;
    weft__alarm alarm = scheduler->alarm;
    scheduler->host = nullptr;
    scheduler->alarm = (weft__alarm){};
    weft__unlock(&scheduler->lock);
    if (host)
        host->detach(host);
    weft__alarm_close(&alarm);
}

weft__host *weft__host_of(weft_executor *loop)
{
    if (weft__check_executor(loop, "loop") != 0)
        return nullptr;
    weft__host *host = weft__is_scheduler(loop) ? weft__scheduler_of(loop)->host : nullptr;
    if (!host)
        weft_set_error(WEFT_UNSUPPORTED, "loop is a %s executor with no event base",
                       loop->kind->name);
    return host;
}
