"""The API client against servers on loopback that answer as a real one rarely does."""

import contextlib
import time

import pytest
from ansible_collections.baremetal.kube.plugins.module_utils.clients import client
from ansible_collections.baremetal.kube.plugins.module_utils.clients.client import ApiError, Client, Unreachable
from ansible_collections.baremetal.kube.plugins.module_utils.clients.kubeconfig import Kubeconfig
from support import loopback, pki
from support.loopback import reply

OK, BUSY = reply(200, "{}"), reply(429, "", "Retry-After: 0")

# The replies in turn, and the status that results once all have been asked for.
RETRIES = {
    "throttled, then served": ([BUSY, reply(503, "", "Retry-After: 0"), OK], 200),
    "ten retries at most": ([BUSY] * 11, 429),
    "not asked to retry": ([reply(429)], 429),
    "asked to wait past the limit": ([reply(429, "", "Retry-After: 3600")], 429),
    "asked with a date": ([reply(503, "", "Retry-After: Fri, 31 Dec 1999 23:59:59 GMT")], 503),
    "a refusal is final": ([reply(403, "", "Retry-After: 0")], 403),
    "a redirect is not followed": ([reply(302, "", "Location: /elsewhere")], 302),
}

IMPROPER = {
    "nothing": (b"", "closed connection"),
    "another protocol": (b"SSH-2.0-OpenSSH\r\n", "SSH-2.0"),
    "a web page": (reply(200, "<html>"), "Is it an API server"),
    "a cut reply": (OK[:-1], "in the middle of a reply"),
    "too much, by its header": (b"HTTP/1.1 200 OK\r\nContent-Length: 2000\r\n\r\n", "more than 1000 bytes"),
    "too much, unannounced": (b"HTTP/1.1 200 OK\r\n\r\n" + b" " * 2000, "more than 1000 bytes"),
    "too deep": (reply(200, '{"a":' + "[" * 300 + "]" * 300 + "}"), "more than 200 levels"),
    "too much": (reply(200, " " * 2000 + "{}"), "more than 1000 bytes"),
}


@contextlib.contextmanager
def answering(*replies, tls=None):
    heads = []

    def handle(connection):
        heads.append(loopback.read_head(connection))
        connection.sendall(replies[len(heads) - 1])

    with loopback.serving(handle, tls) as port:
        yield f"{'https' if tls else 'http'}://127.0.0.1:{port}", heads


@pytest.mark.parametrize(("replies", "expected"), RETRIES.values(), ids=list(RETRIES))
def test_retries(replies, expected):
    with answering(*replies) as (server, heads):
        try:
            Client(Kubeconfig(server)).get("/")
            status = 200
        except ApiError as error:
            status = error.status
    assert (status, len(heads)) == (expected, len(replies))


@pytest.mark.parametrize(("answer", "message"), IMPROPER.values(), ids=list(IMPROPER))
def test_improper_answers(answer, message, monkeypatch):
    monkeypatch.setattr(client, "MAX_REPLY_BYTES", 1000)
    with answering(answer) as (server, _), pytest.raises(Unreachable, match=message):
        Client(Kubeconfig(server)).get("/")


def test_trickle_does_not_extend_the_time_limit():
    def trickle(connection):
        connection.sendall(b"HTTP/1.1 200 OK\r\nX: ")
        while True:
            connection.sendall(b"x")
            time.sleep(0.02)

    with loopback.serving(trickle) as port, pytest.raises(Unreachable, match=r"within 0\.2 s"):
        Client(Kubeconfig(f"http://127.0.0.1:{port}")).get("/", timeout=0.2)


def test_path_prefix_is_kept_and_no_token_goes_in_clear():
    with answering(OK) as (server, heads):
        Client(Kubeconfig(f"{server}/clusters/a", token="hunter2")).get("/api", {"a": "b=c"})
    assert heads[0].startswith("GET /clusters/a/api?a=b%3Dc ")
    assert "hunter2" not in heads[0]


def test_echoed_token_is_masked(tmp_path):
    authority = pki.Authority()
    tls = authority.issue("api", hosts=["127.0.0.1"]).server_context(tmp_path)
    with answering(reply(401, "who is hunter2"), tls=tls) as (server, heads):
        api = Client(Kubeconfig(server, authority.certificate, token="hunter2"))
        with pytest.raises(ApiError, match=r"401 Unauthorized: who is \*+$"):
            api.get("/")
    assert "Authorization: Bearer hunter2" in heads[0]


def test_refusing_proxy_is_named_without_its_password():
    with answering(reply(407)) as (proxy, _):
        api = Client(Kubeconfig("https://127.0.0.1:1", proxy_url=proxy.replace("//", "//me:hunter2@")))
        with pytest.raises(Unreachable, match=r"through the proxy 127[.\d:]+: the proxy answered 407"):
            api.get("/")
