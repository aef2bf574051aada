/* Dormant timers. Most far timers are timeouts, which are pushed back or cancelled long before they
 * are due and long after they have left the cache. So in a crowd, one that the user holds starts
 * out dormant: it is not queued, and its state and deadline are in the head of its page. Resetting,
 * cancelling and releasing it touch only that head, and the heads are few enough to stay cached.
 * A plain timeout is not even written: until it wakes, it is a seed in the head. So three quarters
 * of a page of those are never touched, and the kernel need not supply them.
 *
 *   DORMANT --cancel--> CANCELLED_DORMANT --release--> VACANT
 *      \--wake--> AWAKE <--wake--/
 *
 * Waking brings the timer's word and entry up to date, and is for good. A call that needs more than
 * the head can tell wakes the timer. The cancel takes no lock, and nor as a rule does the release
 * of a bare timer: each is one atomic step on a word of states, and touches nothing
 * afterwards. Every other move is made under the scheduler's lock.
 *
 * Invariants:
 *  - until it is awake, a timer has one hold, and nobody reads or writes its word;
 *  - a page with DORMANT timers is in the delay queue, and due before any of them. Then it wakes
 *    them, so they still fire in order. It may stay there after the last is cancelled;
 *  - a word of states becomes all vacant only under the lock, and so does a page;
 *  - none is DORMANT in a scheduler that is bounded or has been told of its shutdown, where
 *    somebody may be waiting for one to go. */
#ifndef WEFT_SCHEDULED_DORMANT_H
#define WEFT_SCHEDULED_DORMANT_H

#include "scheduled/timer.h"

/* A timer that is due sooner than this is likely to fire, and so is not worth laying dormant. */
constexpr weft_ns WEFT__FAR = 100 * WEFT_MILLISECOND;

/* A seed puts its page faults off until it wakes, when they hold up the scheduler. So it is only
 * for a delay that leaves time to wake millions a page at a time. */
constexpr weft_ns WEFT__VERY_FAR = 5 * WEFT_SECOND;

/* With fewer entries than this the timers are in the cache anyway. */
enum { WEFT__CROWD = 32 };

/* Queues the page, or brings it forward, for a timer that is due before its others. */
void weft__queue_page_locked(weft__scheduler *scheduler, weft__page *page, weft_ns deadline);

/* Stands in for weft__enqueue_locked. True: the delay queue has changed. */
static inline bool weft__lay_dormant_locked(weft__scheduler *scheduler, weft__cell cell,
                                            weft_ns deadline)
{
    weft__page *page = cell.page;
    *weft__deadline_in(cell) = deadline;
    scheduler->never_woken++;
    if (weft__likely(weft__delay_is_queued(&page->entry) && deadline >= page->earliest))
        return false;
    weft__queue_page_locked(scheduler, page, deadline);
    return true;
}

/* ---- These change the delay queue, and leave it to the caller to publish. */

/* For a page that has no DORMANT timer, and may be queued. */
void weft__dequeue_page_locked(weft__scheduler *scheduler, weft__page *page);

/* For a page that is due: wakes its timers, or queues it again if they are all still far. */
void weft__attend_page_locked(weft__scheduler *scheduler, weft__page *page);

/* Wakes every DORMANT timer, and leaves no page queued. */
void weft__wake_timers_locked(weft__scheduler *scheduler);

/* The caller has a hold. The timer may be awake already. */
void weft__wake_timer_locked(weft__scheduler *scheduler, weft__timer *timer);

/* ---- For keeper.h. */

WEFT__HIDDEN extern const weft__keeping weft__timer_keeping;
void weft__wake_timer(const weft_future *future);

/* ---- For the counters. */

/* How many timers have been cancelled while dormant. Such a cancel counts nothing, so this looks at
 * every queued page to see how many are left. */
uint64_t weft__count_dormant_cancels_locked(const weft__scheduler *scheduler);

#endif
