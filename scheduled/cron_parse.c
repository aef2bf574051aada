/* The grammar of a cron line:
 *
 *   line  = "@" name | [field] field field field field field
 *   field = item {"," item}
 *   item  = ("*" | "?" | value ["-" value]) ["/" step]
 */
#include <string.h>

#include <weft/error.h>

#include "scheduled/cron.h"

enum {
    LONGEST_LINE = 4096,
    LONGEST_QUOTE = 40, /* of the user's text, in a message */
    SHORTEST_NAME = 3,
    SUNDAY_AGAIN = 7,
};

typedef struct {
    const char *start, *end;
} span;

typedef struct {
    const char *title;
    int low, high;
    const char *const *names; /* from `low` upwards, ending in NULL */
    const char *accepted;
} field_rule;

static const char *const month_names[] = {"january",  "february", "march",  "april",     "may",
                                          "june",     "july",     "august", "september", "october",
                                          "november", "december", nullptr};
static const char *const weekday_names[] = {"sunday",   "monday", "tuesday",  "wednesday",
                                            "thursday", "friday", "saturday", nullptr};

static const field_rule rules[WEFT__CRON_FIELDS] = {
    {"second", 0, 59, nullptr, "0 to 59"},
    {"minute", 0, 59, nullptr, "0 to 59"},
    {"hour", 0, 23, nullptr, "0 to 23"},
    {"day of month", 1, 31, nullptr, "1 to 31"},
    {"month", 1, 12, month_names, "1 to 12 or jan to dec"},
    {"day of week", 0, SUNDAY_AGAIN, weekday_names, "0 to 7 or sun to sat"},
};

static const struct {
    const char *name, *line;
} shorthands[] = {
    {"@hourly", "0 * * * *"},   {"@daily", "0 0 * * *"},   {"@midnight", "0 0 * * *"},
    {"@weekly", "0 0 * * 0"},   {"@monthly", "0 0 1 * *"}, {"@yearly", "0 0 1 1 *"},
    {"@annually", "0 0 1 1 *"},
};

/* ---- Text. All of it is ASCII, whatever the locale. */

static size_t length_of(span text)
{
    return (size_t)(text.end - text.start);
}

/* The arguments for a "%.*s". */
#define QUOTE(text)                                                                                \
    (length_of(text) < LONGEST_QUOTE ? (int)length_of(text) : LONGEST_QUOTE), (text).start

static bool is_space(char c)
{
    return c == ' ' || (c >= '\t' && c <= '\r');
}

static bool is_start_of(span text, const char *lower_case)
{
    for (const char *c = text.start; c < text.end; c++, lower_case++) {
        if ((*c >= 'A' && *c <= 'Z' ? *c - 'A' + 'a' : *c) != *lower_case)
            return false;
    }
    return true;
}

/* Cuts `text` at its first `separator`, if it has one, and puts what follows in `rest`. */
static bool cut(span *text, char separator, span *rest)
{
    const char *at = memchr(text->start, separator, length_of(*text));
    if (at) {
        *rest = (span){at + 1, text->end};
        text->end = at;
    }
    return at != nullptr;
}

/* Stores the first WEFT__CRON_FIELDS words, and counts them all. */
static int split(const char *line, span *words)
{
    for (int count = 0;; count++) {
        while (is_space(*line))
            line++;
        if (!*line)
            return count;
        const char *start = line;
        while (*line && !is_space(*line))
            line++;
        if (count < WEFT__CRON_FIELDS)
            words[count] = (span){start, line};
    }
}

static int check_characters(const char *line)
{
    for (int i = 0; line[i]; i++) {
        unsigned char byte = (unsigned char)line[i];
        if (i == LONGEST_LINE)
            return weft_set_error(WEFT_INVALID, "cron is longer than %d bytes", LONGEST_LINE);
        if (!is_space(line[i]) && (byte < ' ' || byte > '~'))
            return weft_set_error(WEFT_INVALID,
                                  "cron has the byte 0x%02X at column %d; use plain ASCII spaces, "
                                  "hyphens, digits and letters",
                                  byte, i + 1);
    }
    return 0;
}

/* ---- Fields. */

/* Returns the number, or -1 if it is not one or is above `high`. */
static int read_number(span text, int high)
{
    int number = length_of(text) > 0 ? 0 : -1;
    for (const char *c = text.start; c < text.end; c++) {
        number = number * 10 + (*c - '0');
        if (*c < '0' || *c > '9' || number > high)
            return -1;
    }
    return number;
}

static int read_value(const field_rule *rule, span item, span text, int *value)
{
    *value = read_number(text, rule->high);
    for (int i = 0; rule->names && rule->names[i]; i++) {
        if (length_of(text) >= SHORTEST_NAME && is_start_of(text, rule->names[i]))
            *value = rule->low + i;
    }
    if (*value >= rule->low)
        return 0;
    return weft_set_error(WEFT_INVALID, "cron %s is \"%.*s\"; it takes %s", rule->title,
                          QUOTE(item), rule->accepted);
}

static bool is_wildcard(weft__cron_field field, char c)
{
    return c == '*' || (c == '?' && (field == WEFT__CRON_DAY || field == WEFT__CRON_WEEKDAY));
}

