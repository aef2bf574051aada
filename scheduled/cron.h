/* Cron lines: parsing one (cron_parse.c), and finding when it next matches (cron_next.c). */
#ifndef WEFT_SCHEDULED_CRON_H
#define WEFT_SCHEDULED_CRON_H

#include <stdint.h>

/* The years 1 to 9999, in seconds since 1970. */
constexpr int64_t WEFT__FIRST_DATE = -62'135'596'800;
constexpr int64_t WEFT__LAST_DATE = 253'402'300'799;

typedef enum {
    WEFT__CRON_SECOND,
    WEFT__CRON_MINUTE,
    WEFT__CRON_HOUR,
    WEFT__CRON_DAY,
    WEFT__CRON_MONTH,
    WEFT__CRON_WEEKDAY, /* Sunday is 0 */
    WEFT__CRON_FIELDS
} weft__cron_field;

typedef struct {
    uint64_t allowed[WEFT__CRON_FIELDS]; /* bit n: the field matches the value n */
    bool either_day;                     /* the day or the weekday must match, rather than both */
    bool wildcard_hour;
    bool utc;
} weft__cron;

/* Returns 0, or WEFT_INVALID with a message. A line that parses matches some date. */
int weft__cron_parse(weft__cron *cron, const char *line, bool utc);

/* Finds the first match later than `after`. Both are in seconds since 1970. False if `after` is
 * outside the years 1 to 9999, or the time zone skips every match. */
bool weft__cron_next(const weft__cron *cron, int64_t after, int64_t *next);

#endif
