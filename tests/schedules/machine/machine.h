/* A simulated machine on which the library's own code runs, one thread at a time.
 *
 * A schedule is one run of one scenario. Its seed decides everything: which thread takes each
 * step, when time passes, which stores are seen late, and what the scenario picks. A step is an
 * atomic operation or a call of the system. */
#ifndef TESTS_SCHEDULES_MACHINE_H
#define TESTS_SCHEDULES_MACHINE_H

#include <stdint.h>
#include <weft/time.h>

/* A deadline within SOON may pass at any step. A later one passes only when every thread sleeps,
 * and one beyond HORIZON never does, so that a keep-alive cannot hide a lost wake-up. */
constexpr weft_ns SOON = 100 * WEFT_MILLISECOND;
constexpr weft_ns HORIZON = 10 * WEFT_SECOND;

/* Runs a scenario until its last thread has ended. */
void run_schedule(void (*scenario)(void), uint64_t seed);

/* Reports the schedule as failed, and ends the program. */
[[gnu::format(printf, 1, 2), noreturn]] void fail(const char *format, ...);

extern bool tracing; /* every step is printed */

/* ---- For scenarios, whose own reads and writes the machine does not see. */

int pick(int choices); /* from 0 */
weft_ns virtual_now(void);
void sleep_for(weft_ns duration);

int spawn(void (*run)(void *arg), void *arg);
void join(int id);
int other_threads(void); /* that have not ended */
[[noreturn]] void exit_thread(void);

/* A flag that is raised once, with release and acquire. It starts zeroed. */
typedef _Atomic uint32_t event;
void raise_event(event *flag);
void await_event(event *flag);

/* Writes to `object` in sight of the race detector: it must be ordered after the last touch. */
void touch(const int *object);

/* From now on one in three of these fails, up to that many times. */
void fail_thread_starts(int most);
void fail_allocations(int most);

/* Futures come from the library's stock, where a use after a free does not show. Call it first. */
void use_stock(void);

void await_readable(int fd);

/* The scenario uses the common pool, whose threads and memory are never given back. */
void allow_leftovers(void);

#endif
