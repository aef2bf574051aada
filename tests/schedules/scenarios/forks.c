/* Fork-join: steal against join, and thieves that go to sleep against new offers. */
#include <weft/parallel.h>

#include "kit.h"

static probe *new_part(int (*action)(probe *task), void *context)
{
    probe *part = new_probe(action, context);
    part->accepted = true;
    touch(&part->data);
    return part;
}

static void require_done(probe *part)
{
    require(part->ended);
    touch(&part->data);
}

/* A tree of joins, with as many leaves as `context` says. */
static int split(probe *task)
{
    intptr_t leaves = (intptr_t)task->context;
    if (leaves == 1) {
        weft_interrupted(); /* a step */
        return 0;
    }
    intptr_t left = 1 + pick((int)leaves - 1);
    probe *a = new_part(split, (void *)left), *b = new_part(split, (void *)(leaves - left));
    require(weft_join(run_probe, a, run_probe, b) == 0);
    require_done(a);
    require_done(b);
    return 0;
}

SCENARIO(steal_against_join)
{
    weft_executor *ex = new_forkjoin(2 + pick(2));
    if (pick(2))
        weft_prestart(ex, 3, nullptr);
    if (pick(8) == 0)
        fail_allocations(2);
    probe *root = submit(ex, new_probe(split, (void *)(intptr_t)(2 + pick(6))));
    if (pick(4) == 0)
        shut_down_somehow(ex);
    finish(root);
    weft_close(ex);
}

static int await_start_of(probe *task)
{
    probe *other = task->context;
    await_event(&other->started);
    return 0;
}

/* Parts must not wait for each other. These do, to show an offer that no idle thread notices. */
static int join_with_a_thief(probe *task)
{
    if (pick(2))
        split(&(probe){.context = (void *)2});
    probe *b = new_part(task->context ? join_with_a_thief : nullptr, nullptr);
    require(weft_join(run_probe, new_part(await_start_of, b), run_probe, b) == 0);
    require_done(b);
    return 0;
}

/* With a context the thief forks in turn, and only the joiner that it stole from can help it. */
SCENARIO(offer_against_sleeping_thieves_and_joiners)
{
    weft_executor *ex = new_forkjoin(2);
    warm_up(ex);
    probe *root = submit(ex, new_probe(join_with_a_thief, pick(2) ? ex : nullptr));
    if (pick(4) == 0)
        weft_shutdown(ex);
    finish(root);
    weft_close(ex);
}

static void fork_part(weft_scope *scope, probe *part)
{
    weft_task described = task_of(part);
    weft_scope_fork_task(scope, &described);
}

static int fork_sibling(probe *task)
{
    fork_part(task->context, new_part(nullptr, nullptr));
    return 0;
}

static int run_scope(probe *task)
{
    weft_scope scope;
    probe *children[3];
    bool cancels = pick(4) == 0;
    if (cancels)
        allow_drops();
    weft_scope_begin(&scope, task->ex);
    for (int i = 0; i < 3; i++)
        fork_part(&scope, children[i] = new_part(pick(3) ? nullptr : fork_sibling, &scope));
    if (cancels)
        weft_scope_cancel(&scope);
    int outcome = weft_scope_join(&scope);
    require(outcome == 0 || (cancels && outcome == WEFT_CANCELLED) || task->may_be_dropped);
    for (int i = 0; i < 3; i++) {
        require(children[i]->releases == children[i]->has_release);
        if (outcome == 0 || children[i]->runs)
            require_done(children[i]);
    }
    return 0;
}

static int cover(size_t begin, size_t end, void *parts)
{
    for (size_t i = begin; i < end; i++)
        run_probe(((probe **)parts)[i]);
    return 0;
}

static int count(size_t begin, size_t end, void *total, void *parts)
{
    *(size_t *)total += end - begin;
    return cover(begin, end, parts);
}

static void add(void *left, const void *right, void *)
{
    *(size_t *)left += *(const size_t *)right;
}

static int run_loop(probe *task)
{
    probe *parts[4];
    for (int i = 0; i < 4; i++)
        parts[i] = new_part(nullptr, nullptr);
    size_t grain = (size_t)pick(2), total = 4;
    weft_reducer counter = {sizeof total, &(size_t){}, count, add};
    int outcome = pick(2) ? weft_parallel_for(task->ex, 0, 4, grain, cover, parts)
                          : weft_parallel_reduce(task->ex, 0, 4, grain, &counter, parts, &total);
    require(outcome == 0 ? total == 4 : task->may_be_dropped);
    for (int i = 0; outcome == 0 && i < 4; i++)
        require_done(parts[i]);
    return 0;
}

static void race_parts(int (*fork_and_join)(probe *caller))
{
    weft_executor *ex = pick(2) ? new_forkjoin(2) : any_executor();
    warm_up(ex);
    race_caller(ex, fork_and_join);
}

SCENARIO(scope_against_thieves_and_shutdown)
{
    race_parts(run_scope);
}

SCENARIO(parallel_loop_against_thieves_and_shutdown)
{
    race_parts(run_loop);
}

SCENARIO(outside_fork_against_idle_workers)
{
    weft_executor *ex = pick(2) ? new_forkjoin(1 + pick(2)) : any_executor();
    warm_up(ex);
    if (pick(2)) /* may leave a helper looking for work that has gone */
        run_scope(&(probe){.ex = ex});
    weft_scope scope;
    weft_scope_begin(&scope, ex);
    for (int i = 0; i < 2; i++) {
        probe *child = new_part(nullptr, nullptr);
        fork_part(&scope, child);
        await_event(&child->started);
    }
    require(weft_scope_join(&scope) == 0);
    require(weft_await_idle(ex, WEFT_FOREVER) == 0);
    weft_close(ex);
}

