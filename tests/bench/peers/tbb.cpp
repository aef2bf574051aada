// oneTBB, in an arena of the size asked for.
#include "tests/bench/shapes/forks.h"
#include "tests/bench/shapes/tasks.h"

#include <optional>
#include <tbb/global_control.h>
#include <tbb/parallel_for.h>
#include <tbb/parallel_invoke.h>
#include <tbb/parallel_reduce.h>
#include <tbb/parallel_sort.h>
#include <tbb/task_arena.h>
#include <tbb/task_group.h>

using range = tbb::blocked_range<size_t>;

static std::optional<tbb::global_control> thread_limit, stack_size;
static std::optional<tbb::task_arena> arena;

// The limit counts the calling thread, whether or not it has a place in the arena.
static void open_arena(unsigned places_for_callers)
{
    thread_limit.emplace(tbb::global_control::max_allowed_parallelism,
                         bench_required("workers") + 1 - places_for_callers);
    stack_size.emplace(tbb::global_control::thread_stack_size, 8 << 20);
    arena.emplace(bench_workers(), places_for_callers);
}

void pool_open()
{
    open_arena(0);
}

void pool_close()
{
    arena.reset();
}

void pool_execute(pool_task *task, size_t begin, size_t end)
{
    for (size_t i = begin; i < end; i++)
        arena->enqueue([task] { task->fn(task); });
}

void forks_open()
{
    open_arena(1);
}

void forks_close()
{
    arena.reset();
}

void fork_enter(work_fn fn, void *arg)
{
    arena->execute([=] { fn(arg); });
}

void fork_join(work_fn a, void *a_arg, work_fn b, void *b_arg)
{
    tbb::parallel_invoke([=] { a(a_arg); }, [=] { b(b_arg); });
}

bool fork_spawn(work_fn fn)
{
    arena->enqueue([=] { fn(nullptr); });
    return true;
}

void fork_scope(work_fn fn, size_t count)
{
    tbb::task_group group;
    for (size_t i = 0; i < count; i++)
        group.run([=] { fn(nullptr); });
    group.wait();
}

long fork_fib(int n)
{
    if (n < 2)
        return n;
    long a, b;
    tbb::parallel_invoke([&] { a = fork_fib(n - 1); }, [&] { b = fork_fib(n - 2); });
    return a + b;
}

static long queens(board at)
{
    if (!at.candidates)
        return at.columns == at.all;
    long a, b;
    tbb::parallel_invoke([&] { a = queens(board_place(at)); }, [&] { b = queens(board_skip(at)); });
    return a + b;
}

long fork_queens(int size)
{
    return queens(board_empty(size));
}

// The calls below use the caller's own arena, which the limit sizes; entering another costs time.
void parallel_for(size_t count, range_fn fn, void *arg)
{
    tbb::parallel_for(range(0, count), [=](range part) { fn(part.begin(), part.end(), arg); });
}

double parallel_sum(const float *values, size_t count, sum_fn fn)
{
    return tbb::parallel_reduce(
        range(0, count), 0.0,
        [=](range part, double sum) { return sum + fn(values, part.begin(), part.end()); },
        std::plus<>());
}

template <typename T> static void sort_as(void *base, size_t count, compare_fn compare)
{
    T *first = static_cast<T *>(base);
    tbb::parallel_sort(first, first + count,
                       [=](const T &a, const T &b) { return compare(&a, &b, nullptr) < 0; });
}

void parallel_sort(void *base, size_t count, size_t size, compare_fn compare)
{
    (size == sizeof(long) ? sort_as<long> : sort_as<wide_element>)(base, count, compare);
}
