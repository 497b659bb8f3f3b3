"""Small servers on loopback that stand between a client and the API server, or misbehave in its place."""

import contextlib
import select
import socket
import socketserver
import ssl
import threading


@contextlib.contextmanager
def serving(handle, tls=None):
    """Yield the port of a server that calls `handle` with each connection."""

    class Handler(socketserver.BaseRequestHandler):
        def handle(self):
            with contextlib.suppress(OSError):
                connection = tls.wrap_socket(self.request, server_side=True) if tls else self.request
                with connection:
                    handle(connection)

    with socketserver.ThreadingTCPServer(("127.0.0.1", 0), Handler) as server:
        server.daemon_threads = True
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        try:
            yield server.server_address[1]
        finally:
            server.shutdown()


def read_head(connection):
    """Read an HTTP request up to its body."""
    head = b""
    while not head.endswith(b"\r\n\r\n"):
        if not (byte := connection.recv(1)):
            raise ConnectionError
        head += byte
    return head.decode()


def reply(status, body="", *headers):
    lines = [f"HTTP/1.1 {status} -", f"Content-Length: {len(body)}", *headers, "", body]
    return "\r\n".join(lines).encode()


def relay(one, other):
    """Copy both ways until a side closes."""
    while True:
        for source in select.select([one, other], [], [])[0]:
            if not (data := source.recv(65536)):
                return
            (other if source is one else one).sendall(data)


class FaultyFront:
    """Passes plain HTTP on to the API server as an administrator, noting each request's target.

    Each entry of `watch_faults` is sent in answer to one watch, in place of the server's answer.
    """

    def __init__(self, apiserver):
        self.requests = []
        self.watch_faults = []
        self._apiserver = apiserver
        self._watching = threading.Semaphore(0)
        self._watches = []
        self._tls = ssl.create_default_context(cadata=apiserver.authority.certificate)
        self._tls.verify_flags &= ~ssl.VERIFY_X509_STRICT
        self._tls.maximum_version = ssl.TLSVersion.TLSv1_2  # With 1.3, select wakes for tickets.

    @property
    def verbs(self):
        return ["watch" if "watch=1" in target else "list" for target in self.requests]

    def __call__(self, connection):
        head = read_head(connection)
        self.requests.append(head.split()[1])
        is_watch = "watch=1" in head
        if is_watch and self.watch_faults:
            connection.sendall(self.watch_faults.pop(0))
            return
        plain = socket.create_connection(("127.0.0.1", self._apiserver.port))
        with self._tls.wrap_socket(plain, server_hostname="127.0.0.1") as upstream:
            upstream.sendall(f"{head[:-2]}Authorization: Bearer {self._apiserver.token}\r\n\r\n".encode())
            if is_watch:
                connection.sendall(upstream.recv(65536))
                self._watches.append(connection)
                self._watching.release()
            relay(connection, upstream)

    def await_watch(self):
        """Return once the API server has accepted another watch."""
        assert self._watching.acquire(timeout=60), self.requests

    def drop_watch(self):
        self._watches[-1].shutdown(socket.SHUT_RDWR)
