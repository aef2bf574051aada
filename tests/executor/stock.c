/* The stock of blocks that futures come from. Under a sanitizer nothing is stocked, and the heap's
 * size reads as 0. */
#include "support/support.h"

#include <sys/wait.h>
#include <unistd.h>

enum {
    FUTURES = 6000, /* of each size: more than the stock holds */
    THREADS = 4,
    SLACK = 8 << 10, /* for the allocator's own caches */
    RACKS = 32 << 10 /* the most that one thread keeps: two pages of each size */
};

typedef struct {
    weft_future *plain[FUTURES], *named[FUTURES], *stages[FUTURES];
} load;

static int pass(weft_future *, void *)
{
    return 0;
}

/* Each future's arg is its own handle's address, so a block that is given out twice shows. */
static int fill(void *a_load)
{
    load *self = a_load;
    weft_executor *direct = weft_direct_new();
    int error = 0;
    for (int i = 0; !error && i < FUTURES; i++) {
        weft_task named = {.fn = idle_task, .arg = &self->named[i], .name = "named"};
        weft_stage stage = {.fn = pass, .arg = &self->stages[i]};
        error = weft_submit(direct, idle_task, &self->plain[i], &self->plain[i]) ||
                weft_submit_task(direct, &named, &self->named[i]) ||
                weft_future_then(self->plain[i], &stage, &self->stages[i]);
    }
    weft_close(direct);
    return error;
}

static int give_back(weft_future **handle)
{
    bool is_own = weft_future_arg(*handle) == handle;
    weft_future_release(*handle);
    return !is_own;
}

static int empty(void *a_load)
{
    load *self = a_load;
    int strays = 0;
    for (int i = 0; i < FUTURES; i++)
        strays +=
            give_back(&self->plain[i]) + give_back(&self->named[i]) + give_back(&self->stages[i]);
    return strays;
}

static int churn(void *a_load)
{
    return fill(a_load) || empty(a_load);
}

static load loads[THREADS];

static void on_each_thread(weft_fn fn)
{
    helper threads[THREADS];
    for (int i = 0; i < THREADS; i++)
        helper_start(&threads[i], fn, &loads[i]);
    for (int i = 0; i < THREADS; i++)
        assert_ok(helper_join(&threads[i]));
}

/* Once the allocator has set up whatever it keeps for each thread. */
static size_t warm_heap(void)
{
    on_each_thread(churn);
    assert_ok(churn(loads));
    weft_close(weft_pool_new(nullptr));
    return heap_in_use();
}

#define assert_back_to(before) assert_eventually((long)(heap_in_use() - (before)) <= SLACK)

TEST(stock_is_bounded_and_goes_with_its_threads_and_their_pools)
{
    size_t before = warm_heap();
    weft_executor *pool = pool_with(.core_size = 1);
    for (int round = 0; round < 3; round++) {
        on_each_thread(fill);
        on_each_thread(empty);
        on_each_thread(churn);
    }
    assert_ok(churn(loads));
    assert_between((long)(heap_in_use() - before), INT32_MIN, SLACK + RACKS);
    weft_close(pool);
    assert_back_to(before);
}

TEST(stock_is_bounded_with_no_pool_to_close)
{
    size_t before = warm_heap();
    assert_ok(fill(loads));
    assert_ok(empty(loads));
    assert_between((long)(heap_in_use() - before), INT32_MIN, SLACK + RACKS);
}

static int churn_with_pools(void *a_load)
{
    int error = 0;
    for (int round = 0; !error && round < 5; round++) {
        weft_executor *pool = weft_pool_new(nullptr);
        error = fill(a_load);
        weft_close(round % 2 ? pool : nullptr);
        error = error || empty(a_load);
        weft_close(round % 2 ? nullptr : pool);
    }
    return error;
}

TEST(pools_may_close_while_the_stock_is_in_use)
{
    size_t before = warm_heap();
    on_each_thread(churn_with_pools);
    assert_back_to(before);
}

TEST(forked_child_can_use_the_stock_that_it_inherits)
{
    weft_executor *pool = pool_with(.core_size = 1);
    assert_ok(churn(loads));
    pid_t child = fork();
    if (child == 0)
        _exit(churn_with_pools(loads));
    int status = -1;
    assert_equal(waitpid(child, &status, 0), child);
    assert_ok(status);
    weft_close(pool);
}
