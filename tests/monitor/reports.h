/* Each report as a string, which lasts until the next one is asked for. Main thread only. */
#ifndef TESTS_MONITOR_REPORTS_H
#define TESTS_MONITOR_REPORTS_H

#include "contract/kinds.h"

const char *dump_of(weft_executor *ex);
const char *metrics_of(weft_executor *const *executors, size_t count);
const char *trace_of(weft_executor *ex);

int occurrences(const char *text, const char *part);
#define assert_lacks(text, part) assert_equal(occurrences(text, part), 0)

/* The first line that contains `part`, which lasts until the next call. */
const char *line_with(const char *text, const char *part);

/* Runs that many tasks of one name, which do nothing, to their end. */
void run_named(weft_executor *ex, const char *name, int count);

/* A task that stays at its gate. Zeroed before it is started. */
typedef struct {
    gate gate;
    submission call;
    helper caller; /* since an executor may run it in the caller */
} stall;

void stall_begin(stall *self, weft_executor *ex, const char *name); /* waits until it runs */
void stall_end(stall *self);

#endif
