/* weft_parallel_sort: checks the call, and finds it memory and threads.
 *
 * Small elements are themselves the items that stretches.c sorts. For large ones the items are
 * pointers, and afterwards permute.c moves each element into place. */
#include "forkjoin/loop.h"
#include "forkjoin/sort/permute.h"
#include "forkjoin/sort/stretches.h"
#include "forkjoin/visit.h"

enum {
    STACK_BUFFER = 1024, /* bytes */
    /* Between these two numbers of elements, a sort is shared if it would take so long. */
    MOST_NEVER_SHARED = 32,
    FEWEST_ALWAYS_SHARED = 512,
    SHORTEST_SHARED_NS = 32000,
    TIMED_COMPARISONS = 8,
};

typedef struct {
    weft__order order; /* of the elements */
    char *array;
    size_t count;
} request;

static size_t space_for(const request *self)
{
    size_t size = self->order.size;
    if (size <= WEFT__LARGEST_ITEM)
        return weft__buffer_items(self->count) * size + WEFT__LARGEST_ITEM;
    return (self->count + weft__buffer_items(self->count)) * sizeof(char *) +
           weft__spare_elements(self->count) * size;
}

static void sort_directly(const request *self, char *space)
{
    /* The comparison sees elements in the buffer, and none is more aligned than it is large. */
    char *buffer = space + (-(uintptr_t)space & (WEFT__LARGEST_ITEM - 1));
    weft__sort_items(self->order, self->array, buffer, self->count);
}

static int point_at_elements(size_t begin, size_t end, void *arg)
{
    const weft__permutation *identity = arg;
    for (size_t i = begin; i < end; i++)
        identity->sources[i] = identity->array + i * identity->size;
    return 0;
}

static void sort_through_pointers(const request *self, char **space)
{
    size_t count = self->count;
    weft__permutation permutation = {self->array, count, self->order.size, space,
                                     (char *)(space + count + weft__buffer_items(count))};
    weft__for_each(count, WEFT__LARGEST_MOVE, point_at_elements, &permutation);
    weft__order order = self->order;
    order.size = sizeof(char *);
    order.indirect = true;
    if (weft__sort_items(order, space, space + count, count))
        weft__permute(&permutation);
}

static int run_request(void *arg)
{
    const request *self = arg;
    if (self->count < 2)
        return 0;
    char *on_stack[STACK_BUFFER / sizeof(char *)];
    char **space =
        space_for(self) <= sizeof on_stack ? on_stack : weft__allocate_bulk(space_for(self));
    if (!space)
        return weft__refuse_memory("the sort's buffer");

    if (self->order.size <= WEFT__LARGEST_ITEM)
        sort_directly(self, (char *)space);
    else
        sort_through_pointers(self, space);
    if (space != on_stack)
        weft__free(space);
    return 0;
}

/* Moving half of a short sort to another core takes longer than sorting it, unless comparisons are
 * slow. So a few of them are timed. */
static bool is_worth_sharing(const request *self)
{
    if (self->count <= MOST_NEVER_SHARED)
        return false;
    if (self->count >= FEWEST_ALWAYS_SHARED)
        return true;
    size_t size = self->order.size;
    weft_ns start = weft__clock();
    for (size_t i = 0; i < TIMED_COMPARISONS; i++)
        weft__compare(&self->order, self->array + i * size, self->array + (i + 1) * size);
    size_t comparisons = self->count * weft__log2(self->count);
    return (size_t)(weft__clock() - start) * comparisons / TIMED_COMPARISONS >= SHORTEST_SHARED_NS;
}

int weft_parallel_sort(weft_executor *ex, void *base, size_t count, size_t size,
                       int (*compare)(const void *a, const void *b, void *arg), void *arg)
{
    int error = weft__check_not_forked(ex);
    if (error)
        return error;
    if (!compare)
        return weft__refuse_null("compare");
    if (!base && count > 0)
        return weft__refuse_null("base");
    if (size == 0)
        return weft_set_error(WEFT_INVALID, "size is 0, but must be at least 1");
    if (count > PTRDIFF_MAX / size)
        return weft_set_error(WEFT_INVALID, "count (%zu) times size (%zu) is more than any array",
                              count, size);

    request call = {{.compare = compare, .arg = arg, .size = size}, base, count};
    weft__team *team;
    error = weft__find_team(ex, &team);
    if (error)
        return error;
    call.order.alone = !is_worth_sharing(&call);
    return call.order.alone ? run_request(&call) : weft__visit(team, run_request, &call, true);
}
