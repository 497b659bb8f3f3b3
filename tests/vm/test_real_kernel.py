"""A Debian 13 worker with its own kernel joins a lab cluster and reboots. The tests build on each other."""

import json
import socket

import pytest
from labkit import traffic, vm
from labkit.traffic import eventually, get, kubectl
from support.site import Site

SLOW = 600
MODULES = {"overlay", "br_netfilter", "dummy"}
SYSCTLS = {
    "net.ipv4.ip_forward": "1",
    "net.ipv6.conf.all.forwarding": "1",
    "net.bridge.bridge-nf-call-iptables": "1",
    "net.bridge.bridge-nf-call-ip6tables": "1",
    "fs.inotify.max_user_instances": "777",
}
MEMORY_LIMIT = 64 << 20
ON_W1 = "on-w1-0"
NODE_PORTS = {ON_W1: 30001, "on-cp1": 30002}


@pytest.fixture(scope="module")
def site(lab):
    site = Site(lab, control_planes=1, workers=0)
    site.play("bootstrap")
    # Not host variables, which the guest's fixture sets, and not for cp1, which shares the machine's kernel.
    settings = {"kube_host_kernel_modules": "dummy", "kube_host_sysctls": {"fs.inotify.max_user_instances": 777}}
    (lab.inventory_dir / "group_vars/kube_workers.json").write_text(json.dumps(settings))
    return site


def swap(guest):
    return set(guest.sh("swapon --noheadings --show=NAME").split())


def modules(guest):
    return {line.split()[0] for line in guest.sh("cat /proc/modules").splitlines()}


def sysctls(guest):
    return dict(line.split(" = ") for line in guest.sh(f"sysctl --ignore {' '.join(SYSCTLS)}").splitlines())


def assert_kernel_is_prepared(guest):
    assert swap(guest) == set()
    assert modules(guest) >= MODULES
    assert sysctls(guest) == SYSCTLS


def assert_ready_in_this_boot(guest):
    boot_id = guest.boot_id()

    def ready():
        status = get("node", "w1")["status"]
        assert status["nodeInfo"]["bootID"] == boot_id
        assert {each["type"]: each["status"] for each in status["conditions"]}["Ready"] == "True"

    eventually(ready, SLOW)


def assert_greets(address, port, pod):
    try:
        with socket.create_connection((address, port), timeout=30) as connection:
            assert connection.recv(100) == f"{pod}\n".encode()
    except OSError as error:
        raise AssertionError(f"{address} port {port}: {error}") from error


def node_port(pod):
    ports = [{"port": traffic.PORT, "nodePort": NODE_PORTS[pod]}]
    spec = {"type": "NodePort", "selector": {"pod": pod}, "ports": ports}
    return {"apiVersion": "v1", "kind": "Service", "metadata": {"name": pod}, "spec": spec}


def stateful_set(pod):
    """An owner that brings this pod back under its name. A clean shutdown of a node ends its pods for good."""
    labels = pod["metadata"]["labels"]
    spec = {"selector": {"matchLabels": labels}, "template": {"metadata": {"labels": labels}, "spec": pod["spec"]}}
    name = pod["metadata"]["name"].removesuffix("-0")
    return {"apiVersion": "apps/v1", "kind": "StatefulSet", "metadata": {"name": name}, "spec": spec}


