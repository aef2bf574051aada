/* weft_parallel_sort. */
#include "shapes.h"

#include <stdlib.h>
#include <string.h>

/* An element's key is its first `key_size` bytes, and the rest tell it from its equals. */
typedef struct {
    unsigned char *bytes;
    size_t count, size, key_size;
} array;

typedef enum {
    RANDOM,
    SORTED,
    REVERSED,
    REVERSED_WITH_TIES,
    FEW_VALUES,
    MANY_REPEATS,
    MOSTLY_EQUAL,
    ALL_EQUAL,
    ORGAN_PIPE,
    SAWTOOTH,
    NEARLY_SORTED,
    LOCALLY_SHUFFLED,
    GREATEST_FIRST,
    SORTED_THEN_RANDOM,
    PATTERNS
} pattern;

static uint64_t key_for(pattern shape, size_t i, size_t count, uint64_t random)
{
    uint64_t keys[PATTERNS] = {
        [RANDOM] = random,
        [SORTED] = i,
        [REVERSED] = count - i,
        [REVERSED_WITH_TIES] = (count - i) / 2,
        [FEW_VALUES] = random % 5,
        [MANY_REPEATS] = random % (count / 30 + 1),
        [MOSTLY_EQUAL] = random % 3 ? 1 << 20 : random / 3,
        [ORGAN_PIPE] = i < count / 2 ? i : count - i,
        [SAWTOOTH] = i % 300,
        [NEARLY_SORTED] = random % 200 ? i : random / 200 % count,
        [LOCALLY_SHUFFLED] = i + random % 50,
        [GREATEST_FIRST] = i == 0 ? count : i,
        [SORTED_THEN_RANDOM] = i <= count / 2 ? i : random % count,
    };
    return keys[shape];
}

static array make_array(size_t count, size_t size, pattern shape, uint64_t *seed)
{
    array made = {malloc(count * size + 1), count, size, size < 6 ? (size + 1) / 2 : 3};
    for (size_t i = 0; i < count; i++) {
        uint64_t key = key_for(shape, i, count, next_random(seed));
        for (size_t at = 0; at < size; at++)
            made.bytes[i * size + at] =
                (unsigned char)(at < made.key_size ? key >> 8 * (made.key_size - 1 - at)
                                                   : next_random(seed));
    }
    return made;
}

static int compare_prefix(const void *a, const void *b, void *length)
{
    return memcmp(a, b, *(size_t *)length);
}

static int compare_then_by_address(const void *a, const void *b, void *length)
{
    const char *left = *(char *const *)a, *right = *(char *const *)b;
    int order = compare_prefix(left, right, length);
    return order ? order : (left > right) - (left < right);
}

/* The one stable order, found by libc. */
static unsigned char *sorted_copy(array input, size_t key_size)
{
    unsigned char **order = malloc(input.count * sizeof *order + 1);
    for (size_t i = 0; i < input.count; i++)
        order[i] = input.bytes + i * input.size;
    qsort_r(order, input.count, sizeof *order, compare_then_by_address, &key_size);
    unsigned char *copy = malloc(input.count * input.size + 1);
    for (size_t i = 0; i < input.count; i++)
        memcpy(copy + i * input.size, order[i], input.size);
    free(order);
    return copy;
}

static void assert_sorts_by(int (*compare)(const void *a, const void *b, void *length),
                            weft_executor *ex, array input)
{
    unsigned char *expected = sorted_copy(input, input.key_size);
    assert_ok(
        weft_parallel_sort(ex, input.bytes, input.count, input.size, compare, &input.key_size));
    if (memcmp(input.bytes, expected, input.count * input.size) != 0)
        fail_msg("%zu elements of %zu bytes are out of order", input.count, input.size);
    free(expected);
    free(input.bytes);
}

static void assert_sorts(weft_executor *ex, array input)
{
    assert_sorts_by(compare_prefix, ex, input);
}

static const size_t sizes[] = {1, 2, 3, 4, 6, 8, 12, 16, 24, 32, 33, 100, 300};

