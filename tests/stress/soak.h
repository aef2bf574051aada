/* The soak: threads that make every call at random, on executors that come and go beneath them.
 *
 * An actor is one such thread. A venue is an executor, with what is known about it. A ticket is the
 * arg of one task, and the record of what became of it. The run is cut into rounds; between two,
 * only the standing venues are open, and the process is measured. */
#ifndef TESTS_STRESS_SOAK_H
#define TESTS_STRESS_SOAK_H

#include "support/latch.h"
#include "support/test.h"

#include <weft/weft.h>

/* Both print the seed, dump the executors and abort. */
#define require(condition) ((condition) ? (void)0 : soak_failed(#condition, __FILE__, __LINE__))
[[noreturn]] void soak_failed(const char *what, const char *file, int line);

/* The soak's own counts are relaxed, so that only the library orders threads for TSan. */
#define peek(object) atomic_load_explicit(object, memory_order_relaxed)
#define add(object, amount) atomic_fetch_add_explicit(object, amount, memory_order_relaxed)

enum { TASK_FAILURE = 7 };

/* ---- Tickets (ledger.c). */

typedef enum : uint8_t {
    REFUSED, /* or never offered: nothing may happen to it */
    MUST_RUN,
    MUST_NOT_RUN,
    MAY_RUN,
    MAY_REPEAT
} fate;

/* What tells that the library has finished with a ticket. */
typedef enum : uint8_t {
    BY_RELEASE, /* or by weft_shutdown_now handing it back */
    BY_RUN,     /* likewise */
    BY_RETURN   /* of the call that the actor made */
} ending;

typedef struct {
    _Atomic uint32_t runs;
    _Atomic uint8_t ends;
    fate fate; /* these two are written by whoever offers it */
    ending ending;
    bool fails;
    void *data;
} ticket;

enum {
    LEDGER_SIZE = 1 << 15,
    MOST_TICKETS = 1 << 12 /* in one action */
};

typedef struct {
    size_t used;
    uint64_t ran, dropped; /* of the tickets that have been audited */
    ticket tickets[LEDGER_SIZE];
} ledger;

static inline bool has_room(const ledger *book)
{
    return book->used + MOST_TICKETS <= LEDGER_SIZE;
}

ticket *new_tickets(ledger *book, size_t count);
void audit(ledger *book); /* waits for every ticket to end, checks each, and empties the ledger */

int run_ticket(void *a_ticket);
int run_ticket_stage(weft_future *source, void *a_ticket);
void release_ticket(void *a_ticket);
bool take_ticket(const weft_task *task, void *unused); /* for weft_shutdown_now */
weft_task task_for(ticket *self, weft_fn fn);          /* `fn` ends with run_ticket */

/* Checks a settled future's outcome against its ticket. */
void check_outcome(const ticket *self, int outcome);

/* ---- Actors. */

typedef struct {
    uint64_t dice;
    _Atomic(const char *) doing;
    ledger book;
} actor;

/* A number below `bound`, by splitmix64. */
static inline size_t roll(actor *self, size_t bound)
{
    uint64_t bits = self->dice += UINT64_C(0x9E3779B97F4A7C15);
    bits = (bits ^ bits >> 30) * UINT64_C(0xBF58476D1CE4E5B9);
    bits = (bits ^ bits >> 27) * UINT64_C(0x94D049BB133111EB);
    return (size_t)(bits ^ bits >> 31) % bound;
}

static inline bool one_in(actor *self, size_t chances)
{
    return roll(self, chances) == 0;
}

/* Up to `most`, and as often tiny as not, since races are at every scale. */
static inline size_t roll_size(actor *self, size_t most)
{
    return roll(self, (most >> roll(self, 10)) + 1);
}

static inline weft_ns roll_delay(actor *self)
{
    return (weft_ns)roll_size(self, 400 * WEFT_MICROSECOND);
}

/* ---- Venues (venue.c). */

typedef struct venue {
    /* Fixed when it is made: */
    weft_executor *ex;
    bool standing; /* is open for the whole run */
    bool ordered, by_priority, timers;
    bool hears_failures; /* so a failing task prints nothing */
    bool workers;        /* a task may end its thread */
    bool unreliable;     /* some of its threads fail to start */
    bool resizable;      /* its sizes may change */
    bool bounded;        /* may apply its policy */
    bool forwards;       /* may have a fallback */
    bool discards;       /* may drop a task without showing it to weft_shutdown_now's taker */
    bool stoppable;      /* may be given weft_shutdown_now */

    struct venue_state *state;
} venue;

static inline fate fate_at(const venue *at)
{
    return at->discards || at->stoppable ? MAY_RUN : MUST_RUN;
}

/* Whether an actor may make its calls from one of the venue's tasks. */
static inline bool takes_guests(const venue *at)
{
    return at->standing && !at->ordered;
}

void open_standing_venues(actor *self);
void close_standing_venues(void);
void begin_round(actor *self);
size_t end_round(actor *self); /* closes the other venues, and returns how many there have been */
void forget_passing_venues(void); /* once their threads have gone */
int standing_threads(void);
void dump_venues(FILE *out);

/* A venue stays open while it is visited, though anyone may shut it down. */
venue *visit(actor *self, bool (*suits)(const venue *at)); /* NULL: any will do */
void leave(actor *self, venue *at);
void replace_a_venue(actor *self);
/* A new venue that no other actor can find, visited. */
venue *open_private_venue(actor *self);
void retire(actor *self, venue *at); /* perhaps shuts it down, and leaves */
void change_policy(actor *self, venue *at);

/* ---- Actions (parts.c picks among tasks.c, composition.c, timers.c, forks.c, control.c). */

void play_a_part(actor *self); /* one action, at random */
void haul(actor *self);        /* one burst, for a standing venue */

typedef void action(actor *self, venue *at);

action burst, submit_and_join, cancel_storm, interrupt_sleeper, rendezvous, nest, end_thread,
    invoke;
action chain, gather;
action set_timers, run_series, give_deadline, pass_virtual_time;
action fork_scope, run_loops, sort;
action resize_venue, observe, await_idle, replace;

/* Whether a submission was accepted. A refusal has to be one that the venue may give. */
bool is_accepted(const venue *at, int status);

/* Submits a new ticket with a release. NULL if it is refused. */
weft_future *submit_ticket(actor *self, venue *at, weft_fn fn, void *data);

/* Waits, in one way or another, for a ticket's future; checks the outcome, and releases it. */
int finish_ticket(actor *self, weft_future *future);
void cancel_ticket(weft_future *future, bool interrupt);

#endif
