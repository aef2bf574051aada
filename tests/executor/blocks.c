/* The stock's pages, which here are used even under a sanitizer. */
#include "support/support.h"

#include <errno.h>
#include <sched.h>
#include <stdatomic.h>

#include "executor/future/stock.h"
#include "executor/os/checker.h"

enum { BLOCKS = 20000, THREADS = 4, KEPT_PAGES = 2 };

bool weft__is_heap_checked(void)
{
    return false;
}

/* ---- Counting and denying the pages on the heap. Nothing else that is freed here is so aligned.
 */

static atomic_int pages;
static bool is_denying;

int __real_posix_memalign(void **block, size_t alignment, size_t size);
int __wrap_posix_memalign(void **block, size_t alignment, size_t size);
void __real_free(void *block);
void __wrap_free(void *block);

int __wrap_posix_memalign(void **block, size_t alignment, size_t size)
{
    if (is_denying)
        return ENOMEM;
    weft__fetch_add(&pages, 1, relaxed);
    return __real_posix_memalign(block, alignment, size);
}

void __wrap_free(void *block)
{
    if (block && block == weft__stock_page_of(block))
        weft__fetch_sub(&pages, 1, relaxed);
    __real_free(block);
}

/* ---- Blocks that are filled with their own address, so that an overlap shows. */

static void *take(size_t size)
{
    void **block = weft__take_block(size);
    for (size_t i = 0; block && i < size / sizeof *block; i++)
        block[i] = block;
    return block;
}

/* Returns how many words had been overwritten. */
static int give(void **block, size_t size)
{
    int spoilt = 0;
    for (size_t i = 0; i < size / sizeof *block; i++)
        spoilt += block[i] != block;
    weft__give_block(block, size);
    return spoilt;
}

static void *blocks[BLOCKS];

static size_t scattered(size_t i)
{
    return i * 7919 % BLOCKS;
}

#if defined(__GLIBC__) && !SANITIZED
/* A gap between two would be resident too, since glibc writes a header in it. */
TEST(pages_lie_side_by_side_on_the_heap)
{
    int neighbours = 0;
    for (size_t i = 0; i < BLOCKS; i++) {
        blocks[i] = take(WEFT__LEAST_BLOCK);
        uintptr_t page = (uintptr_t)weft__stock_page_of(blocks[i]);
        neighbours += i > 0 && pages > 0 &&
                      page - (uintptr_t)weft__stock_page_of(blocks[i - 1]) == WEFT__STOCK_PAGE;
    }
    int on_heap = pages;
    for (size_t i = 0; i < BLOCKS; i++)
        assert_ok(give(blocks[i], WEFT__LEAST_BLOCK));
    weft__clear_racks();
    assert_between(neighbours, on_heap * 9 / 10, on_heap);
}
#endif

TEST(pages_go_back_whatever_the_order_of_their_blocks)
{
    for (size_t size = 56; size <= WEFT__LARGEST_BLOCK; size += 8) {
        for (size_t i = 0; i < BLOCKS; i++) {
            blocks[i] = take(size);
            assert_equal((uintptr_t)blocks[i] % WEFT__BLOCK_STEP, 0);
        }
        for (size_t i = 0; i < BLOCKS; i++)
            assert_ok(give(blocks[size % 16 ? i : scattered(i)], size));
        assert_between(pages, 0, KEPT_PAGES);
        weft__clear_racks();
        assert_equal(pages, 0);
    }
}

static int next_cpu(const cpu_set_t *cpus, int cpu)
{
    do
        cpu = (cpu + 1) % CPU_SETSIZE;
    while (!CPU_ISSET((size_t)cpu, cpus));
    return cpu;
}

TEST(gaps_between_survivors_are_used_again_from_any_cpu)
{
    cpu_set_t allowed;
    assert_ok(sched_getaffinity(0, sizeof allowed, &allowed));
    assert_true(pin_to_cpu(sched_getcpu()));
    for (size_t i = 0; i < BLOCKS; i++)
        blocks[i] = take(WEFT__LEAST_BLOCK);
    int at_first = pages;
    for (size_t i = 0; i < BLOCKS / 2; i++)
        assert_ok(give(blocks[scattered(i)], WEFT__LEAST_BLOCK));
    assert_true(pin_to_cpu(next_cpu(&allowed, sched_getcpu())));
    for (size_t i = 0; i < BLOCKS / 2; i++)
        blocks[scattered(i)] = take(WEFT__LEAST_BLOCK);
    assert_ok(sched_setaffinity(0, sizeof allowed, &allowed));
    assert_between(pages, 1, at_first + KEPT_PAGES);
    for (size_t i = 0; i < BLOCKS; i++)
        assert_ok(give(blocks[i], WEFT__LEAST_BLOCK));
    weft__clear_racks();
}

TEST(stock_recovers_from_a_lack_of_memory)
{
    size_t count = 0;
    is_denying = true;
    do
        blocks[count] = take(WEFT__LEAST_BLOCK);
    while (blocks[count] && ++count < BLOCKS - 1);
    is_denying = false;
    assert_null(blocks[count]);
    blocks[count] = take(WEFT__LEAST_BLOCK);
    assert_non_null(blocks[count]);
    for (size_t i = 0; i <= count; i++)
        assert_ok(give(blocks[i], WEFT__LEAST_BLOCK));
    weft__clear_racks();
    assert_equal(pages, 0);
}

static _Atomic(void *) market[BLOCKS];

static size_t size_at(size_t stall)
{
    return WEFT__LEAST_BLOCK + stall % WEFT__BLOCK_SIZES * WEFT__BLOCK_STEP;
}

/* Swaps its own blocks for those of other threads: in order, scattered, and at last for none. */
static int trade(void *)
{
    int spoilt = 0;
    for (int round = 4; round >= 0; round--) {
        for (size_t i = 0; i < BLOCKS; i++) {
            size_t stall = round % 2 ? scattered(i) : i, size = size_at(stall);
            void *theirs = weft__exchange(&market[stall], round ? take(size) : nullptr, acq_rel);
            spoilt += theirs ? give(theirs, size) : 0;
        }
    }
    return spoilt;
}

TEST(threads_that_trade_blocks_leave_no_page_behind)
{
    helper threads[THREADS];
    for (int i = 0; i < THREADS; i++)
        helper_start(&threads[i], trade, nullptr);
    for (int i = 0; i < THREADS; i++)
        assert_ok(helper_join(&threads[i]));
    assert_equal(pages, 0);
}

static pthread_key_t late_key;

static void use_a_block(void *)
{
    give(take(WEFT__LEAST_BLOCK), WEFT__LEAST_BLOCK);
}

static int use_a_block_now_and_at_exit(void *arg)
{
    use_a_block(arg);
    return pthread_setspecific(late_key, arg);
}

TEST(thread_keeps_no_block_that_it_uses_while_it_exits)
{
    size_t count = 0;
    while (pages == 0) /* so that the thread's page is one that is counted */
        blocks[count++] = take(WEFT__LARGEST_BLOCK);
    helper thread;
    assert_ok(pthread_key_create(&late_key, use_a_block));
    helper_start(&thread, use_a_block_now_and_at_exit, &thread);
    assert_ok(helper_join(&thread));
    assert_equal(pages, 1);
    pthread_key_delete(late_key);
    while (count > 0)
        assert_ok(give(blocks[--count], WEFT__LARGEST_BLOCK));
    weft__clear_racks();
}
