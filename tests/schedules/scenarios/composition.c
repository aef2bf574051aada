/* Stages, all, any and completion sets, against their inputs' settling and their own cancelling. */
#include "kit.h"

static int run_stage(weft_future *source, void *task)
{
    require(weft_future_poll(source) > WEFT_FUTURE_RUNNING);
    return run_probe(task);
}

static probe *then(weft_future *source, weft_executor *run_on)
{
    probe *task = new_probe(nullptr, nullptr);
    weft_stage stage = {run_stage, task, task_of(task).release, run_on, pick(2)};
    task->may_be_dropped = !stage.always; /* a source that fails passes its outcome on */
    return note_submission(task, weft_future_then(source, &stage, &task->future));
}

/* It fails with the code of a cancellation, which a chain that nobody holds does not report. */
static void settle(void *promise)
{
    weft_promise_settle(promise, pick(4) ? 0 : WEFT_REJECTED);
}

/* A future that another thread is about to settle. */
typedef struct {
    weft_future *future;
    int settler;
} input;

static input new_input(void)
{
    input it;
    it.settler = spawn(settle, weft_promise_new(nullptr, nullptr, &it.future));
    return it;
}

SCENARIO(stage_against_settle_and_cancel)
{
    weft_executor *ex = pick(2) ? any_executor() : nullptr;
    input source = new_input();
    probe *first = then(source.future, ex);
    probe *second = then(pick(2) ? first->future : source.future, pick(2) ? ex : nullptr);
    weft_future_release(source.future);
    if (pick(2))
        cancel(pick(2) ? first : second, pick(2));
    finish(second);
    weft_future_join(first->future);
    weft_future_release(first->future);
    join(source.settler);
    weft_close(ex);
}

/* Of a chain only the ends are held, so its inner stages are links. */
static int run_chain(probe *caller)
{
    weft_executor *run_on = pick(2) ? caller->ex : nullptr;
    weft_future *tail;
    weft_promise *head = weft_promise_new(nullptr, nullptr, &tail);
    int settler = pick(3) ? -1 : spawn(settle, head);
    probe *last = nullptr;
    for (int i = 0; i < 3; i++) {
        last = then(tail, run_on);
        weft_future_release(tail);
        tail = last->future;
    }
    if (settler < 0)
        settler = spawn(settle, head);
    if (pick(2))
        cancel(last, false);
    finish(last);
    join(settler);
    return 0;
}

SCENARIO(links_against_a_cancel_and_a_waiting_worker)
{
    weft_executor *ex = new_pool((weft_pool_config){.core_size = 2});
    allow_drops(); /* by the close, of links that a cancel has left behind */
    finish(submit(ex, new_probe(run_chain, nullptr)));
    weft_close(ex);
}

static int fail_once_let_go(probe *task)
{
    stay_until_let_go(task);
    return OWN_ERROR;
}

static void count_failure(const weft_task *, int, void *count)
{
    ++*(int *)count;
}

static int never_run(weft_future *, void *)
{
    require(false);
    return 0;
}

static weft_future *then_skip(weft_future *source)
{
    weft_future *next;
    require(weft_future_then(source, &(weft_stage){.fn = never_run}, &next) == 0);
    return next;
}

/* A task that has failed looks through its stages for a holder, while one of them goes away. */
SCENARIO(unseen_failure_against_a_cancel)
{
    int reports = 0;
    weft_executor *ex = new_pool((weft_pool_config){
        .core_size = 1, .hooks = {.on_failure = count_failure, .ctx = &reports}});
    probe *task = submit(ex, new_probe(fail_once_let_go, nullptr));
    weft_future *branches[] = {then_skip(task->future), then_skip(task->future)};
    int held = pick(2);
    for (int i = 0; i < 2; i++)
        weft_future_release(then_skip(branches[i]));
    weft_future_release(task->future);
    weft_future_release(branches[!held]);
    raise_event(&task->let_go);
    bool leaves = pick(4);
    if (leaves) {
        weft_future_cancel(branches[held], false);
        weft_future_release(branches[held]);
    }
    weft_close(ex);
    if (!leaves)
        weft_future_release(branches[held]);
    require(reports <= leaves);
}

/* The failure is unseen whether or not the other input wins, and so lets go of the task. */
SCENARIO(unseen_failure_against_the_deciding_of_an_any)
{
    int reports = 0;
    weft_executor *ex = new_pool((weft_pool_config){
        .core_size = 1, .hooks = {.on_failure = count_failure, .ctx = &reports}});
    probe *task = submit(ex, new_probe(fail_once_let_go, nullptr));
    weft_future *inputs[] = {task->future, nullptr}, *any;
    weft_promise *rival = weft_promise_new(nullptr, nullptr, &inputs[1]);
    require(weft_future_any(inputs, 2, &any) == 0);
    if (pick(2))
        weft_future_release(then_skip(any));
    weft_future_release(any);
    weft_future_release(inputs[0]);
    weft_future_release(inputs[1]);
    raise_event(&task->let_go);
    weft_promise_settle(rival, WEFT_REJECTED);
    weft_close(ex);
    require(reports == 1);
}

