"""The decisions of the steps on a node. Their files are temporary ones, and their programs are stand-ins."""

import json
import os
import subprocess
from types import SimpleNamespace

import pytest
from ansible_collections.baremetal.kube.plugins.module_utils import paths
from ansible_collections.baremetal.kube.plugins.module_utils.clients import cri
from ansible_collections.baremetal.kube.plugins.module_utils.cluster import metadata
from ansible_collections.baremetal.kube.plugins.module_utils.cni import leftovers, masquerade, route_status, routes
from ansible_collections.baremetal.kube.plugins.module_utils.errors import KubeError
from ansible_collections.baremetal.kube.plugins.module_utils.host import running
from ansible_collections.baremetal.kube.plugins.module_utils.kubelet import checkpoints
from ansible_collections.baremetal.kube.plugins.module_utils.poller import NotYet
from ansible_collections.baremetal.kube.plugins.module_utils.system import service, systemd
from ansible_collections.baremetal.kube.plugins.module_utils.system.changes import Changes, File
from ansible_collections.baremetal.kube.plugins.module_utils.system.state import State
from ansible_collections.baremetal.kube.plugins.plugin_utils.documents.patch import merge
from ansible_collections.baremetal.kube.plugins.plugin_utils.render import kubelet
from support import nodes
from support.tables import rows


def taint(key, value=None, effect="NoSchedule"):
    return {"key": key, "effect": effect, **({"value": value} if value else {})}


def synced(node, labels, taints, as_kubelet=False):
    return merge(node, metadata.plan(node, labels, taints, as_kubelet).patch)


THEIRS = {"metadata": {"labels": {"theirs": "1"}, "resourceVersion": "7"}, "spec": {"taints": [taint("theirs")]}}
MANAGED = synced(THEIRS, {"rack": "a"}, [taint("gpu", "a")])
METADATA = {
    "the same": ({"rack": "a"}, [taint("gpu", "a")]),
    "other values": ({"rack": "b"}, [taint("gpu", "b")]),
    "an empty label and another effect": ({"rack": ""}, [taint("gpu", "a", "NoExecute")]),
    "their key with another effect": ({}, [taint("theirs", effect="NoExecute")]),
    "none": ({}, []),
}


@rows(("labels", "taints"), METADATA)
def test_labels_and_taints_converge_and_those_of_others_stay(labels, taints):
    found = synced(MANAGED, labels, taints)
    assert (found["metadata"]["labels"], found["spec"]["taints"]) == (
        {"theirs": "1", **labels},
        [taint("theirs"), *taints],
    )
    assert metadata.plan(found, labels, taints, False).patch == {}


@rows(("labels", "taints"), METADATA)
def test_an_undo_puts_back_our_labels_and_taints_and_leaves_what_others_set_meanwhile(labels, taints):
    changed = merge(synced(MANAGED, labels, taints), {"metadata": {"labels": {"later": "1"}}})
    undone = merge(changed, metadata.reversal(changed, metadata.excerpt(MANAGED)).patch)
    assert undone == merge(MANAGED, {"metadata": {"labels": {"later": "1"}}})


def test_a_node_that_is_asked_nothing_is_not_written():
    assert metadata.plan(THEIRS, {}, [], False).patch == {}


def test_the_time_on_a_taint_is_no_difference():
    stamped = merge(MANAGED, {"spec": {"taints": [{**taint("gpu", "a"), "timeAdded": "2020-01-01T00:00:00Z"}]}})
    assert metadata.plan(stamped, {"rack": "a"}, [taint("gpu", "a")], False).patch == {}


def test_what_a_kubelet_may_not_remove_is_named_and_left_for_an_administrator():
    role = "node-role.kubernetes.io/edge"
    before = synced(THEIRS, {role: "", "rack": "a"}, [taint("gpu")])
    assert metadata.plan(before, {}, [], True).undone == [f"removing the label {role}", "changing the taints"]
    between = synced(before, {}, [], as_kubelet=True)
    assert (set(between["metadata"]["labels"]), between["spec"]) == ({"theirs", role}, before["spec"])
    after = synced(between, {}, [])
    assert (after["metadata"]["labels"], after["spec"]) == ({"theirs": "1"}, THEIRS["spec"])


