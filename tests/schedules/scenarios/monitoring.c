/* Readers of an executor's counters and activity, against the workers that change them. */
#include <stdio.h>

#include "kit.h"

static ssize_t discard(void *, const char *, size_t size)
{
    return (ssize_t)size;
}

static void read_in_some_way(weft_executor *ex)
{
    static FILE *sink;
    if (!sink)
        sink = fopencookie(nullptr, "w", (cookie_io_functions_t){.write = discard});
    weft_stats stats;
    int way = pick(5);
    if (way == 0) {
        require(weft_dump(ex, sink) == 0);
    } else if (way == 1) {
        require(weft_write_trace(&ex, 1, sink) == 0);
    } else if (way == 2 && pick(4) == 0) { /* which is slow */
        require(weft_write_prometheus(&ex, 1, sink) == 0);
    } else {
        require(weft_get_stats(ex, &stats) == 0);
        require(stats.task_count <= 4 && stats.active_count >= 0 && stats.longest_running >= 0);
        require(stats.largest_pool_size == 0 || stats.active_count <= stats.largest_pool_size);
    }
}

SCENARIO(monitoring_against_tasks)
{
    weft_executor *target = any_executor(), *serial = pick(4) ? nullptr : weft_serial_new(target);
    weft_executor *ex = serial ? serial : target;
    require(weft_measure(ex, pick(4) == 0) == 0 && weft_trace(ex, (size_t)pick(3)) == 0);
    int first = spawn(execute_some, ex), second = spawn(execute_some, ex);
    for (int i = 0; i < 2; i++) {
        require((pick(4) ? weft_trace(ex, (size_t)pick(3)) : weft_measure(ex, pick(2))) == 0);
        read_in_some_way(pick(4) ? ex : target);
    }
    join(first);
    join(second);
    weft_close(serial);
    weft_close(target);
}
