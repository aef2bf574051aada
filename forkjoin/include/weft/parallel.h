/** @file
 * Parallel loops, reductions and sorting.
 *
 * Each call blocks until it is done, and its caller takes part as forkjoin.h describes. `ex` is as
 * for weft_scope_begin(): any executor that is not ordered, or NULL.
 */
#ifndef WEFT_PARALLEL_H
#define WEFT_PARALLEL_H

#include <stddef.h>

#include <weft/forkjoin.h>

#ifdef __cplusplus
extern "C" {
#endif
#pragma GCC visibility push(default)

/** Calls `fn` on pieces that together cover the range from `begin` up to, but not including,
 * `end`. No piece is empty or larger than `grain`; 0 lets Weft choose. After a failure no more
 * pieces are started.
 * @return 0, the first failure, an error of weft_scope_join(), or WEFT_INVALID if `end` is below
 * `begin`. */
int weft_parallel_for(weft_executor *ex, size_t begin, size_t end, size_t grain,
                      int (*fn)(size_t begin, size_t end, void *arg), void *arg);

/** How to reduce a range to one value. */
typedef struct {
    size_t size;          /**< The bytes in an accumulator. */
    const void *identity; /**< The value from which each accumulator starts. */
    /** Adds one piece of the range to `accumulator`. Returns 0, or an error to stop the call. */
    int (*fold)(size_t begin, size_t end, void *accumulator, void *arg);
    /** Merges into `left` the accumulator of the piece that directly follows it. */
    void (*combine)(void *left, const void *right, void *arg);
} weft_reducer;

/** Reduces a range into `*result`. An empty range gives the identity.
 *
 * Where the range is split depends only on the range and `grain`, not on the workers, so a
 * floating-point result is the same in every bit on every run.
 *
 * @return As weft_parallel_for(), or WEFT_NO_RESOURCES if an accumulator is too large for the
 * stack (over 256 bytes) and there is no memory. After an error `*result` is unchanged. */
int weft_parallel_reduce(weft_executor *ex, size_t begin, size_t end, size_t grain,
                         const weft_reducer *reducer, void *arg, void *result);

/** Sorts `count` elements of `size` bytes each, keeping equal ones in their order. `compare` is as
 * for qsort_r(), and is called from several threads at once, on the elements or on copies of them.
 * If it is inconsistent the order is unspecified, but no element is lost.
 *
 * The sort borrows at most about as much memory as the array takes, and for a long array half of
 * that or less.
 *
 * @return 0, WEFT_INVALID, WEFT_NO_RESOURCES or an error of weft_scope_begin(). After an error the
 * array is unchanged. */
int weft_parallel_sort(weft_executor *ex, void *base, size_t count, size_t size,
                       int (*compare)(const void *a, const void *b, void *arg), void *arg);

#pragma GCC visibility pop
#ifdef __cplusplus
}
#endif
#endif
