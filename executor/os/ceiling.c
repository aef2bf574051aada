#include "executor/os/ceiling.h"

#include <stdio.h>
#include <string.h>

#include "executor/os/atomic.h"
#include "executor/os/cancel.h"

static bool clock_source_is(const char *line)
{
    char text[16] = "";
    FILE *file = fopen("/sys/devices/system/clocksource/clocksource0/current_clocksource", "re");
    if (file) {
        text[fread(text, 1, sizeof text - 1, file)] = '\0';
        fclose(file);
    }
    return strcmp(text, line) == 0;
}

bool weft__kernel_counts_cycles(void)
{
    enum { UNKNOWN, NO, YES };
    static _Atomic int answer;
    int known = weft__load(&answer, relaxed);
    if (known == UNKNOWN) {
        /* The source comes first, since reading the counter may be forbidden where the clock does
         * not need it. But an emulator shows the source of a processor that is not ours. */
        weft__uncancelled(known = clock_source_is("tsc\n") && weft__cycles() != 0 ? YES : NO);
        weft__store(&answer, known, relaxed);
    }
    return known == YES;
}
