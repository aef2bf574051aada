/* Sorting items of which many are equal. */
#ifndef FORKJOIN_SORT_QUICKSORT_H
#define FORKJOIN_SORT_QUICKSORT_H

#include "forkjoin/sort/items.h"

/* Whether a sample of the span has equal items. `scratch` has room for the span. */
bool weft__seems_repetitive(const weft__order *order, weft__span span, char *scratch);

/* As weft__merge_sort, but by partitioning, and in parallel. */
void weft__quicksort(const weft__order *order, weft__span span, char *out, char *spare);

#endif
