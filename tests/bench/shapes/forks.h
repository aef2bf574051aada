/* What a fork-join runtime supplies to the shapes in forks.c, loops.c and sorts.c. */
#ifndef WEFT_BENCH_FORKS_H
#define WEFT_BENCH_FORKS_H

#include "tests/bench/shapes/harness.h"

#ifdef __cplusplus
extern "C" {
#endif

typedef int (*range_fn)(size_t begin, size_t end, void *arg);
typedef double (*sum_fn)(const float *values, size_t begin, size_t end);
typedef int (*compare_fn)(const void *a, const void *b, void *arg);

typedef struct {
    char bytes[100]; /* starting with the key */
} wide_element;

void forks_open(void); /* with that many `workers` */
void forks_close(void);

/* ---- forks.c. All but the first are called inside the pool. */
void fork_enter(work_fn fn, void *arg);
void fork_join(work_fn a, void *a_arg, work_fn b, void *b_arg);
bool fork_spawn(work_fn fn);               /* for another worker; false if there is none */
void fork_scope(work_fn fn, size_t count); /* forks that many children, and waits */
/* Here the join is all the work, so each runtime has these in its own language and idiom. */
long fork_fib(int n);
long fork_queens(int size);

/* ---- loops.c and sorts.c. These are called from outside the pool. */
void parallel_for(size_t count, range_fn fn, void *arg);
double parallel_sum(const float *values, size_t count, sum_fn fn);
void parallel_sort(void *base, size_t count, size_t size, compare_fn compare); /* long or wide */

/* The squares of the next row that queens already placed attack, and those still to be tried. */
typedef struct {
    uint32_t all, columns, left, right, candidates;
} board;

static inline board board_empty(int size)
{
    uint32_t all = (UINT32_C(1) << size) - 1;
    board empty = {all, 0, 0, 0, all};
    return empty;
}

/* Puts a queen on the first candidate. */
static inline board board_place(board from)
{
    uint32_t square = from.candidates & -from.candidates;
    board next = {from.all, from.columns | square, (from.left | square) << 1,
                  (from.right | square) >> 1, 0};
    next.candidates = next.all & ~(next.columns | next.left | next.right);
    return next;
}

static inline board board_skip(board from)
{
    from.candidates &= from.candidates - 1;
    return from;
}

#ifdef __cplusplus
}
#endif
#endif
