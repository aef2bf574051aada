/* Sorting an array of items, on as many threads as will help. */
#ifndef FORKJOIN_SORT_STRETCHES_H
#define FORKJOIN_SORT_STRETCHES_H

#include "forkjoin/sort/items.h"

/* Items that are moved with no join. A sort that is `alone` has fewer, and so needs no seat. */
enum { WEFT__LARGEST_MOVE = 16384 };

/* How many items the buffer for that many must hold. */
size_t weft__buffer_items(size_t count);

/* `count` is at least 2. Returns whether anything has moved. */
bool weft__sort_items(weft__order order, void *array, void *buffer, size_t count);

#endif
