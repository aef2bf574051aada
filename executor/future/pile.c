#include "executor/future/pile.h"

enum { LEAST_ROOM = 16 };

bool weft__pile_reserve(weft__pile *pile, size_t more)
{
    size_t needed = pile->count + more;
    if (needed <= pile->room)
        return true;
    size_t room = needed <= LEAST_ROOM ? LEAST_ROOM : 2 * needed;
    weft_future **futures = weft__reallocate(pile->futures, room * sizeof(weft_future *));
    if (futures) {
        pile->futures = futures;
        pile->room = room;
    }
    return futures != nullptr;
}

bool weft__pile_push(weft__pile *pile, weft_future *future)
{
    bool fits = weft__pile_reserve(pile, 1);
    if (fits)
        pile->futures[pile->count++] = future;
    else
        weft__future_let_go(future, WEFT__PIN);
    return fits;
}
