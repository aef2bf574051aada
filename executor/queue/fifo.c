#include "executor/queue/fifo.h"

#include "executor/queue/pace.h"
#include "executor/queue/segments.h"

enum { MOST_HOLES = (1 << 29) - 1 };

void weft__fifo_lock_both(weft__fifo *fifo)
{
    weft__lock(&fifo->front.lock);
    weft__lock(&fifo->back.lock);
}

void weft__fifo_unlock_both(weft__fifo *fifo)
{
    weft__unlock(&fifo->back.lock);
    weft__unlock(&fifo->front.lock);
}

/* ---- Adding. */

/* For how many more tasks there is room, at the least. 0 is exact. */
static inline uint64_t room_locked(weft__fifo *fifo)
{
    size_t capacity = weft__load(&fifo->capacity, relaxed);
    if (capacity == 0)
        return UINT64_MAX;
    uint64_t pushed = weft__load(&fifo->pushed.tasks, relaxed);
    if (pushed - fifo->known_vacated >= capacity)
        fifo->known_vacated = weft__load(&fifo->removed.tasks, acquire);
    uint64_t held = pushed - fifo->known_vacated;
    return held < capacity ? capacity - held : 0;
}

int weft__fifo_push_locked(weft__fifo *fifo, const weft__job *job)
{
    if (!weft__fifo_is_ready_locked(&fifo->back)) {
        uint64_t room = room_locked(fifo);
        if (room == 0 && !weft__is_chore(job))
            return WEFT_REJECTED;
        if ((!fifo->back.segment || weft__slots_left(&fifo->back) == 0) &&
            !weft__extend_locked(fifo))
            return weft__refuse_memory("the queue");
        weft__allow(&fifo->back, room);
    }
    weft__fifo_put_locked(fifo, weft__read_job(job));
    return 0;
}

bool weft__fifo_has_room_after_all(weft__fifo *fifo, const weft_executor *ex)
{
    if (!(weft__flags_of(ex) & WEFT__ROOM_WANTED))
        return false;
    weft__lock_pass(&fifo->front.lock);
    weft__lock(&fifo->back.lock);
    bool has_room = room_locked(fifo) > 0;
    weft__unlock(&fifo->back.lock);
    return has_room;
}

/* ---- Removing in turn. */

bool weft__fifo_is_empty(weft__fifo *fifo)
{
    /* A held lock is nearly always a push that is about to show: better not to contend for it. */
    enum { PATIENCE = 32 };
    for (int i = 0; i < PATIENCE; i++) {
        bool pushing = weft__is_locked(&fifo->back.lock);
        if (!weft__fifo_seems_empty(fifo))
            return false;
        if (!pushing && !weft__is_locked(&fifo->front.lock))
            return true;
        weft__pause();
    }
    weft__lock_pass(&fifo->back.lock);
    bool empty = weft__fifo_seems_empty(fifo);
    weft__lock_pass(&fifo->front.lock);
    return empty;
}

static bool is_hole(const weft__job *slot)
{
    return weft__type_of(slot) == WEFT__JOB_NONE;
}

/* Moves the front to the first job, of which there is one. */
static void seek_locked(weft__fifo *fifo)
{
    weft__fifo_end *front = &fifo->front;
    for (;; front->index++, fifo->holes--) {
        if (weft__slots_left(front) == 0) {
            weft__segment *used = front->segment;
            weft__move_end(front, used->next, 0);
            weft__prefetch_slots(front->segment->jobs, weft__fifo_batch(fifo), false);
            weft__recycle_locked(fifo, used);
        }
        if (!is_hole(&front->segment->jobs[front->index]))
            return;
    }
}

/* Asks for the first slots of a new batch, and the futures in them, all at once. */
static void prefetch_batch_locked(weft__fifo *fifo, uint64_t batch)
{
    const weft__job *slots = &fifo->front.segment->jobs[fifo->front.index];
    uint64_t left = weft__slots_left(&fifo->front), count = batch < left ? batch : left;
    weft__prefetch_slots(slots, count, false);
    for (uint64_t i = 0; i < count && i < WEFT__FUTURES_AHEAD; i++)
        if (weft__future_of(&slots[i]))
            weft__prefetch_to_write(slots[i].future, 0);
}

/* Learns of the jobs that have been pushed since the last look. False if there are none. */
static bool look_locked(weft__fifo *fifo)
{
    uint64_t pushed = weft__fifo_total(&fifo->pushed);
    uint64_t batch = pushed - weft__fifo_total(&fifo->removed);
    weft__store(&fifo->known_pushed, pushed, relaxed);
    uint32_t this_look = weft__load(&fifo->next_look, relaxed);
    weft__store(&fifo->next_look, weft__time_of_next_look(this_look, batch), relaxed);
    if (batch > 1)
        prefetch_batch_locked(fifo, batch);
    return batch > 0;
}

/* Brings the front to the first job. False if there is none. */
static bool reach_job_locked(weft__fifo *fifo)
{
    if (weft__fifo_batch(fifo) == 0 && !look_locked(fifo))
        return false;
    seek_locked(fifo);
    weft__allow(&fifo->front, fifo->holes || fifo->sealed ? 0 : weft__fifo_batch(fifo));
    return true;
}

static bool pop_locked(weft__fifo *fifo, weft__job *job)
{
    bool found = reach_job_locked(fifo);
    if (found)
        weft__fifo_get_locked(fifo, job);
    return found;
}

bool weft__fifo_pop_and_unlock(weft__fifo *fifo, weft__job *job)
{
    bool found = !fifo->sealed && pop_locked(fifo, job);
    weft__unlock(&fifo->front.lock);
    return found;
}

