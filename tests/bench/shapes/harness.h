/* What every native driver shares. A driver is run as
 *
 *     DRIVER SHAPE key=value...
 *
 * A shape is one kind of work, written once against a small interface that Weft and each peer
 * fill in. It prints "figure value" for each measured round, and exits with 1 if a result is wrong.
 */
#ifndef WEFT_BENCH_HARNESS_H
#define WEFT_BENCH_HARNESS_H

#include <semaphore.h>
#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

constexpr int64_t MICROSECOND = 1000;
constexpr int64_t MILLISECOND = 1000 * MICROSECOND;
constexpr int64_t SECOND = 1000 * MILLISECOND;

typedef int (*work_fn)(void *arg);

/* Defines a shape. Linking its file into a driver is all that it takes to offer it. */
#define SHAPE(name)                                                                                \
    static void shape_##name(void);                                                                \
    [[gnu::constructor]] static void offer_##name(void)                                            \
    {                                                                                              \
        bench_offer(#name, shape_##name);                                                          \
    }                                                                                              \
    static void shape_##name(void)
void bench_offer(const char *name, void (*shape)(void));

/* Parameters. Of two with one key, the later counts. */
size_t bench_option(const char *key);   /* 0 if absent */
size_t bench_required(const char *key); /* must be positive */
bool bench_is(const char *key, const char *value);
int bench_workers(void);

/* while (bench_round()) { ...; bench_record(...); }. Warm-up rounds record nothing. */
bool bench_round(void);
void bench_record(const char *figure, double value);
void bench_record_each(const char *figure, int64_t total, size_t count);
void bench_record_time(int64_t start, size_t count); /* "time": from start to now, for each */
int64_t bench_percentile(int64_t *values, size_t count, size_t percent); /* sorts them */

#define CHECK(condition) ((condition) ? (void)0 : bench_fail(#condition, __FILE__, __LINE__))
[[noreturn]] void bench_fail(const char *condition, const char *file, int line);

int64_t bench_now(void);
int64_t bench_cpu(void); /* of the whole process */
void bench_sleep(int64_t duration);
void bench_wait(sem_t *semaphore);
void *bench_allocate(size_t count, size_t size); /* zeroed, with every page touched */
uint32_t *bench_shuffled(size_t count);          /* 0 to count - 1, in one fixed, scattered order */

/* Shares [0, count) among the `producers`, which start together, at the time returned. */
int64_t bench_produce(size_t count, void (*produce)(size_t begin, size_t end));

/* The tally counts tasks without making them share a cache line. */
void tally_add(void);
int tally_task(void *unused);
void tally_await(size_t count); /* until exactly that many more than at the last call */

#ifdef __cplusplus
}
#endif
#endif
