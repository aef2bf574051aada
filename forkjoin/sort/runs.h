/* Order that the sort's input has already. */
#ifndef FORKJOIN_SORT_RUNS_H
#define FORKJOIN_SORT_RUNS_H

#include "forkjoin/sort/items.h"

/* Items in a row of which none is after the next, or each is. */
typedef struct {
    size_t count;
    bool descends;
} weft__ordered_run;

/* The span has at least 2 items. */
weft__ordered_run weft__first_run(const weft__order *order, weft__span span);

/* Whether a run is too long to be chance, in a span of that many items. */
bool weft__is_long_run(weft__ordered_run run, size_t count);

/* Whether a few looks at the span find a long run, or a trend from one end to the other. */
bool weft__seems_orderly(const weft__order *order, weft__span span);

/* Swaps the items from `begin` up to `end` with those as far from the other end of the span. */
void weft__mirror(const weft__order *order, weft__span span, size_t begin, size_t end);

#endif