/* A consumer may not have heard of the stop yet, and must not run a job behind a dropped one. */
bool weft__fifo_drain(weft__fifo *fifo, weft__job *job)
{
    weft__lock(&fifo->front.lock);
    fifo->sealed = true;
    weft__disallow(&fifo->front);
    bool found = pop_locked(fifo, job);
    weft__unlock(&fifo->front.lock);
    return found;
}

/* ---- Removing out of turn. To leave a hole, both ends are locked. */

typedef struct {
    weft__segment *segment;
    uint32_t index;
} cursor;

static weft__job *next_slot(cursor *at)
{
    if (at->index == at->segment->size)
        *at = (cursor){at->segment->next, 0};
    return &at->segment->jobs[at->index++];
}

static void squeeze_locked(weft__fifo *fifo)
{
    cursor from = {fifo->front.segment, fifo->front.index}, to = from;
    for (uint64_t left = weft__length_locked(fifo); left > 0;) {
        const weft__job *job = next_slot(&from);
        if (is_hole(job))
            continue;
        weft__job *slot = next_slot(&to);
        *slot = *job;
        weft__fifo_locate_locked(slot, slot);
        left--;
    }
    weft__recycle_chain_locked(fifo, to.segment->next);
    to.segment->next = nullptr;
    for (weft__segment *segment = fifo->front.segment; segment; segment = segment->next)
        weft__forget_search(segment);
    weft__move_end(&fifo->back, to.segment, to.index);
    fifo->holes = 0;
}

static void leave_hole_locked(weft__fifo *fifo, weft__job *slot, weft__job *job)
{
    *job = *slot;
    slot->tag = WEFT__JOB_NONE;
    weft__store(&fifo->known_pushed, weft__fifo_total(&fifo->pushed), relaxed);
    weft__disallow(&fifo->front);
    weft__fifo_locate_locked(job, nullptr);
    weft__fifo_count_locked(&fifo->removed, job);
    fifo->holes++;
    uint64_t length = weft__length_locked(fifo);
    if (length > 0)
        reach_job_locked(fifo); /* which passes over the holes that lead */
    if (fifo->holes > length || fifo->holes == MOST_HOLES)
        squeeze_locked(fifo);
}

static void remove_locked(weft__fifo *fifo, weft__job *slot, weft__job *job)
{
    if (weft__fifo_is_ready_locked(&fifo->front) &&
        slot == &fifo->front.segment->jobs[fifo->front.index])
        weft__fifo_get_locked(fifo, job); /* it is often the oldest that go: they leave no hole */
    else
        leave_hole_locked(fifo, slot, job);
}

static bool withdraw_locked(weft__fifo *fifo, weft_future *future, weft__job *job)
{
    weft__job *slot = future->place;
    if (slot)
        remove_locked(fifo, slot, job);
    return slot != nullptr;
}

bool weft__fifo_withdraw(weft__fifo *fifo, weft_future *future, weft__job *job)
{
    weft__fifo_lock_both(fifo);
    bool found = withdraw_locked(fifo, future, job);
    weft__fifo_unlock_both(fifo);
    if (found)
        weft__future_let_go(future, WEFT__PIN);
    return found;
}

bool weft__fifo_vacate(weft__berth *berth)
{
    weft__fifo *fifo = berth->fifo;
    if (!fifo)
        return false;
    weft__fifo_lock_both(fifo);
    weft__job job, *slot = berth->slot;
    if (slot)
        remove_locked(fifo, slot, &job);
    weft__fifo_unlock_both(fifo);
    return slot != nullptr;
}

bool weft__fifo_try_leave_hole_locked(weft__fifo *fifo, weft_future *future)
{
    if (!weft__try_lock(&fifo->back.lock))
        return false;
    weft__job job;
    bool found = withdraw_locked(fifo, future, &job);
    weft__unlock(&fifo->back.lock);
    return found;
}

/* It is counted first, since the executor may terminate as soon as it is out. */
bool weft__fifo_drop_oldest_call(weft__fifo *fifo, weft_executor *ex)
{
    weft__lock(&fifo->front.lock);
    bool found = (weft__fifo_is_ready_locked(&fifo->front) || reach_job_locked(fifo)) &&
                 weft__type_of(&fifo->front.segment->jobs[fifo->front.index]) == WEFT__JOB_CALL;
    if (found) {
        weft__job job;
        weft__fetch_add(&ex->dropped, 1, release);
        weft__fifo_get_locked(fifo, &job);
    }
    weft__unlock(&fifo->front.lock);
    return found;
}

/* The queue has a task. Chores ahead of it are passed over once, and not for every victim. */
static weft__job *oldest_task_locked(weft__fifo *fifo)
{
    weft__segment *first = fifo->front.segment;
    if (first->searched < fifo->front.index)
        first->searched = fifo->front.index;
    for (weft__segment *at = first->search_from ? first->search_from : first;; at = at->next) {
        first->search_from = at;
        for (; at->searched < at->size; at->searched++) {
            weft__job *slot = &at->jobs[at->searched];
            if (!is_hole(slot) && !weft__is_chore(slot))
                return slot;
        }
    }
}

bool weft__fifo_evict(weft__fifo *fifo, weft__job *job)
{
    weft__fifo_lock_both(fifo);
    bool found =
        weft__load(&fifo->pushed.tasks, relaxed) != weft__load(&fifo->removed.tasks, relaxed);
    if (found)
        remove_locked(fifo, oldest_task_locked(fifo), job);
    weft__fifo_unlock_both(fifo);
    return found;
}
