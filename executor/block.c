/* Blocking until a condition holds, a deadline passes or the task is interrupted. */
#include "executor/interrupt.h"
#include "executor/source.h"

enum { UNDECIDED = 1 };

static int verdict(const weft__condition *condition)
{
    if (condition->ready(condition->context))
        return 0;
    if (condition->interruptible && weft_interrupted())
        return WEFT_INTERRUPTED;
    return weft__has_passed(condition->deadline) ? WEFT_TIMEOUT : UNDECIDED;
}

static void tell_crew(const weft__condition *condition, bool blocked)
{
    weft__worker *worker = weft__this_worker();
    const weft_executor *own = worker ? &worker->crew->executor : nullptr;
    if (own && own == condition->runs_in && own->kind->worker_blocks)
        own->kind->worker_blocks(worker, blocked);
}

static int sleep_on(const weft__condition *condition)
{
    weft__bell bell = 0;
    weft__watch_set set = {.model.bell = &bell};
    weft__watch_also(&set, condition->key);
    weft__watch_also(&set, condition->second_key);
    if (condition->interruptible && weft__self.frame)
        weft__watch_interrupts(&set, weft__self.frame);

    int result;
    for (;;) {
        uint32_t seen = weft__load(&bell, seq_cst);
        result = verdict(condition);
        if (result != UNDECIDED)
            break;
        weft__bell_await(&bell, seen, condition->deadline);
    }
    weft__watch_no_more(&set);
    return result;
}

int weft__await(const weft__condition *condition)
{
    int result = verdict(condition);
    if (result != UNDECIDED)
        return result;
    if (!condition->patient &&
        weft__spin(&weft__self.spinner, condition->ready, condition->context, condition->deadline))
        return 0;

    tell_crew(condition, true);
    result = sleep_on(condition);
    tell_crew(condition, false);
    return result;
}

static bool never(void *)
{
    return false;
}

int weft_sleep(weft_ns duration)
{
    int result = weft__await(&(weft__condition){.ready = never,
                                                .deadline = weft__deadline(duration),
                                                .interruptible = true,
                                                .patient = true});
    return result == WEFT_INTERRUPTED ? weft__refuse(result) : 0;
}
