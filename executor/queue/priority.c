/* A ranking by priority, with ties in order of arrival.
 *
 * It is a min-max heap, because workers take from one end and DISCARD_OLDEST from the other. An
 * entry on an even level comes before all that are below it, and one on an odd level after.
 *
 * A withdrawn job stays where it is, as a ghost, until it surfaces or ghosts outnumber jobs. A
 * queued future's `mark` is its job's tag, and a ghost's is 0. */
#include "executor/queue/ranking.h"

enum { LEAST_ROOM = 64 };

typedef struct {
    weft__job job;
    uint64_t arrival;
    int priority;
} entry;

typedef struct {
    weft__ranking ranking;
    entry *entries;
    size_t count, room;
    size_t ghosts;
    uint64_t arrivals;
} heap;

static heap *heap_of(weft__ranking *ranking)
{
    return weft__container(ranking, heap, ranking);
}

/* Whether `a` belongs above `b`, on a level that is `late` (odd) or not. */
static bool outranks(const entry *a, const entry *b, bool late)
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

static void insert(heap *h, entry item)
{
    entry *entries = h->entries;
    size_t at = h->count++;
    bool late = is_late_level(at);
    if (at > 0 && outranks(&item, &entries[parent(at)], !late)) {
        entries[at] = entries[parent(at)];
        at = parent(at);
        late = !late;
    }
    for (; at > 2 && outranks(&item, &entries[parent(parent(at))], late); at = parent(parent(at)))
        entries[at] = entries[parent(parent(at))];
    entries[at] = item;
}

/* The child or grandchild of `index` that most belongs in its place. It has a child. */
static size_t best_below(const heap *h, size_t index, bool late)
{
    size_t child = 2 * index + 1, grandchild = 2 * child + 1;
    /* A child with children of its own is never the one. */
    size_t best = grandchild < h->count ? grandchild : child;
    for (size_t i = grandchild + 1; i < grandchild + 4 && i < h->count; i++)
        if (outranks(&h->entries[i], &h->entries[best], late))
            best = i;
    if (child + 1 < h->count && grandchild + 2 >= h->count &&
        outranks(&h->entries[child + 1], &h->entries[best], late))
        best = child + 1;
    return best;
}

/* `at` is the first or the last in order. */
static weft__job extract(heap *h, size_t at)
{
    entry *entries = h->entries;
    weft__job job = entries[at].job;
    entry item = entries[--h->count];
    bool late = is_late_level(at);
    while (2 * at + 1 < h->count) {
        size_t best = best_below(h, at, late);
        if (!outranks(&entries[best], &item, late))
            break;
        entries[at] = entries[best];
        if (parent(best) != at && outranks(&item, &entries[parent(best)], !late)) {
            entry displaced = entries[parent(best)];
            entries[parent(best)] = item;
            item = displaced;
        }
        at = best;
    }
    entries[at] = item;
    return job;
}

static bool set_room(heap *h, size_t room)
{
    entry *entries = weft__reallocate(h->entries, room * sizeof *entries);
    if (entries) {
        h->entries = entries;
        h->room = room;
    }
    return entries != NULL;
}

static void shrink(heap *h)
{
    if (h->room > LEAST_ROOM && h->count < h->room / 4)
        set_room(h, h->room / 2); /* failing that, it stays as it is */
}

/* Lets go of the job if it is a ghost. */
static bool lay_ghost(heap *h, const weft__job *job)
{
    if (h->ghosts == 0 || !weft__future_of(job) || job->future->mark != 0)
        return false;
    h->ghosts--;
    weft__future_let_go(job->future, WEFT__PIN);
    return true;
}

static void lay_all_ghosts(heap *h)
{
    size_t count = h->count;
    h->count = 0;
    for (size_t i = 0; i < count; i++)
        if (!lay_ghost(h, &h->entries[i].job))
            insert(h, h->entries[i]);
    shrink(h);
}

static int push(weft__ranking *ranking, const weft__job *job)
{
    heap *h = heap_of(ranking);
    if (h->count == h->room && !set_room(h, h->room ? 2 * h->room : LEAST_ROOM))
        return weft__refuse_memory("the queue");
    if (weft__future_of(job))
        job->future->mark = job->tag;
    insert(h, (entry){*job, h->arrivals++, weft__task_of(job).priority});
    return 0;
}

static size_t last_in_order(const heap *h)
{
    if (h->count <= 2)
        return h->count - 1;
    return outranks(&h->entries[1], &h->entries[2], true) ? 1 : 2;
}

static bool remove_end(heap *h, bool last, weft__job *job)
{
    do
        *job = extract(h, last ? last_in_order(h) : 0);
    while (lay_ghost(h, job));
    if (weft__future_of(job))
        job->future->mark = 0;
    if (h->ghosts > 0 && h->ghosts == h->count)
        lay_all_ghosts(h);
    shrink(h);
    return true;
}

static bool pop(weft__ranking *ranking, weft__job *job)
{
    return remove_end(heap_of(ranking), false, job);
}

static bool evict(weft__ranking *ranking, weft__job *job)
{
    return remove_end(heap_of(ranking), true, job);
}

static bool withdraw(weft__ranking *ranking, weft_future *future, weft__job *job)
{
    heap *h = heap_of(ranking);
    if (future->mark == 0)
        return false;
    *job = (weft__job){.future = future, .tag = future->mark};
    future->mark = 0;
    if (++h->ghosts > h->count / 2)
        lay_all_ghosts(h);
    return true;
}

static void destroy(weft__ranking *ranking)
{
    weft__free(heap_of(ranking)->entries);
    weft__free(ranking);
}

weft__ranking *weft__priority_ranking_new(void)
{
    heap *h = weft__allocate(sizeof *h);
    if (!h)
        return NULL;
    *h = (heap){.ranking = {push, pop, evict, withdraw, destroy}};
    return &h->ranking;
}
