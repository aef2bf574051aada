/* A libFuzzer target for weft_cron_next(). The input is a flag byte, a date and a line. */
#include <stdlib.h>
#include <string.h>

#include <weft/weft.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static void require(bool condition)
{
    if (!condition)
        abort();
}

static void check(const char *line, bool utc, int64_t after)
{
    int64_t next;
    int error = weft_cron_next(line, utc, after, &next);
    if (error) {
        require(error == WEFT_INVALID && strstr(weft_last_error(), "cron"));
        return;
    }
    require(next > after);

    /* Nothing matches in between, so a later start gives the same answer. */
    int64_t again;
    require(weft_cron_next(line, utc, after + (next - after) / 2, &again) == 0 && again == next);
    require(weft_cron_next(line, utc, next - 1, &again) == 0 && again == next);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    int32_t after;
    size_t header = 1 + sizeof after;
    if (size < header)
        return 0;
    memcpy(&after, data + 1, sizeof after);
    char *line = strndup((const char *)data + header, size - header);
    setenv("TZ", "EST5EDT,M3.2.0,M11.1.0", 1);
    check(line, data[0] & 1, after * INT64_C(8));
    free(line);
    return 0;
}