SCENARIO(stage_against_the_close_of_its_target)
{
    weft_executor *ex = any_executor();
    warm_up(ex);
    allow_drops();
    input source = new_input();
    probe *stage = then(source.future, ex);
    weft_future_release(source.future);
    if (pick(2))
        shut_down_somehow(ex);
    weft_close(ex);
    if (pick(3) == 0)
        cancel(stage, false);
    finish(stage);
    join(source.settler);
}

static void close_executor(void *ex)
{
    weft_close(ex);
}

/* The serial executor's turn is stuck in the queue, so only the cancel can end it. */
SCENARIO(withdrawn_stage_against_a_shutdown)
{
    weft_executor *pool = new_pool((weft_pool_config){.core_size = 1});
    weft_executor *serial = weft_serial_new(pool);
    probe *stuck = submit(pool, new_probe(stay_until_let_go, nullptr));
    await_event(&stuck->started);
    weft_future *settled;
    require(weft_future_all(nullptr, 0, &settled) == 0);
    probe *stage = then(settled, serial);
    int closer = spawn(close_executor, serial);
    require(cancel(stage, false));
    join(closer);
    raise_event(&stuck->let_go);
    finish(stage);
    finish(stuck);
    weft_future_release(settled);
    weft_close(pool);
}

/* A worker waits for a chain or a gather that only its own pool can move on. */
static int join_derived(probe *task)
{
    input outside = new_input();
    probe *child = submit(task->ex, new_probe(nullptr, nullptr));
    probe *stage = then(pick(2) ? child->future : outside.future, task->ex);
    probe *last = then(stage->future, pick(2) ? task->ex : nullptr);
    weft_future *inputs[] = {last->future, pick(2) ? child->future : outside.future}, *goal;
    int shape = pick(3);
    if (shape == 0)
        goal = weft_future_retain(last->future);
    else
        require((shape == 1 ? weft_future_all : weft_future_any)(inputs, 2, &goal) == 0);
    if (pick(3) == 0) { /* so that there may be a choice inside a choice */
        inputs[0] = goal;
        require(weft_future_any(inputs, 2, &goal) == 0);
        weft_future_release(inputs[0]);
    }
    weft_future_join(goal);
    weft_future_release(goal);
    weft_future_release(outside.future);
    finish(last);
    finish(stage);
    finish(child);
    join(outside.settler);
    return 0;
}

SCENARIO(waiting_worker_against_stages)
{
    weft_executor *ex = any_executor();
    finish(submit(ex, new_probe(join_derived, nullptr)));
    weft_close(ex);
}

SCENARIO(all_and_any_against_settle_and_cancel)
{
    bool any = pick(2);
    input a = new_input(), b = new_input();
    weft_future *inputs[] = {a.future, b.future}, *gathered;
    require((any ? weft_future_any : weft_future_all)(inputs, 2, &gathered) == 0);
    bool cancelled = pick(3) == 0 && weft_future_cancel(gathered, false);
    if (pick(4)) {
        int outcome = weft_future_join(gathered);
        if (cancelled)
            require(outcome == WEFT_CANCELLED);
        else if (any)
            require(weft_future_wait(weft_future_arg(gathered), 0, nullptr) == 0);
        else
            require(weft_future_wait(a.future, 0, nullptr) == 0 &&
                    weft_future_wait(b.future, 0, nullptr) == 0);
    }
    weft_future_release(gathered);
    weft_future_release(a.future);
    weft_future_release(b.future);
    join(a.settler);
    join(b.settler);
}

/* One input is a link, whose listener cannot be removed while it runs. */
SCENARIO(all_and_any_against_a_link)
{
    weft_future *head, *gathered;
    weft_promise *promise = weft_promise_new(nullptr, nullptr, &head);
    input other = new_input();
    weft_future *inputs[] = {then(head, nullptr)->future, other.future};
    require((pick(2) ? weft_future_any : weft_future_all)(inputs, 2, &gathered) == 0);
    weft_future_release(head);
    weft_future_release(inputs[0]);
    weft_future_release(inputs[1]);
    int settler = spawn(settle, promise);
    if (pick(2))
        weft_future_cancel(gathered, false);
    weft_future_join(gathered);
    weft_future_release(gathered);
    join(settler);
    join(other.settler);
}

static void take_one(void *set)
{
    weft_future *future;
    require(weft_completions_take(set, WEFT_FOREVER, &future) == 0);
    require(weft_future_poll(future) > WEFT_FUTURE_RUNNING);
    weft_future_release(future);
}

SCENARIO(completions_against_settle_and_free)
{
    weft_completions *set = weft_completions_new();
    int taker = pick(2) ? spawn(take_one, set) : -1;
    input inputs[] = {new_input(), new_input()};
    for (int i = 0; i < 2; i++) {
        require(weft_completions_add(set, inputs[i].future) == 0);
        weft_future_release(inputs[i].future);
    }
    if (pick(2))
        take_one(set);
    if (taker >= 0)
        join(taker);
    weft_completions_free(set);
    join(inputs[0].settler);
    join(inputs[1].settler);
}

