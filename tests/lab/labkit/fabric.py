"""The lab's network: a namespace with one bridge and no route out, and a namespace per host.

The machine itself may use the same address ranges, so nothing here acts in the caller's namespace.
"""

import contextlib
import ctypes
import os

from labkit import paths
from labkit.shell import call

BRIDGE = "fabric0"
CLONE_NEWNET = 0x40000000


def address(number, family=4):
    """The address of a member of the fabric. The bridge is number 1."""
    return {4: f"192.0.2.{number}", 6: f"2001:db8::{number}"}[family]


def inside(namespace=paths.FABRIC):
    """The command prefix that runs a command in a network namespace."""
    return ["nsenter", f"--net={namespace}"]


def create():
    # As a router with no routes, the fabric refuses outbound packets at once instead of dropping them.
    _new_namespace(paths.FABRIC, forwarding=1)
    _sysctl(paths.FABRIC, "net.ipv4.icmp_ratelimit=0", "net.ipv6.icmp.ratelimit=0")
    _ip(paths.FABRIC, f"link add {BRIDGE} address {_mac(1)} type bridge mcast_snooping 0", *_up(BRIDGE, 1))


def plug(name, number, namespace):
    """Create a host's network namespace, with eth0 on the bridge."""
    _new_namespace(namespace, forwarding=0)
    _ip(
        paths.FABRIC,
        f"link add {name} type veth peer name eth0 address {_mac(number)} netns {namespace}",
        f"link set {name} master {BRIDGE} up",
        f"neighbour flush to {address(number, 4)}",
        f"neighbour flush to {address(number, 6)}",
    )
    _ip(namespace, *_up("eth0", number), *(f"route add default via {address(1, each)}" for each in (4, 6)))


def unplug(name, namespace):
    """Undo as much of `plug` as was done."""
    if namespace.exists():
        call(*inside(), "ip", "link", "delete", name, check=False)
        call("umount", "--lazy", namespace, check=False)
        namespace.unlink()


def listens(port):
    return bool(call(*inside(), "ss", "--no-header", "--listening", "--tcp", f"sport = :{port}").stdout)


@contextlib.contextmanager
def entered():
    """Move the calling thread, and so the threads and processes that it starts, into the fabric."""
    with open("/proc/thread-self/ns/net") as original:
        with open(paths.FABRIC) as namespace:
            _setns(namespace)
        try:
            yield
        finally:
            _setns(original)


def _setns(namespace):
    if ctypes.CDLL(None, use_errno=True).setns(namespace.fileno(), CLONE_NEWNET):
        raise OSError(ctypes.get_errno(), os.strerror(ctypes.get_errno()), namespace.name)


def _new_namespace(path, forwarding):
    path.touch()
    call("unshare", f"--net={path}", "true")
    # A new namespace would otherwise inherit this setting from the machine.
    _sysctl(path, f"net.ipv4.ip_forward={forwarding}", f"net.ipv6.conf.all.forwarding={forwarding}")


def _up(interface, number):
    return [
        "link set lo up",
        f"address add {address(number, 4)}/24 dev {interface}",
        f"address add {address(number, 6)}/64 dev {interface} nodad",
        f"link set {interface} up",
    ]


def _mac(number):
    return f"02:00:c0:00:02:{number:02x}"


def _ip(namespace, *commands):
    call(*inside(namespace), "ip", "-batch", "-", input="\n".join(commands) + "\n")


def _sysctl(namespace, *settings):
    call(*inside(namespace), "sysctl", "--write", *settings)
