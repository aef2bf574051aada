/* Where the stock's pages are. A free block is in one thread's rack, or else in its page's own set.
 * A page is in its depot's list exactly while that set is not empty, and is freed by whoever makes
 * the set whole. So a block that is in use or in a rack keeps its page.
 *
 * No other lock is taken, and no allocator called, under a depot's lock. */
#include "executor/future/stock.h"

#include "executor/os/checker.h"
#include "executor/os/placement.h"
#include "executor/sync/list.h"
#include "executor/sync/lock.h"

enum {
    DEPOTS = 16,        /* shared out by CPU */
    RESERVE_PAGES = 64, /* a bit for each in one word */
    /* With glibc's header, exactly a page. Any more or less leaves a whole page between two. */
    PAGE_BYTES = WEFT__STOCK_PAGE - 16,
    BLOCK_SPACE = WEFT__STOCK_PAGE - WEFT__CACHE_LINE,
};

typedef struct {
    alignas(WEFT__CACHE_LINE) weft__mutex lock;
    weft__link *pages[WEFT__BLOCK_SIZES];      /* under the lock */
    _Atomic bool has_pages[WEFT__BLOCK_SIZES]; /* written under it, and read without as a hint */
} depot;

typedef struct {
    char space[BLOCK_SPACE];
    depot *home;
    weft__link link; /* these two under its home's lock */
    uint64_t free_blocks;
} page;

static_assert(sizeof(page) <= PAGE_BYTES, "its header follows its blocks");

WEFT__THREAD_LOCAL weft__rack weft__racks[WEFT__BLOCK_SIZES];

static depot depots[DEPOTS];

/* ---- Pages. The first few are static: a steady flow of futures then never calls the allocator,
 * and yet no empty page has to be kept on the heap. */

static alignas(WEFT__STOCK_PAGE) char reserve[RESERVE_PAGES][WEFT__STOCK_PAGE];
static _Atomic uint64_t reserve_in_use; /* a page passes from the release of a bit to its acquire */

static page *new_page(depot *home)
{
    page *fresh = nullptr;
    uint64_t in_use = weft__load(&reserve_in_use, relaxed);
    while (!fresh && in_use != UINT64_MAX >> (64 - RESERVE_PAGES)) {
        if (weft__compare_exchange(&reserve_in_use, &in_use, in_use | (in_use + 1), acquire))
            fresh = (void *)reserve[__builtin_ctzll(~in_use)];
    }
    if (!fresh)
        fresh = weft__allocate_aligned(WEFT__STOCK_PAGE, PAGE_BYTES);
    if (fresh) {
        fresh->home = home;
        fresh->free_blocks = 0;
    }
    return fresh;
}

static void free_page(page *empty)
{
    uintptr_t index = ((uintptr_t)empty - (uintptr_t)reserve) / WEFT__STOCK_PAGE;
    if (index < RESERVE_PAGES)
        weft__fetch_sub(&reserve_in_use, UINT64_C(1) << index, release);
    else
        weft__free(empty);
}

static uint64_t whole_page(size_t size)
{
    return (UINT64_C(1) << BLOCK_SPACE / (uint32_t)weft__block_size(size)) - 1;
}

/* ---- Depots. */

static weft__handful take_gaps(depot *from, size_t rack)
{
    weft__handful hand = {};
    if (!weft__load(&from->has_pages[rack], relaxed))
        return hand;
    weft__lock(&from->lock);
    weft__link *link = weft__list_shift(&from->pages[rack]);
    if (link) {
        page *used = weft__container(link, page, link);
        hand = (weft__handful){used->free_blocks, used->space};
        used->free_blocks = 0;
    }
    weft__store(&from->has_pages[rack], from->pages[rack] != nullptr, relaxed);
    weft__unlock(&from->lock);
    return hand;
}

/* It has no blocks if there is no memory. Every depot is asked, this CPU's first, or a thread that
 * has moved would leave its gaps unused. */
static weft__handful fetch(size_t size)
{
    unsigned cpu = (unsigned)weft__current_cpu();
    for (unsigned i = 0; i < DEPOTS; i++) {
        weft__handful hand = take_gaps(&depots[(cpu + i) % DEPOTS], weft__rack_for(size));
        if (hand.blocks != 0)
            return hand;
    }
    page *fresh = new_page(&depots[cpu % DEPOTS]);
    return fresh ? (weft__handful){whole_page(size), fresh->space} : (weft__handful){};
}