static void take_one_briefly(void *set)
{
    weft_future *future;
    if (weft_completions_take(set, MOMENT, &future) != 0)
        return;
    require(weft_completions_add(set, future) == 0);
    weft_future_release(future);
}

SCENARIO(takers_wake_each_other)
{
    weft_completions *set = weft_completions_new();
    int takers[] = {spawn(take_one_briefly, set), spawn(take_one, set), spawn(take_one, set)};
    for (int i = 0; i < 2; i++) {
        weft_future *future;
        weft_promise *promise = weft_promise_new(nullptr, nullptr, &future);
        require(weft_completions_add(set, future) == 0);
        weft_future_release(future);
        weft_promise_settle(promise, 0);
    }
    for (int i = 0; i < 3; i++)
        join(takers[i]);
    weft_completions_free(set);
}

SCENARIO(completions_against_a_join)
{
    weft_completions *sets[] = {weft_completions_new(), weft_completions_new()};
    input source = new_input();
    weft_future *future =
        pick(2) ? then(source.future, nullptr)->future : weft_future_retain(source.future);
    weft_future *taken;
    int taker = spawn(take_one, sets[0]);
    for (int i = 0; i < 2; i++)
        require(weft_completions_add(sets[i], future) == 0);
    weft_future_join(future);
    require(weft_completions_take(sets[1], 0, &taken) == 0 && taken == future);
    join(taker);
    join(source.settler);
    for (int i = 0; i < 2; i++) {
        weft_completions_free(sets[i]);
        weft_future_release(future);
    }
    weft_future_release(source.future);
}

static int take_own_children(probe *task)
{
    weft_completions *set = weft_completions_new();
    probe *children[2];
    for (int i = 0; i < 2; i++) {
        children[i] = submit(task->ex, new_probe(nullptr, nullptr));
        require(weft_completions_add(set, children[i]->future) == 0);
    }
    for (int i = 0; i < 2; i++)
        take_one(set);
    weft_completions_free(set);
    finish(children[0]);
    finish(children[1]);
    return 0;
}

SCENARIO(waiting_worker_against_completions)
{
    weft_executor *ex = any_executor();
    warm_up(ex);
    finish(submit(ex, new_probe(take_own_children, nullptr)));
    weft_close(ex);
}

/* A promise, and a task that is stuck behind one of two waiters; in an `any`, or else in a set. */
typedef struct {
    weft_future *inputs[2], *any;
    weft_completions *set;
    event is_made, is_settling;
} shared_choice;

static int await_choice(probe *task)
{
    shared_choice *it = task->context;
    await_event(&it->is_made);
    weft_future *taken = nullptr;
    int error = it->any ? weft_future_wait(it->any, WEFT_FOREVER, nullptr)
                        : weft_completions_take(it->set, WEFT_FOREVER, &taken);
    require(error == 0 || (it->set && it->is_settling)); /* the other may have taken the promise */
    weft_future_release(taken);
    return 0;
}

/* Neither may be told of a deadlock while the promise could still end its wait. */
SCENARIO(two_waiting_workers_share_a_choice)
{
    shared_choice it = {};
    weft_executor *pools[2];
    probe *waiters[2];
    for (int i = 0; i < 2; i++) {
        pools[i] = new_pool((weft_pool_config){.core_size = 1, .ordered = true});
        waiters[i] = submit(pools[i], new_probe(await_choice, &it));
    }
    weft_promise *promise = weft_promise_new(nullptr, nullptr, &it.inputs[0]);
    probe *stuck = submit(pools[0], new_probe(nullptr, nullptr));
    it.inputs[1] = stuck->future;
    if (pick(2))
        require(weft_future_any(it.inputs, 2, &it.any) == 0);
    else
        it.set = weft_completions_new();
    for (int i = 0; it.set && i < 2; i++)
        require(weft_completions_add(it.set, it.inputs[i]) == 0);
    raise_event(&it.is_made);
    weft_sleep(MOMENT);
    raise_event(&it.is_settling);
    weft_promise_settle(promise, 0);
    for (int i = 0; i < 2; i++)
        finish(waiters[i]);
    finish(stuck);
    weft_future_release(it.any);
    weft_future_release(it.inputs[0]);
    weft_completions_free(it.set);
    for (int i = 0; i < 2; i++)
        weft_close(pools[i]);
}

static void release_future(void *future)
{
    weft_future_release(future);
}

/* Each promise's release lets go of the one before, deeper than the library nests such calls. */
SCENARIO(chain_of_releases_against_settle)
{
    weft_future *newest = nullptr;
    int settlers[4];
    for (int i = 0; i < 4; i++) {
        weft_promise *promise = weft_promise_new(newest, release_future, &newest);
        if (pick(2))
            weft_future_release(then(newest, nullptr)->future);
        settlers[i] = spawn(settle, promise);
    }
    weft_future_release(newest);
    for (int i = 0; i < 4; i++)
        join(settlers[i]);
}
