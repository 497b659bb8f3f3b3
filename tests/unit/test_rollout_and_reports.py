"""The order of a rollout, why a node changes or drains, and how the plan and the audit word it."""

import json
from datetime import date, timedelta

import pytest
from ansible_collections.baremetal.kube.plugins.module_utils import paths
from ansible_collections.baremetal.kube.plugins.plugin_utils import owner
from ansible_collections.baremetal.kube.plugins.plugin_utils.journal import Entry
from ansible_collections.baremetal.kube.plugins.plugin_utils.plan import drift, rollout
from ansible_collections.baremetal.kube.plugins.plugin_utils.report import audit, plan, table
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
        host: {"control_plane": host[0] == "c", "upgrade": upgrade, "is_broken": "!" in host}
        for host in [*changing.split(), "w9"]
    }
    assert list(map(" ".join, rollout.batches(nodes, changing.split(), 2))) == expected


def step(*actions, path=None, before="", after="", **fields):
    edits = {path: (before, after)} if before != after else {}
    found = {"actions": list(actions), "paths": [path] * bool(path), "edits": edits, "restarts": [], "msg": None}
    return {**found, **fields}


DROP_IN = f"{paths.KUBELET_DROP_IN_DIR}/50-baremetal.conf"
RESTART = "restart kubelet: its files changed"
FLAGS = paths.KUBELET_ENV_VARIABLE + '="{}"\n'
CAUSES = {
    "none": ([step()], []),
    "a setting": ([step(RESTART, path=DROP_IN, before="a: {b: 1, c: 2}", after="a: {b: 1, c: 3}")], ["a.c"]),
    "one that becomes false": ([step(path=DROP_IN, before="kind: K", after="kind: K\nb: false")], ["b"]),
    "a comment": ([step(RESTART, path=DROP_IN, before="# mine\na: 1", after="a: 1")], [DROP_IN]),
    "a mode": ([step(path=DROP_IN)], [DROP_IN]),
    "a file that no longer parses": ([step(path=DROP_IN, before="a: [", after="a: 1")], [DROP_IN]),
    "a flag, and not the restart that follows": (
        [
            step(path=paths.KUBELET_ENV_FILE, before=FLAGS.format("--a=1 --v=2"), after=FLAGS.format("--a=1 --v=4")),
            step("restart kubelet: its settings changed since it was last verified"),
        ],
        ["--v"],
    ),
    "a containerd key": (
        [step(path=paths.CONTAINERD_CONFIG, after='[plugins."io.containerd.cri.v1.images"]\nsnapshotter = "x"')],
        ["cri.v1.images.snapshotter"],
    ),
    "a restart with no other cause": ([step(RESTART)], [RESTART]),
}


@rows(("steps", "expected"), CAUSES)
def test_the_causes_of_a_change(steps, expected):
    edits = {path: texts for each in steps for path, texts in each["edits"].items()}
    assert drift.causes(dict(enumerate(steps)), edits) == expected


def runtime(version):
    return member(installed={"kubeadm": None, "containerd": version})


DRAINS = {
    "a setting": (member(systemd_cgroup=True), {}, [DROP_IN], None),
    "a patch of the kubelet": (member(version="1.34.1"), {"version": "1.34.3"}, [], None),
    "a minor of the kubelet": (
        member(version="1.33.5"),
        {"version": "1.34.3"},
        [],
        "the kubelet goes from 1.33.5 to 1.34.3",
    ),
    "a minor of containerd": (runtime("2.0.5"), {}, [], None),
    "a major of containerd": (
        runtime("1.7.27"),
        {"containerd_version": "2.1.4"},
        [],
        "containerd goes from 1.7.27 to 2.1.4",
    ),
    "a manager policy": (member(), {}, ["/a/cpu_manager_state"], "the policy in cpu_manager_state changes"),
    "the cgroup driver": (member(systemd_cgroup=False), {}, [], "the cgroup driver changes"),
    "a runtime that does not answer": (member(systemd_cgroup=None), {}, [], None),
}


@rows(("enrolment", "variables", "changed", "reason"), DRAINS)
def test_a_node_is_drained_only_for_what_its_pods_do_not_survive(enrolment, variables, changed, reason):
    node, stream, _ = probes.plan(enrolment=enrolment, **variables)
    assert drift.drain_reason(node, {"kubelet": step(paths=changed)}, stream) == reason


def did(step, **fields):
    return Entry("n1", step, f"the {step}", **{"in_turn": True, **fields})