/* Leaves `last` alone for a lone value that a step follows: "5/15" runs to the field's end. */
static int read_range(weft__cron_field field, span item, span text, int *first, int *last)
{
    const field_rule *rule = &rules[field];
    bool stepped = text.end != item.end;
    span upper = text;
    bool is_range = cut(&text, '-', &upper);
    int error = read_value(rule, item, text, first);
    if (!error && (is_range || !stepped))
        error = read_value(rule, item, upper, last);
    if (error || *first <= *last)
        return error;

    if (field == WEFT__CRON_WEEKDAY && *last == 0)
        *last = SUNDAY_AGAIN;
    else if (field == WEFT__CRON_WEEKDAY && *first == SUNDAY_AGAIN)
        *first = 0;
    else
        return weft_set_error(WEFT_INVALID,
                              "cron %s is \"%.*s\", which runs backwards; write %d-%d,%d-%d",
                              rule->title, QUOTE(item), *first, rule->high, rule->low, *last);
    return 0;
}

static int read_item(weft__cron_field field, span item, uint64_t *allowed)
{
    const field_rule *rule = &rules[field];
    int first = rule->low;
    int last = rule->high;
    int longest_step = last - first + 1;
    span range = item;
    span step_text;
    int step = cut(&range, '/', &step_text) ? read_number(step_text, longest_step) : 1;
    if (step < 1)
        return weft_set_error(WEFT_INVALID, "cron %s is \"%.*s\"; its step must be 1 to %d",
                              rule->title, QUOTE(item), longest_step);
    if (length_of(range) != 1 || !is_wildcard(field, *range.start)) {
        int error = read_range(field, item, range, &first, &last);
        if (error)
            return error;
    }
    for (int value = first; value <= last; value += step)
        *allowed |= UINT64_C(1) << (field == WEFT__CRON_WEEKDAY ? value % SUNDAY_AGAIN : value);
    return 0;
}

static int read_field(weft__cron_field field, span text, uint64_t *allowed)
{
    span rest = text;
    for (bool more = true; more;) {
        span item = rest;
        more = cut(&item, ',', &rest);
        if (length_of(item) == 0)
            return weft_set_error(WEFT_INVALID,
                                  "cron %s is \"%.*s\"; a comma needs a value on each side, "
                                  "with no space",
                                  rules[field].title, QUOTE(text));
        int error = read_item(field, item, allowed);
        if (error)
            return error;
    }
    return 0;
}

/* ---- Lines. */

static bool has_a_date(const weft__cron *cron)
{
    static const int longest[] = {0, 31, 29, 31, 30, 31, 30, 31, 31, 30, 31, 30, 31};
    int first_day = __builtin_ctzll(cron->allowed[WEFT__CRON_DAY]);
    for (int month = 1; month <= 12; month++) {
        if ((cron->allowed[WEFT__CRON_MONTH] >> month & 1) && first_day <= longest[month])
            return true;
    }
    return cron->either_day;
}

static int read_fields(weft__cron *cron, const span *fields)
{
    for (weft__cron_field field = 0; field < WEFT__CRON_FIELDS; field++) {
        int error = read_field(field, fields[field], &cron->allowed[field]);
        if (error)
            return error;
    }
    /* As in crontab(5), a day field counts as unrestricted if it starts with a star. */
    cron->either_day = !is_wildcard(WEFT__CRON_DAY, *fields[WEFT__CRON_DAY].start) &&
                       !is_wildcard(WEFT__CRON_WEEKDAY, *fields[WEFT__CRON_WEEKDAY].start);
    cron->wildcard_hour = *fields[WEFT__CRON_HOUR].start == '*' ||
                          cron->allowed[WEFT__CRON_HOUR] == (UINT64_C(1) << 24) - 1;
    if (has_a_date(cron))
        return 0;
    return weft_set_error(WEFT_INVALID,
                          "cron can never match: month \"%.*s\" has no day of month \"%.*s\"",
                          QUOTE(fields[WEFT__CRON_MONTH]), QUOTE(fields[WEFT__CRON_DAY]));
}

static const char *expand(span word)
{
    for (size_t i = 0; i < sizeof shorthands / sizeof shorthands[0]; i++) {
        if (length_of(word) == strlen(shorthands[i].name) && is_start_of(word, shorthands[i].name))
            return shorthands[i].line;
    }
    return nullptr;
}

int weft__cron_parse(weft__cron *cron, const char *line, bool utc)
{
    if (!line)
        return weft_set_error(WEFT_INVALID, "cron is NULL");
    int error = check_characters(line);
    if (error)
        return error;

    /* A line without seconds is read from the word before its first. */
    static const char zero[] = "0";
    span words[1 + WEFT__CRON_FIELDS] = {{zero, zero + 1}};
    int count = split(line, &words[1]);
    if (count > 0 && *words[1].start == '@') {
        const char *expanded = count == 1 ? expand(words[1]) : nullptr;
        if (!expanded)
            return weft_set_error(WEFT_INVALID,
                                  "cron is \"%.*s\"%s; a shorthand is one of @hourly, @daily, "
                                  "@midnight, @weekly, @monthly, @yearly and @annually, alone",
                                  QUOTE(words[1]), count > 1 ? " and more" : "");
        count = split(expanded, &words[1]);
    }
    if (count != WEFT__CRON_FIELDS && count != WEFT__CRON_FIELDS - 1)
        return weft_set_error(
            WEFT_INVALID,
            "cron \"%.*s\" has %d fields; it takes [second] minute hour day month "
            "weekday, parted by spaces",
            LONGEST_QUOTE, line, count);
    *cron = (weft__cron){.utc = utc};
    return read_fields(cron, &words[count == WEFT__CRON_FIELDS]);
}
