"""How hosts leave a cluster, and what a reset may delete."""

import pytest
from ansible_collections.baremetal.kube.plugins.module_utils.clients import cri, grpc
from ansible_collections.baremetal.kube.plugins.module_utils.clients.channel import Failed
from ansible_collections.baremetal.kube.plugins.module_utils.errors import KubeError
from ansible_collections.baremetal.kube.plugins.module_utils.findings import Findings
from ansible_collections.baremetal.kube.plugins.module_utils.removal import mounts, rules
from ansible_collections.baremetal.kube.plugins.plugin_utils.plan import removal
from ansible_collections.baremetal.kube.plugins.plugin_utils.plan.cluster import Cluster
from ansible_collections.baremetal.kube.plugins.plugin_utils.plan.machine import Claim
from support import probes
from support.probes import blank, member, node, record
from support.tables import assert_only, rows

NODES = {
    "cp2": node(control_plane=True, ips=["10.0.0.2"]),
    "cp3": node(control_plane=True, ips=["10.0.0.3"], ready=False),
    "w1": node(ips=["10.0.0.11"]),
    "w2.test": node(ips=["10.0.0.12"], ready=False),
}
STAYING = probes.cluster(nodes=NODES)
BY_KUBECONFIG = Cluster(exists=True, uses_kubeconfig=True, live=STAYING.live)


def target(host, control_plane, enrolment, hints, node_name=None):
    return removal.Target(Claim(host, node_name, ["cp1", "cp2", "cp3", "w1", "w2"]), control_plane, enrolment, hints)


def alive(name, action="join", in_control_planes=None, **found):
    grouped = action != "join" if in_control_planes is None else in_control_planes
    return target(name, grouped, member(record=record(action, name=name), **found), [name])


def dead(name, *hints):
    return target(name, name[0] == "c", None, [name, *hints])


def planned(*targets, others=("cp1",), staying=STAYING):
    findings = Findings()
    return removal.plan(targets, others, staying, findings), findings.problems


REMOVED = {
    "a worker": (alive("w1"), {"name": "w1", "in_cluster": True, "leaves_etcd": False, "is_running": True}),
    "a control plane": (alive("cp2", "init"), {"leaves_etcd": True, "machine_id": "id-n1"}),
    "a dead one": (dead("cp3"), {"leaves_etcd": True, "machine_id": None, "is_running": False}),
    "a dead host is found by its address": (dead("w2", "10.0.0.12"), {"name": "w2.test"}),
    "so is a reinstalled one": (target("w2", False, blank(), ["w2", "10.0.0.12"]), {"name": "w2.test"}),
    "even while its Node is Ready": (target("w1", False, blank(), ["w1", "10.0.0.11"]), {"is_running": False}),
    "a control plane now among the workers": (alive("cp2", "init", False), {"leaves_etcd": True}),
    "one whose Node is gone too": (alive("cp9", "join-control-plane", False), {"leaves_etcd": True}),
    "an alias that kube_node_name proves": (target("a", False, member(), ["a"], "n1"), {"machine_id": "id-n1"}),
    "an alias that the node has recorded": (target("a", False, member(last_host="a"), ["a"]), {"name": "n1"}),
    "a machine that is no node is not touched": (target("w2", False, blank(), ["w2"]), {"machine_id": None}),
    "a dead host's address does not lead to another host's Node": (dead("w9", "10.0.0.3"), {"name": "w9"}),
    "a learner is known by its address": (dead("cp9", "10.0.0.9"), {"addresses": ["cp9", "10.0.0.9"]}),
    "a dead one among the workers": (target("cp3", False, None, ["cp3"]), {"leaves_etcd": True}),
}
REFUSED = {
    "a host that only seems dead": (dead("w1"), STAYING, "its Node w1 is Ready"),
    "an address that now reaches a control plane": (
        target("w2", False, member(record=record("init", name="cp2")), ["w2", "10.0.0.2"]),
        STAYING,
        "This machine is the node cp2 (machine id id-n1), and not w2",
    ),
    "an alias, with nothing to prove it": (
        target("a", False, member(), ["a"]),
        STAYING,
        "set its kube_node_name to n1",
    ),
    "another program's etcd": (target("a", False, blank(etcd_data=True), ["a"]), STAYING, "Nothing shows"),
    "a copy of a node's disk": (alive("w1", machine_id="other"), STAYING, "is a copy of the node w1"),
    "a blank host with a live node's name": (target("w1", False, blank(), ["w1"]), STAYING, "w1 is Ready"),
    "a node of another cluster with that name": (
        alive("w1", ca_hashes=["sha256:other"]),
        STAYING,
        "of another cluster",
    ),
    "the last control plane": (alive("cp2", "init"), Cluster(), "cp1 would be left behind"),
    "a control plane with only a kubeconfig": (alive("cp2", "init"), BY_KUBECONFIG, "only another one"),
    "the holder of the endpoint": (
        alive("cp2", "init"),
        probes.cluster(nodes=NODES, server="https://10.0.0.2:6443"),
        "has the cluster's endpoint",
    ),
}


