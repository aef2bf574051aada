/* Which CPU a thread is on.
 *
 * The kernel may wake a thread on the CPU of the thread that woke it, and leave the two there for
 * tens of milliseconds while another CPU idles. This is most common in a virtual machine. */
#ifndef WEFT_OS_PLACEMENT_H
#define WEFT_OS_PLACEMENT_H

#include <sched.h>

/* Negative if it is not known. */
static inline int weft__current_cpu(void)
{
    return sched_getcpu();
}

/* Moves the calling thread off that CPU, if its affinity has room for `threads` side by side and no
 * system-call filter is in force. Afterwards its affinity is what it was. */
void weft__leave_cpu(int cpu, int threads);

#endif
