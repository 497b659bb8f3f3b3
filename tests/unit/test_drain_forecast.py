"""What a rollout's drains do to the workloads, over several batches, and how the plan says it."""

import contextlib
import math
import random
import sys
from collections import Counter

import pytest
from ansible_collections.baremetal.kube.plugins.module_utils.clients.client import ApiError
from ansible_collections.baremetal.kube.plugins.module_utils.errors import KubeError
from ansible_collections.baremetal.kube.plugins.module_utils.rollout.evictions import Terms
from ansible_collections.baremetal.kube.plugins.module_utils.workloads import census
from ansible_collections.baremetal.kube.plugins.module_utils.workloads.fate import YIELDS, Turn
from ansible_collections.baremetal.kube.plugins.module_utils.workloads.space import Space
from ansible_collections.baremetal.kube.plugins.plugin_utils.report import plan
from support.objects import HOSTNAME, Objects, asking, drained, fleet, taint
from support.predictions import assert_evictions
from support.site import Run
from support.tables import rows

W1, W2 = drained("w1"), drained("w2")
ON_W1 = {"nodeSelector": {HOSTNAME: "w1"}}
CERTAIN, POSSIBLE = ("no replacement", True), ("no replacement", False)


def cluster(**w2):
    objects = Objects()
    objects.node("cp1", taints=["node-role.kubernetes.io/control-plane:NoSchedule"])
    objects.node("w1")
    objects.node("w2", **w2)
    return objects


def holds(objects, *batches):
    found = objects.forecast(batches).drains
    return {node: (hold["cause"], hold["certain"]) for node, each in found.items() for hold in each["budgets"]}


def unplaceable(objects, *batches):
    found = objects.forecast(batches).drains
    return {(node, pod["pod"]): pod["obstacle"] for node, each in found.items() for pod in each["unplaceable"]}


def outages(objects, *batches):
    found = objects.forecast(batches).drains
    return {node: outage["replicas"] for node, each in found.items() for outage in each["outages"]}


def cpus(amount, **more):
    return {"containers": [asking(cpu=amount)], **more}


# The workload, its budget, the other worker, and what holds the drain of w1.
SECOND_EVICTIONS = {
    "each is replaced": (["w1"] * 3, {}, 2, {}, None),
    "the only one need not be": (["w1", "w2"], cpus(3), 1, {}, None),
    "the first cannot be": (["w1"] * 2, ON_W1, 1, {}, CERTAIN),
    "the budget has slack for both": (["w1", "w1", "w2"], cpus(2), 1, {"cpu": "2"}, None),
    "there is room for one of three": (["w1"] * 3, cpus(1), 2, {"cpu": "1"}, CERTAIN),
    "there is room for two of three": (["w1"] * 3, cpus(1), 2, {"cpu": "2"}, POSSIBLE),
    "the operator has cordoned the other node": (["w1"] * 2, {}, 1, {"cordon": True}, CERTAIN),
    "it is out of service": (["w1"] * 2, {}, 1, {"cordon": "repair"}, CERTAIN),
    "another run has it for now": (["w1"] * 2, {}, 1, {"cordon": "theirs"}, POSSIBLE),
    "it is not ready": (["w1"] * 2, {}, 1, {"taints": ["node.kubernetes.io/not-ready:NoSchedule"]}, POSSIBLE),
    "they tolerate the cordon": (["w1"] * 2, ON_W1 | {"tolerations": [{"operator": "Exists"}]}, 1, {}, None),
    "their template names the node": (["w1"] * 2, {"nodeName": "w1"}, 1, {"cordon": True}, None),
    "another scheduler places them": (["w1"] * 2, ON_W1 | {"schedulerName": "own"}, 1, {}, POSSIBLE),
    "nothing recreates them": (["w1"] * 2, {"kind": None}, 1, {}, CERTAIN),
}


@rows(("nodes", "spec", "least", "other", "expected"), SECOND_EVICTIONS)
def test_a_budget_runs_out_when_its_pods_are_not_replaced(nodes, spec, least, other, expected):
    objects = cluster(**other)
    objects.workload("db", *nodes, **spec)
    objects.budget("db", minAvailable=least)
    assert holds(objects, [W1]).get("w1") == expected


