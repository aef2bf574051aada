/* weft_cron_next(): the grammar, the calendar and daylight saving. */
#include <stdlib.h>
#include <string.h>
#include <time.h>

#include <weft/weft.h>

#include "support/support.h"

/* Zones spelled out as rules, so that the tests need no zone database. */
#define NEW_YORK "EST5EDT,M3.2.0,M11.1.0"
#define LORD_HOWE "<+1030>-10:30<+11>-11,M10.1.0,M4.1.0"
#define HAVANA "CST5CDT,M3.2.0/0,M11.1.0/1"

static int64_t instant_of(const char *utc)
{
    struct tm fields = {};
    assert_non_null(strptime(utc, "%Y-%m-%d %H:%M:%S", &fields));
    return timegm(&fields);
}

/* Follows `line` from the first time through each of the others. All are written in UTC. */
static void check_series(const char *zone, const char *line, const char *const *times)
{
    setenv("TZ", zone ? zone : "<+09>-9", 1);
    for (; times[1]; times++) {
        int64_t next = 0;
        assert_ok(weft_cron_next(line, !zone, instant_of(times[0]), &next));
        if (next != instant_of(times[1]))
            fail_msg("\"%s\" after %s is %+lld s from %s", line, times[0],
                     (long long)(next - instant_of(times[1])), times[1]);
    }
}
#define assert_local(zone, line, ...)                                                              \
    check_series(zone, line, (const char *[]){__VA_ARGS__, nullptr})
#define assert_utc(line, ...) assert_local(nullptr, line, __VA_ARGS__)

static void assert_alike(const char *typed, const char *clean)
{
    int64_t after = instant_of("2027-01-01 00:00:00");
    for (int i = 0; i < 100; i++) {
        int64_t next = 0;
        assert_ok(weft_cron_next(typed, true, after, &next));
        assert_ok(weft_cron_next(clean, true, after, &after));
        assert_equal(next, after);
    }
}

static void assert_refused(const char *line, const char *explanation)
{
    int64_t next = 7;
    assert_equal(weft_cron_next(line, true, 0, &next), WEFT_INVALID);
    assert_contains(weft_last_error(), explanation);
    assert_equal(next, 7);
}

TEST(next_match_is_strictly_later)
{
    assert_utc("30 4 * * *", "2027-01-01 04:29:59", "2027-01-01 04:30:00", "2027-01-02 04:30:00");
    assert_utc("* * * * * *", "1969-12-31 23:59:58", "1969-12-31 23:59:59", "1970-01-01 00:00:00");
}

TEST(lists_ranges_and_steps_combine)
{
    assert_utc("5,50-59/6 9-10 * * *", "2027-01-01 09:05:00", "2027-01-01 09:50:00",
               "2027-01-01 09:56:00", "2027-01-01 10:05:00");
    assert_alike("*/20 * * * *", "0,20,40 * * * *");
    assert_alike("5/20 * * * *", "5,25,45 * * * *");
    assert_alike("*/60 * * * *", "0 * * * *");
    assert_alike("0 0 */10 */5 *", "0 0 1,11,21,31 1,6,11 *");
}

TEST(seconds_field_and_question_mark_read_as_in_spring)
{
    assert_utc("*/25 0 12 ? * MON", "2027-01-01 00:00:00", "2027-01-04 12:00:00",
               "2027-01-04 12:00:25", "2027-01-04 12:00:50", "2027-01-11 12:00:00");
    assert_alike("0 15 10 15 * ?", "15 10 15 * *");
}

TEST(sunday_is_0_or_7)
{
    assert_alike("0 0 * * 7", "0 0 * * 0");
    assert_alike("0 0 * * 5-7", "0 0 * * 0,5,6");
    assert_alike("0 0 * * sat-sun", "0 0 * * 0,6");
    assert_alike("0 0 * * sun-sun", "0 0 * * 0");
    assert_alike("0 0 * * 7-2", "0 0 * * 0,1,2");
}

TEST(day_or_weekday_matches_unless_one_starts_with_a_star)
{
    assert_utc("0 0 13 * fri", "2027-01-02 00:00:00", "2027-01-08 00:00:00", "2027-01-13 00:00:00",
               "2027-01-15 00:00:00");
    assert_utc("0 0 */2 * fri", "2027-01-02 00:00:00", "2027-01-15 00:00:00",
               "2027-01-29 00:00:00");
    assert_alike("0 0 30 2 mon", "0 0 * 2 mon");
}

TEST(leap_days_are_found_across_centuries)
{
    assert_utc("0 0 29 2 *", "2095-01-01 00:00:00", "2096-02-29 00:00:00", "2104-02-29 00:00:00");
    assert_utc("0 0 29 2 *", "1997-01-01 00:00:00", "2000-02-29 00:00:00");
    assert_local(NEW_YORK, "0 0 29 2 */7", "2088-03-01 00:00:00", "2128-02-29 05:00:00");
}

TEST(shorthands_stand_for_lines)
{
    assert_alike("@hourly", "0 * * * *");
    assert_alike("@daily", "0 0 * * *");
    assert_alike("@midnight", "0 0 * * *");
    assert_alike("@weekly", "0 0 * * sun");
    assert_alike("@monthly", "0 0 1 * *");
    assert_alike("@yearly", "0 0 1 1 *");
    assert_alike("@annually", "0 0 1 1 *");
}

