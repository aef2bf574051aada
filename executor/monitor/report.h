/* A report is text that is put together in memory, so that a lock may be held meanwhile, and is
 * then written to the user's stream with none held. Nothing in it depends on the locale.
 *
 * The first failure sets the last error, and every later step does nothing. */
#ifndef WEFT_MONITOR_REPORT_H
#define WEFT_MONITOR_REPORT_H

#include <weft/monitor.h>
#include <weft/task.h>

/* Empty when zeroed. */
typedef struct {
    char *text; /* has no terminator */
    size_t length, capacity;
    int error;
} weft__report;

/* 0, or the refusal for the arguments of a call that reports on several executors. */
int weft__check_subjects(weft_executor *const *executors, size_t count, const FILE *out);

void weft__put_bytes(weft__report *report, const char *bytes, size_t length);
void weft__put(weft__report *report, const char *text);
/* For integers and the library's own words only. */
[[gnu::format(printf, 2, 3)]] void weft__put_format(weft__report *report, const char *format, ...);

/* `value` over ten to the power of `places`, exactly, with no trailing zeros. */
void weft__put_decimal(weft__report *report, uint64_t value, unsigned places);

typedef enum {
    WEFT__FOR_PERSON, /* one line, which cannot command a terminal */
    WEFT__FOR_JSON,   /* the inside of a string */
    WEFT__FOR_LABEL   /* the inside of a Prometheus label's value */
} weft__quoting;

/* A user's text, as valid UTF-8 that stays text. */
void weft__put_quoted(weft__report *report, const char *text, weft__quoting quoting);

/* A task's name, or else the address of its function. */
void weft__put_task(weft__report *report, weft_fn fn, const char *name, weft__quoting quoting);

void weft__report_out_of_memory(weft__report *report);

/* Writes out what it holds, if that is a good deal. */
void weft__report_spill(weft__report *report, FILE *out);

/* Writes out the rest, flushes the stream and frees the report. Gives 0 or its failure. */
int weft__report_finish(weft__report *report, FILE *out);

#endif