# Of the pods that want the room, and of the one that has it.
ROOM_THAT_MAY_COME = {
    "none": ({}, {}, CERTAIN),
    "by preemption": ({"priority": 5}, {}, POSSIBLE),
    "not by one that never preempts": ({"priority": 5, "preemptionPolicy": "Never"}, {}, CERTAIN),
    "when a Job ends": ({}, {"kind": "Job", "restartPolicy": "Never"}, POSSIBLE),
}


@rows(("own", "other", "expected"), ROOM_THAT_MAY_COME)
def test_a_lack_of_room_is_certain_only_if_none_can_come(own, other, expected):
    objects = cluster()
    objects.workload("db", "w1", "w1", **cpus(2, **own))
    objects.workload("other", "w2", **cpus(4, **other))
    objects.budget("db", minAvailable=1)
    assert holds(objects, [W1]) == {"w1": expected}


EARLIER_TURNS = {
    "changes nothing": ({"cpu": "1"}, Turn("w2"), CERTAIN),
    "may give the node more room": ({"cpu": "1"}, Turn("w2", may_grow=True), POSSIBLE),
    "returns it to service": ({"cordon": "repair"}, Turn("w2", lifts_cordon=True), None),
    "ends an interrupted run": ({"cordon": "theirs"}, W2, None),
    "keeps the operator's cordon": ({"cordon": True}, W2, CERTAIN),
    "takes it out of service": ({}, drained("w2", stays_cordoned=True), CERTAIN),
    "taints it": ({}, Turn("w2", labels={}, taints=[taint("a:NoSchedule")]), CERTAIN),
}


@rows(("other", "turn", "expected"), EARLIER_TURNS)
def test_a_drain_sees_what_an_earlier_turn_left(other, turn, expected):
    objects = cluster(**other)
    objects.workload("db", "w1", "w1", **cpus(2))
    objects.budget("db", minAvailable=1)
    assert holds(objects, [turn], [W1]).get("w1") == expected


def test_a_label_counts_from_the_turn_that_sets_it():
    objects, labelled = cluster(), Turn("w2", labels={"disk": "ssd"})
    objects.workload("db", "w1", nodeSelector={"disk": "ssd"})
    assert unplaceable(objects, [labelled], [W1]) == {}
    assert unplaceable(objects, [W1], [labelled]) == {("w1", "shop/db-0"): "selector"}


def test_the_whole_batch_is_cordoned():
    objects = cluster()
    objects.workload("db", "w1", "w2")
    objects.budget("db", maxUnavailable=1)
    assert holds(objects, [W1], [W2]) == {}
    assert holds(objects, [W1, W2]) == {"w1": CERTAIN, "w2": CERTAIN}


def test_pods_that_earlier_batches_sent_away_for_good_count_against_their_budget():
    objects = cluster()
    objects.workload("db", "w1", "w2")
    objects.budget("db", minAvailable=1)
    first, second = (drained(name, labels={}, taints=[taint("a:NoExecute")]) for name in ("w1", "w2"))
    assert holds(objects, [first], [second]) == {"w2": CERTAIN}


def test_a_pod_that_waits_for_its_own_node_counts_again_once_that_is_back():
    objects = cluster()
    objects.workload("db", "w1", "w2", **cpus(3))
    objects.budget("db", minAvailable=1)
    assert holds(objects, [W1], [W2]) == {}
    assert unplaceable(objects, [W1], [W2]) == {("w1", "shop/db-0"): "requests", ("w2", "shop/db-1"): "requests"}


def test_pods_compete_for_room_and_a_drained_node_offers_its_own():
    objects = cluster()
    objects.node("w3", cpu="2")
    objects.workload("small", "w1", "w1", **cpus(2))
    objects.workload("large", "w2", **cpus(4))
    assert unplaceable(objects, [W1]) == {("w1", "shop/small-1"): "requests"}
    objects.node("w4", cpu="2")
    assert unplaceable(objects, [W2]) == {("w2", "shop/large-0"): "requests"}
    assert unplaceable(objects, [W1], [W2]) == {}


MAY_YIELD = {
    "the pod of a Job": ({"kind": "Job", "restartPolicy": "OnFailure"}, {}),
    "the pod of an operator": ({"kind": "InstanceManager"}, {}),
    "the budget of an operator": ({}, {"ownerReferences": [{"kind": "CephCluster"}]}),
    "a budget that says so": ({}, {"annotations": {YIELDS: "true"}}),
}


