/* A call that is a cancellation point goes through this. Otherwise a pthread_cancel() would end the
 * thread in the middle of the library, with a lock held or an executor half closed. */
#ifndef WEFT_OS_CANCEL_H
#define WEFT_OS_CANCEL_H

#include <pthread.h>

#define weft__uncancelled(statement)                                                               \
    do {                                                                                           \
        int cancel_state;                                                                          \
        pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &cancel_state);                             \
        statement;                                                                                 \
        pthread_setcancelstate(cancel_state, &cancel_state);                                       \
    } while (0)

#endif
