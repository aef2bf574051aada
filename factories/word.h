/* The words of a spec, and what can be read from one. Nothing here depends on the locale. */
#ifndef WEFT_FACTORIES_WORD_H
#define WEFT_FACTORIES_WORD_H

#include <stddef.h>
#include <stdint.h>

/* A stretch of text, which need not end in a NUL. */
typedef struct {
    const char *text;
    size_t length;
} spec_word;

/* Compares with a lower-case keyword, taking any letter case, and _ for -. */
bool weft__word_is(spec_word word, const char *keyword);

/* The index of the word among `keywords`, which end in NULL; or -1. */
int weft__word_index(spec_word word, const char *const *keywords);

/* Each of these is false if the word has another form, or its value would pass INT64_MAX. */
bool weft__word_number(spec_word word, int64_t *value);
bool weft__word_threads(spec_word word, int64_t *value);  /* 4, cpus, 2*cpus, cpus+1 */
bool weft__word_bytes(spec_word word, int64_t *value);    /* 65536, 512k, 8M */
bool weft__word_duration(spec_word word, int64_t *value); /* 500ms, 30s, 5m, 1h: in nanoseconds */

/* A word made fit for a message: cut short, and with bytes that do not print spelled out. */
typedef struct {
    char text[48];
} shown_word;

shown_word weft__word_show(spec_word word);

#endif
