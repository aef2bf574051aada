/* The journal: an executor's latest task runs, for its trace.
 *
 * Each writer fills a page of its own, and takes the journal's lock only to turn to a new one. Full
 * pages are kept in the order in which they filled, and the oldest is reused once enough runs are
 * sure to be later than all of its own. So memory is the capacity plus two pages a writer. */
#ifndef WEFT_MONITOR_JOURNAL_H
#define WEFT_MONITOR_JOURNAL_H

#include <weft/task.h>
#include <weft/time.h>

#include "executor/sync/list.h"
#include "executor/sync/lock.h"

constexpr int64_t WEFT__UNKNOWN_WAIT = -1;

typedef struct {
    weft_ns start, end, wait;
    union {
        const char *name; /* if `named` */
        weft_fn fn;
    };
    int outcome;
    int thread_id;
    uint16_t label; /* how far beyond this struct, in its page, the thread's name is */
    bool named, unfinished;
} weft__event;

static inline void weft__name_event(weft__event *event, weft_fn fn, const char *name)
{
    event->named = name != nullptr;
    if (name)
        event->name = name;
    else
        event->fn = fn;
}

static inline const char *weft__thread_name_in(const weft__event *event)
{
    return (const char *)event + event->label;
}

typedef struct weft__page weft__page;

/* Ready when zeroed. Everything is under its lock, which is taken last. */
typedef struct {
    weft__mutex lock;
    size_t capacity;
    weft_ns began; /* runs that ended earlier are no part of it */
    weft__link *open, *full;
    size_t open_pages, events_in_full;
} weft__journal;

/* `afresh`: it forgets what it holds. */
void weft__journal_set_capacity(weft__journal *journal, size_t capacity, bool afresh);

/* Records a run by the calling thread. `*page` is the writer's own, and starts as NULL. Short of
 * memory, the journal keeps fewer runs. */
void weft__journal_add(weft__journal *journal, weft__page **page, const weft__event *event);

void weft__journal_destroy(weft__journal *journal);

/* ---- An excerpt is a reader's own copy of a journal. Empty when zeroed. */

typedef struct {
    weft__link *pages;
    size_t capacity;
    weft_ns began;
    bool incomplete;            /* memory ran out */
    const weft__event **events; /* these two are set by weft__excerpt_sort */
    size_t count;
} weft__excerpt;

void weft__excerpt_copy(weft__excerpt *excerpt, weft__journal *journal);
void weft__excerpt_add(weft__excerpt *excerpt, const weft__event *event, const char *thread_name);

/* Lists the latest runs that the capacity allows, by thread and then by start. */
void weft__excerpt_sort(weft__excerpt *excerpt);

void weft__excerpt_destroy(weft__excerpt *excerpt);

#endif
