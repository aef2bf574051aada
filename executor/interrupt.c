#include "executor/interrupt.h"

#include <errno.h>

#include "executor/os/eventfd.h"
#include "executor/source.h"

/* Announced for every interrupt, for frames that inherit from any number of outer ones. */
static const char any_interrupt;

static const void *interrupt_key(const weft_future *future)
{
    return &future->outcome;
}

void weft__announce_interrupt(const weft_future *future)
{
    weft__announce(interrupt_key(future));
    weft__announce(&any_interrupt);
}

void weft__announce_stop(const weft_executor *ex)
{
    weft__announce(weft__stop_key(ex));
    weft__announce(&any_interrupt);
}

static bool is_interrupted(const weft__frame *frame)
{
    for (; frame; frame = frame->inherits ? frame->outer : nullptr) {
        const weft_future *future = weft__future_of(&frame->job);
        if (future && (weft__word_of(future) & WEFT__INTERRUPTED))
            return true;
        if (frame->executor && (weft__flags_of(frame->executor) & WEFT__STOPPED))
            return true;
    }
    return false;
}

bool weft_interrupted(void)
{
    return is_interrupted(weft__self.frame);
}

void weft__watch_interrupts(weft__watch_set *set, const weft__frame *frame)
{
    if (frame->inherits) {
        weft__watch_also(set, &any_interrupt);
        return;
    }
    if (weft__future_of(&frame->job))
        weft__watch_also(set, interrupt_key(frame->job.future));
    if (frame->executor)
        weft__watch_also(set, weft__stop_key(frame->executor));
}

/* ---- The descriptor. */

struct weft__interrupt_fd {
    int fd;
    const weft__frame *frame;
    weft__watch_set watches;
};

static void raise_if_interrupted(void *context)
{
    struct weft__interrupt_fd *interrupt = context;
    if (is_interrupted(interrupt->frame))
        weft__eventfd_raise(interrupt->fd);
}

static struct weft__interrupt_fd *open_interrupt_fd(const weft__frame *frame)
{
    struct weft__interrupt_fd *interrupt = weft__allocate(sizeof *interrupt);
    int fd = interrupt ? weft__eventfd_open() : -1;
    if (fd < 0) {
        weft_set_error(WEFT_NO_RESOURCES, "no interrupt descriptor: %s", strerror(errno));
        weft__free(interrupt);
        return nullptr;
    }
    *interrupt = (struct weft__interrupt_fd){
        .fd = fd,
        .frame = frame,
        .watches.model = {.notify = raise_if_interrupted, .context = interrupt},
    };
    weft__watch_interrupts(&interrupt->watches, frame);
    raise_if_interrupted(interrupt);
    return interrupt;
}

int weft_interrupt_fd(void)
{
    weft__frame *frame = weft__self.frame;
    if (!frame) {
        weft_set_error(WEFT_INVALID, "weft_interrupt_fd was called outside a task");
        return -1;
    }
    if (!frame->interrupt_fd)
        frame->interrupt_fd = open_interrupt_fd(frame);
    return frame->interrupt_fd ? frame->interrupt_fd->fd : -1;
}

void weft__interrupt_fd_close(weft__frame *frame)
{
    weft__watch_no_more(&frame->interrupt_fd->watches);
    weft__eventfd_close(frame->interrupt_fd->fd);
    weft__free(frame->interrupt_fd);
    frame->interrupt_fd = nullptr;
}
