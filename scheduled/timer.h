/* A timer: a future with an entry for the delay queue.
 *
 *   queued --fire--> RUNNING --> queued again, or settled
 *      \--fire--> AWAY --> RUNNING                          if it has a run_on
 *
 * Its future is started and rewound under the scheduler's lock, so a reset always knows which run
 * it applies to. The queue has a pin on a queued timer, and passes it to the run. A timer that goes
 * to its run_on takes a second pin along and stays queued for ever, as a placeholder: that keeps
 * it in reach of a shutdown, and keeps a worker waiting for its return.
 *
 * A far timer may be dormant before it is queued: see dormant.h.
 *
 * Until it is freed, a timer keeps the memory of its scheduler and of its run_on. */
#ifndef WEFT_SCHEDULED_TIMER_H
#define WEFT_SCHEDULED_TIMER_H

#include "scheduled/cron.h"
#include "scheduled/scheduler.h"

/* Only as much of this is allocated as the timer uses: see weft__timer_size(). The future's
 * `mark` is the period. All that changes is under the scheduler's lock. */
typedef struct {
    weft__delay entry;
    weft__rich_future rich;

    weft_executor *run_on;
    weft_ns deadline; /* while the entry is a placeholder */

    weft__cron cron;
    int64_t date, last_date; /* of its next run and its latest, in seconds since 1970 */
} weft__timer;

static_assert(offsetof(weft__timer, rich.future) == WEFT__FUTURE_OFFSET &&
                  WEFT__FUTURE_OFFSET % WEFT__GRAIN == WEFT__KEPT_ADDRESS,
              "a timer is known by its address");

WEFT__HIDDEN extern const weft__future_kind weft__timer_kind;

static inline bool weft__is_timer(const weft_future *future)
{
    return weft__is_kept(future);
}

static inline weft__timer *weft__timer_of(const weft_future *future)
{
    return weft__container(future, weft__timer, rich.future);
}

static inline weft__timer *weft__timer_at(weft__delay *entry)
{
    return weft__container(entry, weft__timer, entry);
}

static inline weft__scheduler *weft__owner_of(const weft__timer *timer)
{
    return weft__page_of(timer)->owner;
}

/* For a caller that does not have the scheduler's lock. */
static inline unsigned weft__read_flags(const weft__timer *timer)
{
    weft__scheduler *scheduler = weft__owner_of(timer);
    weft__lock(&scheduler->lock);
    unsigned flags = timer->entry.flags;
    weft__unlock(&scheduler->lock);
    return flags;
}

static inline bool weft__is_placeholder(unsigned flags)
{
    return (flags & WEFT__REMOTE) && (flags & (WEFT__AWAY | WEFT__RUNNING));
}

/* When the run that is waiting or in progress is due; after a reset, the next. */
static inline weft_ns *weft__deadline_of(weft__timer *timer)
{
    return weft__is_placeholder(timer->entry.flags) ? &timer->deadline : &timer->entry.deadline;
}

static inline size_t weft__timer_size(weft__timer_class size_class)
{
    if (size_class <= WEFT__BARE_TIMER)
        return WEFT__CELL_SIZE;
    return WEFT__IN_GRAINS(size_class == WEFT__FULL_TIMER ? sizeof(weft__timer)
                                                          : offsetof(weft__timer, run_on));
}

/* Writes a new timer's entry, but for its deadline and rank, and its future. It has the queue's
 * pin and `holds`. */
static inline void weft__timer_init(weft__timer *timer, weft__scheduler *scheduler,
                                    const weft_task *task, unsigned flags, uint64_t holds)
{
    weft_executor *ex = &scheduler->crew.executor;
    uint64_t counts = WEFT__RICH + WEFT__PIN + holds + (flags & WEFT__SERIES ? WEFT__PERIODIC : 0);
    timer->entry = (weft__delay){.place = WEFT__DELAY_NOWHERE, .flags = (uint16_t)flags};
    if (flags & WEFT__HAS_DETAILS) {
        weft__detailed_future_init(&timer->rich, ex, task, counts);
        timer->rich.priority = task->priority;
    } else {
        weft__future_init(&timer->rich.future, ex, task->fn, task->arg, counts);
    }
}

/* Counts a new timer, and returns its rank. */
static inline uint32_t weft__accept_timer_locked(weft__scheduler *scheduler)
{
    scheduler->accepted++;
    return scheduler->rank++;
}

/* ---- cancel.c: a keeper's `cancel` and `release` (keeper.h), and a future kind's `destroy`. */

bool weft__timer_cancel(weft_future *future, bool interrupt, weft__keeper *keeper);
void weft__timer_release(weft_future *future, weft__keeper *keeper);
void weft__timer_destroy(weft_future *future);

/* Stands in for weft__timer_release in pages whose timers take one cell each. */
void weft__bare_timer_release(weft_future *future, weft__keeper *keeper);

/* ---- timer.c */

/* Starts a run, and makes the job for it. False if the timer has been cancelled. */
bool weft__start_locked(weft__scheduler *scheduler, weft__timer *timer, weft__job *job);

/* Takes a timer that is due. False if that gave no job to run. */
bool weft__fire_locked(weft__scheduler *scheduler, weft__timer *timer, weft__job *job);

/* ---- help.c: a future kind's `help`. */

int weft__timer_help(weft_future *future, weft_ns *retry_at);

/* ---- run_on.c */

/* Makes the entry a placeholder, and returns the chore that hands the timer to its run_on. */
weft__job weft__send_away_locked(weft__scheduler *scheduler, weft__timer *timer);

/* Runs the timer on a runner of its run_on, if it is still AWAY. It gives up one pin. */
void weft__run_remotely(weft__timer *timer, weft__runner *runner);

/* ---- calendar.c */

/* Sets the first deadline of a cron timer. Gives 0 or an error, and sets the last error. */
int weft__follow_calendar_locked(weft__scheduler *scheduler, weft__timer *timer);

/* Moves on to the date after the present one, and returns its deadline. */
weft_ns weft__next_date_locked(weft__scheduler *scheduler, weft__timer *timer);

/* Whether the wall clock agrees that a queued timer is due. If not, the timer is moved. */
bool weft__confirm_date_locked(weft__scheduler *scheduler, weft__timer *timer);

/* If the alarm has seen the wall clock jump, corrects the deadline of every cron timer. */
void weft__check_wall_clock_locked(weft__scheduler *scheduler);

#endif
