/* The serial executor: a FIFO queue, and a turn. The turn is a chore on the target that runs some
 * of the backlog, and then goes to the back of the target's queue if there is more.
 *
 * Whenever there is a backlog, a turn is posted or a thread is running the backlog. The submitter
 * that ends an idle spell posts the turn. That can fail, so until it is known not to have, others
 * wait rather than queue behind a turn that may never come. A posted turn has a reference. */
#ifndef WEFT_SERIAL_SERIAL_H
#define WEFT_SERIAL_SERIAL_H

#include "executor/queue/fifo.h"
#include "executor/source.h"

/* To save memory, all else about it lies in the padding between its queue's two ends. */
typedef union {
    weft__fifo fifo;
    struct {
        char front[offsetof(weft__fifo, gap)];
        weft__dependent dependent;
        /* Under the queue's back lock, though `posting` is also read and ended without it: */
        _Atomic uint32_t posting; /* odd while a submitter is posting the turn */
        bool posted;              /* a turn is on its way to the target, or queued there */
        bool running;             /* some thread is running the backlog */
    };
} weft__serial;

static_assert(offsetof(weft__serial, running) < offsetof(weft__fifo, capacity), "it fits");
static_assert(sizeof(weft__serial) <= 224, "256 bytes each, with the allocator's share");

static inline weft_executor *weft__serial_executor(weft__serial *serial)
{
    return &serial->dependent.executor;
}

WEFT__HIDDEN extern const weft__chore weft__turn_chore;

/* Runs tasks until none is left or a turn has been posted for the rest. The caller has set
 * `running`, and hands over a reference. A thread that is only lent stops once `done`; any other
 * gives NULL for that. */
void weft__run_backlog(weft__serial *serial, bool (*done)(void *context), void *context);

#endif
