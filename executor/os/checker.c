#include "executor/os/checker.h"

#include <stddef.h>

#if __has_include(<valgrind/valgrind.h>)
#include <valgrind/valgrind.h>
#else
#define RUNNING_ON_VALGRIND 0
#define VALGRIND_STACK_REGISTER(start, end) ((void)(start), (void)(end), 0)
#define VALGRIND_STACK_DEREGISTER(name) (void)(name)
#endif

/* Every sanitizer with an allocator defines it, so one is found even if only the program has it. */
[[gnu::weak, gnu::visibility("default")]] size_t
__sanitizer_get_allocated_size(const volatile void *block);

bool weft__is_heap_checked(void)
{
    return __sanitizer_get_allocated_size != nullptr || RUNNING_ON_VALGRIND;
}

unsigned weft__declare_stack(const char *start, const char *end)
{
    return VALGRIND_STACK_REGISTER(start, end);
}

void weft__retract_stack(unsigned name)
{
    VALGRIND_STACK_DEREGISTER(name);
}
