#include "executor/os/placement.h"

#include <sys/prctl.h>

void weft__leave_cpu(int cpu, int threads)
{
    if (prctl(PR_GET_SECCOMP) > 0) /* a hardened service's filter kills for sched_setaffinity */
        return;
    cpu_set_t allowed;
    if (cpu < 0 || sched_getaffinity(0, sizeof allowed, &allowed) != 0 ||
        CPU_COUNT(&allowed) < threads)
        return;
    cpu_set_t others = allowed;
    CPU_CLR((size_t)cpu, &others);
    if (CPU_COUNT(&others) > 0 && sched_setaffinity(0, sizeof others, &others) == 0)
        sched_setaffinity(0, sizeof allowed, &allowed);
}
