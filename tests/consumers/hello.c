/* Uses each of the three engines, and succeeds if they all did their work. */
#include <stdio.h>

#include <weft/weft.h>

static int set_flag(void *flag)
{
    *(bool *)flag = true;
    return 0;
}

int main(void)
{
    bool ran[4] = {false};
    weft_executor *pool = weft_executors_fixed(2, NULL);
    weft_executor *timers = weft_executors_scheduled(1, NULL);
    weft_future *timer = NULL;
    if (!pool || !timers || weft_invoke(pool, set_flag, &ran[0]) ||
        weft_schedule(timers, set_flag, &ran[1], WEFT_MILLISECOND, &timer) ||
        weft_future_join(timer) || weft_join(set_flag, &ran[2], set_flag, &ran[3])) {
        fprintf(stderr, "%s\n", weft_last_error());
        return 1;
    }
    weft_future_release(timer);
    weft_close(timers);
    weft_close(pool);
    return !(ran[0] && ran[1] && ran[2] && ran[3]);
}
