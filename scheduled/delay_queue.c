#include "scheduled/delay_queue.h"

enum {
    /* The lowest slots are 33 us wide, so even a million timers a second leave the heap small. */
    LOWEST_SHIFT = 15,
    LEVEL_SHIFT = 5,
    SLOT_BITS = 6,
    /* Entries made at about the same time share a lane, so neighbours lie close in memory. */
    LANE_SHIFT = 10,
    /* Time allowed for moving one entry down: several times what it takes with a cold cache. */
    MOVE_ALLOWANCE_NS = 1024,
};

static weft_ns earlier(weft_ns a, weft_ns b)
{
    return a < b ? a : b;
}

static unsigned highest_bit(uint64_t bits)
{
    return 63U - (unsigned)__builtin_clzll(bits);
}

/* ---- Lists, which serve as lanes and as rows of siblings. */

static void push(weft__delay **head, weft__delay *entry)
{
    entry->next = *head;
    entry->link = head;
    if (entry->next)
        entry->next->link = &entry->next;
    *head = entry;
}

static void detach(const weft__delay *entry)
{
    *entry->link = entry->next;
    if (entry->next)
        entry->next->link = entry->link;
}

/* ---- The heap. Its root's `next` and `link` mean nothing. */

static bool precedes(const weft__delay *a, const weft__delay *b)
{
    if (a->deadline != b->deadline)
        return a->deadline < b->deadline;
    return a->rank - b->rank > UINT32_MAX / 2;
}

static weft__delay *meld(weft__delay *a, weft__delay *b)
{
    bool swap = precedes(b, a);
    weft__delay *parent = swap ? b : a;
    push(&parent->child, swap ? a : b);
    return parent;
}

/* Makes one heap of a row of them: in pairs from the left, then all together from the right. */
static weft__delay *meld_row(weft__delay *row)
{
    weft__delay *pairs = nullptr;
    while (row) {
        weft__delay *second = row->next;
        weft__delay *rest = second ? second->next : nullptr;
        weft__delay *pair = second ? meld(row, second) : row;
        pair->next = pairs;
        pairs = pair;
        row = rest;
    }
    weft__delay *root = nullptr;
    while (pairs) {
        weft__delay *rest = pairs->next;
        root = root ? meld(root, pairs) : pairs;
        pairs = rest;
    }
    return root;
}

/* Entries that arrive in order, as plain tasks do, form a chain that costs no more than a FIFO. */
static void heap_add(weft__delay_queue *queue, weft__delay *entry)
{
    entry->place = WEFT__DELAY_IN_HEAP;
    entry->child = nullptr;
    if (queue->newest && precedes(queue->newest, entry))
        push(&queue->newest->child, entry);
    else
        queue->heap = queue->heap ? meld(queue->heap, entry) : entry;
    queue->newest = entry;
}

static void heap_remove(weft__delay_queue *queue, const weft__delay *entry)
{
    if (queue->newest == entry)
        queue->newest = nullptr;
    weft__delay *orphans = meld_row(entry->child);
    if (queue->heap == entry) {
        queue->heap = orphans;
        return;
    }
    detach(entry);
    if (orphans)
        queue->heap = meld(queue->heap, orphans);
}

/* ---- The wheel. */

static unsigned shift_of(unsigned level)
{
    return LOWEST_SHIFT + level * LEVEL_SHIFT;
}

static weft_ns slots_ahead(const weft__delay_queue *queue, weft_ns time, unsigned level)
{
    return (time >> shift_of(level)) - (queue->cursor >> shift_of(level));
}

static unsigned slot_number(weft_ns time, unsigned level)
{
    return (unsigned)(time >> shift_of(level)) % WEFT__WHEEL_SLOTS;
}

/* The lowest level that reaches as far as `deadline`. */
static unsigned level_for(const weft__delay_queue *queue, weft_ns deadline)
{
    uint64_t spans = (uint64_t)(deadline - queue->cursor) >> (LOWEST_SHIFT + SLOT_BITS);
    unsigned level = spans ? highest_bit(spans) / LEVEL_SHIFT + 1 : 0;
    return level + (slots_ahead(queue, deadline, level) >= WEFT__WHEEL_SLOTS);
}

