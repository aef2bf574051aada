/* The common pool. */
#include "shapes.h"

#include <sys/wait.h>
#include <unistd.h>

TEST(common_pool_ignores_shutdown_and_close)
{
    weft_executor *common = weft_common_pool();
    assert_equal(limits_of(common).core_size, weft_cpu_count() > 1 ? weft_cpu_count() - 1 : 1);
    weft_shutdown(common);
    assert_equal(weft_shutdown_now(common, nullptr, nullptr), 0);
    weft_detach(common);
    weft_close(common);
    assert_ptr_equal(weft_common_pool(), common);
    assert_equal(weft_get_state(common), WEFT_STATE_RUNNING);
    assert_ok(weft_invoke(common, idle_task, nullptr));
    assert_equal(weft_await_termination(common, MOMENT), WEFT_TIMEOUT);
}

#if !THREAD_SANITIZED /* which cannot start threads after a fork */
static bool works_after_fork(weft_executor *inherited, weft_executor *old_common)
{
    atomic_size_t covered = 0;
    return weft_parallel_for(inherited, 0, 9, 0, count_range, &covered) == WEFT_FORKED &&
           weft_parallel_for(inherited, 9, 0, 0, nullptr, nullptr) == WEFT_FORKED &&
           weft_parallel_reduce(inherited, 9, 0, 0, nullptr, nullptr, nullptr) == WEFT_FORKED &&
           weft_parallel_sort(inherited, nullptr, 9, 0, nullptr, nullptr) == WEFT_FORKED &&
           weft_execute(old_common, idle_task, nullptr) == WEFT_FORKED &&
           weft_common_pool() != old_common && fib_by_joins(15) == fib_by_loop(15) &&
           loop_to_meet(&(meeting){.size = 2}) == 0;
}

TEST(forked_child_gets_a_new_common_pool)
{
    weft_executor *ex = forkjoin_with(.parallelism = 2), *common = weft_common_pool();
    assert_ok(loop_to_meet(&(meeting){.size = 2}));
    drain(common);
    pid_t child = fork();
    if (child == 0)
        _exit(works_after_fork(ex, common) ? 0 : 1);
    int status = -1;
    assert_equal(waitpid(child, &status, 0), child);
    assert_equal(status, 0);
    weft_close(ex);
}
#endif
