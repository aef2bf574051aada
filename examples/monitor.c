/* Watches a pool through a bad spell: too many requests, and one task that hangs.
 *
 *     monitor [TRACE_FILE]
 *
 * A periodic check names the stalled task, and grows the pool while requests are being turned
 * away. At the end the last runs are written as a trace, which ui.perfetto.dev opens. */
#include <weft/weft.h>

#include <inttypes.h>
#include <stdatomic.h>
#include <stdlib.h>

enum {
    FIRST_WORKERS = 2,
    MOST_WORKERS = 16,
    QUEUE_CAPACITY = 32,
    REQUESTS_A_MILLISECOND = 4,
    TRACED_RUNS = 5000
};
constexpr weft_ns REQUEST_TIME = 2 * WEFT_MILLISECOND;
constexpr weft_ns CHECK_PERIOD = 100 * WEFT_MILLISECOND;
constexpr weft_ns STALL_LIMIT = 450 * WEFT_MILLISECOND;

static void must(int error, const char *what)
{
    if (error) {
        fprintf(stderr, "monitor: %s: %s\n", what, weft_last_error());
        exit(EXIT_FAILURE);
    }
}

/* ---- The work. */

static int serve_request(void *)
{
    return weft_sleep(REQUEST_TIME);
}

static int hang(void *)
{
    return weft_sleep(WEFT_FOREVER);
}

/* ---- The check. It runs on an executor of its own, which the pool's troubles cannot hold up. */

typedef struct {
    weft_executor *pool;
    uint64_t rejected; /* as of the last check */
    atomic_bool found_stall;
} watchdog;

static double milliseconds(weft_ns duration)
{
    return (double)duration / WEFT_MILLISECOND;
}

static int grow(weft_executor *pool)
{
    weft_limits limits;
    int error = weft_get_limits(pool, &limits);
    if (error || limits.max_size >= MOST_WORKERS)
        return error;
    limits.core_size = limits.max_size = 2 * limits.max_size;
    printf("overloaded: resizing to %d workers\n", limits.max_size);
    return weft_set_limits(pool, &limits);
}

static int check(void *arg)
{
    watchdog *dog = arg;
    weft_stats stats;
    must(weft_get_stats(dog->pool, &stats), "reading the counters");
    uint64_t shed = stats.rejected_count - dog->rejected;
    dog->rejected = stats.rejected_count;
    printf("%2d workers, %2" PRIu64 " queued, %3" PRIu64 " turned away, median wait %.2f ms\n",
           stats.pool_size, stats.queued, shed, milliseconds(stats.queue_wait.p50));
    if (shed > 0)
        must(grow(dog->pool), "resizing the pool");

    if (stats.longest_running > STALL_LIMIT && !dog->found_stall) {
        printf("stalled: %s has run for %.0f ms\n\n",
               stats.longest_running_name ? stats.longest_running_name : "a task",
               milliseconds(stats.longest_running));
        must(weft_dump(dog->pool, stdout), "dumping the pool");
        dog->found_stall = true;
    }
    return 0;
}

/* ---- The spell. */

static void send_requests(weft_executor *pool, int count)
{
    for (int i = 0; i < count; i++) {
        int error =
            weft_submit_task(pool, &(weft_task){.fn = serve_request, .name = "request"}, nullptr);
        if (error != WEFT_REJECTED)
            must(error, "submitting a request");
    }
}

static void overload(weft_executor *pool)
{
    weft_future *stuck;
    must(weft_submit_task(pool, &(weft_task){.fn = hang, .name = "rebuild-index"}, &stuck),
         "submitting a task");
    send_requests(pool, 4 * QUEUE_CAPACITY);

    watchdog dog = {.pool = pool};
    weft_executor *timer = weft_executors_scheduled(1, nullptr);
    must(!timer, "making the scheduled executor");
    must(weft_schedule_at_fixed_rate(timer, check, &dog, 0, CHECK_PERIOD, nullptr),
         "scheduling the check");
    while (!dog.found_stall) {
        send_requests(pool, REQUESTS_A_MILLISECOND);
        weft_sleep(WEFT_MILLISECOND);
    }
    weft_close(timer);

    weft_future_cancel(stuck, true);
    weft_future_release(stuck);
    must(weft_await_idle(pool, WEFT_FOREVER), "draining the pool");
}

int main(int argc, char **argv)
{
    if (argc > 2 || (argc == 2 && argv[1][0] == '-')) {
        fprintf(stderr, "usage: monitor [TRACE_FILE]\n");
        return 2;
    }
    const char *path = argc == 2 ? argv[1] : "weft-trace.json";
    FILE *trace = fopen(path, "w");
    if (!trace) {
        perror(path);
        return EXIT_FAILURE;
    }

    weft_executor *pool = weft_pool_new(&(weft_pool_config){.name = "requests",
                                                            .core_size = FIRST_WORKERS,
                                                            .queue_capacity = QUEUE_CAPACITY,
                                                            .threads.name = "worker-%d"});
    must(!pool, "making the pool");
    must(weft_measure(pool, true), "measuring");
    must(weft_trace(pool, TRACED_RUNS), "tracing");
    overload(pool);

    must(weft_write_trace(&pool, 1, trace), path);
    fclose(trace);
    weft_close(pool);
    printf("\nThe trace is in %s\n", path);
    return EXIT_SUCCESS;
}
