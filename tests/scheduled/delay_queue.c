/* The delay queue on its own, checked against a sorted list. */
#include "scheduled/delay_queue.h"

#include <stdlib.h>
#include <string.h>

#include "timing.h"

enum {
    CAPACITY = 700,
    STEPS = 6000,
    SEEDS = 40,
};

typedef struct {
    weft__delay_queue queue;
    weft__delay entries[CAPACITY];
    weft__delay *sorted[CAPACITY];
    size_t count;
    weft_ns now;
    uint32_t rank;
    uint64_t random;
    unsigned levels_used;
} model;

/* A time after `from`, of any magnitude below 2^bits, and often on or beside a slot's edge. */
static weft_ns draw_time(model *m, weft_ns from, unsigned bits)
{
    unsigned magnitude = (unsigned)(draw(&m->random) % bits) + 1;
    uint64_t time = (uint64_t)from + (draw(&m->random) >> (64 - magnitude));
    if (draw(&m->random) % 4 == 0)
        time = (time | ((UINT64_C(1) << draw(&m->random) % magnitude) - 1)) + draw(&m->random) % 3;
    return time > INT64_MAX ? INT64_MAX : (weft_ns)time;
}

static weft_ns draw_deadline(model *m)
{
    if (m->count > 0 && draw(&m->random) % 3 == 0)
        return m->sorted[draw(&m->random) % m->count]->deadline;
    return draw(&m->random) % 16 == 0 ? m->now / 2 : draw_time(m, m->now, 63);
}

/* The entry has the highest rank yet, so it goes behind its equals. */
static void list_add(model *m, weft__delay *entry)
{
    size_t at = m->count++;
    for (; at > 0 && m->sorted[at - 1]->deadline > entry->deadline; at--)
        m->sorted[at] = m->sorted[at - 1];
    m->sorted[at] = entry;
    m->levels_used |= 1U << entry->place / WEFT__WHEEL_SLOTS;
}

static weft__delay *list_take(model *m, size_t at)
{
    weft__delay *entry = m->sorted[at];
    m->count--;
    for (; at < m->count; at++)
        m->sorted[at] = m->sorted[at + 1];
    return entry;
}

static void add_some(model *m, size_t count)
{
    weft_ns around = draw_deadline(m);
    for (size_t i = 0; i < CAPACITY && count > 0; i++) {
        weft__delay *entry = &m->entries[i];
        if (weft__delay_is_queued(entry))
            continue;
        entry->deadline = --count == 0 ? around : draw_time(m, around, 24);
        entry->rank = m->rank++;
        weft__delay_queue_add(&m->queue, entry, m->now);
        list_add(m, entry);
    }
}

static void take_due(model *m, size_t most)
{
    while (most > 0) {
        bool due = m->count > 0 && m->sorted[0]->deadline <= m->now;
        weft__delay *entry = weft__delay_queue_due(&m->queue, m->now);
        if (entry) {
            assert_true(due);
            assert_ptr_equal(entry, list_take(m, 0));
            weft__delay_queue_remove(&m->queue, entry);
            most--;
        } else if (weft__delay_queue_next(&m->queue) > m->now) {
            assert_false(due);
            return;
        }
    }
}

static bool is_marked(weft__delay *entry, void *mark)
{
    return entry->rank % 7 == *(uint32_t *)mark;
}

static void extract_some(model *m)
{
    uint32_t mark = (uint32_t)(draw(&m->random) % 7);
    size_t extracted = 0;
    for (weft__delay *e = weft__delay_queue_extract(&m->queue, is_marked, &mark); e; e = e->next)
        extracted++;
    for (size_t at = m->count; at-- > 0;) {
        if (is_marked(m->sorted[at], &mark)) {
            assert_false(weft__delay_is_queued(list_take(m, at)));
            extracted--;
        }
    }
    assert_equal(extracted, 0);
}

