"""Downloads over TLS and through the environment's proxy, against servers on loopback."""

import io
import os
import socket
import time

import pytest
from ansible_collections.baremetal.kube.plugins.module_utils.binaries import download
from ansible_collections.baremetal.kube.plugins.module_utils.clients import http, web
from ansible_collections.baremetal.kube.plugins.module_utils.errors import KubeError
from ansible_collections.baremetal.kube.plugins.module_utils.poller import Deadline
from support import loopback, pki
from support.tables import rows

ENVIRONMENTS = {
    "none": ({}, ""),
    "for the other scheme": ({"http_proxy": "http://p.test:1"}, ""),
    "in capitals": ({"HTTPS_PROXY": "http://p.test:1"}, "http://p.test:1"),
    "without a scheme": ({"https_proxy": "p.test:1"}, "http://p.test:1"),
    "a bare password": ({"https_proxy": "http://me:a/b@c%23@p.test:1"}, "http://me:a%2Fb%40c%23@p.test:1"),
    "an exception": ({"https_proxy": "p.test:1", "no_proxy": ".site.test"}, ""),
}


@pytest.fixture(autouse=True)
def _no_proxy(monkeypatch):
    for name in [name for name in os.environ if name.lower().endswith("_proxy")]:
        monkeypatch.delenv(name)


def saved(url, proxy=None, timeout=10):
    download.Downloader(timeout, proxy or {}).save(url, content := io.BytesIO())
    return content.getvalue()


@rows(("environment", "expected"), ENVIRONMENTS)
def test_the_environments_proxy(monkeypatch, environment, expected):
    for name, value in environment.items():
        monkeypatch.setenv(name, value)
    assert web.route("https://a.site.test/", None, {}).proxy_url == expected


def test_the_environments_exceptions_hold_beside_the_inventorys_proxy(monkeypatch):
    monkeypatch.setenv("no_proxy", ".site.test")
    proxy = {"https_proxy": "http://p.test:1"}
    found = [web.route(f"https://a.{domain}/", None, proxy).proxy_url for domain in ("site.test", "other.test")]
    assert found == ["", "http://p.test:1"]


def test_a_download_through_a_tunnel_ends_with_its_connection(tmp_path, monkeypatch):
    authority, heads, content = pki.Authority(), [], os.urandom(300_000)
    (tmp_path / "ca").write_text(authority.certificate)
    monkeypatch.setenv("SSL_CERT_FILE", str(tmp_path / "ca"))

    def site(connection):
        heads.append(loopback.read_head(connection))
        connection.sendall(b"HTTP/1.0 200 OK\r\n\r\n" + content)

    def proxy(connection):
        heads.append(loopback.read_head(connection))
        connection.sendall(b"HTTP/1.1 200 OK\r\n\r\n")
        with socket.create_connection(("127.0.0.1", port)) as upstream:
            loopback.relay(connection, upstream)

    context = authority.issue("site", hosts=["127.0.0.1"]).server_context(tmp_path)
    with loopback.serving(site, context) as port, loopback.serving(proxy) as via:
        assert saved(f"https://127.0.0.1:{port}/a", {"https_proxy": f"http://a:b@127.0.0.1:{via}"}) == content
    assert [head.split()[:2] for head in heads] == [["CONNECT", f"127.0.0.1:{port}"], ["GET", "/a"]]
    assert ["Proxy-Authorization: Basic YTpi" in head for head in heads] == [True, False]


def test_a_download_may_take_longer_than_a_server_may_be_silent(monkeypatch):
    monkeypatch.setattr(download, "_SILENCE", 1)

    def slow(connection):
        loopback.read_head(connection)
        connection.sendall(b"HTTP/1.1 200 OK\r\nContent-Length: 12\r\n\r\n")
        for _ in range(12):
            time.sleep(0.1)
            connection.sendall(b"x")

    with loopback.serving(slow) as port:
        assert saved(f"http://127.0.0.1:{port}/") == b"x" * 12


def test_a_missing_file_is_named(tmp_path):
    with pytest.raises(KubeError, match="No such file or directory"):
        saved(f"file://{tmp_path}/absent", timeout=0)


def test_closing_a_reply_ends_its_connection():
    with socket.create_server(("127.0.0.1", 0)) as probe:
        probe.settimeout(10)

        def handle(connection):
            loopback.read_head(connection)
            connection.sendall(b"HTTP/1.1 200 OK\r\nContent-Length: 9\r\n\r\n")
            with socket.create_connection(probe.getsockname()) as report:
                report.sendall(b"open" if connection.recv(1) else b"ended")

        with loopback.serving(handle) as port:
            reply = http.request("GET", f"http://127.0.0.1:{port}/", Deadline(10))
            reply.close()
            with probe.accept()[0] as report:
                report.settimeout(10)
                assert report.recv(9) == b"ended"
