#include "executor/sync/watch.h"

#include <string.h>

#include "executor/sync/wakeups.h"

enum { SLEEPING = 1, ONE_RING = 2 };

weft__bucket weft__buckets[1 << WEFT__BUCKET_BITS];

/* The watchers, and any holder of a lock, were left behind in the parent. */
WEFT__AFTER_FORK(forget_watches)
{
    memset(weft__buckets, 0, sizeof weft__buckets);
}

void weft__watch_begin(weft__watch *watch)
{
    weft__bucket *bucket = weft__bucket_of(watch->key);
    weft__lock(&bucket->lock);
    weft__list_append(&bucket->watches, &watch->link);
    weft__fetch_add(&bucket->count, 1, seq_cst);
    weft__unlock(&bucket->lock);
}

void weft__watch_end(weft__watch *watch)
{
    weft__bucket *bucket = weft__bucket_of(watch->key);
    weft__lock(&bucket->lock);
    weft__list_remove(&bucket->watches, &watch->link);
    weft__store(&bucket->count, weft__load(&bucket->count, relaxed) - 1, relaxed);
    weft__unlock(&bucket->lock);
}

void weft__watch_also(weft__watch_set *set, const void *key)
{
    if (!key)
        return;
    weft__watch *watch = &set->watches[set->count++];
    *watch = set->model;
    watch->key = key;
    weft__watch_begin(watch);
}

void weft__watch_no_more(weft__watch_set *set)
{
    while (set->count > 0)
        weft__watch_end(&set->watches[--set->count]);
}

bool weft__bell_await(weft__bell *bell, uint32_t seen, weft_ns deadline)
{
    uint32_t asleep = seen | SLEEPING;
    if (!weft__compare_exchange(bell, &seen, asleep, seq_cst))
        return true;
    return weft__futex_wait(bell, asleep, deadline);
}

/* Returns whether the bell's thread has to be woken. */
static bool ring(weft__bell *bell)
{
    uint32_t before = weft__load(bell, relaxed);
    while (!weft__compare_exchange(bell, &before, (before + ONE_RING) & ~(uint32_t)SLEEPING,
                                   seq_cst)) {
    }
    return before & SLEEPING;
}

void weft__announce_to(const void *key, unsigned most)
{
    weft__wakeups wakeups;
    wakeups.count = 0;
    weft__bucket *bucket = weft__bucket_of(key);
    weft__lock(&bucket->lock);
    for (weft__link *link = bucket->watches; link && most > 0;
         link = weft__list_next(bucket->watches, link)) {
        weft__watch *watch = weft__container(link, weft__watch, link);
        if (watch->key != key)
            continue;
        most--;
        if (!watch->bell)
            watch->notify(watch->context);
        else if (ring(watch->bell))
            weft__wake_later(&wakeups, watch->bell);
    }
    weft__unlock(&bucket->lock);
    weft__wake_now(&wakeups);
}
