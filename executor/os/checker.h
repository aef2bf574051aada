#ifndef WEFT_OS_CHECKER_H
#define WEFT_OS_CHECKER_H

/* Whether a sanitizer or Valgrind watches this process's heap. The answer never changes. */
bool weft__is_heap_checked(void);

#endif