@rows(("spec", "metadata"), MAY_YIELD)
def test_a_budget_that_may_yield_is_named_and_is_not_certain(spec, metadata):
    objects = cluster()
    objects.workload("db", "w1", **spec)
    objects.budget("db", minAvailable=1, metadata=metadata, allowed=0)
    assert holds(objects, [W1]) == {"w1": ("no slack", False)}


def test_a_replica_that_is_being_replaced_makes_nothing_certain():
    objects = cluster()
    objects.workload("db", "w1", "w2:terminating", kind="ReplicaSet")
    objects.budget("db", minAvailable=1, allowed=0)
    assert holds(objects, [W1]) == {"w1": ("used up", False)}


OUTAGES = {
    "the only replica": (["w1"], {}, None, [[W1]], {"w1": 1}),
    "the only ready one": (["w1", "w3:unready"], {}, None, [[W1]], {"w1": 1}),
    "one of two": (["w1", "w2"], {}, None, [[W1]], {}),
    "both on one node": (["w1", "w1"], {}, None, [[W1]], {"w1": 2}),
    "both in one batch": (["w1", "w2"], {}, None, [[W1, W2]], {"w1": 2, "w2": 2}),
    "a budget spaces them": (["w1", "w1"], {}, 1, [[W1]], {}),
    "a budget that does not": (["w1", "w1"], {}, 0, [[W1]], {"w1": 2}),
    "they need not meet": (["w1", "w2"], {}, None, [[W1], [W2]], {}),
    "they must meet": (["w1", "w2"], {"nodeSelector": {"pool": "a"}}, None, [[W1], [W2]], {"w2": 2}),
    "a Job has no replicas": (["w1"], {"kind": "Job", "restartPolicy": "Never"}, None, [[W1]], {}),
    "a DaemonSet stays": (["w1"], {"kind": "DaemonSet"}, None, [[W1]], {}),
}


@rows(("nodes", "spec", "least", "batches", "expected"), OUTAGES)
def test_a_workload_that_loses_all_its_replicas(nodes, spec, least, batches, expected):
    objects = Objects()
    for name, pool in (("w1", "a"), ("w2", "a"), ("w3", "b")):
        objects.node(name, {"pool": pool})
    objects.workload("web", *nodes, **spec)
    if least is not None:
        objects.budget("web", minAvailable=least)
    assert outages(objects, *batches) == expected


def test_local_data_is_what_a_pod_writes_to_its_nodes_disk():
    objects = cluster()
    volumes = {
        "scratch": {"emptyDir": {}},
        "memory": {"emptyDir": {"medium": "Memory"}},
        "files": {"hostPath": {"path": "/srv"}},
        "read": {"hostPath": {"path": "/etc/localtime"}},
        "socket": {"hostPath": {"path": "/run/a", "type": "Socket"}},
        "disk": objects.volume("disk", (HOSTNAME, "In", "w1")),
        "lvm": objects.volume("lvm", ("topology.topolvm.io/node", "In", "w1"), source="csi"),
        "network": objects.volume("network", ("topology.kubernetes.io/zone", "In", "a"), source="csi"),
    }
    container = asking() | {"volumeMounts": [{"name": name, "readOnly": name == "read"} for name in volumes]}
    listed = [each | {"name": name} for name, each in volumes.items()]
    objects.workload("db", "w1", "w1:Succeeded", containers=[container], volumes=listed)
    found = objects.forecast([[Turn("w1", Terms("w1"))]])
    assert [(each["volume"], each["kind"]) for each in found.drains["w1"]["local_data"]] == [
        ("scratch", "emptyDir"),
        ("files", "hostPath"),
        ("disk", "persistentVolume"),
        ("lvm", "persistentVolume"),
    ]
    assert ["ephemeral volumes: shop/db-0 (scratch). Annotate" in text for text in found.losses["w1"]] == [True]


def test_a_drain_for_a_taint_evicts_only_what_does_not_tolerate_it_and_is_not_leaving():
    objects = cluster()
    objects.workload("web", "w1", "w1:terminating")
    objects.workload("tolerant", "w1", tolerations=[{"key": "a"}])
    found = objects.forecast([[Turn("w1", Terms("w1", taints=[taint("a:NoExecute")]))], [drained("deleted")]])
    assert found.drains["w1"]["evictions"] == [{"pod": "shop/web-0", "workload": "Deployment shop/web"}]