/* When to start moving a slot down. One batch can wait until it is due, which spares a wake-up.
 * The count is rounded to a power of two, so that a filling slot seldom changes the answer. */
static weft_ns attention_for(const weft__wheel_slot *slot, unsigned level)
{
    if (slot->count < WEFT__WHEEL_BATCH)
        return slot->earliest;
    weft_ns wanted = slot->earliest - ((weft_ns)MOVE_ALLOWANCE_NS << highest_bit(slot->count));
    weft_ns possible = ((slot->earliest >> shift_of(level)) - 1) << shift_of(level);
    return wanted > possible ? wanted : possible;
}

static void wheel_add(weft__delay_queue *queue, weft__delay *entry)
{
    weft_ns deadline = entry->deadline;
    unsigned level = level_for(queue, deadline);
    unsigned number = slot_number(deadline, level);
    entry->place = (uint16_t)(level * WEFT__WHEEL_SLOTS + number);
    weft__wheel_slot *slot = &queue->slots[entry->place];
    push(&slot->lanes[(entry->rank >> LANE_SHIFT) % WEFT__WHEEL_LANES], entry);

    size_t count = ++slot->count;
    if (count == 1 || deadline < slot->earliest)
        slot->earliest = deadline;
    else if (count & (count - 1))
        return;
    queue->occupied[level] |= UINT64_C(1) << number;
    queue->earliest = earlier(queue->earliest, deadline);
    queue->attention = earlier(queue->attention, attention_for(slot, level));
}

static void wheel_remove(weft__delay_queue *queue, const weft__delay *entry)
{
    unsigned place = entry->place;
    detach(entry);
    if (--queue->slots[place].count == 0)
        queue->occupied[place / WEFT__WHEEL_SLOTS] &= ~(UINT64_C(1) << place % WEFT__WHEEL_SLOTS);
}

static void file(weft__delay_queue *queue, weft__delay *entry)
{
    if (slots_ahead(queue, entry->deadline, 0) < 2)
        heap_add(queue, entry);
    else
        wheel_add(queue, entry);
}

static void advance_cursor(weft__delay_queue *queue, weft_ns now)
{
    weft_ns reached = earlier(now, queue->earliest);
    if (reached > queue->cursor)
        queue->cursor = reached;
}

/* Brings `earliest`, `attention` and the cursor up to date, and returns the slot to move down now,
 * if any. On each level only the first occupied slot and the one after it can be that slot. */
static weft__wheel_slot *survey(weft__delay_queue *queue, weft_ns now)
{
    weft__wheel_slot *first = nullptr;
    weft__wheel_slot *neediest = nullptr;
    queue->earliest = queue->attention = WEFT_FOREVER;
    for (unsigned level = 0; level < WEFT__WHEEL_LEVELS; level++) {
        uint64_t occupied = queue->occupied[level];
        if (!occupied)
            continue;
        uint64_t ahead = occupied & (UINT64_MAX << slot_number(queue->cursor, level));
        unsigned start = (unsigned)__builtin_ctzll(ahead ? ahead : occupied);
        for (unsigned number = start; number < start + 2; number++) {
            weft__wheel_slot *slot =
                &queue->slots[level * WEFT__WHEEL_SLOTS + number % WEFT__WHEEL_SLOTS];
            if (slot->count == 0)
                continue;
            if (slot->earliest <= queue->earliest) {
                queue->earliest = slot->earliest;
                first = slot;
            }
            weft_ns attention = attention_for(slot, level);
            if (attention <= queue->attention) {
                queue->attention = attention;
                neediest = slot;
            }
        }
    }
    advance_cursor(queue, now);
    if (queue->earliest <= now)
        return first;
    return queue->attention <= now ? neediest : nullptr;
}

