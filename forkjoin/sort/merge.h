/* Merging, and sorting by merging, on one thread. */
#ifndef FORKJOIN_SORT_MERGE_H
#define FORKJOIN_SORT_MERGE_H

#include "forkjoin/sort/items.h"

/* Two sorted spans, and a place for them that overlaps neither. Ties go to `left`. */
typedef struct {
    weft__span left, right;
    char *out;
} weft__merge;

/* Sorts the span into `out`. That and `spare` each have room for it, and it is at one of them. */
void weft__merge_sort(const weft__order *order, weft__span span, char *out, char *spare);

/* Makes about one comparison for each item. streaks.h may need far fewer. */
void weft__merge_items(const weft__order *order, weft__merge whole);

#endif
