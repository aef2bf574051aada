/* Starts examples/http_server, whose path is in HTTP_SERVER, and talks to it over loopback. */
#include <arpa/inet.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include "support/support.h"

#define ONE_AND_ONE "fixed name=work threads=1 queue=1"
#define FOR_EVER "/work?ms=3600000"

typedef struct {
    pid_t process;
    FILE *output;
    uint16_t port;
} server;

static server spawn(const char *executor, const char *deadline_ms)
{
    const char *program = getenv("HTTP_SERVER");
    assert_non_null(program);
    int ends[2];
    assert_ok(pipe(ends));
    server self = {.process = fork()};
    if (self.process == 0) {
        prctl(PR_SET_PDEATHSIG, SIGKILL);
        dup2(ends[1], STDOUT_FILENO);
        execl(program, program, "--port", "0", "--executor", executor, "--deadline-ms", deadline_ms,
              (char *)nullptr);
        _exit(127);
    }
    close(ends[1]);
    self.output = fdopen(ends[0], "r");
    char line[100];
    if (fgets(line, sizeof line, self.output)) {
        assert_contains(line, "listening on http://127.0.0.1:");
        self.port = (uint16_t)strtol(strrchr(line, ':') + 1, nullptr, 10);
    }
    return self;
}

/* A sanitizer's report, leaks included, shows as a status other than 0. */
static int exit_status(server *self)
{
    int status;
    assert_equal(waitpid(self->process, &status, 0), self->process);
    fclose(self->output);
    assert_true(WIFEXITED(status));
    return WEXITSTATUS(status);
}

static void stop(server *self)
{
    kill(self->process, SIGTERM);
    assert_ok(exit_status(self));
}

/* Returns the socket, or -1 if the connection is refused. */
static int connect_to(const server *self)
{
    struct sockaddr_in address = {.sin_family = AF_INET, .sin_port = htons(self->port)};
    address.sin_addr.s_addr = htonl(INADDR_LOOPBACK);
    int client = socket(AF_INET, SOCK_STREAM, 0);
    if (connect(client, (struct sockaddr *)&address, sizeof address) != 0) {
        close(client);
        return -1;
    }
    return client;
}

static int send_request(const server *self, const char *path)
{
    int client = connect_to(self);
    assert_true(dprintf(client, "GET %s HTTP/1.1\r\nConnection: close\r\n\r\n", path) > 0);
    return client;
}

static const char *read_reply(int client)
{
    static char reply[1 << 16];
    FILE *stream = fdopen(client, "r");
    reply[fread(reply, 1, sizeof reply - 1, stream)] = '\0';
    fclose(stream);
    return reply;
}

static const char *get(const server *self, const char *path)
{
    return read_reply(send_request(self, path));
}

static void await_idle_pool(const server *self)
{
    assert_eventually(strstr(get(self, "/metrics"), "weft_tasks_active{executor=\"work\"} 0\n"));
}

TEST(work_is_answered_and_bad_requests_are_told_so)
{
    server host = spawn(ONE_AND_ONE, "60000");
    assert_contains(get(&host, "/work?ms=1"), "HTTP/1.1 200");
    assert_contains(get(&host, "/work?ms=soon"), "HTTP/1.1 400");
    assert_contains(get(&host, "/elsewhere"), "HTTP/1.1 404");
    assert_contains(get(&host, "/metrics"), "executor=\"http\"");
    stop(&host);
}

TEST(overload_is_shed_with_503)
{
    server host = spawn(ONE_AND_ONE, "500");
    int clients[12];
    for (size_t i = 0; i < COUNT_OF(clients); i++)
        clients[i] = send_request(&host, FOR_EVER);
    int shed = 0;
    for (size_t i = 0; i < COUNT_OF(clients); i++) {
        const char *reply = read_reply(clients[i]);
        if (strstr(reply, "HTTP/1.1 503"))
            shed++;
        else
            assert_contains(reply, "HTTP/1.1 504");
    }
    assert_between(shed, 1, COUNT_OF(clients) - 2);
    stop(&host);
}

TEST(deadline_gives_504_and_frees_the_worker)
{
    server host = spawn(ONE_AND_ONE, "20");
    int64_t start = clock_ns();
    assert_contains(get(&host, FOR_EVER), "HTTP/1.1 504");
    assert_true(clock_ns() - start >= 20 * WEFT_MILLISECOND);
    await_idle_pool(&host);
    stop(&host);
}

TEST(clients_that_leave_in_mid_request_do_no_harm)
{
    server host = spawn(ONE_AND_ONE, "100");
    for (int abruptly = 0; abruptly < 2; abruptly++) {
        int client = send_request(&host, FOR_EVER);
        assert_contains(get(&host, "/work?ms=x"), "400"); /* so the first has been read */
        setsockopt(client, SOL_SOCKET, SO_LINGER, &(struct linger){abruptly, 0},
                   sizeof(struct linger));
        close(client);
        await_idle_pool(&host);
    }
    int halfway = connect_to(&host);
    assert_true(dprintf(halfway, "GET /work HT") > 0);
    close(halfway);
    for (int i = 0; i < 50; i++)
        close(send_request(&host, i % 2 ? "/work?ms=0" : "/metrics"));
    assert_eventually(strstr(get(&host, "/work?ms=0"), "HTTP/1.1 200"));
    stop(&host);
}

TEST(sigterm_stops_listening_and_finishes_open_requests)
{
    server host = spawn(ONE_AND_ONE, "60000");
    int client = send_request(&host, "/work?ms=300");
    assert_contains(get(&host, "/work?ms=x"), "400"); /* so the first has been read */
    kill(host.process, SIGTERM);
    char line[100];
    assert_non_null(fgets(line, sizeof line, host.output));
    assert_string_equal(line, "draining\n");
    assert_equal(connect_to(&host), -1);
    assert_contains(read_reply(client), "HTTP/1.1 200");
    assert_ok(exit_status(&host));
}

TEST(bad_spec_is_named_and_fails)
{
    capture errors;
    capture_begin(&errors);
    server host = spawn("fixed threds=2", "1");
    int status = exit_status(&host);
    assert_contains(capture_end(&errors), "threds");
    assert_equal(status, 1);
}
