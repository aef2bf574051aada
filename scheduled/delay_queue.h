/* The delay queue: entries that leave in order of deadline, and of rank where deadlines tie.
 *
 * Far entries wait, unsorted, in the slots of a hierarchical wheel, where adding, removing and
 * postponing take constant time. Only those about to fall due are sorted, in a pairing heap.
 *
 * Each level of the wheel has 64 slots, and a slot is 32 times as wide as one on the level below.
 * So a level spans two slots of the level above, and a slot can be moved down at any time during
 * the slot before it: early, and a batch at a time, however crowded it is.
 *
 * Invariants:
 *  - a slot's `earliest` lies within the slot, and no entry in the slot has an earlier deadline;
 *  - cursor <= the queue's `earliest` <= every occupied slot's `earliest`;
 *  - on each level, every occupied slot is fewer than 64 slots ahead of the cursor.
 *
 * The queue allocates nothing, reads no clock and takes no lock. Times are not negative. */
#ifndef WEFT_SCHEDULED_DELAY_QUEUE_H
#define WEFT_SCHEDULED_DELAY_QUEUE_H

#include <stddef.h>
#include <stdint.h>

#include <weft/time.h>

enum {
    /* Enough for any 63-bit deadline. */
    WEFT__WHEEL_LEVELS = 10,
    WEFT__WHEEL_SLOTS = 64,
    /* A slot is several lists, so that walking it waits for that many cache misses at once. */
    WEFT__WHEEL_LANES = 8,
    /* The most entries that one pop moves down the wheel: a few microseconds of work. */
    WEFT__WHEEL_BATCH = 128,
};

/* An entry's `place` is the number of its slot, or one of these. */
enum {
    WEFT__DELAY_IN_HEAP = WEFT__WHEEL_LEVELS * WEFT__WHEEL_SLOTS,
    WEFT__DELAY_NOWHERE,
};

typedef struct weft__delay weft__delay;
struct weft__delay {
    weft__delay *next;  /* in its lane, or among its siblings in the heap */
    weft__delay **link; /* the pointer that points here */
    weft__delay *child; /* in the heap */
    weft_ns deadline;
    uint32_t rank; /* compared modulo 2^32 */
    uint16_t place;
    uint16_t flags; /* the owner's, in what would be padding */
};

typedef struct {
    weft_ns earliest;
    size_t count;
    weft__delay *lanes[WEFT__WHEEL_LANES];
} weft__wheel_slot;

/* All zeros is an empty queue. */
typedef struct {
    weft__delay *heap;
    weft__delay *newest; /* the last to enter the heap, while it is there */
    weft_ns cursor;
    weft_ns earliest;  /* nothing in the wheel is due before this */
    weft_ns attention; /* nothing in the wheel needs moving before this */
    uint64_t occupied[WEFT__WHEEL_LEVELS];
    weft__wheel_slot slots[WEFT__WHEEL_LEVELS * WEFT__WHEEL_SLOTS];
} weft__delay_queue;

/* Adds an entry whose deadline and rank are set. */
void weft__delay_queue_add(weft__delay_queue *queue, weft__delay *entry, weft_ns now);

void weft__delay_queue_remove(weft__delay_queue *queue, weft__delay *entry);

/* Gives a queued entry a new deadline and rank. */
void weft__delay_queue_move(weft__delay_queue *queue, weft__delay *entry, weft_ns deadline,
                            uint32_t rank, weft_ns now);

/* Returns the first entry, still queued, if it is due. Its work is bounded, so NULL means that
 * nothing is due only once weft__delay_queue_next() is later than `now`. */
weft__delay *weft__delay_queue_due(weft__delay_queue *queue, weft_ns now);

/* Removes the entries that `wanted` picks, and returns them as a list through `next`. */
weft__delay *weft__delay_queue_extract(weft__delay_queue *queue,
                                       bool (*wanted)(weft__delay *entry, void *context),
                                       void *context);

/* When to call weft__delay_queue_due() again. No entry is due before then. */
static inline weft_ns weft__delay_queue_next(const weft__delay_queue *queue)
{
    if (queue->heap && queue->heap->deadline < queue->attention)
        return queue->heap->deadline;
    return queue->attention;
}

/* Whether that call may find an entry, rather than only move some down ahead of time. */
static inline bool weft__delay_queue_may_be_due(const weft__delay_queue *queue, weft_ns now)
{
    return queue->earliest <= now || (queue->heap && queue->heap->deadline <= now);
}

static inline bool weft__delay_is_queued(const weft__delay *entry)
{
    return entry->place != WEFT__DELAY_NOWHERE;
}

#endif
