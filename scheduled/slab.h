/* A slab: timers of one size, cut from pages. They are made and freed by the million and in
 * scattered order, so this is several times cheaper than malloc. A page goes back as soon as it is
 * empty, unless it is the only one with room.
 *
 * A page is a row of cells, each the size of the smallest timer, and the first few hold its head.
 * The head has a state of two bits and a deadline for each cell. A timer goes by the cell that its
 * future starts in, so the same arithmetic finds its state whatever its size, and without touching
 * the timer. In one slab the head is larger, and also has a seed for each cell: see dormant.h.
 *
 * All is under the scheduler's lock, but for two moves that dormant.h describes. */
#ifndef WEFT_SCHEDULED_SLAB_H
#define WEFT_SCHEDULED_SLAB_H

#include "executor/os/cache.h"
#include "executor/os/memory.h"
#include "executor/source.h"
#include "scheduled/delay_queue.h"

/* A block's size and address are multiples of this. */
enum { WEFT__GRAIN = 16 };
#define WEFT__IN_GRAINS(size) (((size) + WEFT__GRAIN - 1) / WEFT__GRAIN * WEFT__GRAIN)

/* With its deadline, all that is needed to make a one-shot timer of a bare task. */
typedef struct [[gnu::packed, gnu::aligned(4)]] {
    weft_fn fn;
    void *arg;
    uint32_t rank;
} weft__seed;

/* How many cells a head fills, if it has `each` bytes for every cell outside it. Two are for its
 * fixed fields. */
#define WEFT__CELLS_IN_HEAD(each)                                                                  \
    (2 + (WEFT__STATE_WORDS * sizeof(uint64_t) + WEFT__CELLS * (each)) / (WEFT__CELL_SIZE + (each)))

enum {
    /* Leaves room for an allocator's own header, so that aligned pages can lie side by side, and
     * keeps size plus alignment below the 128 KiB from which glibc maps each block afresh. */
    WEFT__PAGE_BYTES = WEFT__PAGE_SIZE - 96,
    WEFT__FUTURE_OFFSET = sizeof(weft__delay), /* in a block */
    WEFT__CELL_SIZE = WEFT__IN_GRAINS(WEFT__FUTURE_OFFSET + sizeof(weft_future)),
    WEFT__CELLS = WEFT__PAGE_BYTES / WEFT__CELL_SIZE,
    WEFT__TIMERS_AHEAD = 8, /* about a cache miss's worth of calls */
    WEFT__CELLS_IN_WORD = 32,
    WEFT__STATE_WORDS = (WEFT__CELLS + WEFT__CELLS_IN_WORD - 1) / WEFT__CELLS_IN_WORD,
    WEFT__HEAD_CELLS = WEFT__CELLS_IN_HEAD(sizeof(weft_ns)),
    WEFT__SEEDED_HEAD_CELLS = WEFT__CELLS_IN_HEAD(sizeof(weft_ns) + sizeof(weft__seed)),
};

/* The state of a cell. One in which no future starts is always vacant. The cancel in cancel.c
 * relies on the values: of the states that a timer can have, only DORMANT has its low bit set. */
enum { WEFT__AWAKE, WEFT__VACANT, WEFT__CANCELLED_DORMANT, WEFT__DORMANT };
constexpr uint64_t WEFT__ALL_VACANT = 0x5555'5555'5555'5555;

typedef struct weft__slab weft__slab;

/* The head of a page, which is aligned to WEFT__PAGE_SIZE. */
typedef struct {
    weft__keeper keeper;
    void *owner;           /* NULL while it is empty */
    _Atomic bool is_open;  /* it is in its slab's `open`; also read without the lock */
    uint32_t words_in_use; /* a bit for each word of states that is not all vacant */
    weft_ns earliest;      /* none of its dormant timers is due before this */
    _Atomic uint64_t states[WEFT__STATE_WORDS];
    weft__slab *slab;
    weft__link open_link;

    /* For its dormant timers: */
    weft__delay entry;      /* stands for them in the delay queue */
    weft__link queued_link; /* in its scheduler's `queued_pages`, while that entry is queued */
    union {                 /* These count from the last cell. */
        weft_ns deadlines[WEFT__CELLS - WEFT__HEAD_CELLS];
        struct {
            weft_ns deadlines_before_seeds[WEFT__CELLS - WEFT__SEEDED_HEAD_CELLS];
            weft__seed seeds[WEFT__CELLS - WEFT__SEEDED_HEAD_CELLS];
        };
    };
} weft__page;

struct weft__slab {
    /* The next blocks come from the `vacant` cells of this `word` of this `page`. */
    weft__page *page;
    size_t word;
    uint64_t vacant; /* a set of cells has the low bit of each one's state */