static void step(model *m, unsigned leap_bits)
{
    uint64_t choice = draw(&m->random) % 200;
    if (choice < 80 || m->count == 0) {
        add_some(m, choice == 0 ? 300 : 1);
    } else if (choice < 100) {
        weft__delay_queue_remove(&m->queue, list_take(m, draw(&m->random) % m->count));
    } else if (choice < 140) {
        weft__delay *entry = list_take(m, draw(&m->random) % m->count);
        weft__delay_queue_move(&m->queue, entry, draw_deadline(m), m->rank++, m->now);
        list_add(m, entry);
    } else if (choice == 140) {
        extract_some(m);
    } else {
        weft_ns next = weft__delay_queue_next(&m->queue);
        weft_ns leap = draw_time(m, m->now, leap_bits);
        m->now = choice < 170 && next > m->now && next < leap ? next : leap;
        m->now -= m->now == WEFT_FOREVER;
        take_due(m, choice % 3 == 0 ? choice % 4 : SIZE_MAX);
    }
    if (m->count > 0)
        assert_true(weft__delay_queue_next(&m->queue) <= m->sorted[0]->deadline);
}

TEST(entries_leave_as_from_a_sorted_list)
{
    model *m = malloc(sizeof *m);
    unsigned levels_used = 0;
    for (unsigned seed = 0; seed < SEEDS; seed++) {
        memset(m, 0, sizeof *m);
        m->random = seed;
        m->rank = UINT32_MAX - STEPS / 2;
        m->now = draw_time(m, 0, 60);
        for (size_t i = 0; i < CAPACITY; i++)
            m->entries[i].place = WEFT__DELAY_NOWHERE;
        for (int i = 0; i < STEPS; i++)
            step(m, 20 + seed);
        m->now = WEFT_FOREVER;
        take_due(m, m->count);
        assert_null(weft__delay_queue_due(&m->queue, m->now));
        levels_used |= m->levels_used;
    }
    assert_equal(levels_used, (2U << WEFT__WHEEL_LEVELS) - 1); /* each level, and the heap */
    free(m);
}

TEST(lone_far_entry_needs_no_attention_until_it_is_due)
{
    weft__delay_queue *queue = calloc(1, sizeof *queue);
    weft_ns now = 12345;
    for (weft_ns delay = 3; delay < WEFT_FOREVER / 8; delay *= 3) {
        weft__delay entry = {.deadline = now + delay};
        weft__delay_queue_add(queue, &entry, now);
        assert_null(weft__delay_queue_due(queue, now));
        now = weft__delay_queue_next(queue);
        assert_equal(now, entry.deadline);
        assert_ptr_equal(weft__delay_queue_due(queue, now), &entry);
        weft__delay_queue_remove(queue, &entry);
    }
    free(queue);
}

TEST(crowded_slot_moves_down_early_and_in_batches)
{
    enum { ENTRIES = 20000 };
    weft__delay_queue *queue = calloc(1, sizeof *queue);
    weft__delay *entries = calloc(ENTRIES, sizeof *entries);
    weft_ns first = INT64_C(10) << 30;
    for (uint32_t i = 0; i < ENTRIES; i++) {
        entries[i] = (weft__delay){.deadline = first + i * INT64_C(50000), .rank = i};
        weft__delay_queue_add(queue, &entries[i], 0);
    }
    const weft__wheel_slot *slot = &queue->slots[entries[0].place];
    assert_equal(slot->count, ENTRIES);

    weft_ns now = weft__delay_queue_next(queue);
    assert_between(first - now, ENTRIES * 500, ENTRIES * 2000);
    assert_null(weft__delay_queue_due(queue, now));
    assert_between(ENTRIES - slot->count, 1, WEFT__WHEEL_BATCH + WEFT__WHEEL_LANES);

    weft__delay urgent = {.deadline = now};
    weft__delay_queue_add(queue, &urgent, now);
    size_t left = slot->count;
    assert_ptr_equal(weft__delay_queue_due(queue, now), &urgent);
    assert_equal(slot->count, left);
    free(entries);
    free(queue);
}
