/** @file
 * All of Weft, apart from the libevent bridge: event.h adds that.
 */

/** @mainpage
 * Weft runs tasks on thread pools, timers and work-stealing pools. Start with factories.h to make
 * an executor, executor.h to give it tasks and future.h to wait for them.
 *
 * Four rules hold everywhere:
 * 1. A call returns 0 or an error, and a constructor returns NULL. weft_last_error() explains.
 * 2. A call that refuses a task or a stage has taken nothing: it will not run, and its `arg` is
 *    still yours.
 * 3. An accepted task runs or is dropped. Either way its future settles and its `release` is
 *    called exactly once.
 * 4. A future does not settle until its function has returned or is certain never to start.
 *
 * **Threads.** Any thread may make any call, unless its comment says otherwise. Apart from a custom
 * queue, no callback runs under a lock of Weft's. A task sees what was written before it was
 * submitted, and whoever sees its future settled sees what the task wrote.
 *
 * **Configs.** A zero field selects the default, and a NULL config all of them. Weft copies what it
 * keeps, strings too, with the one exception of weft_task::name.
 *
 * **fork().** In the child, inherited handles give WEFT_FORKED, new executors work, and the common
 * pool is made afresh. A child forked from inside a task has to exec or call _exit().
 */
#ifndef WEFT_H
#define WEFT_H

#include <weft/compose.h>
#include <weft/error.h>
#include <weft/executor.h>
#include <weft/factories.h>
#include <weft/forkjoin.h>
#include <weft/future.h>
#include <weft/loop.h>
#include <weft/monitor.h>
#include <weft/parallel.h>
#include <weft/policy.h>
#include <weft/pool.h>
#include <weft/scheduled.h>
#include <weft/task.h>
#include <weft/time.h>

#endif
