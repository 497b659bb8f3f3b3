"""The order of a rollout, why a node changes or drains, and how the plan and the audit word it."""

import json
from dataclasses import replace
from datetime import date, timedelta
from types import SimpleNamespace

import pytest
from ansible_collections.baremetal.kube.plugins.module_utils.model.change import Change, Key
from ansible_collections.baremetal.kube.plugins.plugin_utils import owner
from ansible_collections.baremetal.kube.plugins.plugin_utils.plan import rollout
from ansible_collections.baremetal.kube.plugins.plugin_utils.plan.drift import Drift
from ansible_collections.baremetal.kube.plugins.plugin_utils.plan.summary import Planned
from ansible_collections.baremetal.kube.plugins.plugin_utils.report import audit, plan, table, words
from ansible_collections.baremetal.kube.plugins.plugin_utils.report.journal import Entry, Turn
from support import probes
from support.probes import member
from support.tables import rows


@pytest.mark.parametrize(
    ("setting", "workers", "size"), [("3", 2, 3), ("25%", 100, 25), ("25%", 7, 1), ("1%", 0, 1), ("100%", 9, 9)]
)
def test_a_batch_is_rounded_down_and_never_empty(setting, workers, size):
    assert rollout.batch_size(setting, workers) == size


ORDERS = {
    "nothing changes": ("", False, []),
    "a worker is the canary": ("cp1 cp2 w1 w2 w3 w4", False, ["w1", "cp1", "cp2", "w2 w3", "w4"]),
    "an upgrade begins with the control planes": ("w1 w2 w3 cp1 cp2", True, ["cp1", "cp2", "w1", "w2 w3"]),
    "control planes alone": ("cp1 cp2 cp3", False, ["cp1", "cp2", "cp3"]),
    "broken control planes go before all": ("w1 w2 cp1 cp2! cp3!", False, ["cp2!", "cp3!", "w1", "cp1", "w2"]),
    "one worker": ("w1", False, ["w1"]),
}


@rows(("changing", "upgrade", "expected"), ORDERS)
def test_the_order_of_a_rollout(changing, upgrade, expected):
    nodes = {
        host: SimpleNamespace(
            control_plane=host[0] == "c", upgrade=upgrade, is_broken="!" in host, around=SimpleNamespace(domain=None)
        )
        for host in [*changing.split(), "w9"]
    }
    assert list(map(" ".join, rollout.batches(nodes, changing.split(), 2))) == expected


def edit(resource="kubelet", *keys):
    return Change("file", resource=resource, paths=["/file"], keys=list(keys))


def action(description, resource="kubelet", **fields):
    return Change("action", description, resource, **fields)


RESTART = action("restart", restarts=["kubelet"], is_consequence=True)
CAUSES = {
    "none": ([], []),
    "a setting, and not the restart that follows": (
        [edit("kubelet", Key("a", "1", "2")), RESTART],
        ["kubelet a: 1 -> 2"],
    ),
    "one that was unset, and becomes empty": ([edit("kubelet", Key("a", None, ""))], ['kubelet a: unset -> ""']),
    "a file with no key that differs": ([edit(), RESTART], ["/file"]),
    "a restart with no other cause": ([RESTART], ["restart"]),
}


@rows(("changes", "expected"), CAUSES)
def test_the_causes_of_a_change(changes, expected):
    assert words.causes(changes) == expected


def runtime(version):
    return member(installed={"kubeadm": None, "containerd": version})


DRAINS = {
    "a setting": (member(systemd_cgroup=True), {}, None),
    "a patch of the kubelet": (member(version="1.34.1"), {"version": "1.34.3"}, None),
    "a minor of the kubelet": (
        member(version="1.33.5"),
        {"version": "1.34.3"},
        "the kubelet goes from 1.33.5 to 1.34.3",
    ),
    "a minor of containerd": (runtime("2.0.5"), {}, None),
    "a major of containerd": (
        runtime("1.7.27"),
        {"containerd_version": "2.1.4"},
        "containerd goes from 1.7.27 to 2.1.4",
    ),
    "the cgroup driver": (member(systemd_cgroup=False), {}, "the cgroup driver changes"),
    "a runtime that does not answer": (member(systemd_cgroup=None), {}, None),
}


