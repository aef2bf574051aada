/* A completion set. Each future in it has an entry, which is its listener, and which moves from
 * one list to the other when that fires. */
#include <weft/compose.h>

#include "executor/future/wait.h"

struct weft_completions {
    weft__mutex lock; /* guards all that follows */
    uint32_t generation;
    weft__link *pending, *settled;
    size_t pending_count;
    _Atomic size_t settled_count; /* also read without the lock */
    bool freed;                   /* by its user: the last listener to fire frees its memory */
};

typedef struct {
    weft__listener listener;
    weft__link link;
    weft_completions *set;
    weft_future *future; /* held; NULL once the listener has been removed */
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

static void discard_all(weft__link *entries)
{
    for (weft__link *link = weft__list_shift(&entries); link; link = weft__list_shift(&entries)) {
        weft_future_release(entry_of(link)->future);
        weft__give_block(entry_of(link), sizeof(entry));
    }
}

/* Unlocks a set that its user has freed, and frees whatever no listener is still to touch. */
static void unlock_and_dissolve(weft_completions *set)
{
    weft__link *entries = set->settled;
    set->settled = NULL;
    bool last = !set->pending;
    weft__unlock(&set->lock);
    if (last)
        weft__free(set);
    discard_all(entries);
}

static void move_locked(entry *it)
{
    weft__list_remove(&it->set->pending, &it->link);
    it->set->pending_count--;
    weft__list_append(&it->set->settled, &it->link);
}

static weft__link *fire(weft__listener *listener, weft__link **agenda)
{
    (void)agenda;
    entry *it = weft__container(listener, entry, listener);
    weft_completions *set = it->set;
    weft__lock(&set->lock);
    move_locked(it);
    if (set->freed) {
        unlock_and_dissolve(set);
        return NULL;
    }
    weft__fetch_add(&set->settled_count, 1, seq_cst);
    weft__unlock(&set->lock);
    weft__announce(set);
    return NULL;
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
    *it = (entry){.listener.fire = fire, .set = set, .future = future};
    weft__lock(&set->lock);
    weft__list_append(&set->pending, &it->link);
    set->pending_count++;
    weft__unlock(&set->lock);
    if (!weft__listen(future, &it->listener, WEFT__HOLD))
        fire(&it->listener, NULL);
    return 0;
}

static bool has_settled(void *context)
{
    weft_completions *set = context;
    return weft__load(&set->settled_count, seq_cst) > 0;
}

static weft_future *take_settled(weft_completions *set)
{
    weft__lock(&set->lock);
    weft__link *link = weft__list_shift(&set->settled);
    weft__store(&set->settled_count, weft__load(&set->settled_count, relaxed) - (link != NULL),
                relaxed);
    weft__unlock(&set->lock);
    if (!link)
        return NULL;
    weft_future *future = entry_of(link)->future;
    weft__give_block(entry_of(link), sizeof(entry));
    return future;
}

static weft_future *pin_next_pending(void *context)
{
    weft_completions *set = context;
    weft__lock(&set->lock);
    weft_future *next = set->pending && !set->settled ? entry_of(set->pending)->future : NULL;
    if (next) {
        weft__future_keep(next, WEFT__PIN);
        set->pending = set->pending->next;
    }
    weft__unlock(&set->lock);
    return next;
}

/* A wait without limit, by a thread that could starve the set's futures. */
static int await_helping(weft_completions *set, weft__condition condition)
{
    weft__choice choice = {pin_next_pending, set, 0, weft__clock()};
    int error = WEFT_TIMEOUT;
    while (error == WEFT_TIMEOUT) {
        weft__lock(&set->lock);
        choice.count = set->pending_count;
        weft__unlock(&set->lock);
        error = weft_interrupted() ? 0 : weft__help_one_of(&choice, &condition.deadline);
        if (!error)
            error = weft__await(&condition);
    }
    return error;
}

int weft_completions_take(weft_completions *set, weft_ns timeout, weft_future **future)
{
    if (future)
        *future = NULL;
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
    bool helps = condition.deadline == WEFT_FOREVER &&
                 (weft__self.runner || weft__self.has_driven || weft__self.guest);
    while (!error) {
        *future = has_settled(set) ? take_settled(set) : NULL;
        if (*future)
            return 0;
        if (condition.deadline == WEFT_FOREVER && weft__fire_next(true))
            continue;
        error = helps ? await_helping(set, condition) : weft__await(&condition);
    }
    return weft__refuse(error);
}

void weft_completions_free(weft_completions *set)
{
    if (!set || check_set(set))
        return;
    weft__lock(&set->lock);
    set->freed = true;
    for (weft__link *link = set->pending, *next; link; link = next) {
        next = weft__list_next(set->pending, link);
        if (weft__unlisten(entry_of(link)->future, &entry_of(link)->listener)) {
            entry_of(link)->future = NULL;
            move_locked(entry_of(link));
        }
    }
    unlock_and_dissolve(set);
}
