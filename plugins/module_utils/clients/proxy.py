"""Opens a tunnel through an HTTP or SOCKS5 proxy."""

from __future__ import annotations

import base64
import ipaddress
from urllib.parse import SplitResult, unquote_to_bytes

from ..system.network import host_port
from .channel import Channel

_MAX_HEADER_BYTES = 16384


def tunnel(channel: Channel, proxy: SplitResult, host: str, port: int) -> None:
    """Make a channel to the proxy lead to host and port."""
    (_socks5 if proxy.scheme == "socks5" else _connect)(channel, proxy, host, port)


def _login(proxy: SplitResult) -> tuple[bytes, bytes]:
    return unquote_to_bytes(proxy.username or ""), unquote_to_bytes(proxy.password or "")


def login_header(proxy: SplitResult) -> dict[str, str]:
    login = base64.b64encode(b":".join(_login(proxy))).decode()
    return {"Proxy-Authorization": f"Basic {login}"} if proxy.username else {}


def _take(channel: Channel, size: int) -> bytes:
    data = b""
    while len(data) < size:
        piece = channel.recv(size - len(data))
        if not piece:
            raise ConnectionError("the proxy closed the connection")
        data += piece
    return data


def _connect(channel: Channel, proxy: SplitResult, host: str, port: int) -> None:
    target = host_port(host, port)
    lines = [f"CONNECT {target} HTTP/1.1", f"Host: {target}", *map(": ".join, login_header(proxy).items())]
    channel.sendall("\r\n".join([*lines, "", ""]).encode())
    head = b""
    while not head.endswith((b"\r\n\r\n", b"\n\n")):
        if len(head) > _MAX_HEADER_BYTES:
            raise ConnectionError("the proxy's answer has no end")
        head += _take(channel, 1)
    status = head.splitlines()[0].decode(errors="replace").partition(" ")[2]
    if not status.startswith("2"):
        raise ConnectionError(f"the proxy answered {status[:100]}")


def _counted(data: bytes) -> bytes:
    return bytes([len(data)]) + data


def _socks5(channel: Channel, proxy: SplitResult, host: str, port: int) -> None:
    """Speak RFC 1928, with the passwords of RFC 1929."""
    user, password = _login(proxy)
    channel.sendall(b"\x05" + _counted(b"\x00\x02" if user else b"\x00"))
    method = _take(channel, 2)
    if method == b"\x05\x02" and user:
        channel.sendall(b"\x01" + _counted(user) + _counted(password))
        if _take(channel, 2)[1]:
            raise ConnectionError("the proxy refused the user name and password")
    elif method != b"\x05\x00":
        raise ConnectionError("the proxy wants a password, or does not speak SOCKS5")
    try:
        address = ipaddress.ip_address(host)
        target = (b"\x01" if address.version == 4 else b"\x04") + address.packed
    except ValueError:
        target = b"\x03" + _counted(host.encode())
    channel.sendall(b"\x05\x01\x00" + target + port.to_bytes(2, "big"))
    _, failure, _, kind = _take(channel, 4)
    if failure:
        raise ConnectionError(f"the proxy answered with SOCKS5 error {failure}")
    _take(channel, ({1: 4, 4: 16}.get(kind) or _take(channel, 1)[0]) + 2)
