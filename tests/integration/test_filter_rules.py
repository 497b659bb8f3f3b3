"""The preflight's verdict on filter rules, beside what the kernel does with them, in namespaces of their own."""

import contextlib
import ctypes
import json
import socket
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest
from ansible_collections.baremetal.kube.plugins.module_utils.host import netfilter
from labkit import rootfs
from support import probes
from support.modules import COLLECTIONS
from support.tables import assert_only, rows

NODE, PEER, POD, FAR_POD = "10.0.0.5", "10.0.0.9", "10.244.0.2", "10.244.255.253"
IPTABLES = tuple(
    f"ip{six}tables-{kind}{save}" for six in ("", "6") for kind in ("nft", "legacy") for save in ("", "-save")
)
ALL = ("nft", *IPTABLES)
# The host has only the programs that a test gives it, whatever this machine has.
OBSERVE = f"""
import json, sys
from {netfilter.__name__.replace("host.netfilter", "system")} import commands
from {netfilter.__name__} import observe
commands._SYSTEM_PATH = ""
print(json.dumps(observe(sys.argv[1] == "True")))
"""


class Namespace:
    def __init__(self, stack):
        holder = subprocess.Popen(["unshare", "--net", "sh", "-c", "echo; exec cat"], stdin=-1, stdout=-1)
        self.pid = stack.enter_context(holder).pid
        assert holder.stdout.readline() == b"\n"

    def run(self, *command, **environment):
        entered = ["/usr/bin/nsenter", f"--target={self.pid}", "--net", *command]
        environment = {"PATH": "/usr/sbin:/usr/bin", **environment}
        done = subprocess.run(entered, env=environment, capture_output=True, text=True, check=False)
        assert done.returncode == 0, done.stderr
        return done.stdout

    def socket(self):
        def made():
            with open(f"/proc/{self.pid}/ns/net") as handle:
                assert ctypes.CDLL(None).setns(handle.fileno(), 0) == 0
            return socket.socket()

        with ThreadPoolExecutor(1) as thread:
            return thread.submit(made).result()


class Host:
    """A node with a pod on its bridge, and a control plane that has a pod's address too."""

    def __init__(self, stack, directory):
        self.directory = directory
        self.node, self.peer, self.pod = (Namespace(stack) for _ in range(3))
        links = f"""
            ip link set lo up; echo 1 > /proc/sys/net/ipv4/ip_forward
            ip link add eno1 up type veth peer name eth0 netns {self.peer.pid}; ip address add {NODE}/24 dev eno1
            ip link add cni0 up type veth peer name eth0 netns {self.pod.pid}; ip address add 10.244.0.1/24 dev cni0
            ip route add {FAR_POD} via {PEER}"""
        self.node.run("sh", "-ec", links)
        for space, address, router in ((self.peer, PEER, NODE), (self.pod, POD, "10.244.0.1")):
            script = f"ip link set eth0 up; ip address add {address}/24 dev eth0; ip route add default via {router}"
            space.run("sh", "-ec", script)
        self.peer.run("ip", "address", "add", FAR_POD, "dev", "eth0")

    def programs(self, names):
        """Return a directory with these of a lab host's programs."""
        directory, libraries = self.directory / str(len(names)), rootfs.root() / "usr/lib/x86_64-linux-gnu"
        directory.mkdir(exist_ok=True)
        settings = f"LD_LIBRARY_PATH={libraries} XTABLES_LIBDIR={libraries}/xtables XTABLES_LOCKFILE={directory}/lock"
        for name in names:
            (directory / name).write_text(f'#!/bin/sh\n{settings} exec {rootfs.root()}/usr/sbin/{name} "$@"\n')
            (directory / name).chmod(0o755)
        return str(directory)

    def load(self, script):
        self.node.run("/bin/sh", "-ec", script, PATH=self.programs(ALL))

    def tables(self, programs=ALL, with_sets=True):
        environment = {"PATH": self.programs(programs), "PYTHONPATH": str(COLLECTIONS)}
        return json.loads(self.node.run(sys.executable, "-c", OBSERVE, str(with_sets), **environment))

    def problems(self, programs=ALL, is_member=False, **variables):
        tables = self.tables(programs, with_sets=not is_member)
        cluster = probes.cluster(nodes={"cp1": probes.node(ips=[PEER], control_plane=True, machine_id="id-cp1")})
        enrolment = probes.member() if is_member else None
        return probes.plan({"filter_tables": tables}, enrolment, cluster, **variables).problems

    def works(self):
        node, peer, pod = self.node, self.peer, self.pod
        connections = [
            (node, "127.0.0.1", node, "127.0.0.1", 10248),
            (peer, PEER, node, NODE, 10250),
            (node, NODE, peer, PEER, 6443),
            (node, "10.244.0.1", pod, POD, 8443),
            (peer, FAR_POD, pod, POD, 8443),
            (pod, POD, peer, FAR_POD, 8443),
            (peer, PEER, pod, POD, 8443),
            (pod, POD, peer, PEER, 6443),
        ]
        return all(connects(*connection) for connection in connections)