TEST(sort_is_stable_at_every_small_count)
{
    uint64_t seed = 1;
    for (size_t count = 0; count <= 270; count++)
        for (pattern shape = 0; shape < PATTERNS; shape++)
            assert_sorts(nullptr, make_array(count, sizes[next_random(&seed) % COUNT_OF(sizes)],
                                             shape, &seed));
}

TEST_ON_BOTH(sort_is_stable_for_every_size_and_pattern)
{
    uint64_t seed = 2;
    for (size_t i = 0; i < COUNT_OF(sizes); i++)
        for (pattern shape = 0; shape < PATTERNS; shape++) {
            size_t count = next_random(&seed) % (SANITIZED ? 40000 : 200'000) / (4 + sizes[i] / 4);
            assert_sorts(ex, make_array(count, sizes[i], shape, &seed));
        }
}

/* An array this long gets a buffer of half its size. */
enum { LONG_COUNT = 131073 };

TEST(long_sort_is_stable_for_every_pattern)
{
    uint64_t seed = 6;
    for (pattern shape = 0; shape < PATTERNS; shape++)
        if (!THREAD_SANITIZED || shape == RANDOM)
            assert_sorts(nullptr, make_array(LONG_COUNT + shape % 2, 8, shape, &seed));
    assert_sorts(nullptr, make_array(LONG_COUNT, 33, SAWTOOTH, &seed));
    if (!SANITIZED) /* with enough buffer for huge pages */
        assert_sorts(nullptr, make_array(600'000, 32, FEW_VALUES, &seed));
}

TEST(sort_takes_huge_elements)
{
    uint64_t seed = 3;
    assert_sorts(nullptr, make_array(9, 100'000, RANDOM, &seed));
    assert_sorts(nullptr, make_array(9, 100'000, REVERSED, &seed));
}

static int compare_and_count(const void *a, const void *b, void *calls)
{
    atomic_fetch_add((atomic_size_t *)calls, 1);
    return memcmp(a, b, 3);
}

static size_t comparisons_for(pattern shape, size_t count)
{
    uint64_t seed = 4;
    array input = make_array(count, 8, shape, &seed);
    atomic_size_t calls = 0;
    assert_ok(weft_parallel_sort(nullptr, input.bytes, count, 8, compare_and_count, &calls));
    free(input.bytes);
    return calls;
}

TEST(sort_makes_few_comparisons)
{
    size_t count = 1 << 15;
    assert_between(comparisons_for(SORTED, count), count - 1, count * 101 / 100);
    assert_between(comparisons_for(REVERSED, LONG_COUNT), LONG_COUNT - 1, LONG_COUNT * 101 / 100);
    assert_between(comparisons_for(GREATEST_FIRST, LONG_COUNT), LONG_COUNT - 1, 3 * LONG_COUNT);
    assert_between(comparisons_for(REVERSED, count), count - 1, count * 101 / 100);
    assert_between(comparisons_for(ALL_EQUAL, count), count - 1, count * 101 / 100);
    assert_between(comparisons_for(ORGAN_PIPE, count), count, 3 * count);
    assert_between(comparisons_for(FEW_VALUES, count), count, 4 * count);
    assert_between(comparisons_for(NEARLY_SORTED, count), count, 5 * count);
    assert_between(comparisons_for(RANDOM, count), count, 15 * count);
}

typedef struct {
    pthread_t caller;
    latch helped;
} slow_sort;

/* Is slow until another thread has joined in. */
static int compare_slowly(const void *a, const void *b, void *arg)
{
    slow_sort *sort = arg;
    if (!pthread_equal(pthread_self(), sort->caller))
        latch_signal(&sort->helped);
    else if (latch_count(&sort->helped) == 0)
        nap(MOMENT / 20);
    return memcmp(a, b, 3);
}

static bool short_sort_is_helped(weft_executor *ex)
{
    uint64_t seed = 8;
    array input = make_array(100, 8, RANDOM, &seed);
    slow_sort sort = {.caller = pthread_self()};
    assert_ok(weft_parallel_sort(ex, input.bytes, input.count, input.size, compare_slowly, &sort));
    free(input.bytes);
    return latch_count(&sort.helped) > 0;
}

TEST_ON_BOTH(short_sort_is_shared_if_its_comparisons_are_slow)
{
    assert_eventually(short_sort_is_helped(ex));
}

static int is_greater(const void *a, const void *b, void *length)
{
    return compare_prefix(a, b, length) > 0;
}

static int never_equal(const void *a, const void *b, void *length)
{
    return is_greater(a, b, length) ? 1 : -1;
}

TEST(sort_needs_only_to_know_which_is_greater)
{
    uint64_t seed = 7;
    for (pattern shape = 0; shape < PATTERNS; shape++) {
        assert_sorts_by(is_greater, nullptr, make_array(5000, 8, shape, &seed));
        assert_sorts_by(never_equal, nullptr, make_array(5000, 8, shape, &seed));
    }
}

/* Reads both elements whole, so that ASan sees a stray pointer, and answers at random. */
static int compare_wildly(const void *a, const void *b, void *size)
{
    static thread_local uint64_t state;
    state += (uint64_t)memcmp(a, b, *(size_t *)size);
    return (int)(next_random(&state) % 3) - 1;
}

static int compare_in_a_circle(const void *a, const void *b, void *size)
{
    size_t last = *(size_t *)size - 1;
    return (((const unsigned char *)a)[last] + 256 - ((const unsigned char *)b)[last]) % 3 - 1;
}

TEST(inconsistent_comparison_loses_no_element)
{
    uint64_t seed = 5;
    for (size_t round = 0; round < 10 * COUNT_OF(sizes); round++) {
        size_t size = sizes[round % COUNT_OF(sizes)];
        size_t count = next_random(&seed) % (round % 5 || size > 33 ? 300 : 20000);
        if (round == 4 || round == 5)
            count = LONG_COUNT;
        array input = make_array(count, size, RANDOM, &seed);
        unsigned char *before = sorted_copy(input, size);
        assert_ok(weft_parallel_sort(nullptr, input.bytes, count, size,
                                     round % 2 ? compare_wildly : compare_in_a_circle, &size));
        unsigned char *after = sorted_copy(input, size);
        assert_equal(memcmp(before, after, count * size), 0);
        free(before);
        free(after);
        free(input.bytes);
    }
}

typedef struct {
    alignas(32) int key;
} aligned_element;

static int compare_aligned(const void *a, const void *b, void *misaligned)
{
    if (((uintptr_t)a | (uintptr_t)b) % alignof(aligned_element))
        latch_signal(misaligned);
    return ((const aligned_element *)a)->key - ((const aligned_element *)b)->key;
}

TEST(comparison_sees_elements_as_aligned_as_the_array)
{
    static aligned_element elements[500];
    latch misaligned = {};
    for (size_t count = 10; count <= COUNT_OF(elements); count += 35) {
        for (size_t i = 0; i < count; i++)
            elements[i].key = (int)(i * 37 % 101);
        assert_ok(weft_parallel_sort(nullptr, elements, count, sizeof *elements, compare_aligned,
                                     &misaligned));
    }
    assert_equal(latch_count(&misaligned), 0);
}

TEST(bad_sort_arguments_are_named)
{
    char bytes[] = "ba";
    size_t one = 1;
    assert_invalid(weft_parallel_sort(nullptr, nullptr, 2, 1, compare_prefix, &one), "base");
    assert_invalid(weft_parallel_sort(nullptr, bytes, 2, 0, compare_prefix, &one), "size");
    assert_invalid(weft_parallel_sort(nullptr, bytes, 2, 1, nullptr, nullptr), "compare");
    assert_invalid(weft_parallel_sort(nullptr, bytes, SIZE_MAX / 2, 4, compare_prefix, &one),
                   "count");
    assert_ok(weft_parallel_sort(nullptr, nullptr, 0, 1, compare_prefix, &one));

    weft_executor *ordered = pool_with(.ordered = true);
    assert_equal(weft_parallel_sort(ordered, bytes, 2, 1, compare_prefix, &one), WEFT_UNSUPPORTED);
    assert_string_equal(bytes, "ba");
    weft_close(ordered);
}
