#include "scheduled/slab.h"

/* Leaves room for an allocator's own header, so that aligned pages can lie side by side. */
enum { PAGE_BYTES = WEFT__PAGE_SIZE - 16 };

bool weft__slab_grow(weft__slab *slab, size_t size)
{
    weft__page *page = weft__allocate_aligned(WEFT__PAGE_SIZE, PAGE_BYTES);
    if (!page)
        return false;
    size_t space = PAGE_BYTES - sizeof *page;
    *page = (weft__page){.room = (uint16_t)(space / size), .untouched = sizeof *page};
    weft__poison(page + 1, space);
    weft__list_append(&slab->open, &page->link);
    return true;
}

/* The page has just stopped being full, or has become empty. */
void weft__slab_reconsider(weft__slab *slab, weft__page *page)
{
    if (page->used > 0) {
        weft__list_append(&slab->open, &page->link);
    } else if (page->link.next != &page->link) {
        weft__list_remove(&slab->open, &page->link);
        weft__free(page);
    }
}

void weft__slab_destroy(weft__slab *slab)
{
    while (slab->open)
        weft__free(weft__container(weft__list_shift(&slab->open), weft__page, link));
}
