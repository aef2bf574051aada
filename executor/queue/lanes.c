/* A B+ tree, so that a few priorities are one sorted array, and a million are a few cache misses.
 * Nodes are never merged: one is freed when it is empty, unless it is the root. */
#include "executor/queue/lanes.h"

#include "executor/os/memory.h"

enum { WIDTH = 30 }; /* a node's priorities fit two cache lines */

typedef struct weft__lane_node node;

typedef union {
    weft__link *lane; /* in a leaf */
    node *below;
} entry;

struct weft__lane_node {
    int count;
    /* In a leaf, each lane's own. Above, the least that may lie below each entry; but the first
     * entry takes all that is below the second's, so its number means nothing. */
    int priorities[WIDTH];
    entry entries[WIDTH];
};

/* The last entry that does not begin above the priority, or else the first. */
static int index_for(const node *in, int priority)
{
    int index = 0;
    for (int i = 1; i < in->count; i++)
        index += in->priorities[i] <= priority;
    return index;
}

/* Moves a node's entries, from `start` on, to `at` in the same node or another. Afterwards they are
 * the last in `to`. */
static void move_entries(node *to, int at, node *from, int start)
{
    size_t count = (size_t)(from->count - start);
    memmove(&to->priorities[at], &from->priorities[start], count * sizeof(int));
    memmove(&to->entries[at], &from->entries[start], count * sizeof(entry));
    from->count = start;
    to->count = at + (int)count;
}

static void insert(node *in, int index, int priority, entry added)
{
    move_entries(in, index + 1, in, index);
    in->priorities[index] = priority;
    in->entries[index] = added;
}

static node *new_node(void)
{
    node *fresh = weft__allocate(sizeof *fresh);
    if (fresh)
        fresh->count = 0;
    return fresh;
}

bool weft__lanes_init(weft__lanes *lanes)
{
    *lanes = (weft__lanes){.root = new_node()};
    return lanes->root != nullptr;
}

void weft__lanes_destroy(weft__lanes *lanes)
{
    weft__free(lanes->root);
}

/* ---- Opening. A split gives false, and changes nothing, if there is no memory. */

static bool split_below(node *parent, int index)
{
    node *upper = new_node();
    if (!upper)
        return false;
    move_entries(upper, 0, parent->entries[index].below, WIDTH / 2);
    insert(parent, index + 1, upper->priorities[0], (entry){.below = upper});
    return true;
}

static bool split_root(weft__lanes *lanes)
{
    node *top = new_node();
    if (!top)
        return false;
    insert(top, 0, 0, (entry){.below = lanes->root});
    if (!split_below(top, 0)) {
        weft__free(top);
        return false;
    }
    *lanes = (weft__lanes){top, lanes->height + 1};
    return true;
}

/* Each full node on the way down is split, so there is always room above for the next split. */
weft__link **weft__lane_for(weft__lanes *lanes, int priority)
{
    if (lanes->root->count == WIDTH && !split_root(lanes))
        return nullptr;
    node *at = lanes->root;
    int index = index_for(at, priority);
    for (int height = lanes->height; height > 0; index = index_for(at, priority)) {
        if (at->entries[index].below->count < WIDTH) {
            at = at->entries[index].below;
            height--;
        } else if (!split_below(at, index)) {
            return nullptr;
        }
    }
    index += at->count > 0 && at->priorities[index] < priority;
    if (index == at->count || at->priorities[index] != priority)
        insert(at, index, priority, (entry){.lane = nullptr});
    return &at->entries[index].lane;
}

/* ---- Using and closing. */

weft__link *weft__first_at(const weft__lanes *lanes, weft__extreme extreme)
{
    entry at = {.below = lanes->root};
    for (int height = lanes->height; height >= 0; height--)
        at = at.below->entries[extreme == WEFT__HIGHEST ? at.below->count - 1 : 0];
    return at.lane;
}

static void leave(node *at, int height, int priority, weft__link *link)
{
    int index = index_for(at, priority);
    entry *way = &at->entries[index];
    if (height > 0) {
        leave(way->below, height - 1, priority, link);
        if (way->below->count > 0)
            return;
        weft__free(way->below);
    } else {
        if (link)
            weft__list_remove(&way->lane, link);
        if (way->lane)
            return;
    }
    move_entries(at, index, at, index + 1);
}

void weft__leave_lane(weft__lanes *lanes, int priority, weft__link *link)
{
    leave(lanes->root, lanes->height, priority, link);
    while (lanes->height > 0 && lanes->root->count == 1) {
        node *top = lanes->root;
        *lanes = (weft__lanes){top->entries[0].below, lanes->height - 1};
        weft__free(top);
    }
}
