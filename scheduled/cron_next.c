/* When a cron line next matches.
 *
 * An *instant* is seconds since 1970. A *reading* is what a local clock shows, counted the same
 * way: the instant plus the zone's offset. Matching is arithmetic on readings. The time zone only
 * says which instant shows that reading, which may be none or two. */
#include <inttypes.h>

#include <weft/scheduled.h>

#include "executor/os/zone.h"
#include "scheduled/cron.h"

constexpr int64_t MINUTE = 60;
constexpr int64_t HOUR = 60 * MINUTE;
constexpr int64_t DAY = 24 * HOUR;
constexpr int64_t DAYS_IN_400_YEARS = 146097; /* after which dates and weekdays repeat */

typedef struct {
    int month, day, weekday;
} date;

/* Counts from 1 March 400 BC, so that no number is negative and a leap day ends its year. */
static date date_of(int64_t reading)
{
    int64_t days = (reading + (719468 + DAYS_IN_400_YEARS) * DAY) / DAY;
    int64_t in_century = (4 * days + 3) % DAYS_IN_400_YEARS / 4;
    int in_year = (int)((4 * in_century + 3) % 1461 / 4);
    int since_march = (5 * in_year + 2) / 153;
    return (date){
        .month = (since_march + 2) % 12 + 1,
        .day = in_year - (153 * since_march + 2) / 5 + 1,
        .weekday = (int)((days + 3) % 7),
    };
}

static bool allows(const weft__cron *cron, weft__cron_field field, int64_t value)
{
    return cron->allowed[field] >> value & 1;
}

static bool allows_date(const weft__cron *cron, date when)
{
    bool day = allows(cron, WEFT__CRON_DAY, when.day);
    bool weekday = allows(cron, WEFT__CRON_WEEKDAY, when.weekday);
    return allows(cron, WEFT__CRON_MONTH, when.month) &&
           (cron->either_day ? day || weekday : day && weekday);
}

/* The first matching reading from `reading` on. */
static int64_t first_match(const weft__cron *cron, int64_t reading)
{
    for (;;) {
        int64_t time = (reading % DAY + DAY) % DAY;
        if (!allows_date(cron, date_of(reading)))
            reading += DAY - time;
        else if (!allows(cron, WEFT__CRON_HOUR, time / HOUR))
            reading += HOUR - time % HOUR;
        else if (!allows(cron, WEFT__CRON_MINUTE, time % HOUR / MINUTE))
            reading += MINUTE - time % MINUTE;
        else if (!allows(cron, WEFT__CRON_SECOND, time % MINUTE))
            reading++;
        else
            return reading;
    }
}

/* The first instant from `low` to `high` whose offset is not `offset`. That of `high` is not. */
static int64_t find_change(int64_t low, int64_t high, int64_t offset)
{
    while (low < high) {
        int64_t middle = low + (high - low) / 2;
        if (weft__zone_offset(middle) == offset)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

/* Whether the clocks went back, so that they showed the same reading before `instant`. */
static bool is_repeat(int64_t instant, int64_t offset)
{
    int64_t before = weft__zone_offset(instant - DAY);
    return before > offset && weft__zone_offset(instant - (before - offset)) == before;
}

/* Relies on a zone changing its offset at most once in a day, and by at most a day. */
static bool next_local_match(const weft__cron *cron, int64_t after, int64_t *next)
{
    int64_t from = after + 1;
    while (from - after < DAYS_IN_400_YEARS * DAY) {
        int64_t offset = weft__zone_offset(from - 1);
        int64_t reading = first_match(cron, from + offset);
        int64_t instant = reading - offset;
        int64_t horizon = instant < from + DAY ? instant : from + DAY;

        if (weft__zone_offset(horizon) != offset) {
            instant = find_change(from, horizon, offset);
            offset = weft__zone_offset(instant);
            bool skipped = !cron->wildcard_hour && reading < instant + offset;
            if (!skipped && first_match(cron, instant + offset) != instant + offset) {
                from = instant + 1;
                continue;
            }
        } else if (horizon < instant) {
            from = horizon < instant - 2 * DAY ? instant - 2 * DAY : horizon;
            continue;
        }
        if (cron->wildcard_hour || !is_repeat(instant, offset)) {
            *next = instant;
            return true;
        }
        from = instant + 1;
    }
    return false;
}

bool weft__cron_next(const weft__cron *cron, int64_t after, int64_t *next)
{
    if (after < WEFT__FIRST_DATE || after > WEFT__LAST_DATE)
        return false;
    if (cron->utc) {
        *next = first_match(cron, after + 1);
        return true;
    }
    weft__zone_enter();
    bool found = next_local_match(cron, after, next);
    weft__zone_leave();
    return found;
}

int weft_cron_next(const char *cron, bool utc, int64_t after_unix, int64_t *next_unix)
{
    if (!next_unix)
        return weft_set_error(WEFT_INVALID, "next_unix is NULL");
    if (after_unix < WEFT__FIRST_DATE || after_unix > WEFT__LAST_DATE)
        return weft_set_error(WEFT_INVALID,
                              "after_unix is %" PRId64 "; it must be in the years 1 to 9999",
                              after_unix);
    weft__cron parsed;
    int error = weft__cron_parse(&parsed, cron, utc);
    if (!error && !weft__cron_next(&parsed, after_unix, next_unix))
        return weft_set_error(WEFT_INVALID, "cron \"%s\" can never match in this time zone", cron);
    return error;
}
