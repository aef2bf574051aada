/** @file
 * Ready-made executors, and executors described in text.
 *
 * Each call returns an executor for you to weft_close(), or NULL with WEFT_INVALID or
 * WEFT_NO_RESOURCES. Workers are started as tasks arrive. `threads` is copied and may be NULL.
 * A size has to be from 1 to 32767.
 */
#ifndef WEFT_FACTORIES_H
#define WEFT_FACTORIES_H

#include <weft/executor.h>
#include <weft/policy.h>

#ifdef __cplusplus
extern "C" {
#endif
#pragma GCC visibility push(default)

/** Makes a pool of `size` workers behind an unbounded first-in, first-out queue. */
weft_executor *weft_executors_fixed(int size, const weft_thread_factory *threads);

/** Makes an ordered executor: one worker, which runs tasks in the order of their submission.
 * It cannot be resized. */
weft_executor *weft_executors_single(const weft_thread_factory *threads);

/** Makes a pool without a queue. Each task goes to an idle worker or else to a new one, up to
 * 32767 of them, and a worker exits after 60 s without work. */
weft_executor *weft_executors_cached(const weft_thread_factory *threads);

/** Makes a scheduled executor with `size` workers. With one, it is ordered. */
weft_executor *weft_executors_scheduled(int size, const weft_thread_factory *threads);

/** Makes a fork-join pool whose workers take their own submissions oldest first, which suits tasks
 * that are never joined. */
weft_executor *weft_executors_work_stealing(int parallelism, const weft_thread_factory *threads);

/** Makes an executor from text such as "fixed name=io threads=2*cpus queue=1024 reject=block".
 *
 * A spec is a kind (`fixed`, `single`, `cached`, `pool`, `scheduled` or `work-stealing`) and then
 * `key=value` pairs, with white space, commas or semicolons between them. In kinds, keys and
 * keywords, letter case does not matter and `_` is the same as `-`.
 *
 * | key                      | value                                                          |
 * |--------------------------|----------------------------------------------------------------|
 * | `name`, `thread-name`    | text                                                           |
 * | `threads`, `core`, `max` | `N`, `cpus`, `N*cpus` or `cpus+N`, for any number N            |
 * | `queue`                  | a capacity, `unbounded`, `synchronous` or `priority`           |
 * | `keep-alive`             | a duration: `500ms`, `30s`, `5m`, `1h`                         |
 * | `reject`                 | `abort`, `caller-runs`, `discard`, `discard-oldest` or `block` |
 * | `stack`                  | a size: `512k`, `8M`                                           |
 * | `measure`                | `true` or `false`                                              |
 *
 * A key that is unknown or repeated is WEFT_INVALID, with a message that names it. So is one that
 * does not fit the kind, such as `threads` on `single` or `queue=priority` on `scheduled`.
 *
 * @param spec At most 4096 bytes.
 * @param threads The thread factory, in which `thread-name` and `stack` override. May be NULL.
 * @param hooks May be NULL.
 * @return The executor, or NULL. */
weft_executor *weft_executors_from_spec(const char *spec, const weft_thread_factory *threads,
                                        const weft_hooks *hooks);

#pragma GCC visibility pop
#ifdef __cplusplus
}
#endif
#endif
