#include "tests/bench/shapes/harness.h"

#include "tests/bench/shapes/kernels.h"

#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

enum { MAX_SHAPES = 64, MAX_ROUNDS = 31 };

static struct {
    const char *name;
    void (*run)(void);
} shapes[MAX_SHAPES];
static size_t shape_count;
static char **parameters;

void bench_offer(const char *name, void (*shape)(void))
{
    CHECK(shape_count < MAX_SHAPES);
    shapes[shape_count].name = name;
    shapes[shape_count++].run = shape;
}

void bench_fail(const char *condition, const char *file, int line)
{
    fprintf(stderr, "%s:%d: not true: %s\n", file, line, condition);
    _Exit(1);
}

static const char *parameter(const char *key)
{
    const char *value = "";
    size_t length = strlen(key);
    for (char **pair = parameters; *pair; pair++)
        if (strncmp(*pair, key, length) == 0 && (*pair)[length] == '=')
            value = *pair + length + 1;
    return value;
}

size_t bench_option(const char *key)
{
    return strtoull(parameter(key), nullptr, 10);
}

size_t bench_required(const char *key)
{
    size_t value = bench_option(key);
    if (value == 0) {
        fprintf(stderr, "%s must be a positive number, not \"%s\"\n", key, parameter(key));
        _Exit(2);
    }
    return value;
}

bool bench_is(const char *key, const char *value)
{
    return strcmp(parameter(key), value) == 0;
}

int bench_workers(void)
{
    return (int)bench_required("workers");
}

/* Warm-up takes one round, and more until warmup_ms have passed. Then come `rounds` measured ones,
 * and more until measure_ms have passed, so that quick shapes get a steadier median. */
static size_t measured_rounds;

bool bench_round(void)
{
    static int64_t phase_start;
    int64_t now = bench_now();
    if (phase_start == 0) {
        phase_start = now;
        return true;
    }
    size_t elapsed_ms = (size_t)((now - phase_start) / MILLISECOND);
    if (measured_rounds == 0) {
        if (elapsed_ms < bench_option("warmup_ms"))
            return true;
        phase_start = now;
    } else if (measured_rounds >= bench_required("rounds") &&
               (elapsed_ms >= bench_option("measure_ms") || measured_rounds >= MAX_ROUNDS)) {
        return false;
    }
    measured_rounds++;
    return true;
}

void bench_record(const char *figure, double value)
{
    if (measured_rounds > 0)
        printf("%s %.2f\n", figure, value);
}

void bench_record_each(const char *figure, int64_t total, size_t count)
{
    bench_record(figure, (double)total / (double)count);
}

void bench_record_time(int64_t start, size_t count)
{
    bench_record_each("time", bench_now() - start, count);
}

static int compare_int64(const void *a, const void *b)
{
    int64_t left = *(const int64_t *)a, right = *(const int64_t *)b;
    return (left > right) - (left < right);
}

int64_t bench_percentile(int64_t *values, size_t count, size_t percent)
{
    qsort(values, count, sizeof *values, compare_int64);
    return values[count * percent / 100];
}

static int64_t read_clock(clockid_t clock)
{
    struct timespec time;
    clock_gettime(clock, &time);
    return time.tv_sec * SECOND + time.tv_nsec;
}

int64_t bench_now(void)
{
    return read_clock(CLOCK_MONOTONIC);
}

int64_t bench_cpu(void)
{
    return read_clock(CLOCK_PROCESS_CPUTIME_ID);
}

void bench_sleep(int64_t duration)
{
    struct timespec left = {duration / SECOND, duration % SECOND};
    while (duration > 0 && nanosleep(&left, &left) != 0) {
    }
}

void bench_wait(sem_t *semaphore)
{
    while (sem_wait(semaphore) != 0) {
    }
}

void *bench_allocate(size_t count, size_t size)
{
    void *memory = calloc(count, size);
    CHECK(memory);
    explicit_bzero(memory, count * size);
    return memory;
}

uint32_t *bench_shuffled(size_t count)
{
    uint32_t *order = bench_allocate(count, sizeof *order);
    for (size_t i = 0; i < count; i++) {
        size_t other = kernel_hash(i) % (i + 1);
        order[i] = order[other];
        order[other] = (uint32_t)i;
    }
    return order;
}

typedef struct {
    pthread_t thread;
    pthread_barrier_t *line;
    void (*produce)(size_t begin, size_t end);
    size_t begin, end;
} producer;

static void *run_producer(void *arg)
{
    producer *self = arg;
    pthread_barrier_wait(self->line); /* all exist */
    pthread_barrier_wait(self->line); /* the clock has been read */
    self->produce(self->begin, self->end);
    return nullptr;
}

int64_t bench_produce(size_t count, void (*produce)(size_t begin, size_t end))
{
    size_t threads = bench_option("producers");
    if (threads <= 1) {
        int64_t start = bench_now();
        produce(0, count);
        return start;
    }
    producer *producers = bench_allocate(threads, sizeof *producers);
    pthread_barrier_t line;
    pthread_barrier_init(&line, nullptr, (unsigned)threads + 1);
    for (size_t i = 0; i < threads; i++) {
        producers[i] = (producer){.line = &line,
                                  .produce = produce,
                                  .begin = count * i / threads,
                                  .end = count * (i + 1) / threads};
        CHECK(pthread_create(&producers[i].thread, nullptr, run_producer, &producers[i]) == 0);
    }
    pthread_barrier_wait(&line);
    int64_t start = bench_now();
    pthread_barrier_wait(&line);
    for (size_t i = 0; i < threads; i++)
        pthread_join(producers[i].thread, nullptr);
    pthread_barrier_destroy(&line);
    free(producers);
    return start;
}

int main(int argc, char **argv)
{
    for (size_t i = 0; argc > 1 && i < shape_count; i++) {
        if (strcmp(argv[1], shapes[i].name) == 0) {
            parameters = argv + 2;
            shapes[i].run();
            return 0;
        }
    }
    fprintf(stderr, "usage: %s SHAPE key=value...\nshapes:", argv[0]);
    for (size_t i = 0; i < shape_count; i++)
        fprintf(stderr, " %s", shapes[i].name);
    fputs("\n`tests/bench/run --command WORKLOAD` prints a whole command line.\n", stderr);
    return 2;
}
