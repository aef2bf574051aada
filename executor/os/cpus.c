#include <weft/pool.h>
#include <weft/time.h>

#include "executor/os/atomic.h"
#include "executor/os/cancel.h"
#include "executor/os/cgroup.h"
#include "executor/os/clock.h"
#include "executor/os/thread.h"

/* Reading the quota costs more than making and closing a pool, and it seldom changes. */
constexpr weft_ns QUOTA_LIFE = 100 * WEFT_MILLISECOND;

static int quota(void)
{
    static _Atomic int cpus;
    static _Atomic weft_ns stale_at; /* publishes `cpus` */
    weft_ns now = weft__clock();
    if (now >= weft__load(&stale_at, acquire)) {
        weft__uncancelled(weft__store(&cpus, weft__cgroup_cpus(""), relaxed));
        weft__store(&stale_at, now + QUOTA_LIFE, release);
    }
    return weft__load(&cpus, relaxed);
}

int weft_cpu_count(void)
{
    cpu_set_t allowed[WEFT__CPU_SETS];
    if (sched_getaffinity(0, sizeof allowed, allowed) != 0)
        return 1;
    int affinity = CPU_COUNT_S(sizeof allowed, allowed);
    int limit = quota();
    return limit < affinity ? limit : affinity;
}
