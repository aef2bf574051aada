/* The last step of sorting large elements: moving each to its place, once and within the array. */
#ifndef FORKJOIN_SORT_PERMUTE_H
#define FORKJOIN_SORT_PERMUTE_H

#include <stddef.h>

typedef struct {
    char *array;
    size_t count, size;
    char **sources; /* for each place, the element that belongs there; used up */
    char *spare;    /* room for weft__spare_elements(count) elements */
} weft__permutation;

size_t weft__spare_elements(size_t count);

/* For more than a few thousand elements, the thread must have a seat. */
void weft__permute(weft__permutation *permutation);

#endif
