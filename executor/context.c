/* Interruption and blocking.
 *
 * A task has no interrupt flag of its own to set or clear. It is interrupted if its future says so
 * or its executor has stopped, so an interrupt can neither be missed nor reach the next task. */
#include "executor/context.h"

#include <errno.h>

#include "executor/os/eventfd.h"
#include "executor/source.h"

WEFT__THREAD_LOCAL weft__context weft__self;

WEFT__AFTER_FORK(forget_context)
{
    weft__self = (weft__context){0};
}

weft__runner *weft__runner_in(const weft_executor *ex)
{
    weft__runner *runner = weft__self.runner;
    while (runner && runner->executor != ex)
        runner = runner->outer;
    return runner;
}

weft__runner *weft__server_in(const weft_executor *ex)
{
    weft__runner *runner = weft__self.runner;
    while (runner && !(runner->executor == ex && runner->serves))
        runner = runner->outer;
    return runner;
}

weft_executor *weft_current(void)
{
    return weft__self.frame ? weft__self.frame->executor : NULL;
}

/* ---- Interruption. */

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
    for (; frame; frame = frame->inherits ? frame->outer : NULL) {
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

/* Several keys, watched alike. */
typedef struct {
    weft__watch model;
    size_t count;
    weft__watch watches[4];
} watch_set;

static void watch_key(watch_set *set, const void *key)
{
    if (!key)
        return;
    weft__watch *watch = &set->watches[set->count++];
    *watch = set->model;
    watch->key = key;
    weft__watch_begin(watch);
}

static void watch_interrupts(watch_set *set, const weft__frame *frame)
{
    if (frame->inherits) {
        watch_key(set, &any_interrupt);
        return;
    }
    if (weft__future_of(&frame->job))
        watch_key(set, interrupt_key(frame->job.future));
    if (frame->executor)
        watch_key(set, weft__stop_key(frame->executor));
}

static void end_watches(watch_set *set)
{
    while (set->count > 0)
        weft__watch_end(&set->watches[--set->count]);
}

struct weft__interrupt_fd {
    int fd;
    const weft__frame *frame;
    watch_set watches;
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
        return NULL;
    }
    *interrupt = (struct weft__interrupt_fd){
        .fd = fd,
        .frame = frame,
        .watches.model = {.notify = raise_if_interrupted, .context = interrupt},
    };
    watch_interrupts(&interrupt->watches, frame);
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
    end_watches(&frame->interrupt_fd->watches);
    weft__eventfd_close(frame->interrupt_fd->fd);
    weft__free(frame->interrupt_fd);
    frame->interrupt_fd = NULL;
}

/* ---- Blocking. */

enum { UNDECIDED = 1 };

static int verdict(const weft__condition *condition)
{
    if (condition->ready(condition->context))
        return 0;
    if (condition->interruptible && weft_interrupted())
        return WEFT_INTERRUPTED;
    return weft__has_passed(condition->deadline) ? WEFT_TIMEOUT : UNDECIDED;
}

static void tell_crew(const weft__condition *condition, bool blocked)
{
    weft__worker *worker = weft__this_worker();
    const weft_executor *own = worker ? &worker->crew->executor : NULL;
    if (own && own == condition->runs_in && own->kind->worker_blocks)
        own->kind->worker_blocks(worker, blocked);
}

static int sleep_on(const weft__condition *condition)
{
    weft__bell bell = 0;
    watch_set set = {.model.bell = &bell};
    watch_key(&set, condition->key);
    watch_key(&set, condition->second_key);
    if (condition->interruptible && weft__self.frame)
        watch_interrupts(&set, weft__self.frame);

    int result;
    for (;;) {
        uint32_t seen = weft__load(&bell, seq_cst);
        result = verdict(condition);
        if (result != UNDECIDED)
            break;
        weft__bell_await(&bell, seen, condition->deadline);
    }
    end_watches(&set);
    return result;
}

int weft__await(const weft__condition *condition)
{
    int result = verdict(condition);
    if (result != UNDECIDED)
        return result;
    if (!condition->patient &&
        weft__spin(&weft__self.spinner, condition->ready, condition->context, condition->deadline))
        return 0;

    tell_crew(condition, true);
    result = sleep_on(condition);
    tell_crew(condition, false);
    return result;
}

static bool never(void *unused)
{
    (void)unused;
    return false;
}

int weft_sleep(weft_ns duration)
{
    int result = weft__await(&(weft__condition){.ready = never,
                                                .deadline = weft__deadline(duration),
                                                .interruptible = true,
                                                .patient = true});
    return result == WEFT_INTERRUPTED ? weft__refuse(result) : 0;
}
