"""The gRPC client against a socket that answers as containerd does not."""

import contextlib
import socket
import struct
import threading

import pytest
from ansible_collections.baremetal.kube.plugins.module_utils.containerd import grpc
from hypothesis import given
from hypothesis import strategies as st
from support.generated import seeded
from support.tables import rows

DATA, HEADERS, PING, END = 0, 1, 6, 1


def frame(kind, flags, payload=b""):
    return len(payload).to_bytes(3, "big") + struct.pack(">BBI", kind, flags, 1) + payload


def prefix(size):
    return struct.pack(">BI", 0, size)


IMPROPER = {
    "nothing": (b"", "closed"),
    "an error status": (frame(HEADERS, END), "was refused"),
    "less than it announced": (frame(DATA, END, prefix(2) + b"a"), "was refused"),
    "more than the limit, by its first bytes": (frame(DATA, 0, prefix(grpc.MAX_REPLY_BYTES)), "more than 67108864"),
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
    with pytest.raises(grpc.CallFailed, match=message):
        call(reply)


def test_endless_frames_do_not_extend_the_time_limit(call):
    with pytest.raises(grpc.CallFailed, match="timed out"):
        call(frame(PING, 0, bytes(8)), forever=True)


@seeded
@given(st.binary(max_size=20), st.integers(0, 25), st.integers(0, 50), st.binary(min_size=1, max_size=3))
def test_a_reply_split_anywhere_is_read_and_a_damaged_one_fails_cleanly(call, message, split, place, damage):
    body = prefix(len(message)) + message
    reply = frame(DATA, 0, body[:split]) + frame(DATA, 0, body[split:]) + frame(HEADERS, END)
    assert call(reply) == message
    with contextlib.suppress(grpc.CallFailed):
        call(reply[:place] + damage + reply[place + 1 :])
