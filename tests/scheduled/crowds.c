/* Timers in a crowd, where far ones lie dormant. */
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

#include "timing.h"

/* ---- Random calls on virtual time, checked against a model. */

typedef struct model model;

typedef struct {
    model *model;
    weft_future *timer; /* NULL: not held */
    weft_ns deadline;
    uint64_t rank;
    bool pending, cancelled, unreleased;
} subject;

struct model {
    weft_executor *loop;
    uint64_t random, rank;
    subject subjects[CROWD], last_run;
    counts counts;
    int wrong_runs;
};

static int run_subject(void *a_subject)
{
    subject *self = a_subject, *last = &self->model->last_run;
    self->model->wrong_runs += !self->pending || self->deadline != weft_now(self->model->loop) ||
                               (self->deadline == last->deadline && self->rank < last->rank);
    self->pending = false;
    self->model->counts.queued--;
    self->model->counts.completed++;
    *last = *self;
    return 0;
}

static void release_subject(void *a_subject)
{
    ((subject *)a_subject)->unreleased = false;
}

/* Few enough values for ties to be common. */
static weft_ns plan(model *m, subject *it)
{
    weft_ns delay = (weft_ns)(draw(&m->random) % 40) * (draw(&m->random) % 64 ? 500 * MS : 10 * MS);
    delay += draw(&m->random) % 64 ? 10 * WEFT_SECOND : 0;
    it->deadline = weft_now(m->loop) + delay;
    it->rank = m->rank++;
    return delay;
}

static void set(model *m, subject *it)
{
    assert_false(it->unreleased);
    *it = (subject){.model = m, .pending = true, .unreleased = draw(&m->random) % 4 == 0};
    weft_task task = {run_subject, it, it->unreleased ? release_subject : nullptr, nullptr, 0};
    /* `keep_going` means nothing to a one-shot, but makes it a timer of another class. */
    weft_timing timing = {.delay = plan(m, it), .keep_going = draw(&m->random) % 4 == 0};
    assert_ok(weft_schedule_task(m->loop, &task, &timing, &it->timer));
    m->counts.queued++;
}

static void cancel(model *m, subject *it)
{
    assert_equal(weft_future_cancel(it->timer, false), it->pending);
    it->cancelled |= it->pending;
    m->counts.queued -= it->pending;
    m->counts.dropped += it->pending;
    it->pending = false;
}

static int pass_on(weft_future *source, void *)
{
    return weft_future_join(source);
}

static void look_at(model *m, subject *it)
{
    weft_future_state state = it->pending     ? WEFT_FUTURE_PENDING
                              : it->cancelled ? WEFT_FUTURE_CANCELLED
                                              : WEFT_FUTURE_SUCCEEDED;
    uint64_t way = draw(&m->random) % 3;
    weft_future *seen = way == 0   ? then(it->timer, (weft_stage){.fn = pass_on})
                        : way == 1 ? weft_future_retain(it->timer)
                                   : nullptr;
    if (way == 0)
        assert_equal(weft_future_poll(seen) == WEFT_FUTURE_PENDING, it->pending);
    else
        assert_equal(weft_future_poll(it->timer), state);
    weft_future_release(seen);
    if (!it->pending)
        assert_equal(weft_future_join(it->timer), it->cancelled ? WEFT_CANCELLED : 0);
}

static void use(model *m, subject *it)
{
    uint64_t choice = draw(&m->random) % 20;
    if (choice < 8)
        cancel(m, it);
    if (choice >= 2 && choice < 9) {
        weft_future_release(it->timer);
        it->timer = nullptr;
    } else if (choice == 9) {
        look_at(m, it);
    } else if (choice < 13 && it->pending) {
        assert_equal(weft_timer_remaining(it->timer), it->deadline - weft_now(m->loop));
    } else if (choice < 13) {
        assert_true(weft_timer_remaining(it->timer) <= 0);
    } else {
        assert_equal(weft_timer_reset(it->timer, plan(m, it)), it->pending);
    }
}

