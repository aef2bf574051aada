// Hands a C++ closure to a pool, which destroys it when the task is over.
#include <functional>
#include <memory>

#include <weft/weft.h>

int main()
{
    using closure = std::function<int()>;
    auto answer = std::make_shared<int>(0);

    weft_task task{};
    task.arg = new closure([answer] {
        *answer = 42;
        return 0;
    });
    task.fn = [](void *arg) noexcept { return (*static_cast<closure *>(arg))(); };
    task.release = [](void *arg) noexcept { delete static_cast<closure *>(arg); };

    weft_executor *pool = weft_executors_single(nullptr);
    int error = weft_submit_task(pool, &task, nullptr);
    weft_close(pool);

    weft_fn succeed = [](void *) { return 0; };
    weft_fn fail = [](void *) { return 7; };
    bool joined = weft_join(succeed, nullptr, fail, nullptr) == 7;
    return error != 0 || *answer != 42 || answer.use_count() != 1 || !joined;
}
