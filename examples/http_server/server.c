#include "server.h"

#include <stdlib.h>
#include <string.h>

#include <event2/buffer.h>
#include <event2/event.h>
#include <event2/keyvalq_struct.h>
#include <weft/event.h>

enum {
    GATEWAY_TIMEOUT = 504,
    DEFAULT_WORK_MS = 10,
    LONGEST_WORK_MS = 3600 * 1000,
};

/* One request, from its arrival until it is answered and its client has the answer or has left. */
typedef struct {
    server *server;
    struct evhttp_request *request;
    weft_future *work;
    weft_ns duration; /* all that the pool's thread touches */
    bool answered, abandoned;
} exchange;

long parse_number(const char *text, long most)
{
    char *end;
    long number = strtol(text, &end, 10);
    return end == text || *end || number < 0 || number > most ? -1 : number;
}

static void stop_if_drained(const server *self)
{
    if (self->draining && self->open_exchanges == 0)
        event_base_loopbreak(weft_event_base(self->loop));
}

static void end_exchange(exchange *self)
{
    self->server->open_exchanges--;
    stop_if_drained(self->server);
    weft_future_release(self->work);
    free(self);
}

static void on_sent(struct evhttp_request *request, void *an_exchange)
{
    evhttp_connection_set_closecb(evhttp_request_get_connection(request), nullptr, nullptr);
    end_exchange(an_exchange);
}

/* libevent 2.1 notices that only when it writes; later versions may notice during the work. */
static void on_client_left(struct evhttp_connection *, void *an_exchange)
{
    exchange *self = an_exchange;
    self->abandoned = true;
    if (self->answered)
        end_exchange(self);
    else
        weft_future_cancel(self->work, true);
}

/* Even an abandoned request is answered, because that is what frees it. */
static void answer(exchange *self, int status, const char *type, const char *text)
{
    struct evkeyvalq *headers = evhttp_request_get_output_headers(self->request);
    evhttp_add_header(headers, "Content-Type", type);
    if (status == HTTP_SERVUNAVAIL)
        evhttp_add_header(headers, "Retry-After", "1");
    if (self->server->draining)
        evhttp_add_header(headers, "Connection", "close");
    evbuffer_add(evhttp_request_get_output_buffer(self->request), text, strlen(text));

    self->answered = true;
    bool abandoned = self->abandoned;
    evhttp_send_reply(self->request, status, nullptr, nullptr);
    if (abandoned)
        end_exchange(self);
}

static void answer_with(exchange *self, int outcome)
{
    if (outcome == 0)
        answer(self, HTTP_OK, "text/plain", "done\n");
    else if (outcome == WEFT_TIMEOUT)
        answer(self, GATEWAY_TIMEOUT, "text/plain", "the deadline passed\n");
    else
        answer(self, HTTP_SERVUNAVAIL, "text/plain", "too busy, or shutting down\n");
}

/* On the pool. It stands for a database call or the like, and stops when it is interrupted. */
static int do_blocking_work(void *an_exchange)
{
    const exchange *self = an_exchange;
    return weft_sleep(self->duration);
}

/* Back on the loop. */
static int on_work_settled(weft_future *work, void *an_exchange)
{
    answer_with(an_exchange, weft_future_join(work));
    return 0;
}

static void offload(exchange *self)
{
    const server *host = self->server;
    weft_task task = {.fn = do_blocking_work, .arg = self, .name = "work"};
    weft_stage reply = {.fn = on_work_settled, .arg = self, .run_on = host->loop, .always = true};

    int error = weft_submit_task(host->pool, &task, &self->work);
    if (!error)
        error = weft_future_cancel_after(self->work, host->loop, host->deadline);
    if (!error)
        error = weft_future_then(self->work, &reply, nullptr);
    if (!error)
        return;
    if (self->work) {
        weft_future_cancel(self->work, true);
        weft_future_join(self->work);
    }
    answer_with(self, error);
}

static void serve_work(exchange *self, const char *query)
{
    struct evkeyvalq parameters;
    long ms = -1;
    if (evhttp_parse_query_str(query ? query : "", &parameters) == 0) {
        const char *text = evhttp_find_header(&parameters, "ms");
        ms = text ? parse_number(text, LONGEST_WORK_MS) : DEFAULT_WORK_MS;
        evhttp_clear_headers(&parameters);
    }
    self->duration = ms * WEFT_MILLISECOND;
    if (ms < 0)
        answer(self, HTTP_BADREQUEST, "text/plain", "ms must be a number from 0 to 3600000\n");
    else
        offload(self);
}

static void serve_metrics(exchange *self)
{
    weft_executor *executors[] = {self->server->pool, self->server->loop};
    char *text = nullptr;
    size_t size;
    FILE *out = open_memstream(&text, &size);
    bool written = out && weft_write_prometheus(executors, 2, out) == 0;
    if (out && fclose(out) == 0 && written)
        answer(self, HTTP_OK, "text/plain; version=0.0.4; charset=utf-8", text);
    else
        answer(self, HTTP_INTERNAL, "text/plain", "the metrics could not be written\n");
    free(text);
}

void server_handle(struct evhttp_request *request, void *a_server)
{
    exchange *self = malloc(sizeof *self);
    if (!self) {
        evhttp_send_error(request, HTTP_SERVUNAVAIL, nullptr);
        return;
    }
    *self = (exchange){.server = a_server, .request = request};
    self->server->open_exchanges++;
    evhttp_request_set_on_complete_cb(request, on_sent, self);
    evhttp_connection_set_closecb(evhttp_request_get_connection(request), on_client_left, self);

    const struct evhttp_uri *uri = evhttp_request_get_evhttp_uri(request);
    const char *path = evhttp_uri_get_path(uri);
    if (path && strcmp(path, "/work") == 0)
        serve_work(self, evhttp_uri_get_query(uri));
    else if (path && strcmp(path, "/metrics") == 0)
        serve_metrics(self);
    else
        answer(self, HTTP_NOTFOUND, "text/plain", "try /work?ms=10 or /metrics\n");
}

void server_drain(server *self)
{
    self->draining = true;
    weft_shutdown(self->pool);
    stop_if_drained(self);
}
