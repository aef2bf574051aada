/* Waiting for a future. A thread that runs an executor's jobs, and waits without limit, could
 * starve what it waits for. So it first looks for what stands in the way, and runs that itself. */
#include "executor/future/wait.h"

#include "executor/queue/pace.h"
#include "executor/run.h"

static bool is_settled(void *future)
{
    return weft__is_settled(future);
}

/* ---- Helping. */

static bool is_running_here(const weft_future *future)
{
    for (const weft__frame *frame = weft__self.frame; frame; frame = frame->outer)
        if (weft__future_of(&frame->job) == future)
            return true;
    return false;
}

static weft_ns next_loan(int lent)
{
    return lent == WEFT__LENT ? weft__deadline(WEFT__LENDING_PERIOD) : WEFT__NOW;
}

int weft__await_lending(weft_executor *ex, const weft__condition *condition, bool closing)
{
    bool lends = condition->deadline == WEFT_FOREVER && ex->kind->lend_thread;
    for (;;) {
        int lent = lends ? ex->kind->lend_thread(ex, condition, closing) : 0;
        if (lent <= 0)
            return lent ? lent : weft__await(condition);
        weft__condition for_a_while = *condition;
        for_a_while.deadline = next_loan(lent);
        int error = weft__await(&for_a_while);
        if (error != WEFT_TIMEOUT)
            return error;
    }
}

static int lend_thread(weft_executor *ex, weft_future *future, weft_ns *retry_at)
{
    weft__condition settled = {.ready = is_settled,
                               .context = future,
                               .key = future,
                               .deadline = WEFT_FOREVER,
                               .interruptible = !weft_interrupted()};
    int lent = ex->kind->lend_thread ? ex->kind->lend_thread(ex, &settled, false) : 0;
    if (lent <= 0)
        return lent;
    weft_ns again = next_loan(lent);
    *retry_at = again < *retry_at ? again : *retry_at;
    return 0;
}

int weft__find_helper(weft_executor *ex, weft_future *future, weft__runner **runner,
                      weft_ns *retry_at)
{
    weft__runner *server = weft__server_in(ex);
    uint32_t flags = weft__flags_of(ex);
    *runner = NULL;
    if (flags & WEFT__STOPPED) /* weft_shutdown_now is about to cancel it */
        return 0;
    if (!server)
        return lend_thread(ex, future, retry_at);
    if (flags & WEFT__ORDERED)
        return WEFT_DEADLOCK;
    *runner = server;
    return 0;
}

bool weft__may_run_here(weft_future *future)
{
    uint64_t word = weft__word_of(future);
    return !(word & (WEFT__STARTED | WEFT__SETTLED)) && !weft__kind_of(future, word)->timed &&
           weft__server_in(future->executor) &&
           !(weft__flags_of(future->executor) & (WEFT__ORDERED | WEFT__STOPPED));
}

static int help_task(weft_future *future, weft__wait_mode mode, weft_ns *retry_at)
{
    /* Being one of its runners keeps an executor alive: the common case, and the cheap one. */
    bool inside = weft__server_in(future->executor);
    weft_executor *ex = inside ? future->executor : weft__retain_executor_of(future);
    weft__runner *runner = NULL;
    int error = ex ? weft__find_helper(ex, future, &runner, retry_at) : 0;
    if (runner)
        weft__run_out_of_turn(runner, future, mode == WEFT__SHARING_INTERRUPTS);
    if (!inside)
        weft__release(ex);
    return error;
}

static int help(weft_future *future, weft__wait_mode mode, weft_ns *retry_at)
{
    uint64_t word = weft__word_of(future);
    if (word & WEFT__SETTLED)
        return 0;
    if (word & WEFT__STARTED)
        return is_running_here(future) ? WEFT_DEADLOCK : 0;
    const weft__future_kind *kind = weft__kind_of(future, word);
    return kind->help ? kind->help(future, retry_at) : help_task(future, mode, retry_at);
}

int weft__help(weft_future *future, weft__wait_mode mode)
{
    weft_ns retry_at = WEFT_FOREVER;
    return weft__self.runner ? help(future, mode, &retry_at) : 0;
}

/* ---- The way from a derived future down to the task that it is waiting for. */

enum { FIRST_STEPS = 16 };

/* Each step is pinned, and is a blocker of the one before. */
typedef struct {
    weft_future *goal;
    weft_future **steps; /* all but the last */
    size_t count, room;
    weft_future *last; /* NULL while it is at the goal */
    uint64_t progress; /* of the last step, when it was last helped */
} path;

static weft_future *last_step(const path *way)
{
    return way->last ? way->last : way->goal;
}

static void step_back(path *way)
{
    weft__future_let_go(way->last, WEFT__PIN);
    way->last = way->count > 0 ? way->steps[--way->count] : NULL;
}

static void leave_path(path *way)
{
    while (way->last)
        step_back(way);
    if (way->steps)
        weft__free(way->steps);
}

