/* Prints weft_cron_next() for each line of input, for check_cron.py.
 * A line is "AFTER CRON", and is answered by a number or by "refused: WHY". TZ gives the zone. */
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

#include <weft/weft.h>

int main(void)
{
    char line[1024];
    while (fgets(line, sizeof line, stdin)) {
        char *cron;
        int64_t next;
        int64_t after = strtoll(line, &cron, 10);
        if (weft_cron_next(cron, false, after, &next) == 0)
            printf("%" PRId64 "\n", next);
        else
            printf("refused: %s\n", weft_last_error());
    }
    return 0;
}
