/* Shortages on demand. The program is linked with the library's objects and --wrap, so each request
 * that the library makes of the system comes here first, where it is counted and may be denied. */
#ifndef TESTS_FAULTS_SHORTAGE_H
#define TESTS_FAULTS_SHORTAGE_H

#include <pthread.h>

typedef enum { MEMORY, THREAD, DESCRIPTOR, RESOURCES } resource;

typedef struct {
    resource resource;
    int first;    /* the request to deny, counted from 1 */
    bool lasting; /* and every one after it */
} shortage;

void shortage_begin(shortage plan);
void shortage_suspend(bool suspended); /* meanwhile requests are neither counted nor denied */
int shortage_denials(void);            /* since it began */

/* Tries ever later shortages of each resource, until `denies` says that nothing was denied.
 * Returns how many denied something. */
int for_each_shortage(bool (*denies)(shortage plan));

int blocks_in_use(void);

/* Has malloc give addresses that are 8 modulo 16. Each is to be freed before this is turned off. */
void misalign_malloc(bool misaligned);
int threads_unclaimed(void); /* started, and neither joined nor detached */

/* For a name that meson.build lists: declares the real function, and begins its stand-in. */
#define WRAP(type, name, ...)                                                                      \
    type __real_##name(__VA_ARGS__);                                                               \
    type __wrap_##name(__VA_ARGS__);                                                               \
    type __wrap_##name(__VA_ARGS__)

/* For the test's own threads, which are neither counted nor denied. */
pthread_t start_own_thread(void *(*run)(void *), void *arg);
void join_own_thread(pthread_t thread);

#endif
