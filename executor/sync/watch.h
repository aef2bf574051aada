/* Waiting for a condition, without a lock or a list in the object that it concerns.
 *
 * A key is an address that names a condition. A watch asks to be told when that key is announced.
 * Watches live in one table for the whole process, so announcing a key that nobody watches is one
 * load, and is safe after the object at that address has been freed. Being told is only a hint:
 * the watcher tests the condition itself.
 *
 * No wake-up is lost, because each side writes and then reads:
 *   announcer: make the condition true -> read the table
 *   watcher:   enter the table         -> read the condition
 * All four must be seq_cst, or the condition be guarded by a lock. */
#ifndef WEFT_SYNC_WATCH_H
#define WEFT_SYNC_WATCH_H

#include <stdint.h>
#include <weft/time.h>

#include "executor/os/atomic.h"
#include "executor/os/process.h"
#include "executor/sync/list.h"
#include "executor/sync/lock.h"

/* What a thread sleeps on: twice the number of rings, plus one while it sleeps. Starts at 0. */
typedef _Atomic uint32_t weft__bell;

typedef struct weft__watch {
    weft__link link;
    const void *key;
    weft__bell *bell;              /* rung by an announcement; if NULL... */
    void (*notify)(void *context); /* ...this is called instead, under the table's lock */
    void *context;
} weft__watch;

void weft__watch_begin(weft__watch *watch);
void weft__watch_end(weft__watch *watch); /* afterwards nothing rings or notifies */

/* Several keys, each watched as `model` says. It starts zeroed but for that. */
typedef struct {
    weft__watch model;
    size_t count;
    weft__watch watches[4];
} weft__watch_set;

void weft__watch_also(weft__watch_set *set, const void *key); /* NULL is passed over */
void weft__watch_no_more(weft__watch_set *set);

/* Read the bell, test the condition, then sleep unless it has rung since. False: timed out. */
bool weft__bell_await(weft__bell *bell, uint32_t seen, weft_ns deadline);

/* ---- Announcing. */

typedef struct {
    weft__mutex lock;
    _Atomic uint32_t count; /* of `watches`; written under the lock */
    weft__link *watches;    /* oldest first */
} weft__bucket;

enum { WEFT__BUCKET_BITS = 9 };
WEFT__HIDDEN extern weft__bucket weft__buckets[1 << WEFT__BUCKET_BITS];

static inline size_t weft__hash(const void *address, int bits)
{
    const uint64_t golden_ratio = UINT64_C(0x9E3779B97F4A7C15);
    return ((uintptr_t)address * golden_ratio) >> (64 - bits);
}

static inline weft__bucket *weft__bucket_of(const void *key)
{
    return &weft__buckets[weft__hash(key, WEFT__BUCKET_BITS)];
}

/* Tells up to `most` watches, oldest first. */
void weft__announce_to(const void *key, unsigned most);

static inline bool weft__is_watched(const void *key)
{
    return weft__load(&weft__bucket_of(key)->count, seq_cst) != 0;
}

static inline void weft__announce(const void *key)
{
    if (weft__unlikely(weft__is_watched(key)))
        weft__announce_to(key, UINT32_MAX);
}

/* Tells only the oldest watch. NULL is passed over. */
static inline void weft__announce_to_one(const void *key)
{
    if (key && weft__unlikely(weft__is_watched(key)))
        weft__announce_to(key, 1);
}

#endif
