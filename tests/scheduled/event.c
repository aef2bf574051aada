/* Loops on libevent. */
#include <string.h>

#include <event2/event.h>
#include <weft/event.h>

#include "timing.h"

static int break_loop(void *base)
{
    return event_base_loopbreak(base);
}

static int registered(struct event_base *base)
{
    return event_base_get_num_events(base, EVENT_BASE_COUNT_ADDED);
}

TEST(timers_are_never_early_on_a_default_base)
{
    struct event_base *base = event_base_new();
    weft_executor *loop = weft_event_attach(base, nullptr);
    assert_ptr_equal(weft_event_base(loop), base);
    ticker timers[40] = {};
    for (int i = 0; i < 40; i++)
        tick(loop, &timers[i], .delay = i * MS / 3);
    assert_ok(weft_schedule(loop, break_loop, base, 14 * MS, nullptr));
    assert_ok(event_base_dispatch(base));
    for (int i = 0; i < 40; i++) {
        assert_ok(finish(timers[i].timer));
        assert_true(timers[i].times[0] >= i * MS / 3);
    }
    weft_close(loop);
    event_base_free(base);
}

TEST(closing_runs_what_is_due_and_leaves_nothing_registered)
{
    struct event_base *base = event_base_new();
    int events = registered(base);
    int descriptors = descriptor_count();
    weft_executor *loop = weft_event_attach(base, nullptr);
    probe due = {}, far = {};
    execute_probe(loop, &due);
    weft_future_release(schedule(loop, &far, .delay = WEFT_HOUR));
    weft_close(loop);
    assert_ran(&due);
    assert_dropped(&far);
    assert_equal(registered(base), events);
    assert_equal(descriptor_count(), descriptors);
    event_base_free(base);
}

static int close_current(void *)
{
    weft_close(weft_current());
    return 0;
}

TEST(dispatch_ends_once_the_loop_is_closed)
{
    struct event_base *base = event_base_new();
    assert_ok(weft_execute(weft_event_attach(base, nullptr), close_current, nullptr));
    assert_equal(event_base_dispatch(base), 1); /* no events are left */
    event_base_free(base);
}

typedef struct {
    struct event_base *base;
    int tasks, seen_by_event;
} flood;

static void on_other_event(evutil_socket_t, short, void *a_flood)
{
    flood *self = a_flood;
    self->seen_by_event = self->tasks;
    event_base_loopbreak(self->base);
}

static int flood_task(void *a_flood)
{
    flood *self = a_flood;
    if (self->tasks++ == 0)
        event_base_once(self->base, -1, EV_TIMEOUT, on_other_event, self, &(struct timeval){0, 1});
    nap(self->seen_by_event ? 0 : 20 * WEFT_MICROSECOND);
    weft_execute(weft_current(), flood_task, self);
    return 0;
}

TEST(flood_of_tasks_does_not_starve_other_events)
{
    flood tide = {.base = event_base_new()};
    weft_executor *loop = weft_event_attach(tide.base, nullptr);
    for (int i = 0; i < 5000; i++)
        assert_ok(weft_execute(loop, flood_task, &tide));
    assert_ok(event_base_dispatch(tide.base));
    assert_between(tide.seen_by_event, 1, 2500);
    tide.seen_by_event = 1;
    weft_close(loop);
    event_base_free(tide.base);
}

static void on_base_timeout(evutil_socket_t, short, void *a_latch)
{
    latch_signal(a_latch);
}

static int use_own_base(void *a_latch)
{
    if (strcmp(weft_thread_name(), "net-1") != 0)
        return TASK_ERROR;
    return event_base_once(weft_event_base(weft_current()), -1, EV_TIMEOUT, on_base_timeout,
                           a_latch, &(struct timeval){0, 1000});
}

TEST(own_thread_runs_tasks_timers_and_the_bases_events)
{
    weft_executor *loop = weft_event_loop_new(&(weft_thread_factory){.name = "net-%d"});
    latch fired = {};
    assert_ok(weft_invoke(loop, use_own_base, &fired));
    assert_true(latch_await(&fired, 1));
    probe task = {};
    assert_ok(finish(schedule(loop, &task, .delay = MS)));
    assert_false(ran_here(&task));
    assert_equal(weft_loop_run(loop), 0); /* it has a driver already */

    assert_ok(weft_invoke(loop, break_loop, weft_event_base(loop)));
    assert_ok(weft_invoke(loop, idle_task, nullptr));
    weft_close(loop);
}

TEST(own_thread_ends_when_its_task_closes_the_loop)
{
    int descriptors = descriptor_count();
    int threads = thread_count();
    assert_ok(weft_execute(weft_event_loop_new(nullptr), close_current, nullptr));
    assert_eventually(thread_count() <= threads + SANITIZED && descriptor_count() == descriptors);
}

TEST(ten_thousand_loops_closed_at_once_neither_hang_nor_leak)
{
    int descriptors = descriptor_count();
    for (int i = 0; i < (SANITIZED ? 500 : 10000); i++) {
        weft_executor *loop = weft_event_loop_new(nullptr);
        assert_non_null(loop);
        weft_close(loop);
    }
    assert_equal(descriptor_count(), descriptors);
}

TEST(bad_arguments_are_refused)
{
    assert_not_made(weft_event_attach(nullptr, nullptr), "base");
    weft_executor *loop = weft_loop_new(nullptr);
    assert_null(weft_event_base(loop));
    assert_equal(weft_last_error_code(), WEFT_UNSUPPORTED);
    weft_close(loop);
}
