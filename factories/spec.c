#include "factories/spec.h"

#include <stdio.h>
#include <string.h>

#include <weft/error.h>

#include "factories/word.h"

#define SPACES " \t\n\v\f\r"
#define SEPARATORS SPACES ",;"
#define NO_BREAK_SPACE "\xc2\xa0"

/* In the order of recipe_kind. */
static const char *const kind_names[] = {"fixed",     "single",        "cached", "pool",
                                         "scheduled", "work-stealing", nullptr};

/* ---- Values. A reader stores its value and returns NULL, or returns what it would have taken. */

static const char *read_text(weft__spec *spec, spec_word value, const char **field)
{
    /* Each of these would end up in the name, where the writer cannot have meant it to. */
    if (memchr(value.text, '=', value.length))
        return "text without a second =";
    if (value.text[0] == '"' || value.text[0] == '\'')
        return "one word, without quotes around it";
    if (memmem(value.text, value.length, NO_BREAK_SPACE, strlen(NO_BREAK_SPACE)))
        return "text without a no-break space";
    char *copy = memcpy(spec->names + spec->names_used, value.text, value.length);
    copy[value.length] = '\0';
    spec->names_used += value.length + 1;
    *field = copy;
    return nullptr;
}

static const char *read_name(weft__spec *spec, spec_word value)
{
    return read_text(spec, value, &spec->recipe.config.name);
}

static const char *read_thread_name(weft__spec *spec, spec_word value)
{
    return read_text(spec, value, &spec->recipe.config.threads.name);
}

static const char *read_count(spec_word value, bool zero_allowed, int *field)
{
    int64_t count;
    if (!weft__word_threads(value, &count) || count > RECIPE_MAX_THREADS ||
        (count == 0 && !zero_allowed)) {
        return zero_allowed ? "a number, cpus, N*cpus or cpus+N, from 0 to 32767"
                            : "a number, cpus, N*cpus or cpus+N, from 1 to 32767";
    }
    *field = (int)count;
    return nullptr;
}

static const char *read_threads(weft__spec *spec, spec_word value)
{
    return read_count(value, false, &spec->recipe.config.core_size);
}

static const char *read_core(weft__spec *spec, spec_word value)
{
    return read_count(value, true, &spec->recipe.config.core_size);
}

static const char *read_max(weft__spec *spec, spec_word value)
{
    return read_count(value, false, &spec->recipe.config.max_size);
}

static const char *read_queue(weft__spec *spec, spec_word value)
{
    weft_pool_config *config = &spec->recipe.config;
    int64_t capacity = 0;
    if (weft__word_is(value, "unbounded") || weft__word_number(value, &capacity)) {
        config->queue_capacity = (size_t)capacity;
        return nullptr;
    }
    if (spec->recipe.kind == RECIPE_SCHEDULED || spec->recipe.kind == RECIPE_WORK_STEALING)
        return "a capacity or unbounded, for this kind of executor";
    if (weft__word_is(value, "synchronous"))
        config->queue = WEFT_QUEUE_SYNCHRONOUS;
    else if (weft__word_is(value, "priority"))
        config->queue = WEFT_QUEUE_PRIORITY;
    else
        return "a capacity, unbounded, synchronous or priority";
    return nullptr;
}

static const char *read_keep_alive(weft__spec *spec, spec_word value)
{
    weft_ns duration;
    if (!weft__word_duration(value, &duration))
        return "a whole number and a unit, such as 500ms, 30s, 5m or 1h, under 292 years";
    spec->recipe.config.keep_alive = duration == 0 ? WEFT_NO_WAIT : duration;
    return nullptr;
}

static const char *read_reject(weft__spec *spec, spec_word value)
{
    /* In the order of weft_reject_policy. */
    static const char *const names[] = {"abort",          "caller-runs", "discard",
                                        "discard-oldest", "block",       nullptr};
    int policy = weft__word_index(value, names);
    if (policy < 0)
        return "abort, caller-runs, discard, discard-oldest or block";
    spec->recipe.config.rejection.policy = (weft_reject_policy)policy;
    return nullptr;
}

