/* Runs part of a test in a forked process, where cmocka's assertions cannot be used. */
#ifndef TESTS_HOST_CHILD_H
#define TESTS_HOST_CHILD_H

#include <stddef.h>
#include <weft/task.h>

/* Forks, and calls fn(arg) in the child, which ends with what that returns, by _exit.
 * Returns the child's exit status, or 128 plus the signal that killed it. */
int in_child(weft_fn fn, void *arg);

/* In a child: ends it with a message and status 1 unless the condition holds. */
#define require(condition) require_at(condition, #condition, __FILE__, __LINE__)
void require_at(bool holds, const char *text, const char *file, int line);

/* In a child: leaves it only so much more address space. The sanitizers cannot live with that. */
void cap_memory(size_t spare_bytes);

#endif
