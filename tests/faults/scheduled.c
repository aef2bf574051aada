/* Scenarios for timers and loops. */
#include "faults/trial.h"

#ifdef HAVE_WEFT_EVENT
#include <event2/event.h>
#include <weft/event.h>
#endif

constexpr weft_ns SOON = 20 * WEFT_MICROSECOND;

static ticket *set_timer(weft_executor *ex, weft_timing timing)
{
    ticket *timer = new_ticket();
    weft_task task = ticket_task(timer, run_ticket);
    timer->repeats = timing.period != 0 || timing.cron;
    timer->accepted = granted(weft_schedule_task(ex, &task, &timing, &timer->future));
    return timer;
}

/* A series may also have been ended by the shortage. */
static void end_series(ticket *timer, int runs)
{
    if (!timer->accepted)
        return;
    poller patience = {};
    while (latch_count(&timer->runs) < runs && weft_future_wait(timer->future, 0, nullptr) != 0)
        require(poller_pause(&patience));
    timer->repeats = timer->may_drop = true;
    require(weft_future_cancel(timer->future, false) || shortage_denials() > 0);
}

SCENARIO(setting_timers, kind->timers)
{
    ticket *once = new_ticket(), *rate = new_ticket(), *delay = new_ticket();
    once->accepted = granted(weft_schedule(ex, run_ticket, once, SOON, &once->future));
    rate->accepted =
        granted(weft_schedule_at_fixed_rate(ex, run_ticket, rate, 0, 5 * SOON, &rate->future));
    delay->accepted =
        granted(weft_schedule_with_fixed_delay(ex, run_ticket, delay, 0, SOON, &delay->future));
    end_series(rate, 2);
    end_series(delay, 2);
    end_series(set_timer(ex, (weft_timing){.cron = "@yearly"}), 0);

    ticket *far = set_timer(ex, (weft_timing){.delay = WEFT_DAY});
    if (far->accepted)
        require(weft_timer_remaining(far->future) > WEFT_HOUR && weft_timer_reset(far->future, 0));
}

SCENARIO(serving_timers, true)
{
    weft_executor *scheduler;
    if (!made(scheduler = weft_executors_scheduled(1, &small_threads)))
        return;
    ticket *once = set_timer(scheduler, (weft_timing){.run_on = ex});
    end_series(set_timer(scheduler, (weft_timing){.period = 5 * SOON, .run_on = ex}), 2);
    require(!once->accepted || weft_future_wait(once->future, PATIENCE, nullptr) == 0);
    weft_close(scheduler);
}

static void settle_on_cancel(void *promise)
{
    weft_promise_settle(promise, 0);
}

SCENARIO(giving_deadlines, kind->timers)
{
    weft_future *future;
    weft_promise *promise;
    if (!made(promise = weft_promise_new(nullptr, nullptr, &future)))
        return;
    weft_promise_on_cancel(promise, settle_on_cancel, promise);
    granted(weft_future_cancel_after(future, ex, WEFT_DAY));
    if (granted(weft_future_cancel_after(future, ex, SOON)))
        require(weft_future_join(future) == WEFT_TIMEOUT);
    else
        require(weft_future_cancel(future, false));
    weft_future_release(future);
}

/* Enough timers that their memory has to grow while some are pending. */
SCENARIO(passing_virtual_time, kind == trial_kinds)
{
    weft_executor *loop;
    if (!made(loop = weft_loop_new(&(weft_loop_config){.virtual_time = true})))
        return;
    size_t accepted = 0;
    for (int i = 0; i < 400; i++)
        accepted += set_timer(loop, (weft_timing){.delay = WEFT_HOUR + i % 7})->accepted;
    require(weft_loop_advance(loop, WEFT_DAY) == accepted);
    weft_close(loop);
}

#ifdef HAVE_WEFT_EVENT
SCENARIO(attaching_to_a_base, kind == trial_kinds)
{
    struct event_base *base = event_base_new();
    int own_events = event_base_get_num_events(base, EVENT_BASE_COUNT_ADDED);
    weft_executor *loop;
    if (made(loop = weft_event_attach(base, nullptr))) {
        require(weft_event_base(loop) == base);
        ticket *timer = set_timer(loop, (weft_timing){.delay = SOON});
        while (timer->accepted && latch_count(&timer->runs) == 0)
            require(event_base_loop(base, EVLOOP_ONCE) == 0);
        weft_close(loop);
    }
    require(event_base_get_num_events(base, EVENT_BASE_COUNT_ADDED) == own_events);
    event_base_free(base);
}
#endif

/* A timer is known by its address, which is 8 modulo 16. */
TEST(no_future_is_taken_for_a_timer_where_malloc_aligns_only_to_8)
{
    weft_future *promised, *all, *any;
    misalign_malloc(true);
    weft_promise *promise = weft_promise_new(nullptr, nullptr, &promised);
    assert_ok(weft_future_all(&promised, 1, &all));
    assert_ok(weft_future_any(&all, 1, &any));
    weft_promise_settle(promise, 7);
    assert_equal(finish(any), 7);
    assert_equal(finish(all), 7);
    assert_equal(finish(promised), 7);
    misalign_malloc(false);
}
