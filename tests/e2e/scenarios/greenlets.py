"""Greenlets share their thread's stack, so what lies beyond one's first frame is stale."""

import sys

import simulated

MIB = 1 << 20


def take_buffer():
    return simulated.allocate(2 * MIB)


def _below(depth, action):
    """Calls `action` under so many levels of C code, as callbacks and decorators do."""
    return list(map(lambda _: _below(depth - 1, action), [0])) if depth else action()


def switches():
    from greenlet import getcurrent, greenlet

    def handle_request():
        while True:
            take_buffer()
            getcurrent().parent.switch()

    handlers = [greenlet(handle_request) for _ in range(8)]
    for turn in range(10):
        for number, handler in enumerate(handlers):
            _below((number * 3 + turn * 5) % 11, handler.switch)
    print("served 80 requests")


def server():
    """Forty clients at once, in this process, ask a WSGI server on the loopback interface."""
    import gevent
    from gevent import pywsgi, socket

    def handle_request(_, start_response):
        gevent.sleep(0)
        buffer = take_buffer()
        gevent.sleep(0.001)
        simulated.do("cuMemFree_v2", buffer)
        start_response("200 OK", [])
        return [b"done"]

    def client():
        served = 0
        for _ in range(10):
            with socket.create_connection(wsgi.address) as link, link.makefile("rb") as answer:
                link.sendall(b"GET / HTTP/1.0\r\n\r\n")
                served += answer.read().endswith(b"done")
        return served

    wsgi = pywsgi.WSGIServer(("127.0.0.1", 0), handle_request, log=None)
    wsgi.start()
    clients = gevent.joinall([gevent.spawn(client) for _ in range(40)], raise_error=True)
    print(f"served {sum(client.value for client in clients)} requests")


simulated.start()
globals()[sys.argv[1]]()
