/* What the test process uses and prints. */
#ifndef TESTS_SUPPORT_PROCESS_H
#define TESTS_SUPPORT_PROCESS_H

#include <stddef.h>
#include <stdio.h>

/* The kernel lists a thread for a moment after it is joined, so poll for a fall in this count. */
int thread_count(void);
int descriptor_count(void);
long context_switches(void); /* voluntary ones, by every thread but the caller */
size_t heap_in_use(void);    /* bytes from malloc; 0 where the allocator does not say */

/* Keeps the calling thread on that CPU. False if it may not run there. */
bool pin_to_cpu(int cpu);

/* Collects what the process writes to stderr between the two calls. Assert only after the end. */
typedef struct {
    FILE *file;
    int saved;
    char text[4096];
} capture;

void capture_begin(capture *self);
const char *capture_end(capture *self);

#endif
