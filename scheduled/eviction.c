/* Finding the entry that has waited longest, for DISCARD_OLDEST.
 *
 * The delay queue is in order of deadline, so that takes a search of it all. One search therefore
 * writes a roll of every entry, oldest first, which serves until it is used up. An entry that
 * leaves or is reset meanwhile is struck off, and whatever comes later is younger than the rest. */
#include <stdlib.h>

#include "scheduled/timer.h"

typedef struct {
    weft__delay *entry;
    uint32_t age; /* in ranks */
    bool struck;
} line;

struct weft__roll {
    uint32_t rank; /* the scheduler's, when it was written */
    size_t first, end;
    line lines[];
};

static line line_for(const weft__roll *roll, weft__delay *entry)
{
    return (line){.entry = entry, .age = roll->rank - entry->rank};
}

/* Ranks wrap, so two entries may be of one age. */
static int oldest_first(const void *a_line, const void *another)
{
    const line *a = a_line, *b = another;
    if (a->age != b->age)
        return a->age > b->age ? -1 : 1;
    return ((uintptr_t)a->entry > (uintptr_t)b->entry) -
           ((uintptr_t)a->entry < (uintptr_t)b->entry);
}

void weft__strike_off_roll(weft__roll *roll, weft__delay *entry)
{
    line wanted = line_for(roll, entry);
    line *found = bsearch(&wanted, roll->lines + roll->first, roll->end - roll->first,
                          sizeof wanted, oldest_first);
    found->struck = true;
    entry->flags &= (uint16_t)~WEFT__ON_ROLL;
}

static bool enrol(weft__delay *entry, void *a_roll)
{
    weft__roll *roll = a_roll;
    if (!weft__holds_chore(entry) && !weft__is_placeholder(entry->flags)) {
        entry->flags |= WEFT__ON_ROLL;
        roll->lines[roll->end++] = line_for(roll, entry);
    }
    return false;
}

/* NULL if there is no memory. */
static weft__roll *write_roll_locked(weft__scheduler *scheduler)
{
    weft__roll *roll = weft__allocate(sizeof *roll + scheduler->count * sizeof(line));
    if (!roll)
        return NULL;
    *roll = (weft__roll){.rank = scheduler->rank};
    weft__delay_queue_extract(&scheduler->queue, enrol, roll);
    qsort(roll->lines, roll->end, sizeof(line), oldest_first);
    return roll;
}

static weft__delay *first_on(weft__roll *roll)
{
    for (; roll && roll->first < roll->end; roll->first++) {
        if (!roll->lines[roll->first].struck)
            return roll->lines[roll->first].entry;
    }
    return NULL;
}

weft__delay *weft__longest_waiting_locked(weft__scheduler *scheduler)
{
    if (scheduler->count == scheduler->parcels && scheduler->chores == 0)
        return scheduler->queue.heap; /* plain tasks are due in the order that they came in */
    if (!first_on(scheduler->roll)) {
        weft__free(scheduler->roll);
        scheduler->roll = write_roll_locked(scheduler);
    }
    return first_on(scheduler->roll);
}
