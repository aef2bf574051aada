/* Actions that change or watch an executor while others use it. */
#include "stress/soak.h"

void resize_venue(actor *self, venue *at)
{
    weft_limits limits;
    if (weft_get_limits(at->ex, &limits) != 0) {
        require(weft_last_error_code() == WEFT_UNSUPPORTED);
        return;
    }
    if (at->resizable) {
        limits.core_size = (int)roll(self, 3) + (limits.core_size > 0);
        limits.max_size = limits.core_size + (int)roll(self, 3) + (limits.core_size == 0);
    }
    /* A standing venue's threads are counted between rounds, when they should not be leaving. */
    if (at->workers && !at->standing) {
        limits.keep_alive = roll_delay(self) + 1;
        limits.core_timeout = one_in(self, 2);
    }
    if (limits.queue_capacity > 0)
        limits.queue_capacity = roll_size(self, 600) + 1;
    require(weft_set_limits(at->ex, &limits) == 0);
    if (at->bounded)
        change_policy(self, at);
    if (at->workers && one_in(self, 4))
        is_accepted(at, weft_prestart(at->ex, 2, nullptr));
}

static void write_reports(weft_executor *ex)
{
    FILE *out = fopen("/dev/null", "we");
    require(out && weft_dump(ex, out) == 0);
    require(weft_write_prometheus(&ex, 1, out) == 0 && weft_write_trace(&ex, 1, out) == 0);
    fclose(out);
}

void observe(actor *self, venue *at)
{
    size_t odds = at->standing ? 16 : 2;
    require(weft_measure(at->ex, one_in(self, odds)) == 0);
    require(weft_trace(at->ex, one_in(self, odds) ? roll_size(self, 200) : 0) == 0);
    if (one_in(self, 4))
        write_reports(at->ex);

    int64_t next = 0;
    require(weft_cron_next("@hourly", one_in(self, 2), 0, &next) == 0 && next > 0 && next <= 3600);
    require(*weft_get_name(at->ex) != '\0' && weft_cpu_count() > 0);

    weft_state state = weft_get_state(at->ex);
    weft_stats before, after;
    require(weft_get_stats(at->ex, &before) == 0 && weft_get_stats(at->ex, &after) == 0);
    require(after.completed_count >= before.completed_count);
    require(after.dropped_count >= before.dropped_count);
    require(after.largest_pool_size >= before.pool_size);
    require(weft_get_state(at->ex) >= state);
}

void await_idle(actor *self, venue *at)
{
    weft_ns timeout = !at->standing && one_in(self, 4) ? WEFT_FOREVER : roll_delay(self);
    int status = one_in(self, 2) ? weft_await_idle(at->ex, timeout)
                                 : weft_await_termination(at->ex, roll_delay(self));
    require(status == 0 || status == WEFT_TIMEOUT);
}

void replace(actor *self, venue *)
{
    replace_a_venue(self);
}
