"""A run is planned through the actions' own entry points, from what hosts would answer."""

import pytest
from ansible_collections.baremetal.kube.plugins.module_utils import paths
from ansible_collections.baremetal.kube.plugins.module_utils.model.change import Change, Key
from ansible_collections.baremetal.kube.plugins.module_utils.resources import steps
from support import nodes, probes
from support.controller import live_cluster

MAX_PODS = Change("file", resource="kubelet", paths=["/k"], keys=[Key("maxPods", None, "50")])
MANIFEST = Change("file", resource="control plane", paths=[paths.KUBEADM_CONFIG])
DRAIN = Change("drain", "its pods would not survive", "kubelet")
NO_HOSTS = ["!all"]


def test_on_a_converged_cluster_no_host_goes_on_to_another_play():
    controller = live_cluster("w1", "w2")
    order = controller.schedule()["order"]
    assert (order["turns"], order["afterwards"]) == (NO_HOSTS, NO_HOSTS)
    assert [step.__name__ for host, step in controller.calls if host == "w1"] == ["whole", "inspect"]


def test_only_the_nodes_that_differ_get_a_turn_and_only_for_what_differs():
    controller = live_cluster("w1", "w2", "w3", "w4", rollout_batch=2)
    controller.changes = {host: [MAX_PODS] for host in ("cp1", "w2", "w3", "w4")}
    order = controller.schedule()["order"]
    assert order == {"turns": ["w2", "cp1", "w3", "w4"], "sizes": [1, 1, 2], "afterwards": NO_HOSTS}
    armed = controller.task("guard", "arm", "w2")
    assert (armed["resources"], armed["roles"]) == (["kubelet"], ["kubelet"])


def test_an_interrupted_node_gets_all_that_it_has_in_its_turn():
    controller = live_cluster("w1")
    controller.hosts["w1"].enrolment["guard"] = {"owner": "elsewhere/1", "restored": None}
    assert controller.schedule()["order"]["turns"] == ["w1"]
    armed = controller.task("guard", "arm", "w1")
    assert armed["resources"] == ["host", "binaries", "containerd", "kubelet flags", "kubelet"]


def test_new_hosts_and_a_working_control_plane_change_after_the_rollout():
    controller = live_cluster("w1", blank=["w2"])
    controller.changes = {"cp1": [MANIFEST]}
    order = controller.schedule()["order"]
    assert (order["turns"], order["afterwards"]) == (NO_HOSTS, ["cp1", "w2"])
    assert ("w2", steps.inspect) not in controller.calls


def test_every_drain_is_checked_before_the_first_turn():
    controller = live_cluster("w1", "w2")
    controller.changes = {"w2": [MAX_PODS, DRAIN]}
    assert controller.schedule()["order"]["turns"] == ["w2"]
    assert ("cp1", "foresee") in [(host, step.__name__) for host, step in controller.calls]


def test_all_that_would_stop_a_drain_is_refused_at_once_and_is_in_the_report(capsys):
    controller = live_cluster("w1", "w2", "w3")
    controller.changes = {host: [MAX_PODS, DRAIN] for host in ("w1", "w2", "w3")}
    for host in controller.changes:
        controller.objects.node(host)
    controller.objects.workload("db", "w1", "w2")
    controller.objects.budget("db", maxUnavailable=0)
    controller.objects.workload("bare", "w2", kind=None)
    controller.objects.workload("web", "w3")

    message = controller.schedule()["msg"]
    report = controller.task("report", "stopped")["report"]["nodes"]

    assert "This run has 2 problems. Nothing was changed." in message
    assert "shop/db would stop the drain of w1, w2: it allows no eviction (shop/db-0, shop/db-1)" in message
    assert "these pods of w2 after a drain: shop/bare-0" in message
    assert [report[host]["change"] for host in controller.changes] == ["refused", "refused", "not reached"]
    assert report["w3"]["drain"]["evictions"] == [{"pod": "shop/web-0", "workload": "Deployment shop/web"}]
    assert "w1, w2: the budget shop/db blocks the drain" in capsys.readouterr().out


@pytest.mark.parametrize("restarted", ["host", "kube-apiserver", "kubelet"])
@pytest.mark.parametrize("is_alone", [True, False])
def test_the_plan_tells_of_the_outage_of_the_only_api_server(restarted, is_alone):
    controller = live_cluster("w1")
    controller.hosts["cp1"].enrolment["administered"]["nodes"]["other"] = probes.node(control_plane=not is_alone)
    controller.changes = {host: [Change("action", "a", "kubelet", restarts=[restarted])] for host in ("cp1", "w1")}
    controller.schedule()
    report = controller.task("report", "stopped")["report"]["nodes"]
    assert [row["api_outage"] for row in report.values()] == [is_alone and restarted != "kubelet", False]
    assert "foresee" not in [step.__name__ for _, step in controller.calls]


@pytest.mark.parametrize("token_works", [True, False])
def test_a_token_is_made_only_for_a_host_that_lacks_one(token_works):
    controller = live_cluster(blank=["w1"])
    if token_works:
        controller.variables["w1"] |= {"kube_join_token": nodes.TOKEN, "kube_join_ca_hash": nodes.CA_HASH}
        controller.hosts["w1"].enrolment["token_works"] = True
    found = controller.preflight()
    assert (found["joins"], found["needs_token"]) == (True, not token_works)


def test_the_problems_of_all_hosts_stop_the_run_together():
    controller = live_cluster("w1", "w2", "w3")
    for host in ("w1", "w2"):
        controller.variables[host]["kube_swap"] = "maybe"
    controller.variables["w3"]["kube_cni_mtu"] = "large"
    message = controller.preflight()["msg"]
    assert "w1, w2: kube_swap" in message
    assert "w3: kube_cni_mtu" in message
    rows = controller.task("report", "stopped")["report"]["nodes"]
    assert [row["change"] for row in rows.values()] == ["not reached", "refused", "refused", "refused"]


def test_nodes_with_the_same_change_share_a_row(capsys):
    workers = [f"w{number}" for number in range(1, 31)]
    controller = live_cluster(*workers)
    controller.changes = {host: [MAX_PODS] for host in workers}
    controller.schedule()
    for host in workers:
        controller.task("guard", "arm", host)
        controller.task("guard", "confirm", host)
    capsys.readouterr()
    report = controller.task("report", "finished")["report"]
    assert [line.split() for line in capsys.readouterr().out.partition("Notice")[0].splitlines()[1:]] == [
        ["cp1", "no", "change"],
        ["w1", "to", "w30", "files", "only", "kubelet", "maxPods:", "unset", "->", "50"],
    ]
    assert (report["succeeded"], len(report["nodes"])) == (True, 31)


def test_a_planned_turn_that_did_not_run_fails_the_run():
    controller = live_cluster("w1")
    controller.changes = {"w1": [MAX_PODS]}
    controller.schedule()
    assert controller.task("report", "finished")["msg"] == "The plan had a turn for w1, which did not run."
