/* Errors and their messages: each bad argument is refused by name. */
#include "support/support.h"

#include <limits.h>
#include <string.h>

TEST(each_error_has_a_description_of_its_own)
{
    for (int error = WEFT_INVALID; error <= WEFT_THREAD_DIED + 1; error++) {
        assert_true(strlen(weft_strerror(error)) > 0);
        for (int other = WEFT_INVALID; other < error; other++)
            assert_string_not_equal(weft_strerror(error), weft_strerror(other));
    }
    assert_non_null(weft_strerror(0));
    assert_non_null(weft_strerror(INT_MIN));
    assert_non_null(weft_strerror(INT_MAX));
}

TEST(version_is_three_numbers)
{
    const char *version = weft_version();
    assert_equal(strspn(version, "0123456789."), strlen(version));
    assert_true(strchr(version, '.') < strrchr(version, '.'));
}

static int refuse_on_a_new_thread(void *)
{
    bool clean = weft_last_error() && weft_last_error_code() == 0;
    return clean ? weft_set_error(OTHER_ERROR, "elsewhere") : 0;
}

TEST(last_error_belongs_to_the_thread_and_outlives_successes)
{
    assert_equal(weft_set_error(TASK_ERROR, "%s is %d", "depth", 12), TASK_ERROR);
    helper other;
    helper_start(&other, refuse_on_a_new_thread, nullptr);
    assert_equal(helper_join(&other), OTHER_ERROR);
    weft_close(pool_with(.core_size = 1));
    assert_string_equal(weft_last_error(), "depth is 12");
    assert_equal(weft_last_error_code(), TASK_ERROR);
}

TEST(message_may_quote_the_last_one_or_be_overlong)
{
    weft_set_error(TASK_ERROR, "inner");
    weft_set_error(TASK_ERROR, "outer: %s", weft_last_error());
    assert_string_equal(weft_last_error(), "outer: inner");
    weft_set_error(TASK_ERROR, "start%5000s", "end");
    assert_memory_equal(weft_last_error(), "start ", 6);
}