ARMED, DISARMED = did("node_guard", state="armed", changed=True), did("node_guard", state="disarmed", changed=True)
TURN = {"has_turn": True, "causes": ["x"]}
WHOLE = [ARMED, did("a", restarts=["containerd"]), did("b", restarts=["kubelet"]), DISARMED]
RECONFIGURED = did("control_plane_settings", in_turn=False, restarts=["etcd"])
PLANS = {
    "converged": ({}, {}, [], "no change", []),
    "a later step": ({}, {}, [did("a", in_turn=False, paths=["/file"])], "files only", ["/file"]),
    "restarts": ({}, TURN, WHOLE, "restart containerd, kubelet", ["x"]),
    "a drain outranks them": ({}, {**TURN, "drain": "why"}, WHOLE, "drain", ["why", "x"]),
    "a deleted Node": ({"lost_its_node": True}, TURN, WHOLE, "rejoin", ["x"]),
    "a new worker": ({"is_member": False, "step": "join"}, {}, [], "join", ["it is not a node yet"]),
    "a new cluster": ({"is_member": False, "step": "init"}, {}, [], "initialise", ["it is not a node yet"]),
    "an adoption": ({"is_foreign": True}, {}, [], "files only", ["it is adopted"]),
    "a static pod": ({"reconfigure": ["etcd"]}, {}, [RECONFIGURED], "restart control plane", ["the settings of etcd"]),
    "a certificate": ({"reconfigure": ["certificate"]}, {}, [], "files only", ["the settings of certificate"]),
    "a planned turn that did not run": ({}, TURN, [], "not reached", ["x"]),
}
BROKE = [ARMED, did("gate", failed=True)]
STOPPED_RUNS = {
    "a node with nothing to do": ({}, {}, [], "no change", ""),
    "a finished turn": ({}, TURN, WHOLE, "restart containerd, kubelet", "x"),
    "settings that were to follow it": ({"reconfigure": ["etcd"]}, TURN, WHOLE, "stopped", "the settings of etcd"),
    "a new host": ({"is_member": False, "step": "join"}, {"needs_trial": True}, [], "not reached", "not a node yet"),
    "a turn past the budget": ({}, TURN, [did("node_guard", state="armed", failed=True)], "not reached", "x"),
    "bad input": ({}, {}, [did("node_plan", problems=["bad"])], "refused", "see the error"),
    "an undo": ({}, TURN, [*BROKE, did("node_guard", state="restored", changed=True)], "failed", "is back on"),
    "an undo that failed": ({}, TURN, [*BROKE, did("node_guard", state="restored", failed=True)], "failed", "itself"),
    "nothing good to go back to": (
        {},
        TURN,
        [*BROKE, did("node_guard", state="restored", changed=True, left=["containerd"])],
        "failed",
        "containerd did not work before either",
    ),
}
NO_DRIFT = {"causes": [], "errors": [], "drain": None, "has_turn": False, "needs_trial": False}


@pytest.fixture(scope="module")
def converged():
    return probes.plan(enrolment=member()).summary()


@rows(("node", "found", "done", "change", "because"), PLANS)
def test_a_row_names_the_most_disruptive_change(converged, node, found, done, change, because):
    row = plan.row({**converged, **node}, {**NO_DRIFT, **found}, [did("node_probe"), *done], is_finished=True)
    assert (row["change"], row["because"]) == (change, because)


@rows(("node", "found", "done", "change", "because"), STOPPED_RUNS)
def test_a_row_of_a_run_that_stopped_says_where_the_node_stands(converged, node, found, done, change, because):
    row = plan.row({**converged, **node}, {**NO_DRIFT, **found}, [did("node_probe"), *done], is_finished=False)
    assert row["change"] == change
    assert because in " ".join(row["because"])


def test_the_table_has_a_line_for_each_cause():
    assert table.table(plan.HEADER, [("worker-1", "drain", ["a", "b"]), ("w2", "no change", [])]) == [
        "NODE      CHANGE     BECAUSE",
        "worker-1  drain      a",
        "                     b",
        "w2        no change",
    ]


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
    "an undone change": (member(guard={"restored": "noon"}), {}, None, [("undo", "undid a change at noon")]),
    "an edited file": (member(), {"kubelet": step(RESTART, path=DROP_IN)}, None, [("file", DROP_IN)]),
    "a lacking restart": (member(), {"kubelet": step("restart", restarts=["kubelet"])}, None, [("process", "restart")]),
    "a swapped binary": (member(), {"binaries": step("install runc")}, None, [("binary", "install runc")]),
    "stale routes": (member(), {"network": step("set rules")}, None, [("routes", "set rules")]),
    "a peer without a route": (member(route_gaps=["No route to x"]), {}, None, [("routes", "No route to x")]),
    "a dead API server": (member(api_is_down=True), {}, None, [("process", "API server")]),
    "a wrong conflist": (member(), {"conflist": step(path="/c")}, None, [("conflist", "/c disagrees")]),
    "a step that fails": (member(), {"host": step(msg="broken")}, None, [("error", "broken")]),
}


@rows(("enrolment", "steps", "server", "expected"), AUDITS)
def test_the_audits_findings(converged, enrolment, steps, server, expected):
    found = list(audit.findings(converged, enrolment, {"steps": steps, "errors": []}, server))
    assert [kind for kind, _ in found] == [kind for kind, _ in expected]
    assert all(phrase in text for (_, text), (_, phrase) in zip(found, expected, strict=True)), found


def test_only_a_run_on_this_controller_is_known_to_be_dead():
    controller, beyond_any_pid = owner.this_run().rpartition("/")[0], 2**22 + 1
    assert not owner.is_dead(owner.this_run())
    assert owner.is_dead(f"{controller}/{beyond_any_pid}")
    assert not owner.is_dead(f"elsewhere/{beyond_any_pid}")
