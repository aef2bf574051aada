/* The calling thread, as ps and gdb know it. */
#ifndef WEFT_OS_IDENTITY_H
#define WEFT_OS_IDENTITY_H

#include "executor/os/thread.h"

int weft__thread_id(void); /* positive; a system call only the first time */

typedef struct {
    char text[WEFT__THREAD_NAME_MAX + 1];
} weft__name_buffer;

const char *weft__system_name(weft__name_buffer *buffer);

#endif
