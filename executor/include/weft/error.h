/** @file
 * Error codes, and the message that explains a refusal.
 *
 * A call returns 0 or an error, and a constructor returns NULL. Either way weft_last_error() says
 * why. Any call can give WEFT_INVALID for a bad argument and WEFT_FORKED for a handle inherited
 * through fork(), so the comments on each call do not repeat those two.
 */
#ifndef WEFT_ERROR_H
#define WEFT_ERROR_H

#ifdef __cplusplus
extern "C" {
#endif
#pragma GCC visibility push(default)

/** Weft's own errors. They are far from errno values, so a task may return either kind. */
enum {
    WEFT_INVALID = -31000, /**< An argument or a config field is wrong. */
    WEFT_NO_RESOURCES,     /**< Memory, a thread or a descriptor could not be had. */
    WEFT_REJECTED,         /**< The executor is saturated, or a discard policy dropped the task. */
    WEFT_SHUTDOWN,         /**< The executor no longer takes tasks. */
    WEFT_TIMEOUT,          /**< Time ran out. */
    WEFT_CANCELLED,        /**< The task was cancelled. */
    WEFT_INTERRUPTED,      /**< The task that made the call has been interrupted. */
    WEFT_DEADLOCK,         /**< The wait was refused because it could never end. */
    WEFT_UNSUPPORTED,      /**< This kind of executor cannot do that. */
    /** The handle belongs to the parent of a fork(). This takes precedence over any other answer,
     * and a call that returns nothing does nothing with such a handle. */
    WEFT_FORKED,
    /** A worker's outermost task called pthread_exit(). The task counts as failed and the worker
     * is replaced. Leaving any Weft call by pthread_exit(), longjmp() or an exception is
     * undefined. */
    WEFT_THREAD_DIED
};

/** Describes an error code in a few words. The text is not yours to free, and is never NULL. */
const char *weft_strerror(int error);

/** Explains this thread's latest refusal, naming the field and the value at fault.
 * The text is valid until the thread's next refusal. Calls that succeed do not clear it. */
const char *weft_last_error(void);

/** Returns the code that goes with weft_last_error(): how to tell why a constructor gave NULL. */
int weft_last_error_code(void);

/** Records `code` and a printf-style message as this thread's last error, and returns `code`.
 * It lets code that wraps Weft report a refusal as Weft does. An overlong message is cut. */
int weft_set_error(int code, const char *format, ...) __attribute__((format(printf, 2, 3)));

/** Returns the version of the library in use, as "major.minor.patch". */
const char *weft_version(void);

#pragma GCC visibility pop
#ifdef __cplusplus
}
#endif
#endif
