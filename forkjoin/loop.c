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
 * With no grain given, a loop that nobody helps with is cut into few pieces, since it may be tiny.
 * Once a piece has been stolen, a thread that has little else on offer cuts finer, so that uneven
 * work ends evenly. */

enum {
    COARSE_PIECES = 4, /* for each worker */
    FINE_PIECES = 64,
    LITTLE_ON_OFFER = 2,
};

typedef struct {
    range_fn fn;
    void *arg;
    size_t begin, end;
    size_t coarse, fine; /* sizes of piece; both are the grain, if one was given */
    const weft__seat *caller;
    _Atomic bool shared; /* another thread has taken part; a hint */
    weft__group call;    /* only for its first failure */
} loop;

typedef struct {
    loop *whole;
    size_t begin, end;
} piece;

static bool is_small_enough(const loop *whole, const weft__seat *seat, size_t begin, size_t end)
{
    if (end - begin > whole->coarse)
        return false;
    return end - begin <= whole->fine || !weft__load(&whole->shared, relaxed) ||
           weft__offers_at(seat) >= LITTLE_ON_OFFER;
}

static int run_piece(void *arg)
{
    const piece *self = arg;
    loop *whole = self->whole;
    size_t begin = self->begin, end = self->end;
    const weft__seat *seat = weft__my_seat();
    if (seat != whole->caller && !weft__load(&whole->shared, relaxed))
        weft__store(&whole->shared, true, relaxed);

    while (begin != end && !has_failed(&whole->call)) {
        size_t stop = end;
        if (!is_small_enough(whole, seat, begin, end)) {
            size_t middle = begin + (end - begin) / 2;
            if (!weft__skips(seat, kind_of(whole->fn)))
                return weft__split(kind_of(whole->fn), run_piece, &(piece){whole, begin, middle},
                                   &(piece){whole, middle, end});
            stop = begin + whole->fine;
        }
        weft__group_fail(&whole->call, whole->fn(begin, stop, whole->arg));
        begin = stop;
    }
    return 0;
}

static int run_loop(void *arg)
{
    loop *whole = arg;
    whole->caller = weft__my_seat();
    if (whole->coarse == 0) {
        size_t workers = weft__load(&whole->caller->team->width, relaxed);
        workers = workers > 2 ? workers : 2;
        whole->coarse = piece_size(whole->end - whole->begin, workers * COARSE_PIECES);
        whole->fine = piece_size(whole->coarse, FINE_PIECES / COARSE_PIECES);
    }
    run_piece(&(piece){whole, whole->begin, whole->end});
    return weft__load(&whole->call.outcome, relaxed);
}

int weft_parallel_for(weft_executor *ex, size_t begin, size_t end, size_t grain, range_fn fn,
                      void *arg)
{
    int error = fn ? check_range(begin, end) : weft__refuse_null("fn");
    if (error)
        return error;
    loop whole = {.fn = fn, .arg = arg, .begin = begin, .end = end, .coarse = grain, .fine = grain};
    return weft__call_in(ex, run_loop, &whole);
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
    int error = check_reducer(reducer);
    if (error == 0)
        error = result ? check_range(begin, end) : weft__refuse_null("result");
    if (error)
        return error;

    reduction whole = {*reducer, arg, grain ? grain : automatic_grain(end - begin), {0}};
    accumulator_space space;
    share all = {&whole, begin, end, new_accumulator(&whole, &space)};
    error = weft__call_in(ex, reduce_share, &all);
    if (error == 0)
        error = weft__load(&whole.call.outcome, relaxed);
    if (error == 0)
        memcpy(result, all.accumulator, reducer->size);
    else if (error == WEFT_NO_RESOURCES && reducer->size > sizeof space)
        weft__refuse_memory("an accumulator");
    free_accumulator(all.accumulator, &space);
    return error;
}
