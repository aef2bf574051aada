/* Writes one report on executors of every kind, for formats.py.
 *
 *     reporter dump|metrics|trace NAME...
 *
 * Each NAME is given to a pool, its thread and its task. */
#include <weft/weft.h>

#include <locale.h>
#include <stdlib.h>
#include <string.h>

#include "support/latch.h"

enum { MOST_EXECUTORS = 1024, RUNS = 50 };

static weft_executor *executors[MOST_EXECUTORS];
static size_t count;

static void must(int error)
{
    if (error) {
        fprintf(stderr, "reporter: %s\n", weft_last_error());
        exit(EXIT_FAILURE);
    }
}

static weft_executor *observe(weft_executor *ex)
{
    must(!ex || count == MOST_EXECUTORS);
    must(weft_measure(ex, true));
    must(weft_trace(ex, 2 * RUNS));
    executors[count++] = ex;
    return ex;
}

static int step(void *)
{
    return weft_sleep(WEFT_MICROSECOND);
}

static void give_work(weft_executor *ex)
{
    for (int i = 0; i < RUNS; i++)
        must(weft_submit_task(ex, &(weft_task){.fn = step, .name = i ? "step" : nullptr}, nullptr));
}

static void add_every_kind(void)
{
    weft_executor *pool = observe(
        weft_pool_new(&(weft_pool_config){.name = "pool", .core_size = 3, .queue_capacity = RUNS}));
    give_work(pool);
    give_work(observe(weft_serial_new(pool)));
    give_work(observe(weft_direct_new()));
    give_work(observe(weft_executors_cached(nullptr)));
    give_work(observe(weft_executors_scheduled(2, nullptr)));
    give_work(observe(weft_executors_work_stealing(2, nullptr)));
    for (size_t i = 0; i < count; i++)
        must(weft_await_idle(executors[i], WEFT_FOREVER));
    for (int virtual_time = 0; virtual_time <= 1; virtual_time++) {
        weft_executor *loop = weft_loop_new(&(weft_loop_config){.virtual_time = virtual_time});
        give_work(observe(loop));
        weft_loop_run(loop);
    }
}

static int write_report(const char *which)
{
    if (strcmp(which, "metrics") == 0)
        return weft_write_prometheus(executors, count, stdout);
    if (strcmp(which, "trace") == 0)
        return weft_write_trace(executors, count, stdout);
    int error = 0;
    for (size_t i = 0; i < count && !error; i++)
        error = weft_dump(executors[i], stdout);
    return error;
}

int main(int argc, char **argv)
{
    setlocale(LC_ALL, "");
    fprintf(stderr, "%.1f\n", 0.5); /* shows what the locale does to numbers */
    gate stuck = {};
    for (int i = 2; i < argc; i++) {
        weft_executor *ex = observe(weft_pool_new(
            &(weft_pool_config){.name = argv[i], .core_size = 1, .threads.name = argv[i]}));
        must(weft_submit_task(ex, &(weft_task){.fn = step, .name = argv[i]}, nullptr));
        must(weft_submit_task(ex, &(weft_task){.fn = gate_task, .arg = &stuck, .name = argv[i]},
                              nullptr));
        must(!gate_await(&stuck, i - 1));
    }
    if (argc == 2)
        add_every_kind();
    must(write_report(argv[1]));
    gate_open(&stuck);
    while (count > 0)
        weft_close(executors[--count]);
    return EXIT_SUCCESS;
}
