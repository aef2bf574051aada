#include "executor/monitor/journal.h"

#include "executor/os/clock.h"
#include "executor/os/identity.h"
#include "executor/os/memory.h"

enum {
    PAGE_EVENTS = 42,     /* makes a page 2 KiB */
    LONGEST_LABEL = 1024, /* a longer thread name is cut, to leave room on the page */
};

/* Events fill it from the front, and the names of their threads from the back. Neither changes
 * once `count` has released it, so a page can be copied while it is being written. */
struct weft__page {
    weft__link link;
    _Atomic size_t count;
    weft__event events[PAGE_EVENTS];
};

static weft__page *page_at(weft__link *link)
{
    return link ? weft__container(link, weft__page, link) : nullptr;
}

static size_t count_of(const weft__page *page)
{
    return weft__load(&page->count, acquire);
}

/* Where the names of the first `count` events begin, in bytes from the first event. */
static size_t labels_of(const weft__page *page, size_t count)
{
    if (count == 0)
        return sizeof page->events;
    return (count - 1) * sizeof(weft__event) + page->events[count - 1].label;
}

static bool is_latest_thread(const weft__page *page, int thread_id)
{
    size_t count = page ? count_of(page) : 0;
    return count > 0 && page->events[count - 1].thread_id == thread_id;
}

/* `thread_name` is NULL if it is the previous event's. False: the page is full, or NULL. */
static bool append(weft__page *page, const weft__event *event, const char *thread_name)
{
    if (!page)
        return false;
    size_t count = count_of(page), label = labels_of(page, count);
    size_t length = thread_name ? strnlen(thread_name, LONGEST_LABEL) : 0;
    if ((count + 1) * sizeof *event + length >= label)
        return false;
    if (thread_name) {
        label -= length + 1;
        char *copy = memcpy((char *)page->events + label, thread_name, length);
        copy[length] = '\0';
    }
    page->events[count] = *event;
    page->events[count].label = (uint16_t)(label - count * sizeof *event);
    weft__store(&page->count, count + 1, release);
    return true;
}

static void free_pages(weft__link **pages)
{
    while (*pages)
        weft__free(page_at(weft__list_shift(pages)));
}

/* ---- Writing. */

/* Of the pages that filled after the oldest, only one of each writer's can hold earlier runs. */
static bool has_surplus_locked(const weft__journal *journal)
{
    return journal->full && journal->events_in_full - count_of(page_at(journal->full)) >=
                                journal->capacity + journal->open_pages * PAGE_EVENTS;
}

static weft__page *take_oldest_locked(weft__journal *journal)
{
    weft__page *page = page_at(weft__list_shift(&journal->full));
    if (page) {
        journal->events_in_full -= count_of(page);
        weft__store(&page->count, 0, relaxed);
    }
    return page;
}

/* Takes a writer's page, if it has one, and returns an empty one or NULL. */
static weft__page *turn_page(weft__journal *journal, weft__page *full)
{
    weft__lock(&journal->lock);
    if (full) {
        weft__list_remove(&journal->open, &full->link);
        weft__list_append(&journal->full, &full->link);
        journal->events_in_full += count_of(full);
    }
    weft__page *page = has_surplus_locked(journal) ? nullptr : weft__allocate_lines(sizeof *page);
    if (!page)
        page = take_oldest_locked(journal);
    if (page)
        weft__list_append(&journal->open, &page->link);
    journal->open_pages += page && !full;
    weft__unlock(&journal->lock);
    return page;
}

void weft__journal_add(weft__journal *journal, weft__page **page, const weft__event *event)
{
    if (is_latest_thread(*page, event->thread_id) && append(*page, event, nullptr))
        return;
    weft__name_buffer buffer;
    const char *name = weft_thread_name() ? weft_thread_name() : weft__system_name(&buffer);
    if (append(*page, event, name))
        return;
    *page = turn_page(journal, *page);
    append(*page, event, name);
}

void weft__journal_set_capacity(weft__journal *journal, size_t capacity, bool afresh)
{
    weft__lock(&journal->lock);
    journal->capacity = capacity;
    if (afresh)
        journal->began = weft__clock();
    while (afresh ? journal->full != nullptr : has_surplus_locked(journal))
        weft__free(take_oldest_locked(journal));
    weft__unlock(&journal->lock);
}

void weft__journal_destroy(weft__journal *journal)
{
    free_pages(&journal->open);
    free_pages(&journal->full);
}

/* ---- Reading. */

static weft__page *add_page(weft__excerpt *excerpt)
{
    weft__page *page = weft__allocate(sizeof *page);
    if (page) {
        atomic_init(&page->count, 0);
        weft__list_prepend(&excerpt->pages, &page->link);
    }
    excerpt->incomplete |= !page;
    return page;
}

static void copy_pages(weft__excerpt *excerpt, weft__link *pages)
{
    for (weft__link *link = pages; link; link = weft__list_next(pages, link)) {
        weft__page *copy = add_page(excerpt);
        if (!copy)
            return;
        const weft__page *page = page_at(link);
        size_t count = count_of(page), labels = labels_of(page, count);
        memcpy(copy->events, page->events, count * sizeof *page->events);
        memcpy((char *)copy->events + labels, (const char *)page->events + labels,
               sizeof page->events - labels);
        weft__store(&copy->count, count, relaxed);
    }
}

void weft__excerpt_copy(weft__excerpt *excerpt, weft__journal *journal)
{
    weft__lock(&journal->lock);
    excerpt->capacity = journal->capacity;
    excerpt->began = journal->began;
    copy_pages(excerpt, journal->full);
    copy_pages(excerpt, journal->open);
    weft__unlock(&journal->lock);
}

void weft__excerpt_add(weft__excerpt *excerpt, const weft__event *event, const char *thread_name)
{
    if (!append(page_at(excerpt->pages), event, thread_name))
        append(add_page(excerpt), event, thread_name);
}

static int compare(int64_t a, int64_t b)
{
    return (a > b) - (a < b);
}

static int latest_first(const void *left, const void *right)
{
    const weft__event *a = *(const weft__event *const *)left;
    const weft__event *b = *(const weft__event *const *)right;
    return compare(b->end, a->end);
}

static int by_thread_and_start(const void *left, const void *right)
{
    const weft__event *a = *(const weft__event *const *)left;
    const weft__event *b = *(const weft__event *const *)right;
    if (a->thread_id != b->thread_id)
        return compare(a->thread_id, b->thread_id);
    return a->start != b->start ? compare(a->start, b->start) : latest_first(left, right);
}

void weft__excerpt_sort(weft__excerpt *excerpt)
{
    weft__link *pages = excerpt->pages;
    size_t most = 1;
    for (weft__link *link = pages; link; link = weft__list_next(pages, link))
        most += count_of(page_at(link));
    const weft__event **events = weft__allocate(most * sizeof *events);
    excerpt->incomplete |= !events;
    if (!events)
        return;

    size_t count = 0;
    for (weft__link *link = pages; link; link = weft__list_next(pages, link)) {
        const weft__page *page = page_at(link);
        for (size_t i = 0; i < count_of(page); i++)
            if (page->events[i].end >= excerpt->began)
                events[count++] = &page->events[i];
    }
    if (count > excerpt->capacity) {
        qsort(events, count, sizeof *events, latest_first);
        count = excerpt->capacity;
    }
    qsort(events, count, sizeof *events, by_thread_and_start);
    excerpt->events = events;
    excerpt->count = count;
}

void weft__excerpt_destroy(weft__excerpt *excerpt)
{
    free_pages(&excerpt->pages);
    weft__free(excerpt->events);
}
