/* Refusals that many calls share. Each sets this thread's last error and returns its code. */
#ifndef WEFT_INTERNAL_ERROR_H
#define WEFT_INTERNAL_ERROR_H

#include <weft/error.h>

/* With the code's own description as the message. */
int weft__refuse(int code);

/* WEFT_INVALID: "<field> is NULL". */
int weft__refuse_null(const char *field);

/* WEFT_NO_RESOURCES: "no memory for <what>". */
int weft__refuse_memory(const char *what);

#endif
