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

/* ---- Learning from the last call.
 *
 * A seat remembers how long the last loop of that function and about that length took. If it was
 * worth sharing, thieves need not wait to see whether this one's first offer lasts. */

enum {
    LONG_NS = 1000000,
    WORTH_SHARING_NS = 4500, /* about twice what that wait, or a steal at its slowest, costs */
};

typedef struct {
    weft__loop_memo *memo;
    uint32_t key;
    uint32_t expected; /* nanoseconds; LONG_NS if it is longer, or not known */
    int lead;
    weft_ns start;
} timing;

static timing start_timing(weft_fn kind, size_t count)
{
    weft__seat *seat = weft__my_seat();
    uintptr_t key = (uintptr_t)kind + (uintptr_t)__builtin_clzll(count | 1);
    weft__loop_memo *memo = &seat->loops[(key ^ key >> 4 ^ key >> 8) % WEFT__LOOP_MEMOS];
    bool known = memo->key == (uint32_t)key;
    if (known && memo->duration >= WORTH_SHARING_NS)
        weft__vouch_for_next_offer(seat);
    return (timing){memo, (uint32_t)key, known ? memo->duration : LONG_NS, known ? memo->lead : 0,
                    weft__clock()};
}

static void end_timing(const timing *self)
{
    weft_ns duration = weft__clock() - self->start;
    *self->memo =
        (weft__loop_memo){self->key, duration < LONG_NS ? (uint32_t)duration : LONG_NS, self->lead};
}

/* ---- weft_parallel_for.
 *
 * With no grain given, a loop is cut finely, so that uneven work ends evenly. But a short loop
 * would be slowed by that, so its pieces are kept worth stealing. */

enum {
    FEWEST_EACH = 2, /* pieces for each worker: enough for a loop that is not short after all */
    MOST_EACH = 64,
    PIECE_NS = LONG_NS / MOST_EACH, /* several times the cost of a steal */
    /* Long pieces begin at a multiple of this, so that vectors of an array stay aligned. */
    ROUND = 16,
    LEAST_ROUNDED = 64 * ROUND,
};

typedef struct {
    range_fn fn;
    void *arg;
    size_t begin, end, grain;
    size_t unround;   /* the bits that are cleared in the index of a cut */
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
            size_t middle = (begin + (end - begin) / 2) & ~whole->unround;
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

static void choose_grain(loop *whole, uint32_t expected)
{
    size_t each = expected / PIECE_NS > FEWEST_EACH ? expected / PIECE_NS : FEWEST_EACH;
    whole->grain =
        piece_size(whole->end - whole->begin, each * weft__ways_to_share(weft__my_seat()->team));
    if (whole->grain >= LEAST_ROUNDED) {
        whole->unround = ROUND - 1;
        whole->grain = (whole->grain + 3 * ROUND) & ~whole->unround; /* halves are not quite even */
    }
}

/* A helper starts late, and its CPU may be slower. The caller could steal back what it has left,
 * but not that data's place in the helper's cache. So a short loop that is repeated moves its first
 * cut a little each time, until the two sides end together. */

enum {
    LEAD_UNITS = 256,
    CALLS_FOR_UNIT = 4, /* each move costs some cache misses */
    MOST_LEAD = LEAD_UNITS / 4 * CALLS_FOR_UNIT,
    SHORT_NS = 4 * PIECE_NS,
};

/* Gives the lead for next time. */
static int run_with_lead(loop *whole, int lead)
{
    size_t count = whole->end - whole->begin, unit = count / LEAD_UNITS;
    int units = lead / CALLS_FOR_UNIT;
    size_t cut = (whole->begin + count / 2 + unit * (size_t)units) & ~whole->unround;
    whole->grain += unit * (size_t)abs(units); /* so that the longer side has no more pieces */

    weft__seat *seat = weft__my_seat();
    seat->thief_lag = 0;
    weft__split(kind_of(whole->fn), run_piece, &(piece){whole, whole->begin, cut},
                &(piece){whole, cut, whole->end});
    return abs(lead + seat->thief_lag) <= MOST_LEAD ? lead + seat->thief_lag : lead;
}

static int run_timed_loop(void *arg)
{
    loop *whole = arg;
    size_t count = whole->end - whole->begin;
    timing timed = start_timing(kind_of(whole->fn), count);
    bool is_short = timed.expected >= WORTH_SHARING_NS && timed.expected < SHORT_NS;
    bool may_lead = whole->grain == 0 && is_short && count >= LEAD_UNITS;
    if (whole->grain == 0)
        choose_grain(whole, timed.expected);
    if (may_lead)
        timed.lead = run_with_lead(whole, timed.lead);
    else
        run_loop(whole);
    end_timing(&timed);
    return weft__load(&whole->call.outcome, relaxed);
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
    return weft__call_in(ex, end - begin > grain ? run_timed_loop : run_loop, &whole);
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

static int run_timed_reduction(void *arg)
{
    share *all = arg;
    timing timed = start_timing(kind_of(all->whole->reducer.fold), all->end - all->begin);
    reduce_share(all);
    end_timing(&timed);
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
    int error =
        weft__call_in(ex, end - begin > whole.grain ? run_timed_reduction : reduce_share, &all);
    if (error == 0)
        error = weft__load(&whole.call.outcome, relaxed);
    if (error == 0)
        memcpy(result, all.accumulator, reducer->size);
    else if (error == WEFT_NO_RESOURCES && reducer->size > sizeof space)
        weft__refuse_memory("an accumulator");
    free_accumulator(all.accumulator, &space);
    return error;
}
