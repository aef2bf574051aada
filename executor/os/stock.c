#include "executor/os/stock.h"

#include "executor/os/clock.h"
#include "executor/os/futex.h"

#if defined(__SANITIZE_ADDRESS__) || defined(__SANITIZE_THREAD__)
#define IS_CHECKED true
#elif defined(__has_feature)
#if __has_feature(address_sanitizer) || __has_feature(thread_sanitizer)
#define IS_CHECKED true
#endif
#endif
#if !defined(IS_CHECKED) && __has_include(<valgrind/valgrind.h>)
#include <valgrind/valgrind.h>
#define IS_CHECKED RUNNING_ON_VALGRIND
#elif !defined(IS_CHECKED)
#define IS_CHECKED false
#endif

enum {
    CRATE = WEFT__RACK_LENGTH / 2, /* blocks that move to or from the depot together */
    DEPOT_CRATES = 32,             /* of each size: just over half a megabyte in all */
};

WEFT__THREAD_LOCAL weft__rack *weft__racks;
_Atomic size_t weft__stock_users;

static WEFT__THREAD_LOCAL bool is_exiting;
static pthread_key_t exit_key;
static bool has_exit_key;

static struct {
    _Atomic bool busy;    /* a lock that only a close waits for: others have malloc */
    _Atomic size_t count; /* written under it */
    void *crates[DEPOT_CRATES][CRATE];
} depots[WEFT__STOCK_SIZES];

WEFT__AFTER_FORK(forget_stock)
{
    weft__store(&weft__stock_users, 0, relaxed);
    for (size_t i = 0; i < WEFT__STOCK_SIZES; i++)
        if (weft__exchange(&depots[i].busy, false, relaxed)) /* it may be half written */
            weft__store(&depots[i].count, 0, relaxed);
}

static void free_blocks(void *const *blocks, size_t count)
{
    for (size_t i = 0; i < count; i++)
        weft__free(blocks[i]);
}

/* ---- The depots. */

static bool enter_depot(size_t index)
{
    return !weft__exchange(&depots[index].busy, true, seq_cst);
}

static void leave_depot(size_t index)
{
    weft__store(&depots[index].busy, false, release);
}

static bool deposit(size_t index, void *const *crate)
{
    if (weft__load(&depots[index].count, relaxed) == DEPOT_CRATES || !enter_depot(index))
        return false;
    size_t count = weft__load(&depots[index].count, relaxed);
    bool fits = count < DEPOT_CRATES && weft__load(&weft__stock_users, seq_cst) > 0;
    if (fits) {
        memcpy(depots[index].crates[count], crate, sizeof depots[index].crates[count]);
        weft__store(&depots[index].count, count + 1, relaxed);
    }
    leave_depot(index);
    return fits;
}

static bool withdraw(size_t index, void **crate)
{
    if (weft__load(&depots[index].count, relaxed) == 0 || !enter_depot(index))
        return false;
    size_t count = weft__load(&depots[index].count, relaxed);
    if (count > 0) {
        memcpy(crate, depots[index].crates[count - 1], sizeof depots[index].crates[0]);
        weft__store(&depots[index].count, count - 1, relaxed);
    }
    leave_depot(index);
    return count > 0;
}

/* Once the stock has closed: a deposit either sees that, or has its depot busy or is counted. */
static bool may_hold_crates(size_t index)
{
    return weft__load(&depots[index].busy, seq_cst) ||
           weft__load(&depots[index].count, relaxed) > 0;
}

static void empty_depot(size_t index)
{
    void *crate[CRATE];
    _Atomic uint32_t nothing = 0;
    while (may_hold_crates(index) && weft__load(&weft__stock_users, relaxed) == 0) {
        if (withdraw(index, crate))
            free_blocks(crate, CRATE);
        else /* a yield would not let a holder of lower priority run */
            weft__futex_wait(&nothing, 0, weft__deadline(WEFT_MICROSECOND));
    }
}

/* ---- A thread's racks. */

static void clear_racks(void)
{
    weft__rack *racks = weft__racks;
    if (!racks)
        return;
    weft__racks = NULL;
    pthread_setspecific(exit_key, NULL);
    for (size_t i = 0; i < WEFT__STOCK_SIZES; i++)
        free_blocks(racks[i].blocks, racks[i].count);
    weft__free(racks);
}

static void on_thread_exit(void *racks)
{
    (void)racks;
    is_exiting = true;
    clear_racks();
}

__attribute__((constructor)) static void make_exit_key(void)
{
    has_exit_key = !IS_CHECKED && pthread_key_create(&exit_key, on_thread_exit) == 0;
}

/* Puts them up, or takes them down, as the stock is open or closed. Returns whether they are up. */
static bool tend_racks(void)
{
    if (!has_exit_key || is_exiting || weft__load(&weft__stock_users, relaxed) == 0) {
        clear_racks();
    } else if (!weft__racks) {
        weft__racks = weft__allocate_zeroed(WEFT__STOCK_SIZES, sizeof *weft__racks);
        if (weft__racks && pthread_setspecific(exit_key, weft__racks) != 0)
            clear_racks();
    }
    return weft__racks != NULL;
}

void *weft__restock(size_t rack)
{
    size_t size = weft__stock_size(rack);
    if (weft__load(&depots[rack].count, relaxed) == 0 || !tend_racks() ||
        !withdraw(rack, weft__racks[rack].blocks))
        return weft__allocate(size);
    void **blocks = weft__racks[rack].blocks;
    for (size_t i = 1; i <= WEFT__BLOCKS_AHEAD + 1; i++)
        weft__prefetch_block(blocks[CRATE - i], size);
    weft__racks[rack].count = CRATE - 1;
    return blocks[CRATE - 1];
}

void weft__overstock(size_t rack, void *block)
{
    if (!tend_racks()) {
        weft__free(block);
        return;
    }
    weft__rack *own = &weft__racks[rack];
    if (own->count == WEFT__RACK_LENGTH) {
        own->count -= CRATE;
        if (!deposit(rack, &own->blocks[own->count]))
            free_blocks(&own->blocks[own->count], CRATE);
    }
    own->blocks[own->count++] = block;
}

void weft__stock_open(void)
{
    weft__fetch_add(&weft__stock_users, 1, seq_cst);
}

/* Other threads clear their racks when they next give a block back, or exit. */
void weft__stock_close(void)
{
    if (weft__fetch_sub(&weft__stock_users, 1, seq_cst) > 1)
        return;
    clear_racks();
    for (size_t i = 0; i < WEFT__STOCK_SIZES; i++)
        empty_depot(i);
}
