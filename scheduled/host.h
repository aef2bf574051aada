/* What libweft-event needs of libweft: loops that another event loop, their host, drives. These
 * functions are exported for that library alone. */
#ifndef WEFT_SCHEDULED_HOST_H
#define WEFT_SCHEDULED_HOST_H

#include <weft/loop.h>

/* The start of a struct of the host's own. */
typedef struct weft__host weft__host;
struct weft__host {
    /* Starts to watch `fd` for input. Gives 0, or an error and sets the last error. */
    int (*attach)(weft__host *host, weft_executor *loop, int fd);
    /* For a loop with its own thread: handles the host's events, first waiting for one if asked. */
    void (*turn)(weft__host *host, bool wait);
    /* Stops watching, if it had started, and frees the host. */
    void (*detach)(weft__host *host);
};

#pragma GCC visibility push(default)

/* Both take the host over, even when they fail. The first makes a loop for which the host calls
 * weft__loop_take_turn; the second, one whose thread calls the host. */
weft_executor *weft__hosted_loop_new(weft__host *host, const weft_loop_config *config);
weft_executor *weft__hosting_thread_new(weft__host *host, const weft_thread_factory *threads);

/* weft_loop_run, but it stops after a fair share. The descriptor stays readable if more is due. */
void weft__loop_take_turn(weft_executor *loop);

/* NULL, with the last error set, if it has none. */
weft__host *weft__host_of(weft_executor *loop);

#pragma GCC visibility pop

#endif