TEST(crowd_under_random_calls_fires_on_time_and_in_order_and_is_counted)
{
    for (uint64_t seed = 0; seed < 4; seed++) {
        model *m = calloc(1, sizeof *m);
        m->loop = virtual_loop();
        m->random = seed;
        for (int step = 1; step <= 20 * CROWD; step++) {
            subject *it = &m->subjects[draw(&m->random) % CROWD];
            if (it->timer)
                use(m, it);
            else if (!it->pending)
                set(m, it);
            if (step % 500 == 0) {
                weft_loop_advance(m->loop, (weft_ns)(draw(&m->random) % (2U << seed)) * 250 * MS);
                check_counts(m->loop, m->counts, __FILE__, __LINE__);
            }
        }
        weft_loop_advance(m->loop, WEFT_HOUR);
        assert_equal(m->counts.queued, 0);
        assert_equal(m->wrong_runs, 0);
        weft_close(m->loop);
        for (subject *it = m->subjects; it < m->subjects + CROWD; it++) {
            weft_future_release(it->timer);
            assert_false(it->unreleased);
        }
        free(m);
    }
}

/* Each call is the first to meet its timer, which is pending in one round and cancelled in one. */
TEST(every_call_on_a_future_sees_through_a_dormant_timer)
{
    static weft_future *timers[CROWD];
    for (int cancels = 0; cancels < 2; cancels++) {
        weft_executor *loop = virtual_loop();
        fill(loop, timers, CROWD, WEFT_HOUR);
        weft_future **dormant = timers + CROWD / 2, *all, *any, *taken;
        for (int i = 0; cancels && i < CROWD; i++)
            assert_true(weft_future_cancel(timers[i], false));
        weft_completions *set = weft_completions_new();
        assert_ok(weft_future_all(dormant, 2, &all));
        assert_ok(weft_future_any(dormant + 2, 2, &any));
        assert_ok(weft_completions_add(set, dormant[4]));
        assert_ok(weft_future_cancel_after(dormant[5], loop, WEFT_MINUTE));
        assert_equal(weft_future_wait(dormant[6], 0, nullptr), cancels ? 0 : WEFT_TIMEOUT);
        weft_loop_advance(loop, WEFT_HOUR);

        int outcome = cancels ? WEFT_CANCELLED : 0;
        assert_equal(finish(all), outcome);
        assert_equal(finish(any), outcome);
        assert_ok(weft_completions_take(set, 0, &taken));
        assert_equal(finish(taken), outcome);
        assert_equal(weft_future_join(dormant[5]), cancels ? WEFT_CANCELLED : WEFT_TIMEOUT);
        assert_counts(loop, .completed = cancels ? 0 : CROWD, .dropped = cancels ? CROWD : 1);
        weft_completions_free(set);
        weft_close(loop);
        for (int i = 0; i < CROWD; i++)
            weft_future_release(timers[i]);
    }
}

TEST(timer_keeps_its_arg_whether_it_is_dormant_cancelled_or_woken)
{
    static weft_future *timers[CROWD];
    weft_executor *loop = virtual_loop();
    for (int i = 0; i < CROWD; i++) {
        weft_task task = {
            .fn = idle_task, .arg = &timers[i], .name = i % 3 == 1 ? "named" : nullptr};
        weft_timing timing = {.delay = WEFT_HOUR, .period = i % 3 == 2 ? WEFT_HOUR : 0};
        assert_ok(weft_schedule_task(loop, &task, &timing, &timers[i]));
    }
    for (int i = 0; i < CROWD; i++) {
        assert_ptr_equal(weft_future_arg(timers[i]), &timers[i]);
        assert_true(i % 2 || weft_future_cancel(timers[i], false));
        assert_ptr_equal(weft_future_arg(timers[i]), &timers[i]);
        weft_future_release(weft_future_retain(timers[i]));
        assert_ptr_equal(weft_future_arg(timers[i]), &timers[i]);
    }
    weft_close(loop);
    for (int i = 0; i < CROWD; i++)
        assert_equal(finish(timers[i]), WEFT_CANCELLED);
}