TEST(bad_pool_config_is_refused_by_field_and_value)
{
    static const int negative_cpu[] = {-4}, absent_cpu[] = {1 << 30};
    static const struct {
        weft_pool_config config;
        const char *field, *value;
    } cases[] = {
        {{.core_size = -1}, "core_size", "-1"},
        {{.core_size = INT_MIN}, "core_size", "-2147483648"},
        {{.core_size = INT_MAX}, "core_size", "2147483647"},
        {{.max_size = -2}, "max_size", "-2"},
        {{.core_size = 32768, .max_size = INT_MAX}, "core_size", "32768"},
        {{.core_size = 5, .max_size = 4}, "max_size", "4"},
        {{.keep_alive = -5}, "keep_alive", "-5"},
        {{.keep_alive = WEFT_NO_WAIT, .core_timeout = true}, "keep_alive", "core_timeout"},
        {{.ordered = true, .core_size = 2}, "ordered", "2"},
        {{.ordered = true, .max_size = 3}, "ordered", "3"},
        {{.queue = (weft_queue_kind)5}, "queue", "5"},
        {{.queue = (weft_queue_kind)-1}, "queue", "-1"},
        {{.queue = WEFT_QUEUE_ARRAY}, "queue_capacity", "0"},
        {{.queue = WEFT_QUEUE_SYNCHRONOUS, .queue_capacity = 6}, "queue_capacity", "6"},
        {{.queue = WEFT_QUEUE_CUSTOM}, "custom_queue", "NULL"},
        {{.rejection.policy = (weft_reject_policy)6}, "policy", "6"},
        {{.rejection.policy = (weft_reject_policy)-1}, "policy", "-1"},
        {{.rejection.policy = WEFT_REJECT_FORWARD}, "fallback", "NULL"},
        {{.rejection.block_timeout = -9}, "block_timeout", "-9"},
        {{.ordered = true, .rejection.policy = WEFT_REJECT_CALLER_RUNS}, "policy", "ordered"},
        {{.threads.cpu_count = 2}, "cpus", "NULL"},
        {{.threads = {.cpus = negative_cpu, .cpu_count = 1}}, "cpus", "-4"},
        {{.threads = {.cpus = absent_cpu, .cpu_count = 1}}, "cpus", "1073741824"},
        {{.threads.nice = INT_MAX}, "nice", "2147483647"},
        {{.threads.stack_size = SIZE_MAX}, "stack_size", "18446744073709551615"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++)
        assert_not_made(weft_pool_new(&cases[i].config), cases[i].field, cases[i].value);
}

TEST(custom_queue_needs_both_callbacks)
{
    static job_ring ring;
    weft_pool_config config = {.queue = WEFT_QUEUE_CUSTOM, .custom_queue = queue_of(&ring)};
    config.custom_queue.pop = nullptr;
    assert_not_made(weft_pool_new(&config), "pop", "NULL");
}

TEST(array_too_large_to_allocate_is_refused)
{
    weft_pool_config config = {.queue = WEFT_QUEUE_ARRAY, .queue_capacity = SIZE_MAX};
    assert_not_made(weft_pool_new(&config), "queue_capacity", "18446744073709551615");
}

TEST(largest_limits_cost_nothing_until_used)
{
    size_t before = heap_in_use();
    weft_executor *pool = pool_with(.core_size = 32767, .queue_capacity = SIZE_MAX);
    assert_ok(weft_invoke(pool, idle_task, nullptr));
    resize(pool, 1, 1);
    assert_ok(weft_invoke(pool, idle_task, nullptr));
    assert_true(heap_in_use() <= before + (1 << 20));
    weft_close(pool);
}

TEST(null_executor_is_refused_or_ignored)
{
    weft_task task = {.fn = idle_task};
    weft_future *future = (weft_future *)&task;
    weft_limits limits = {.max_size = 1};
    int started = -1;
    assert_invalid(weft_execute(nullptr, idle_task, nullptr), "ex", "NULL");
    assert_invalid(weft_submit(nullptr, idle_task, nullptr, &future), "ex", "NULL");
    assert_null(future);
    assert_invalid(weft_submit_task(nullptr, &task, nullptr), "ex", "NULL");
    assert_invalid(weft_invoke(nullptr, idle_task, nullptr), "ex", "NULL");
    assert_invalid(weft_invoke_all(nullptr, &task, 1, WEFT_FOREVER, nullptr), "ex", "NULL");
    assert_invalid(weft_invoke_any(nullptr, &task, 1, WEFT_FOREVER, &(size_t){}), "ex", "NULL");
    assert_invalid(weft_await_idle(nullptr, 0), "ex", "NULL");
    assert_invalid(weft_await_termination(nullptr, 0), "ex", "NULL");
    assert_invalid(weft_set_rejection(nullptr, &(weft_rejection){}), "ex", "NULL");
    assert_invalid(weft_prestart(nullptr, 1, &started), "ex", "NULL");
    assert_equal(started, 0);
    assert_invalid(weft_get_limits(nullptr, &limits), "ex", "NULL");
    assert_invalid(weft_set_limits(nullptr, &limits), "ex", "NULL");
    assert_invalid(weft_get_stats(nullptr, &(weft_stats){}), "ex", "NULL");
    assert_not_made(weft_serial_new(nullptr), "target", "NULL");
    assert_equal(weft_shutdown_now(nullptr, nullptr, nullptr), 0);
    assert_equal(weft_get_state(nullptr), WEFT_STATE_TERMINATED);
    weft_shutdown(nullptr);
    weft_detach(nullptr);
    weft_close(nullptr);
}

TEST(bad_argument_to_a_pool_is_refused)
{
    weft_executor *pool = pool_with(.core_size = 1);
    int started = -1;
    assert_invalid(weft_invoke(pool, nullptr, nullptr), "fn", "NULL");
    assert_invalid(weft_invoke_all(pool, nullptr, 1, WEFT_FOREVER, nullptr), "tasks", "NULL");
    assert_invalid(weft_invoke_any(pool, nullptr, 1, WEFT_FOREVER, &(size_t){}), "tasks", "NULL");
    assert_invalid(weft_invoke_all(pool, &(weft_task){}, SIZE_MAX, WEFT_FOREVER, nullptr), "count",
                   "18446744073709551615");
    assert_invalid(weft_prestart(pool, -3, &started), "count", "-3");
    assert_equal(started, 0);
    assert_invalid(weft_get_limits(pool, nullptr), "limits", "NULL");
    assert_invalid(weft_set_limits(pool, nullptr), "limits", "NULL");
    assert_invalid(weft_get_stats(pool, nullptr), "stats", "NULL");
    assert_invalid(weft_set_rejection(pool, &(weft_rejection){.policy = (weft_reject_policy)77}),
                   "policy", "77");
    assert_counts(pool, .queued = 0);
    weft_close(pool);
}

TEST(null_future_is_refused_or_ignored)
{
    assert_invalid(weft_future_wait(nullptr, 0, nullptr), "future", "NULL");
    assert_invalid(weft_future_join(nullptr), "future", "NULL");
    assert_equal(weft_future_poll(nullptr), WEFT_FUTURE_FAILED);
    assert_false(weft_future_cancel(nullptr, true));
    assert_null(weft_future_arg(nullptr));
    assert_null(weft_future_retain(nullptr));
    weft_future_release(nullptr);
    weft_promise_on_cancel(nullptr, nullptr, nullptr);
    weft_promise_settle(nullptr, 0);
    weft_completions_free(nullptr);
}

TEST(bad_composition_is_refused_and_takes_nothing)
{
    probe unused = {};
    weft_stage stage = stage_of(&unused, nullptr);
    weft_future *inputs[2] = {nullptr, nullptr}, *out = (weft_future *)&unused;
    weft_completions *set = weft_completions_new();
    assert_ok(weft_future_all(nullptr, 0, &inputs[0]));

    assert_invalid(weft_future_then(nullptr, &stage, &out), "source", "NULL");
    assert_null(out);
    assert_invalid(weft_future_then(inputs[0], nullptr, &out), "stage", "NULL");
    stage.fn = nullptr;
    assert_invalid(weft_future_then(inputs[0], &stage, &out), "fn", "NULL");
    assert_invalid(weft_future_all(nullptr, 1, &out), "futures", "NULL");
    assert_invalid(weft_future_all(inputs, 2, &out), "futures[1]", "NULL");
    assert_invalid(weft_future_any(inputs, 2, &out), "futures[1]", "NULL");
    assert_invalid(weft_future_all(inputs, SIZE_MAX, &out), "count", "18446744073709551615");
    assert_invalid(weft_future_all(inputs, 1, nullptr), "all", "NULL");
    assert_invalid(weft_future_any(inputs, 1, nullptr), "any", "NULL");
    assert_invalid(weft_completions_add(nullptr, inputs[0]), "set", "NULL");
    assert_invalid(weft_completions_add(set, nullptr), "future", "NULL");
    assert_invalid(weft_completions_take(nullptr, 0, &out), "set", "NULL");
    assert_invalid(weft_completions_take(set, 0, nullptr), "future", "NULL");

    weft_completions_free(set);
    weft_future_release(inputs[0]);
    assert_untouched(&unused);
}

TEST(serial_executors_nest_up_to_their_limit)
{
    enum { LIMIT = 1000 };
    weft_executor *chain[1 + LIMIT] = {pool_with(.core_size = 1)};
    for (int i = 1; i <= LIMIT; i++)
        assert_non_null(chain[i] = weft_serial_new(chain[i - 1]));
    assert_not_made(weft_serial_new(chain[LIMIT]), "target", "1000");

    assert_equal(weft_invoke(chain[LIMIT], failing_task, nullptr), TASK_ERROR);
    for (int i = 0; i <= LIMIT; i++)
        weft_close(chain[i]);
}
