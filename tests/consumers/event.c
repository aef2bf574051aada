/* Runs a task on the application's own event_base. */
#include <event2/event.h>

#include <weft/event.h>

static int stop(void *base)
{
    return event_base_loopbreak(base);
}

int main(void)
{
    struct event_base *base = event_base_new();
    weft_executor *loop = weft_event_attach(base, nullptr);
    if (!loop || weft_execute(loop, stop, base) != 0)
        return 1;
    event_base_dispatch(base);
    bool stopped = event_base_got_break(base);
    weft_close(loop);
    event_base_free(base);
    return !stopped;
}
