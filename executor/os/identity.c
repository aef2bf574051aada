#include "executor/os/identity.h"

#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "executor/os/process.h"

WEFT__THREAD_LOCAL static int thread_id;

WEFT__AFTER_FORK(forget_thread_id)
{
    thread_id = 0;
}

int weft__thread_id(void)
{
    if (thread_id == 0)
        thread_id = (int)syscall(SYS_gettid);
    return thread_id;
}

const char *weft__system_name(weft__name_buffer *buffer)
{
    *buffer = (weft__name_buffer){};
    prctl(PR_GET_NAME, buffer->text);
    return buffer->text;
}
