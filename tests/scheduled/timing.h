/* What the tests of timers share. */
#ifndef TESTS_SCHEDULED_TIMING_H
#define TESTS_SCHEDULED_TIMING_H

#include "support/support.h"

constexpr weft_ns MS = WEFT_MILLISECOND;

weft_executor *new_scheduled(weft_scheduled_config config);
#define scheduled_with(...) new_scheduled((weft_scheduled_config){__VA_ARGS__})
weft_executor *new_loop(weft_loop_config config);
#define loop_with(...) new_loop((weft_loop_config){__VA_ARGS__})
#define virtual_loop() loop_with(.virtual_time = true)

weft_future *schedule_probe(weft_executor *ex, probe *task, weft_timing timing);
#define schedule(ex, task, ...) schedule_probe(ex, task, (weft_timing){__VA_ARGS__})

/* A task that notes when each of its runs began. The test sets the first two fields. */
typedef struct ticker ticker;
struct ticker {
    int (*act)(ticker *self, int run); /* may be NULL; runs count from 0 */
    void *context;

    weft_executor *scheduler;
    weft_future *timer;
    weft_ns origin; /* just before it was scheduled */
    latch runs;
    weft_ns times[64]; /* since `origin` */
};

void start_ticker(weft_executor *ex, ticker *self, weft_timing timing);
#define tick(ex, a_ticker, ...) start_ticker(ex, a_ticker, (weft_timing){__VA_ARGS__})

/* The ticker ran at just these times, in units of `unit`. */
#define assert_ticked(a_ticker, unit, ...)                                                         \
    check_ticks(a_ticker, unit, (const int[]){__VA_ARGS__, -1}, __FILE__, __LINE__)
void check_ticks(const ticker *self, weft_ns unit, const int *times, const char *file, int line);

/* So many timers that far ones lie dormant, in several pages. */
enum { CROWD = 3000 };

/* Sets `count` timers that do nothing. */
void fill(weft_executor *ex, weft_future **timers, size_t count, weft_ns delay);

/* The next number from a seeded generator. */
uint64_t draw(uint64_t *random);

bool is_readable(int descriptor, weft_ns patience);

#endif
