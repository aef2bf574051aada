#include "executor/error.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

/* The message is kept in place so that a refusal can be explained with no memory to be had. */
static thread_local struct {
    int code;
    bool has_no_text; /* the code's own description is the message */
    char text[256];
} last;

const char *weft_strerror(int error)
{
    switch (error) {
    case 0:
        return "success";
    case WEFT_INVALID:
        return "invalid argument";
    case WEFT_NO_RESOURCES:
        return "out of memory, threads or descriptors";
    case WEFT_REJECTED:
        return "rejected: the executor is saturated";
    case WEFT_SHUTDOWN:
        return "the executor has shut down";
    case WEFT_TIMEOUT:
        return "timed out";
    case WEFT_CANCELLED:
        return "cancelled";
    case WEFT_INTERRUPTED:
        return "interrupted";
    case WEFT_DEADLOCK:
        return "deadlock: the wait could never end";
    case WEFT_UNSUPPORTED:
        return "not supported by this kind of executor";
    case WEFT_FORKED:
        return "the handle was made before fork()";
    case WEFT_THREAD_DIED:
        return "the task ended its thread";
    default:
        return "the task's own error";
    }
}

const char *weft_last_error(void)
{
    return last.has_no_text ? weft_strerror(last.code) : last.text;
}

int weft_last_error_code(void)
{
    return last.code;
}

int weft_set_error(int code, const char *format, ...)
{
    if (!format)
        return weft__refuse(code);
    char text[sizeof last.text]; /* the old message may be among the arguments */
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(text, sizeof text, format, arguments);
    va_end(arguments);
    memcpy(last.text, text, strlen(text) + 1);
    last.has_no_text = false;
    last.code = code;
    return code;
}

int weft__refuse(int code)
{
    last.has_no_text = true;
    last.code = code;
    return code;
}

int weft__refuse_null(const char *field)
{
    weft_set_error(WEFT_INVALID, "%s is NULL", field);
    return WEFT_INVALID;
}

int weft__refuse_memory(const char *what)
{
    weft_set_error(WEFT_NO_RESOURCES, "no memory for %s", what);
    return WEFT_NO_RESOURCES;
}

const char *weft_version(void)
{
    return WEFT_VERSION_TEXT;
}
