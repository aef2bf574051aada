/* explore [-t] [-w WEAKENING] COUNT FIRST_SEED [WORD...]
 *
 * Runs COUNT schedules, taking in turn the scenarios whose names contain one of the words, and
 * stops at the first that fails. Otherwise it says how often each ran. -t prints every step. */
#include <inttypes.h>
#include <signal.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/time.h>
#include <unistd.h>

#include "scenarios/kit.h"

enum {
    MOST_SCENARIOS = 256,
    SCHEDULES_PER_WATCH = 1000,
    WATCH_SECONDS = 10, /* of CPU time: hundreds of times what so many take */
    FOUND = 1,
    MISUSED = 2
};

typedef struct {
    const char *name;
    void (*run)(void);
    uint64_t schedules;
} scenario;

static scenario scenarios[MOST_SCENARIOS], *current;
static size_t scenario_count;
static uint64_t seed, first_seed;

int weakening; /* which of the edits in weakenings.py is in force, from 1 */

void register_scenario(const char *name, void (*run)(void))
{
    scenarios[scenario_count++] = (scenario){.name = name, .run = run};
}

void fail(const char *format, ...)
{
    printf("[  FAILED  ] %s, in schedule %" PRIu64 "\n  ", current->name, seed - first_seed + 1);
    va_list arguments;
    va_start(arguments, format);
    vprintf(format, arguments);
    va_end(arguments);
    printf("\n  to see it again: tests/schedules/run replay %s %" PRIu64 "\n", current->name, seed);
    fflush(stdout);
    _exit(FOUND);
}

static void on_signal(int signal)
{
    if (signal == SIGVTALRM)
        fail("livelock: a loop that takes no step");
    fail("crash: %s", strsignal(signal));
}

static void catch_signals(void)
{
    static const int fatal[] = {SIGSEGV, SIGBUS, SIGFPE, SIGILL, SIGABRT, SIGVTALRM};
    static char stack[1 << 16]; /* a bug may have wrecked the stack pointer */
    sigaltstack(&(stack_t){.ss_sp = stack, .ss_size = sizeof stack}, nullptr);
    for (size_t i = 0; i < sizeof fatal / sizeof *fatal; i++)
        sigaction(fatal[i], &(struct sigaction){.sa_handler = on_signal, .sa_flags = SA_ONSTACK},
                  nullptr);
}

static bool is_wanted(const char *name, char *const *words)
{
    for (char *const *word = words; *word; word++)
        if (strstr(name, *word))
            return true;
    return !*words;
}

int main(int argc, char **argv)
{
    for (int option; (option = getopt(argc, argv, "tw:")) != -1;) {
        tracing |= option == 't';
        if (option == 'w')
            weakening = (int)strtol(optarg, nullptr, 10);
    }
    size_t wanted = 0;
    for (size_t i = 0; argc - optind >= 2 && i < scenario_count; i++)
        if (is_wanted(scenarios[i].name, argv + optind + 2))
            scenarios[wanted++] = scenarios[i];
    if (wanted == 0) {
        fprintf(stderr, "no scenario has such a name\n");
        return MISUSED;
    }
    uint64_t count = strtoull(argv[optind], nullptr, 10);
    first_seed = strtoull(argv[optind + 1], nullptr, 10);

    catch_signals();
    for (seed = first_seed; seed - first_seed < count; seed++) {
        if ((seed - first_seed) % SCHEDULES_PER_WATCH == 0)
            setitimer(ITIMER_VIRTUAL, &(struct itimerval){.it_value.tv_sec = WATCH_SECONDS},
                      nullptr);
        current = &scenarios[seed % wanted];
        run_schedule(current->run, seed);
        current->schedules++;
        audit_probes();
    }
    for (const scenario *each = scenarios; each < scenarios + wanted; each++)
        printf("%s %" PRIu64 "\n", each->name, each->schedules);
    _exit(fflush(stdout) == 0 ? 0 : MISUSED); /* the library's destructors need a schedule */
}
