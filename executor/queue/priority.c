/* A ranking by priority, with ties in order of arrival.
 *
 * Each priority that has jobs has a lane, which is a list of runs. A run is an array of jobs, and
 * is freed as soon as it has none left.
 *
 * A queued future's `place` is its slot, whose `arg` is its run. A withdrawn job leaves a hole. */
#include "executor/queue/lanes.h"
#include "executor/queue/lookahead.h"
#include "executor/queue/ranking.h"

enum {
    SHORTEST_RUN = 2, /* which comes from the stock */
    /* A full run is followed by one of twice what it still holds, up to this: which makes 3 KiB. */
    LONGEST_RUN = 127,
    RUN_AHEAD = 4, /* how many jobs ahead a future is asked for */
};

typedef struct {
    weft__link link;
    int priority;
    uint8_t first, end, room;
    uint8_t count; /* of jobs, without holes */
    weft__job jobs[];
} run;

typedef struct {
    weft__ranking ranking;
    weft__lanes lanes;
} queue;

static weft__lanes *lanes_of(weft__ranking *ranking)
{
    return &weft__container(ranking, queue, ranking)->lanes;
}

/* ---- Runs. */

static size_t run_size(size_t room)
{
    return sizeof(run) + room * sizeof(weft__job);
}

/* A run with room for a job, which must then be put in it. NULL if there is no memory. */
static run *run_for(weft__lanes *lanes, int priority)
{
    weft__link **lane = weft__lane_for(lanes, priority);
    if (!lane)
        return nullptr;
    size_t room = SHORTEST_RUN;
    if (*lane) {
        run *last = weft__container((*lane)->previous, run, link);
        if (last->end < last->room)
            return last;
        room = last->count <= LONGEST_RUN / 2 ? 2 * (size_t)last->count : LONGEST_RUN;
    }
    run *fresh = room == SHORTEST_RUN ? weft__take_block(run_size(SHORTEST_RUN))
                                      : weft__allocate(run_size(room));
    if (fresh) {
        *fresh = (run){.priority = priority, .room = (uint8_t)room};
        weft__list_append(lane, &fresh->link);
    } else {
        weft__leave_lane(lanes, priority, nullptr);
    }
    return fresh;
}

static void close_run(weft__lanes *lanes, run *spent)
{
    weft__leave_lane(lanes, spent->priority, &spent->link);
    if (spent->room == SHORTEST_RUN)
        weft__give_block(spent, run_size(SHORTEST_RUN));
    else
        weft__free(spent);
}

/* Copies a job out of its slot, which becomes a hole. */
static void vacate(weft__lanes *lanes, run *from, weft__job *slot, weft__job *job)
{
    *job = weft__read_job(slot);
    slot->tag = WEFT__JOB_NONE;
    if (weft__future_of(job)) {
        job->future->place = nullptr;
        job->started = false;
    }
    if (--from->count == 0)
        close_run(lanes, from);
}

/* Removes the oldest job of the highest priority, or of the lowest. */
static bool remove_oldest(weft__lanes *lanes, weft__extreme extreme, weft__job *job)
{
    run *from = weft__container(weft__first_at(lanes, extreme), run, link);
    while (weft__type_of(&from->jobs[from->first]) == WEFT__JOB_NONE)
        from->first++;
    weft__job *slot = &from->jobs[from->first++];
    if (from->first + RUN_AHEAD <= from->end && weft__future_of(slot + RUN_AHEAD))
        weft__prefetch_two_lines(slot[RUN_AHEAD].future);
    vacate(lanes, from, slot, job);
    return true;
}

/* ---- The ranking. */

static int push(weft__ranking *ranking, const weft__job *job)
{
    run *to = run_for(lanes_of(ranking), weft__task_of(job).priority);
    if (!to)
        return weft__refuse_memory("the queue");
    weft__job *slot = &to->jobs[to->end++];
    weft__copy_job(slot, job);
    to->count++;
    if (weft__future_of(job)) {
        job->future->place = slot;
        slot->arg = to;
    }
    return 0;
}

static bool pop(weft__ranking *ranking, weft__job *job)
{
    return remove_oldest(lanes_of(ranking), WEFT__HIGHEST, job);
}

static bool evict(weft__ranking *ranking, weft__job *job)
{
    return remove_oldest(lanes_of(ranking), WEFT__LOWEST, job);
}

static bool withdraw(weft__ranking *ranking, weft_future *future, weft__job *job)
{
    weft__job *slot = future->place;
    if (!slot)
        return false;
    vacate(lanes_of(ranking), slot->arg, slot, job);
    weft__future_let_go(future, WEFT__PIN); /* never the last: the caller has a count */
    return true;
}

static void destroy(weft__ranking *ranking)
{
    weft__lanes_destroy(lanes_of(ranking));
    weft__free(ranking);
}

weft__ranking *weft__priority_ranking_new(void)
{
    queue *self = weft__allocate(sizeof *self);
    if (!self || !weft__lanes_init(&self->lanes)) {
        weft__free(self);
        return nullptr;
    }
    self->ranking = (weft__ranking){push, pop, evict, withdraw, destroy};
    return &self->ranking;
}
