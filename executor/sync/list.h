/* An intrusive ring. A list is a pointer to its first link, and NULL when empty. */
#ifndef WEFT_SYNC_LIST_H
#define WEFT_SYNC_LIST_H

#include <stddef.h>

typedef struct weft__link {
    struct weft__link *next, *previous;
} weft__link;

/* The struct of that type whose `member` is at `pointer`. */
#define weft__container(pointer, type, member)                                                     \
    ((type *)(void *)((char *)(pointer) - offsetof(type, member)))

/* Moves all of `more` to the end of the list. */
static inline void weft__list_splice(weft__link **list, weft__link *more)
{
    weft__link *first = *list;
    if (!first) {
        *list = more;
    } else if (more) {
        weft__link *last = more->previous;
        first->previous->next = more;
        more->previous = first->previous;
        last->next = first;
        first->previous = last;
    }
}

static inline void weft__list_append(weft__link **list, weft__link *link)
{
    link->next = link->previous = link;
    weft__list_splice(list, link);
}

static inline void weft__list_prepend(weft__link **list, weft__link *link)
{
    weft__list_append(list, link);
    *list = link;
}

static inline void weft__list_remove(weft__link **list, weft__link *link)
{
    link->previous->next = link->next;
    link->next->previous = link->previous;
    if (*list == link)
        *list = link->next == link ? nullptr : link->next;
}

/* Removes and returns the first link, or NULL. */
static inline weft__link *weft__list_shift(weft__link **list)
{
    weft__link *first = *list;
    if (first)
        weft__list_remove(list, first);
    return first;
}

/* The link after this one, or NULL at the end. */
static inline weft__link *weft__list_next(const weft__link *list, const weft__link *link)
{
    return link->next == list ? nullptr : link->next;
}

#endif
