#include "faults/trial.h"

#include <stdlib.h>
#include <string.h>

typedef struct {
    const char *name;
    scenario *play;
    const trial_kind *kind;
} pairing;

static const pairing *playing;
static shortage plan;

/* ---- Checks. */

void trial_failed(const char *what, const char *file, int line)
{
    static const char *const names[] = {"allocation", "thread", "descriptor"};
    fprintf(stderr, "%s:%d: not true: %s\n  in %s/%s, with %s %d denied %s\n  last error: %s\n",
            file, line, what, playing->kind->name, playing->name, names[plan.resource], plan.first,
            plan.lasting ? "and all after it" : "once", weft_last_error());
    abort();
}

void forget_last_error(void)
{
    weft_set_error(0, "%s", "");
}

bool check_granted(int status, const char *file, int line)
{
    static const char *const words[] = {"memory", "thread", "descriptor"};
    if (status == 0)
        return true;
    /* A pool that cannot grow is saturated. */
    bool saturated = status == WEFT_REJECTED && playing->kind->width == 0;
    if (shortage_denials() == 0 || (status != WEFT_NO_RESOURCES && !saturated))
        trial_failed("the call is refused only for want of resources", file, line);
    if (weft_last_error_code() != status)
        trial_failed("the last error is the call's", file, line);
    if (!saturated && !strstr(weft_last_error(), words[plan.resource]))
        trial_failed("the last error says what was lacking", file, line);
    return false;
}

#define require_eventually(condition)                                                              \
    for (poller patience = {}; !(condition);)                                                      \
    poller_pause(&patience) ? (void)0 : trial_failed(#condition, __FILE__, __LINE__)

/* ---- Tickets. */

static ticket tickets[1024];
static atomic_size_t ticket_count;

ticket *new_ticket(void)
{
    size_t index = ticket_count++;
    require(index < COUNT_OF(tickets));
    tickets[index] = (ticket){};
    return &tickets[index];
}

int run_ticket(void *a_ticket)
{
    ticket *self = a_ticket;
    require(latch_count(&self->releases) == 0);
    latch_signal(&self->runs);
    return 0;
}

static void release_ticket(void *a_ticket)
{
    ticket *self = a_ticket;
    latch_signal(&self->releases);
}

weft_task ticket_task(ticket *self, weft_fn fn)
{
    self->has_release = true;
    return (weft_task){.fn = fn, .arg = self, .release = release_ticket, .name = "ticket"};
}

static int run_ticket_stage(weft_future *, void *a_ticket)
{
    return run_ticket(a_ticket);
}

weft_stage ticket_stage(ticket *self, weft_executor *run_on)
{
    self->has_release = true;
    return (weft_stage){run_ticket_stage, self, release_ticket, run_on, .always = true};
}

ticket *submit_ticket(weft_executor *ex, weft_fn fn, void *data)
{
    ticket *self = new_ticket();
    self->data = data;
    weft_task task = ticket_task(self, fn);
    self->accepted = granted(weft_submit_task(ex, &task, &self->future));
    return self;
}

void hold_threads(weft_executor *ex, const trial_kind *kind, gate *at)
{
    int held = 0;
    for (int i = 0; i < kind->width; i++)
        held += granted(weft_execute(ex, gate_task, at));
    /* With a thread denied, some of those wait in the queue. */
    require_eventually(latch_count(&at->entered) == held || shortage_denials() > 0);
}

/* Follow-on work is accepted before its place is found, so a shortage may drop it. */
static void await_ticket(ticket *self)
{
    int outcome = 0;
    if (self->future) {
        require(self->accepted);
        require(weft_future_wait(self->future, PATIENCE, &outcome) == 0);
        require(outcome != 0 || latch_count(&self->runs) > 0);
        require(outcome != WEFT_NO_RESOURCES || shortage_denials() > 0);
        self->may_drop |= outcome == WEFT_NO_RESOURCES;
        require(latch_count(&self->releases) == 0);
        weft_future_release(self->future);
    }
    if (self->accepted && !self->may_drop)
        require(latch_await(&self->runs, 1));
}

static void audit_ticket(const ticket *self)
{
    require(latch_count(&self->releases) == (self->accepted && self->has_release));
    require(latch_count(&self->runs) <= self->accepted || (self->accepted && self->repeats));
}

/* ---- Trials. */

static void require_working(weft_executor *ex)
{
    require(weft_await_idle(ex, PATIENCE) == 0);
    if (weft_get_state(ex) == WEFT_STATE_RUNNING)
        require(weft_invoke(ex, failing_task, nullptr) == TASK_ERROR);
    weft_stats stats;
    require(weft_get_stats(ex, &stats) == 0);
    require(stats.queued == 0 && stats.active_count == 0);
}

static void *play(void *unused)
{
    ticket_count = 0;
    shortage_begin(plan);
    weft_executor *ex = open_subject(playing->kind);
    if (ex) {
        playing->play(ex, playing->kind);
        for (size_t i = 0; i < ticket_count; i++)
            await_ticket(&tickets[i]);
        require(weft_await_idle(ex, PATIENCE) == 0);
        shortage_suspend(true);
        require_working(ex);
        shortage_suspend(false);
    }
    close_subject();
    return unused;
}

/* Returns whether anything was denied. */
static bool hold_trial(shortage next)
{
    plan = next;
    int blocks = blocks_in_use(), threads = threads_unclaimed(), descriptors = descriptor_count();
    /* On a thread of its own, so that whatever the library keeps for a thread has to go too. */
    join_own_thread(start_own_thread(play, nullptr));
    require_eventually(blocks_in_use() == blocks);
    require_eventually(threads_unclaimed() == threads);
    require_eventually(descriptor_count() == descriptors);
    shortage_suspend(true);
    for (size_t i = 0; i < ticket_count; i++)
        audit_ticket(&tickets[i]);
    return shortage_denials() > 0;
}

static void hold_trials(void **state)
{
    playing = *state;
    int trials = for_each_shortage(hold_trial);
    assert_true(trials > 0); /* or the wrapping does not work */
    print_message("%d shortages\n", trials);
}

void register_scenario(const char *name, scenario *play_one, const trial_kind *kind)
{
    static pairing pairings[512];
    static size_t count;
    if (count == COUNT_OF(pairings))
        abort();
    pairings[count] = (pairing){name, play_one, kind};
    test_register(kind->name, name, hold_trials, &pairings[count++]);
}
