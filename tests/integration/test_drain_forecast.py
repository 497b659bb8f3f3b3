"""The forecast of drains beside the verdicts of a real API server, disruption controller and scheduler."""

import subprocess

import pytest
from ansible_collections.baremetal.kube.plugins.module_utils.clients.client import ApiError
from ansible_collections.baremetal.kube.plugins.module_utils.errors import KubeError
from ansible_collections.baremetal.kube.plugins.module_utils.poller import Deadline, NotYet, poll
from ansible_collections.baremetal.kube.plugins.module_utils.rollout import drain
from ansible_collections.baremetal.kube.plugins.module_utils.rollout.evictions import Terms
from ansible_collections.baremetal.kube.plugins.module_utils.system.changes import Changes
from ansible_collections.baremetal.kube.plugins.module_utils.workloads import census, fate, forecast
from labkit import programs
from labkit.traffic import eventually
from support.apiserver import NODES, ApiServer
from support.objects import Objects, affinity, asking, drained

GPU = "example.com/gpu"
# The pods, of which the first is on the drained node; its budgets; the cause of the hold, and whether it is certain.
NEVER, FOR_NOW = ("no slack", True), ("used up", False)
BUDGETS = {
    "one to spare": (["", ""], [{"minAvailable": 1}], None),
    "none to spare": (["", ""], [{"minAvailable": 2}], NEVER),
    "more than there are": ([""], [{"minAvailable": 3}], NEVER),
    "none unavailable": (["", ""], [{"maxUnavailable": 0}], NEVER),
    "a share that rounds up to all": (["", ""], [{"minAvailable": "51%"}], NEVER),
    "a share that rounds up to one": (["", ""], [{"maxUnavailable": "1%"}], None),
    "no number": (["", ""], [{}], NEVER),
    "two generous budgets": (["", ""], [{"minAvailable": 0}, {"maxUnavailable": 2}], ("overlap", True)),
    "an empty selector": ([""], [{"minAvailable": 1, "selector": {}}], NEVER),
    "a null selector": ([""], [{"minAvailable": 1, "selector": None}], None),
    "a selector by absence": (
        [""],
        [{"minAvailable": 1, "selector": {"matchExpressions": [{"key": "a", "operator": "NotIn", "values": ["b"]}]}}],
        NEVER,
    ),
    "another replica is not ready": (["", "unready"], [{"minAvailable": 1}], FOR_NOW),
    "another replica is pending": (["", "Pending"], [{"maxUnavailable": 1}], FOR_NOW),
    "another replica is not made yet": (["", None], [{"minAvailable": 1}], FOR_NOW),
    "a finished pod is no replica": (["", "Failed"], [{"minAvailable": 1}], NEVER),
    "a pending pod": (["Pending"], [{"maxUnavailable": 0}, {"minAvailable": 1}], None),
    "a finished pod": (["Succeeded", ""], [{"maxUnavailable": 0}], None),
    "an unready pod, and the budget is met": (["unready", ""], [{"minAvailable": 1}], None),
    "an unready pod, and it is not": (["unready", ""], [{"minAvailable": 2}], NEVER),
    "an unready pod that need not be": (["unready"], [{"minAvailable": 0}], FOR_NOW),
    "an unready pod that may always go": (
        ["unready", ""],
        [{"minAvailable": 2, "unhealthyPodEvictionPolicy": "AlwaysAllow"}],
        None,
    ),
}


def sidecar(**requests):
    return asking(**requests) | {"name": "sidecar", "restartPolicy": "Always"}


def starting(**requests):
    return asking(**requests) | {"name": "first"}


def tolerating(**toleration):
    return {"tolerations": [toleration]}


