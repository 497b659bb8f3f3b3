"""The fabric's file server. Usage: fileserver.py PORT DIRECTORY ACCESS_LOG

Each request adds a line `CLIENT METHOD PATH STATUS` to the log. /whoami answers with the client's address.
"""

import socket
import sys
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer


class Server(ThreadingHTTPServer):
    address_family = socket.AF_INET6
    request_queue_size = 128

    def __init__(self, port, directory, access_log):
        self.directory, self.access_log = directory, access_log
        super().__init__(("::", int(port)), Handler)

    def server_bind(self):
        # HTTPServer's own would look this machine's name up, and the fabric has no resolver.
        self.socket.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
        self.socket.setsockopt(socket.IPPROTO_IPV6, socket.IPV6_V6ONLY, 0)
        self.socket.bind(self.server_address)


class Handler(SimpleHTTPRequestHandler):
    path = "-"  # What is logged for a request that cannot be parsed.

    def __init__(self, request, client, server):
        super().__init__(request, client, server, directory=server.directory)

    def address_string(self):
        return self.client_address[0].removeprefix("::ffff:")

    def do_GET(self):
        if self.path != "/whoami":
            super().do_GET()
            return
        body = f"{self.address_string()}\n".encode()
        self.send_response(200)
        self.send_header("Content-Type", "text/plain")
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)

    def log_request(self, code="-", size="-"):
        with open(self.server.access_log, "a") as log:
            log.write(f"{self.address_string()} {self.command or '-'} {self.path} {int(code)}\n")


if __name__ == "__main__":
    Server(*sys.argv[1:]).serve_forever()
