/* An HTTP server that does its blocking work on a bounded pool and answers on its event loop.
 * This file is the command line and the set-up; server.c handles the requests. */
#include <errno.h>
#include <getopt.h>
#include <netdb.h>
#include <signal.h>
#include <string.h>

#include <event2/event.h>
#include <weft/event.h>

#include "server.h"

enum {
    LONGEST_DEADLINE_MS = 3600 * 1000,
    SILENT_CLIENT_SECONDS = 30,
    LARGEST_REQUEST = 16 * 1024,
};

static const char usage[] =
    "usage: http_server [--address 127.0.0.1] [--port 8080] [--deadline-ms 1000]\n"
    "                   [--executor 'fixed name=work threads=8 queue=32 measure=true']\n"
    "GET /work?ms=N blocks a worker for N ms. GET /metrics is for Prometheus.\n"
    "Port 0 picks a free one. SIGTERM or Ctrl-C finishes the open requests and exits.\n";

typedef struct {
    const char *address, *executor;
    long port, deadline_ms;
    bool help;
} options;

typedef struct {
    server server;
    struct event_base *base;
    struct evhttp *http;
    struct evhttp_bound_socket *listener;
    struct event *signals[2];
} program;

static bool read_number(const char *option, long most, long *number)
{
    *number = parse_number(optarg, most);
    if (*number < 0)
        fprintf(stderr, "http_server: %s is \"%s\"; it takes 0 to %ld\n", option, optarg, most);
    return *number >= 0;
}

static bool read_options(int argc, char **argv, options *chosen)
{
    static const struct option known[] = {
        {"address", required_argument, nullptr, 'a'},
        {"port", required_argument, nullptr, 'p'},
        {"deadline-ms", required_argument, nullptr, 'd'},
        {"executor", required_argument, nullptr, 'e'},
        {"help", no_argument, nullptr, 'h'},
        {},
    };
    for (bool valid = true; valid;) {
        switch (getopt_long(argc, argv, "h", known, nullptr)) {
        case 'a':
            chosen->address = optarg;
            break;
        case 'p':
            valid = read_number("--port", UINT16_MAX, &chosen->port);
            break;
        case 'd':
            valid = read_number("--deadline-ms", LONGEST_DEADLINE_MS, &chosen->deadline_ms);
            break;
        case 'e':
            chosen->executor = optarg;
            break;
        case 'h':
            chosen->help = true;
            break;
        case -1:
            return optind == argc;
        default:
            return false;
        }
    }
    return false;
}

static bool complain(const char *what, const char *why)
{
    fprintf(stderr, "http_server: %s: %s\n", what, why);
    return false;
}

static void on_signal(evutil_socket_t, short, void *a_program)
{
    program *self = a_program;
    if (self->server.draining)
        return;
    evhttp_del_accept_socket(self->http, self->listener);
    server_drain(&self->server);
    printf("draining\n");
}

static bool catch_signals(program *self)
{
    const int numbers[] = {SIGTERM, SIGINT};
    for (int i = 0; i < 2; i++) {
        self->signals[i] = evsignal_new(self->base, numbers[i], on_signal, self);
        if (!self->signals[i] || evsignal_add(self->signals[i], nullptr) != 0)
            return complain("cannot catch signals", strerror(errno));
    }
    return signal(SIGPIPE, SIG_IGN) != SIG_ERR;
}

static bool listen_on(program *self, const options *chosen)
{
    struct sockaddr_storage bound;
    socklen_t size = sizeof bound;
    char port[NI_MAXSERV];
    self->listener =
        evhttp_bind_socket_with_handle(self->http, chosen->address, (uint16_t)chosen->port);
    int socket = self->listener ? evhttp_bound_socket_get_fd(self->listener) : -1;
    /* Listening again lengthens libevent's backlog, which a burst of clients would overflow. */
    if (socket < 0 || listen(socket, SOMAXCONN) != 0 ||
        getsockname(socket, (struct sockaddr *)&bound, &size) != 0 ||
        getnameinfo((struct sockaddr *)&bound, size, nullptr, 0, port, sizeof port,
                    NI_NUMERICSERV)) {
        fprintf(stderr, "http_server: cannot listen on %s port %ld: %s\n", chosen->address,
                chosen->port, errno ? strerror(errno) : "no such address");
        return false;
    }
    printf("listening on http://%s:%s\n", chosen->address, port);
    return true;
}

static bool set_up(program *self, const options *chosen)
{
    self->server.deadline = chosen->deadline_ms * WEFT_MILLISECOND;
    self->server.pool = weft_executors_from_spec(chosen->executor, nullptr, nullptr);
    if (!self->server.pool)
        return complain("--executor", weft_last_error());
    self->base = event_base_new();
    self->http = self->base ? evhttp_new(self->base) : nullptr;
    if (!self->http)
        return complain("cannot start libevent", strerror(errno));
    self->server.loop = weft_event_attach(self->base, &(weft_loop_config){.name = "http"});
    if (!self->server.loop)
        return complain("cannot make the loop", weft_last_error());

    evhttp_set_allowed_methods(self->http, EVHTTP_REQ_GET);
    evhttp_set_max_headers_size(self->http, LARGEST_REQUEST);
    evhttp_set_max_body_size(self->http, LARGEST_REQUEST);
    evhttp_set_timeout(self->http, (int)(chosen->deadline_ms / 1000) + SILENT_CLIENT_SECONDS);
    evhttp_set_gencb(self->http, server_handle, &self->server);
    return catch_signals(self) && listen_on(self, chosen);
}

static void tear_down(program *self)
{
    weft_close(self->server.pool);
    weft_close(self->server.loop);
    for (int i = 0; i < 2; i++) {
        if (self->signals[i])
            event_free(self->signals[i]);
    }
    if (self->http)
        evhttp_free(self->http);
    if (self->base)
        event_base_free(self->base);
}

int main(int argc, char **argv)
{
    options chosen = {
        .address = "127.0.0.1",
        .port = 8080,
        .deadline_ms = 1000,
        .executor = "fixed name=work threads=8 queue=32 measure=true",
    };
    if (!read_options(argc, argv, &chosen) || chosen.help) {
        fputs(usage, chosen.help ? stdout : stderr);
        return chosen.help ? 0 : 2;
    }
    setvbuf(stdout, nullptr, _IOLBF, 0);

    program self = {};
    bool served = set_up(&self, &chosen) && event_base_dispatch(self.base) == 0;
    tear_down(&self);
    return served ? 0 : 1;
}
