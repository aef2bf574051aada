/* A rank on an even level comes before all that are below it, and one on an odd level after. */
#include "executor/queue/heap.h"

#include "executor/os/memory.h"

enum { LEAST_ROOM = 64 };

/* Whether `a` belongs above `b`, on a level that is `late` (odd) or not. */
static bool outranks(const weft__rank *a, const weft__rank *b, bool late)
{
    bool sooner = a->priority != b->priority ? a->priority > b->priority : a->arrival < b->arrival;
    return sooner != late;
}

static bool is_late_level(size_t index)
{
    return (63 - __builtin_clzll(index + 1)) % 2;
}

static size_t parent(size_t index)
{
    return (index - 1) / 2;
}

static void insert(weft__heap *heap, weft__rank rank)
{
    weft__rank *ranks = heap->ranks;
    size_t at = heap->count++;
    bool late = is_late_level(at);
    if (at > 0 && outranks(&rank, &ranks[parent(at)], !late)) {
        ranks[at] = ranks[parent(at)];
        at = parent(at);
        late = !late;
    }
    for (; at > 2 && outranks(&rank, &ranks[parent(parent(at))], late); at = parent(parent(at)))
        ranks[at] = ranks[parent(parent(at))];
    ranks[at] = rank;
}

/* The child or grandchild of `index` that most belongs in its place. It has a child. */
static size_t best_below(const weft__heap *heap, size_t index, bool late)
{
    size_t child = 2 * index + 1, grandchild = 2 * child + 1;
    /* A child with children of its own is never the one. */
    size_t best = grandchild < heap->count ? grandchild : child;
    for (size_t i = grandchild + 1; i < grandchild + 4 && i < heap->count; i++)
        if (outranks(&heap->ranks[i], &heap->ranks[best], late))
            best = i;
    if (child + 1 < heap->count && grandchild + 2 >= heap->count &&
        outranks(&heap->ranks[child + 1], &heap->ranks[best], late))
        best = child + 1;
    return best;
}

/* `at` is the first or the last in order. */
static void extract(weft__heap *heap, size_t at)
{
    weft__rank *ranks = heap->ranks;
    weft__rank rank = ranks[--heap->count];
    bool late = is_late_level(at);
    while (2 * at + 1 < heap->count) {
        size_t best = best_below(heap, at, late);
        if (!outranks(&ranks[best], &rank, late))
            break;
        ranks[at] = ranks[best];
        if (parent(best) != at && outranks(&rank, &ranks[parent(best)], !late)) {
            weft__rank displaced = ranks[parent(best)];
            ranks[parent(best)] = rank;
            rank = displaced;
        }
        at = best;
    }
    ranks[at] = rank;
}

static bool set_room(weft__heap *heap, size_t room)
{
    weft__rank *ranks = weft__reallocate(heap->ranks, room * sizeof *ranks);
    if (ranks) {
        heap->ranks = ranks;
        heap->room = room;
    }
    return ranks != NULL;
}

static void shrink(weft__heap *heap)
{
    if (heap->room > LEAST_ROOM && heap->count < heap->room / 4)
        set_room(heap, heap->room / 2); /* failing that, it stays as it is */
}

static size_t index_of(const weft__heap *heap, weft__heap_end end)
{
    if (end == WEFT__FIRST || heap->count == 1)
        return 0;
    return heap->count == 2 || outranks(&heap->ranks[1], &heap->ranks[2], true) ? 1 : 2;
}

bool weft__heap_add(weft__heap *heap, void *item, int priority)
{
    if (heap->count == heap->room && !set_room(heap, heap->room ? 2 * heap->room : LEAST_ROOM))
        return false;
    insert(heap, (weft__rank){item, heap->arrivals++, priority});
    return true;
}

void *weft__heap_peek(const weft__heap *heap, weft__heap_end end)
{
    return heap->ranks[index_of(heap, end)].item;
}

void weft__heap_remove(weft__heap *heap, weft__heap_end end)
{
    extract(heap, index_of(heap, end));
    shrink(heap);
}

void weft__heap_filter(weft__heap *heap, bool (*stays)(void *item))
{
    size_t count = heap->count;
    heap->count = 0;
    for (size_t i = 0; i < count; i++)
        if (stays(heap->ranks[i].item))
            insert(heap, heap->ranks[i]);
    shrink(heap);
}

void weft__heap_destroy(weft__heap *heap)
{
    weft__free(heap->ranks);
}
