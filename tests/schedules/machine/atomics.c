/* The memory model. The library is compiled as if for ThreadSanitizer, so that the compiler turns
 * each atomic operation into a call of one of the functions at the end of this file.
 *
 * Memory always holds the newest value, and each atomic remembers its last few stores. A load may
 * miss a store, as if that were still in a store buffer, unless the standard says that it must not:
 *   - the store, or a load that saw it, happened before this load; or
 *   - this load is seq_cst, and so was the store or a load that saw it.
 * Stores reach an atomic in the order in which they run, and a read-modify-write sees the newest.
 */
#include <stdatomic.h>
#include <string.h>

#include "internal.h"

enum { HISTORY = 4, TABLE_BITS = 10, NEVER = INT16_MAX };

typedef struct {
    view released;   /* what a load that acquires it learns */
    view first_seen; /* the step at which each thread made or first loaded it */
    uint64_t value;
    int step;
    bool seq_cst;
} store;

typedef struct {
    const volatile void *address;
    size_t size;
    unsigned newest; /* counts stores; they lie in a ring */
    store history[HISTORY];
} atomic;

view views[MOST_THREADS];

static atomic atomics[1 << TABLE_BITS];
static uint16_t table[1 << TABLE_BITS]; /* by address: an index in `atomics`, or 0 */
static uint16_t atomic_count;
static int flushed_at, miss_odds; /* in quarters */

void reset_atomics(void)
{
    memset(views, 0, sizeof views);
    memset(table, 0, sizeof table);
    for (int i = 0; i < MOST_THREADS; i++)
        views[i].of[i] = 1;
    atomic_count = 0;
    flushed_at = 0;
    miss_odds = pick(4);
}

void flush_stores(void)
{
    flushed_at = steps;
}

/* ---- Happens-before. */

static void merge(view *restrict into, const view *restrict from)
{
    for (int i = 0; i < MOST_THREADS; i++)
        into->of[i] = (int16_t)(into->of[i] > from->of[i] ? into->of[i] : from->of[i]);
}

void learn_from(int teacher, int pupil)
{
    merge(&views[pupil], &views[teacher]);
    views[teacher].of[teacher] = (int16_t)(++steps + 1);
}

static bool acquires(int order)
{
    return order != memory_order_relaxed && order != memory_order_release;
}

static bool releases(int order)
{
    return order >= memory_order_release;
}

/* ---- Histories. */

static store *nth(atomic *object, unsigned number)
{
    return &object->history[number % HISTORY];
}

/* `value` is in memory now. If no store explains it, the object has been initialised since. */
static atomic *history_of(const volatile void *address, size_t size, uint64_t value)
{
    size_t slot = (uintptr_t)address * UINT64_C(0x9E3779B97F4A7C15) >> (64 - TABLE_BITS);
    while (table[slot] && atomics[table[slot]].address != address)
        slot = (slot + 1) % (1 << TABLE_BITS);
    if (!table[slot]) {
        if (++atomic_count == 1 << TABLE_BITS)
            fail("the scenario uses too many atomics");
        table[slot] = atomic_count;
        atomics[atomic_count].size = 0;
    }
    atomic *object = &atomics[table[slot]];
    if (object->size != size || nth(object, object->newest)->value != value) {
        object->address = address;
        object->size = size;
        object->newest = 0;
        object->history[0] = (store){.value = value};
    }
    return object;
}

static bool may_miss(const store *it, int order)
{
    if (it->step <= flushed_at || (it->seq_cst && order == memory_order_seq_cst))
        return false;
    int known = 0;
    for (int i = 0; i < MOST_THREADS; i++)
        known |= it->first_seen.of[i] <= views[self].of[i];
    return !known;
}

static uint64_t see(store *it, int order)
{
    if (it->first_seen.of[self] == NEVER)
        it->first_seen.of[self] = (int16_t)steps;
    it->seq_cst |= order == memory_order_seq_cst;
    if (acquires(order))
        merge(&views[self], &it->released);
    return it->value;
}

/* ---- Operations. Each has begun with a step, and ends by telling the race detector. */

static void begin(const void *site)
{
    step(site);
    views[self].of[self] = (int16_t)steps;
}

static void end(const atomic *object, unsigned how, const void *site)
{
    check_access(object->address, object->size, how | ATOMIC, site);
    views[self].of[self]++;
}

