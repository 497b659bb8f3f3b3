"""The demo on other machines than this. Each is made of namespaces that end with the test, and no lab is started."""

import os
import shlex
import sys

from labkit import rootfs
from labkit.paths import CHECKOUT
from labkit.shell import call
from support.tables import rows

ENVIRONMENT = {**os.environ, "PYTHONPATH": str(CHECKOUT / "tests/lab"), "MAKEFLAGS": ""}
# Each runs before the command, in a mount namespace of its own.
UNFIT = {
    "no root": ('exec unshare --user --map-user=1000 --map-group=1000 "$@"', "The lab needs root"),
    "another processor": ('exec setarch i686 "$@"', "x86_64 only, and this machine is i686"),
    "a container": ('exec setpriv --bounding-set=-sys_admin --inh-caps=-all "$@"', "may not make namespaces"),
    "no apt": ("mount --bind /dev/null $(command -v apt-get)", "with apt, which this machine lacks"),
    "no cgroups": ("umount --recursive --lazy /sys/fs/cgroup", "needs cgroup v2"),
    "read-only cgroups": (
        "mount -o remount,bind,ro $(findmnt --noheadings --first-only --types cgroup2 --output TARGET)",
        "is read-only",
    ),
    "no modules": (
        "mount --bind /dev/null /proc/kallsyms; mount -t tmpfs none /sys/module",
        "Run `modprobe -a overlay bridge br_netfilter veth nf_tables`.",
    ),
    "no IPv6": ("mount -t tmpfs none /proc/sys/net", "this kernel has none"),
    "a small disk": ("mount -t tmpfs -o size=1m none /var/tmp", "they need 4608 MiB of disk"),
    "a small disk for the cache": (
        'mount -t tmpfs -o size=1m none "$XDG_CACHE_HOME"',
        "cache needs 3072 MiB",
    ),
    "an overlay for a disk": (
        "mount -t overlay -o lowerdir=/usr/bin:/usr/sbin none /var/tmp",
        "cannot lie on the overlay",
    ),
}


def test_this_machine_is_fit():
    assert call("make", "--silent", "fitness", cwd=CHECKOUT, env=ENVIRONMENT).stdout == ""


@rows(("change", "message"), UNFIT)
def test_the_demo_names_what_a_machine_lacks_before_it_does_anything(tmp_path, change, message):
    # Should the check pass, the demo must still not begin.
    make = ("make", "demo", "--old-file=tools", "LABCTL=echo began")
    machine = ("unshare", "--mount", "sh", "-ec", f'{change}; exec "$@"', "-")
    done = call(*machine, *make, cwd=CHECKOUT, env=ENVIRONMENT | {"XDG_CACHE_HOME": str(tmp_path)}, check=False)
    assert done.returncode
    assert message in done.stderr
    assert "began" not in done.stdout


# What Docker leaves on a machine. Its ranges may overlap anyone's.
DOCKER = """
ip link add docker0 type bridge
ip address add 192.0.2.1/24 dev docker0
ip link set docker0 up
sysctl --quiet --write net.ipv4.ip_forward=1 net.bridge.bridge-nf-call-iptables=1 net.bridge.bridge-nf-call-ip6tables=1
"""
DROP = "add table {0} filter; add chain {0} filter FORWARD {{ type filter hook forward priority 0; policy drop; }}"
NETWORK = """
import socket, sys
from pathlib import Path
from labkit import paths

paths.FABRIC, one, other = (Path.cwd() / name for name in ("fabric", "one", "other"))
from labkit import fabric
from labkit.shell import call

def made_in(namespace, family):
    with open(namespace) as file:
        fabric._setns(file)
    return socket.socket(socket.AF_INET if family == 4 else socket.AF_INET6)

def reaches(family, seconds):
    server, client = made_in(one, family), made_in(other, family)
    server.bind((fabric.address(11, family), 0))
    server.listen()
    client.settimeout(seconds)
    return client.connect_ex(server.getsockname()) == 0

nft, rules = sys.argv[1].split("\\n"), sys.argv[2]
call(*nft, rules)
fabric.create()
fabric.plug("cp1", 11, one)
fabric.plug("w1", 21, other)
print(reaches(4, 30), reaches(6, 30))
call(*fabric.inside(), *nft, rules)
print(reaches(4, 0.3), reaches(6, 0.3))
"""


def test_dockers_rules_on_the_machine_do_not_reach_the_labs_network(tmp_path):
    """The same rules inside the fabric do cut its hosts off, so they would if its bridge were on the machine."""
    nft = "\n".join(("chroot", str(rootfs.root()), "nft"))
    rules = "; ".join(DROP.format(family) for family in ("ip", "ip6"))
    script = DOCKER + shlex.join([sys.executable, "-c", NETWORK, nft, rules])
    done = call("unshare", "--mount", "--net", "sh", "-ec", script, cwd=tmp_path, env=ENVIRONMENT)
    assert done.stdout.splitlines() == ["True True", "False False"]