@pytest.mark.parametrize("text", ["{", "[]", '{"format": 2}', '{"format": 1}'])
def test_an_annotation_that_cannot_be_read_is_refused(text):
    with pytest.raises(KubeError, match="damaged or from a newer release"):
        metadata.plan({"metadata": {"annotations": {metadata.ANNOTATION: text}}}, {}, [], False)


def printing(text):
    return lambda argv, *_, **__: subprocess.CompletedProcess(argv, 0, text, "")


def runtime_with(monkeypatch, *sandboxes, answers=True):
    def listed():
        if not answers:
            raise NotYet("CRI does not answer")
        return list(sandboxes)

    monkeypatch.setattr(cri, "sandboxes", listed)


def sandbox(name, ready=True, static=False, of_daemon_set=False):
    return cri.Sandbox(name, f"default/{name}", name, ready, static, of_daemon_set)


@pytest.fixture
def kubelet_directory(monkeypatch, tmp_path):
    monkeypatch.setattr(paths, "KUBELET_DIR", str(tmp_path))
    return tmp_path


# The checkpoint's policy, kubeadm's config.yaml, our setting, and whether the checkpoint has to go.
POLICIES = {
    "the default": ("none", "", None, False),
    "a new policy": ("none", "", "static", True),
    "the same policy": ("static", "", "static", False),
    "our setting is taken away": ("static", "# cpuManagerPolicy: static\n", None, True),
    "the cluster's own policy": ("static", "cpuManagerPolicy: static\ncpuManagerReconcilePeriod: 0s\n", None, False),
    "our setting against the cluster's": ("static", "cpuManagerPolicy: static\n", "none", True),
}


@rows(("stored", "config", "setting", "cleared"), POLICIES)
def test_only_a_checkpoint_of_another_policy_is_cleared(kubelet_directory, stored, config, setting, cleared):
    checkpoint = kubelet_directory / "cpu_manager_state"
    checkpoint.write_text(json.dumps({"policyName": stored}))
    (kubelet_directory / "memory_manager_state").write_text('{"policyName": "None"}')
    (kubelet_directory / "config.yaml").write_text(config)
    policies = kubelet.manager_policies(kubelet.config(nodes.rendered(kubelet_config={"cpuManagerPolicy": setting})))
    assert checkpoints.outdated(policies, assume_drained=True) == ([str(checkpoint)] if cleared else [])


def test_a_policy_changes_only_where_no_workload_is_known_to_run(monkeypatch, kubelet_directory):
    (kubelet_directory / "cpu_manager_state").write_text('{"policyName": "none"}')
    staying = [sandbox("etcd", static=True), sandbox("agent", of_daemon_set=True), sandbox("done", ready=False)]
    runtime_with(monkeypatch, *staying)
    assert len(checkpoints.outdated({"cpu": "static"}, False)) == 1
    runtime_with(monkeypatch, *staying, sandbox("web"))
    with pytest.raises(KubeError, match=r"run here: default/web\. "):
        checkpoints.outdated({"cpu": "static"}, False)
    runtime_with(monkeypatch, answers=False)
    with pytest.raises(KubeError, match="unknown whether pods run here"):
        checkpoints.outdated({"cpu": "static"}, False)


@rows(("answers", "released"), {"the runtime answers": (True, ["10.8.0.4"]), "it does not": (False, [])})
def test_only_a_lease_that_is_provably_dead_is_released(monkeypatch, tmp_path, answers, released):
    files = {"10.8.0.2": "live", "10.8.0.3": "stopped", "10.8.0.4": "dead", "10.8.0.40": "unlisted", "lock": ""}
    (tmp_path / "net").mkdir()
    for name, holder in {**files, "last_reserved_ip.0": "10.8.0.4"}.items():
        (tmp_path / "net" / name).write_text(f"{holder}\r\neth0")
        os.utime(tmp_path / "net" / name, (0, 0))
    monkeypatch.setattr(paths, "CNI_LEASE_DIR", str(tmp_path))
    monkeypatch.setattr(leftovers, "attempt", printing("2: eth0    inet 10.8.0.40/24 scope global eth0"))
    runtime_with(monkeypatch, sandbox("live"), sandbox("stopped", ready=False), answers=answers)
    changes = Changes(False)
    leftovers.release_leases("net", changes)
    assert sorted({*files, "last_reserved_ip.0"} - set(os.listdir(tmp_path / "net"))) == released
    assert bool(changes.warnings) is not answers


