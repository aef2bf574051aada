/* A ranking by priority, with ties in order of arrival.
 *
 * Most programs have few priorities and many tasks, so what is ranked is runs: jobs of one
 * priority, in order. Only the latest run of a priority is added to. The heap has two ends because
 * workers take from one and DISCARD_OLDEST from the other.
 *
 * A withdrawn job stays where it is, as a ghost, until it surfaces or ghosts outnumber jobs. A
 * queued future's `mark` is its job's tag, and a ghost's is 0. */
#include "executor/queue/heap.h"
#include "executor/queue/ranking.h"

enum {
    SHORTEST_RUN = 2,  /* which fits the stock's smallest block */
    LONGEST_RUN = 128, /* a full run is followed by one of twice what it still holds, up to this */
    OPEN_RUNS = 256,
    RUN_AHEAD = 4, /* how many jobs ahead a future is asked for */
};

typedef struct {
    int priority;
    uint16_t first, end, room; /* it is never empty */
    weft__job jobs[];
} run;

typedef struct {
    weft__ranking ranking;
    weft__heap runs;
    size_t count, ghosts; /* the first includes the second */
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

static void free_run(queue *self, run *spent)
{
    if (*open_run(self, spent->priority) == spent)
        *open_run(self, spent->priority) = NULL;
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
        size_t waiting = (size_t)(latest->end - latest->first);
        room = waiting < LONGEST_RUN / 2 ? 2 * waiting : LONGEST_RUN;
    }
    run *fresh = room == SHORTEST_RUN ? weft__take_block(run_size(SHORTEST_RUN))
                                      : weft__allocate(run_size(room));
    if (!fresh)
        return NULL;
    *fresh = (run){.priority = priority, .room = (uint16_t)room};
    if (!weft__heap_add(&self->runs, fresh, priority)) {
        free_run(self, fresh);
        return NULL;
    }
    *open_run(self, priority) = fresh;
    return fresh;
}

static weft__job remove_job(queue *self, weft__heap_end end)
{
    run *from = weft__heap_peek(&self->runs, end);
    weft__job job = from->jobs[end == WEFT__FIRST ? from->first++ : --from->end];
    self->count--;
    if (from->first + RUN_AHEAD < from->end) {
        const weft_future *later = weft__future_of(&from->jobs[from->first + RUN_AHEAD]);
        for (size_t at = 0; later && at < sizeof(weft__rich_future); at += WEFT__CACHE_LINE)
            weft__prefetch_to_write(later, at);
    } else if (from->first == from->end) {
        weft__heap_remove(&self->runs, end);
        free_run(self, from);
    }
    return job;
}

/* ---- Ghosts. */

/* Lets go of the job if it is a ghost. */
static bool lay_ghost(queue *self, const weft__job *job)
{
    if (self->ghosts == 0 || !weft__future_of(job) || job->future->mark != 0)
        return false;
    self->ghosts--;
    weft__future_let_go(job->future, WEFT__PIN);
    return true;
}

static bool outlives_its_ghosts(void *item, void *self)
{
    run *haunted = item;
    uint16_t kept = 0;
    for (size_t i = haunted->first; i < haunted->end; i++)
        if (!lay_ghost(self, &haunted->jobs[i]))
            haunted->jobs[kept++] = haunted->jobs[i];
    haunted->first = 0;
    haunted->end = kept;
    if (kept == 0)
        free_run(self, haunted);
    return kept > 0;
}

static void lay_all_ghosts(queue *self)
{
    self->count -= self->ghosts;
    weft__heap_filter(&self->runs, outlives_its_ghosts, self);
}

/* ---- The ranking. */

static int push(weft__ranking *ranking, const weft__job *job)
{
    queue *self = queue_of(ranking);
    run *to = run_for(self, weft__task_of(job).priority);
    if (!to)
        return weft__refuse_memory("the queue");
    if (weft__future_of(job))
        job->future->mark = job->tag;
    weft__copy_job(&to->jobs[to->end++], job);
    self->count++;
    return 0;
}

static bool remove_from(queue *self, weft__heap_end end, weft__job *job)
{
    do
        *job = remove_job(self, end);
    while (lay_ghost(self, job));
    if (weft__future_of(job))
        job->future->mark = 0;
    if (self->ghosts > 0 && self->ghosts == self->count)
        lay_all_ghosts(self);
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
    if (future->mark == 0)
        return false;
    *job = (weft__job){.future = future, .tag = future->mark};
    future->mark = 0;
    if (++self->ghosts > self->count / 2)
        lay_all_ghosts(self);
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
