// Taskflow's executor.
#include "tests/bench/shapes/tasks.h"

#include <optional>
#include <taskflow/taskflow.hpp>

static std::optional<tf::Executor> executor;

void pool_open()
{
    executor.emplace(bench_required("workers"));
}

void pool_close()
{
    executor.reset();
}

void pool_execute(pool_task *task, size_t begin, size_t end)
{
    for (size_t i = begin; i < end; i++)
        executor->silent_async([task] { task->fn(task); });
}
