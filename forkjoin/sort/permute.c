/* A permutation is made of cycles, which can only be followed step by step. To do that in parallel,
 * the elements at every SPACING-th place are set aside. That cuts the cycles into chains, each of
 * which starts at one such place and ends by fetching an element that was set aside. The few cycles
 * that pass no such place are followed afterwards. */
#include "forkjoin/sort/permute.h"

#include "forkjoin/loop.h"

enum {
    SPACING = 64,
    CHAINS_IN_PIECE = 256,
    CHAINS_AT_ONCE = 16, /* followed in turn, so that their cache misses overlap */
    /* Bytes of an element. After that the processor sees the pattern. */
    MOST_PREFETCHED = 4 * WEFT__CACHE_LINE,
};

size_t weft__spare_elements(size_t count)
{
    return (count + SPACING - 1) / SPACING;
}

static char *element(const weft__permutation *self, size_t place)
{
    return self->array + place * self->size;
}

static size_t source_of(const weft__permutation *self, size_t place)
{
    return (size_t)(self->sources[place] - self->array) / self->size;
}

static void fill(const weft__permutation *self, size_t place, const char *from)
{
    memcpy(element(self, place), from, self->size);
    self->sources[place] = element(self, place);
}

static int set_aside(size_t begin, size_t end, void *arg)
{
    const weft__permutation *self = arg;
    for (size_t chain = begin; chain < end; chain++)
        memcpy(self->spare + chain * self->size, element(self, chain * SPACING), self->size);
    return 0;
}

typedef struct {
    size_t place, source; /* the next move */
} step;

static step plan_step(const weft__permutation *self, size_t place)
{
    size_t source = source_of(self, place);
    __builtin_prefetch(&self->sources[source]);
    for (size_t at = 0; at < self->size && at < MOST_PREFETCHED; at += WEFT__CACHE_LINE)
        __builtin_prefetch(element(self, source) + at);
    __builtin_prefetch(element(self, source + 1) - 1);
    return (step){place, source};
}

static int follow_chains(size_t begin, size_t end, void *arg)
{
    const weft__permutation *self = arg;
    step steps[CHAINS_AT_ONCE];
    size_t active = 0;
    while (active > 0 || begin < end) {
        while (active < CHAINS_AT_ONCE && begin < end)
            steps[active++] = plan_step(self, begin++ * SPACING);
        for (size_t i = active; i-- > 0;) {
            step next = steps[i];
            if (next.source % SPACING == 0) {
                fill(self, next.place, self->spare + next.source / SPACING * self->size);
                steps[i] = steps[--active];
            } else {
                fill(self, next.place, element(self, next.source));
                steps[i] = plan_step(self, next.source);
            }
        }
    }
    return 0;
}

static void follow_cycle(const weft__permutation *self, size_t start)
{
    memcpy(self->spare, element(self, start), self->size);
    size_t place = start;
    for (size_t source = source_of(self, place); source != start; source = source_of(self, place)) {
        fill(self, place, element(self, source));
        place = source;
    }
    fill(self, place, self->spare);
}

void weft__permute(weft__permutation *permutation)
{
    size_t chains = weft__spare_elements(permutation->count);
    weft__for_each(chains, CHAINS_IN_PIECE, set_aside, permutation);
    weft__for_each(chains, CHAINS_IN_PIECE, follow_chains, permutation);
    for (size_t place = 0; place < permutation->count; place++)
        if (permutation->sources[place] != element(permutation, place))
            follow_cycle(permutation, place);
}
