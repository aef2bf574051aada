/* weft_parallel_for: a range is halved by joins until its pieces are small enough.
 *
 * With no grain given, a loop is cut finely, and a thread's last piece more finely still, so that
 * uneven work ends evenly. But a short loop would be slowed by that. So a seat remembers how long
 * the last loop of that function and about that length took, and cuts this one into pieces that are
 * worth stealing. */
#include "forkjoin/loop.h"

#include "forkjoin/visit.h"

typedef struct {
    weft__range_fn fn;
    void *arg;
    size_t begin, end, grain;
    size_t last_grain;   /* in place of `grain`, for a thread that has nothing else on offer */
    size_t low_bits;     /* cleared in the index of a cut, to round it down */
    _Atomic int failure; /* the first */
} loop;

typedef struct {
    loop *whole;
    size_t begin, end;
} piece;

static bool is_to_be_cut(const loop *whole, size_t size)
{
    return size > whole->last_grain &&
           !weft__skips(weft__my_seat(), weft__as_join_kind(whole->fn)) &&
           (size > whole->grain || weft__offers_at(weft__my_seat()) == 0);
}

static int run_piece(void *arg)
{
    const piece *self = arg;
    loop *whole = self->whole;
    size_t begin = self->begin, end = self->end;
    while (begin != end && !weft__load(&whole->failure, relaxed)) {
        if (is_to_be_cut(whole, end - begin)) {
            size_t middle = (begin + (end - begin) / 2) & ~whole->low_bits;
            return weft__split(weft__as_join_kind(whole->fn), run_piece,
                               &(piece){whole, begin, middle}, &(piece){whole, middle, end});
        }
        size_t stop = end - begin > whole->grain ? begin + whole->grain : end;
        weft__keep_first_failure(&whole->failure, whole->fn(begin, stop, whole->arg));
        begin = stop;
    }
    return 0;
}

static int run_loop(void *arg)
{
    loop *whole = arg;
    run_piece(&(piece){whole, whole->begin, whole->end});
    return weft__load(&whole->failure, relaxed);
}

void weft__for_each(size_t count, size_t grain, weft__range_fn fn, void *arg)
{
    run_loop(&(loop){.fn = fn, .arg = arg, .end = count, .grain = grain, .last_grain = grain});
}

/* ---- Choosing the grain. */

enum {
    FEWEST_EACH = 2, /* pieces for each worker: enough for a loop that is not short after all */
    MOST_EACH = 64,
    PIECE_NS = 15625,                   /* several times the cost of a steal */
    LONG_NS = 8 * MOST_EACH * PIECE_NS, /* so that a last piece is halved up to three times */
    /* Long pieces begin at a multiple of this, so that vectors of an array stay aligned. */
    ROUND = 16,
    LEAST_ROUNDED = 64 * ROUND,
};

static weft__loop_memo *memo_place(uint32_t key)
{
    return &weft__my_seat()->loops[(key ^ key >> 4 ^ key >> 8) % WEFT__LOOP_MEMOS];
}

weft__loop_memo weft__recall_loop(weft_fn kind, size_t count)
{
    uint32_t key = (uint32_t)((uintptr_t)kind + (uintptr_t)__builtin_clzll(count | 1));
    return memo_place(key)->key == key ? *memo_place(key) : (weft__loop_memo){key, LONG_NS, 0};
}

void weft__remember_loop(weft__loop_memo memo, weft_ns start)
{
    weft_ns duration = weft__clock() - start;
    memo.duration = duration < LONG_NS ? (uint32_t)duration : LONG_NS;
    *memo_place(memo.key) = memo;
}

size_t weft__size_worth_stealing(weft__loop_memo memo, size_t count)
{
    size_t each = memo.duration / PIECE_NS > FEWEST_EACH ? memo.duration / PIECE_NS : FEWEST_EACH;
    return weft__piece_size(count, each * weft__ways_to_share(weft__my_seat()->team));
}

static void widen(loop *whole, size_t by)
{
    whole->grain += by;
    whole->last_grain += by;
}

static void choose_grain(loop *whole, weft__loop_memo memo)
{
    size_t count = whole->end - whole->begin;
    size_t least = weft__piece_size(count, MOST_EACH * weft__ways_to_share(weft__my_seat()->team));
    whole->last_grain = weft__size_worth_stealing(memo, count);
    whole->grain = whole->last_grain > least ? whole->last_grain : least;
    if (whole->grain >= LEAST_ROUNDED) {
        whole->low_bits = ROUND - 1;
        /* Rounded halves are not quite even, and the larger must not need another cut. */
        widen(whole, 3 * ROUND);
        whole->grain &= ~whole->low_bits;
        whole->last_grain &= ~whole->low_bits;
    }
}

/* ---- Choosing the first cut.
 *
 * A helper starts late, and its CPU may be slower. The caller could steal back what it has left,
 * but not that data's place in the helper's cache. So a short loop that is repeated moves its first
 * cut a little each time, until the two sides end together. Its lead counts the calls in which the
 * helper ended last, less those in which the caller did. */

enum {
    STEPS_IN_RANGE = 256, /* the cut moves by this share of the range... */
    LEAD_FOR_STEP = 4,    /* ...and not at every call, since each move costs some cache misses */
    MOST_LEAD = STEPS_IN_RANGE / 4 * LEAD_FOR_STEP,
    SHORTEST_LED_NS = 4500, /* a shorter loop is seldom stolen from */
    LONGEST_LED_NS = 4 * PIECE_NS,
};

/* Gives the lead for next time. */
static int run_with_lead(loop *whole, int lead)
{
    size_t count = whole->end - whole->begin, step = count / STEPS_IN_RANGE;
    int steps = lead / LEAD_FOR_STEP;
    size_t cut = (whole->begin + count / 2 + step * (size_t)steps) & ~whole->low_bits;
    widen(whole, step * (size_t)abs(steps)); /* so that the longer side has no more pieces */

    weft__seat *seat = weft__my_seat();
    seat->thief_lag = 0;
    weft__split(weft__as_join_kind(whole->fn), run_piece, &(piece){whole, whole->begin, cut},
                &(piece){whole, cut, whole->end});
    return abs(lead + seat->thief_lag) <= MOST_LEAD ? lead + seat->thief_lag : lead;
}

/* ---- The whole call. */

static int run_with_no_grain(void *arg)
{
    loop *whole = arg;
    size_t count = whole->end - whole->begin;
    weft__loop_memo memo = weft__recall_loop(weft__as_join_kind(whole->fn), count);
    choose_grain(whole, memo);
    weft_ns start = weft__clock();
    if (count >= STEPS_IN_RANGE && memo.duration >= SHORTEST_LED_NS &&
        memo.duration < LONGEST_LED_NS)
        memo.lead = run_with_lead(whole, memo.lead);
    else
        run_loop(whole);
    weft__remember_loop(memo, start);
    return weft__load(&whole->failure, relaxed);
}

int weft_parallel_for(weft_executor *ex, size_t begin, size_t end, size_t grain, weft__range_fn fn,
                      void *arg)
{
    int error = weft__check_not_forked(ex);
    if (!error)
        error = fn ? weft__check_range(begin, end) : weft__refuse_null("fn");
    if (error)
        return error;
    loop whole = {
        .fn = fn, .arg = arg, .begin = begin, .end = end, .grain = grain, .last_grain = grain};
    return weft__compute_in(ex, grain == 0 && begin != end ? run_with_no_grain : run_loop, &whole);
}
