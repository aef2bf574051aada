#include "support/test.h"

#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum {
    MAX_TESTS = 4096,
    MAX_NAME = 128,
    WATCHDOG_SECONDS = 60 /* longer than PATIENCE, so that a failed wait gets to name its line */
};

static struct CMUnitTest tests[MAX_TESTS];
static char names[MAX_TESTS][MAX_NAME];
static size_t test_count;

/* Aborts, so that a debugger or a core file shows where every thread is stuck. */
static void bark(int)
{
    static const char message[] = "watchdog: the running test hangs\n";
    (void)!write(STDERR_FILENO, message, sizeof message - 1);
    abort();
}

static int wind_watchdog(void **)
{
    fflush(stdout);
    alarm(WATCHDOG_SECONDS);
    return 0;
}

void test_register(const char *variant, const char *name, CMUnitTestFunction run, void *state)
{
    if (test_count == MAX_TESTS) {
        fprintf(stderr, "more than %d tests in one program\n", MAX_TESTS);
        abort();
    }
    snprintf(names[test_count], MAX_NAME, "%s%s%s", variant ? variant : "", variant ? "/" : "",
             name);
    tests[test_count] = (struct CMUnitTest){.name = names[test_count],
                                            .test_func = run,
                                            .setup_func = wind_watchdog,
                                            .initial_state = state};
    test_count++;
}

void check_equal(intmax_t actual, intmax_t expected, const char *what, const char *file, int line)
{
    if (actual != expected) {
        print_error("%s is %jd, not %jd\n", what, actual, expected);
        _fail(file, line);
    }
}

void check_between(intmax_t actual, intmax_t low, intmax_t high, const char *what, const char *file,
                   int line)
{
    if (actual < low || actual > high) {
        print_error("%s is %jd, not between %jd and %jd\n", what, actual, low, high);
        _fail(file, line);
    }
}

void check_contains(const char *text, const char *part, const char *file, int line)
{
    if (!text || !strstr(text, part)) {
        print_error("\"%s\" does not contain \"%s\"\n", text ? text : "(null)", part);
        _fail(file, line);
    }
}

static bool is_wanted(const char *name, char *const *words)
{
    for (char *const *word = words; *word; word++) {
        if (strstr(name, *word))
            return true;
    }
    return !*words;
}

int main(int argc, char **argv)
{
    if (argc == 2 && strcmp(argv[1], "--list") == 0) {
        for (size_t i = 0; i < test_count; i++)
            puts(tests[i].name);
        return EXIT_SUCCESS;
    }

    size_t wanted = 0;
    for (size_t i = 0; i < test_count; i++) {
        if (is_wanted(tests[i].name, argv + 1))
            tests[wanted++] = tests[i];
    }
    if (wanted == 0) {
        fprintf(stderr, "no test has such a name; try --list\n");
        return EXIT_FAILURE;
    }

    signal(SIGALRM, bark);
    int failed = _cmocka_run_group_tests(argv[0], tests, wanted, nullptr, nullptr);
    return failed ? EXIT_FAILURE : EXIT_SUCCESS;
}
