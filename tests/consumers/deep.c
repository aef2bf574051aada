/* Nests waits far beyond a worker's stack. Switching stacks is written for each processor, so this
 * runs in the cross builds, which have no cmocka. */
#include <weft/weft.h>

static int descend(void *levels_left)
{
    int *left = levels_left;
    return --*left == 0 ? 0 : weft_invoke(weft_current(), descend, left);
}

int main(void)
{
    weft_executor *pool = weft_executors_fixed(1, nullptr);
    int left = 100'000;
    int outcome = weft_invoke(pool, descend, &left);
    weft_close(pool);
    return outcome != 0 || left != 0;
}
