/* Scenarios for joins, scopes and the parallel calls. With no memory or thread a fork runs inline,
 * so only the calls that need a buffer may be refused. */
#include "faults/trial.h"

#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

static ticket *sure_ticket(void *data)
{
    ticket *child = new_ticket();
    child->accepted = true;
    child->data = data;
    return child;
}

static int fork_more(void *a_ticket)
{
    ticket *self = a_ticket;
    weft_scope_fork(self->data, run_ticket, sure_ticket(nullptr));
    return run_ticket(self);
}

static int fill_scope(void *ex)
{
    weft_scope scope;
    weft_scope_begin(&scope, ex);
    weft_scope_fork(&scope, fork_more, sure_ticket(&scope));
    weft_task task = ticket_task(sure_ticket(nullptr), run_ticket);
    weft_scope_fork_task(&scope, &task);
    require(weft_scope_join(&scope) == 0);

    ticket *dropped = sure_ticket(nullptr);
    dropped->may_drop = true;
    task = ticket_task(dropped, run_ticket);
    weft_scope_begin(&scope, ex);
    weft_scope_fork_task(&scope, &task);
    weft_scope_cancel(&scope);
    require(weft_scope_cancelled(&scope) && weft_scope_join(&scope) == WEFT_CANCELLED);
    require(latch_count(&dropped->releases) == 1);
    return 0;
}

SCENARIO(forking_in_scopes, !kind->ordered)
{
    fill_scope(ex);
    granted(weft_invoke(ex, fill_scope, ex));
}

enum { ITEMS = 20000 };

static int mark_range(size_t begin, size_t end, void *marks)
{
    for (size_t i = begin; i < end; i++)
        ((char *)marks)[i]++;
    return 0;
}

/* Too large to be kept on the stack. */
typedef struct {
    size_t sum;
    char ballast[5000];
} accumulator;

static int fold_range(size_t begin, size_t end, void *into, void *)
{
    ((accumulator *)into)->sum += end - begin;
    return 0;
}

static void combine_sums(void *left, const void *right, void *)
{
    ((accumulator *)left)->sum += ((const accumulator *)right)->sum;
}

static void run_loops(weft_executor *ex)
{
    char marks[16] = {};
    require(weft_parallel_for(ex, 0, sizeof marks, 1, mark_range, marks) == 0);
    for (size_t i = 0; i < sizeof marks; i++)
        require(marks[i] == 1);

    static const accumulator zero;
    accumulator total;
    weft_reducer reducer = {sizeof zero, &zero, fold_range, combine_sums};
    if (granted(weft_parallel_reduce(ex, 0, 4, 1, &reducer, nullptr, &total)))
        require(total.sum == 4);
}

static int compare_ints(const void *a, const void *b, void *)
{
    return *(const int *)a - *(const int *)b;
}

static int scattered(int index)
{
    return index < ITEMS - 64 ? index : ITEMS - 1 - index * 37 % 64;
}

SCENARIO(looping_and_sorting, !kind->ordered)
{
    run_loops(ex);
    static int items[ITEMS];
    for (int i = 0; i < ITEMS; i++)
        items[i] = scattered(i);
    bool sorted =
        granted(weft_parallel_sort(ex, items, ITEMS, sizeof *items, compare_ints, nullptr));
    for (int i = 0; i < ITEMS; i++)
        require(items[i] == (sorted ? i : scattered(i)));
}

static int count_leaves(void *depth)
{
    if (*(int *)depth == 0)
        return run_ticket(sure_ticket(nullptr));
    int below = *(int *)depth - 1;
    (void)weft_should_fork();
    return weft_join(count_leaves, &below, count_leaves, &below);
}

static int block_and_join(void *a_ticket)
{
    weft_blocking_begin();
    submit_ticket(weft_current(), run_ticket, nullptr);
    weft_blocking_end();
    require(count_leaves(&(int){4}) == 0);
    return run_ticket(a_ticket);
}

SCENARIO(joining, strstr(kind->name, "fork") || strstr(kind->name, "steal"))
{
    submit_ticket(ex, block_and_join, nullptr);
}

#if THREAD_SANITIZED
/* Otherwise each child would sleep for a second as it exits. */
const char *__tsan_default_options(void);
const char *__tsan_default_options(void)
{
    return "atexit_sleep_ms=0";
}
#endif

/* The common pool is made once in a process, so each shortage gets a process. */
static int use_common_pool(shortage plan)
{
    alarm(60);
    shortage_begin(plan);
    latch leaves = {};
    char marks[16] = {};
    bool right = weft_join(count_task, &leaves, count_task, &leaves) == 0 &&
                 latch_count(&leaves) == 2 &&
                 weft_parallel_for(nullptr, 0, sizeof marks, 1, mark_range, marks) == 0 &&
                 !memchr(marks, 0, sizeof marks) &&
                 (weft_common_pool() || weft_last_error_code() == WEFT_NO_RESOURCES);
    shortage_suspend(true);
    if (!right || weft_invoke(weft_common_pool(), failing_task, nullptr) != TASK_ERROR)
        return 2;
    return shortage_denials() > 0;
}

static int exit_status_of(pid_t child)
{
    int status = 0;
    assert_equal(waitpid(child, &status, 0), child);
    assert_true(WIFEXITED(status));
    return WEXITSTATUS(status);
}

static bool denies_common_pool(shortage plan)
{
    pid_t child = fork();
    if (child == 0)
        _exit(use_common_pool(plan));
    int status = exit_status_of(child);
    assert_between(status, 0, 1);
    return status == 1;
}

static int pass_gate_as_blocked(void *a_gate)
{
    weft_blocking_begin();
    gate_task(a_gate);
    weft_blocking_end();
    return 0;
}

/* ThreadSanitizer would report one in a user's program. */
static int retire_a_common_worker(void)
{
    alarm(60);
    shortage_suspend(true);
    int unclaimed = threads_unclaimed(), size = limits_of(weft_common_pool()).core_size;
    static gate busy;
    for (int i = 0; i <= size; i++)
        weft_execute(weft_common_pool(), pass_gate_as_blocked, &busy);
    gate_await(&busy, size + 1);
    gate_open(&busy);
    for (poller patience = {}; threads_unclaimed() > unclaimed + size;)
        if (!poller_pause(&patience))
            return 1;
    return 0;
}

TEST(common_pool_leaves_no_thread_to_be_joined)
{
    assert_eventually(thread_count() <= 1 + THREAD_SANITIZED);
    pid_t child = fork();
    if (child == 0)
        _exit(retire_a_common_worker());
    assert_ok(exit_status_of(child));
}

TEST(common_pool_is_done_without_until_it_can_be_made)
{
    assert_eventually(thread_count() <= 1 + THREAD_SANITIZED);
    assert_true(for_each_shortage(denies_common_pool) > 0);
}
