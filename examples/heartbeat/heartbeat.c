#include "heartbeat.h"

/* A one-shot timer, which runs again for as long as it resets itself. */
static int reconnect(void *arg)
{
    heartbeat *self = arg;
    int error = self->connect(self->peer);
    if (error && ++self->attempts < self->most_attempts) {
        bool capped = self->backoff > self->longest_backoff / 2;
        self->backoff = capped ? self->longest_backoff : 2 * self->backoff;
        weft_timer_reset(self->retry, self->backoff);
    }
    return error;
}

/* A periodic timer. Returning an error ends the series. */
static int beat(void *arg)
{
    heartbeat *self = arg;
    if (self->retry) {
        int outcome;
        if (weft_future_wait(self->retry, 0, &outcome) == WEFT_TIMEOUT)
            return 0; /* still reconnecting */
        weft_future_release(self->retry);
        self->retry = nullptr;
        if (outcome)
            return outcome;
    }
    if (self->ping(self->peer) == 0)
        return 0;
    self->attempts = 0;
    self->backoff = self->first_backoff;
    return weft_schedule(self->scheduler, reconnect, self, self->backoff, &self->retry);
}

int heartbeat_start(heartbeat *self)
{
    self->retry = nullptr;
    return weft_schedule_at_fixed_rate(self->scheduler, beat, self, 0, self->interval, &self->beat);
}

void heartbeat_destroy(heartbeat *self)
{
    weft_future_release(self->beat);
    weft_future_release(self->retry);
}
