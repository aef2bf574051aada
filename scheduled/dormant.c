#include "scheduled/dormant.h"

/* Time allowed for waking a page: twice what it takes if its memory is yet to be touched. */
constexpr weft_ns PAGE_ALLOWANCE = 128 * WEFT_MICROSECOND;

/* The most pages that one sweep looks at, which takes about as long as a wake-up. */
enum { SWEEP_PAGES = 256 };

static weft__page *page_at(weft__link *queued_link)
{
    return weft__container(queued_link, weft__page, queued_link);
}

/* The set of cells that are DORMANT. */
static uint64_t dormant_among(uint64_t states)
{
    return states & states >> 1 & WEFT__ALL_VACANT;
}

static uint64_t dormant_in(const weft__page *page, size_t word)
{
    return dormant_among(weft__load(&page->states[word], relaxed));
}

static bool has_dormant(const weft__page *page)
{
    for (size_t word = 0; word < WEFT__STATE_WORDS; word++) {
        if (dormant_in(page, word))
            return true;
    }
    return false;
}

/* ---- Pages in the delay queue. */

/* How far ahead of its first timer a page would like to be woken. It grows with the crowd, so that
 * pages whose timers are due together take turns. */
static weft_ns lead_locked(const weft__scheduler *scheduler)
{
    return (weft_ns)scheduler->queued_page_count * PAGE_ALLOWANCE;
}

void weft__queue_page_locked(weft__scheduler *scheduler, weft__page *page, weft_ns deadline)
{
    weft_ns wanted = lead_locked(scheduler), possible = (deadline - scheduler->now) / 2;
    weft_ns wake_at = deadline - 1 - (wanted < possible ? wanted : possible); /* never a tie */
    page->earliest = deadline;
    if (!weft__delay_is_queued(&page->entry)) {
        page->entry = (weft__delay){.deadline = wake_at, .flags = WEFT__PAGE};
        weft__enqueue_locked(scheduler, &page->entry);
        weft__list_append(&scheduler->queued_pages, &page->queued_link);
        scheduler->queued_page_count++;
    } else if (wake_at < page->entry.deadline) {
        weft__delay_queue_move(&scheduler->queue, &page->entry, wake_at, 0, scheduler->now);
    }
}

void weft__dequeue_page_locked(weft__scheduler *scheduler, weft__page *page)
{
    if (!weft__delay_is_queued(&page->entry))
        return;
    weft__dequeue_locked(scheduler, &page->entry);
    weft__list_remove(&scheduler->queued_pages, &page->queued_link);
    scheduler->queued_page_count--;
}

/* ---- Waking. */

/* Writes the cell's timer, if it is only a seed. This has to come before the timer is AWAKE, since
 * from then on others read it without the lock. */
static void sprout_locked(weft__scheduler *scheduler, weft__cell cell)
{
    if (!weft__has_seed(cell))
        return;
    weft__seed seed = *weft__seed_in(cell);
    weft__timer *timer = weft__open_block(cell, WEFT__CELL_SIZE);
    weft__timer_init(timer, scheduler, &(weft_task){.fn = seed.fn, .arg = seed.arg}, 0, WEFT__HOLD);
    timer->entry.rank = seed.rank;
}

/* Wakes those of a set of cells that are DORMANT, which a cancel may end at any moment. */
static void wake_dormant_locked(weft__scheduler *scheduler, weft__page *page, size_t word,
                                uint64_t cells)
{
    uint64_t states = weft__load(&page->states[word], relaxed);
    for (uint64_t left = cells & dormant_among(states); left; left &= left - 1)
        sprout_locked(scheduler, weft__first_cell(page, word, left));
    do
        cells &= dormant_among(states);
    while (cells && !weft__compare_exchange(&page->states[word], &states,
                                            states - cells * WEFT__DORMANT, acq_rel));
    for (; cells; cells &= cells - 1) {
        weft__cell cell = weft__first_cell(page, word, cells);
        weft__timer *timer = weft__block_in(cell, page->slab->size);
        timer->entry.deadline = *weft__deadline_in(cell);
        weft__enqueue_locked(scheduler, &timer->entry);
        scheduler->never_woken--;
    }
}

void weft__wake_timer_locked(weft__scheduler *scheduler, weft__timer *timer)
{
    weft_future *future = &timer->rich.future;
    weft__cell cell = weft__cell_of(future);
    wake_dormant_locked(scheduler, cell.page, cell.index / WEFT__CELLS_IN_WORD,
                        UINT64_C(1) << cell.shift);
    if (weft__state_of(cell) == WEFT__AWAKE)
        return;
    /* It was cancelled while dormant, and its word is yet to say so. */
    sprout_locked(scheduler, cell);
    timer->entry.deadline = *weft__deadline_in(cell);
    weft__future_cancel_unheard(future, weft__word_of(future));
    weft__future_let_go(future, 2 * WEFT__PIN); /* that call's, and the queue's */
    weft__move_state(cell, WEFT__CANCELLED_DORMANT, WEFT__AWAKE);
}