def assert_pods_work(site, guest):
    def answers(source, address, target):
        def attempt():
            assert traffic.ask(source, address) == target

        eventually(attempt, SLOW)

    def addresses(pod):
        return eventually(lambda: traffic.addresses(pod), SLOW)

    def limited_by_cgroup_v2():
        assert kubectl("exec", ON_W1, "--", "cat", "/sys/fs/cgroup/memory.max").stdout == f"{MEMORY_LIMIT}\n"

    eventually(limited_by_cgroup_v2, SLOW)
    assert kubectl("exec", ON_W1, "--", "cat", "/proc/1/attr/current").stdout.startswith("cri-containerd.apparmor.d")
    for source, target in (("on-cp1", ON_W1), (ON_W1, "on-cp1")):
        for address in addresses(target):
            answers(source, address, target)
    # As an API server calls a webhook: from its node's address, to a pod on another node.
    for address in addresses(ON_W1):
        assert site.sh("cp1", f"busybox nc -w 30 {address} {traffic.PORT}") == f"{ON_W1}\n"
    # A NodePort whose pod is on the other node, each way.
    for node, pod in ((site.lab.address("cp1"), ON_W1), (guest.address(), "on-cp1")):
        eventually(lambda node=node, pod=pod: assert_greets(node, NODE_PORTS[pod], pod), SLOW)
    # A pod that calls its own Service needs br_netfilter, and kube-proxy on this kernel.
    for address in get("service", "echo")["spec"]["clusterIPs"]:
        answers(ON_W1, address, ON_W1)
    assert_greets(guest.address(), traffic.HOST_PORT, ON_W1)
    reply = traffic.ask(ON_W1, site.lab.address("fabric"), 8080, r"GET /whoami HTTP/1.0\r\n\r\n")
    assert reply.endswith(guest.address())


def assert_network_manager_keeps_away(guest):
    states = dict(line.split(":") for line in guest.sh("nmcli --terse --fields=DEVICE,STATE device").splitlines())
    assert (states["eth0"], states["cni0"]) == ("connected", "unmanaged")


def test_the_blank_guest_has_swap_on_cgroup_v2_a_firewall_and_none_of_the_settings(guest):
    assert guest.sh(". /etc/os-release; echo $ID $VERSION_ID; stat -f -c %T /sys/fs/cgroup") == "debian 13\ncgroup2fs\n"
    assert swap(guest) == {"/dev/zram0", vm.SWAP_FILE}
    assert not modules(guest) & MODULES
    assert not sysctls(guest).items() & SYSCTLS.items()
    assert guest.sh("systemctl is-active firewalld NetworkManager") == "active\nactive\n"
    assert guest.sh("cat /sys/module/apparmor/parameters/enabled; test ! -e /sbin/apparmor_parser") == "Y\n"


def test_check_mode_leaves_the_kernel_alone_and_a_run_joins_the_cluster(site, guest):
    check = site.play(site.roles("host"), "--check", "--limit=w1")
    assert (len(swap(guest)), modules(guest) & MODULES) == (2, set())
    real = site.play("bootstrap")
    assert {("w1", "load kernel module br_netfilter"), ("w1", "mask swap.target")} <= check.actions <= real.actions
    assert_kernel_is_prepared(guest)
    assert_ready_in_this_boot(guest)
    config = json.loads(kubectl("get", "--raw", "/api/v1/nodes/w1/proxy/configz").stdout)["kubeletconfig"]
    assert (config["cgroupDriver"], config["failSwapOn"]) == ("systemd", True)


def test_pods_run_and_are_reached_through_firewalld(site, guest):
    limited = traffic.pod(ON_W1, "w1", host_port=traffic.HOST_PORT)
    limited["spec"]["containers"][0]["resources"] = {"limits": {"memory": str(MEMORY_LIMIT)}}
    service = {"selector": {"pod": ON_W1}, "ports": [{"port": traffic.PORT}], "ipFamilyPolicy": "RequireDualStack"}
    echo = {"apiVersion": "v1", "kind": "Service", "metadata": {"name": "echo"}, "spec": service}
    traffic.apply(stateful_set(limited), traffic.pod("on-cp1", "cp1"), echo, *map(node_port, NODE_PORTS))
    assert_pods_work(site, guest)
    assert_network_manager_keeps_away(guest)


def test_a_second_run_changes_nothing(site, guest):
    assert site.play("bootstrap").changed == set()


def test_after_a_reboot_it_is_ready_with_the_same_settings(site, guest):
    assert "kubelet" in guest.sh("systemd-inhibit --list --mode=delay"), "a shutdown waits for the pods to stop"
    guest.reboot()
    assert_kernel_is_prepared(guest)
    assert_ready_in_this_boot(guest)


def test_after_a_reboot_its_pods_are_back(site, guest):
    assert_pods_work(site, guest)
    assert_network_manager_keeps_away(guest)


def test_after_a_reboot_a_run_changes_nothing(site, guest):
    assert site.play("join").changed == set()
