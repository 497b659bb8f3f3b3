"""A drain's wait for kube-proxy, against a real API server. The tests say what time it is there."""

import time

import pytest
from ansible_collections.baremetal.kube.plugins.module_utils.clients.client import Client
from ansible_collections.baremetal.kube.plugins.module_utils.cluster import api_servers
from ansible_collections.baremetal.kube.plugins.module_utils.errors import KubeError
from ansible_collections.baremetal.kube.plugins.module_utils.poller import Deadline
from ansible_collections.baremetal.kube.plugins.module_utils.rollout import drain, traffic
from ansible_collections.baremetal.kube.plugins.module_utils.rollout.evictions import Terms
from ansible_collections.baremetal.kube.plugins.module_utils.system.changes import Changes
from labkit.traffic import eventually
from support.apiserver import ApiServer
from support.lateness import late_answer

SLICES = api_servers.MEMBERS.rpartition("/")[0]
PODS, PROXIES = (f"/api/v1/namespaces/{name}/pods" for name in ("default", "kube-system"))


@pytest.fixture(scope="module")
def own_server(tmp_path_factory):
    """Not the shared one, since it is restarted, and its kube-proxy and its members are the whole cluster's."""
    with ApiServer(tmp_path_factory.mktemp("traffic")) as server:
        for namespace in ("default", "kube-system"):
            server.admin.create(f"/api/v1/namespaces/{namespace}/serviceaccounts", {"metadata": {"name": "default"}})
        server.create_node("w1")
        yield server


@pytest.fixture
def server(own_server):
    yield own_server
    for path in (SLICES, PODS, PROXIES):
        own_server.admin.delete(path)


@pytest.fixture
def clock(monkeypatch):
    """The server's time, which only the drain's own pauses move on."""

    class Clock:
        now = time.time()

        def sleep(self, seconds):
            self.now += seconds

    own = Clock()
    monkeypatch.setattr(Client, "clock", lambda _: own.now)
    monkeypatch.setattr(traffic, "Deadline", lambda seconds: Deadline(seconds, lambda: own.now, own.sleep))
    return own


def run(server, path, name, is_ready=True):
    owner = {"apiVersion": "apps/v1", "kind": "ReplicaSet", "name": name, "uid": "1", "controller": True}
    metadata = {"name": name, "labels": {"k8s-app": name}, "ownerReferences": [owner]}
    node = "w1" if path == PODS else "w2"
    spec = {"nodeName": node, "terminationGracePeriodSeconds": 0, "containers": [{"name": "a", "image": "a"}]}
    server.admin.create(path, {"metadata": metadata, "spec": spec})
    status = {"phase": "Running", "conditions": [{"type": "Ready", "status": str(is_ready)}]}
    return server.admin.merge_patch(f"{path}/{name}/status", {"status": status})


def publish(server, name, *targets):
    endpoints = [{"addresses": ["192.0.2.1"], **target} for target in targets]
    return server.admin.create(SLICES, {"metadata": {"name": name}, "addressType": "IPv4", "endpoints": endpoints})


def serve(server):
    pod = run(server, PODS, "web")
    publish(server, "web", {"targetRef": {"kind": "Pod", "name": "web", "uid": pod["metadata"]["uid"]}})
    return pod


def started(server):
    return next(api_servers.breaks(server.admin)).at


def is_past(moment):
    assert time.time() > moment


def drained(server, timeout=20):
    drain.drain(drain.Drains(server.admin_kubeconfig, [Terms("w1")], "ours", timeout), Changes(False))
    return not server.admin.get(PODS)["items"]


def test_the_server_tells_its_time(server):
    before = int(time.time())
    assert before <= server.admin.clock() <= time.time()


def test_a_services_pod_stays_until_a_kube_proxy_that_was_refused_watches_again(server, clock):
    serve(server)
    run(server, PROXIES, "kube-proxy")
    later = int(time.time()) + 2
    server.stop()
    # The pod's creation and the start of a process are both known in whole seconds.
    eventually(lambda: is_past(later))
    server.start()
    clock.now = began = started(server)

    assert drained(server)
    assert 135 <= clock.now - began < 137


def test_it_stays_a_minute_after_another_api_server_came_or_went(server, clock, monkeypatch):
    monkeypatch.setattr(api_servers, "RETURN", 0)
    serve(server)
    publish(server, "kubernetes", {}, {"addresses": ["192.0.2.2"]})
    clock.now = began = int(time.time())
    server.admin.merge_patch(api_servers.MEMBERS, {"endpoints": [{"addresses": ["192.0.2.2"]}]})

    assert drained(server, timeout=100)
    assert 60 <= clock.now - began <= 62 + time.time() - began


def test_a_drain_that_sees_no_calm_evicts_nothing_and_lifts_its_cordon(server, clock):
    serve(server)
    clock.now = started(server) - 1000

    with pytest.raises(KubeError, match=r"kube-proxy to watch the API again.*Last seen: the API server started"):
        drained(server)
    assert len(server.admin.get(PODS)["items"]) == 1
    assert not server.admin.get("/api/v1/nodes/w1")["spec"].get("unschedulable")


@pytest.mark.parametrize(
    ("age", "serves", "proxy_is_ready", "waits"),
    [
        (5, True, None, True),
        (5, True, False, True),
        (5, True, True, False),
        (5, False, None, False),
        (135, True, None, False),
    ],
)
def test_a_drain_waits_only_where_traffic_could_be_lost(server, clock, age, serves, proxy_is_ready, waits):
    if serves:
        serve(server)
    else:
        run(server, PODS, "job")
        publish(server, "empty")
        publish(server, "by-hand", {})
    if proxy_is_ready is not None:
        run(server, PROXIES, "kube-proxy", proxy_is_ready)
    clock.now = began = started(server) + age

    assert drained(server)
    assert (clock.now > began) == waits


@pytest.mark.parametrize("request_number", range(4))
def test_a_late_answer_does_not_cut_the_wait_short(server, clock, request_number):
    pod = serve(server)
    clock.now = began = started(server)
    with late_answer(request_number):
        traffic.await_watches(server.admin, [pod], 20, Changes(False))
    assert clock.now - began >= 135


def test_a_credential_that_may_not_ask_is_warned(server, tmp_path):
    client, changes = Client.from_kubeconfig(server.kubeconfig(tmp_path / "narrow.conf", "narrow")), Changes(False)
    traffic.await_watches(client, [serve(server)], 20, changes)
    (warning,) = changes.warnings
    assert "cannot wait for kube-proxy" in warning
    assert "GET /metrics/slis with 403" in warning
