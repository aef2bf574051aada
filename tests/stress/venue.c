/* Sharing venues out, and ending them. One that loses its slot is shut down at once, under the
 * feet of its visitors, and the last of them closes it. */
#include "stress/venue.h"

#include <stdlib.h>
#include <sys/eventfd.h>
#include <unistd.h>

enum { STANDING = LOOP + 1, SLOTS = STANDING + 6 };

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static venue_state *slots[SLOTS]; /* the standing ones first, by kind */
static venue_state *passing;      /* every other venue of this round, newest first */

venue *visit(actor *self, bool (*suits)(const venue *at))
{
    venue_state *state;
    pthread_mutex_lock(&lock);
    do
        state = slots[roll(self, SLOTS)];
    while (!state || (suits && !suits(&state->venue)));
    state->visitors++;
    pthread_mutex_unlock(&lock);
    return &state->venue;
}

typedef enum { BY_CLOSE, BY_DETACH, BY_OWN_TASK, CLOSINGS } closing;

static int do_nothing(void *)
{
    return 0;
}

static void close_executor(void *ex)
{
    weft_close(ex);
}

/* The task is no ticket, so it must not reach another venue's taker. */
static bool closes_itself(const venue *at)
{
    weft_task task = {.fn = do_nothing, .arg = at->ex, .release = close_executor};
    return !at->forwards && weft_submit_task(at->ex, &task, nullptr) == 0;
}

static void close_venue(venue_state *state, closing how)
{
    if (state->drive) {
        eventfd_write(state->closing_fd, 1);
        pthread_join(state->driver, nullptr);
        close(state->closing_fd);
    } else if (how == BY_CLOSE) {
        weft_close(state->venue.ex);
        require(peek(&state->threads) == 0 && peek(&state->terminations) == state->hooked);
    } else if (how == BY_DETACH || !closes_itself(&state->venue)) {
        weft_detach(state->venue.ex);
    }
}

void leave(actor *self, venue *at)
{
    pthread_mutex_lock(&lock);
    bool is_last = --at->state->visitors == 0;
    pthread_mutex_unlock(&lock);
    if (is_last)
        close_venue(at->state, (closing)roll(self, CLOSINGS));
}

void retire(actor *self, venue *at)
{
    if (one_in(self, 2))
        weft_shutdown(at->ex);
    if (at->stoppable)
        weft_shutdown_now(at->ex, take_ticket, nullptr);
    /* Not in a task: the venue may have a timer that is waiting for this very worker. */
    if (one_in(self, 4) && !weft_current() && weft_get_state(at->ex) != WEFT_STATE_RUNNING)
        require(weft_await_termination(at->ex, WEFT_FOREVER) == 0);
    leave(self, at);
}

/* `successor` may be NULL. */
static void fill_slot(actor *self, size_t slot, venue_state *successor)
{
    pthread_mutex_lock(&lock);
    venue_state *former = slots[slot];
    slots[slot] = successor;
    pthread_mutex_unlock(&lock);
    if (former)
        retire(self, &former->venue);
}

static venue_state *make_passing_venue(actor *self)
{
    venue *other = visit(self, nullptr);
    venue_kind kind = one_in(self, 4) ? POOL : (venue_kind)roll(self, KINDS);
    venue_state *made = make_venue(self, kind, false, other);
    leave(self, other);
    pthread_mutex_lock(&lock);
    made->older = passing;
    passing = made;
    pthread_mutex_unlock(&lock);
    return made;
}

void replace_a_venue(actor *self)
{
    fill_slot(self, STANDING + roll(self, SLOTS - STANDING), make_passing_venue(self));
}

venue *open_private_venue(actor *self)
{
    return &make_passing_venue(self)->venue;
}

/* Only the standing pool is a fallback here, so that blocked workers cannot form a ring. */
void change_policy(actor *self, venue *at)
{
    weft_rejection rejection = roll_policy(self, at, &slots[POOL]->venue);
    require(weft_set_rejection(at->ex, &rejection) == 0);
}

/* ---- Rounds. Actors are not running. */

/* A scheduler keeps those that its first cron timer needs. */
static void open_descriptors(weft_executor *scheduler)
{
    weft_future *timer;
    weft_task task = {.fn = count_task, .arg = &(latch){}};
    require(weft_schedule_task(scheduler, &task, &(weft_timing){.cron = "@yearly"}, &timer) == 0);
    weft_future_cancel(timer, false);
    weft_future_join(timer);
    weft_future_release(timer);
}

void open_standing_venues(actor *self)
{
    for (venue_kind kind = 0; kind < (venue_kind)STANDING; kind++) {
        slots[kind] = make_venue(self, kind, true, kind == POOL ? nullptr : &slots[POOL]->venue);
        if (slots[kind]->venue.timers)
            open_descriptors(slots[kind]->venue.ex);
    }
}

void begin_round(actor *self)
{
    for (size_t slot = STANDING; slot < SLOTS; slot++)
        fill_slot(self, slot, make_passing_venue(self));
}

static void bury(venue_state *state)
{
    for (poller patience = {}; state->terminations != state->hooked || state->threads != 0;)
        poller_pause(&patience); /* it may have been detached */
    require(peek(&state->shutdowns) == state->hooked && peek(&state->running) == 0);
    require(state->head == state->tail);
}

static void check_at_rest(weft_executor *ex)
{
    weft_stats stats;
    require(weft_await_idle(ex, WEFT_FOREVER) == 0 && weft_get_stats(ex, &stats) == 0);
    require(stats.queued == 0 && stats.active_count == 0 && stats.rejected_count == 0);
}

size_t end_round(actor *self)
{
    for (size_t slot = STANDING; slot < SLOTS; slot++)
        fill_slot(self, slot, nullptr);
    size_t count = 0;
    for (venue_state *each = passing; each; each = each->older, count++)
        bury(each);
    for (size_t slot = 0; slot < STANDING; slot++)
        check_at_rest(slots[slot]->venue.ex);
    return count;
}

void close_standing_venues(void)
{
    for (size_t slot = 0; slot < STANDING; slot++) {
        close_venue(slots[slot], BY_CLOSE);
        bury(slots[slot]);
        free(slots[slot]);
        slots[slot] = nullptr;
    }
}

void forget_passing_venues(void)
{
    pthread_mutex_lock(&lock);
    while (passing) {
        venue_state *older = passing->older;
        free(passing);
        passing = older;
    }
    pthread_mutex_unlock(&lock);
}

int standing_threads(void)
{
    int count = 0;
    for (size_t slot = 0; slot < STANDING; slot++)
        count += slots[slot] ? peek(&slots[slot]->threads) + !!slots[slot]->drive : 0;
    return count;
}

void dump_venues(FILE *out)
{
    pthread_mutex_lock(&lock);
    for (size_t slot = 0; slot < STANDING; slot++)
        if (slots[slot])
            weft_dump(slots[slot]->venue.ex, out);
    for (const venue_state *each = passing; each; each = each->older) {
        if (each->visitors > 0)
            weft_dump(each->venue.ex, out);
        else if (each->hooked && peek(&each->terminations) == 0)
            fprintf(out, "venue %p has been closed, but has not terminated\n", (const void *)each);
    }
    pthread_mutex_unlock(&lock);
}
