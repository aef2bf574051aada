/* The harness: cmocka, with tests that register themselves and a main that runs each of them under
 * a watchdog.
 *
 *     TEST(discarded_task_settles_its_future)
 *     {
 *         ...
 *     }
 *
 * `program WORD...` runs the tests whose name contains one of the words, and `program --list`
 * names them all. cmocka's assertions work only on the main thread: other threads record what they
 * see, and the test asserts on the record. */
#ifndef TESTS_SUPPORT_TEST_H
#define TESTS_SUPPORT_TEST_H

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#define COUNT_OF(array) (sizeof(array) / sizeof((array)[0]))

/* The sanitizers replace the allocator and slow everything down. */
#define THREAD_SANITIZED __has_feature(thread_sanitizer)
#define SANITIZED (__has_feature(address_sanitizer) || THREAD_SANITIZED)

/* Adds a test, before main. `variant` may be NULL; otherwise the test is named "variant/name".
 * `run` finds `state` behind its argument. */
void test_register(const char *variant, const char *name, CMUnitTestFunction run, void *state);

#define TEST(name)                                                                                 \
    static void name(void);                                                                        \
    static void run_##name(void **)                                                                \
    {                                                                                              \
        name();                                                                                    \
    }                                                                                              \
    [[gnu::constructor]] static void register_##name(void)                                         \
    {                                                                                              \
        test_register(nullptr, #name, run_##name, nullptr);                                        \
    }                                                                                              \
    static void name(void)

/* Compares signed values and prints them in decimal, which cmocka's own assertion does not. */
#define assert_equal(actual, expected)                                                             \
    check_equal((intmax_t)(actual), (intmax_t)(expected), #actual, __FILE__, __LINE__)
#define assert_ok(call) assert_equal(call, 0)
#define assert_between(actual, low, high)                                                          \
    check_between((intmax_t)(actual), (intmax_t)(low), (intmax_t)(high), #actual, __FILE__,        \
                  __LINE__)
#define assert_contains(text, part) check_contains(text, part, __FILE__, __LINE__)

void check_equal(intmax_t actual, intmax_t expected, const char *what, const char *file, int line);
void check_between(intmax_t actual, intmax_t low, intmax_t high, const char *what, const char *file,
                   int line);
void check_contains(const char *text, const char *part, const char *file, int line);

#endif