/* True: the page is empty now, and in no list. */
static bool file(page *used, uint64_t blocks, size_t size)
{
    depot *home = used->home;
    size_t rack = weft__rack_for(size);
    weft__link **list = &home->pages[rack];
    weft__lock(&home->lock);
    if (used->free_blocks == 0)
        weft__list_append(list, &used->link);
    used->free_blocks |= blocks;
    bool is_empty = used->free_blocks == whole_page(size);
    if (is_empty)
        weft__list_remove(list, &used->link);
    weft__store(&home->has_pages[rack], *list != nullptr, relaxed);
    weft__unlock(&home->lock);
    return is_empty;
}

static void put_away(weft__handful *hand, size_t size)
{
    uint64_t blocks = hand->blocks;
    page *used = (void *)hand->page;
    *hand = (weft__handful){};
    if (blocks == whole_page(size) || (blocks != 0 && file(used, blocks, size)))
        free_page(used);
}

/* The lists of a locked depot may be half written, so the child starts afresh. The pages that it
 * forgets hold only inherited blocks, which are never freed. */
WEFT__AFTER_FORK(forget_busy_depots)
{
    for (depot *each = depots; each < depots + DEPOTS; each++) {
        if (weft__is_locked(&each->lock)) {
            memset(depots, 0, sizeof depots);
            memset(weft__racks, 0, sizeof weft__racks);
        }
    }
}

/* ---- A thread's racks. They keep blocks only while something is sure to clear them. */

WEFT__THREAD_LOCAL static enum { UNKNOWN, WILL_BE_CLEARED, ENDING } racks_fate;
static pthread_key_t exit_key;
static _Atomic bool has_exit_key; /* publishes it */

void weft__clear_racks(void)
{
    for (size_t i = 0; i < WEFT__BLOCK_SIZES; i++) {
        put_away(&weft__racks[i].to_take, WEFT__LEAST_BLOCK + i * WEFT__BLOCK_STEP);
        put_away(&weft__racks[i].given, WEFT__LEAST_BLOCK + i * WEFT__BLOCK_STEP);
    }
}

static void on_thread_exit(void *)
{
    racks_fate = ENDING;
    weft__clear_racks();
}

[[gnu::constructor]] static void make_exit_key(void)
{
    weft__store(&has_exit_key, pthread_key_create(&exit_key, on_thread_exit) == 0, release);
}

/* At exit, or when a plug-in that has the static library in it is unloaded. It leaves the racks
 * alone: exit may have been called by a signal handler, with this thread in the middle of them. */
[[gnu::destructor]] static void delete_exit_key(void)
{
    if (weft__exchange(&has_exit_key, false, acquire))
        pthread_key_delete(exit_key);
}

static void see_to_clearing(void)
{
    if (racks_fate == UNKNOWN && weft__load(&has_exit_key, acquire) &&
        pthread_setspecific(exit_key, weft__racks) == 0)
        racks_fate = WILL_BE_CLEARED;
    if (racks_fate != WILL_BE_CLEARED)
        weft__clear_racks();
}

void *weft__restock(size_t size)
{
    weft__rack *rack = &weft__racks[weft__rack_for(size)];
    /* Reusing fewer would bring it back here at once, and scatter its futures among others'. */
    if (__builtin_popcountll(rack->given.blocks) >= WEFT__BLOCKS_AHEAD) {
        rack->to_take = rack->given;
        rack->given.blocks = 0;
    } else if (weft__is_heap_checked()) {
        return weft__allocate_aligned(WEFT__BLOCK_STEP, size);
    } else {
        rack->to_take = fetch(size);
        if (rack->to_take.blocks == 0)
            return nullptr;
        uint64_t first = (UINT64_C(1) << WEFT__BLOCKS_AHEAD) - 1;
        if ((rack->to_take.blocks & first) == first)
            weft__prefetch_blocks(rack->to_take.page, WEFT__BLOCKS_AHEAD * weft__block_size(size));
    }
    weft__find_next_block(rack, size);
    void *block = weft__take_block_at_hand(size);
    see_to_clearing();
    return block;
}

void weft__give_elsewhere(void *block, size_t size)
{
    if (weft__is_heap_checked()) {
        weft__free(block);
        return;
    }
    weft__handful *given = &weft__racks[weft__rack_for(size)].given;
    put_away(given, size);
    *given = (weft__handful){weft__bit_of_block(block, size), weft__stock_page_of(block)};
    see_to_clearing();
}
