#include "factories/word.h"

#include <stdckdint.h>
#include <stdio.h>
#include <string.h>

#include <weft/pool.h>
#include <weft/time.h>

static int fold(char c)
{
    if (c >= 'A' && c <= 'Z')
        return c - 'A' + 'a';
    return c == '_' ? '-' : c;
}

/* Removes `keyword` from the front of the word, if it is there. */
static bool take_keyword(spec_word *word, const char *keyword)
{
    size_t length = strlen(keyword);
    if (length > word->length)
        return false;
    for (size_t i = 0; i < length; i++) {
        if (fold(word->text[i]) != keyword[i])
            return false;
    }
    *word = (spec_word){word->text + length, word->length - length};
    return true;
}

/* Removes the digits from the front of the word. False if there are none, or too many. */
static bool take_number(spec_word *word, int64_t *value)
{
    const char *start = word->text;
    *value = 0;
    for (; word->length > 0 && *word->text >= '0' && *word->text <= '9'; word->length--) {
        int digit = *word->text++ - '0';
        if (ckd_mul(value, *value, 10) || ckd_add(value, *value, digit))
            return false;
    }
    return word->text != start;
}

bool weft__word_is(spec_word word, const char *keyword)
{
    return take_keyword(&word, keyword) && word.length == 0;
}

int weft__word_index(spec_word word, const char *const *keywords)
{
    for (int i = 0; keywords[i]; i++) {
        if (weft__word_is(word, keywords[i]))
            return i;
    }
    return -1;
}

/* Reads a number and then one of `units`, each of which multiplies it by its entry in `scales`. */
static bool read_scaled(spec_word word, const char *const *units, const int64_t *scales,
                        int64_t *value)
{
    if (!take_number(&word, value))
        return false;
    int unit = weft__word_index(word, units);
    return unit >= 0 && !ckd_mul(value, *value, scales[unit]);
}

bool weft__word_number(spec_word word, int64_t *value)
{
    return take_number(&word, value) && word.length == 0;
}

bool weft__word_threads(spec_word word, int64_t *value)
{
    if (weft__word_number(word, value))
        return true;
    int64_t cpus = weft_cpu_count();
    if (!take_keyword(&word, "cpus"))
        return read_scaled(word, (const char *[]){"*cpus", nullptr}, &cpus, value);
    int64_t extra = 0;
    if (word.length > 0 && !(take_keyword(&word, "+") && weft__word_number(word, &extra)))
        return false;
    return !ckd_add(value, cpus, extra);
}

bool weft__word_bytes(spec_word word, int64_t *value)
{
    static const char *const units[] = {"", "k", "m", "g", nullptr};
    static const int64_t scales[] = {1, 1 << 10, 1 << 20, 1 << 30};
    return read_scaled(word, units, scales, value);
}

bool weft__word_duration(spec_word word, int64_t *value)
{
    static const char *const units[] = {"ms", "s", "m", "h", nullptr};
    static const int64_t scales[] = {WEFT_MILLISECOND, WEFT_SECOND, WEFT_MINUTE, WEFT_HOUR};
    return read_scaled(word, units, scales, value);
}

shown_word weft__word_show(spec_word word)
{
    shown_word shown = {};
    size_t used = 0;
    for (size_t i = 0; i < word.length; i++) {
        if (used + sizeof "\\xff..." > sizeof shown.text) {
            memcpy(shown.text + used, "...", sizeof "...");
            break;
        }
        unsigned char c = (unsigned char)word.text[i];
        if (c >= ' ' && c <= '~')
            shown.text[used++] = (char)c;
        else
            used += (size_t)snprintf(shown.text + used, sizeof "\\xff", "\\x%02x", c);
    }
    return shown;
}
