/* The roll: the entries that DISCARD_OLDEST may drop, in a binary heap with the oldest on top.
 *
 * The delay queue is in order of deadline, so it cannot say which was set first. The first eviction
 * writes the roll by a search of it all, and from then on the roll follows the queue. If that
 * doubles, the roll is torn up and the next eviction writes a longer one. So nothing else has to
 * allocate. */
#include "scheduled/timer.h"

/* Where an entry's line number is kept. An awake timer has no other use for its page's deadline. */
static int64_t *line_of(weft__delay *entry)
{
    if (entry->flags & WEFT__PARCEL)
        return &weft__parcel_at(entry)->line;
    return weft__deadline_in(weft__cell_of(&weft__timer_at(entry)->rich.future));
}

static void write_line(weft__roll *roll, size_t line, weft__delay *entry)
{
    roll->entries[line] = entry;
    *line_of(entry) = (int64_t)line;
}

static bool is_older(const weft__scheduler *scheduler, const weft__delay *a, const weft__delay *b)
{
    return scheduler->rank - a->rank > scheduler->rank - b->rank; /* ranks wrap */
}

/* Fills a blank line, by moving it up or down to where the entry belongs. */
static void fill_locked(weft__scheduler *scheduler, size_t line, weft__delay *entry)
{
    weft__roll *roll = &scheduler->roll;
    weft__delay **entries = roll->entries;
    for (; line > 0 && is_older(scheduler, entry, entries[(line - 1) / 2]); line = (line - 1) / 2)
        write_line(roll, line, entries[(line - 1) / 2]);
    for (size_t below = 2 * line + 1; below < roll->count; line = below, below = 2 * line + 1) {
        below += below + 1 < roll->count && is_older(scheduler, entries[below + 1], entries[below]);
        if (!is_older(scheduler, entries[below], entry))
            break;
        write_line(roll, line, entries[below]);
    }
    write_line(roll, line, entry);
}

void weft__tear_up_roll_locked(weft__scheduler *scheduler)
{
    weft__roll *roll = &scheduler->roll;
    for (size_t line = 0; line < roll->count; line++)
        roll->entries[line]->flags &= (uint16_t)~WEFT__ON_ROLL;
    weft__free(roll->entries);
    *roll = (weft__roll){};
}

void weft__add_to_roll_locked(weft__scheduler *scheduler, weft__delay *entry)
{
    weft__roll *roll = &scheduler->roll;
    if ((entry->flags & WEFT__PAGE) || weft__holds_chore(entry) ||
        weft__is_placeholder(entry->flags))
        return;
    if (roll->count == roll->room) {
        weft__tear_up_roll_locked(scheduler);
        return;
    }
    entry->flags |= WEFT__ON_ROLL;
    fill_locked(scheduler, roll->count++, entry);
}

void weft__remove_from_roll_locked(weft__scheduler *scheduler, weft__delay *entry)
{
    weft__delay *last = scheduler->roll.entries[--scheduler->roll.count];
    if (last != entry)
        fill_locked(scheduler, (size_t)*line_of(entry), last);
    entry->flags &= (uint16_t)~WEFT__ON_ROLL;
}

static bool enrol(weft__delay *entry, void *scheduler)
{
    weft__enrol_locked(scheduler, entry);
    return false;
}

/* If there is no memory, there is still no roll afterwards. */
static void write_roll_locked(weft__scheduler *scheduler)
{
    size_t room = 2 * scheduler->count + 1;
    scheduler->roll = (weft__roll){weft__allocate(room * sizeof(weft__delay *)), 0, room};
    weft__delay_queue_extract(&scheduler->queue, enrol, scheduler);
}

weft__delay *weft__longest_waiting_locked(weft__scheduler *scheduler)
{
    if (scheduler->count == scheduler->parcels && scheduler->chores == 0)
        return scheduler->queue.heap; /* plain tasks are due in the order that they came in */
    if (!scheduler->roll.entries)
        write_roll_locked(scheduler);
    return scheduler->roll.count > 0 ? scheduler->roll.entries[0] : nullptr;
}
