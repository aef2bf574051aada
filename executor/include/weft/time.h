/** @file
 * Durations and the clock.
 */
#ifndef WEFT_TIME_H
#define WEFT_TIME_H

#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif
#pragma GCC visibility push(default)

/** A duration or a reading of the monotonic clock, in nanoseconds.
 * A deadline too far away to represent saturates. As a timeout, zero or less means "poll". */
typedef int64_t weft_ns;

#define WEFT_MICROSECOND INT64_C(1000)             /**< One microsecond. */
#define WEFT_MILLISECOND (1000 * WEFT_MICROSECOND) /**< One millisecond. */
#define WEFT_SECOND (1000 * WEFT_MILLISECOND)      /**< One second. */
#define WEFT_MINUTE (60 * WEFT_SECOND)             /**< One minute. */
#define WEFT_HOUR (60 * WEFT_MINUTE)               /**< One hour. */
#define WEFT_DAY (24 * WEFT_HOUR)                  /**< Twenty-four hours. */
#define WEFT_FOREVER INT64_MAX                     /**< No time limit. */

/** Asks for a duration of zero in a config field, where 0 itself would select the default. */
#define WEFT_NO_WAIT INT64_C(-1)

/** Something that runs tasks. Pools, schedulers and loops all have this one type. */
typedef struct weft_executor weft_executor;

/** Reads the clock of `ex`, which is virtual on a loop made so. NULL reads the real clock. */
weft_ns weft_now(const weft_executor *ex);

#pragma GCC visibility pop
#ifdef __cplusplus
}
#endif
#endif