/* It alerts, since the timer may land in a crowded slot of the wheel, which then has to be moved
 * down before the timer's page is due. */
void weft__wake_timer(const weft_future *future)
{
    weft__timer *timer = weft__timer_of(future);
    if (weft__state_of(weft__cell_of(future)) == WEFT__AWAKE)
        return;
    weft__prefetch_to_write(future, 0);
    weft__prefetch(&future->listeners, 0);
    weft__prefetch(&timer->entry.flags, 0);
    weft__scheduler *scheduler = weft__owner_of(timer);
    weft__lock(&scheduler->lock);
    weft__wake_timer_locked(scheduler, timer);
    weft__unlock_and_alert(scheduler);
}

static void wake_page_locked(weft__scheduler *scheduler, weft__page *page)
{
    for (size_t word = 0; word < WEFT__STATE_WORDS; word++)
        wake_dormant_locked(scheduler, page, word, WEFT__ALL_VACANT);
    weft__dequeue_page_locked(scheduler, page);
}

void weft__wake_timers_locked(weft__scheduler *scheduler)
{
    while (scheduler->queued_pages)
        wake_page_locked(scheduler, page_at(scheduler->queued_pages));
}

/* ---- A page that falls due. */

/* A cancel takes no lock, so it leaves its page queued. Where one page has been left with nothing
 * to wake, others probably have too, and each would cost a wake-up of its own. */
static void sweep_pages_locked(weft__scheduler *scheduler)
{
    size_t count = scheduler->queued_page_count;
    for (size_t seen = 0; seen < count && seen < SWEEP_PAGES && scheduler->queued_pages; seen++) {
        weft__page *page = page_at(scheduler->queued_pages);
        scheduler->queued_pages = page->queued_link.next; /* the next sweep goes on from there */
        if (!has_dormant(page))
            weft__dequeue_page_locked(scheduler, page);
    }
}

/* WEFT_FOREVER if it has none. */
static weft_ns earliest_dormant(weft__page *page)
{
    weft_ns earliest = WEFT_FOREVER;
    for (size_t word = 0; word < WEFT__STATE_WORDS; word++) {
        for (uint64_t cells = dormant_in(page, word); cells; cells &= cells - 1) {
            weft_ns deadline = *weft__deadline_in(weft__first_cell(page, word, cells));
            earliest = deadline < earliest ? deadline : earliest;
        }
    }
    return earliest;
}

/* If the timer that it was due for has been cancelled or pushed back, the rest may sleep on. */
void weft__attend_page_locked(weft__scheduler *scheduler, weft__page *page)
{
    weft_ns earliest = earliest_dormant(page);
    if (earliest - scheduler->now < WEFT__FAR + 2 * lead_locked(scheduler)) {
        wake_page_locked(scheduler, page);
        return;
    }
    weft__dequeue_page_locked(scheduler, page);
    if (has_dormant(page))
        weft__queue_page_locked(scheduler, page, earliest);
    else
        sweep_pages_locked(scheduler);
}

/* ---- Looking without waking. */

static bool peek(const weft_future *future, weft_future_state *state)
{
    unsigned seen = weft__state_of(weft__cell_of(future));
    *state = seen == WEFT__DORMANT ? WEFT_FUTURE_PENDING : WEFT_FUTURE_CANCELLED;
    return seen != WEFT__AWAKE;
}

static void *arg_of(const weft_future *future)
{
    weft__cell cell = weft__cell_of(future);
    bool is_seed = weft__state_of(cell) != WEFT__AWAKE && weft__has_seed(cell);
    return is_seed ? weft__seed_in(cell)->arg : future->arg;
}

const weft__keeping weft__timer_keeping = {
    .arg = arg_of, .peek = peek, .wake = weft__wake_timer, .kind = &weft__timer_kind};

uint64_t weft__count_dormant_cancels_locked(const weft__scheduler *scheduler)
{
    uint64_t cancelled = scheduler->never_woken;
    for (weft__link *link = scheduler->queued_pages; link;
         link = weft__list_next(scheduler->queued_pages, link)) {
        for (size_t word = 0; word < WEFT__STATE_WORDS; word++)
            cancelled -= (uint64_t)__builtin_popcountll(dormant_in(page_at(link), word));
    }
    return cancelled;
}