@rows(("target", "expected"), REMOVED)
def test_removed(target, expected):
    (step,), problems = planned(target)
    assert (problems, {key: getattr(step, key) for key in expected}) == ([], expected)


@rows(("target", "staying", "problem"), REFUSED)
def test_refused(target, staying, problem):
    assert_only(planned(target, staying=staying)[1], problem)


def test_workers_go_first_and_a_dead_control_plane_before_a_live_one():
    steps, _ = planned(alive("cp2", "init"), dead("cp3"), alive("w1"))
    assert [step.host for step in steps] == ["w1", "cp3", "cp2"]


def test_a_cluster_that_ends_is_not_asked():
    steps, problems = planned(alive("cp2", "init"), alive("w1"), others=(), staying=Cluster())
    assert (problems, {(step.in_cluster, step.leaves_etcd) for step in steps}) == ([], {(False, False)})


def test_a_cluster_does_not_end_while_it_has_live_nodes_outside_the_inventory():
    head = alive("cp2", "init", administered=STAYING.live)
    assert_only(planned(head, others=(), staying=Cluster())[1], "whose Nodes w1 are Ready")


def test_a_stranger_does_not_end_with_a_cluster():
    targets = (alive("cp2", "init"), alive("w1", ca_hashes=["sha256:other"]))
    assert_only(planned(*targets, others=(), staying=Cluster())[1], "of another cluster")


def test_all_workers_of_an_inventory_still_leave_the_cluster_that_a_kubeconfig_reaches():
    (step,), problems = planned(alive("w1"), others=(), staying=BY_KUBECONFIG)
    assert (problems, step.in_cluster) == ([], True)


ETCD = cri.Sandbox("1a", "kube-system/etcd-cp2", "uid", ready=True, static=True, of_daemon_set=False)


@pytest.fixture
def refusing(monkeypatch):
    """Return the calls to a containerd that refuses so many removals."""

    def refuse(times):
        calls = []

        def call(path, method, message, timeout):
            calls.append(method.rpartition("/")[2])
            if calls[-1] == "RemovePodSandbox" and calls.count("RemovePodSandbox") <= times:
                raise Failed(f"{method} was refused")
            return b""

        monkeypatch.setattr(grpc, "call", call)
        return calls

    return refuse


def test_a_pod_whose_container_was_starting_is_stopped_and_removed_again(refusing):
    calls = refusing(1)
    cri.remove_sandbox(ETCD)
    assert calls == ["StopPodSandbox", "RemovePodSandbox"] * 2


def test_a_pod_that_containerd_keeps_is_named(refusing):
    refusing(1)
    with pytest.raises(KubeError, match=r"remove the pod kube-system/etcd-cp2.*RemovePodSandbox was refused"):
        cri.remove_sandbox(ETCD, timeout=0)


