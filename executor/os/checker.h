#ifndef WEFT_OS_CHECKER_H
#define WEFT_OS_CHECKER_H

/* Whether a sanitizer or Valgrind watches this process's heap. The answer never changes. */
bool weft__is_heap_checked(void);

/* Tells Valgrind of a stack that the thread is about to switch to, and later of its end. */
unsigned weft__declare_stack(const char *start, const char *end);
void weft__retract_stack(unsigned name);

#endif
