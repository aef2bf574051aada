/* The stock's pages, as their blocks pass from thread to thread. */
#include "executor/future/stock.h"

#include "kit.h"

enum { SIZE = WEFT__LARGEST_BLOCK, MOST_BLOCKS = 2 * WEFT__STOCK_PAGE / SIZE };

typedef struct {
    int *blocks[MOST_BLOCKS];
    int count;
} bundle;

/* A block that is given out twice, or passed on without ordering, shows as a race. */
static void take(bundle *into, int count)
{
    for (into->count = 0; into->count < count; into->count++) {
        into->blocks[into->count] = weft__take_block(SIZE);
        touch(into->blocks[into->count]);
    }
}

static void give(bundle *from)
{
    while (from->count > 0) {
        touch(from->blocks[--from->count]);
        weft__give_block(from->blocks[from->count], SIZE);
    }
}

/* A simulated thread runs no destructors, so each clears its own racks. */
static void give_take_and_give(void *a_bundle)
{
    give(a_bundle);
    if (pick(2))
        weft__clear_racks();
    take(a_bundle, pick(2) ? pick(3) : pick(MOST_BLOCKS));
    give(a_bundle);
    weft__clear_racks();
}

SCENARIO(blocks_given_back_by_other_threads)
{
    use_stock();
    bundle bundles[3];
    int threads[3];
    for (int i = 0; i < 3; i++) {
        take(&bundles[i], pick(2) ? pick(3) : pick(MOST_BLOCKS));
        threads[i] = spawn(give_take_and_give, &bundles[i]);
    }
    weft__clear_racks();
    for (int i = 0; i < 3; i++)
        join(threads[i]);
}