SAVED = """\
# Generated by iptables-save
*raw
:PREROUTING ACCEPT [0:0]
COMMIT
*filter
:INPUT DROP [0:0]
:KUBE-FIREWALL - [0:0]
:MY-KUBE-RULES - [0:0]
-A INPUT -p tcp -m tcp --dport 22 -j ACCEPT
-A INPUT -m comment --comment "not -j KUBE-FIREWALL" -j MY-KUBE-RULES
-A INPUT -j KUBE-FIREWALL
-A MY-KUBE-RULES -g KUBE-FIREWALL
-A KUBE-FIREWALL -j DROP
COMMIT
*nat
:CNI-DN-1a - [0:0]
:KUBE-SERVICES - [0:0]
:DOCKER - [0:0]
-A OUTPUT -m comment --comment "kubernetes service portals" -j KUBE-SERVICES
-A OUTPUT -j DOCKER
-A KUBE-SERVICES -j CNI-DN-1a
COMMIT
"""


def test_only_the_clusters_chains_and_the_jumps_to_them_are_removed():
    assert rules.cleanup_script(SAVED).splitlines() == [
        "*filter",
        "-D INPUT -j KUBE-FIREWALL",
        "-D MY-KUBE-RULES -g KUBE-FIREWALL",
        "-F KUBE-FIREWALL",
        "-X KUBE-FIREWALL",
        "COMMIT",
        "*nat",
        '-D OUTPUT -m comment --comment "kubernetes service portals" -j KUBE-SERVICES',
        "-F CNI-DN-1a",
        "-F KUBE-SERVICES",
        "-X CNI-DN-1a",
        "-X KUBE-SERVICES",
        "COMMIT",
    ]


def test_the_cni_plugins_chains_stay_where_something_else_uses_them():
    script = rules.cleanup_script(SAVED, with_cni=False)
    assert "-X KUBE-SERVICES" in script
    assert "CNI-" not in script


def test_a_firewall_without_such_chains_is_not_touched():
    assert rules.cleanup_script("*filter\n:INPUT DROP [0:0]\n-A INPUT -p tcp -j ACCEPT\nCOMMIT\n") == ""


@pytest.fixture
def mounted(monkeypatch):
    def mount(*points):
        text = "".join(f"36 35 98:0 / {str(point).replace(' ', chr(92) + '040')} rw - ext4 x rw\n" for point in points)
        monkeypatch.setattr(mounts, "read_text", lambda path: text)

    return mount


def test_nothing_is_deleted_while_a_volume_is_mounted(tmp_path, mounted):
    (tmp_path / "my volume").mkdir()
    (tmp_path / "config").touch()
    mounted(tmp_path / "my volume")
    with pytest.raises(KubeError, match=f"nothing was deleted: {tmp_path}/my volume"):
        mounts.empty(str(tmp_path))
    assert len(list(tmp_path.iterdir())) == 2


def test_a_directory_on_its_own_disk_is_emptied_and_no_link_is_followed(tmp_path, mounted):
    own, beside = tmp_path / "kubelet", tmp_path / "kubelet-data"
    for directory in (own / "pods", own / "lost+found", beside / "kept"):
        directory.mkdir(parents=True)
    (own / "link").symlink_to(beside)
    (own / "pods" / "link").symlink_to(beside)
    mounted(own, beside)
    mounts.empty(str(own))
    assert [path.name for directory in (own, beside) for path in directory.iterdir()] == ["lost+found", "kept"]


def test_mounts_are_found_behind_a_link_and_the_innermost_comes_first(tmp_path, mounted):
    (tmp_path / "kubelet").symlink_to(tmp_path / "disk")
    mounted(tmp_path / "disk/a", tmp_path / "disk/a/b")
    assert mounts.below([str(tmp_path / "kubelet")]) == [f"{tmp_path}/disk/a/b", f"{tmp_path}/disk/a"]
