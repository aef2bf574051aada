#include "executor/queue/segments.h"

enum {
    FIRST_SLOTS = 3,   /* segments double from here, so a short queue is a small one */
    FULL_SLOTS = 2047, /* changing segments costs each end several cache misses */
    /* For a backlog beyond what the spares can hold. Its segments will all be freed, and freeing
     * 16 KiB or more can make jemalloc purge the pages around them. */
    BACKLOG_SLOTS = 511,
    USUAL_SPARES = 2,  /* enough that a flowing queue does not call the allocator */
    BURST_SPARES = 16, /* nor one whose consumer is away for the time of a few wake-ups */
    MOST_UP_FRONT = 1 << 26,
};

/* A first segment comes from the stock: a serial executor needs one each time that it wakes up, and
 * gives it back on another thread. */
constexpr size_t FIRST_SIZE = sizeof(weft__segment) + FIRST_SLOTS * sizeof(weft__job);
static_assert(FIRST_SIZE <= WEFT__LARGEST_BLOCK, "the stock has that size");

/* How long the memory of one burst is kept for the next. */
constexpr weft_ns LULL = 2 * WEFT_MILLISECOND;

static weft__segment *new_segment(uint32_t size, weft__segment *next)
{
    weft__segment *segment = size == FIRST_SLOTS
                                 ? weft__take_block(FIRST_SIZE)
                                 : weft__allocate(sizeof *segment + size * sizeof(weft__job));
    if (segment) {
        segment->next = next;
        segment->size = (uint16_t)size;
    }
    return segment;
}

static void free_segment(weft__segment *segment)
{
    if (segment->size == FIRST_SLOTS)
        weft__give_block(segment, FIRST_SIZE);
    else
        weft__free(segment);
}

static void free_chain(weft__segment *segment)
{
    while (segment) {
        weft__segment *next = segment->next;
        free_segment(segment);
        segment = next;
    }
}

void weft__recycle_locked(weft__fifo *fifo, weft__segment *segment)
{
    size_t most = fifo->reserve ? fifo->reserve : fifo->tended ? BURST_SPARES : USUAL_SPARES;
    weft__segment *top = weft__load(&fifo->spares, acquire);
    do {
        fifo->had_burst |= top && top->depth >= USUAL_SPARES;
        if (segment->size < FULL_SLOTS || (top && top->depth >= most)) {
            free_segment(segment);
            return;
        }
        segment->next = top;
        segment->depth = top ? top->depth + 1 : 1;
    } while (!weft__compare_exchange(&fifo->spares, &top, segment, acq_rel));
}

void weft__recycle_chain_locked(weft__fifo *fifo, weft__segment *segment)
{
    while (segment) {
        weft__segment *next = segment->next;
        weft__recycle_locked(fifo, segment);
        segment = next;
    }
}

static uint32_t next_size_locked(const weft__fifo *fifo)
{
    uint64_t backlog = weft__length_locked(fifo);
    uint32_t most = backlog > (uint64_t)BURST_SPARES * FULL_SLOTS ? BACKLOG_SLOTS : FULL_SLOTS;
    uint32_t size = fifo->back.segment ? fifo->back.segment->size * 2U : FIRST_SLOTS;
    return size < most ? size : most;
}

bool weft__extend_locked(weft__fifo *fifo)
{
    weft__segment *last = fifo->back.segment;
    weft__segment *segment = weft__load(&fifo->spares, acquire);
    while (segment && !weft__compare_exchange(&fifo->spares, &segment, segment->next, acq_rel)) {
    }
    if (!segment)
        segment = new_segment(next_size_locked(fifo), nullptr);
    if (!segment)
        return false;
    weft__prefetch_slots(segment->jobs, segment->size, true);
    segment->next = nullptr;
    weft__forget_search(segment);
    if (last)
        last->next = segment;
    else
        fifo->front.segment = segment; /* no consumer looks at that while the queue is empty */
    weft__move_end(&fifo->back, segment, 0);
    return true;
}

void weft__fifo_trim_locked(weft__fifo *fifo)
{
    free_chain(fifo->front.segment);
    free_chain(weft__load(&fifo->spares, relaxed));
    weft__store(&fifo->spares, nullptr, relaxed);
    weft__move_end(&fifo->front, nullptr, 0);
    weft__move_end(&fifo->back, nullptr, 0);
    fifo->holes = 0;
}

weft_ns weft__fifo_tend(weft__fifo *fifo, weft_ns *trim_at, bool leaving)
{
    weft__lock(&fifo->front.lock);
    if (fifo->had_burst && fifo->reserve == 0)
        *trim_at = weft__deadline(LULL);
    fifo->had_burst = false;
    weft_ns next = *trim_at;
    if (leaving ? next != WEFT_FOREVER : weft__has_passed(next)) {
        next = WEFT_FOREVER; /* if there is a job, a worker will be here again after it */
        weft__lock(&fifo->back.lock);
        if (weft__fifo_seems_empty(fifo)) {
            weft__fifo_trim_locked(fifo);
            *trim_at = WEFT_FOREVER;
        }
        weft__unlock(&fifo->back.lock);
    }
    weft__unlock(&fifo->front.lock);
    return next;
}

void weft__fifo_destroy(weft__fifo *fifo)
{
    weft__fifo_trim_locked(fifo);
}

int weft__fifo_resize(weft__fifo *fifo, size_t capacity, bool up_front)
{
    if (up_front && (capacity == 0 || capacity > MOST_UP_FRONT))
        return weft_set_error(WEFT_INVALID,
                              "queue_capacity is %zu; an array queue holds from 1 to %d tasks",
                              capacity, MOST_UP_FRONT);
    /* The jobs may begin late in one segment and end early in another. */
    size_t reserve = up_front ? capacity / FULL_SLOTS + 2 : 0;
    weft__segment *added = nullptr;
    for (size_t have = fifo->reserve; have < reserve; have++) {
        weft__segment *segment = new_segment(FULL_SLOTS, added);
        if (!segment) {
            free_chain(added);
            return weft_set_error(WEFT_NO_RESOURCES, "no memory for a queue_capacity of %zu",
                                  capacity);
        }
        added = segment;
    }

    weft__fifo_lock_both(fifo);
    weft__store(&fifo->capacity, capacity, release);
    weft__disallow(&fifo->back);
    fifo->reserve = reserve;
    weft__recycle_chain_locked(fifo, weft__exchange(&fifo->spares, nullptr, acq_rel));
    weft__recycle_chain_locked(fifo, added);
    weft__fifo_unlock_both(fifo);
    return 0;
}
