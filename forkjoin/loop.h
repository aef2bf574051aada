/* Loops over a range, and what reductions share with them. */
#ifndef FORKJOIN_LOOP_H
#define FORKJOIN_LOOP_H

#include <weft/parallel.h>

#include "forkjoin/join.h"

typedef int (*weft__range_fn)(size_t begin, size_t end, void *arg);

/* A weft_parallel_for from 0 that cannot fail. If `count` is above `grain`, the thread must have a
 * seat. */
void weft__for_each(size_t count, size_t grain, weft__range_fn fn, void *arg);

/* The kind of a loop's joins is the user's function, so tiny pieces cost little more than calls.
 * A kind is only ever compared. The type between is one that any function may be cast through. */
#define weft__as_join_kind(function) ((weft_fn)(void (*)(void))(function))

/* What the caller's seat knows of loops of that kind and about that length. */
weft__loop_memo weft__recall_loop(weft_fn kind, size_t count);
void weft__remember_loop(weft__loop_memo memo, weft_ns start); /* of a call that has just ended */
size_t weft__size_worth_stealing(weft__loop_memo memo, size_t count);

static inline int weft__check_range(size_t begin, size_t end)
{
    if (end < begin)
        return weft_set_error(WEFT_INVALID, "end (%zu) is below begin (%zu)", end, begin);
    return 0;
}

/* The size of piece that cuts `count`, which may be 0, into at most that many. */
static inline size_t weft__piece_size(size_t count, size_t pieces)
{
    return count == 0 ? 1 : (count - 1) / pieces + 1;
}

#endif