# The pod; the one other node, which has 4 CPUs and a pod that asks for one; what keeps the pod from it.
PLACES = {
    "just enough": ({"containers": [asking(cpu="3", memory="8Gi")]}, {}, None),
    "a thousandth more": ({"containers": [asking(cpu="3001m")]}, {}, "requests"),
    "a byte more": ({"containers": [asking(memory=str((8 << 30) + 1))]}, {}, "requests"),
    "an init container alone": ({"initContainers": [starting(cpu="3")], "containers": [asking(cpu="3")]}, {}, None),
    "a sidecar": ({"initContainers": [sidecar(cpu="2")], "containers": [asking(cpu="2")]}, {}, "requests"),
    "an init container after one": ({"initContainers": [sidecar(cpu="2"), starting(cpu="2")]}, {}, "requests"),
    "an init container before one": ({"initContainers": [starting(cpu="2"), sidecar(cpu="2")]}, {}, None),
    "overhead": ({"runtimeClassName": "heavy", "containers": [asking(cpu="3")]}, {}, "requests"),
    "the number of pods": ({}, {"pods": "1"}, "requests"),
    "no device": ({"containers": [asking() | {"resources": {"limits": {GPU: "1"}}}]}, {}, "requests"),
    "a device": ({"containers": [asking() | {"resources": {"limits": {GPU: "1"}}}]}, {GPU: "1"}, None),
    "a selector": ({"nodeSelector": {"disk": "ssd"}}, {"labels": {"disk": "hdd"}}, "selector"),
    "either term": ({"affinity": affinity([("a", "Exists")], [("b", "Gt", "9")])}, {"labels": {"b": "10"}}, None),
    "all of a term": ({"affinity": affinity([("b", "Exists"), ("b", "Lt", "9")])}, {"labels": {"b": "10"}}, "selector"),
    "an absent label": ({"affinity": affinity([("a", "NotIn", "b"), ("a", "DoesNotExist")])}, {}, None),
    "an empty term": ({"affinity": affinity([])}, {}, "selector"),
    "a taint": (tolerating(key="a", value="c"), {"taints": ["a=b:NoSchedule"]}, "taints"),
    "a tolerated one": (tolerating(key="a", operator="Exists"), {"taints": ["a=b:NoExecute"]}, None),
    "a second one": (tolerating(key="a"), {"taints": ["a:NoSchedule", "b:NoSchedule"]}, "taints"),
    "another effect": (tolerating(key="a", effect="NoExecute"), {"taints": ["a:NoSchedule"]}, "taints"),
    "a preference": ({}, {"taints": ["a:PreferNoSchedule"]}, None),
    "a cordon": ({}, {"cordon": True}, "cordons"),
    "a tolerated cordon": (tolerating(operator="Exists"), {"cordon": True}, None),
    "a node that is down": ({}, {"taints": ["node.kubernetes.io/unreachable:NoSchedule"]}, "cordons"),
    "a volume elsewhere": ({"volumes": "b"}, {"labels": {"zone": "a"}}, "volume"),
    "a volume in reach": ({"volumes": "a"}, {"labels": {"zone": "a"}}, None),
}


def names(table, prefix):
    return {case: f"{prefix}{number}" for number, case in enumerate(table)}


OF_BUDGET, OF_PLACE = names(BUDGETS, "budget"), names(PLACES, "place")


def budget_case(name, states, budgets):
    objects = Objects()
    for node in (name, f"{name}-other"):
        objects.node(node, {"case": name})
    nodes = [f"{name}{'-other' if number else ''}:{state}" for number, state in enumerate(states) if state is not None]
    replicas = len([state for state in states if state not in ("Failed", "Succeeded")])
    objects.workload("app", *nodes, kind="StatefulSet", replicas=replicas, namespace=name, nodeSelector={"case": name})
    for number, spec in enumerate(budgets):
        objects.budget(f"b{number}", name, **{"selector": {"matchLabels": {"app": "app"}}} | spec)
    return objects


def place_case(name, spec, other):
    objects = Objects()
    objects.node(name, cordon=True)
    objects.node(f"{name}-other", **other | {"labels": {"case": name, **other.get("labels", {})}})
    objects.workload("resident", f"{name}-other", kind=None, namespace=name, containers=[asking(cpu="1")])
    spec = spec | {"nodeSelector": {"case": name, **spec.get("nodeSelector", {})}}
    if "volumes" in spec:
        spec["volumes"] = [objects.volume(name, ("zone", "In", spec["volumes"]), namespace=name)]
    objects.workload("app", name, kind="StatefulSet", namespace=name, **spec)
    return objects


def create(admin, name, objects):
    """Stand in for the kubelets, and for the controllers that do not run here."""
    namespace, lists, uids = f"namespaces/{name}", objects.lists, {}
    admin.create("/api/v1/namespaces", {"metadata": {"name": name}})
    admin.create(f"/api/v1/{namespace}/serviceaccounts", {"metadata": {"name": "default"}})
    for node in lists["nodes"]:
        admin.create(NODES, node)
        # The API server has added that of a node that is not ready.
        admin.merge_patch(f"{NODES}/{node['metadata']['name']}", {"spec": node["spec"]})
    for volume in lists["persistentvolumes"]:
        size, modes = {"storage": "1Gi"}, {"accessModes": ["ReadWriteOnce"]}
        admin.create("/api/v1/persistentvolumes", volume | {"spec": volume["spec"] | modes | {"capacity": size}})
        admin.merge_patch(f"/api/v1/persistentvolumes/{name}/status", {"status": volume["status"]})
        claim = {"metadata": {"name": name, "annotations": {"pv.kubernetes.io/bind-completed": "yes"}}}
        claim["spec"] = modes | {"volumeName": name, "resources": {"requests": size}}
        admin.create(f"/api/v1/{namespace}/persistentvolumeclaims", claim)
    for each in lists["statefulsets"]:
        uids[each["metadata"]["name"]] = admin.create(f"/apis/apps/v1/{namespace}/statefulsets", each)["metadata"][
            "uid"
        ]
    for pod in lists["pods"]:
        for owner in pod["metadata"].get("ownerReferences", ()):
            owner["uid"] = uids.get(owner["name"], "1")
        admin.create(f"/api/v1/{namespace}/pods", pod)
        admin.merge_patch(f"/api/v1/{namespace}/pods/{pod['metadata']['name']}/status", {"status": pod["status"]})
    for budget in lists["poddisruptionbudgets"]:
        admin.create(f"/apis/policy/v1/{namespace}/poddisruptionbudgets", budget)


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    """It has all cases before its controller starts, so the first status of a budget is the final one."""
    directory = tmp_path_factory.mktemp("forecast")
    with ApiServer(directory) as server, (directory / "controllers.log").open("w") as log:
        heavy = {"metadata": {"name": "heavy"}, "handler": "a", "overhead": {"podFixed": {"cpu": "1m"}}}
        server.admin.create("/apis/node.k8s.io/v1/runtimeclasses", heavy)
        for case, name in OF_BUDGET.items():
            create(server.admin, name, budget_case(name, *BUDGETS[case][:2]))
        for case, name in OF_PLACE.items():
            create(server.admin, name, place_case(name, *PLACES[case][:2]))
        common = [f"--kubeconfig={server.admin_kubeconfig}", "--leader-elect=false", "--secure-port=0"]
        processes = [
            subprocess.Popen([programs.kubernetes("1.34.3") / program, *common, *own], env={}, stderr=log)
            for program, *own in (
                ("kube-controller-manager", "--controllers=disruption-controller", "--kube-api-qps=500"),
                ("kube-scheduler",),
            )
        ]
        try:
            yield server
        finally:
            for process in processes:
                process.kill()
                process.wait()


