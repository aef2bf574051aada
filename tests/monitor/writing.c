/* What the three reports share: their arguments, and how they treat the user's stream. */
#include "monitor/reports.h"

#include <errno.h>
#include <string.h>

static int write_dump(weft_executor *const *executors, size_t count, FILE *out)
{
    return weft_dump(executors[count - 1], out);
}

static int (*const writers[])(weft_executor *const *executors, size_t count,
                              FILE *out) = {write_dump, weft_write_prometheus, weft_write_trace};

static weft_executor *observed_pool(int runs)
{
    weft_executor *ex = pool_with(.core_size = 1);
    assert_ok(weft_measure(ex, true));
    assert_ok(weft_trace(ex, (size_t)runs));
    for (int i = 0; i < runs; i++)
        assert_ok(weft_execute(ex, idle_task, nullptr));
    drain(ex);
    return ex;
}

TEST(bad_arguments_are_named)
{
    weft_executor *pair[] = {weft_direct_new(), nullptr};
    assert_invalid(weft_measure(nullptr, true), "ex", "NULL");
    assert_invalid(weft_trace(nullptr, 1), "ex", "NULL");
    assert_invalid(weft_dump(nullptr, stdout), "ex", "NULL");
    assert_invalid(weft_write_prometheus(nullptr, 1, stdout), "executors", "NULL");
    assert_invalid(weft_write_prometheus(pair, 2, stdout), "executors[1]", "NULL");
    assert_invalid(weft_write_trace(nullptr, 1, stdout), "executors", "NULL");
    assert_invalid(weft_write_trace(pair, 2, stdout), "executors[1]", "NULL");
    for (size_t i = 0; i < COUNT_OF(writers); i++)
        assert_invalid(writers[i](pair, 1, nullptr), "out", "NULL");
    weft_close(pair[0]);
}

/* A stream that takes so many bytes and then is full. Each write first runs a task on `busy`. */
typedef struct {
    size_t room;
    weft_executor *busy;
    int tasks_run;
} sink;

static ssize_t write_to_sink(void *a_sink, const char *, size_t size)
{
    sink *it = a_sink;
    if (it->busy) {
        weft_stats stats;
        it->tasks_run += weft_get_stats(it->busy, &stats) == 0 && weft_trace(it->busy, 5000) == 0 &&
                         weft_invoke(it->busy, idle_task, nullptr) == 0;
    }
    if (size > it->room) {
        errno = ENOSPC;
        return 0;
    }
    it->room -= size;
    return (ssize_t)size;
}

static int write_with(size_t writer, weft_executor *ex, sink *to, int buffering)
{
    FILE *out = fopencookie(to, "w", (cookie_io_functions_t){.write = write_to_sink});
    assert_non_null(out);
    setvbuf(out, nullptr, buffering, 0);
    displace_last_error();
    int status = writers[writer](&ex, 1, out);
    fclose(out);
    return status;
}

TEST(a_write_that_fails_anywhere_is_reported)
{
    static const int bufferings[] = {_IOFBF, _IOLBF, _IONBF};
    weft_executor *ex = observed_pool(2000);
    terminate(ex);
    for (size_t i = 0; i < COUNT_OF(writers) * COUNT_OF(bufferings); i++) {
        size_t writer = i / COUNT_OF(bufferings);
        int buffering = bufferings[i % COUNT_OF(bufferings)];
        sink roomy = {.room = SIZE_MAX};
        assert_ok(write_with(writer, ex, &roomy, buffering));
        size_t size = SIZE_MAX - roomy.room;
        assert_ok(write_with(writer, ex, &(sink){.room = size}, buffering));

        const size_t rooms[] = {0, size / 2, size - 1};
        for (size_t j = 0; j < COUNT_OF(rooms); j++) {
            assert_equal(write_with(writer, ex, &(sink){.room = rooms[j]}, buffering),
                         WEFT_NO_RESOURCES);
            assert_contains(weft_last_error(), strerror(ENOSPC));
        }
    }
    weft_close(ex);
}

TEST(a_stream_that_is_only_for_reading_is_reported)
{
    weft_executor *ex = weft_direct_new();
    FILE *in = fopen("/dev/null", "r");
    for (size_t i = 0; i < COUNT_OF(writers); i++)
        assert_equal(writers[i](&ex, 1, in), WEFT_NO_RESOURCES);
    fclose(in);
    weft_close(ex);
}

TEST(no_lock_is_held_while_the_stream_is_written)
{
    weft_executor *ex = observed_pool(2000);
    for (size_t i = 0; i < COUNT_OF(writers); i++) {
        sink calling = {.room = SIZE_MAX, .busy = ex};
        assert_ok(write_with(i, ex, &calling, _IONBF));
        assert_true(calling.tasks_run > 0);
    }
    weft_close(ex);
}

static int report_on_self(void *out)
{
    weft_executor *ex = weft_current();
    int error = 0;
    for (size_t i = 0; i < COUNT_OF(writers) && !error; i++)
        error = writers[i](&ex, 1, out);
    return error;
}

CONTRACT(a_task_can_report_on_its_own_executor_from_a_small_stack, true)
{
    weft_executor *ex = open_kind_with(kind, .threads.stack_size = SANITIZED ? 0 : 1);
    assert_ok(weft_measure(ex, true));
    assert_ok(weft_trace(ex, 10));
    FILE *out = tmpfile();
    assert_ok(weft_invoke(ex, report_on_self, out));
    assert_true(ftell(out) > 1000);
    fclose(out);
    close_kind();
}
