#include "tests/bench/weft/driver.h"

#include <jemalloc/jemalloc.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static int before_execute(const weft_task *, void *)
{
    return 0;
}

static void after_execute(const weft_task *, int outcome, void *)
{
    CHECK(outcome == 0);
}

weft_executor *executor_open(void)
{
    weft_hooks hooks = {};
    if (bench_option("hooks"))
        hooks = (weft_hooks){.before_execute = before_execute, .after_execute = after_execute};
    weft_executor *ex = layer_executor(hooks);
    MUST(ex);
    if (bench_option("measure"))
        MUST(weft_measure(ex, true) == 0);
    if (bench_option("then_off"))
        MUST(weft_measure(ex, false) == 0);
    if (bench_option("trace"))
        MUST(weft_trace(ex, bench_option("trace")) == 0);
    return ex;
}

static sem_t moved, gate;

[[gnu::constructor]] static void make_gate(void)
{
    sem_init(&moved, 0, 0);
    sem_init(&gate, 0, 0);
}

static int stand_at_gate(void *)
{
    sem_post(&moved);
    bench_wait(&gate);
    return sem_post(&moved);
}

void hold_workers(weft_executor *ex)
{
    for (int i = 0; i < bench_workers(); i++) {
        MUST(weft_execute(ex, stand_at_gate, nullptr) == 0);
        bench_wait(&moved);
    }
}

void free_workers(void)
{
    for (int i = 0; i < bench_workers(); i++) {
        sem_post(&gate);
        bench_wait(&moved);
    }
}

/* Pages that the allocator merely keeps for reuse are given back first. */
static double resident_bytes(void)
{
    char text[128];
    mallctl("thread.tcache.flush", nullptr, nullptr, nullptr, 0);
    snprintf(text, sizeof text, "arena.%d.purge", MALLCTL_ARENAS_ALL);
    CHECK(mallctl(text, nullptr, nullptr, nullptr, 0) == 0);
    FILE *statm = fopen("/proc/self/statm", "r");
    CHECK(statm && fgets(text, sizeof text, statm));
    fclose(statm);
    return strtod(strchr(text, ' '), nullptr) * (double)sysconf(_SC_PAGESIZE);
}

/* The baseline is taken once, before the warm-up, so a cache that it fills cannot hide. */
void record_footprint(weft_executor *ex, void (*fill)(weft_executor *ex, size_t index),
                      void (*drain)(weft_executor *ex, size_t count))
{
    size_t count = bench_required("count");
    double baseline = resident_bytes();
    while (bench_round()) {
        for (size_t i = 0; i < count; i++)
            fill(ex, i);
        double peak = resident_bytes() - baseline;
        drain(ex, count);
        bench_sleep(20 * MILLISECOND); /* for the workers to park */
        bench_record("bytes", peak / (double)count);
        bench_record("kept", 100 * (resident_bytes() - baseline) / peak);
    }
}

void time_batches(weft_executor *ex, void (*step)(weft_executor *ex, size_t batch), bool tallied)
{
    size_t count = bench_required("count"), batch = bench_required("batch");
    CHECK(count % batch == 0);
    while (bench_round()) {
        int64_t start = bench_now();
        for (size_t done = 0; done < count; done += batch)
            step(ex, batch);
        bench_record_time(start, count);
        tally_await(tallied ? count : 0);
    }
}
