"""The interface that leads off this host and its MTU, asked of the kernel itself."""

from __future__ import annotations

import fcntl
import socket
import struct

from ..errors import KubeError
from .files import read_text

_SIOCGIFMTU = 0x8921
_IFREQ = struct.Struct("16si20x")
_ROUTE_UP, _ROUTE_REJECT = 0x1, 0x200


def default_route(table: str, family: int) -> str | None:
    """Return the interface of the best default route in the text of /proc/net/route or ipv6_route."""
    rows = [line.split() for line in table.splitlines()]
    if family == 4:
        routes = [(int(row[6]), row[0], int(row[3], 16)) for row in rows if row[7:8] == ["00000000"]]
    else:
        routes = [(int(row[5], 16), row[9], int(row[8], 16)) for row in rows if row[9:] and row[1] == "00"]
    usable = [
        (metric, name)
        for metric, name, flags in routes
        if flags & (_ROUTE_UP | _ROUTE_REJECT) == _ROUTE_UP and name not in ("lo", "*")
    ]
    return min(usable)[1] if usable else None


def default_interface(family: int) -> str | None:
    """Return the interface of the default route for IP version 4 or 6, if there is one."""
    return default_route(read_text("/proc/net/route" if family == 4 else "/proc/net/ipv6_route") or "", family)


def mtu(interface: str) -> int:
    """Return an interface's MTU. Unlike /sys, the ioctl always sees this process's network namespace."""
    present = [name for _, name in socket.if_nameindex()]
    # Facts name a secondary address by its label, such as eth0:1.
    name = interface.partition(":")[0]
    if name not in present:
        raise KubeError(f"{interface!r} is not an interface of this host, which has {', '.join(present)}.")
    with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as handle:
        answer = fcntl.ioctl(handle, _SIOCGIFMTU, _IFREQ.pack(name.encode(), 0))
    return int(_IFREQ.unpack(answer)[1])


def default_mtu(families: tuple[int, ...] = (4, 6)) -> int | None:
    """Return the smallest MTU on the default routes of these families, or else on any default route."""
    for tried in (families, (4, 6)):
        interfaces = list(filter(None, map(default_interface, tried)))
        if interfaces:
            return min(map(mtu, interfaces))
    return None