TEST(cancelled_timer_is_overdue_only_from_its_latest_deadline_even_once_it_is_woken)
{
    static weft_future *timers[CROWD];
    weft_executor *loop = virtual_loop();
    for (int i = 0; i < CROWD; i++) {
        weft_timing timing = {.delay = WEFT_HOUR, .period = i % 2 ? WEFT_HOUR : 0};
        assert_ok(weft_schedule_task(loop, &(weft_task){.fn = idle_task}, &timing, &timers[i]));
    }
    for (int i = 0; i < CROWD; i++) {
        assert_true(weft_timer_reset(timers[i], 3 * WEFT_HOUR));
        assert_true(weft_future_cancel(timers[i], false));
        weft_future_release(weft_future_retain(timers[i]));
    }
    weft_loop_advance(loop, 2 * WEFT_HOUR);
    for (int i = 0; i < CROWD; i++)
        assert_equal(weft_timer_remaining(timers[i]), 0);
    weft_loop_advance(loop, 2 * WEFT_HOUR);
    for (int i = 0; i < CROWD; i++) {
        assert_equal(weft_timer_remaining(timers[i]), -WEFT_HOUR);
        weft_future_release(timers[i]);
    }
    weft_close(loop);
}

/* ---- Memory, limits and endings. */

TEST(cancelled_crowd_gives_its_memory_back_and_leaves_room_for_the_next)
{
    enum { COUNT = 20 * CROWD, STRIDE = 7919, SURVIVOR = 100 };
    static weft_future *timers[COUNT];
    weft_executor *loop = virtual_loop();
    size_t before = heap_in_use();
    fill(loop, timers, COUNT, WEFT_HOUR);
    size_t peak = heap_in_use();
    assert_true(peak - before <= (size_t)128 * COUNT);
    for (int round = 0; round < 3; round++) {
        for (size_t i = 0; i < COUNT; i++) {
            weft_future *timer = timers[i * STRIDE % COUNT];
            if (round == 2 || i * STRIDE % COUNT % SURVIVOR != 0) {
                assert_true(weft_future_cancel(timer, false));
                weft_future_release(timer);
            }
        }
        for (size_t i = 0; round < 2 && i < COUNT; i += SURVIVOR)
            fill(loop, timers + i + 1, SURVIVOR - 1, WEFT_HOUR);
        assert_true(heap_in_use() <= peak);
    }
    assert_true(heap_in_use() <= before + (peak - before) / 20);
    weft_close(loop);
}

TEST(bound_set_on_a_crowd_counts_it_exactly_and_finds_the_oldest)
{
    static weft_future *timers[CROWD];
    weft_executor *loop = virtual_loop();
    fill(loop, timers, CROWD, WEFT_HOUR);
    for (int i = 0; i < CROWD / 2; i++)
        assert_true(weft_future_cancel(timers[i], false));
    set_capacity(loop, CROWD / 2 + 1);
    assert_ok(weft_schedule(loop, idle_task, nullptr, WEFT_HOUR, nullptr));
    assert_equal(weft_schedule(loop, idle_task, nullptr, WEFT_HOUR, nullptr), WEFT_REJECTED);
    assert_ok(weft_set_rejection(loop, &(weft_rejection){.policy = WEFT_REJECT_DISCARD_OLDEST}));
    assert_ok(weft_schedule(loop, idle_task, nullptr, WEFT_HOUR, nullptr));
    weft_close(loop);
    for (int i = 0; i < CROWD; i++)
        assert_equal(finish(timers[i]), i == CROWD / 2 ? WEFT_REJECTED : WEFT_CANCELLED);
}

TEST(shutdown_ends_once_a_crowd_is_cancelled_and_shutdown_now_counts_it)
{
    static weft_future *timers[CROWD];
    for (int now = 0; now < 2; now++) {
        weft_executor *ex = scheduled_with(.core_size = 2);
        fill(ex, timers, CROWD, WEFT_HOUR);
        for (int i = 0; i < CROWD; i += 2)
            assert_true(weft_future_cancel(timers[i], false));
        if (now)
            assert_equal(weft_shutdown_now(ex, nullptr, nullptr), CROWD / 2);
        weft_shutdown(ex);
        for (int i = 1; i < CROWD; i += 2)
            assert_equal(weft_future_cancel(timers[i], false), !now);
        assert_ok(weft_await_termination(ex, WEFT_FOREVER));
        assert_counts(ex, .dropped = CROWD);
        weft_close(ex);
        for (int i = 0; i < CROWD; i++)
            weft_future_release(timers[i]);
    }
}

