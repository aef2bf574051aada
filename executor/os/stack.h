/* More stack for a thread that is running short. */
#ifndef WEFT_OS_STACK_H
#define WEFT_OS_STACK_H

#include <stddef.h>

#include "executor/os/process.h"

/* Each extension takes 4 MiB of nesting. The limit stops a runaway before the machine's memory. */
enum { WEFT__EXTENSION_BYTES = 4 << 20, WEFT__MOST_EXTENSIONS = 256 };

typedef struct {
    uintptr_t floor; /* the lowest address of the stack or extension that is in use */
    size_t reserve;  /* half of the thread's own stack; SIZE_MAX until that has been measured */
    /* Mapping one takes as long as 200 short tasks, and a task at the edge needs one for each. */
    char *spare;
    int extensions; /* in use */
    bool keeps_spare;
    bool is_denied; /* the innermost weft__call_with_stack needed an extension, and got none */
} weft__stack_state;

WEFT__HIDDEN WEFT__THREAD_LOCAL extern weft__stack_state weft__stack;

/* Whether less than the reserve may be left. Not so on a stack that the program has switched to. */
static inline bool weft__stack_seems_short(void)
{
    return (uintptr_t)__builtin_frame_address(0) - weft__stack.floor < weft__stack.reserve;
}

/* Calls `run` on this thread, with the reserve at its disposal. If need be that is on an extension.
 * If none can be had it is called all the same, with `is_denied` set. */
void weft__call_with_stack(void (*run)(void *context), void *context);

/* Whether this thread keeps one extension between calls. If so, it must say no before it ends. */
void weft__keep_spare_stack(bool keeps);

#endif
