"""Proves that a path works in both directions, by one UDP packet and whatever comes back for it."""

from __future__ import annotations

import contextlib
import ctypes
import os
import select
import socket
import struct
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from ipaddress import ip_address, ip_network

from ..poller import Deadline

_CLONE_NEWNET = 0x40000000
# By family: the level, and its options for error reports and for the hop limit.
_OPTIONS = {
    socket.AF_INET: (socket.IPPROTO_IP, 11, socket.IP_TTL),
    socket.AF_INET6: (socket.IPPROTO_IPV6, 25, socket.IPV6_UNICAST_HOPS),
}
# The address of whoever sent an error follows a struct sock_extended_err, within a sockaddr.
_SENDER = {socket.AF_INET: slice(20, 24), socket.AF_INET6: slice(24, 40)}
_FROM_ICMP = (2, 3)
_TRACEROUTE_PORT, _DNS_PORT = 33434, 53
_RESEND = 0.25
_QUERY_ID = b"bk"


@dataclass(frozen=True)
class Probe:
    """`is_answer` judges a reply, and `is_sender` the source of an ICMP error."""

    address: str
    port: int
    payload: bytes = b""
    hops: int = 64
    is_answer: Callable[[bytes], bool] = lambda reply: True
    is_sender: Callable[[str], bool] = lambda source: False

    @property
    def family(self) -> socket.AddressFamily:
        return socket.AF_INET6 if ":" in self.address else socket.AF_INET


def to_node_of(cidr: str, hops: int) -> Probe:
    """The packet runs out of hops on the node that has this CIDR. That needs no pod there, and reaches none."""
    return Probe(str(ip_network(cidr)[2]), _TRACEROUTE_PORT, hops=hops, is_sender=_is_another_hosts)


def _is_another_hosts(source: str) -> bool:
    """This host reports it too when it has no route, or no answer from a neighbour."""
    if ip_address(source).is_link_local:
        return False
    with socket.socket(socket.AF_INET6 if ":" in source else socket.AF_INET, socket.SOCK_DGRAM) as channel:
        # The kernel sends to an address of its own from that address.
        channel.connect((source, _TRACEROUTE_PORT))
        return bool(channel.getsockname()[0] != source)


def _query(name: str) -> bytes:
    labels = b"".join(bytes([len(label)]) + label for label in name.encode().split(b".") if label)
    return _QUERY_ID + struct.pack(">5H", 0x0100, 1, 0, 0, 0) + labels + struct.pack(">B2H", 0, 1, 1)


def for_name(server: str, name: str) -> Probe:
    """A name that has only an IPv6 address is answered without an error too."""
    return Probe(server, _DNS_PORT, _query(name), is_answer=lambda reply: len(reply) > 3 and not reply[3] & 0xF)


def to_resolver(server: str) -> Probe:
    """Any word from it will do, even that its port is closed. It need ask nobody about localhost."""
    return Probe(server, _DNS_PORT, _query("localhost"), is_sender=lambda source: source == str(ip_address(server)))


def answered(
    groups: Sequence[Sequence[Probe]], seconds: float, pid: int | None = None, sources: Sequence[str] = ()
) -> list[bool]:
    """Tell for each group whether any of its probes was answered. They go from the network of `pid`, if given."""
    deadline, done = Deadline(seconds), [False] * len(groups)
    with contextlib.ExitStack() as stack, ThreadPoolExecutor(1) as elsewhere:
        if pid is not None:
            elsewhere.submit(_enter_network_of, pid).result()
        waiting = {}
        for index, probe in ((index, probe) for index, group in enumerate(groups) for probe in group):
            # With no route or no address of its family, it cannot be answered.
            with contextlib.suppress(OSError):
                channel = stack.enter_context(elsewhere.submit(socket.socket, probe.family, socket.SOCK_DGRAM).result())
                _connect(channel, probe, sources)
                waiting[channel] = (index, probe)
        while waiting and deadline.remaining:
            for channel, (_, probe) in waiting.items():
                with contextlib.suppress(OSError):
                    channel.send(probe.payload)
            round_ = Deadline(min(_RESEND, deadline.remaining))
            while waiting and round_.remaining:
                for channel in select.select(list(waiting), [], [], round_.remaining)[0]:
                    index, probe = waiting[channel]
                    done[index] = done[index] or _receive(channel, probe)
                waiting = {channel: entry for channel, entry in waiting.items() if not done[entry[0]]}
    return done


def _enter_network_of(pid: int) -> None:
    """Only the calling thread moves, and a socket stays where it was made."""
    with open(f"/proc/{pid}/ns/net", "rb") as namespace:
        if ctypes.CDLL(None, use_errno=True).setns(namespace.fileno(), _CLONE_NEWNET):
            raise OSError(ctypes.get_errno(), os.strerror(ctypes.get_errno()))


def _connect(channel: socket.socket, probe: Probe, sources: Sequence[str]) -> None:
    level, report_errors, hop_limit = _OPTIONS[probe.family]
    channel.setblocking(False)
    channel.setsockopt(level, report_errors, 1)
    channel.setsockopt(level, hop_limit, probe.hops)
    for source in (source for source in sources if (":" in source) == (":" in probe.address)):
        channel.bind((source, 0))
    channel.connect((probe.address, probe.port))


def _receive(channel: socket.socket, probe: Probe) -> bool:
    with contextlib.suppress(OSError):
        ((_, _, report), *_) = channel.recvmsg(512, 512, socket.MSG_ERRQUEUE)[1]
        return report[4] in _FROM_ICMP and probe.is_sender(str(ip_address(report[_SENDER[probe.family]])))
    with contextlib.suppress(OSError):
        return probe.is_answer(channel.recv(4096))
    return False
