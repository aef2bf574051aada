#include "executor/context.h"

#include <weft/executor.h>

WEFT__THREAD_LOCAL weft__context weft__self;

WEFT__AFTER_FORK(forget_context)
{
    weft__self = (weft__context){};
}

weft__runner *weft__runner_in(const weft_executor *ex)
{
    weft__runner *runner = weft__self.runner;
    while (runner && runner->executor != ex)
        runner = runner->outer;
    return runner;
}

weft__runner *weft__server_in(const weft_executor *ex)
{
    weft__runner *worker = weft__self.worker; /* first, since the way out to it can be long */
    if (worker && worker->executor == ex && worker->serves)
        return worker;
    weft__runner *runner = weft__self.runner;
    while (runner && !(runner->executor == ex && runner->serves))
        runner = runner->outer;
    return runner;
}

weft_executor *weft_current(void)
{
    return weft__self.frame ? weft__self.frame->executor : nullptr;
}
