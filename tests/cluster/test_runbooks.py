"""The commands of docs/runbooks.md, taken from the page and run as an operator would type them."""

import json
import re

import pytest
from labkit import traffic
from labkit.paths import CHECKOUT
from labkit.traffic import eventually, get, kubectl
from support.clusters import EAGER_KUBELET, dual_stack
from support.site import Site
from support.workload import replace_proxies, web

pytestmark = pytest.mark.extended

PAGE = CHECKOUT / "docs/runbooks.md"
NEW_ADDRESS = "192.0.2.201"


def three_control_planes(clusters):
    site = Site(clusters.lab, control_planes=3, workers=1)
    site.set("all", kube_api_vip="192.0.2.100", kube_kubelet_config=EAGER_KUBELET)
    site.play("bootstrap")


def blocks(heading):
    (section,) = re.findall(rf"(?ms)^## {heading}\n(.*?)(?=^## |\Z)", PAGE.read_text())
    return re.findall(r"(?s)```sh\n(.*?) *```", section)


class Operator:
    """Types commands about one node, in a directory where inventory.yml is the lab's inventory."""

    def __init__(self, site, node, directory):
        self.site, self.node, self._directory = site, node, directory
        (directory / "inventory.yml").symlink_to(site.lab.inventory_dir)

    def run(self, block):
        options = {"env": {"NODE": self.node}, "cwd": self._directory, "input": "", "check": False}
        done = self.site.lab.run("sh", "-ec", block, **options)
        assert done.returncode == 0, done.stdout[-3000:] + done.stderr
        return done.stdout

    def run_on_the_host(self, block, directory):
        self.site.lab.exec(self.node, "env", f"DIRECTORY={directory}", "sh", "-ec", block)

    def check_the_result(self):
        (block,) = blocks("Checking the result")
        self.run(block)
        other = next(host for host in self.site.lab.names() if host != self.node)
        traffic.apply(traffic.pod("peer", other))
        traffic.assert_runs_a_pod(self.node, "peer")
        kubectl("delete", "pod", "peer")


def node_names():
    return {node["metadata"]["name"] for node in get("nodes")["items"]}


def addresses_of(node):
    return [entry["address"] for entry in get("node", node)["status"]["addresses"] if entry["type"] == "InternalIP"]


def etcd_members(site):
    """The names of the voting members, as cp3 has them."""
    pki = "/etc/kubernetes/pki/etcd"
    site.install_etcd_tool("cp3", "etcdctl")
    tls = f"--cacert={pki}/ca.crt --cert={pki}/healthcheck-client.crt --key={pki}/healthcheck-client.key"
    members = json.loads(site.sh("cp3", f"etcdctl {tls} member list --write-out=json"))["members"]
    return {member["name"] for member in members if not member.get("isLearner")}


def readdress(site, host):
    """Give a running host another IPv4 address, and correct the inventory."""
    old, gateway = site.lab.address(host), site.lab.address("fabric")
    site.lab.disconnect()
    site.sh(host, f"ip address delete {old}/24 dev eth0; ip address add {NEW_ADDRESS}/24 dev eth0")
    site.sh(host, f"ip route replace default via {gateway}; sed -i 's/^{old} /{NEW_ADDRESS} /' /etc/hosts")
    site.set(host, ansible_host=NEW_ADDRESS)


def test_a_dead_worker_is_replaced_though_a_disruption_budget_holds_its_pod(clusters, tmp_path):
    site = clusters.get(dual_stack)
    look, remove, join = blocks("A dead worker")
    with web(replicas=1, least=1):
        (pod,) = get("pods", "--selector=pod=web")["items"]
        operator = Operator(site, pod["spec"]["nodeName"], tmp_path)
        traffic.apply(traffic.pod("unmanaged", operator.node, terminationGracePeriodSeconds=30))
        site.lab.stop(operator.node)

        assert "unmanaged" in operator.run(look)
        operator.run(remove)

        assert operator.node not in node_names()
        kubectl("rollout", "status", "deployment/web", "--timeout=60s", "--request-timeout=70s")
        site.lab.wipe(operator.node)
        operator.run(join)
        operator.check_the_result()


def test_a_dead_control_plane_is_replaced_by_the_same_steps(clusters, tmp_path):
    site = clusters.get(three_control_planes)
    operator, (look, remove, join) = Operator(site, "cp1", tmp_path), blocks("A dead worker")
    site.lab.stop("cp1")
    eventually(lambda: kubectl("--request-timeout=2s", "get", "--raw=/api/v1/namespaces/default"))

    operator.run(look)
    operator.run(remove)
    assert etcd_members(site) == {"cp2", "cp3"}
    site.lab.wipe("cp1")
    operator.run(join)

    operator.check_the_result()
    assert etcd_members(site) == {"cp1", "cp2", "cp3"}


def test_a_workers_disk_is_swapped(clusters, tmp_path):
    site, directory = clusters.get(dual_stack), "/var/lib/containerd"
    operator, (remove, unmount, mount, join) = Operator(site, "w2", tmp_path), blocks("A disk swap")
    replace_proxies()
    # A lab host has no block devices, so both disks are bind mounts.
    site.sh("w2", f"mount --bind {directory} {directory}")

    operator.run(remove)
    operator.run_on_the_host(unmount, directory)
    site.sh("w2", f"mkdir -p /var/new-disk/lost+found; echo '/var/new-disk {directory} none bind' >> /etc/fstab")
    operator.run_on_the_host(mount, directory)
    operator.run(join)

    operator.check_the_result()
    site.sh("w2", "test -s /var/new-disk/io.containerd.metadata.v1.bolt/meta.db")


@pytest.mark.parametrize("is_planned", [False, True], ids=["after the event", "planned"])
def test_a_worker_gets_another_address(clusters, tmp_path, is_planned):
    site = clusters.get(dual_stack)
    operator, (remove, join) = Operator(site, "w2", tmp_path), blocks("A changed address")
    replace_proxies()

    if is_planned:
        operator.run(remove)
        readdress(site, "w2")
    else:
        readdress(site, "w2")
        operator.run(remove)
    operator.run(join)

    operator.check_the_result()
    assert addresses_of("w2")[0] == NEW_ADDRESS
