#include "support/crowd.h"

#include <stdlib.h>

/* One task's history. The counts are not atomic, so that TSan checks the library's ordering. */
typedef struct {
    int status, runs, releases, takes;
    bool cancelled, interrupted;
    weft_future *future;
} ticket;

typedef struct {
    helper helper;
    crowd *crowd;
    ticket *tickets;
} member;

struct crowd {
    weft_executor *ex;
    crowd_plan plan;
    atomic_int submissions; /* relaxed, for the same reason */
    member members[CROWD_THREADS];
    ticket tickets[];
};

static int run_ticket(void *a_ticket)
{
    ticket *self = a_ticket;
    self->runs++;
    self->interrupted = weft_interrupted();
    return 0;
}

static void release_ticket(void *a_ticket)
{
    ticket *self = a_ticket;
    self->releases++;
}

bool take_from_crowd(const weft_task *task, void *)
{
    ticket *taken = task->arg;
    taken->takes++;
    return true;
}

static int submit_tickets(void *a_member)
{
    member *self = a_member;
    crowd_plan plan = self->crowd->plan;
    for (int i = 0; i < plan.tasks_each; i++) {
        ticket *next = &self->tickets[i];
        weft_task task = {
            .fn = run_ticket, .arg = next, .release = release_ticket, .priority = i % 5};
        next->status = weft_submit_task(self->crowd->ex, &task, i % 2 ? &next->future : nullptr);
        atomic_fetch_add_explicit(&self->crowd->submissions, 1, memory_order_relaxed);
        if (plan.pause)
            nap(plan.pause * (i % 9) / 4);
        if (plan.cancels && next->future) {
            /* Now and then give a worker the time to get there first. */
            (void)weft_future_wait(next->future, i % 16 == 1 ? i : 0, nullptr);
            next->cancelled = weft_future_cancel(next->future, true);
        }
    }
    return 0;
}

crowd *crowd_start(weft_executor *ex, crowd_plan plan)
{
    size_t each = (size_t)plan.tasks_each;
    crowd *self = calloc(1, sizeof *self + CROWD_THREADS * each * sizeof(ticket));
    assert_non_null(self);
    self->ex = ex;
    self->plan = plan;
    for (size_t i = 0; i < CROWD_THREADS; i++) {
        self->members[i] = (member){.crowd = self, .tickets = &self->tickets[i * each]};
        helper_start(&self->members[i].helper, submit_tickets, &self->members[i]);
    }
    return self;
}

void crowd_await(crowd *self, int submissions)
{
    /* A short spin first, because a sleep would let the crowd finish before the race began. */
    int64_t deadline = clock_ns() + MOMENT / 4;
    while (self->submissions < submissions && clock_ns() < deadline)
        continue;
    assert_eventually(self->submissions >= submissions);
}

bool crowd_is_done(crowd *self)
{
    return self->submissions == CROWD_THREADS * self->plan.tasks_each;
}

void crowd_join(crowd *self)
{
    for (size_t i = 0; i < CROWD_THREADS; i++)
        helper_join(&self->members[i].helper);
}

static void audit_future(ticket *self)
{
    int outcome = 0;
    assert_ok(weft_future_wait(self->future, 0, &outcome));
    if (self->cancelled)
        assert_equal(outcome, WEFT_CANCELLED);
    else
        assert_equal(self->runs, outcome == 0);
    assert_equal(self->releases + self->takes, 0);
    weft_future_release(self->future);
}

static void audit_ticket(ticket *self, tally *sum)
{
    if (self->status != 0) {
        assert_null(self->future);
        assert_equal(self->runs + self->releases + self->takes, 0);
        sum->refused++;
        return;
    }
    if (self->future)
        audit_future(self);
    assert_equal(self->releases + self->takes, 1);
    assert_between(self->runs + self->takes, 0, 1);
    sum->ran += self->runs;
    sum->dropped += !self->runs;
    sum->taken += self->takes;
    sum->stray_interrupts += self->interrupted && !self->cancelled;
}

tally crowd_audit(crowd *self)
{
    tally sum = {};
    for (int i = 0; i < CROWD_THREADS * self->plan.tasks_each; i++)
        audit_ticket(&self->tickets[i], &sum);
    free(self);
    return sum;
}
