/* Counts the ways to place N queens on an N by N board, with weft_join at every choice.
 *
 *     queens [N]
 *
 * There is no pool to set up and no cut-off to tune: main's joins use the common pool. */
#include <weft/weft.h>

#include <inttypes.h>
#include <stdlib.h>

enum { DEFAULT_SIZE = 13, MAX_SIZE = 20 };

/* One bit for each square of the row that is being filled. */
typedef struct {
    uint32_t all;
    uint32_t columns, left, right; /* attacked from straight above, and along each diagonal */
    uint32_t untried;
    uint64_t solutions; /* the result */
} search;

static search with_queen_on(const search *from, uint32_t square)
{
    search next = {
        .all = from->all,
        .columns = from->columns | square,
        .left = (from->left | square) << 1,
        .right = (from->right | square) >> 1,
    };
    next.untried = next.all & ~(next.columns | next.left | next.right);
    return next;
}

/* The first untried square either gets a queen or does not, and the two cases run in parallel. */
static int solve(void *arg)
{
    search *board = arg;
    if (board->untried == 0) {
        board->solutions = board->columns == board->all;
        return 0;
    }
    uint32_t square = board->untried & -board->untried;
    search with = with_queen_on(board, square);
    search without = *board;
    without.untried ^= square;
    weft_join(solve, &with, solve, &without);
    board->solutions = with.solutions + without.solutions;
    return 0;
}

int main(int argc, char **argv)
{
    char *rest = nullptr;
    long size = argc > 1 ? strtol(argv[1], &rest, 10) : DEFAULT_SIZE;
    if (argc > 2 || (rest && *rest) || size < 1 || size > MAX_SIZE) {
        fprintf(stderr, "usage: queens [N], where N is from 1 to %d\n", MAX_SIZE);
        return 2;
    }

    uint32_t all = (UINT32_C(1) << size) - 1;
    search board = {.all = all, .untried = all};
    weft_ns start = weft_now(nullptr);
    solve(&board);
    double milliseconds = (double)(weft_now(nullptr) - start) / WEFT_MILLISECOND;
    printf("%ld queens: %" PRIu64 " solutions in %.1f ms\n", size, board.solutions, milliseconds);
    return 0;
}
