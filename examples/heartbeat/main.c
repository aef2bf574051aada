/* Runs a heartbeat for two seconds against a pretend peer, which is down for part of that time. */
#include <errno.h>
#include <stdio.h>

#include "heartbeat.h"

typedef struct {
    weft_ns start, down_from, down_until;
} flaky_peer;

static int call(const flaky_peer *peer, const char *what)
{
    weft_ns age = weft_now(nullptr) - peer->start;
    bool down = age >= peer->down_from && age < peer->down_until;
    printf("%7.1f ms  %-7s  %s\n", (double)age / WEFT_MILLISECOND, what, down ? "failed" : "ok");
    return down ? ECONNREFUSED : 0;
}

static int ping_peer(void *peer)
{
    return call(peer, "ping");
}

static int connect_peer(void *peer)
{
    return call(peer, "connect");
}

int main(void)
{
    flaky_peer peer = {weft_now(nullptr), 500 * WEFT_MILLISECOND, 1100 * WEFT_MILLISECOND};
    heartbeat pulse = {
        .scheduler = weft_executors_scheduled(1, nullptr),
        .ping = ping_peer,
        .connect = connect_peer,
        .peer = &peer,
        .interval = 200 * WEFT_MILLISECOND,
        .first_backoff = 25 * WEFT_MILLISECOND,
        .longest_backoff = WEFT_SECOND,
        .most_attempts = 8,
    };
    if (!pulse.scheduler || heartbeat_start(&pulse) != 0) {
        fprintf(stderr, "heartbeat: %s\n", weft_last_error());
        weft_close(pulse.scheduler);
        return 1;
    }

    bool alive = weft_future_wait(pulse.beat, 2 * WEFT_SECOND, nullptr) == WEFT_TIMEOUT;
    weft_close(pulse.scheduler);
    heartbeat_destroy(&pulse);
    return alive ? 0 : 1;
}
