"""An OpenID Connect issuer on the lab's network: its two documents, and a token."""

import base64
import contextlib
import json
import threading
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from cryptography.hazmat.primitives import hashes
from cryptography.hazmat.primitives.asymmetric import padding, rsa
from support import pki

ADDRESS = ("192.0.2.1", 8443)
URL = "https://{}:{}".format(*ADDRESS)
AUTHORITY = pki.Authority("issuer")
_KEY = rsa.generate_private_key(65537, 2048)


def _encoded(content):
    return base64.urlsafe_b64encode(content).decode().rstrip("=")


def token(**claims):
    parts = ({"alg": "RS256"}, {"iss": URL, "exp": int(time.time()) + 600, **claims})
    signed = ".".join(_encoded(json.dumps(part).encode()) for part in parts)
    return f"{signed}.{_encoded(_KEY.sign(signed.encode(), padding.PKCS1v15(), hashes.SHA256()))}"


class _Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        key = {
            "kty": "RSA",
            "alg": "RS256",
            "e": "AQAB",
            "n": _encoded(_KEY.public_key().public_numbers().n.to_bytes(256)),
        }
        self.send_response(200)
        self.send_header("Content-Type", "application/json")
        self.end_headers()
        self.wfile.write(
            json.dumps({"keys": [key]} if self.path == "/keys" else {"issuer": URL, "jwks_uri": f"{URL}/keys"}).encode()
        )

    def log_message(self, *_):
        pass


@contextlib.contextmanager
def serving(directory):
    with ThreadingHTTPServer(ADDRESS, _Handler) as server:
        context = AUTHORITY.issue("issuer", hosts=ADDRESS[:1]).server_context(directory)
        server.socket = context.wrap_socket(server.socket, server_side=True)
        threading.Thread(target=server.serve_forever, daemon=True).start()
        try:
            yield
        finally:
            server.shutdown()