@rows(("enrolment", "variables", "reason"), DRAINS)
def test_a_node_is_drained_only_for_what_its_pods_do_not_survive(enrolment, variables, reason):
    desired = probes.plan(enrolment=enrolment, **variables).desired()
    assert (desired.binaries().drain or desired.containerd().drain) == reason


def did(*changes, in_turn=True, **fields):
    return Entry("a task", in_turn, list(changes), **fields)


ARMED, CONFIRMED = did(action("arm", "")), Turn("confirmed")
TURN = {"changes": [action("tune")], "guarded": ["kubelet"]}
WHOLE = [ARMED, did(action("a", restarts=["containerd"])), did(RESTART)]
ETCD = action("apply the settings of etcd", "control plane")
RECONFIGURED = did(action("renew etcd", "control plane", restarts=["etcd"]), in_turn=False)
PLANS = {
    "converged": ({}, {}, [], None, "no change", []),
    "a later step": ({}, {}, [did(edit(), in_turn=False)], None, "files only", ["/file"]),
    "restarts": ({}, TURN, WHOLE, CONFIRMED, "restart containerd, kubelet", ["tune"]),
    "a drain outranks them": ({}, {**TURN, "drain": "why"}, WHOLE, CONFIRMED, "drain", ["why", "tune"]),
    "a deleted Node": ({"lost_its_node": True}, TURN, WHOLE, CONFIRMED, "rejoin", ["tune"]),
    "a new worker": ({"is_member": False, "step": "join"}, {}, [], None, "join", ["it is not a node yet"]),
    "a new cluster": ({"is_member": False, "step": "init"}, {}, [], None, "initialise", ["it is not a node yet"]),
    "an adoption": ({"is_foreign": True}, {}, [], None, "files only", ["it is adopted"]),
    "a static pod": ({}, {"changes": [ETCD]}, [RECONFIGURED], None, "restart control plane", [ETCD.description]),
    "a label": ({}, {"labels": [Key("label a", None, "b")]}, [], CONFIRMED, "files only", ["Node label a: unset -> b"]),
    "a planned turn that did not run": ({}, TURN, [], None, "not reached", ["tune"]),
}
BROKE = [ARMED, did(error="No.")]
STOPPED_RUNS = {
    "a node with nothing to do": ({}, {}, [], None, "no change", ""),
    "a finished turn": ({}, TURN, WHOLE, CONFIRMED, "restart containerd, kubelet", "tune"),
    "settings that were to follow it": (
        {},
        {**TURN, "changes": [action("tune"), ETCD]},
        WHOLE,
        CONFIRMED,
        "stopped",
        "of etcd",
    ),
    "a new host": (
        {"is_member": False, "step": "join"},
        {"needs_trial": True},
        [],
        None,
        "not reached",
        "not a node yet",
    ),
    "a turn past the budget": ({}, TURN, [], None, "not reached", "tune"),
    "a change that the node refuses": (
        {},
        {**TURN, "errors": {"kubelet": "No."}},
        [],
        None,
        "refused",
        "see the error",
    ),
    "an undo": ({}, TURN, BROKE, Turn("restored"), "failed", "is back on"),
    "an undo that failed": ({}, TURN, BROKE, Turn("restoring"), "failed", "itself"),
    "nothing good to go back to": (
        {},
        TURN,
        BROKE,
        Turn("restored", ["containerd"]),
        "failed",
        "containerd did not work before either",
    ),
}


@pytest.fixture(scope="module")
def converged():
    return probes.plan(enrolment=member()).summary()


def row_of(node, found, done, turn, is_finished):
    drift = Drift(**{"needs_trial": False} | found)
    return plan.row(plan.History(Planned(node, [], []), drift, [did(), *done], turn, is_finished))


@rows(("node", "found", "done", "turn", "change", "because"), PLANS)
def test_a_row_names_the_most_disruptive_change(converged, node, found, done, turn, change, because):
    row = row_of(replace(converged, **node), found, done, turn, is_finished=True)
    assert (row.change, row.because) == (change, because)


@rows(("node", "found", "done", "turn", "change", "because"), STOPPED_RUNS)
def test_a_row_of_a_run_that_stopped_says_where_the_node_stands(converged, node, found, done, turn, change, because):
    row = row_of(replace(converged, **node), found, done, turn, is_finished=False)
    assert row.change == change
    assert because in " ".join(row.because)
    assert bool(row.because) == bool(because)


