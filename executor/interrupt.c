#include "executor/interrupt.h"

#include <errno.h>

#include "executor/os/eventfd.h"
#include "executor/source.h"

/* For frames that inherit from any number of outer ones. It goes up after every interrupt, and is
 * then announced. Whoever reads the new value (seq_cst on both sides) sees that interrupt. */
static _Atomic uint64_t epoch = 1;

/* An epoch that stands for good, since an interrupt is never taken back. */
constexpr uint64_t INHERITED = UINT64_MAX;

static void begin_epoch(void)
{
    weft__fetch_add(&epoch, 1, seq_cst);
    weft__announce(&epoch);
}

static const void *interrupt_key(const weft_future *future)
{
    return &future->outcome;
}

void weft__announce_interrupt(const weft_future *future)
{
    weft__announce(interrupt_key(future));
    begin_epoch();
}

void weft__announce_stop(const weft_executor *ex)
{
    weft__announce(weft__stop_key(ex));
    begin_epoch();
}

static bool is_marked(const weft__frame *frame)
{
    const weft_future *future = weft__future_of(&frame->job);
    return (future && (weft__word_of(future) & WEFT__INTERRUPTED)) ||
           (frame->executor && (weft__flags_of(frame->executor) & WEFT__STOPPED));
}

static weft__frame *parent_of(const weft__frame *frame)
{
    return frame->inherits ? frame->outer : nullptr;
}

/* Each frame on the way keeps the answer, or a recursion would take quadratic time to ask. */
static bool has_inherited(weft__frame *frame)
{
    uint64_t now = weft__load(&epoch, seq_cst);
    weft__frame *end = frame;
    while (parent_of(end) && end->checked < now && !is_marked(end->outer))
        end = end->outer;
    bool has = parent_of(end) && end->checked != now;
    for (; frame != end->outer; frame = frame->outer)
        frame->checked = has ? INHERITED : now;
    return has;
}

bool weft_interrupted(void)
{
    weft__frame *frame = weft__self.frame;
    return frame && (is_marked(frame) || (frame->inherits && has_inherited(frame)));
}

void weft__watch_interrupts(weft__watch_set *set, const weft__frame *frame)
{
    if (frame->inherits) {
        weft__watch_also(set, &epoch);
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

/* This runs on the interrupter's thread, so it leaves the frames' own answers alone. */
static void raise_if_interrupted(void *context)
{
    struct weft__interrupt_fd *interrupt = context;
    const weft__frame *frame = interrupt->frame;
    while (frame && !is_marked(frame))
        frame = parent_of(frame);
    if (frame)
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