def foresee(kubeconfig, *nodes, changes=None):
    return forecast.foresee(fate.Rollout(kubeconfig, [[turn] for turn in nodes], 0), changes or Changes(True))


@pytest.fixture(scope="module")
def foreseen(server):
    def counted():
        budgets = server.admin.get("/apis/policy/v1/poddisruptionbudgets")["items"]
        assert all(budget["status"].get("observedGeneration") for budget in budgets)

    eventually(counted)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(census, "PAGE", 20)
        return foresee(server.admin_kubeconfig, *map(drained, [*OF_BUDGET.values(), *OF_PLACE.values()])).drains


@pytest.mark.parametrize("case", BUDGETS)
def test_a_budget_holds_a_pod_just_if_the_api_server_refuses_its_eviction(server, foreseen, case):
    name, expected = OF_BUDGET[case], BUDGETS[case][2]
    eviction = {"apiVersion": "policy/v1", "kind": "Eviction", "metadata": {"name": "app-0"}}
    try:
        server.admin.create(f"/api/v1/namespaces/{name}/pods/app-0/eviction", eviction, {"dryRun": "All"})
        refusal = None
    except ApiError as error:
        refusal = error.status
    assert refusal == (expected and (500 if expected[0] == "overlap" else 429))
    assert {(hold["cause"], hold["certain"]) for hold in foreseen[name]["budgets"]} == {expected} - {None}


@pytest.mark.parametrize("case", PLACES)
def test_a_pod_is_unplaceable_just_if_the_scheduler_finds_its_replacement_no_node(server, foreseen, case):
    name, expected = OF_PLACE[case], PLACES[case][2]
    pods = f"/api/v1/namespaces/{name}/pods"
    spec = server.admin.get(f"{pods}/app-0")["spec"] | {"nodeName": None}
    server.admin.create(pods, {"metadata": {"name": "replacement"}, "spec": spec})

    def verdict():
        conditions = server.admin.get(f"{pods}/replacement")["status"].get("conditions")
        if not conditions:
            raise NotYet("it has none")
        return conditions[0].get("reason")

    assert poll(verdict, "the scheduler's verdict", Deadline(90), 0.02) == (expected and "Unschedulable")
    assert [pod["obstacle"] for pod in foreseen[name]["unplaceable"]] == ([expected] if expected else [])


@pytest.fixture
def mixed(server, node_name):
    objects, options = Objects(), {"namespace": node_name, "terminationGracePeriodSeconds": 0}
    objects.node(node_name)
    objects.workload("web", node_name, node_name, **options)
    objects.workload("done", f"{node_name}:Succeeded", kind="Job", **options)
    objects.workload("bare", node_name, kind=None, **options)
    objects.workload("agent", node_name, kind="DaemonSet", **options)
    create(server.admin, node_name, objects)
    return node_name


def test_a_drain_records_the_evictions_that_were_predicted(server, mixed):
    turn, changes = drained(mixed), Changes(False)
    predicted = foresee(server.admin_kubeconfig, turn).drains[mixed]["evictions"]
    drain.drain(drain.Drains(server.admin_kubeconfig, [turn.drain], "ours", 20), changes)
    assert [change.eviction for change in changes.records if change.eviction] == predicted
    kinds = ["Pod", "Job", "Deployment", "Deployment"]
    assert [each["workload"].split()[0] for each in predicted] == kinds
    assert [pod["metadata"]["name"] for pod in server.admin.get(f"/api/v1/namespaces/{mixed}/pods")["items"]] == [
        "agent-0"
    ]


def test_a_credential_that_may_not_list_budgets_still_has_its_drains_checked_for_losses(server, mixed, tmp_path):
    own, changes = server.node_kubeconfig(tmp_path / "kubelet.conf", mixed), Changes(True)
    with pytest.raises(KubeError, match=f"after a drain: {mixed}/bare-0"):
        foresee(own, fate.Turn(mixed, Terms(mixed)), changes=changes)
    assert "is not predicted" in changes.warnings[0]