/* Files again about `budget` entries of a slot, and returns how many. None comes back: an entry
 * now fits a lower level, unless it was postponed to some other slot. */
static int move_down(weft__delay_queue *queue, weft__wheel_slot *slot, int budget)
{
    int moved = 0;
    while (slot->count > 0 && moved < budget) {
        for (unsigned lane = 0; lane < WEFT__WHEEL_LANES; lane++) {
            weft__delay *entry = slot->lanes[lane];
            if (!entry)
                continue;
            if (entry->next) {
                __builtin_prefetch(&entry->next->next, 1);
                __builtin_prefetch(&entry->next->place, 1);
            }
            wheel_remove(queue, entry);
            file(queue, entry);
            moved++;
        }
    }
    return moved;
}

/* ---- The two together. */

void weft__delay_queue_add(weft__delay_queue *queue, weft__delay *entry, weft_ns now)
{
    if (queue->earliest <= now)
        survey(queue, now); /* the entry that would hold the cursor back may be gone */
    else
        advance_cursor(queue, now);
    if (entry->deadline <= now)
        heap_add(queue, entry);
    else
        file(queue, entry);
}

void weft__delay_queue_remove(weft__delay_queue *queue, weft__delay *entry)
{
    if (entry->place == WEFT__DELAY_IN_HEAP)
        heap_remove(queue, entry);
    else
        wheel_remove(queue, entry);
    entry->place = WEFT__DELAY_NOWHERE;
}

void weft__delay_queue_move(weft__delay_queue *queue, weft__delay *entry, weft_ns deadline,
                            uint32_t rank, weft_ns now)
{
    /* A postponed entry stays put until its slot moves down, so no neighbour is touched. */
    bool stays = entry->place < WEFT__DELAY_IN_HEAP && deadline >= entry->deadline;
    if (!stays)
        weft__delay_queue_remove(queue, entry);
    entry->deadline = deadline;
    entry->rank = rank;
    if (!stays)
        weft__delay_queue_add(queue, entry, now);
}

static bool root_is_due(const weft__delay_queue *queue, weft_ns now)
{
    return queue->heap && queue->heap->deadline <= now && queue->heap->deadline < queue->earliest;
}

weft__delay *weft__delay_queue_due(weft__delay_queue *queue, weft_ns now)
{
    int budget = WEFT__WHEEL_BATCH;
    while (!root_is_due(queue, now)) {
        if (queue->attention > now)
            return nullptr;
        weft__wheel_slot *slot = survey(queue, now);
        /* With no slot to move, nothing in the wheel is due, even at the end of time. */
        if (!slot)
            return queue->heap && queue->heap->deadline <= now ? queue->heap : nullptr;
        if (root_is_due(queue, now))
            break;
        if (budget <= 0)
            return nullptr;
        budget -= move_down(queue, slot, budget);
    }
    return queue->heap;
}

weft__delay *weft__delay_queue_extract(weft__delay_queue *queue,
                                       bool (*wanted)(weft__delay *entry, void *context),
                                       void *context)
{
    weft__delay *taken = nullptr;
    for (unsigned place = 0; place < WEFT__DELAY_IN_HEAP; place++) {
        weft__wheel_slot *slot = &queue->slots[place];
        for (unsigned lane = 0; slot->count > 0 && lane < WEFT__WHEEL_LANES; lane++) {
            weft__delay *next;
            for (weft__delay *entry = slot->lanes[lane]; entry; entry = next) {
                next = entry->next;
                if (wanted(entry, context)) {
                    weft__delay_queue_remove(queue, entry);
                    push(&taken, entry);
                }
            }
        }
    }

    weft__delay *kept = nullptr;
    while (queue->heap) {
        weft__delay *entry = queue->heap;
        weft__delay_queue_remove(queue, entry);
        push(wanted(entry, context) ? &taken : &kept, entry);
    }
    while (kept) {
        weft__delay *entry = kept;
        kept = entry->next;
        heap_add(queue, entry);
    }
    return taken;
}
