/* A completion set. Each future in it has an entry, which moves from one list to the other.
 *
 * An entry is an early listener. So whoever has seen a future settled finds it in the set, ahead of
 * any that settle later, however long its stages take. No future is locked under a set's lock.
 *
 * Each entry that settles wakes one taker. That one may have been woken already, so a taker that
 * leaves any behind wakes the next. */
#include <weft/compose.h>

#include "executor/future/help.h"

struct weft_completions {
    weft__mutex lock; /* guards all that follows */
    uint32_t generation;
    /* A helping waiter looks at the pending ones that are `untried` first, so that those which stay
     * for long are not in the way of those which come and go. */
    weft__link *untried, *tried, *settled;
    size_t pending_count;
    size_t changes;               /* to the pending ones, or to their order */
    _Atomic size_t settled_count; /* also read without the lock */
};

typedef struct {
    weft__early_listener early;
    weft__link link;
    weft_completions *set;
    weft_future *future; /* held */
} entry;

static entry *entry_of(weft__link *link)
{
    return weft__container(link, entry, link);
}

static int check_set(const weft_completions *set)
{
    if (!set) {
        weft__refuse_null("set");
        return WEFT_INVALID;
    }
    return set->generation == weft__generation ? 0 : weft__refuse(WEFT_FORKED);
}

weft_completions *weft_completions_new(void)
{
    weft_completions *set = weft__allocate_zeroed(1, sizeof *set);
    if (set)
        set->generation = weft__generation;
    else
        weft__refuse_memory("a completion set");
    return set;
}

/* The list whose first is the next pending entry to look at. */
static weft__link **pending_locked(weft_completions *set)
{
    return set->untried ? &set->untried : &set->tried;
}

/* Which list it is in matters only if it is the first. */
static void remove_pending_locked(weft_completions *set, weft__link *link)
{
    weft__list_remove(link == set->untried ? &set->untried : &set->tried, link);
    set->pending_count--;
    set->changes++;
}

/* ---- Going in. */

static const void *deliver(weft__early_listener *early)
{
    entry *it = weft__container(early, entry, early);
    weft_completions *set = it->set;
    weft__lock(&set->lock);
    remove_pending_locked(set, &it->link);
    weft__list_append(&set->settled, &it->link);
    weft__fetch_add(&set->settled_count, 1, seq_cst);
    weft__unlock(&set->lock);
    return set;
}

int weft_completions_add(weft_completions *set, weft_future *future)
{
    int error = check_set(set);
    if (!error)
        error = weft__check_future(future, "future");
    if (error)
        return error;
    entry *it = weft__take_block(sizeof *it);
    if (!it)
        return weft__refuse_memory("a completion set");
    *it = (entry){.early.tell = deliver, .set = set, .future = future};
    weft__lock(&set->lock);
    weft__list_append(&set->untried, &it->link);
    set->pending_count++;
    set->changes++;
    weft__unlock(&set->lock);
    if (!weft__listen(future, &it->early.listener, WEFT__HOLD))
        weft__announce_to_one(deliver(&it->early));
    return 0;
}

/* ---- Coming out. */

static bool has_settled(void *context)
{
    weft_completions *set = context;
    return weft__load(&set->settled_count, seq_cst) > 0;
}

static weft_future *take_settled(weft_completions *set)
{
    weft__lock(&set->lock);
    weft__link *link = weft__list_shift(&set->settled);
    weft__store(&set->settled_count, weft__load(&set->settled_count, relaxed) - (link != nullptr),
                relaxed);
    weft__unlock(&set->lock);
    if (!link)
        return nullptr;
    weft_future *future = entry_of(link)->future;
    weft__give_block(entry_of(link), sizeof(entry));
    if (!weft__is_settled(future)) /* whoever delivered it is just doing that */
        weft__future_await_unlocked(future);
    return future;
}

/* Each but the first of a look sends the one before, which was no use, to the back. */
static weft_future *pin_next_pending(void *context, size_t number)
{
    weft_completions *set = context;
    weft__lock(&set->lock);
    if (number > 0 && set->pending_count > 0) {
        weft__list_append(&set->tried, weft__list_shift(pending_locked(set)));
        set->changes++;
    }
    weft__link *first = set->settled ? nullptr : *pending_locked(set);
    weft_future *next = first ? entry_of(first)->future : nullptr;
    if (next)
        weft__future_keep(next, WEFT__PIN);
    weft__unlock(&set->lock);
    return next;
}

/* A look may have missed some if it was not alone in changing them, and then proves no deadlock. */
static int help_one_pending(weft_completions *set, weft_ns since, weft_ns *retry_at)
{
    weft__lock(&set->lock);
    weft__choice choice = {pin_next_pending, set, 0, set->pending_count};
    size_t changes_before = set->changes;
    weft__unlock(&set->lock);
    int error = weft__help_one_of(&choice, since, retry_at);
    if (error != WEFT_DEADLOCK)
        return error;
    weft__lock(&set->lock);
    bool has_seen_all = set->changes - changes_before == choice.count - 1;
    weft__unlock(&set->lock);
    return has_seen_all ? WEFT_DEADLOCK : 0;
}

/* A wait without limit, by a thread that could starve the set's futures. */
static int await_helping(weft_completions *set, weft__condition condition)
{
    weft_ns since = weft__clock();
    int error = WEFT_TIMEOUT;
    while (error == WEFT_TIMEOUT) {
        error = weft_interrupted() ? 0 : help_one_pending(set, since, &condition.deadline);
        if (!error)
            error = weft__await(&condition);
    }
    return error;
}

int weft_completions_take(weft_completions *set, weft_ns timeout, weft_future **future)
{
    if (future)
        *future = nullptr;
    int error = check_set(set);
    if (error)
        return error;
    if (!future)
        return weft__refuse_null("future");
    weft__condition condition = {
        .ready = has_settled,
        .context = set,
        .key = set,
        .deadline = weft__deadline(timeout),
        .interruptible = true,
    };
    bool helps = condition.deadline == WEFT_FOREVER && weft__could_starve_jobs();
    while (!error) {
        *future = has_settled(set) ? take_settled(set) : nullptr;
        if (*future)
            break;
        if (condition.deadline == WEFT_FOREVER && weft__fire_next(true))
            continue;
        error = helps ? await_helping(set, condition) : weft__await(&condition);
    }
    if (has_settled(set))
        weft__announce_to_one(set);
    return error ? weft__refuse_wait(error) : 0;
}

/* ---- Freeing. */

/* Gives false if no entry is pending. */
static bool remove_one_pending(weft_completions *set)
{
    weft__lock(&set->lock);
    weft__link *link = *pending_locked(set);
    weft__unlock(&set->lock);
    /* If it is too late to stop listening, the entry has moved to `settled`. */
    if (link && weft__unlisten(entry_of(link)->future, &entry_of(link)->early.listener)) {
        weft__lock(&set->lock);
        remove_pending_locked(set, link);
        weft__unlock(&set->lock);
        weft__give_block(entry_of(link), sizeof(entry));
    }
    return link != nullptr;
}

void weft_completions_free(weft_completions *set)
{
    if (!set || check_set(set))
        return;
    while (remove_one_pending(set)) {
    }
    while (set->settled)
        weft_future_release(take_settled(set));
    weft__free(set);
}