static weft_future *pin_blocker(weft_future *future)
{
    const weft__future_kind *kind = weft__kind_of(future, weft__word_of(future));
    if (!kind->blocker)
        return NULL;
    bool pending = !(weft__future_lock(future) & (WEFT__STARTED | WEFT__SETTLED));
    weft_future *blocker = pending ? kind->blocker(future) : NULL;
    if (blocker)
        weft__future_keep(blocker, WEFT__PIN);
    weft__future_unlock(future, 0);
    return blocker;
}

static bool widen(path *way)
{
    size_t room = way->room ? 2 * way->room : FIRST_STEPS;
    weft_future **steps = weft__reallocate(way->steps, room * sizeof(weft_future *));
    if (steps) {
        way->steps = steps;
        way->room = room;
    }
    return steps != NULL;
}

/* Returns false at the end of the way. */
static bool step_down(path *way)
{
    weft_future *blocker = pin_blocker(last_step(way));
    if (!blocker)
        return false;
    if (way->last && (way->count < way->room || widen(way)))
        way->steps[way->count++] = way->last;
    else if (way->last) /* it will be found again from the step before */
        weft__future_let_go(way->last, WEFT__PIN);
    way->last = blocker;
    return true;
}

static uint64_t progress_of(const weft_future *future)
{
    return weft__word_of(future) & (WEFT__POSTED | WEFT__STARTED | WEFT__SETTLED);
}

static bool has_moved(void *context)
{
    const path *way = context;
    uint64_t progress = progress_of(last_step(way));
    return progress != way->progress || (progress & WEFT__SETTLED) || weft__is_settled(way->goal);
}

/* A stage or an `all` with nothing left to wait for needs only its listener fired. A promise or an
 * `any` may need some other listener. A task needs none. */
static bool fire_for(weft_future *future, uint64_t progress)
{
    return !future->executor && progress == 0 &&
           weft__fire_next(!weft__kind_of(future, weft__word_of(future))->blocker);
}

/* Helps the last step, or failing that waits for it to move. */
static int advance(path *way, weft__wait_mode mode, weft_ns retry_at)
{
    weft_future *future = last_step(way);
    if (fire_for(future, way->progress))
        return 0;
    int error = help(future, mode, &retry_at);
    if (error)
        return error;
    error = weft__await(&(weft__condition){.ready = has_moved,
                                           .context = way,
                                           .key = future,
                                           .second_key = way->last ? way->goal : NULL,
                                           .runs_in = future->executor,
                                           .deadline = retry_at,
                                           .interruptible = mode != WEFT__THROUGH_INTERRUPTS});
    return error == WEFT_TIMEOUT ? 0 : error;
}

/* Its host's workers may all be waiting for a guest, which then has to stand in for them. Returns
 * when to ask again. */
static weft_ns stand_in_if_awaited(weft__runner *stand_in)
{
    const weft__guest *guest = weft__self.guest;
    if (!guest || weft__server_in(guest->host))
        return WEFT_FOREVER;
    if (weft__load(guest->joiners, relaxed) == 0)
        return weft__deadline(WEFT__LENDING_PERIOD);
    weft__enter(stand_in, guest->host, true);
    return WEFT_FOREVER;
}

static int await_helping(weft_future *future, weft__wait_mode mode)
{
    path way = {.goal = future};
    weft__runner stand_in;
    int error = 0;
    while (!error && !weft__is_settled(future)) {
        way.progress = progress_of(last_step(&way));
        if (mode != WEFT__THROUGH_INTERRUPTS && weft_interrupted())
            error = WEFT_INTERRUPTED;
        else if (way.last && (way.progress & WEFT__SETTLED))
            step_back(&way);
        else if (!step_down(&way))
            error = advance(&way, mode, stand_in_if_awaited(&stand_in));
    }
    if (weft__self.runner == &stand_in)
        weft__leave(&stand_in);
    leave_path(&way);
    return weft__is_settled(future) ? 0 : error;
}

/* ---- Helping a wait that any one of several futures will end. */

#define FIRST_LOOK (200 * WEFT_MICROSECOND)
#define LAST_LOOK (250 * WEFT_MILLISECOND)

/* Helps whatever the future is waiting for at the moment. Gives 0, WEFT_DEADLOCK or MOVED. */
enum { MOVED = 1, STEPS_PER_MOVE = 16 };
static int nudge(weft_future *pinned, weft_ns *retry_at)
{
    path way = {.goal = pinned};
    int result = 0;
    /* A long way down is not walked again for every step. */
    for (size_t moves = 0; moves <= way.count / STEPS_PER_MOVE; moves++) {
        while (way.last && weft__is_settled(way.last))
            step_back(&way);
        while (step_down(&way)) {
        }
        uint64_t progress = progress_of(last_step(&way));
        int error = help(last_step(&way), WEFT__UNTIL_INTERRUPTED, retry_at);
        if (progress_of(last_step(&way)) == progress) {
            result = result ? result : error;
            break;
        }
        result = MOVED;
    }
    leave_path(&way);
    weft__future_let_go(pinned, WEFT__PIN);
    return result;
}