def test_the_nodes_with_room_are_those_that_a_comparison_of_each_finds():
    chance = random.Random(1)

    def amounts(most):
        return {name: chance.randrange(1, most) for name in chance.sample(["cpu", "memory", "gpu"], 2)}

    space = Space([amounts(300) for _ in range(40)])
    for _ in range(500):
        chance.choice([space.occupy, space.vacate])(chance.randrange(40), amounts(100))
        asked, among = amounts(600), chance.getrandbits(40)
        assert space.with_room(asked, among) == among & sum(space.fits(node, asked) << node for node in range(40))


@pytest.mark.parametrize("expiries", [2, 3])
def test_a_list_that_expires_begins_again_and_counts_no_pod_twice(monkeypatch, expiries):
    objects, left = cluster(), [expiries]
    objects.workload("db", "w1", "w1", "w2", "w2")
    objects.budget("db", minAvailable=4)
    expected = objects.forecast([[W1]])

    def get(path, query, timeout):
        if "continue" in query and left[0]:
            left[0] -= 1
            raise ApiError("too old", 410, "Expired")
        return Objects.get(objects, path, query, timeout)

    monkeypatch.setattr(census, "PAGE", 3)
    objects.get = get
    if expiries == 3:
        with pytest.raises(KubeError, match="/api/v1/pods expired 3 times"):
            objects.forecast([[W1]])
    else:
        assert objects.forecast([[W1]]) == expected


def lines_run(work):
    count, before = 0, sys.gettrace()

    def trace(*_):
        nonlocal count
        count += 1
        return trace

    sys.settrace(trace)
    try:
        work()
    finally:
        sys.settrace(before)
    return count


@pytest.mark.parametrize("is_full", [False, True])
def test_the_work_grows_as_the_cluster_does_and_the_requests_only_by_pages(is_full):
    (few, few_batches), (many, many_batches) = fleet(20, is_full), fleet(100, is_full)
    ratio = lines_run(lambda: many.forecast(many_batches)) / lines_run(lambda: few.forecast(few_batches))
    assert ratio < 5.25
    pages = {kind: math.ceil(len(items) / census.PAGE) for kind, items in many.lists.items()}
    assert Counter(path.rpartition("/")[2] for path in many.requests) == pages


def test_500_drains_take_a_few_lines_of_the_table():
    objects, batches = fleet(50, is_full=True)
    drains = list(objects.forecast(batches).drains.values())
    lines = plan.lines({f"w{n}": plan.Row(f"w{n}", "drain", [], ["why"], [], drains[n % 50]) for n in range(500)})
    assert lines[1].split() == ["w0", "to", "w499", "drain", "why"]
    assert lines[2].strip() == "evicts 15000 pods, at most 30 from a node"
    assert "and 47 more volumes stay behind" in lines[-1]
    assert len(lines) < 20


def run(evictions, key):
    rows = {host: [{"pod": pod, "workload": pod[0]} for pod in pods.split()] for host, pods in evictions.items()}
    nodes = {host: {"evicted": pods * (key == "real"), "drain": {"evictions": pods}} for host, pods in rows.items()}
    results = [(host, each) for host in rows for each in ({"actions": [f"drain {host}"]}, {"turn": "confirmed"})]
    results += [(host, {"report": {"nodes": {host: row}}}) for host, row in nodes.items()]
    return Run("", [{"host": host, "result": each} for host, each in results])


COMPARISONS = {
    "the same": ({"w1": "a1", "w2": "b1"}, None),
    "a replacement": ({"w1": "a1", "w2": "b1 a2"}, None),
    "one too few": ({"w1": "a1", "w2": ""}, "w2 kept"),
    "one too early": ({"w1": "a1 b2", "w2": "b1"}, "w1 lost"),
}


@rows(("real", "fault"), COMPARISONS)
def test_the_comparison_of_evictions_excuses_only_replacements(real, fault):
    runs = run({"w1": "a1", "w2": "b1"}, "check"), run(real, "real")
    with pytest.raises(AssertionError, match=fault) if fault else contextlib.nullcontext():
        assert_evictions(*runs)
