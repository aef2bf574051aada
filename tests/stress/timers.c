/* Actions that set timers. */
#include "stress/soak.h"

typedef struct {
    _Atomic weft_ns not_before;
    atomic_bool running;
    int runs; /* not atomic, so that TSan checks that one run happens before the next */
} alarm_clock;

static int ring(void *a_ticket)
{
    const ticket *self = a_ticket;
    alarm_clock *alarm = self->data;
    require(weft_now(nullptr) >= peek(&alarm->not_before));
    require(!atomic_exchange_explicit(&alarm->running, true, memory_order_relaxed));
    alarm->runs++;
    atomic_store_explicit(&alarm->running, false, memory_order_relaxed);
    return run_ticket(a_ticket);
}

static weft_future *set_timer(actor *self, venue *at, weft_timing timing, alarm_clock *alarm)
{
    ticket *it = new_tickets(&self->book, 1);
    weft_task task = task_for(it, ring);
    weft_future *timer;
    *alarm = (alarm_clock){.not_before = weft_now(nullptr) + timing.delay};
    it->data = alarm;
    it->fails = at->hears_failures && !timing.run_on && one_in(self, 8);
    if (is_accepted(at, weft_schedule_task(at->ex, &task, &timing, &timer)))
        it->fate = timing.period ? MAY_REPEAT : at->standing && !timing.run_on ? MUST_RUN : MAY_RUN;
    return timer;
}

static bool never_blocks(const venue *at)
{
    return at->workers && !at->forwards && !takes_guests(at);
}

/* A timer keeps its place until it has run, so its run_on must not be waiting for that place. */
static venue *visit_run_on(actor *self, const venue *scheduler)
{
    return visit(self, scheduler->bounded ? never_blocks : nullptr);
}

/* A reset during a run calls for another. */
static void reset_timer(weft_future *timer, alarm_clock *alarm, weft_ns delay)
{
    ticket *it = weft_future_arg(timer);
    atomic_store_explicit(&alarm->not_before, 0, memory_order_relaxed);
    it->fate = MAY_REPEAT;
    if (weft_timer_reset(timer, delay))
        require(weft_timer_remaining(timer) < WEFT_MILLISECOND); /* as every delay and period is */
}

void set_timers(actor *self, venue *at)
{
    weft_future *timers[128];
    alarm_clock alarms[COUNT_OF(timers)];
    bool far[COUNT_OF(timers)];
    venue *elsewhere = visit_run_on(self, at);
    size_t count = roll_size(self, COUNT_OF(timers) - 1) + 1;
    for (size_t i = 0; i < count; i++) {
        /* Far timers would fill a bounded queue for good, and block this very thread. */
        far[i] = !at->bounded && one_in(self, 2);
        weft_timing timing = {.delay =
                                  roll_delay(self) * (far[i] ? 1'000'000 : 1) + far[i] * WEFT_HOUR,
                              .run_on = one_in(self, 4) ? elsewhere->ex : nullptr};
        if (far[i] && one_in(self, 64))
            timing = (weft_timing){.cron = "@yearly", .cron_utc = one_in(self, 2)};
        timers[i] = set_timer(self, at, timing, &alarms[i]);
    }
    leave(self, elsewhere);
    for (size_t i = 0; i < count; i++) {
        bool is_cron = far[i] && peek(&alarms[i].not_before) <= weft_now(nullptr);
        if (timers[i] && !is_cron && one_in(self, 4))
            reset_timer(timers[i], &alarms[i], roll_delay(self));
        else if (timers[i] && (far[i] || one_in(self, 4)))
            cancel_ticket(timers[i], one_in(self, 2));
    }
    for (size_t i = 0; i < count; i++)
        if (timers[i])
            finish_ticket(self, timers[i]);
}

void run_series(actor *self, venue *at)
{
    alarm_clock alarm;
    venue *elsewhere = visit_run_on(self, at);
    weft_timing timing = {.delay = roll_delay(self),
                          .period = roll_delay(self) + 20 * WEFT_MICROSECOND,
                          .fixed_delay = one_in(self, 2),
                          .skip_missed = one_in(self, 2),
                          .keep_going = one_in(self, 2),
                          .run_on = one_in(self, 2) ? elsewhere->ex : nullptr};
    weft_future *timer = set_timer(self, at, timing, &alarm);
    leave(self, elsewhere);
    if (!timer)
        return;
    (void)weft_future_wait(timer, 2 * roll_delay(self), nullptr);
    if (one_in(self, 2))
        reset_timer(timer, &alarm, roll_delay(self));
    (void)weft_future_wait(timer, roll_delay(self), nullptr);
    cancel_ticket(timer, one_in(self, 2));
    require(finish_ticket(self, timer) != 0);
}

/* The deadline races with a task on another venue. */
void give_deadline(actor *self, venue *at)
{
    venue *elsewhere = visit(self, nullptr);
    weft_future *future = submit_ticket(self, elsewhere, run_ticket, nullptr);
    leave(self, elsewhere);
    if (!future)
        return;
    ticket *it = weft_future_arg(future);
    it->fate = MAY_RUN;
    is_accepted(at, weft_future_cancel_after(future, at->ex,
                                             one_in(self, 4) ? WEFT_HOUR : roll_delay(self)));
    if (one_in(self, 2))
        finish_ticket(self, future);
    else
        weft_future_release(future);
}

void pass_virtual_time(actor *self, venue *)
{
    weft_executor *loop = weft_loop_new(&(weft_loop_config){.virtual_time = true});
    require(loop != nullptr);
    size_t count = roll_size(self, 256) + 2;
    ticket *tickets = new_tickets(&self->book, count);
    for (size_t i = 0; i < count; i++)
        tickets[i] = (ticket){.fate = i < 2 ? MAY_REPEAT : MUST_RUN, .ending = BY_RETURN};
    require(weft_schedule_at_fixed_rate(loop, run_ticket, &tickets[0], 1, WEFT_HOUR, nullptr) == 0);
    require(weft_schedule_with_fixed_delay(loop, run_ticket, &tickets[1], 1, WEFT_HOUR, nullptr) ==
            0);
    for (size_t i = 2; i < count; i++) {
        weft_ns delay = (weft_ns)roll(self, WEFT_DAY) >> roll(self, 40);
        require(weft_schedule(loop, run_ticket, &tickets[i], delay, nullptr) == 0);
    }
    require(weft_loop_advance(loop, WEFT_DAY) == count - 2 + 2 * 24);
    weft_close(loop);
}
