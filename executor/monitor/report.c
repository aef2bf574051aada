#include "executor/monitor/report.h"

#include <errno.h>
#include <inttypes.h>
#include <stdarg.h>

#include "executor/executor.h"
#include "executor/os/cancel.h"
#include "executor/os/memory.h"

enum { FIRST_CAPACITY = 4096, SPILL_SIZE = 64 * 1024 };

int weft__check_subjects(weft_executor *const *executors, size_t count, const FILE *out)
{
    if (count > 0 && !executors)
        return weft__refuse_null("executors");
    int error = 0;
    for (size_t i = 0; i < count; i++) {
        if (executors[i] && weft__check_executor(executors[i], "executors"))
            return WEFT_FORKED;
        if (!executors[i] && !error)
            error = weft_set_error(WEFT_INVALID, "executors[%zu] is NULL", i);
    }
    return error || out ? error : weft__refuse_null("out");
}

/* ---- Adding text. */

void weft__report_out_of_memory(weft__report *report)
{
    if (!report->error)
        report->error = weft__refuse_memory("the report");
}

static bool reserve(weft__report *report, size_t more)
{
    if (!report->error && more >= report->capacity - report->length) {
        size_t capacity = 2 * report->length + more + FIRST_CAPACITY;
        char *text = weft__reallocate(report->text, capacity);
        if (!text) {
            weft__report_out_of_memory(report);
            return false;
        }
        report->text = text;
        report->capacity = capacity;
    }
    return !report->error;
}

void weft__put_bytes(weft__report *report, const char *bytes, size_t length)
{
    if (!reserve(report, length))
        return;
    memcpy(report->text + report->length, bytes, length);
    report->length += length;
}

void weft__put(weft__report *report, const char *text)
{
    weft__put_bytes(report, text, strlen(text));
}

void weft__put_format(weft__report *report, const char *format, ...)
{
    for (size_t length = 0; reserve(report, length);) {
        size_t room = report->capacity - report->length;
        va_list arguments;
        va_start(arguments, format);
        length = (size_t)vsnprintf(report->text + report->length, room, format, arguments);
        va_end(arguments);
        if (length < room) {
            report->length += length;
            return;
        }
    }
}

void weft__put_decimal(weft__report *report, uint64_t value, unsigned places)
{
    for (; places > 0 && value % 10 == 0; places--)
        value /= 10;
    char digits[32];
    char *end = digits + sizeof digits, *first = end;
    for (unsigned place = 0; value > 0 || place <= places; place++, value /= 10) {
        if (place == places && places > 0)
            *--first = '.';
        *--first = (char)('0' + value % 10);
    }
    weft__put_bytes(report, first, (size_t)(end - first));
}

/* ---- Quoting. */

constexpr uint32_t NOT_UTF8 = UINT32_MAX;
#define REPLACEMENT "\xEF\xBF\xBD" /* U+FFFD */

/* The character that `text` begins with, and its size; or NOT_UTF8, and one. */
static uint32_t decode(const unsigned char *text, size_t *size)
{
    static const uint32_t least[] = {[2] = 0x80, [3] = 0x800, [4] = 0x10000};
    *size = 1;
    if (text[0] < 0x80)
        return text[0];
    if (text[0] < 0xC0 || text[0] >= 0xF8)
        return NOT_UTF8;
    size_t length = 2U + (text[0] >= 0xE0) + (text[0] >= 0xF0);
    uint32_t code = text[0] & (0x7FU >> length);
    for (size_t i = 1; i < length; i++) {
        if ((text[i] & 0xC0) != 0x80)
            return NOT_UTF8;
        code = code << 6 | (text[i] & 0x3FU);
    }
    if (code < least[length] || code > 0x10FFFF || (code >= 0xD800 && code <= 0xDFFF))
        return NOT_UTF8;
    *size = length;
    return code;
}

/* The control characters, and the two separators that some readers take to end a line. */
static bool is_control(uint32_t code)
{
    return code < ' ' || (code >= 0x7F && code <= 0x9F) || code == 0x2028 || code == 0x2029;
}

static bool is_plain(uint32_t code, weft__quoting quoting)
{
    if (code == '"' || code == '\\')
        return quoting == WEFT__FOR_PERSON;
    if (code == '\t')
        return quoting == WEFT__FOR_LABEL; /* which has no escape for it */
    return code != NOT_UTF8 && !is_control(code);
}

static void put_escape(weft__report *report, uint32_t code, unsigned char first_byte,
                       weft__quoting quoting)
{
    if (code == '\n')
        weft__put(report, "\\n");
    else if (code == '"' || code == '\\')
        weft__put_format(report, "\\%c", first_byte);
    else if (quoting == WEFT__FOR_PERSON && (code == NOT_UTF8 || code == first_byte))
        weft__put_format(report, "\\x%02x", (unsigned)first_byte);
    else if (quoting == WEFT__FOR_LABEL || code == NOT_UTF8)
        weft__put(report, REPLACEMENT);
    else
        weft__put_format(report, "\\u%04" PRIx32, code);
}

void weft__put_quoted(weft__report *report, const char *text, weft__quoting quoting)
{
    const char *plain = text; /* the start of a run that needs no escape */
    for (size_t size; *text; text += size) {
        uint32_t code = decode((const unsigned char *)text, &size);
        if (is_plain(code, quoting))
            continue;
        weft__put_bytes(report, plain, (size_t)(text - plain));
        put_escape(report, code, (unsigned char)*text, quoting);
        plain = text + size;
    }
    weft__put(report, plain);
}

void weft__put_task(weft__report *report, weft_fn fn, const char *name, weft__quoting quoting)
{
    if (name)
        weft__put_quoted(report, name, quoting);
    else
        weft__put_format(report, "task 0x%" PRIxPTR, (uintptr_t)fn);
}

/* ---- Writing. */

static void write_out(weft__report *report, FILE *out)
{
    if (report->error)
        return;
    /* A line-buffered stream may show a failure only in its error flag. */
    bool had_failed = ferror(out);
    errno = 0;
    bool whole =
        report->length == 0 || fwrite(report->text, 1, report->length, out) == report->length;
    if (!whole || fflush(out) != 0 || (ferror(out) && !had_failed))
        report->error = weft_set_error(WEFT_NO_RESOURCES, "cannot write to out: %s",
                                       strerror(errno ? errno : EIO));
    report->length = 0;
}

void weft__report_spill(weft__report *report, FILE *out)
{
    if (report->length >= SPILL_SIZE)
        weft__uncancelled(write_out(report, out));
}

int weft__report_finish(weft__report *report, FILE *out)
{
    weft__uncancelled(write_out(report, out));
    weft__free(report->text);
    return report->error;
}
