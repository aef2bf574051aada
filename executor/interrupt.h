/* Interruption.
 *
 * A task has no interrupt flag of its own to set or clear. It is interrupted if its future says so
 * or its executor has stopped, so an interrupt can neither be missed nor reach the next task. */
#ifndef WEFT_INTERRUPT_H
#define WEFT_INTERRUPT_H

#include "executor/context.h"
#include "executor/sync/watch.h"

/* Wakes the task of a future that has just been marked as interrupted. */
void weft__announce_interrupt(const weft_future *future);

/* Wakes every task of an executor that has just been marked as stopped. */
void weft__announce_stop(const weft_executor *ex);

/* Adds the keys, two at most, that are announced when the frame's task is interrupted. */
void weft__watch_interrupts(weft__watch_set *set, const weft__frame *frame);

#endif
