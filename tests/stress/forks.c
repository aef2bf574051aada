/* Actions that fork and join, from outside a venue and from one of its tasks. */
#include "stress/soak.h"

typedef struct {
    const venue *at;
    weft_executor *ex; /* the venue's, or NULL */
    weft_scope scope;
    ticket *tickets;
    size_t count, grain;
    bool cancels;
} job;

static job new_job(actor *self, venue *at, size_t count, ending how)
{
    job it = {.at = at,
              .ex = one_in(self, 8) ? nullptr : at->ex,
              .tickets = new_tickets(&self->book, count),
              .count = count,
              .grain = roll_size(self, 64),
              .cancels = one_in(self, 8)};
    for (size_t i = 0; i < count; i++)
        it.tickets[i].ending = how;
    return it;
}

static bool is_granted(const job *it, int status)
{
    require(status == 0 || (status == WEFT_SHUTDOWN && !it->at->standing));
    return status == 0;
}

typedef struct {
    void (*work)(job *it);
    job *job;
} errand;

static int run_errand(void *a_ticket)
{
    const ticket *self = a_ticket;
    const errand *it = self->data;
    it->work(it->job);
    return run_ticket(a_ticket);
}

static void do_somewhere(actor *self, venue *at, void (*work)(job *it), job *it)
{
    if (one_in(self, 2)) {
        work(it);
        return;
    }
    errand task = {work, it};
    weft_future *future = submit_ticket(self, at, run_errand, &task);
    if (future)
        finish_ticket(self, future);
}

/* ---- Scopes. The children form a binary tree. */

static int run_child(void *a_ticket);

static void fork_child(job *it, size_t index)
{
    if (index >= it->count)
        return;
    it->tickets[index].fate = MAY_RUN;
    it->tickets[index].data = it;
    weft_task task = task_for(&it->tickets[index], run_child);
    weft_scope_fork_task(&it->scope, &task);
}

static int run_child(void *a_ticket)
{
    ticket *self = a_ticket;
    job *it = self->data;
    size_t index = (size_t)(self - it->tickets);
    if (it->cancels && index == it->count / 2)
        weft_scope_cancel(&it->scope);
    fork_child(it, 2 * index + 1);
    fork_child(it, 2 * index + 2);
    return run_ticket(self);
}

static int block_briefly(void *)
{
    weft_blocking_begin();
    weft_blocking_end();
    return 0;
}

static void fill_scope(job *it)
{
    weft_scope_begin(&it->scope, it->ex);
    fork_child(it, 0);
    weft_scope_fork(&it->scope, block_briefly, nullptr);
    bool was_cancelled = weft_scope_cancelled(&it->scope);
    int outcome = weft_scope_join(&it->scope);
    bool whole = !(it->cancels && outcome == WEFT_CANCELLED) && is_granted(it, outcome);
    require(!whole || !(was_cancelled || it->cancels));
    for (size_t i = 0; i < it->count; i++) {
        require(peek(&it->tickets[i].ends) == (it->tickets[i].fate != REFUSED));
        require(!whole || peek(&it->tickets[i].runs) == 1);
    }
}

void fork_scope(actor *self, venue *at)
{
    job it = new_job(self, at, roll_size(self, 512) + 1, BY_RELEASE);
    do_somewhere(self, at, fill_scope, &it);
}

/* ---- Joins, loops and reductions. A ticket is a leaf. */

static int run_leaf(ticket *leaf)
{
    leaf->fate = MUST_RUN;
    return run_ticket(leaf);
}

typedef struct {
    ticket *first;
    size_t count;
} span;

static int join_span(void *a_span)
{
    const span *whole = a_span;
    if (whole->count <= 1)
        return whole->count ? run_leaf(whole->first) : 0;
    size_t half = whole->count / 2;
    span left = {whole->first, half}, right = {whole->first + half, whole->count - half};
    if (half % 3 == 0 && !weft_should_fork())
        return join_span(&left) | join_span(&right);
    return weft_join(join_span, &left, join_span, &right);
}

static int run_range(size_t begin, size_t end, void *tickets)
{
    return join_span(&(span){(ticket *)tickets + begin, end - begin});
}

static int fold_range(size_t begin, size_t end, void *a_span, void *tickets)
{
    span *covered = a_span;
    require(covered->count == 0);
    *covered = (span){(ticket *)tickets + begin, end - begin};
    for (size_t i = 0; i < covered->count; i++)
        run_leaf(&covered->first[i]);
    return 0;
}

static void combine_spans(void *left_span, const void *right_span, void *)
{
    span *left = left_span;
    const span *right = right_span;
    require(left->first + left->count == right->first);
    left->count += right->count;
}

static void loop_over(job *it)
{
    span covered = {};
    weft_reducer reducer = {sizeof covered, &(span){}, fold_range, combine_spans};
    int status = it->count % 2
                     ? weft_parallel_for(it->ex, 0, it->count, it->grain, run_range, it->tickets)
                     : weft_parallel_reduce(it->ex, 0, it->count, it->grain, &reducer, it->tickets,
                                            &covered);
    if (!is_granted(it, status))
        return;
    require(it->count % 2 || covered.count == it->count);
    for (size_t i = 0; i < it->count; i++)
        require(peek(&it->tickets[i].runs) == 1);
}

void run_loops(actor *self, venue *at)
{
    job it = new_job(self, at, roll_size(self, MOST_TICKETS / 4), BY_RETURN);
    do_somewhere(self, at, loop_over, &it);
}

/* ---- Sorting. An item's key is above its first position, so a stable sort leaves them rising. */

static int compare_keys(const void *a, const void *b, void *)
{
    return (*(const int *)a >> 16) - (*(const int *)b >> 16);
}

void sort(actor *self, venue *at)
{
    int items[1 << 15];
    size_t count = roll_size(self, COUNT_OF(items));
    for (size_t i = 0; i < count; i++)
        items[i] = (int)(roll(self, 1000) << 16 | i);
    int status = weft_parallel_sort(at->ex, items, count, sizeof *items, compare_keys, nullptr);
    if (is_granted(&(job){.at = at}, status))
        for (size_t i = 1; i < count; i++)
            require(items[i - 1] < items[i]);
}
