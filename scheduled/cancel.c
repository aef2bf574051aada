/* Cancelling and freeing timers.
 *
 * Most timers are timeouts that get cancelled, long after they have left the cache. A core can wait
 * for several such misses at once only if few instructions lie between them. So the common cancel
 * only settles the timer and drops it in the litter, which needs no lock. The litter is withdrawn
 * from the queue and counted in batches, and before anyone looks at the queue or the counts.
 *
 * The litter lies in bins, which are stacks. A bin's word is its top and, in the low bits, the room
 * that is left: whoever finds none empties the bin there and then. A scheduler that is bounded or
 * shut down allows no room, since somebody may be waiting for a timer to go. */
#include "executor/os/placement.h"
#include "scheduled/timer.h"

enum {
    ROOM = 63,
    TOP_SHIFT = 3, /* a future is aligned to 8 bytes */
    /* About as many misses as a core can overlap. */
    LARGEST_BATCH = 32,
    /* The litter stays this small beside the queue, so the last timers go one by one. */
    ENTRIES_PER_LITTER = 16,
};

/* True: it was the last, so the scheduler's reference on itself is to be given up. */
static inline bool free_locked(weft__scheduler *scheduler, weft__delay *entry)
{
    unsigned size_class = weft__size_class(entry->flags);
    weft__slab_free(&scheduler->slabs[size_class], entry, weft__timer_size(size_class));
    return --scheduler->timers == 0;
}

void weft__timer_destroy(weft_future *future)
{
    weft__timer *timer = weft__timer_of(future);
    weft__scheduler *scheduler = weft__owner_of(timer);
    if (timer->entry.flags & WEFT__REMOTE)
        weft__release(timer->run_on);
    weft__lock(&scheduler->lock);
    bool was_last = free_locked(scheduler, &timer->entry);
    weft__unlock(&scheduler->lock);
    if (was_last)
        weft__release(&scheduler->crew.executor);
}

static weft_future *top_of(uint64_t litter)
{
    return (weft_future *)(uintptr_t)((litter & ~(uint64_t)ROOM) >> TOP_SHIFT);
}

/* A future in the litter has no listener, so that field holds the word from before. */
static weft_future *beneath(const weft_future *future)
{
    return top_of((uintptr_t)weft__load(&future->listeners, relaxed));
}

static uint64_t room_locked(const weft__scheduler *scheduler)
{
    size_t share = scheduler->count / ENTRIES_PER_LITTER;
    if (weft__is_bounded(scheduler) || (weft__flags_of(&scheduler->crew.executor) & WEFT__STATE))
        return 0;
    return share < LARGEST_BATCH ? share : LARGEST_BATCH;
}

static void empty_bin_locked(weft__scheduler *scheduler, weft__bin *bin, uint64_t room)
{
    weft_future *litter = top_of(weft__exchange(&bin->word, room, acquire));
    for (weft_future *future = litter; future; future = beneath(future)) {
        weft__delay_prefetch_neighbours(&weft__timer_of(future)->entry);
        __builtin_prefetch(weft__page_of(future), 1);
    }
    while (litter) {
        weft_future *future = litter;
        litter = beneath(future);
        weft__delay *entry = &weft__timer_of(future)->entry;
        bool was_queued = weft__delay_is_queued(entry);
        if (was_queued)
            weft__delay_queue_remove(&scheduler->queue, entry);
        weft__strike_off_locked(scheduler, entry);
        scheduler->count -= was_queued;
        scheduler->dropped++;
        if (weft__future_unpin_last(future, was_queued ? 2 * WEFT__PIN : WEFT__PIN) &&
            free_locked(scheduler, entry))
            weft__release(&scheduler->crew.executor);
    }
}

void weft__clear_litter_locked(weft__scheduler *scheduler)
{
    uint64_t room = room_locked(scheduler);
    for (weft__bin *bin = scheduler->litter; bin < scheduler->litter + WEFT__BINS; bin++) {
        if (weft__load(&bin->word, relaxed) != room)
            empty_bin_locked(scheduler, bin, room);
    }
}

static void clear_up(weft__scheduler *scheduler, weft__bin *bin)
{
    weft__lock(&scheduler->lock);
    if (room_locked(scheduler) == LARGEST_BATCH)
        empty_bin_locked(scheduler, bin, LARGEST_BATCH);
    else
        weft__clear_litter_locked(scheduler);
    weft__publish_locked(scheduler);
    weft__unlock(&scheduler->lock);
    weft__room_made(&scheduler->crew.executor);
    weft__review(&scheduler->crew.executor);
}

/* False if the bin's word is no longer `word`. Otherwise the future may be gone. */
static inline bool push(weft__bin *bin, weft_future *future, uint64_t word, uint64_t room)
{
    weft__store(&future->listeners, (weft__link *)(uintptr_t)word, relaxed);
    return weft__compare_exchange(&bin->word, &word,
                                  (uint64_t)(uintptr_t)future << TOP_SHIFT | room, acq_rel);
}

/* The bin that this thread used last. Until a core knows the address of a locked instruction it
 * starts no later load, so a bin found by way of the timer would make the next cancel wait for this
 * one's miss. Found here, it costs only a predicted branch. */
static WEFT__THREAD_LOCAL struct {
    const weft_executor *owner; /* only ever compared */
    weft__bin *bin;
} recent;

/* For when that bin is full or another scheduler's, or another thread has just pushed. */
__attribute__((noinline)) static bool push_slowly(weft_future *future)
{
    weft__scheduler *scheduler = weft__owner_of(weft__timer_of(future));
    weft__bin *bin = &scheduler->litter[(unsigned)weft__current_cpu() % WEFT__BINS];
    recent.owner = future->executor;
    recent.bin = bin;
    uint64_t word, room;
    weft__retain(&scheduler->crew.executor);
    do {
        word = weft__load(&bin->word, relaxed);
        room = word & ROOM;
    } while (!push(bin, future, word, room ? room - 1 : 0));
    if (room == 0)
        clear_up(scheduler, bin);
    weft__release(&scheduler->crew.executor);
    return true;
}

/* Every call is a tail call, so that no register has to be saved. */
bool weft__timer_cancel(weft_future *future, bool interrupt, uint64_t word)
{
    __builtin_prefetch(&weft__timer_of(future)->entry, 1);
    if (weft__unlikely(!weft__future_cancel_unheard(future, word)))
        return weft__future_cancel(future, WEFT_CANCELLED,
                                   interrupt ? WEFT__INTERRUPT : WEFT__LET_FINISH);
    if (weft__unlikely(recent.owner != future->executor))
        return push_slowly(future);
    uint64_t litter = weft__load(&recent.bin->word, relaxed);
    uint64_t room = litter & ROOM;
    if (weft__unlikely(room == 0 || !push(recent.bin, future, litter, room - 1)))
        return push_slowly(future);
    return true;
}
