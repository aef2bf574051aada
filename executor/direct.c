/* The direct executor: a work source that holds nothing, because it runs what it is offered. */
#include "executor/source.h"

static int offer(weft_executor *ex, const weft__job *job)
{
    weft__runner runner;
    weft__enter(&runner, ex, true); /* first, so that it cannot terminate once it has said yes */
    bool admitted = weft__admits(ex, job);
    if (admitted) {
        if (!weft__is_chore(job))
            weft__fetch_add(&ex->accepted, 1, relaxed);
        weft__run(&runner, job);
    }
    weft__leave(&runner);
    return admitted ? 0 : WEFT_SHUTDOWN;
}

static weft_ns due(weft_executor *)
{
    return WEFT_FOREVER;
}

static void read_counts(weft_executor *, weft__reading *) {}

static const weft__kind direct_kind = {
    .name = "direct",
    .offer = offer,
    .due = due,
    .read = read_counts,
    .runs_at_once = true,
};

weft_executor *weft_direct_new(void)
{
    weft_executor *ex = weft__allocate_zeroed(1, sizeof *ex);
    if (ex)
        weft__executor_init_plain(ex, &direct_kind, 0);
    else
        weft__refuse_memory("an executor");
    return ex;
}