def connects(here, source, there, destination, port):
    with here.socket() as client, there.socket() as server:
        server.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
        server.bind((destination, port))
        server.listen()
        client.bind((source, 0))
        client.settimeout(0.5)
        return client.connect_ex((destination, port)) == 0


@pytest.fixture
def host(tmp_path):
    with contextlib.ExitStack() as stack:
        yield Host(stack, tmp_path)


def nft(hook, rules, policy="accept", more=""):
    chain = f"chain own {{ type filter hook {hook} priority 0; policy {policy}; {rules}\n}}"
    return f"nft 'table inet site {{ {more}\n{chain}\n}}'"


def iptables(*rules, kind="nft"):
    return "\n".join(f"iptables-{kind} {rule}" for rule in rules)


REPLIES = "-A INPUT -m conntrack --ctstate RELATED,ESTABLISHED -j ACCEPT"
SERVER = ("-A INPUT -i lo -j ACCEPT", REPLIES, "-A INPUT -p tcp -m state --state NEW --dport 22 -j ACCEPT")
DOCKER = ("-N DOCKER-USER", "-A DOCKER-USER -j RETURN", "-A FORWARD -j DOCKER-USER", "-P FORWARD DROP")
FROM_PODS, TO_PODS = (f"-I DOCKER-USER {side} 10.244.0.0/16 -j ACCEPT" for side in ("-s", "-d"))
BASICS = "iif lo accept; ct state vmap { established: accept, related: accept, invalid: drop };"
BANNED = "set banned {{ type ipv4_addr; flags interval; elements = {{ {} }}; }}"
RULES = {
    "none": ("true", None),
    "Docker's": (iptables(*DOCKER), "`-P FORWARD DROP` in the iptables-nft table filter drops: forwarding between"),
    "Docker's, by the legacy tool": (iptables(*DOCKER, kind="legacy"), "in the iptables-legacy table filter drops"),
    "Docker's, with pods let through": (iptables(*DOCKER, FROM_PODS, TO_PODS), None),
    "Docker's, with only pods as a source": (iptables(*DOCKER, FROM_PODS), "drops: forwarding between the nodes and"),
    "a final reject": (iptables(*SERVER, "-A INPUT -j REJECT"), "drops: TCP 10250 from the control planes."),
    "a final reject after the port": (
        iptables(*SERVER, "-A INPUT -s 10.0.0.8/30 -p tcp -m multiport --dports 80,10000:11000 -j ACCEPT")
        + "\n"
        + iptables("-A INPUT -j REJECT"),
        None,
    ),
    "no replies": (
        iptables("-A INPUT -i lo -j ACCEPT", "-A INPUT -p tcp --dport 10250 -j ACCEPT", "-P INPUT DROP"),
        "drops: TCP 6443 to the control planes",
    ),
    "nothing out": (iptables("-A OUTPUT ! -o lo -p tcp --syn -j DROP"), "TCP 6443 to the control planes"),
    "a goto that does not come back": (
        iptables("-N IN", "-A FORWARD -g IN", "-A FORWARD -j ACCEPT", "-P FORWARD DROP"),
        "-P FORWARD DROP",
    ),
    "the raw table": (iptables("-t raw -A PREROUTING -i eno+ -s 10.128.0.0/9 -j DROP"), "table raw drops"),
    "hardening": (
        iptables(
            "-A INPUT -p tcp --tcp-flags ALL NONE -j DROP",
            "-A INPUT -p tcp ! --syn -m conntrack --ctstate NEW -j DROP",
            "-A INPUT -f -j DROP",
            "-A INPUT -m recent --update --seconds 60 --hitcount 9 -j DROP",
            "-A INPUT -p tcp -m connlimit --connlimit-above 99 -j REJECT",
            "-A INPUT -m addrtype --dst-type BROADCAST -j DROP",
            "-A INPUT -m iprange --src-range 10.0.0.20-10.0.0.30 -m comment --comment '-j ACCEPT' -j DROP",
            "-t raw -A PREROUTING -m rpfilter --invert -j DROP",
        ),
        None,
    ),
    "a family that is not used": ("ip6tables-nft -P FORWARD DROP", None),
    "a policy": (nft("forward", "", "drop"), "`chain own: policy drop` in the nftables table inet site drops"),
    "a policy, with the bridge let through": (
        nft("forward", 'iifname "cni*" accept; oifname cni0 accept', "drop"),
        None,
    ),
    "a final drop": (nft("input", f"{BASICS} tcp dport 22 accept; log drop"), "`chain own: log drop`"),
    "a set of ports": (nft("input", f"{BASICS} tcp dport {{ 22, 10250-10259 }} accept", "drop"), None),
    "the port for the other family": (nft("input", f"{BASICS} ip6 saddr != ::1 accept", "drop"), "TCP 10250"),
    "pairs": (nft("input", f"{BASICS} ip saddr . tcp dport {{ 10.0.0.9 . 10250 }} accept", "drop"), None),
    "a map to a chain": (
        nft("input", f"{BASICS} iifname vmap {{ eno1: jump lan }}", "drop", "chain lan { meta l4proto tcp accept; }"),
        None,
    ),
    "a ban of others": (nft("input", "ip saddr @banned drop", more=BANNED.format("203.0.113.0/24")), None),
    "a ban of the peer": (nft("input", "ip saddr @banned drop", more=BANNED.format("10.0.0.7-10.0.0.9")), "@banned"),
    "what one table accepts, another drops": (
        f"{nft('forward', 'accept')}\n{iptables('-P FORWARD DROP')}",
        "-P FORWARD DROP",
    ),
    "hardening, by nft": (
        nft(
            "prerouting",
            "fib saddr . iif oif missing drop; tcp flags & (fin|syn) == fin|syn drop; ct state invalid drop;"
            "tcp flags & (fin|syn|rst|ack) != syn ct state new drop; tcp flags == 0x0 drop;"
            "limit rate over 999/second burst 999 packets drop;"
            "add @flood { ip saddr limit rate over 999/second burst 999 packets } drop;"
            "ct count over 999 drop; iif != lo ip daddr 127.0.0.0/8 drop; meta pkttype broadcast drop;"
            "ip frag-off & 0x1fff != 0 drop; tcp dport < 20 drop; icmp type echo-request drop",
            more="set flood { type ipv4_addr; flags dynamic; }",
        ),
        None,
    ),
}


