/* A crew's limits: checking them, and changing them while it runs. */
#include <limits.h>
#include <weft/monitor.h>

#include "executor/crew/internal.h"
#include "executor/monitor/monitor.h"

static int check_size(const char *field, int size, int least, int most)
{
    if (size >= least && size <= most)
        return 0;
    return weft_set_error(WEFT_INVALID, "%s is %d; it must be from %d to %d", field, size, least,
                          most);
}

static int check_ordered(const weft_limits *limits)
{
    if (limits->core_size == 1 && limits->max_size == 1)
        return 0;
    bool core = limits->core_size != 1;
    return weft_set_error(WEFT_INVALID, "%s is %d; an ordered executor has exactly one worker",
                          core ? "core_size" : "max_size",
                          core ? limits->core_size : limits->max_size);
}

int weft__check_limits(weft_limits *limits, const weft__kind *kind, uint32_t flags)
{
    if (check_size("core_size", limits->core_size, kind->lingers ? 1 : 0, WEFT__MOST_THREADS) ||
        check_size("max_size", limits->max_size, 1, INT_MAX) ||
        ((flags & WEFT__ORDERED) && check_ordered(limits)))
        return WEFT_INVALID;
    if (!kind->elastic)
        limits->max_size = limits->core_size > 0 ? limits->core_size : 1;
    if (limits->max_size < limits->core_size)
        return weft_set_error(WEFT_INVALID, "max_size is %d, which is below core_size %d",
                              limits->max_size, limits->core_size);
    if (limits->keep_alive < 0)
        return weft_set_error(WEFT_INVALID, "keep_alive is %lld; it must not be negative",
                              (long long)limits->keep_alive);
    if (limits->keep_alive == 0 && limits->core_timeout)
        return weft_set_error(WEFT_INVALID, "keep_alive is 0; core_timeout needs a positive one");
    if ((flags & WEFT__HAND_OFF) && limits->queue_capacity != 0)
        return weft_set_error(WEFT_INVALID,
                              "queue_capacity is %zu; a synchronous queue holds nothing",
                              limits->queue_capacity);
    return 0;
}

/* ---- The public calls. An executor with no crew has a capacity at most. */

static int check_has_limits(const weft_executor *ex, const weft_limits *limits)
{
    int error = weft__check_executor(ex, "ex");
    if (error)
        return error;
    if (!limits)
        return weft__refuse_null("limits");
    if (!weft__has_limits(ex))
        return weft_set_error(WEFT_UNSUPPORTED, "a %s executor has no limits", ex->kind->name);
    return 0;
}

static weft_limits limits_of(weft_executor *ex)
{
    weft__reading reading = {};
    weft__lock(&ex->lock);
    weft_limits limits = weft__has_crew(ex) ? weft__crew_of(ex)->limits
                                            : (weft_limits){.core_size = 1, .max_size = 1};
    ex->kind->read(ex, &reading);
    weft__unlock(&ex->lock);
    limits.queue_capacity = reading.capacity;
    return limits;
}

int weft_get_limits(const weft_executor *ex, weft_limits *limits)
{
    int error = check_has_limits(ex, limits);
    if (!error)
        *limits = limits_of((weft_executor *)ex); /* not const, for its lock */
    return error;
}

/* The workers that a lower core size makes redundant leave without waiting out a keep-alive. The
 * last one does wait, since there may be a backlog. */
static void follow_core_size_locked(weft__crew *crew, int core_increase)
{
    if (core_increase == 0)
        return;
    int size = crew->shrinking_to ? crew->shrinking_to : crew->live - crew->spares;
    int least = crew->limits.core_size > 0 ? crew->limits.core_size : 1;
    crew->shrinking_to = size + core_increase > least ? size + core_increase : least;
}

/* Sleepers are woken only for a change that concerns them, since that restarts their keep-alive. */
static bool concerns_sleepers(const weft_limits *before, const weft_limits *after)
{
    return after->core_size < before->core_size || after->keep_alive != before->keep_alive ||
           after->core_timeout != before->core_timeout;
}

static void add_unmatched(weft__crew *crew, int count)
{
    weft__lock(&crew->executor.lock);
    crew->unmatched += count;
    weft__unlock(&crew->executor.lock);
}

/* Starts a worker for each waiting task that now may have one. */
static void apply_limits(weft__crew *crew, int core_increase)
{
    weft_executor *ex = &crew->executor;
    const weft__settings *settings = weft__load(&ex->settings, acquire);
    weft__attachment *attachment = settings ? weft__load(&settings->attachment, acquire) : nullptr;
    if (attachment)
        attachment->resized(attachment);
    add_unmatched(crew, +1);
    weft_stats stats = {};
    weft__read_counters(ex, &stats);
    bool grows = weft__flags_of(ex) & WEFT__GROW_FIRST;
    for (uint64_t i = 0; i < stats.queued && (grows || (int64_t)i < core_increase); i++)
        if (weft__hire(crew, grows ? WEFT__FOR_MAX : WEFT__FOR_CORE, nullptr) != 0)
            break;
    add_unmatched(crew, -1);
    weft__summon(crew, ex->kind->due(ex)); /* chores are not counted as queued */
}

int weft_set_limits(weft_executor *ex, const weft_limits *limits)
{
    int error = check_has_limits(ex, limits);
    if (error)
        return error;
    weft_limits wanted = *limits;
    error = weft__check_limits(&wanted, ex->kind, weft__flags_of(ex));
    if (error)
        return error;

    weft__crew *crew = weft__has_crew(ex) ? weft__crew_of(ex) : nullptr;
    int core_increase = 0;
    bool wakes = false;
    weft__retain(ex); /* the work that this lets go on may close it */
    weft__lock(&ex->lock);
    error = ex->kind->resize ? ex->kind->resize(ex, wanted.queue_capacity) : 0;
    if (crew && !error) {
        core_increase = wanted.core_size - crew->limits.core_size;
        wakes = concerns_sleepers(&crew->limits, &wanted);
        crew->limits = wanted;
        follow_core_size_locked(crew, core_increase);
        weft__recount_locked(crew);
    }
    weft__unlock(&ex->lock);
    if (wakes || (weft__flags_of(ex) & WEFT__SURPLUS))
        weft__wake_all(crew);
    if (crew && !error)
        apply_limits(crew, core_increase);
    weft__wake_submitter(ex);
    weft__release(ex);
    return error;
}
