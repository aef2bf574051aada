/* Merging, and sorting by merging, on one thread. */
#ifndef FORKJOIN_MERGE_H
#define FORKJOIN_MERGE_H

#include "forkjoin/items.h"

/* Two sorted spans, and a place for them that overlaps neither. Ties go to `left`. */
typedef struct {
    weft__span left, right;
    char *out;
} weft__merge;

/* Sorts the span into `out`. That and `spare` each have room for it, and it is at one of them. */
void weft__merge_sort(const weft__order *order, weft__span span, char *out, char *spare);

void weft__merge_items(const weft__order *order, weft__merge whole);

/* Cuts the first `count` items of the output off a merge, as a merge of its own. */
weft__merge weft__cut_merge(const weft__order *order, weft__merge *rest, size_t count);

/* Does the start of a merge by copying, for as long as each span gives many items in a row. Here
 * the output may end where the right span does. */
void weft__merge_streaks(const weft__order *order, weft__merge *rest);

#endif
