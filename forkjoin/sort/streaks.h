/* Cutting merges up, and merging spans that hardly interleave. */
#ifndef FORKJOIN_SORT_STREAKS_H
#define FORKJOIN_SORT_STREAKS_H

#include "forkjoin/sort/merge.h"

static inline size_t weft__merge_length(const weft__merge *merge)
{
    return merge->left.count + merge->right.count;
}

/* Cuts the first `count` items of the output off a merge, as a merge of its own. */
weft__merge weft__cut_merge(const weft__order *order, weft__merge *rest, size_t count);

/* Does the start of a merge by copying, for as long as the streaks are long, and returns how many
 * items that was. The right span may be the last part of the output, already in its place. */
size_t weft__copy_streaks(const weft__order *order, weft__merge *rest);

/* Does a whole merge: long streaks by copying, and the rest item by item. */
void weft__merge_spans(const weft__order *order, weft__merge whole);

#endif
