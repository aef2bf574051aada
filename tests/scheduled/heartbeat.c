/* The logic of examples/heartbeat, on virtual time. */
#include "examples/heartbeat/heartbeat.h"

#include "support/support.h"

typedef struct {
    heartbeat pulse;
    bool down;
    int pings, connects;
    weft_ns connected_at[8];
    hook_log log;
} scene;

static int ping_peer(void *arg)
{
    scene *s = arg;
    s->pings++;
    return s->down ? OTHER_ERROR : 0;
}

static int connect_peer(void *arg)
{
    scene *s = arg;
    s->connected_at[s->connects++] = weft_now(s->pulse.scheduler);
    return s->down ? TASK_ERROR : 0;
}

static weft_executor *begin(scene *s)
{
    weft_loop_config config = {.virtual_time = true, .hooks = hooks_of(&s->log)};
    s->pulse = (heartbeat){
        .scheduler = weft_loop_new(&config),
        .ping = ping_peer,
        .connect = connect_peer,
        .peer = s,
        .interval = 10 * WEFT_SECOND,
        .first_backoff = WEFT_SECOND,
        .longest_backoff = 6 * WEFT_SECOND,
        .most_attempts = 5,
    };
    assert_ok(heartbeat_start(&s->pulse));
    return s->pulse.scheduler;
}

static void end(scene *s)
{
    weft_close(s->pulse.scheduler);
    heartbeat_destroy(&s->pulse);
}

TEST(healthy_peer_is_pinged_on_time_for_a_day)
{
    scene s = {};
    weft_loop_advance(begin(&s), WEFT_DAY);
    assert_equal(s.pings, 8641);
    assert_equal(s.connects, 0);
    end(&s);
}

TEST(retries_back_off_up_to_the_cap_and_then_give_up)
{
    scene s = {.down = true};
    weft_executor *loop = begin(&s);
    weft_ns start = weft_now(loop);
    weft_loop_advance(loop, WEFT_HOUR);

    const int seconds[] = {1, 3, 7, 13, 19};
    assert_equal(s.connects, COUNT_OF(seconds));
    for (int i = 0; i < s.connects; i++)
        assert_equal(s.connected_at[i] - start, seconds[i] * WEFT_SECOND);
    assert_equal(s.pings, 1);
    assert_equal(finish(weft_future_retain(s.pulse.beat)), TASK_ERROR);
    end(&s);
}

TEST(pings_resume_and_the_next_outage_backs_off_afresh)
{
    scene s = {.down = true};
    weft_executor *loop = begin(&s);
    weft_ns start = weft_now(loop);
    weft_loop_advance(loop, 5 * WEFT_SECOND);
    s.down = false;
    weft_loop_advance(loop, 20 * WEFT_SECOND);
    assert_equal(s.connects, 3);
    assert_equal(s.pings, 3);

    s.down = true;
    weft_loop_advance(loop, 6 * WEFT_SECOND);
    assert_equal(s.connected_at[3] - start, 31 * WEFT_SECOND);
    end(&s);
}
