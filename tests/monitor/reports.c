#include "monitor/reports.h"

#include <stdlib.h>
#include <string.h>

static char *latest;
static size_t latest_size;

static FILE *begin_report(void)
{
    free(latest);
    FILE *out = open_memstream(&latest, &latest_size);
    assert_non_null(out);
    return out;
}

static const char *end_report(FILE *out, int status)
{
    fclose(out);
    assert_ok(status);
    assert_equal(strlen(latest), latest_size);
    return latest;
}

const char *dump_of(weft_executor *ex)
{
    FILE *out = begin_report();
    return end_report(out, weft_dump(ex, out));
}

const char *metrics_of(weft_executor *const *executors, size_t count)
{
    FILE *out = begin_report();
    return end_report(out, weft_write_prometheus(executors, count, out));
}

const char *trace_of(weft_executor *ex)
{
    FILE *out = begin_report();
    return end_report(out, weft_write_trace(&ex, 1, out));
}

int occurrences(const char *text, const char *part)
{
    int count = 0;
    size_t length = strlen(part);
    for (; *text; text++)
        count += *text == *part && strncmp(text, part, length) == 0;
    return count;
}

const char *line_with(const char *text, const char *part)
{
    static char line[512];
    assert_contains(text, part);
    const char *start = strstr(text, part);
    while (start > text && start[-1] != '\n')
        start--;
    snprintf(line, sizeof line, "%.*s", (int)strcspn(start, "\n"), start);
    return line;
}

void run_named(weft_executor *ex, const char *name, int count)
{
    for (int i = 0; i < count; i++) {
        weft_future *future;
        assert_ok(weft_submit_task(ex, &(weft_task){.fn = idle_task, .name = name}, &future));
        assert_ok(finish(future));
    }
}

void stall_begin(stall *self, weft_executor *ex, const char *name)
{
    self->call =
        (submission){.ex = ex, .task = {.fn = gate_task, .arg = &self->gate, .name = name}};
    helper_start(&self->caller, submitting_task, &self->call);
    assert_true(gate_await(&self->gate, 1));
}

void stall_end(stall *self)
{
    gate_open(&self->gate);
    assert_ok(helper_join(&self->caller));
    assert_ok(finish(self->call.future));
}
