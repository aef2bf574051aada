/* Sleeping on a word of memory, and giving up the core. */
#ifndef WEFT_OS_FUTEX_H
#define WEFT_OS_FUTEX_H

#include <stdint.h>
#include <weft/time.h>

/* Sleeps while *word is `expected`. It may return for no reason; false means that the deadline
 * has passed. Leaves errno alone, as do the others. */
bool weft__futex_wait(_Atomic uint32_t *word, uint32_t expected, weft_ns deadline);

/* Wakes one sleeper. The word may have been freed: only its address is used. */
void weft__futex_wake(_Atomic uint32_t *word);

void weft__yield(void);

#endif