def peer(name, cidrs, ips):
    addresses = [{"type": "ExternalIP", "address": "10.9.9.9"}, *({"type": "InternalIP", "address": ip} for ip in ips)]
    return {
        "metadata": {"name": name},
        "spec": {"podCIDRs": cidrs},
        "status": {"addresses": addresses, "conditions": [{"type": "Ready", "status": "True"}]},
    }


PEERS = [
    peer("a", ["10.8.0.0/24"], ["10.0.0.1"]),
    peer("b", ["10.8.1.0/24", "fd00:8:1::/64"], ["fd00::2", "10.0.0.2"]),
    peer("c", ["fd00:8:2::/64"], ["10.0.0.3"]),
]


def test_each_nodes_pods_are_routed_through_its_address_of_their_family():
    peers = [found for node in PEERS for found in routes.of_node(node)]
    assert routes.through(peers) == {"10.8.0.0/24": "10.0.0.1", "10.8.1.0/24": "10.0.0.2", "fd00:8:1::/64": "fd00::2"}
    assert list(route_status.Status(None, peers, missing=["10.8.0.0/24"]).gaps()) == [
        "No route to 10.8.0.0/24: this host has no link to its node a (10.0.0.1).",
        "No route to fd00:8:2::/64: its node c has no InternalIP of that family.",
    ]


def test_masquerade_is_in_force_only_for_the_same_subnets(monkeypatch):
    subnets = ["10.8.0.0/16", "fd00:8::/56"]
    monkeypatch.setattr(masquerade, "attempt", printing(masquerade.render(subnets)))
    assert [masquerade.in_force(asked) for asked in (subnets, subnets[:1], [])] == [True, False, False]


MANIFESTS = {
    "kubeadm's": (
        "    - --advertise-address=fd00::5\n    - --secure-port=443\n",
        {"address": "fd00::5", "port": 443},
    ),
    "a worker has none": (None, None),
}


@rows(("text", "expected"), MANIFESTS)
def test_where_a_plain_api_server_listens(monkeypatch, tmp_path, text, expected):
    monkeypatch.setattr(paths, "MANIFEST_DIR", str(tmp_path))
    if text:
        (tmp_path / "kube-apiserver.yaml").write_text(text)
    assert running.api_server() == expected


@pytest.fixture
def daemon(monkeypatch, tmp_path):
    """A service that reads one file at its start, and cannot start on the text "bad"."""
    path = tmp_path / "daemon.conf"
    found = SimpleNamespace(path=path, runs_on=None, commands=[], cut=False)

    def systemctl(verb, *_):
        if found.cut:
            raise KeyboardInterrupt
        found.commands.append(verb)
        if verb in ("start", "stop"):
            found.runs_on = path.read_text() if verb == "start" and path.read_text() != "bad" else None

    def converge(text, check_mode=False):
        found.commands.clear()
        changes, wanted = Changes(check_mode), service.Service("daemon", [File(str(path), text)], lambda unit: None, 0)
        service.converge(wanted, State(str(tmp_path)), changes)
        return changes.restarts

    monkeypatch.setattr(systemd, "systemctl", systemctl)
    monkeypatch.setattr(systemd, "explain", lambda name: "its log")
    monkeypatch.setattr(systemd, "show", lambda name: systemd.Unit(name, "x", bool(found.runs_on), True, 1, 0, (), 0))
    found.converge = converge
    converge("one")
    return found


@rows("text", {"of a new setting": "two", "of a file that was edited by hand": "one"})
def test_a_run_cut_after_the_write_restarts_once_the_next_time(daemon, text):
    daemon.path.write_text("edited")
    daemon.cut = True
    with pytest.raises(KeyboardInterrupt):
        daemon.converge(text)
    daemon.cut = False
    assert (daemon.converge(text, check_mode=True), daemon.commands) == (["daemon"], [])
    assert (daemon.converge(text), daemon.commands) == (["daemon"], ["daemon-reload", "stop", "start"])
    assert (daemon.converge(text), daemon.runs_on) == ([], text)


def test_a_service_that_a_bad_setting_stopped_is_repaired(daemon):
    with pytest.raises(KubeError, match="its log"):
        daemon.converge("bad")
    assert (daemon.converge("one"), daemon.runs_on) == (["daemon"], "one")


def test_a_mode_is_put_right_without_a_restart(daemon):
    daemon.path.chmod(0o666)
    assert (daemon.converge("one"), daemon.path.stat().st_mode & 0o777) == ([], 0o644)
