/* A FIFO queue's memory, and its ends' way through it. Only fifo.c needs this. */
#ifndef WEFT_QUEUE_SEGMENTS_H
#define WEFT_QUEUE_SEGMENTS_H

#include "executor/queue/fifo.h"

static inline void weft__move_end(weft__fifo_end *end, weft__segment *segment, uint32_t index)
{
    end->segment = segment;
    end->index = end->limit = (uint16_t)index;
}

static inline void weft__forget_search(weft__segment *segment)
{
    segment->searched = 0;
    segment->search_from = nullptr;
}

/* The end has a segment. */
static inline uint32_t weft__slots_left(const weft__fifo_end *end)
{
    return (uint32_t)(end->segment->size - end->index);
}

/* Lets the end use its next `count` slots with no more ado, as far as its segment has them. */
static inline void weft__allow(weft__fifo_end *end, uint64_t count)
{
    end->limit =
        (uint16_t)(end->index + (count < weft__slots_left(end) ? count : weft__slots_left(end)));
}

/* Sends the end's next user the slow way. It reads no segment, so the queue may be empty. */
static inline void weft__disallow(weft__fifo_end *end)
{
    end->limit = end->index;
}

/* With the back locked: the most jobs that there can be, which is exact if the front is too. */
static inline uint64_t weft__length_locked(const weft__fifo *fifo)
{
    return weft__fifo_total(&fifo->pushed) - weft__fifo_total(&fifo->removed);
}

/* With the back locked: moves it on to a new segment. False if there is no memory. */
bool weft__extend_locked(weft__fifo *fifo);

/* With the front locked: these keep a used segment, or a chain of them, as spares or free them. */
void weft__recycle_locked(weft__fifo *fifo, weft__segment *segment);
void weft__recycle_chain_locked(weft__fifo *fifo, weft__segment *segment);

#endif
