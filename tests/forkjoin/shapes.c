#include "shapes.h"

weft_executor *new_forkjoin(weft_forkjoin_config config)
{
    weft_executor *ex = weft_forkjoin_new(&config);
    if (!ex)
        fail_msg("%s", weft_last_error());
    return ex;
}

int fib_task(void *a_call)
{
    fib_call *call = a_call;
    if (call->n < 2) {
        call->value = call->n;
        return 0;
    }
    fib_call a = {call->n - 1, 0}, b = {call->n - 2, 0};
    int outcome = weft_join(fib_task, &a, fib_task, &b);
    call->value = a.value + b.value;
    return outcome;
}

long fib_by_joins(int n)
{
    fib_call call = {n, 0};
    return fib_task(&call) == 0 ? call.value : -1;
}

long fib_by_loop(int n)
{
    long value = 0, next = 1;
    for (int i = 0; i < n; i++) {
        next += value;
        value = next - value;
    }
    return value;
}

int meet_task(void *a_meeting)
{
    meeting *self = a_meeting;
    latch_signal(&self->arrived);
    return latch_await(&self->arrived, self->size) ? 0 : WEFT_TIMEOUT;
}

int meet_range(size_t begin, size_t end, void *a_meeting)
{
    return end == begin + 1 ? meet_task(a_meeting) : TASK_ERROR;
}

int loop_to_meet(void *a_meeting)
{
    return weft_parallel_for(nullptr, 0, (size_t)((meeting *)a_meeting)->size, 1, meet_range,
                             a_meeting);
}

int submit_and_spin(void *)
{
    latch ran = {};
    int error = weft_execute(weft_current(), count_task, &ran);
    return error || latch_await(&ran, 1) ? error : WEFT_TIMEOUT;
}

int count_range(size_t begin, size_t end, void *an_atomic_size)
{
    atomic_fetch_add((atomic_size_t *)an_atomic_size, end - begin);
    return 0;
}

uint64_t next_random(uint64_t *state)
{
    *state = *state * UINT64_C(6364136223846793005) + UINT64_C(1442695040888963407);
    return *state >> 33;
}
