"""The plan tells what drains do to the workloads, and refuses one that cannot finish."""

import contextlib

import pytest
from labkit import traffic
from labkit.traffic import eventually, get, kubectl
from support.clusters import dual_stack
from support.site import Site

SHOP = "--namespace=shop"
# The quickest change that drains a node.
TAINT = {"kube_node_taints": "maintenance:NoExecute"}


def older(clusters):
    site = Site(clusters.lab, control_planes=1, workers=2)
    site.set("all", kube_version="1.33.4")
    site.play("bootstrap")


@pytest.fixture
def site(clusters):
    return clusters.get(dual_stack)


def named(api, kind, name, spec):
    return {"apiVersion": api, "kind": kind, "metadata": {"namespace": "shop", "name": name}, "spec": spec}


def deployment(name, replicas=1, **more):
    pod = traffic.pod(name, None, **more)
    template = {"metadata": {"labels": pod["metadata"]["labels"]}, "spec": pod["spec"]}
    spec = {"replicas": replicas, "selector": {"matchLabels": {"pod": name}}, "template": template}
    return named("apps/v1", "Deployment", name, spec)


def budget(name, **spec):
    return named("policy/v1", "PodDisruptionBudget", name, {"selector": {"matchLabels": {"pod": name}}, **spec})


def only_on(node):
    return {"nodeSelector": {"kubernetes.io/hostname": node}}


def pods(name, *arguments):
    return get("pods", SHOP, f"--selector=pod={name}", *arguments)["items"]


def title(name):
    return f"shop/{pods(name)[0]['metadata']['name']}"


def await_ready():
    kubectl("wait", SHOP, "--for=condition=Available", "deployment", "--all", "--timeout=60s", "--request-timeout=70s")


@contextlib.contextmanager
def shop(*objects):
    traffic.apply({"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": "shop"}}, *objects)
    await_ready()
    yield
    kubectl("delete", SHOP, "deployment,poddisruptionbudget,pod", "--all")


@pytest.mark.extended
@pytest.mark.shares_cluster
def test_a_blocking_budget_and_an_unplaceable_pod_are_named_before_any_change(site):
    with shop(deployment("db", **only_on("w2")), budget("db", maxUnavailable=0), deployment("gpu", **only_on("w1"))):
        before = {name: title(name) for name in ("db", "gpu")}
        check = site.fail("bootstrap", "--check", **TAINT)
        refusal = site.refuse("bootstrap", **TAINT)

        assert not check.changed
        for errors in (check.errors, refusal):
            assert f"shop/db would stop the drain of w2: it allows no eviction ({before['db']})" in errors
        assert check.standing == {"cp1": "not reached", "w1": "not reached", "w2": "refused"}
        assert "the budget shop/db blocks the drain" in check.text
        assert f"{before['gpu']} fits on no other node, because of its node selector" in check.text
        assert "Deployment shop/gpu loses its only replica" in check.text
        assert {name: title(name) for name in before} == before


@pytest.mark.extended
@pytest.mark.shares_cluster
def test_a_second_eviction_whose_first_has_no_replacement_is_refused_and_would_indeed_hang(site):
    with shop(deployment("db", 2, **only_on("w1")), budget("db", minAvailable=1)):
        errors = site.refuse("bootstrap", "--limit=w1", **TAINT)
        kubectl("annotate", SHOP, "poddisruptionbudget", "db", "kube.baremetal/yields-to-drains=true")
        run = site.fail("bootstrap", "--limit=w1", kube_drain_timeout=8, **TAINT)

    assert "shop/db would stop the drain of w1: the pods that it lets go cannot be replaced" in errors
    assert "(a disruption budget holds it)" in run.errors
    assert "the budget shop/db may block the drain" in run.text
    assert [each["workload"] for each in run.report["nodes"]["w1"]["evicted"]].count("Deployment shop/db") == 1


@pytest.mark.extended
def test_no_budget_holds_up_the_removal_of_a_dead_node(site):
    with shop(deployment("db", **only_on("w2")), budget("db", minAvailable=0)):
        site.lab.stop("w2")
        unready = ("--for=condition=Ready=false", "--timeout=120s", "--request-timeout=130s")
        kubectl("wait", SHOP, "pod", "--all", *unready)
        site.play("reset", kube_reset_hosts="w2", kube_reset_confirm=True, kube_drain_timeout=10)
        assert [node["metadata"]["name"] for node in get("nodes")["items"]] == ["cp1", "w1"]
        kubectl("delete", SHOP, "pod", "--all", "--force")


@pytest.mark.extended
def test_an_upgrade_is_refused_for_a_budget_and_then_each_drain_evicts_what_the_plan_said(clusters):
    def spread():
        assert {pod["spec"]["nodeName"] for pod in pods("web")} == {"w1", "w2"}

    evenly = {"maxSkew": 1, "topologyKey": "kubernetes.io/hostname", "whenUnsatisfiable": "DoNotSchedule"}
    evenly |= {"labelSelector": {"matchLabels": {"pod": "web"}}, "nodeTaintsPolicy": "Honor"}
    web = deployment("web", 2, topologySpreadConstraints=[evenly])
    cache = deployment("cache", volumes=[{"name": "data", "emptyDir": {}}], **only_on("w2"))
    site = clusters.get(older)
    site.update("all", kube_version="1.34.3", kube_drain_delete_emptydir=True)
    with shop(web, budget("web", minAvailable=2), cache):
        eventually(spread)
        assert "shop/web would stop the drain of w1, w2" in site.refuse("upgrade", "--check")
        assert "shop/web would stop the drain of w1, w2" in site.refuse("upgrade")
        traffic.apply(budget("web", minAvailable=1))
        cached = title("cache")
        check = site.play("upgrade", "--check")
        real = site.play("upgrade")

    check.assert_predicts(real)
    planned, done = check.report["nodes"], real.report["nodes"]
    assert {host: row["api_outage"] for host, row in planned.items()} == {"cp1": True, "w1": False, "w2": False}
    assert planned["w2"]["drain"]["local_data"] == [{"pod": cached, "volume": "data", "kind": "emptyDir"}]
    assert [each["pod"] for each in planned["w2"]["drain"]["unplaceable"]] == [cached]
    # The replica from w1 can only have gone to w2.
    counts = [
        [each["workload"] for each in done[host]["evicted"]].count("Deployment shop/web") for host in ("w1", "w2")
    ]
    assert counts == [1, 2]