def test_the_table_has_a_line_for_each_cause():
    assert table.table(plan.HEADER, [(["worker-1"], ["drain"], ["a", "b"]), (["w2", "x"], ["no change"], [])]) == [
        "NODES     CHANGE     BECAUSE",
        "worker-1  drain      a",
        "                     b",
        "w2, x     no change",
    ]


@pytest.mark.parametrize(("stride", "last"), [(1, "node-000.dc to node-499.dc"), (2, "and 488 more")])
def test_500_nodes_fit_in_a_few_lines(stride, last):
    hosts = [f"node-{number * stride:03}.dc" for number in range(500)]
    lines = table.table(plan.HEADER, [(hosts, ["drain"], ["a"])])
    assert len(lines) <= 6
    assert lines[-1].startswith(last)


def test_a_stored_report_names_its_format(tmp_path):
    path = tmp_path / "new" / "plan.json"
    table.store(str(path), table.document("plan", {"w1": {}}))
    assert json.loads(path.read_text()) == {"format": 1, "kind": "plan", "nodes": {"w1": {}}}


def ending(days):
    return member(certificates={"/a.crt": str(date.today() + timedelta(days))})


AUDITS = {
    "clean": (member(), {}, "v1.34.3", []),
    "no API server": (member(), {}, None, []),
    "another patch": (member(), {}, "v1.34.1", []),
    "another minor": (member(version="1.33.5"), {}, "v1.34.3", [("skew", "the kubelet is 1.33.5")]),
    "a vendor's API server": (member(), {}, "v1.34.3-vendor.1+abc", []),
    "a Node that never reported": (
        member(node=probes.node(version="", ready=False)),
        {},
        "v1.34.3",
        [("node", "Ready")],
    ),
    "a certificate that lasts": (ending(40), {}, None, []),
    "one that ends soon": (ending(20), {}, None, [("certificate", "/a.crt expires on")]),
    "one that has ended": (ending(-2), {}, None, [("certificate", "/a.crt expired on")]),
    "no Node": (member(node=None), {}, "v1.34.3", [("node", "has no Node")]),
    "an undone change": (
        member(guard={"owner": "a", "restored": "noon"}),
        {},
        None,
        [("undo", "undid a change at noon")],
    ),
    "an edited file": (member(), {"changes": [edit(), RESTART]}, None, [("file", "/file differs")]),
    "an edited setting": (
        member(),
        {"changes": [edit("kubelet", Key("a", "1", "2"))]},
        None,
        [("file", "kubelet a: 1 -> 2, in /file")],
    ),
    "a lacking restart": (
        member(),
        {"changes": [action("restart", restarts=["kubelet"])]},
        None,
        [("process", "restart")],
    ),
    "a swapped binary": (
        member(),
        {"changes": [action("install runc", "binaries")]},
        None,
        [("binary", "install runc")],
    ),
    "stale routes": (member(), {"changes": [action("set rules", "masquerade")]}, None, [("routes", "set rules")]),
    "a peer without a route": (member(route_gaps=["No route to x"]), {}, None, [("routes", "No route to x")]),
    "a dead API server": (member(api_is_down=True), {}, None, [("process", "API server")]),
    "a wrong conflist": (member(), {"changes": [edit("conflist")]}, None, [("conflist", "/file differs")]),
    "a step that fails": (member(), {"errors": {"host": "broken"}}, None, [("error", "broken")]),
}


@rows(("enrolment", "drift", "server", "expected"), AUDITS)
def test_the_audits_findings(converged, enrolment, drift, server, expected):
    found = [*audit.of_drift(Drift(**drift)), *audit.of_node(converged, enrolment, server)]
    assert [finding.kind for finding in found] == [kind for kind, _ in expected]
    assert all(phrase in finding.detail for finding, (_, phrase) in zip(found, expected, strict=True)), found


def test_only_a_run_on_this_controller_is_known_to_be_dead():
    controller, beyond_any_pid = owner.this_run().rpartition("/")[0], 2**22 + 1
    assert not owner.is_dead(owner.this_run())
    assert owner.is_dead(f"{controller}/{beyond_any_pid}")
    assert not owner.is_dead(f"elsewhere/{beyond_any_pid}")
