/* libweft-event: libevent as the host of a loop. One persistent event watches the loop's
 * descriptor, which covers tasks from other threads and timers alike, so libevent's locks and clock
 * play no part. */
#include <weft/error.h>
#include <weft/event_loop.h>

#include <errno.h>
#include <event2/event.h>

#include "executor/os/cancel.h"
#include "executor/os/eventfd.h"
#include "executor/os/memory.h"
#include "scheduled/host.h"

typedef struct {
    weft__host host;
    struct event_base *base;
    struct event *event;
    bool has_own_thread; /* and its own base */
} event_host;

static void on_readable(evutil_socket_t, short, void *loop)
{
    if (loop) /* otherwise it is enough to have ended the wait */
        weft__loop_take_turn(loop);
}

static int attach(weft__host *host, weft_executor *loop, int fd)
{
    event_host *self = (event_host *)host;
    self->event = event_new(self->base, fd, EV_READ | EV_PERSIST, on_readable,
                            self->has_own_thread ? nullptr : loop);
    if (self->event && event_add(self->event, nullptr) == 0)
        return 0;
    return weft_set_error(WEFT_NO_RESOURCES, "libevent cannot watch the loop's descriptor");
}

static void turn(weft__host *host, bool wait)
{
    struct event_base *base = ((event_host *)host)->base;
    weft__uncancelled(event_base_loop(base, EVLOOP_ONCE | (wait ? 0 : EVLOOP_NONBLOCK)));
}

static void detach(weft__host *host)
{
    event_host *self = (event_host *)host;
    if (self->event)
        event_free(self->event);
    if (self->has_own_thread)
        weft__uncancelled(event_base_free(self->base));
    weft__free(self);
}

/* libevent ends the process if a new base cannot have its signal pipe. So first see that there are
 * descriptors for that, for its epoll set and for the timer of a precise base. */
static struct event_base *new_base(void)
{
    enum { DESCRIPTORS = 4 };
    int fds[DESCRIPTORS], opened = 0;
    while (opened < DESCRIPTORS && (fds[opened] = weft__eventfd_open()) >= 0)
        opened++;
    int error = errno;
    for (int i = 0; i < opened; i++)
        weft__eventfd_close(fds[i]);
    if (opened < DESCRIPTORS) {
        weft_set_error(WEFT_NO_RESOURCES, "no descriptor for an event base: %s", strerror(error));
        return nullptr;
    }
    struct event_base *base;
    weft__uncancelled(base = event_base_new());
    if (!base)
        weft_set_error(WEFT_NO_RESOURCES, "libevent cannot make an event base");
    return base;
}

/* With no `base` it makes one. */
static weft__host *new_host(struct event_base *base)
{
    event_host *self = weft__allocate(sizeof *self);
    if (!self) {
        weft_set_error(WEFT_NO_RESOURCES, "no memory for a loop");
        return nullptr;
    }
    *self = (event_host){{attach, turn, detach}, base ? base : new_base(), nullptr, !base};
    if (self->base)
        return &self->host;
    weft__free(self);
    return nullptr;
}

weft_executor *weft_event_attach(struct event_base *base, const weft_loop_config *config)
{
    if (!base) {
        weft_set_error(WEFT_INVALID, "base is NULL");
        return nullptr;
    }
    weft__host *host = new_host(base);
    return host ? weft__hosted_loop_new(host, config) : nullptr;
}

weft_executor *weft_event_loop_new(const weft_thread_factory *threads)
{
    weft__host *host = new_host(nullptr);
    return host ? weft__hosting_thread_new(host, threads) : nullptr;
}

struct event_base *weft_event_base(weft_executor *loop)
{
    weft__host *host = weft__host_of(loop);
    return host ? ((event_host *)host)->base : nullptr;
}
