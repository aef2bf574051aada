/* shapes/tasks.h on any kind of executor, or on that many `serials` over it. */
#include "tests/bench/shapes/tasks.h"

#include "tests/bench/shapes/kernels.h"
#include "tests/bench/weft/driver.h"

#include <stdlib.h>
#include <sys/resource.h>

static weft_executor *pool, **serials;
static size_t serial_count;
static bool ranked, named;
static uint64_t priority_mask;
static weft_future *futures[FUTURE_SLOTS];

void pool_open(void)
{
    pool = executor_open();
    ranked = bench_is("kind", "priority");
    priority_mask = (UINT64_C(1) << bench_option("priority_bits")) - 1;
    named = bench_option("named");
    serial_count = bench_option("serials");
    if (serial_count)
        serials = bench_allocate(serial_count, sizeof(weft_executor *));
    for (size_t i = 0; i < serial_count; i++) {
        serials[i] = weft_serial_new(pool);
        MUST(serials[i]);
    }
}

void pool_close(void)
{
    for (size_t i = 0; i < serial_count; i++)
        weft_close(serials[i]);
    free(serials);
    weft_close(pool);
}

static void release(void *arg)
{
    CHECK(arg);
}

static void execute_as_asked(pool_task *task, size_t index)
{
    weft_executor *ex = serial_count ? serials[index % serial_count] : pool;
    if (!ranked && !named) {
        MUST(weft_execute(ex, task->fn, task) == 0);
        return;
    }
    weft_task full = {.fn = task->fn,
                      .arg = task,
                      .release = named ? release : nullptr,
                      .name = named ? "counted" : nullptr,
                      .priority = ranked ? (int)(kernel_hash(index) & priority_mask) : 0};
    MUST(weft_submit_task(ex, &full, nullptr) == 0);
}

void pool_execute(pool_task *task, size_t begin, size_t end)
{
    if (ranked || named || serial_count)
        for (size_t i = begin; i < end; i++)
            execute_as_asked(task, i);
    else
        for (size_t i = begin; i < end; i++)
            MUST(weft_execute(pool, task->fn, task) == 0);
}

void pool_submit(pool_task *task, size_t count)
{
    weft_executor *ex = serial_count ? serials[0] : pool;
    for (size_t slot = 0; slot < count; slot++)
        MUST(weft_submit(ex, task->fn, task, &futures[slot]) == 0);
}

void pool_join(size_t count)
{
    for (size_t slot = 0; slot < count; slot++) {
        CHECK(weft_future_join(futures[slot]) == 0);
        weft_future_release(futures[slot]);
    }
}

/* Switches by every thread but this one, which is asleep in the time that counts. */
static long others_switches(void)
{
    struct rusage all, own;
    CHECK(getrusage(RUSAGE_THREAD, &own) == 0 && getrusage(RUSAGE_SELF, &all) == 0);
    return all.ru_nvcsw + all.ru_nivcsw - own.ru_nvcsw - own.ru_nivcsw;
}

/* Wake-ups in one stretch of `seconds`, after a burst. A worker that spins never wakes, so the
 * CPU time is recorded too. A count needs no median. */
SHAPE(idle)
{
    pool_task task = {tally_task};
    pool_open();
    bench_round(); /* the warm-up */
    pool_execute(&task, 0, 10000);
    tally_await(10000);
    bench_sleep(100 * MILLISECOND + (int64_t)bench_option("warmup_ms") * MILLISECOND);
    bench_round();
    long switches = others_switches();
    int64_t cpu = bench_cpu();
    bench_sleep((int64_t)bench_required("seconds") * SECOND);
    bench_record("wakeups", (double)(others_switches() - switches));
    bench_record("cpu", (double)(bench_cpu() - cpu));
    pool_close();
}