TEST(child_can_neither_cancel_nor_reset_an_inherited_crowd)
{
    static weft_future *timers[CROWD];
    weft_executor *loop = loop_with(.name = "parent");
    fill(loop, timers, CROWD, WEFT_HOUR);
    weft_future *timer = timers[CROWD - 1], *cancelled = timers[CROWD - 2];
    assert_true(weft_timer_reset(timer, WEFT_HOUR));
    assert_true(weft_future_cancel(cancelled, false));
    pid_t child = fork();
    if (child == 0)
        _exit(weft_timer_reset(timer, WEFT_HOUR) || weft_future_cancel(timer, false) ||
              weft_future_poll(timer) != WEFT_FUTURE_CANCELLED ||
              weft_future_retain(timer) != timer || weft_future_join(cancelled) != WEFT_FORKED ||
              weft_future_join(timer) != WEFT_FORKED);
    int status = -1;
    assert_equal(waitpid(child, &status, 0), child);
    assert_equal(status, 0);
    weft_close(loop);
    for (int i = 0; i < CROWD; i++)
        assert_equal(finish(timers[i]), WEFT_CANCELLED);
}

/* ---- On the real clock. */

/* Each page was due at a time of its own. The wake-up for the first had been asked for already. */
TEST(cancelled_crowd_that_is_still_held_does_not_wake_its_loop_for_each_page)
{
    enum { FAR_ONES = 100, BATCHES = 50, BATCH = 600 };
    static weft_future *timers[BATCHES * BATCH];
    weft_executor *loop = loop_with(.name = "real");
    for (int i = 0; i < FAR_ONES; i++)
        assert_ok(weft_schedule(loop, idle_task, nullptr, WEFT_HOUR, nullptr));
    for (size_t i = 0; i < BATCHES; i++)
        fill(loop, timers + i * BATCH, BATCH, (100 + 2 * (weft_ns)i) * MS);
    for (size_t i = 0; i < COUNT_OF(timers); i++)
        assert_true(weft_future_cancel(timers[i], false));

    int wakeups = 0;
    for (; is_readable(weft_loop_fd(loop), 200 * MS); wakeups++)
        assert_equal(weft_loop_run(loop), 0);
    assert_between(wakeups, 0, 3);
    assert_counts(loop, .queued = FAR_ONES, .dropped = BATCHES * BATCH);
    weft_close(loop);
    for (size_t i = 0; i < COUNT_OF(timers); i++)
        assert_equal(finish(timers[i]), WEFT_CANCELLED);
}

typedef struct {
    weft_executor *ex;
    latch runs;
} race;

/* Returns how many it cancelled. It spreads them over the time when they wake and fire. */
static int cancel_as_they_fall_due(void *a_race)
{
    race *it = a_race;
    weft_future *timers[CROWD];
    for (int i = 0; i < CROWD; i++) {
        if (weft_schedule(it->ex, count_task, &it->runs, 100 * MS + i * 1000, &timers[i]) != 0)
            return -2 * CROWD;
    }
    int cancelled = 0;
    weft_sleep(weft_timer_remaining(timers[0]) - 2 * MS);
    for (int i = 0; i < CROWD; i++) {
        cancelled += weft_future_cancel(timers[i * 7 % CROWD], false);
        weft_future_release(timers[i * 7 % CROWD]);
        if (i % 100 == 0)
            weft_sleep(50 * WEFT_MICROSECOND);
    }
    return cancelled;
}

TEST(crowd_cancelled_as_it_falls_due_accounts_for_every_timer)
{
    race it = {.ex = scheduled_with(.core_size = 2)};
    helper cancellers[2];
    for (int i = 0; i < 2; i++)
        helper_start(&cancellers[i], cancel_as_they_fall_due, &it);
    int cancelled = helper_join(&cancellers[0]) + helper_join(&cancellers[1]);
    terminate(it.ex);
    weft_stats stats = stats_of(it.ex);
    assert_between(latch_count(&it.runs), 2 * CROWD - cancelled, stats.completed_count);
    assert_equal(stats.completed_count + stats.dropped_count, 2 * CROWD);
    assert_true(stats.dropped_count <= (uint64_t)cancelled);
    weft_close(it.ex);
}
