/* A streak is a row of items that a merge takes from one span. The end of a long one is found by a
 * search, in far fewer comparisons than it has items. Input that is nearly sorted, or has few
 * values, gives merges that are mostly long streaks, with short mixed passages between them. */
#include "forkjoin/sort/streaks.h"

enum {
    LONG_STREAK = 16,  /* items that are faster found and copied than merged */
    GROWTH = 4,        /* of a search's stride, and of a mixed passage that goes on */
    LONG_MERGE = 8192, /* items beside which looking for streaks in vain costs next to nothing */
};

/* Cuts so many items off the start of each span. */
static weft__merge cut(size_t size, weft__merge *rest, size_t from_left, size_t from_right)
{
    weft__merge first = {{rest->left.items, from_left}, {rest->right.items, from_right}, rest->out};
    rest->left = (weft__span){rest->left.items + from_left * size, rest->left.count - from_left};
    rest->right =
        (weft__span){rest->right.items + from_right * size, rest->right.count - from_right};
    rest->out += (from_left + from_right) * size;
    return first;
}

/* Whether that item of the right span goes before that one of the left. */
static bool right_goes_first(const weft__order *order, const weft__merge *merge, size_t left,
                             size_t right)
{
    return weft__is_after(order, merge->left.items + left * order->size,
                          merge->right.items + right * order->size);
}

weft__merge weft__cut_merge(const weft__order *order, weft__merge *rest, size_t count)
{
    size_t low = count > rest->right.count ? count - rest->right.count : 0;
    size_t high = count < rest->left.count ? count : rest->left.count;
    while (low < high) {
        size_t middle = low + (high - low) / 2;
        if (right_goes_first(order, rest, middle, count - middle - 1))
            high = middle;
        else
            low = middle + 1;
    }
    return cut(order->size, rest, low, count - low);
}

/* Whether that item of one span goes before the whole of the other. */
static bool leads(const weft__order *order, const weft__merge *merge, bool on_left, size_t index)
{
    return on_left ? !right_goes_first(order, merge, index, 0)
                   : right_goes_first(order, merge, 0, index);
}

/* Copies the items with which that span leads, and returns how many they are. */
static inline size_t copy_streak(const weft__order *order, weft__merge *rest, bool on_left)
{
    if (rest->left.count == 0 || rest->right.count == 0)
        return 0;
    weft__span span = on_left ? rest->left : rest->right;
    size_t low = 0, high = 1;
    for (; high <= span.count && leads(order, rest, on_left, high - 1); high *= GROWTH)
        low = high;
    for (high = high <= span.count ? high - 1 : span.count; low < high;) {
        size_t middle = low + (high - low) / 2;
        if (leads(order, rest, on_left, middle))
            low = middle + 1;
        else
            high = middle;
    }
    char *out = cut(order->size, rest, on_left ? low : 0, on_left ? 0 : low).out;
    memmove(out, span.items, low * order->size);
    return low;
}

size_t weft__copy_streaks(const weft__order *order, weft__merge *rest)
{
    size_t total = 0, pair;
    do {
        pair = copy_streak(order, rest, true);
        pair += copy_streak(order, rest, false);
        total += pair;
    } while (pair >= LONG_STREAK);
    return total;
}

/* Whether one span is much the shorter, or most of one goes before most of the other. */
static bool promises_streaks(const weft__order *order, const weft__merge *merge)
{
    size_t left = merge->left.count, right = merge->right.count;
    return left <= right / LONG_STREAK || right <= left / LONG_STREAK ||
           !right_goes_first(order, merge, left - 1 - left / 4, right / 4) ||
           right_goes_first(order, merge, left / 4, right - 1 - right / 4);
}

void weft__merge_spans(const weft__order *order, weft__merge whole)
{
    if (weft__merge_length(&whole) >= LONG_MERGE || promises_streaks(order, &whole)) {
        for (size_t passage = LONG_STREAK;; passage *= GROWTH) {
            if (weft__copy_streaks(order, &whole) > passage)
                passage = LONG_STREAK;
            if (weft__merge_length(&whole) <= passage || !whole.left.count || !whole.right.count)
                break;
            weft__merge_items(order, weft__cut_merge(order, &whole, passage));
        }
    }
    weft__merge_items(order, whole);
}