static const char *read_stack(weft__spec *spec, spec_word value)
{
    int64_t bytes;
    if (!weft__word_bytes(value, &bytes) || bytes == 0)
        return "a size above 0, such as 65536, 512k or 8M";
    spec->recipe.config.threads.stack_size = (size_t)bytes;
    return nullptr;
}

static const char *read_measure(weft__spec *spec, spec_word value)
{
    spec->recipe.measure = weft__word_is(value, "true");
    return spec->recipe.measure || weft__word_is(value, "false") ? nullptr : "true or false";
}

/* ---- Keys. */

typedef enum {
    KEY_NAME,
    KEY_THREADS,
    KEY_CORE,
    KEY_MAX,
    KEY_QUEUE,
    KEY_KEEP_ALIVE,
    KEY_REJECT,
    KEY_THREAD_NAME,
    KEY_STACK,
    KEY_MEASURE,
    KEY_COUNT
} spec_key;

#define KIND(name) (1u << RECIPE_##name)
constexpr unsigned ANY_KIND = ~0U;

static const struct {
    const char *name;
    const char *(*read)(weft__spec *spec, spec_word value);
    unsigned kinds; /* those that it fits */
} keys[KEY_COUNT] = {
    [KEY_NAME] = {"name", read_name, ANY_KIND},
    [KEY_THREADS] = {"threads", read_threads, ~(KIND(SINGLE) | KIND(CACHED))},
    [KEY_CORE] = {"core", read_core, KIND(POOL)},
    [KEY_MAX] = {"max", read_max, KIND(POOL) | KIND(CACHED)},
    [KEY_QUEUE] = {"queue", read_queue, ~KIND(CACHED)},
    [KEY_KEEP_ALIVE] = {"keep-alive", read_keep_alive, KIND(POOL) | KIND(CACHED)},
    [KEY_REJECT] = {"reject", read_reject, ANY_KIND},
    [KEY_THREAD_NAME] = {"thread-name", read_thread_name, ANY_KIND},
    [KEY_STACK] = {"stack", read_stack, ANY_KIND},
    [KEY_MEASURE] = {"measure", read_measure, ANY_KIND},
};

static bool key_fits(spec_key key, recipe_kind kind)
{
    return keys[key].kinds >> kind & 1;
}

/* KEY_COUNT if there is no such key. */
static spec_key find_key(spec_word name)
{
    spec_key key = 0;
    while (key < KEY_COUNT && !weft__word_is(name, keys[key].name))
        key++;
    return key;
}

/* ---- Pairs. */

typedef struct {
    spec_word key, value;
} spec_pair;

/* Skips any of `skipped`, then takes everything up to the first of `stops`. */
static spec_word take_word(const char **cursor, const char *skipped, const char *stops)
{
    const char *start = *cursor + strspn(*cursor, skipped);
    size_t length = strcspn(start, stops);
    *cursor = start + length;
    return (spec_word){start, length};
}

static bool take_equals_sign(const char **cursor)
{
    *cursor += strspn(*cursor, SPACES);
    if (**cursor != '=')
        return false;
    ++*cursor;
    return true;
}

/* Space may follow an equals sign, but in "name= max=4" what follows is the next pair. */
static bool next_pair_follows(const char *cursor)
{
    if (strspn(cursor, SPACES) == 0)
        return false;
    take_word(&cursor, SPACES, SEPARATORS "=");
    return take_equals_sign(&cursor);
}

static int take_pair(const char **cursor, spec_pair *pair)
{
    *pair = (spec_pair){.key = take_word(cursor, SEPARATORS, SEPARATORS "=")};
    if (take_equals_sign(cursor) && !next_pair_follows(*cursor))
        pair->value = take_word(cursor, SPACES, SEPARATORS);
    if (pair->value.length > 0)
        return 0;
    if (find_key(pair->key) == KEY_COUNT) { /* most likely the rest of the value before it */
        return weft_set_error(WEFT_INVALID,
                              "spec: stray \"%s\": expected key=value, with no space, comma or "
                              "semicolon inside the value",
                              weft__word_show(pair->key).text);
    }
    return weft_set_error(WEFT_INVALID, "spec: \"%s\" has no value: expected key=value",
                          weft__word_show(pair->key).text);
}

