/* weft_parallel_for and weft_parallel_reduce: a range is halved by joins until it is small enough.
 * The kind of those joins is the user's function, so tiny pieces cost little more than calls. */
#include <weft/parallel.h>

#include "forkjoin/join.h"

#include <string.h>

typedef int (*range_fn)(size_t begin, size_t end, void *arg);

/* Only ever compared. The type between is the one that any function may be cast through. */
#define kind_of(function) ((weft_fn)(void (*)(void))(function))

static int check_range(size_t begin, size_t end)
{
    if (end < begin)
        return weft_set_error(WEFT_INVALID, "end (%zu) is below begin (%zu)", end, begin);
    return 0;
}

/* The size of piece that cuts `count`, which may be 0, into at most that many. */
static size_t piece_size(size_t count, size_t pieces)
{
    return count == 0 ? 1 : (count - 1) / pieces + 1;
}

static bool has_failed(const weft__group *call)
{
    return weft__load(&call->outcome, relaxed) != 0;
}

/* ---- weft_parallel_for.
 *
 * With no grain given, a loop is cut finely, so that uneven work ends evenly. But a short loop
 * would be slowed by that. So a seat remembers how long the last loop of that function and about
 * that length took, and pieces are kept worth stealing. */

enum {
    FEWEST_EACH = 2, /* pieces for each worker: enough for a loop that is not short after all */
    MOST_EACH = 64,
    PIECE_NS = 16000, /* several times the cost of a steal */
    LONG_NS = MOST_EACH * PIECE_NS,
    WORTH_SHARING_NS = 7000,
};

typedef struct {
    range_fn fn;
    void *arg;
    size_t begin, end, grain;
    weft__group call; /* only for its first failure */
} loop;

typedef struct {
    loop *whole;
    size_t begin, end;
} piece;

static int run_piece(void *arg)
{
    const piece *self = arg;
    loop *whole = self->whole;
    size_t begin = self->begin, end = self->end;
    while (begin != end && !has_failed(&whole->call)) {
        bool large = end - begin > whole->grain;
        if (large && !weft__skips(weft__my_seat(), kind_of(whole->fn))) {
            size_t middle = begin + (end - begin) / 2;
            return weft__split(kind_of(whole->fn), run_piece, &(piece){whole, begin, middle},
                               &(piece){whole, middle, end});
        }
        size_t stop = large ? begin + whole->grain : end;
        weft__group_fail(&whole->call, whole->fn(begin, stop, whole->arg));
        begin = stop;
    }
    return 0;
}

static int run_loop(void *arg)
{
    loop *whole = arg;
    run_piece(&(piece){whole, whole->begin, whole->end});
    return weft__load(&whole->call.outcome, relaxed);
}

static int run_loop_choosing_grain(void *arg)
{
    loop *whole = arg;
    weft__seat *seat = weft__my_seat();
    size_t count = whole->end - whole->begin;
    uintptr_t key = (uintptr_t)whole->fn + (uintptr_t)__builtin_clzll(count | 1);
    weft__loop_memo *memo = &seat->loops[(key ^ key >> 4 ^ key >> 8) % WEFT__LOOP_MEMOS];

    bool known = memo->key == (uint32_t)key;
    size_t each = known ? memo->duration / PIECE_NS : MOST_EACH;
    size_t workers = weft__load(&seat->team->width, relaxed);
    whole->grain =
        piece_size(count, (workers > 2 ? workers : 2) * (each > FEWEST_EACH ? each : FEWEST_EACH));
    if (known && memo->duration >= WORTH_SHARING_NS)
        weft__vouch_for_next_offer(seat);

    weft_ns start = weft__clock();
    int outcome = run_loop(whole);
    weft_ns duration = weft__clock() - start;
    *memo = (weft__loop_memo){(uint32_t)key, duration < LONG_NS ? (uint32_t)duration : LONG_NS};
    return outcome;
}

void weft__for_each(size_t count, size_t grain, range_fn fn, void *arg)
{
    run_loop(&(loop){.fn = fn, .arg = arg, .end = count, .grain = grain});
}

int weft_parallel_for(weft_executor *ex, size_t begin, size_t end, size_t grain, range_fn fn,
                      void *arg)
{
    int error = fn ? check_range(begin, end) : weft__refuse_null("fn");
    if (error)
        return error;
    loop whole = {.fn = fn, .arg = arg, .begin = begin, .end = end, .grain = grain};
    return weft__call_in(ex, grain ? run_loop : run_loop_choosing_grain, &whole);
}

/* ---- weft_parallel_reduce. */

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
    weft__group call; /* only for its first failure */
} reduction;

typedef struct {
    reduction *whole;
    size_t begin, end;
    void *accumulator; /* starts as the identity */
} share;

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
    weft__group_fail(&whole->call, WEFT_NO_RESOURCES);
    return NULL;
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

    weft_fn kind = kind_of(whole->reducer.fold);
    if (weft__skips(weft__my_seat(), kind)) {
        reduce_share(&left);
        reduce_share(&right);
    } else {
        weft__split(kind, reduce_share, &left, &right);
    }
    if (!has_failed(&whole->call))
        whole->reducer.combine(left.accumulator, right.accumulator, whole->arg);
    free_accumulator(right.accumulator, &space);
}

static int reduce_share(void *arg)
{
    const share *self = arg;
    reduction *whole = self->whole;
    if (self->begin == self->end || has_failed(&whole->call))
        return 0;
    if (self->end - self->begin > whole->grain)
        reduce_halves(self);
    else
        weft__group_fail(&whole->call, whole->reducer.fold(self->begin, self->end,
                                                           self->accumulator, whole->arg));
    return 0;
}

static size_t automatic_grain(size_t count)
{
    size_t largest = piece_size(count, FEWEST_PIECES), smallest = piece_size(count, MOST_PIECES);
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
    if (!result)
        return weft__refuse_null("result");
    if (check_reducer(reducer) || check_range(begin, end))
        return WEFT_INVALID;

    reduction whole = {*reducer, arg, grain ? grain : automatic_grain(end - begin), {0}};
    accumulator_space space;
    share all = {&whole, begin, end, new_accumulator(&whole, &space)};
    if (!all.accumulator)
        return weft__refuse_memory("an accumulator");
    int error = weft__call_in(ex, reduce_share, &all);
    if (error == 0)
        error = weft__load(&whole.call.outcome, relaxed);
    if (error == 0)
        memcpy(result, all.accumulator, reducer->size);
    else if (error == WEFT_NO_RESOURCES && reducer->size > sizeof space)
        weft__refuse_memory("an accumulator");
    free_accumulator(all.accumulator, &space);
    return error;
}
