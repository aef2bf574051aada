/* A process that has run out of something. */
#include "host/child.h"
#include "support/support.h"

#include <stdlib.h>
#include <sys/resource.h>
#include <unistd.h>

#if !SANITIZED
static int exhaust_threads(void *)
{
    weft_executor *pool =
        weft_pool_new(&(weft_pool_config){.max_size = 32767, .queue = WEFT_QUEUE_SYNCHRONOUS});
    cap_memory(256 << 20);
    static gate holds[2];
    for (size_t round = 0; round < COUNT_OF(holds); round++) {
        int accepted = 0, status = 0;
        while ((status = weft_execute(pool, gate_task, &holds[round])) == 0)
            require(++accepted < 1000);
        require(status == WEFT_REJECTED || status == WEFT_NO_RESOURCES);
        require(accepted > 0 && gate_await(&holds[round], accepted));
        gate_open(&holds[round]);
        require(weft_await_idle(pool, PATIENCE) == 0);
        require(latch_count(&holds[round].entered) == accepted);
        for (poller patience = {}; weft_invoke(pool, idle_task, nullptr) != 0;)
            require(poller_pause(&patience));
    }
    weft_close(pool);
    return 0;
}

TEST(cached_pool_at_its_thread_limit_refuses_and_recovers)
{
    assert_ok(in_child(exhaust_threads, nullptr));
}

static int start_with_a_vast_stack(void *unused)
{
    weft_executor *pool = weft_pool_new(&(weft_pool_config){.threads.stack_size = 512 << 20});
    cap_memory(64 << 20);
    require(weft_execute(pool, idle_task, unused) == WEFT_NO_RESOURCES);
    weft_close(pool);
    return 0;
}

TEST(stack_that_does_not_fit_is_a_lack_of_resources)
{
    assert_ok(in_child(start_with_a_vast_stack, nullptr));
}
#endif

static int ask_with_no_descriptor_left(void *)
{
    struct rlimit before;
    getrlimit(RLIMIT_NOFILE, &before);
    setrlimit(RLIMIT_NOFILE, &(struct rlimit){0, before.rlim_max});
    int refused = weft_interrupt_fd();
    int error = weft_last_error_code();
    setrlimit(RLIMIT_NOFILE, &before);
    return refused == -1 && weft_interrupt_fd() >= 0 ? error : TASK_ERROR;
}

TEST(interrupt_descriptor_is_refused_while_there_is_none_to_be_had)
{
    weft_executor *pool = pool_with(.core_size = 1);
    assert_equal(weft_invoke(pool, ask_with_no_descriptor_left, nullptr), WEFT_NO_RESOURCES);
    weft_close(pool);
}
