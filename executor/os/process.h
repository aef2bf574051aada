/* What the whole process shares: its place in a line of forks, and thread-local storage. */
#ifndef WEFT_OS_PROCESS_H
#define WEFT_OS_PROCESS_H

#include <pthread.h>
#include <stdint.h>

/* The initial-exec model makes a thread-local as cheap as a global. Only glibc lets a library
 * that uses it be loaded by dlopen, and all such libraries share about 1,700 bytes. Weft must stay
 * within half of that: tests/host/loading.c loads two copies. */
#ifdef __GLIBC__
#define WEFT__THREAD_LOCAL [[gnu::tls_model("initial-exec")]] thread_local
#else
#define WEFT__THREAD_LOCAL thread_local
#endif

/* On the declaration of a shared variable, so that it is reached without an indirection. */
#define WEFT__HIDDEN [[gnu::visibility("hidden")]]

/* Goes up by one in the child of a fork(), while it has one thread. A handle that carries
 * another value was inherited. */
WEFT__HIDDEN extern uint32_t weft__generation;

/* Defines a function that runs in the child of every fork(). */
#define WEFT__AFTER_FORK(name)                                                                     \
    static void name(void);                                                                        \
    [[gnu::constructor]] static void name##_register(void)                                         \
    {                                                                                              \
        pthread_atfork(nullptr, nullptr, name);                                                    \
    }                                                                                              \
    static void name(void)

#endif
