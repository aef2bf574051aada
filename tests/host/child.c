#include "host/child.h"

#include "support/latch.h"

#include <errno.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

int in_child(weft_fn fn, void *arg)
{
    fflush(stdout);
    pid_t child = fork();
    if (child < 0)
        return -1;
    if (child == 0) {
        /* cmocka would catch a crash, and go on to run the other tests in the child. */
        signal(SIGSEGV, SIG_DFL);
        signal(SIGBUS, SIG_DFL);
        alarm((unsigned)(2 * PATIENCE / WEFT_SECOND));
        _exit(fn(arg));
    }
    int status = 0;
    while (waitpid(child, &status, 0) < 0) {
        if (errno != EINTR)
            return -1;
    }
    return WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status);
}

void require_at(bool holds, const char *text, const char *file, int line)
{
    if (!holds) {
        dprintf(STDERR_FILENO, "%s:%d: in the child, not true: %s\n", file, line, text);
        _exit(1);
    }
}

void cap_memory(size_t spare_bytes)
{
    char text[64] = "";
    FILE *sizes = fopen("/proc/self/statm", "r");
    require(sizes && fgets(text, sizeof text, sizes));
    fclose(sizes);
    rlim_t cap = strtoul(text, nullptr, 10) * (rlim_t)sysconf(_SC_PAGESIZE) + spare_bytes;
    require(setrlimit(RLIMIT_AS, &(struct rlimit){cap, cap}) == 0);
}