static int leave_task_for_a_thief(probe *task)
{
    probe *child = execute(task->ex, new_probe(nullptr, nullptr));
    await_event(&child->started);
    finish(child);
    return 0;
}

static void stream_tasks(void *ex)
{
    for (int i = 0; i < 3; i++)
        execute_some(ex);
}

/* Tasks from outside take the workers through their rounds, in which they lower the sign. */
SCENARIO(new_work_against_the_lowering_of_the_sign)
{
    weft_executor *ex = new_forkjoin(2);
    finish(submit(ex, new_probe(split, (void *)2)));
    int stream = spawn(stream_tasks, ex);
    for (int round = 0; round < 3; round++) {
        weft_scope scope;
        weft_scope_begin(&scope, ex);
        if (pick(2)) {
            probe *child = new_part(nullptr, nullptr);
            fork_part(&scope, child);
            await_event(&child->started);
        } else {
            finish(submit(
                ex, new_probe(pick(2) ? leave_task_for_a_thief : join_with_a_thief, nullptr)));
        }
        require(weft_scope_join(&scope) == 0);
    }
    join(stream);
    weft_close(ex);
}

static void execute_bare(weft_executor *ex, int (*action)(probe *task))
{
    probe *task = new_probe(action, nullptr);
    task->ex = ex;
    note_submission(task, weft_execute(ex, run_probe, task));
}

static int leave_tasks(probe *task)
{
    for (int i = 0; i < 3; i++)
        execute_bare(task->ex, nullptr);
    return 0;
}

SCENARIO(stop_against_the_check_of_the_sign)
{
    allow_drops();
    weft_executor *ex = new_forkjoin(2);
    for (int round = 0; round < 2; round++) {
        for (int i = pick(3); i > 0; i--)
            execute_bare(ex, nullptr);
        finish(submit(ex, new_probe(leave_tasks, nullptr)));
    }
    weft_shutdown_now(ex, nullptr, nullptr);
    weft_close(ex);
}

static int await_second_part(size_t begin, size_t, void *second)
{
    if (begin == 1)
        run_probe(second);
    await_event(&((probe *)second)->started);
    return 0;
}

static void visit_twice(void *ex)
{
    run_loop(&(probe){.ex = ex});
    if (pick(2))
        sleep_for(MOMENT);
    require(weft_parallel_for(ex, 0, 2, 1, await_second_part, new_part(nullptr, nullptr)) == 0);
}

/* Their seats leave the row and come back while thieves walk it. */
SCENARIO(guests_against_thieves_in_the_row)
{
    weft_executor *ex =
        pick(4) ? new_forkjoin(1 + pick(2)) : new_pool((weft_pool_config){.core_size = 2});
    warm_up(ex);
    int other = spawn(visit_twice, ex);
    visit_twice(ex);
    join(other);
    weft_close(ex);
}

static int await_last_part(size_t begin, size_t, void *parts)
{
    run_probe(((probe **)parts)[begin]);
    await_event(&((probe **)parts)[2]->started);
    await_event(&((probe **)parts)[1]->started);
    return 0;
}

/* Each part needs a thread, and the third has no CPU, so it is not called for at once. */
SCENARIO(crowded_loop_against_workers_between_jobs)
{
    weft_executor *ex = pick(4) ? new_forkjoin(2) : new_pool((weft_pool_config){.core_size = 2});
    weft_prestart(ex, 2, nullptr);
    warm_up(ex);
    if (pick(2))
        run_loop(&(probe){.ex = ex});
    probe *stranger = pick(2) ? execute(ex, new_probe(nullptr, nullptr)) : nullptr;
    probe *parts[] = {new_part(nullptr, nullptr), new_part(nullptr, nullptr),
                      new_part(nullptr, nullptr)};
    require(weft_parallel_for(ex, 0, 3, 1, await_last_part, parts) == 0);
    if (stranger)
        finish(stranger);
    weft_close(ex);
}

/* Workers start on demand, each calling for the next. */
SCENARIO(hiring_on_demand_against_shutdown)
{
    weft_executor *ex = new_forkjoin(4);
    probe *last = new_probe(nullptr, nullptr), *waiters[3];
    for (int i = 0; i < 3; i++) {
        waiters[i] = submit(ex, new_probe(await_start_of, last));
        if (i == 0) /* with no worker at all, a failure would refuse the task */
            fail_thread_starts(pick(2));
    }
    submit(ex, last);
    if (pick(2))
        weft_shutdown(ex);
    for (int i = 0; i < 3; i++)
        finish(waiters[i]);
    finish(last);
    weft_close(ex);
}

static int block_for_child(probe *task)
{
    probe *child = submit(task->ex, new_probe(nullptr, nullptr));
    weft_blocking_begin();
    await_event(&child->started);
    weft_blocking_end();
    finish(child);
    execute(task->ex, task->context); /* its worker may now be the one too many */
    return 0;
}

SCENARIO(spare_against_the_end_of_blocking)
{
    weft_executor *ex = new_forkjoin(1);
    for (int round = 0; round < 2; round++) {
        probe *sequel = new_probe(nullptr, nullptr);
        finish(submit(ex, new_probe(block_for_child, sequel)));
        finish(sequel);
    }
    require_drained(ex);
    weft_close(ex);
}

static void join_from_outside(void *)
{
    split(&(probe){.context = (void *)3});
}

SCENARIO(first_joins_against_each_other_on_the_common_pool)
{
    allow_leftovers();
    int other = spawn(join_from_outside, nullptr);
    join_from_outside(nullptr);
    join(other);
    require(weft_await_idle(weft_common_pool(), WEFT_FOREVER) == 0);
}
