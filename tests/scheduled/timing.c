#include "timing.h"

#include <poll.h>

weft_executor *new_scheduled(weft_scheduled_config config)
{
    weft_executor *ex = weft_scheduled_new(&config);
    assert_non_null(ex);
    return ex;
}

weft_executor *new_loop(weft_loop_config config)
{
    weft_executor *loop = weft_loop_new(&config);
    assert_non_null(loop);
    return loop;
}

weft_future *schedule_probe(weft_executor *ex, probe *task, weft_timing timing)
{
    weft_task described = task_of(task);
    weft_future *timer;
    assert_ok(weft_schedule_task(ex, &described, &timing, &timer));
    return timer;
}

static int ticker_task(void *a_ticker)
{
    ticker *self = a_ticker;
    int run = latch_count(&self->runs);
    if ((size_t)run < COUNT_OF(self->times))
        self->times[run] = weft_now(self->scheduler) - self->origin;
    int outcome = self->act ? self->act(self, run) : 0;
    latch_signal(&self->runs);
    return outcome;
}

void start_ticker(weft_executor *ex, ticker *self, weft_timing timing)
{
    self->scheduler = ex;
    self->origin = weft_now(ex);
    weft_task task = {.fn = ticker_task, .arg = self, .name = "ticker"};
    assert_ok(weft_schedule_task(ex, &task, &timing, &self->timer));
}

void check_ticks(const ticker *self, weft_ns unit, const int *times, const char *file, int line)
{
    int count = 0;
    for (; times[count] >= 0; count++)
        check_equal(self->times[count], times[count] * unit, "the time of a run", file, line);
    check_equal(latch_count(&self->runs), count, "the number of runs", file, line);
}

uint64_t draw(uint64_t *random)
{
    *random = *random * UINT64_C(6364136223846793005) + UINT64_C(1442695040888963407);
    return *random ^ *random >> 29;
}

void fill(weft_executor *ex, weft_future **timers, size_t count, weft_ns delay)
{
    for (size_t i = 0; i < count; i++)
        assert_ok(weft_schedule(ex, idle_task, nullptr, delay, &timers[i]));
}

bool is_readable(int descriptor, weft_ns patience)
{
    struct pollfd watched = {.fd = descriptor, .events = POLLIN};
    return poll(&watched, 1, (int)(patience / MS)) == 1;
}
