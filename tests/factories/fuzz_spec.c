/* Any text gives either an executor with sane limits or a refusal in one printable line, and the
 * same verdict in capitals with other separators. */
#include <ctype.h>
#include <stdlib.h>
#include <string.h>

#include <weft/weft.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static void require(bool condition)
{
    if (!condition)
        abort();
}

/* The limits that a spec gives, or zeros if it is refused. */
static weft_limits try_spec(const char *spec)
{
    weft_limits limits = {};
    weft_executor *ex = weft_executors_from_spec(spec, nullptr, nullptr);
    if (ex) {
        require(weft_get_limits(ex, &limits) == 0);
        require(limits.core_size >= 0 && limits.max_size >= limits.core_size);
        require(limits.max_size >= 1 && limits.keep_alive >= 0);
        weft_close(ex);
    } else {
        require(weft_last_error_code() == WEFT_INVALID && *weft_last_error());
        for (const char *c = weft_last_error(); *c; c++)
            require(isprint((unsigned char)*c));
    }
    return limits;
}

static char retype(char c)
{
    switch (c) {
    case ' ':
        return '\t';
    case ',':
        return ';';
    case '-':
        return '_';
    default:
        return (char)toupper((unsigned char)c);
    }
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    char *spec = strndup((const char *)data, size);
    weft_limits plain = try_spec(spec);

    for (char *c = spec; *c; c++)
        *c = retype(*c);
    weft_limits retyped = try_spec(spec);
    require(retyped.core_size == plain.core_size && retyped.max_size == plain.max_size);
    require(retyped.keep_alive == plain.keep_alive);
    require(retyped.queue_capacity == plain.queue_capacity);
    free(spec);
    return 0;
}
