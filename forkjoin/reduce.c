/* weft_parallel_reduce: a range is halved by joins, and the halves' accumulators are combined on
 * the way back. Where it is cut depends on nothing but the range and the grain.
 * With no grain given, only ranges that are worth stealing are offered: see loop.c. */
#include "forkjoin/loop.h"
#include "forkjoin/visit.h"

enum {
    /* With no grain given: pieces of about USUAL_GRAIN, but within these limits on their number. */
    USUAL_GRAIN = 2048,
    FEWEST_PIECES = 32,
    MOST_PIECES = 1024,
    LARGEST_ON_STACK = 256, /* accumulator, in bytes */
};

typedef struct {
    weft_reducer reducer;
    void *arg;
    size_t grain;
    size_t unshared;     /* a range of up to this size is left to one thread */
    _Atomic int failure; /* the first */
} reduction;

typedef struct {
    reduction *whole;
    size_t begin, end;
    void *accumulator; /* starts as the identity */
} share;

static bool has_failed(const reduction *whole)
{
    return weft__load(&whole->failure, relaxed) != 0;
}

/* Space for an accumulator, aligned for any vector type. */
typedef struct {
    alignas(WEFT__CACHE_LINE) char bytes[LARGEST_ON_STACK];
} accumulator_space;

/* NULL, and the reduction has failed, if there is no memory. */
static void *new_accumulator(reduction *whole, accumulator_space *space)
{
    size_t size = whole->reducer.size;
    void *accumulator = size <= sizeof *space ? space : weft__allocate_lines(size);
    if (accumulator)
        return memcpy(accumulator, whole->reducer.identity, size);
    weft__keep_first_failure(&whole->failure, WEFT_NO_RESOURCES);
    return nullptr;
}

static void free_accumulator(void *accumulator, const accumulator_space *space)
{
    if (accumulator != space)
        weft__free(accumulator);
}

static int reduce_share(void *arg);

static void reduce_halves(const share *self)
{
    reduction *whole = self->whole;
    accumulator_space space;
    size_t middle = self->begin + (self->end - self->begin) / 2;
    share left = {whole, self->begin, middle, self->accumulator};
    share right = {whole, middle, self->end, new_accumulator(whole, &space)};

    weft_fn kind = weft__as_join_kind(whole->reducer.fold);
    if (self->end - self->begin <= whole->unshared || weft__skips(weft__my_seat(), kind)) {
        reduce_share(&left);
        reduce_share(&right);
    } else {
        weft__split(kind, reduce_share, &left, &right);
    }
    if (!has_failed(whole))
        whole->reducer.combine(left.accumulator, right.accumulator, whole->arg);
    free_accumulator(right.accumulator, &space);
}

static int reduce_share(void *arg)
{
    const share *self = arg;
    reduction *whole = self->whole;
    if (self->begin == self->end || has_failed(whole))
        return 0;
    if (self->end - self->begin > whole->grain)
        reduce_halves(self);
    else
        weft__keep_first_failure(
            &whole->failure,
            whole->reducer.fold(self->begin, self->end, self->accumulator, whole->arg));
    return 0;
}

static int reduce_with_no_grain(void *arg)
{
    const share *all = arg;
    size_t count = all->end - all->begin;
    weft__loop_memo memo = weft__recall_loop(weft__as_join_kind(all->whole->reducer.fold), count);
    all->whole->unshared = weft__size_worth_stealing(memo, count);
    weft_ns start = weft__clock();
    reduce_share(arg);
    weft__remember_loop(memo, start);
    return 0;
}

static size_t automatic_grain(size_t count)
{
    size_t largest = weft__piece_size(count, FEWEST_PIECES),
           smallest = weft__piece_size(count, MOST_PIECES);
    if (largest < USUAL_GRAIN)
        return largest;
    return smallest > USUAL_GRAIN ? smallest : USUAL_GRAIN;
}

static int check_reducer(const weft_reducer *reducer)
{
    if (!reducer)
        return weft__refuse_null("reducer");
    if (reducer->size == 0 || reducer->size > PTRDIFF_MAX)
        return weft_set_error(WEFT_INVALID, "reducer.size is %zu, which no accumulator has",
                              reducer->size);
    if (!reducer->identity)
        return weft__refuse_null("reducer.identity");
    if (!reducer->fold)
        return weft__refuse_null("reducer.fold");
    return reducer->combine ? 0 : weft__refuse_null("reducer.combine");
}

int weft_parallel_reduce(weft_executor *ex, size_t begin, size_t end, size_t grain,
                         const weft_reducer *reducer, void *arg, void *result)
{
    int error = weft__check_not_forked(ex);
    if (error)
        return error;
    if (!result)
        return weft__refuse_null("result");
    if (check_reducer(reducer) || weft__check_range(begin, end))
        return WEFT_INVALID;

    reduction whole = {
        .reducer = *reducer, .arg = arg, .grain = grain ? grain : automatic_grain(end - begin)};
    accumulator_space space;
    share all = {&whole, begin, end, new_accumulator(&whole, &space)};
    if (!all.accumulator)
        return weft__refuse_memory("an accumulator");
    error = weft__compute_in(ex, grain ? reduce_share : reduce_with_no_grain, &all);
    if (error == 0)
        error = weft__load(&whole.failure, relaxed);
    if (error == 0)
        memcpy(result, all.accumulator, reducer->size);
    else if (error == WEFT_NO_RESOURCES && reducer->size > sizeof space)
        weft__refuse_memory("an accumulator");
    free_accumulator(all.accumulator, &space);
    return error;
}
