#include "executor/os/checker.h"

#include <stddef.h>

#if __has_include(<valgrind/valgrind.h>)
#include <valgrind/valgrind.h>
#else
#define RUNNING_ON_VALGRIND 0
#endif

/* Every sanitizer with an allocator defines it, so one is found even if only the program has it. */
[[gnu::weak, gnu::visibility("default")]] size_t
__sanitizer_get_allocated_size(const volatile void *block);

bool weft__is_heap_checked(void)
{
    return __sanitizer_get_allocated_size != nullptr || RUNNING_ON_VALGRIND;
}