@rows(("script", "problem"), RULES)
def test_a_host_is_refused_if_and_only_if_the_kernel_drops_its_traffic(host, script, problem):
    host.load(script)
    assert host.works() == (problem is None)
    assert_only(host.problems(), problem)


PROGRAMS = {
    "Docker's, without nft": (iptables(*DOCKER), IPTABLES, "`-P FORWARD DROP`"),
    "Docker's, without iptables": (iptables(*DOCKER), ["nft"], "`chain FORWARD: policy drop`"),
    "a bare policy, with no program": (iptables("-P FORWARD DROP"), [], "`chain FORWARD: policy drop`"),
    "an empty chain, with no program": (nft("input", ""), [], None),
    "rules that no program lists": (nft("input", "accept"), IPTABLES, "table inet site. Install nftables"),
    "legacy rules that none lists": (iptables(REPLIES, kind="legacy"), ["nft"], "table filter. Install iptables"),
}


@rows(("script", "programs", "problem"), PROGRAMS)
def test_rules_count_whichever_programs_the_host_has(host, script, programs, problem):
    host.load(script)
    assert_only(host.problems(programs), problem)


def test_a_rule_that_cannot_be_judged_stops_a_new_host_and_not_a_live_node(host):
    host.load(nft("forward", "meta mark 7 drop"))
    assert_only(host.problems(), "depends on more than can be judged")
    assert (host.problems(is_member=True), host.problems(firewall="ignore")) == ([], [])


def test_a_live_node_is_refused_for_a_certain_drop_but_not_for_another_networks_forwarding(host):
    host.load(iptables(*DOCKER))
    assert_only(host.problems(is_member=True), "`-P FORWARD DROP`")
    assert host.problems(cni="external") == []


CONTROL_PLANE = {
    "all that it needs": ("tcp dport { 2379-2380, 6443, 10250 } accept; ip protocol vrrp accept", None),
    "no VRRP": ("tcp dport { 2379-2380, 6443, 10250 } accept", "drops: VRRP between the control planes."),
    "no etcd": ("tcp dport { 6443, 10250 } accept; meta l4proto 112 accept", "drops: TCP 2379 and 2380"),
    "not for pods": ("ip saddr 10.0.0.0/24 accept", "drops: TCP 6443 from 10.244.0.0/16."),
}


@rows(("rules", "problem"), CONTROL_PLANE)
def test_a_control_plane_needs_more(host, rules, problem):
    host.load(nft("input", f"{BASICS} {rules}", "drop"))
    assert_only(probes.first(facts={"filter_tables": host.tables()}, api_vip="10.0.0.2").problems, problem)
