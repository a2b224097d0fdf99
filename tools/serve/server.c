#include "serve/server.h"

#include <errno.h>
#include <event2/event.h>
#include <event2/http.h>
#include <event2/listener.h>
#include <netdb.h>
#include <signal.h>
#include <unistd.h>

enum { IDLE_SECONDS = 10, MOST_HEADER_BYTES = 16 << 10, BACKLOG = 1024 };

/* For this long an answer is given again, so that no flood of requests becomes one of readings. */
static const struct timeval freshness = {.tv_usec = 500000};

struct page {
    const char *path, *type;
    vt_writer *write;
    struct vt_reader *reader;
    struct evbuffer *answer; /* It is empty when it must be read anew. */
    struct event *expiry;
};

static void expire(evutil_socket_t unused, short events, void *page) {
    (void)unused, (void)events;
    struct evbuffer *answer = ((struct page *)page)->answer;
    evbuffer_drain(answer, evbuffer_get_length(answer));
}

static void reply(struct evhttp_request *request, int status, const char *type, const void *bytes,
                  size_t size) {
    struct evkeyvalq *headers = evhttp_request_get_output_headers(request);
    evhttp_add_header(headers, "Content-Type", type);
    evhttp_add_header(headers, "X-Content-Type-Options", "nosniff");
    if (evhttp_request_get_command(request) != EVHTTP_REQ_HEAD)
        evbuffer_add(evhttp_request_get_output_buffer(request), bytes, size);
    evhttp_send_reply(request, status, NULL, NULL);
}

static void show_page(struct evhttp_request *request, void *argument) {
    struct page *page = argument;
    if (!evbuffer_get_length(page->answer)) {
        if (!vt_reader_ask(page->reader, page->write, page->answer)) {
            expire(-1, 0, page);
            evhttp_send_error(request, HTTP_SERVUNAVAIL, "Cannot read the ledgers");
            return;
        }
        /* The loop's clock has stood still during the reading. */
        event_base_update_cache_time(event_get_base(page->expiry));
        evtimer_add(page->expiry, &freshness);
    }
    reply(request, HTTP_OK, page->type, evbuffer_pullup(page->answer, -1),
          evbuffer_get_length(page->answer));
}

static void show_index(struct evhttp_request *request, void *unused) {
    (void)unused;
    static const char text[] =
        "vramtrack serves /metrics for Prometheus, and /debug/pprof/heap for pprof.\n";
    const char *path = evhttp_uri_get_path(evhttp_request_get_evhttp_uri(request));
    reply(request, vt_equal(path, "/") ? HTTP_OK : HTTP_NOTFOUND, "text/plain", text,
          sizeof text - 1);
}

static void resume_accepting(evutil_socket_t unused, short events, void *listener) {
    (void)unused, (void)events;
    evconnlistener_enable(listener);
}

/* With no file descriptor left, accepting fails again at once. The pause lets clients time out. */
static void pause_accepting(struct evconnlistener *listener, void *unused) {
    (void)unused;
    evconnlistener_disable(listener);
    event_base_once(evconnlistener_get_base(listener), -1, EV_TIMEOUT, resume_accepting, listener,
                    &freshness);
}

static void announce(struct evconnlistener *listener) {
    struct sockaddr_storage bound;
    socklen_t size = sizeof bound;
    char host[NI_MAXHOST] = "", port[NI_MAXSERV] = "";
    getsockname(evconnlistener_get_fd(listener), (struct sockaddr *)&bound, &size);
    getnameinfo((struct sockaddr *)&bound, size, host, sizeof host, port, sizeof port,
                NI_NUMERICHOST | NI_NUMERICSERV);
    fprintf(stderr, "vramtrack: serving http://%s:%s/metrics\n",
            strchr(host, ':') ? vt_format("[%s]", host) : host, port);
}

static struct evconnlistener *listen_at(struct event_base *base, const char *address, int port) {
    struct addrinfo wanted = {.ai_socktype = SOCK_STREAM}, *found;
    int fault = getaddrinfo(address, vt_format("%d", port), &wanted, &found);
    if (fault) {
        vt_error("cannot listen on %s: %s", address, gai_strerror(fault));
        return NULL;
    }
    struct evconnlistener *listener =
        evconnlistener_new_bind(base, NULL, NULL, LEV_OPT_REUSEABLE | LEV_OPT_CLOSE_ON_FREE,
                                BACKLOG, found->ai_addr, (int)found->ai_addrlen);
    if (!listener)
        vt_error("cannot listen on %s, port %d: %s%s", address, port, strerror(errno),
                 errno == EADDRINUSE ? "; choose another with --port" : "");
    freeaddrinfo(found);
    return listener;
}

/* The first process of a container gets no signal that it does not handle. There is nothing to
 * save, and the reader's child ends when its socket closes. */
static void quit(int number) {
    (void)number;
    _exit(VT_EXIT_OK);
}

static void prepare_process(void) {
    signal(SIGPIPE, SIG_IGN);
    signal(SIGINT, quit);
    signal(SIGTERM, quit);
}

void vt_serve(struct vt_reader *reader, const char *address, int port) {
    static struct page pages[] = {
        {.path = "/metrics",
         .type = "text/plain; version=0.0.4; charset=utf-8",
         .write = vt_write_prometheus},
        {.path = "/debug/pprof/heap", .type = "application/octet-stream", .write = vt_write_pprof}};
    static struct event_base *base;
    base = vt_checked(event_base_new());
    struct evconnlistener *listener = listen_at(base, address, port);
    if (!listener)
        return;
    struct evhttp *http = vt_checked(evhttp_new(base));
    evhttp_set_allowed_methods(http, EVHTTP_REQ_GET | EVHTTP_REQ_HEAD);
    evhttp_set_timeout(http, IDLE_SECONDS);
    evhttp_set_max_headers_size(http, MOST_HEADER_BYTES);
    evhttp_set_max_body_size(http, 0);
    evhttp_set_gencb(http, show_index, NULL);
    for (struct page *page = pages; page < pages + VT_COUNT(pages); page++) {
        page->reader = reader;
        page->answer = vt_checked(evbuffer_new());
        page->expiry = vt_checked(evtimer_new(base, expire, page));
        evhttp_set_cb(http, page->path, show_page, page);
    }
    (void)vt_checked(evhttp_bind_listener(http, listener));
    evconnlistener_set_error_cb(listener, pause_accepting);
    prepare_process();
    announce(listener);
    event_base_dispatch(base);
    vt_error("cannot wait for requests: %s", strerror(errno));
}