TEST(case_spacing_and_long_names_make_no_difference)
{
    assert_alike(" \t00  09\t* JAN-Mar,September Mon,TUES-thursday \r\n", "0 9 * 1-3,9 1-4");
    assert_alike(" @Daily\r\n", "0 0 * * *");
}

TEST(bad_line_is_refused_by_field_and_value)
{
    assert_refused(nullptr, "cron is NULL");
    assert_refused(" ", "has 0 fields");
    assert_refused("* * * *", "has 4 fields");
    assert_refused("0 0 0 * * ? 2027", "has 7 fields");
    assert_refused("60 * * * * *", "second is \"60\"; it takes 0 to 59");
    assert_refused("-1 * * * *", "minute is \"-1\"");
    assert_refused("? * * * *", "minute is \"?\"");
    assert_refused("99999999999999999999 * * * *", "minute is \"9999");
    assert_refused("0 1,24 * * *", "hour is \"24\"");
    assert_refused("0 0 0 * *", "day of month is \"0\"");
    assert_refused("0 0 L * *", "day of month is \"L\"");
    assert_refused("0 0 * ju *", "month is \"ju\"");
    assert_refused("0 0 * * mondays", "day of week is \"mondays\"");
    assert_refused("0 0 * * 5#3", "day of week is \"5#3\"");
    assert_refused("0 22-2 * * *", "write 22-23,0-2");
    assert_refused("*/0 * * * *", "step must be 1 to 60");
    assert_refused("*/90 * * * *", "step must be 1 to 60");
    assert_refused("*/ * * * *", "step must be 1 to 60");
    assert_refused("0, 30 * * * *", "comma");
    assert_refused("0 9\xe2\x80\x93"
                   "17 * * *",
                   "0xE2 at column 4");
    assert_refused("@reboot", "\"@reboot\"");
    assert_refused("@daily now", "alone");
}

TEST(line_that_can_never_match_is_refused)
{
    assert_refused("0 0 30 feb *", "never match: month \"feb\" has no day of month \"30\"");
    assert_refused("0 0 31 4,6,9,11 ?", "never match");
}

TEST(huge_line_or_date_is_refused)
{
    static char line[5000];
    memset(line, ' ', sizeof line - 1);
    assert_refused(line, "longer than 4096");
    int64_t next;
    assert_equal(weft_cron_next("@daily", true, INT64_MAX, &next), WEFT_INVALID);
    assert_equal(weft_cron_next("@daily", false, INT64_MIN, &next), WEFT_INVALID);
    assert_contains(weft_last_error(), "after_unix is -9223372036854775808");
    assert_equal(weft_cron_next("@daily", true, 0, nullptr), WEFT_INVALID);
}

TEST(skipped_fixed_time_fires_once_just_after_the_gap)
{
    assert_local(NEW_YORK, "30 2 * * *", "2027-03-13 07:30:00", "2027-03-14 07:00:00",
                 "2027-03-15 06:30:00");
    assert_local(NEW_YORK, "0,30 2,3 * * *", "2027-03-14 06:59:59", "2027-03-14 07:00:00",
                 "2027-03-14 07:30:00", "2027-03-15 06:00:00");
    assert_local(NEW_YORK, "30 2 14 3 *", "2026-06-01 00:00:00", "2027-03-14 07:00:00");
    assert_local(HAVANA, "@daily", "2027-03-13 05:00:00", "2027-03-14 05:00:00",
                 "2027-03-15 04:00:00");
    assert_local(LORD_HOWE, "15 2 * * *", "2027-10-01 15:45:00", "2027-10-02 15:30:00",
                 "2027-10-03 15:15:00");
}

TEST(repeated_fixed_time_fires_only_the_first_time)
{
    assert_local(NEW_YORK, "30 1 * * *", "2027-11-06 05:30:00", "2027-11-07 05:30:00",
                 "2027-11-08 06:30:00");
    assert_local(NEW_YORK, "30 1 * * *", "2027-11-07 06:10:00", "2027-11-08 06:30:00");
    assert_local(NEW_YORK, "0 1,2 * * *", "2027-11-07 05:00:00", "2027-11-07 07:00:00");
    assert_local(NEW_YORK, "30 1 7 11 *", "2027-01-01 00:00:00", "2027-11-07 05:30:00",
                 "2028-11-07 06:30:00");
}

TEST(wildcard_hour_keeps_its_rhythm_through_both_changes)
{
    assert_local(NEW_YORK, "30 * * * *", "2027-03-14 06:30:00", "2027-03-14 07:30:00",
                 "2027-03-14 08:30:00");
    assert_local(NEW_YORK, "@hourly", "2027-11-07 04:00:00", "2027-11-07 05:00:00",
                 "2027-11-07 06:00:00", "2027-11-07 07:00:00");
    assert_local(NEW_YORK, "*/45 * * * *", "2027-11-07 05:45:00", "2027-11-07 06:00:00",
                 "2027-11-07 06:45:00");
}

TEST(line_that_the_zone_always_skips_is_refused)
{
    setenv("TZ", "AAA0BBB,J60/0,J300", 1); /* 1 March never has a midnight */
    int64_t next;
    assert_equal(weft_cron_next("0 */24 1 3 *", false, 0, &next), WEFT_INVALID);
    assert_contains(weft_last_error(), "never match in this time zone");
}
