/* Succeeds only if what Weft allocates comes from jemalloc. It refers to no symbol of jemalloc's,
 * since that alone would make the linker keep the library. */
#include <dlfcn.h>

#include <weft/weft.h>

int main(void)
{
    int (*mallctl)(const char *, void *, size_t *, void *, size_t);
    *(void **)&mallctl = dlsym(dlopen(nullptr, RTLD_NOW), "mallctl");
    if (!mallctl)
        return 1;

    uint64_t before = 0, after = 0;
    size_t size = sizeof before;
    mallctl("thread.allocated", &before, &size, nullptr, 0);
    weft_close(weft_executors_fixed(2, nullptr));
    mallctl("thread.allocated", &after, &size, nullptr, 0);
    return after == before;
}