static int refuse(spec_pair pair, const char *problem, const char *detail)
{
    return weft_set_error(WEFT_INVALID, "spec: %s=%s: %s %s", weft__word_show(pair.key).text,
                          weft__word_show(pair.value).text, problem, detail);
}

static int refuse_key(spec_pair pair, const char *problem, recipe_kind kind)
{
    char list[128];
    int used = snprintf(list, sizeof list, "%s takes", kind_names[kind]);
    for (spec_key key = 0; key < KEY_COUNT; key++) {
        if (key_fits(key, kind)) {
            used += snprintf(list + used, sizeof list - (size_t)used, "%s %s", key ? "," : "",
                             keys[key].name);
        }
    }
    return refuse(pair, problem, list);
}

/* `given` holds the pair that each key has had so far. */
static int apply_pair(weft__spec *spec, spec_pair pair, spec_pair *given)
{
    spec_key key = find_key(pair.key);
    if (key == KEY_COUNT)
        return refuse_key(pair, "unknown key;", spec->recipe.kind);
    if (!key_fits(key, spec->recipe.kind))
        return refuse_key(pair, "this key does not fit;", spec->recipe.kind);
    if (given[key].key.text)
        return refuse(pair, "repeated key; it is already", weft__word_show(given[key].value).text);
    given[key] = pair;
    const char *expected = keys[key].read(spec, pair.value);
    return expected ? refuse(pair, "expected", expected) : 0;
}

/* Refuses pairs that contradict each other, in the spec's own words rather than the config's. */
static int check_together(const weft__recipe *recipe, const spec_pair *given)
{
    const weft_pool_config *config = &recipe->config;
    bool has_core = given[KEY_CORE].key.text;
    bool has_max = given[KEY_MAX].key.text;
    bool ordered = config->ordered || (recipe->kind == RECIPE_SCHEDULED && config->core_size <= 1);

    if (given[KEY_THREADS].key.text && (has_core || has_max))
        return refuse(given[KEY_THREADS], "expected", "either threads, or core and max");
    if (has_core && !has_max && config->core_size == 0)
        return refuse(given[KEY_CORE], "expected", "max as well, or a core of at least 1");
    if (has_max && config->max_size < config->core_size) {
        return refuse(given[KEY_MAX], "expected at least core, which is",
                      weft__word_show(given[KEY_CORE].value).text);
    }
    if (ordered && config->rejection.policy == WEFT_REJECT_CALLER_RUNS) {
        return refuse(given[KEY_REJECT], "expected",
                      "abort, discard, discard-oldest or block, for an ordered executor");
    }
    return 0;
}

int weft__spec_parse(weft__spec *spec, const char *text, const weft_thread_factory *threads)
{
    if (!text)
        return weft_set_error(WEFT_INVALID, "spec is NULL");
    if (strnlen(text, SPEC_MAX_LENGTH + 1) > SPEC_MAX_LENGTH)
        return weft_set_error(WEFT_INVALID, "spec is longer than %d bytes", SPEC_MAX_LENGTH);

    spec_word kind_name = take_word(&text, SEPARATORS, SEPARATORS);
    int kind = weft__word_index(kind_name, kind_names);
    if (kind < 0) {
        return weft_set_error(WEFT_INVALID,
                              "spec: the kind is \"%s\": expected fixed, single, cached, pool, "
                              "scheduled or work-stealing",
                              weft__word_show(kind_name).text);
    }
    spec->recipe = weft__recipe_for((recipe_kind)kind, threads);
    spec->names_used = 0;

    spec_pair given[KEY_COUNT] = {};
    while (text[strspn(text, SEPARATORS)] != '\0') {
        spec_pair pair;
        if (take_pair(&text, &pair) != 0 || apply_pair(spec, pair, given) != 0)
            return WEFT_INVALID;
    }
    return check_together(&spec->recipe, given);
}
