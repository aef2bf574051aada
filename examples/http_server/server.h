/* The server's requests. Everything here runs on the thread of the event loop. */
#ifndef SERVER_H
#define SERVER_H

#include <event2/http.h>
#include <weft/weft.h>

typedef struct {
    weft_executor *loop; /* attached to the libevent base */
    weft_executor *pool; /* does the blocking work */
    weft_ns deadline;    /* for each request */

    size_t open_exchanges;
    bool draining;
} server;

/* The evhttp callback for every request. */
void server_handle(struct evhttp_request *request, void *a_server);

/* Refuses new work, and stops the base once every reply has been sent. */
void server_drain(server *self);

/* Reads a whole decimal number from 0 to `most`. Returns -1 for anything else. */
long parse_number(const char *text, long most);

#endif
