/* usage: soak SECONDS [SEED]
 *
 * The seed fixes what each actor tries, though not how the threads interleave. */
#include "stress/soak.h"
#include "support/process.h"

#include <inttypes.h>
#include <stdlib.h>
#include <unistd.h>

constexpr weft_ns ROUND = 500 * WEFT_MILLISECOND;
constexpr weft_ns REPORT_INTERVAL = 30 * WEFT_SECOND;

enum {
    ACTORS = 8, /* of which the first only keeps the standing venues under load */
    WATCHDOG_SECONDS = 60,
    MEMORY_SLACK = 2 << 20 /* for what standing venues keep in reserve, such as spare segments */
};

static actor actors[ACTORS], director;
static uint64_t seed;
static atomic_int rounds;
static atomic_bool is_curtain;

void soak_failed(const char *what, const char *file, int line)
{
    static atomic_bool has_failed;
    while (atomic_exchange(&has_failed, true))
        pause();
    fprintf(stderr, "%s:%d: not true: %s\nseed %" PRIu64 ", round %d, last error: %s\n", file, line,
            what, seed, rounds, weft_last_error());
    for (size_t i = 0; i < ACTORS; i++)
        fprintf(stderr, "actor %zu: %s\n", i, peek(&actors[i].doing));
    alarm(10); /* in case the fault has left a lock held */
    dump_venues(stderr);
    abort();
}

static void *watch(void *unused)
{
    for (int seen = 0, seconds = 0;; seconds++) {
        sleep(1);
        if (seen != peek(&rounds))
            seconds = 0;
        seen = peek(&rounds);
        if (seconds == WATCHDOG_SECONDS)
            soak_failed("the round ends", __FILE__, __LINE__);
    }
    return unused;
}

/* ---- Rounds. */

static void *act(void *an_actor)
{
    actor *self = an_actor;
    while (!peek(&is_curtain)) {
        while (has_room(&self->book) && !peek(&is_curtain))
            (self == actors ? haul : play_a_part)(self);
        atomic_store_explicit(&self->doing, "audit", memory_order_relaxed);
        audit(&self->book);
    }
    atomic_store_explicit(&self->doing, "nothing", memory_order_relaxed);
    return nullptr;
}

/* Returns how many executors were made. */
static size_t play_round(void)
{
    pthread_t threads[ACTORS];
    begin_round(&director);
    is_curtain = false;
    for (size_t i = 0; i < ACTORS; i++) {
        actors[i].dice = roll(&director, SIZE_MAX);
        require(pthread_create(&threads[i], nullptr, act, &actors[i]) == 0);
    }
    nap(ROUND);
    is_curtain = true;
    for (size_t i = 0; i < ACTORS; i++)
        pthread_join(threads[i], nullptr);
    return end_round(&director);
}

/* ---- Measuring the process. */

[[gnu::weak]] int mallctl(const char *name, void *old, size_t *old_size, void *new,
                          size_t new_size);

static size_t jemalloc_bytes(const char *name)
{
    size_t bytes = 0, size = sizeof bytes;
    require(mallctl(name, &bytes, &size, nullptr, 0) == 0);
    return bytes;
}

/* Under a sanitizer it is 0, and the leak checker stands in. */
static size_t memory_in_use(void)
{
    if (!mallctl)
        return heap_in_use();
    require(mallctl("epoch", nullptr, nullptr, &(uint64_t){1}, sizeof(uint64_t)) == 0);
    /* Free blocks in threads' caches count as allocated. Arena 4096 stands for all of them. */
    size_t allocated = jemalloc_bytes("stats.allocated");
    size_t cached = jemalloc_bytes("stats.arenas.4096.tcache_bytes");
    return allocated > cached ? allocated - cached : 0;
}

static int other_threads(void)
{
    weft_stats common;
    require(weft_get_stats(weft_common_pool(), &common) == 0);
    return thread_count() - standing_threads() - common.pool_size;
}

/* Threads that have left an executor take a moment to go, and to close what they had open. */
static void require_nothing_left(int threads, int descriptors)
{
    poller patience = {};
    while (other_threads() > threads)
        require(poller_pause(&patience) && "threads stay flat");
    while (descriptor_count() > descriptors)
        require(poller_pause(&patience) && "descriptors stay flat");
}

static void report(weft_ns elapsed, size_t executors, size_t memory)
{
    uint64_t ran = 0, dropped = 0;
    for (size_t i = 0; i < ACTORS; i++) {
        ran += actors[i].book.ran;
        dropped += actors[i].book.dropped;
    }
    printf("%5" PRId64 " s: %" PRIu64 " tasks ran, %" PRIu64
           " were dropped, %zu executors; at rest %zu KiB, %d threads, %d descriptors\n",
           elapsed / WEFT_SECOND, ran, dropped, executors, memory >> 10, thread_count(),
           descriptor_count());
    fflush(stdout);
}

static void soak(weft_ns duration, int threads)
{
    weft_ns start = weft_now(nullptr), next_report = REPORT_INTERVAL, elapsed = 0;
    size_t executors = 0, usual_memory = 0;
    int descriptors = descriptor_count();
    while (elapsed < duration) {
        executors += play_round();
        require_nothing_left(threads, descriptors);
        forget_passing_venues();
        size_t memory = memory_in_use();
        if (++rounds == 1)
            usual_memory = memory;
        elapsed = weft_now(nullptr) - start;
        if (elapsed >= next_report || elapsed >= duration || memory > usual_memory + MEMORY_SLACK) {
            report(elapsed, executors, memory);
            next_report += REPORT_INTERVAL;
        }
        require(memory <= usual_memory + MEMORY_SLACK);
    }
}

static bool read_arguments(int argc, char **argv, weft_ns *duration)
{
    char *rest = nullptr;
    double seconds = argc == 2 || argc == 3 ? strtod(argv[1], &rest) : 0;
    if (!(seconds > 0 && seconds < 1e9) || *rest)
        return false;
    *duration = (weft_ns)(seconds * (double)WEFT_SECOND);
    seed = argc == 3 ? strtoull(argv[2], &rest, 10) : (uint64_t)clock_ns();
    return !*rest;
}

int main(int argc, char **argv)
{
    weft_ns duration;
    if (!read_arguments(argc, argv, &duration)) {
        fprintf(stderr, "usage: soak SECONDS [SEED]\n");
        return 2;
    }
    printf("seed %" PRIu64 ", on %s\n", seed, mallctl ? "jemalloc" : "the default allocator");
    fflush(stdout);
    director.dice = seed;
    pthread_t watchdog;
    require(pthread_create(&watchdog, nullptr, watch, nullptr) == 0 &&
            pthread_detach(watchdog) == 0);

    int threads = other_threads(), descriptors = descriptor_count();
    open_standing_venues(&director);
    soak(duration, threads);
    close_standing_venues();
    require_nothing_left(threads, descriptors);
    puts("[       OK ] every task was accounted for, and nothing grew");
    return 0;
}
