/* A ranking by priority, with ties in order of arrival.
 *
 * Most programs have few priorities and many tasks, so what is ranked is runs: jobs of one
 * priority, in order. Only the latest run of a priority is added to. The heap has two ends because
 * workers take from one and DISCARD_OLDEST from the other.
 *
 * A queued future's `place` is its slot, whose `arg` is its run. A withdrawn job leaves a hole. A
 * run that is all holes stays in the heap until it surfaces, or such runs outnumber the others. */
#include "executor/queue/heap.h"
#include "executor/queue/lookahead.h"
#include "executor/queue/ranking.h"

enum {
    SHORTEST_RUN = 2,  /* which fits the stock's smallest block */
    LONGEST_RUN = 128, /* a full run is followed by one of twice what it still holds, up to this */
    OPEN_RUNS = 256,
    RUN_AHEAD = 4, /* how many jobs ahead a future is asked for */
};

typedef struct {
    int priority;
    uint16_t first, end, room;
    uint16_t count; /* of jobs, without holes */
    weft__job jobs[];
} run;

typedef struct {
    weft__ranking ranking;
    weft__heap runs;
    size_t empty_runs;
    run *open[OPEN_RUNS]; /* by priority; one that is pushed out of here takes no more jobs */
} queue;

static queue *queue_of(weft__ranking *ranking)
{
    return weft__container(ranking, queue, ranking);
}

/* ---- Runs. */

static run **open_run(queue *self, int priority)
{
    return &self->open[(unsigned)priority % OPEN_RUNS];
}

static size_t run_size(size_t room)
{
    return sizeof(run) + room * sizeof(weft__job);
}

/* For a run that has lost its last job. */
static void close_run(queue *self, const run *spent)
{
    if (*open_run(self, spent->priority) == spent)
        *open_run(self, spent->priority) = NULL;
}

static void free_run(run *spent)
{
    if (spent->room == SHORTEST_RUN)
        weft__give_block(spent, run_size(SHORTEST_RUN));
    else
        weft__free(spent);
}

/* A run with room for a job, which must then be put in it. NULL if there is no memory. */
static run *run_for(queue *self, int priority)
{
    run *latest = *open_run(self, priority);
    size_t room = SHORTEST_RUN;
    if (latest && latest->priority == priority) {
        if (latest->end < latest->room)
            return latest;
        room = latest->count < LONGEST_RUN / 2 ? 2 * (size_t)latest->count : LONGEST_RUN;
    }
    run *fresh = room == SHORTEST_RUN ? weft__take_block(run_size(SHORTEST_RUN))
                                      : weft__allocate(run_size(room));
    if (!fresh)
        return NULL;
    *fresh = (run){.priority = priority, .room = (uint16_t)room};
    if (!weft__heap_add(&self->runs, fresh, priority)) {
        free_run(fresh);
        return NULL;
    }
    *open_run(self, priority) = fresh;
    return fresh;
}

static bool outlives_sweep(void *a_run)
{
    bool has_jobs = ((run *)a_run)->count > 0;
    if (!has_jobs)
        free_run(a_run);
    return has_jobs;
}

static void sweep_if_due(queue *self)
{
    if (self->empty_runs > self->runs.count / 2) {
        weft__heap_filter(&self->runs, outlives_sweep);
        self->empty_runs = 0;
    }
}

static void retire_run(queue *self, weft__heap_end end)
{
    run *spent = weft__heap_peek(&self->runs, end);
    weft__heap_remove(&self->runs, end);
    free_run(spent);
}

/* Copies a job out of its slot, which becomes a hole. Returns whether its run is now empty. */
static bool vacate(queue *self, run *from, weft__job *slot, weft__job *job)
{
    *job = weft__read_job(slot);
    slot->tag = WEFT__JOB_NONE;
    if (weft__future_of(job)) {
        job->future->place = NULL;
        job->started = false;
    }
    if (--from->count == 0)
        close_run(self, from);
    return from->count == 0;
}

/* ---- The ranking. */

static int push(weft__ranking *ranking, const weft__job *job)
{
    run *to = run_for(queue_of(ranking), weft__task_of(job).priority);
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

static bool remove_from(queue *self, weft__heap_end end, weft__job *job)
{
    run *from = weft__heap_peek(&self->runs, end);
    for (; from->count == 0; from = weft__heap_peek(&self->runs, end)) {
        retire_run(self, end);
        self->empty_runs--;
    }
    weft__job *slot;
    do
        slot = &from->jobs[end == WEFT__FIRST ? from->first++ : --from->end];
    while (weft__type_of(slot) == WEFT__JOB_NONE);

    if (from->first + RUN_AHEAD < from->end &&
        weft__future_of(&from->jobs[from->first + RUN_AHEAD]))
        weft__prefetch_two_lines(from->jobs[from->first + RUN_AHEAD].future);
    if (vacate(self, from, slot, job)) {
        retire_run(self, end);
        sweep_if_due(self);
    }
    return true;
}

static bool pop(weft__ranking *ranking, weft__job *job)
{
    return remove_from(queue_of(ranking), WEFT__FIRST, job);
}

static bool evict(weft__ranking *ranking, weft__job *job)
{
    return remove_from(queue_of(ranking), WEFT__LAST, job);
}

static bool withdraw(weft__ranking *ranking, weft_future *future, weft__job *job)
{
    queue *self = queue_of(ranking);
    weft__job *slot = future->place;
    if (!slot)
        return false;
    if (vacate(self, slot->arg, slot, job)) {
        self->empty_runs++;
        sweep_if_due(self);
    }
    weft__future_let_go(future, WEFT__PIN); /* never the last: the caller has a count */
    return true;
}

static void destroy(weft__ranking *ranking)
{
    weft__heap_destroy(&queue_of(ranking)->runs);
    weft__free(ranking);
}

weft__ranking *weft__priority_ranking_new(void)
{
    queue *self = weft__allocate(sizeof *self);
    if (!self)
        return NULL;
    *self = (queue){.ranking = {push, pop, evict, withdraw, destroy}};
    return &self->ranking;
}
