"""The gRPC client against a socket that answers as containerd does not."""

import contextlib
import socket
import struct
import threading

import pytest
from ansible_collections.baremetal.kube.plugins.module_utils.clients import grpc, hpack, protobuf
from ansible_collections.baremetal.kube.plugins.module_utils.clients.channel import Failed
from hypothesis import given
from hypothesis import strategies as st
from support.generated import seeded
from support.tables import rows

DATA, HEADERS, RESET, PING, GO_AWAY, CONTINUATION = 0, 1, 3, 6, 7, 9
END, END_HEADERS, PADDED = 1, 4, 8


def frame(kind, flags, payload=b""):
    return len(payload).to_bytes(3, "big") + struct.pack(">BBI", kind, flags, 1) + payload


def prefix(size):
    return struct.pack(">BI", 0, size)


def headers(flags, values):
    return frame(HEADERS, END_HEADERS | flags, hpack.encode(values))


OPENING = headers(0, {":status": "200", "content-type": "application/grpc"})
SUCCESS = headers(END, {"grpc-status": "0"})
IMPROPER = {
    "nothing": (b"", "closed"),
    "no status": (OPENING + frame(DATA, END, prefix(0)), "has no status"),
    "no message": (OPENING + SUCCESS, "gave no reply"),
    "two messages": (OPENING + frame(DATA, 0, prefix(0) * 2), "more than one reply"),
    "a web server": (headers(END, {":status": "404"}), "not gRPC, and has the HTTP status 404"),
    "an older web server": (b"HTTP/1.1 400 Bad Request\r\n\r\n", "does not speak HTTP/2"),
    "a reset": (frame(RESET, 0, bytes([0, 0, 0, 2])), "HTTP/2 error 2"),
    "a server that is stopping": (frame(GO_AWAY, 0, bytes(8)), "takes no more calls"),
    "a header from no table": (frame(HEADERS, END_HEADERS, b"\xbe"), "headers are damaged"),
    "less than it announced": (OPENING + frame(DATA, 0, prefix(2) + b"a") + SUCCESS, "is incomplete"),
    "more than the limit": (OPENING + frame(DATA, 0, prefix(grpc.MAX_REPLY_BYTES)), "more than 67108864"),
}


@pytest.fixture(scope="module")
def call(tmp_path_factory):
    path = str(tmp_path_factory.mktemp("grpc") / "socket")

    def answer(reply, forever):
        with server.accept()[0] as connection, contextlib.suppress(OSError):
            connection.sendall(reply)
            while forever:
                connection.sendall(reply)
            connection.shutdown(socket.SHUT_WR)
            while connection.recv(4096):
                continue

    def call(reply, forever=False):
        (thread := threading.Thread(target=answer, args=(reply, forever))).start()
        try:
            return grpc.call(path, "/a/B", b"", 0.2 if forever else 10)
        finally:
            thread.join()

    with socket.socket(socket.AF_UNIX) as server:
        server.bind(path)
        server.listen()
        yield call


@rows(("reply", "message"), IMPROPER)
def test_improper_replies(call, reply, message):
    with pytest.raises(Failed, match=message) as raised:
        call(reply)
    assert raised.value.code is None


def test_a_refusal_has_the_servers_code_and_words(call):
    block = hpack.encode({"grpc-status": "5", "grpc-message": "no %22caf%C3%A9%22" + "!" * 300})
    with pytest.raises(Failed, match=r'^B was refused: no "café"!{300}$') as raised:
        call(OPENING + frame(HEADERS, END, block[:9]) + frame(CONTINUATION, END_HEADERS, block[9:]))
    assert raised.value.code == grpc.NOT_FOUND


def test_a_server_that_is_stopping_may_finish_the_call(call):
    stopping = frame(GO_AWAY, 0, struct.pack(">II", 1, 0))
    assert call(OPENING + stopping + frame(DATA, PADDED, b"\x02" + prefix(1) + b"a\0\0") + SUCCESS) == b"a"


def test_endless_frames_do_not_extend_the_time_limit(call):
    with pytest.raises(Failed, match="no complete answer within"):
        call(frame(PING, 0, bytes(8)), forever=True)


@seeded
@given(st.binary(max_size=20), st.integers(0, 25), st.integers(0, 120), st.binary(min_size=1, max_size=3))
def test_a_reply_split_anywhere_is_read_and_a_damaged_one_fails_cleanly(call, message, split, place, damage):
    body = prefix(len(message)) + message
    reply = OPENING + frame(DATA, 0, body[:split]) + frame(DATA, 0, body[split:]) + SUCCESS
    assert call(reply) == message
    with contextlib.suppress(Failed):
        call(reply[:place] + damage + reply[place + 1 :])


def test_the_requests_of_rfc_7541_with_huffman_codes_and_both_tables():
    decoder = hpack.Decoder()
    first = {":method": "GET", ":scheme": "http", ":path": "/", ":authority": "www.example.com"}
    assert decoder.decode(bytes.fromhex("828684418cf1e3c2e5f23a6ba0ab90f4ff")) == first
    assert decoder.decode(bytes.fromhex("828684be5886a8eb10649cbf")) == {**first, "cache-control": "no-cache"}
    third = decoder.decode(bytes.fromhex("828785bf408825a849e95ba97d7f8925a849e95bb8e8b4bf"))
    assert third == {**first, ":scheme": "https", ":path": "/index.html", "custom-key": "custom-value"}
    with pytest.raises(hpack.Malformed):
        decoder.decode(b"\x20\xbe")  # The table is emptied, and then asked.


def test_messages_are_encoded_as_protobufs_manual_shows():
    values = {1: 150, 2: "testing", 3: {1: True}, 4: [b"a", {}], 5: None, 6: -2}
    expected = "089601 120774657374696e67 1a020801 220161 2200 30feffffffffffffffff01"
    assert protobuf.message(values) == bytes.fromhex(expected)
