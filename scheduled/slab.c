#include "scheduled/slab.h"

enum { ALL_BYTES = WEFT__CELLS * WEFT__CELL_SIZE };

static_assert(offsetof(weft__page, deadlines[WEFT__CELLS - WEFT__HEAD_CELLS]) <=
                      (size_t)WEFT__HEAD_CELLS * WEFT__CELL_SIZE &&
                  sizeof(weft__page) <= (size_t)WEFT__SEEDED_HEAD_CELLS * WEFT__CELL_SIZE,
              "a page's head needs more cells");
static_assert(WEFT__STATE_WORDS <= 32, "words_in_use needs more bits");

static size_t head_bytes(const weft__slab *slab)
{
    return (size_t)(slab->has_seeds ? WEFT__SEEDED_HEAD_CELLS : WEFT__HEAD_CELLS) * WEFT__CELL_SIZE;
}

void weft__slab_lay_out(weft__slab *slab, size_t size, bool has_seeds)
{
    slab->size = size;
    slab->has_seeds = has_seeds;
    for (size_t offset = head_bytes(slab); offset + size <= ALL_BYTES; offset += size) {
        size_t cell = (offset + WEFT__FUTURE_OFFSET) / WEFT__CELL_SIZE;
        slab->starts[cell / WEFT__CELLS_IN_WORD] |= (uint64_t)WEFT__VACANT
                                                    << cell % WEFT__CELLS_IN_WORD * 2;
    }
}

static void open_page(weft__page *page)
{
    weft__store(&page->is_open, true, relaxed);
    weft__list_append(&page->slab->open, &page->open_link);
}

static bool grow(weft__slab *slab)
{
    weft__page *page = weft__allocate_aligned(WEFT__PAGE_SIZE, WEFT__PAGE_BYTES);
    if (!page)
        return false;
    page->owner = nullptr;
    page->words_in_use = 0;
    page->slab = slab;
    page->entry = (weft__delay){.place = WEFT__DELAY_NOWHERE};
    for (size_t word = 0; word < WEFT__STATE_WORDS; word++)
        atomic_init(&page->states[word], WEFT__ALL_VACANT);
    weft__poison((char *)page + head_bytes(slab), ALL_BYTES - head_bytes(slab));
    open_page(page);
    return true;
}

weft__page *weft__slab_refill(weft__slab *slab)
{
    while (slab->open || grow(slab)) {
        weft__page *page = slab->page = weft__container(slab->open, weft__page, open_link);
        for (slab->word = 0; slab->word < WEFT__STATE_WORDS; slab->word++) {
            uint64_t states = weft__load(&page->states[slab->word], acquire);
            slab->vacant = states & ~(states >> 1) & slab->starts[slab->word];
            if (slab->vacant) {
                page->words_in_use |= UINT32_C(1) << slab->word;
                return page;
            }
        }
        /* A block that is being freed without the lock may be missed, until the next one is. */
        weft__store(&page->is_open, false, relaxed);
        weft__list_shift(&slab->open);
    }
    return nullptr;
}

bool weft__slab_free(weft__cell cell)
{
    weft__page *page = cell.page;
    weft__poison(weft__block_in(cell, page->slab->size), page->slab->size);
    weft__move_state(cell, weft__state_of(cell), WEFT__VACANT);
    if (!weft__load(&page->is_open, relaxed))
        open_page(page);
    if (weft__load(cell.word, acquire) != WEFT__ALL_VACANT)
        return false;
    if (page->slab->page == page) /* so that the next block sets its word's bit again */
        page->slab->vacant = 0;
    page->words_in_use &= ~(UINT32_C(1) << cell.index / WEFT__CELLS_IN_WORD);
    return page->words_in_use == 0;
}

void weft__slab_retire(weft__page *page)
{
    weft__slab *slab = page->slab;
    page->owner = nullptr;
    if (page->open_link.next != &page->open_link) {
        weft__list_remove(&slab->open, &page->open_link);
        weft__free(page);
    }
}

void weft__slab_destroy(weft__slab *slab)
{
    while (slab->open)
        weft__free(weft__container(weft__list_shift(&slab->open), weft__page, open_link));
}