    weft__link *open; /* the pages that may have room */
    size_t size;      /* of a block */
    bool has_seeds;
    uint64_t starts[WEFT__STATE_WORDS]; /* the set of cells in which a future starts */
};

/* A timer's place in its page. */
typedef struct {
    weft__page *page;
    size_t index;
    _Atomic uint64_t *word; /* that has its state */
    unsigned shift;         /* of its state in that word */
} weft__cell;

/* For a slab that is all zeros, before its first refill. Seeds are only for blocks of one cell. */
void weft__slab_lay_out(weft__slab *slab, size_t size, bool has_seeds);

/* For when `vacant` is 0. Returns the page, or NULL if there is no memory. If its `owner` is NULL,
 * the caller sets that and `keeper`. */
weft__page *weft__slab_refill(weft__slab *slab);

/* True: the page is empty, and the caller must retire it. */
bool weft__slab_free(weft__cell cell);

/* Frees an empty page, unless no other has room. */
void weft__slab_retire(weft__page *page);

/* Every block has been freed. */
void weft__slab_destroy(weft__slab *slab);

static inline weft__page *weft__page_of(const void *within)
{
    return weft__container(weft__keeper_of(within), weft__page, keeper);
}

static inline weft__cell weft__cell_in(weft__page *page, size_t index)
{
    return (weft__cell){page, index, &page->states[index / WEFT__CELLS_IN_WORD],
                        (unsigned)(index % WEFT__CELLS_IN_WORD * 2)};
}

/* For a caller that knows the page already. */
static inline weft__cell weft__cell_kept_by(weft__keeper *keeper, const weft_future *future)
{
    /* Divides by the cell size: exactly for an offset in a page, and in fewer steps than `/`. */
    const size_t reciprocal = (1 << 26) / WEFT__CELL_SIZE + 1;
    return weft__cell_in(weft__container(keeper, weft__page, keeper),
                         (uintptr_t)future % WEFT__PAGE_SIZE * reciprocal >> 26);
}

static inline weft__cell weft__cell_of(const weft_future *future)
{
    return weft__cell_kept_by(weft__keeper_of(future), future);
}

/* The first of a set of cells in that word of states. */
static inline weft__cell weft__first_cell(weft__page *page, size_t word, uint64_t cells)
{
    unsigned shift = (unsigned)__builtin_ctzll(cells);
    return (weft__cell){page, word * WEFT__CELLS_IN_WORD + shift / 2, &page->states[word], shift};
}

/* The block whose future starts in that cell. */
static inline void *weft__block_in(weft__cell cell, size_t size)
{
    size_t head = (size_t)WEFT__HEAD_CELLS * WEFT__CELL_SIZE, offset = cell.index * WEFT__CELL_SIZE;
    if (size != WEFT__CELL_SIZE)
        offset = head + (offset - head + size - 1 - WEFT__FUTURE_OFFSET) / size * size;
    return (char *)cell.page + offset;
}

/* In use unless the timer is awake. Then roll.c borrows it. */
static inline weft_ns *weft__deadline_in(weft__cell cell)
{
    return &cell.page->deadlines[WEFT__CELLS - 1 - cell.index];
}

/* Only in a slab with seeds. It too is in use unless the timer is awake. */
static inline weft__seed *weft__seed_in(weft__cell cell)
{
    return &cell.page->seeds[WEFT__CELLS - 1 - cell.index];
}

static inline bool weft__has_seed(weft__cell cell)
{
    return cell.page->slab->has_seeds;
}

static inline unsigned weft__state_of(weft__cell cell)
{
    return weft__load(cell.word, acquire) >> cell.shift & 3;
}

/* For a move that nobody else can make or forestall. */
static inline void weft__move_state(weft__cell cell, unsigned from, unsigned to)
{
    weft__fetch_add(cell.word, ((uint64_t)to - from) << cell.shift, release);
}

/* `vacant` is not 0. */
static inline weft__cell weft__slab_allocate(weft__slab *slab, unsigned state)
{
    weft__cell cell = weft__first_cell(slab->page, slab->word, slab->vacant);
    slab->vacant &= slab->vacant - 1;
    weft__move_state(cell, WEFT__VACANT, state);
    return cell;
}

/* The block of a cell that has been allocated, for a caller that is about to write it. */
static inline void *weft__open_block(weft__cell cell, size_t size)
{
    void *block = weft__block_in(cell, size);
    weft__unpoison(block, size);
    /* Taking a lock waits for earlier stores, so the blocks to come are fetched ahead. */
    weft__prefetch_to_write(block, WEFT__TIMERS_AHEAD * size);
    weft__prefetch_to_write(block, WEFT__TIMERS_AHEAD * size + WEFT__CACHE_LINE);
    return block;
}

#endif