/* One that stays idle for long, with nothing due, is not going to end the wait. */
static bool may_leave_to_colleague(weft_ns waited)
{
    const weft__worker *worker = weft__this_worker();
    if (!worker)
        return false;
    weft_executor *ex = &worker->crew->executor;
    uint64_t census = weft__load(&worker->crew->census, seq_cst);
    return weft__busy(census) < weft__workers(census) &&
           (waited < LAST_LOOK || weft__has_passed(ex->kind->due(ex)));
}

int weft__help_one_of(const weft__choice *choice, weft_ns *retry_at)
{
    enum { DEEPEST_CHOICE = 8 }; /* one of the futures may itself be a choice */
    static WEFT__THREAD_LOCAL uint8_t depth;

    /* Nothing says when one of them becomes the caller's to run, so it looks, ever less often. */
    weft_ns now = weft__clock(), waited = now - choice->since;
    *retry_at = now + (waited < FIRST_LOOK ? FIRST_LOOK : waited < LAST_LOOK ? waited : LAST_LOOK);
    /* The one that it ran might be the slowest, so it leaves them to others where it can. */
    if (depth == DEEPEST_CHOICE || may_leave_to_colleague(waited))
        return 0;

    size_t hopeless = 0;
    int result = 0;
    weft__runner stand_in;
    stand_in_if_awaited(&stand_in);
    depth++;
    for (size_t i = 0; i < choice->count && result != MOVED; i++) {
        weft_future *future = choice->pin_next(choice->context);
        result = future ? nudge(future, retry_at) : MOVED;
        hopeless += result == WEFT_DEADLOCK;
    }
    depth--;
    if (weft__self.runner == &stand_in)
        weft__leave(&stand_in);
    if (result == MOVED)
        *retry_at = WEFT__NOW;
    return hopeless > 0 && hopeless == choice->count ? WEFT_DEADLOCK : 0;
}

/* ---- Waiting. */

/* Futures are mostly joined in the order of their making, which is that of their addresses. While
 * that holds, a thread asks for the ones ahead, which are in some worker's cache. */
static inline int collect(const weft_future *future)
{
    enum {
        LONGEST_STEP = 3 * WEFT__CACHE_LINE, /* from a page's last future to the next one's first */
        BYTES_AHEAD = 24 * WEFT__CACHE_LINE, /* enough to cover the slowest cache miss */
        LINES_AT_ONCE = 8,                   /* so that two neighbours by chance cost little */
    };
    static WEFT__THREAD_LOCAL struct {
        uintptr_t last, asked_for;
    } stream;

    uintptr_t here = (uintptr_t)future, asked_for = here;
    if (here - stream.last - 1 < LONGEST_STEP) {
        asked_for = stream.asked_for;
        for (int i = 0; i < LINES_AT_ONCE && asked_for < here + BYTES_AHEAD; i++) {
            asked_for += WEFT__CACHE_LINE;
            weft__prefetch_to_write((const void *)asked_for, 0);
        }
    }
    stream.last = here;
    stream.asked_for = asked_for;
    return weft__outcome_of(future);
}

int weft__future_await(weft_future *future, weft_ns deadline, weft__wait_mode mode)
{
    if (weft__is_settled(future))
        return 0;
    weft__hurry(future->executor);
    if (deadline == WEFT_FOREVER) {
        weft__fire_postponed();
        if (weft__self.runner || weft__self.frame || weft__self.has_driven || weft__self.guest ||
            weft__is_firing())
            return await_helping(future, mode);
    }
    return weft__await(&(weft__condition){.ready = is_settled,
                                          .context = future,
                                          .key = future,
                                          .deadline = deadline,
                                          .interruptible = mode != WEFT__THROUGH_INTERRUPTS});
}

int weft_future_wait(weft_future *future, weft_ns timeout, int *outcome)
{
    int error = weft__check_future(future, "future");
    if (error)
        return error;
    if (!weft__is_settled(future))
        error = weft__future_await(future, weft__deadline(timeout), WEFT__UNTIL_INTERRUPTED);
    if (error)
        return weft__refuse(error);
    if (outcome)
        *outcome = collect(future);
    return 0;
}

int weft_future_join(weft_future *future)
{
    weft_future_state kept;
    if (weft__peek_if_kept(future, &kept) && kept == WEFT_FUTURE_CANCELLED)
        return WEFT_CANCELLED;
    int error = weft__check_future(future, "future");
    if (error)
        return error;
    if (!weft__is_settled(future))
        error = weft__future_await(future, WEFT_FOREVER, WEFT__THROUGH_INTERRUPTS);
    return error ? weft__refuse(error) : collect(future);
}
