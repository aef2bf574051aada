/* A min-max heap: items ranked by priority and then by arrival, with both the first and the last at
 * hand. Ready when zeroed. It has no lock. */
#ifndef WEFT_QUEUE_HEAP_H
#define WEFT_QUEUE_HEAP_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

typedef struct {
    void *item;
    uint64_t arrival;
    int priority;
} weft__rank;

typedef struct {
    weft__rank *ranks;
    size_t count, room;
    uint64_t arrivals;
} weft__heap;

typedef enum { WEFT__FIRST, WEFT__LAST } weft__heap_end;

bool weft__heap_add(weft__heap *heap, void *item, int priority); /* false: no memory */

/* For both, the heap is not empty. */
void *weft__heap_peek(const weft__heap *heap, weft__heap_end end);
void weft__heap_remove(weft__heap *heap, weft__heap_end end);

/* Shows every item to `stays`, and removes those for which it gives false. */
void weft__heap_filter(weft__heap *heap, bool (*stays)(void *item));

void weft__heap_destroy(weft__heap *heap);

#endif