static uint64_t load(atomic *object, int order, bool may_lag, const void *site)
{
    unsigned number = object->newest;
    while (may_lag && object->newest - number < HISTORY - 1 &&
           may_miss(nth(object, number), order) && pick(4) < miss_odds)
        number--;
    uint64_t value = see(nth(object, number), order);
    trace(site, "load   %p is %#lx%s", object->address, value,
          number == object->newest ? "" : ", which is STALE");
    end(object, READS, site);
    return value;
}

static void put(atomic *object, uint64_t value, int order, bool modifies, const void *site)
{
    store *old = nth(object, object->newest), *new = nth(object, ++object->newest);
    if (modifies)
        see(old, order);
    new->released = modifies ? old->released : (view){};
    if (releases(order))
        merge(&new->released, &views[self]);
    for (int i = 0; i < MOST_THREADS; i++)
        new->first_seen.of[i] = NEVER;
    new->first_seen.of[self] = (int16_t)steps;
    new->value = value;
    new->step = steps;
    new->seq_cst = order == memory_order_seq_cst;
    trace(site, "%s %p from %#lx to %#lx", modifies ? "modify" : "store ", object->address,
          old->value, value);
    end(object, WRITES, site);
}

#define HISTORY_OF(address) history_of(address, sizeof *(address), *(address))

uint32_t load_newest(const _Atomic uint32_t *word, const void *site)
{
    begin(site);
    return (uint32_t)load(HISTORY_OF(word), memory_order_relaxed, false, site);
}

/* ---- What the compiler calls. */

#define DEFINE(signature)                                                                          \
    signature;                                                                                     \
    signature
#define WORD_OF(bits) uint##bits##_t

#define DEFINE_MODIFY(bits, name, result)                                                          \
    DEFINE(WORD_OF(bits)                                                                           \
               __tsan_atomic##bits##_##name(WORD_OF(bits) * at, WORD_OF(bits) value, int order))   \
    {                                                                                              \
        begin(SITE);                                                                               \
        atomic *object = HISTORY_OF(at);                                                           \
        WORD_OF(bits) old = *at;                                                                   \
        put(object, *at = (WORD_OF(bits))(result), order, true, SITE);                             \
        return old;                                                                                \
    }

#define DEFINE_ATOMICS(bits)                                                                       \
    DEFINE(WORD_OF(bits) __tsan_atomic##bits##_load(const WORD_OF(bits) * at, int order))          \
    {                                                                                              \
        begin(SITE);                                                                               \
        return (WORD_OF(bits))load(HISTORY_OF(at), order, true, SITE);                             \
    }                                                                                              \
    DEFINE(void __tsan_atomic##bits##_store(WORD_OF(bits) * at, WORD_OF(bits) value, int order))   \
    {                                                                                              \
        begin(SITE);                                                                               \
        atomic *object = HISTORY_OF(at);                                                           \
        put(object, *at = value, order, false, SITE);                                              \
    }                                                                                              \
    DEFINE(int __tsan_atomic##bits##_compare_exchange_strong(                                      \
        WORD_OF(bits) * at, WORD_OF(bits) * expected, WORD_OF(bits) value, int order,              \
        int otherwise))                                                                            \
    {                                                                                              \
        begin(SITE);                                                                               \
        atomic *object = HISTORY_OF(at);                                                           \
        bool matches = *at == *expected;                                                           \
        if (matches)                                                                               \
            put(object, *at = value, order, true, SITE);                                           \
        else                                                                                       \
            *expected = (WORD_OF(bits))load(object, otherwise, false, SITE);                       \
        return matches;                                                                            \
    }                                                                                              \
    DEFINE_MODIFY(bits, exchange, value)                                                           \
    DEFINE_MODIFY(bits, fetch_add, old + value)                                                    \
    DEFINE_MODIFY(bits, fetch_sub, old - value)                                                    \
    DEFINE_MODIFY(bits, fetch_and, (old & value))                                                  \
    DEFINE_MODIFY(bits, fetch_or, old | value)

DEFINE_ATOMICS(8)
DEFINE_ATOMICS(16)
DEFINE_ATOMICS(32)
DEFINE_ATOMICS(64)

/* ---- Events. */

void raise_event(event *flag)
{
    __tsan_atomic32_fetch_or((uint32_t *)flag, 1, memory_order_release);
    wake((const void *)flag, MOST_THREADS);
}

void await_event(event *flag)
{
    while (!__tsan_atomic32_fetch_or((uint32_t *)flag, 0, memory_order_acquire))
        sleep_on((const void *)flag, WEFT_FOREVER);
}
