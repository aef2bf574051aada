#include "support/latch.h"

#include <errno.h>
#include <limits.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

/* musl ships no <linux/futex.h>. */
enum { PRIVATE_WAIT = 128, PRIVATE_WAKE = 129 };

/* Set in a latch's word by its first sleeper, so that counting costs no system call until then. */
#define SLEEPERS (1 << 30)
constexpr int64_t SECOND = 1'000'000'000;
constexpr int64_t SHORTEST_PAUSE = 20000;

static struct timespec to_timespec(int64_t nanoseconds)
{
    return (struct timespec){.tv_sec = nanoseconds / SECOND, .tv_nsec = nanoseconds % SECOND};
}

int64_t clock_ns(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return now.tv_sec * SECOND + now.tv_nsec;
}

void nap(int64_t nanoseconds)
{
    struct timespec left = to_timespec(nanoseconds);
    while (nanosleep(&left, &left) != 0 && errno == EINTR)
        continue;
}

int latch_signal(latch *self)
{
    int before = atomic_fetch_add(&self->count, 1);
    /* The waiter may have freed the latch by now, but a wake uses only its address. */
    if (before & SLEEPERS)
        syscall(SYS_futex, &self->count, PRIVATE_WAKE, INT_MAX, nullptr, nullptr, 0);
    return before & ~SLEEPERS;
}

int latch_count(const latch *self)
{
    return atomic_load(&self->count) & ~SLEEPERS;
}

bool latch_await(latch *self, int count)
{
    int64_t deadline = clock_ns() + PATIENCE;
    while (latch_count(self) < count) {
        int64_t left = deadline - clock_ns();
        if (left <= 0)
            return false;
        struct timespec timeout = to_timespec(left);
        int seen = atomic_fetch_or(&self->count, SLEEPERS) & ~SLEEPERS;
        if (seen < count)
            syscall(SYS_futex, &self->count, PRIVATE_WAIT, seen | SLEEPERS, &timeout, nullptr, 0);
    }
    return true;
}

int count_task(void *a_latch)
{
    latch_signal(a_latch);
    return 0;
}

int gate_task(void *a_gate)
{
    gate *self = a_gate;
    latch_signal(&self->entered);
    /* Giving up could let a broken test pass, so a gate that stays shut is left to the watchdog. */
    while (!latch_await(&self->opened, 1))
        continue;
    latch_signal(&self->left);
    return 0;
}

bool gate_await(gate *self, int count)
{
    return latch_await(&self->entered, count);
}

void gate_open(gate *self)
{
    latch_signal(&self->opened);
}

bool gate_clear(gate *self)
{
    gate_open(self);
    return latch_await(&self->left, latch_count(&self->entered));
}

bool poller_pause(poller *self)
{
    if (self->started == 0)
        self->started = clock_ns();
    int64_t waited = clock_ns() - self->started;
    nap(SHORTEST_PAUSE + waited / 8);
    return waited < PATIENCE;
}
