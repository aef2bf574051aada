/* The common pool. */
#include <weft/forkjoin.h>

#include "executor/source.h"

static _Atomic(weft_executor *) common;

/* The parent's has no threads here. It is kept where a leak checker can see it. */
WEFT__AFTER_FORK(forget_common_pool)
{
    [[maybe_unused]] static weft_executor *volatile inherited;
    inherited = weft__exchange(&common, nullptr, relaxed);
}

weft_executor *weft_common_pool(void)
{
    weft_executor *existing = weft__load(&common, acquire);
    if (weft__likely(existing))
        return existing;
    int cpus = weft_cpu_count();
    weft_forkjoin_config config = {
        .name = "common", .parallelism = cpus > 1 ? cpus - 1 : 1, .threads.name = "common-%d"};
    weft_executor *made = weft_forkjoin_new(&config);
    if (!made)
        return nullptr;
    weft__set_flags_locked(made, WEFT__IMMORTAL, WEFT__IMMORTAL); /* nobody else has it yet */
    if (weft__compare_exchange(&common, &existing, made, acq_rel))
        return made;
    weft__discard(made);
    return existing;
}
