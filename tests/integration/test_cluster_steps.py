"""The cluster-wide steps against a real API server. The tests stand in for its controllers."""

import base64
import datetime

import pytest
from ansible_collections.baremetal.kube.plugins.module_utils.clients.client import ApiError, Client
from ansible_collections.baremetal.kube.plugins.module_utils.cluster import (
    cordon,
    csr_api,
    describe,
    sync,
    tokens,
    trust,
)
from ansible_collections.baremetal.kube.plugins.module_utils.errors import KubeError
from ansible_collections.baremetal.kube.plugins.module_utils.poller import Deadline, NotYet, poll
from ansible_collections.baremetal.kube.plugins.module_utils.rebuild import absent
from ansible_collections.baremetal.kube.plugins.module_utils.rollout import drain
from ansible_collections.baremetal.kube.plugins.module_utils.rollout.evictions import Terms
from ansible_collections.baremetal.kube.plugins.module_utils.system.changes import Changes
from ansible_collections.baremetal.kube.plugins.module_utils.x509 import Certificate
from cryptography import x509
from cryptography.hazmat.primitives.asymmetric import ed25519
from cryptography.hazmat.primitives.serialization import Encoding
from support import pki
from support.lateness import late_answer

OURS, THEIRS = ({"key": key, "effect": "NoExecute"} for key in ("ours", "theirs"))


class Node:
    """A Node, and a namespace of the same name for its pods."""

    def __init__(self, apiserver, name):
        self.name, self.path = name, f"/api/v1/nodes/{name}"
        self.admin, self.kubeconfig = apiserver.admin, apiserver.admin_kubeconfig
        self.namespace = f"/api/v1/namespaces/{name}"
        apiserver.create_node(name)
        self.admin.create("/api/v1/namespaces", {"metadata": {"name": name}})
        self.admin.create(f"{self.namespace}/serviceaccounts", {"metadata": {"name": "default"}})

    def run(self, name, owner="ReplicaSet", phase="Running", more=None, **metadata):
        owners = [{"apiVersion": "apps/v1", "kind": owner, "name": name, "uid": "1", "controller": True}]
        metadata |= {"name": name, "labels": {"app": name}, "ownerReferences": owners if owner else []}
        spec = {"nodeName": self.name, "terminationGracePeriodSeconds": 0, "containers": [{"name": "a", "image": "a"}]}
        self.admin.create(f"{self.namespace}/pods", {"metadata": metadata, "spec": spec | (more or {})})
        status = {"phase": phase, "conditions": [{"type": "Ready", "status": "True"}]}
        self.admin.merge_patch(f"{self.namespace}/pods/{name}/status", {"status": status})

    def drain(self, state="drained", check_mode=False, timeout=20, mark="ours", **terms):
        changes = Changes(check_mode)
        if state == "restored":
            drain.release(drain.Release(self.kubeconfig, self.name, [mark], True, timeout), changes)
        else:
            step = drain.check if state == "checked" else drain.drain
            terms = Terms(self.name, **{"force": False, "delete_emptydir": False} | terms)
            step(drain.Drains(self.kubeconfig, [terms], mark, timeout), changes)
        return changes.actions

    def sync(self, labels, taints, kubeconfig=None, handlers=()):
        wanted, changes = sync.WantedNode(self.name, labels, {}, taints, list(handlers), {}, None), Changes(False)
        found = sync.converge(sync.Sync(kubeconfig or self.kubeconfig, [wanted], bool(kubeconfig), 0, 0), changes)
        return {**vars(found), **changes.report(False)}

    @property
    def pods(self):
        return [pod["metadata"]["name"] for pod in self.admin.get(f"{self.namespace}/pods")["items"]]

    @property
    def cordon(self):
        found = self.admin.get(self.path)
        return found["spec"].get("unschedulable") and (describe.cordon_mark(found) or "theirs")


@pytest.fixture
def node(apiserver, node_name):
    return Node(apiserver, node_name)


def after_first(monkeypatch, method, other_writer):
    """Let another client act just after the next call of one of the client's methods."""
    real = getattr(Client, method)

    def interrupted(*arguments, **options):
        monkeypatch.setattr(Client, method, real)
        reply = real(*arguments, **options)
        other_writer(reply)
        return reply

    monkeypatch.setattr(Client, method, interrupted)


def test_a_taint_set_between_our_read_and_our_write_survives(node, monkeypatch):
    # No kubelet runs here to be asked for its settings.
    monkeypatch.setattr(sync.kubelets, "verify", lambda *_: {})
    patch = {"metadata": {"labels": {"theirs": "1"}}, "spec": {"taints": [THEIRS]}}
    after_first(monkeypatch, "get", lambda _: node.admin.merge_patch(node.path, patch))
    assert node.sync({"ours": "1"}, [OURS])["problems"] == {}
    found = node.admin.get(node.path)
    assert found["metadata"]["labels"] == {"ours": "1", "theirs": "1"}
    assert [taint["key"] for taint in found["spec"]["taints"]] == ["theirs", "ours"]
    assert not node.sync({"ours": "1"}, [OURS])["changed"]


def test_a_kubelet_sets_what_the_api_server_lets_it_and_names_the_rest(apiserver, node, tmp_path):
    role, own = "node-role.kubernetes.io/edge", apiserver.node_kubeconfig(tmp_path / "kubelet.conf", node.name)
    result = node.sync({"rack": "a", role: ""}, [OURS], own)
    assert (result["problems"], result["undone"]) == ({}, [f"setting the label {role}", "changing the taints"])
    assert node.admin.get(node.path)["metadata"]["labels"] == {"rack": "a"}


def test_a_drain_evicts_what_can_move_and_its_cordon_is_lifted(node):
    node.run("web")
    node.run("finished", owner=None, phase="Succeeded")
    node.run("agent", owner="DaemonSet")
    node.run("static", owner=None, annotations={"kubernetes.io/config.mirror": "1"})
    predicted = node.drain(check_mode=True) + node.drain("restored", check_mode=True)
    assert (len(node.pods), node.cordon) == (4, None)

    done = node.drain()
    assert (node.pods, node.cordon) == (["agent", "static"], "ours")
    # A run that follows a cut one finds the cordon, and knows whose it is.
    node.drain()
    assert done + node.drain("restored") == predicted
    assert node.cordon is None


def test_an_operators_cordon_stays(node):
    node.admin.merge_patch(node.path, {"spec": {"unschedulable": True}})
    node.drain()
    assert (node.drain("restored"), node.cordon) == ([], "theirs")


def test_check_mode_predicts_no_end_to_the_cordon_of_a_repair(node):
    node.drain(mark="repair")
    assert node.drain("restored", check_mode=True) == []


def test_a_node_that_was_uncordoned_by_hand_after_a_repair_is_cordoned_for_its_drain(node):
    node.drain(mark="repair")
    node.admin.merge_patch(node.path, {"spec": {"unschedulable": None}})
    node.drain()
    assert node.cordon == "ours"


def test_a_drain_outlasts_a_server_error_while_it_lists_the_pods(node, monkeypatch):
    real, answers = describe.pods_on, [ApiError("etcdserver: leader changed", 500, "InternalError")]

    def fail_once(_):
        def pods_on(*arguments):
            if answers:
                raise answers.pop()
            return real(*arguments)

        monkeypatch.setattr(describe, "pods_on", pods_on)

    node.run("web")
    after_first(monkeypatch, "create", fail_once)
    node.drain()
    assert (node.pods, node.cordon, answers) == ([], "ours", [])


def test_a_run_does_not_lift_the_cordon_of_another(node):
    node.drain(mark="another")
    assert (node.drain("restored"), node.cordon) == ([], "another")


SAFE = "cluster-autoscaler.kubernetes.io/safe-to-evict"


def scratch(**volumes):
    return {"volumes": [{"name": name, "emptyDir": settings} for name, settings in volumes.items()]}


@pytest.mark.parametrize("state", ["checked", "drained"])
def test_data_in_an_empty_dir_goes_only_by_consent(node, state):
    node.run("cache", more=scratch(a={}, b={}), annotations={f"{SAFE}-local-volumes": "a"})
    node.run("in-memory", more=scratch(a={"medium": "Memory"}))
    node.run("marked", more=scratch(a={}), annotations={SAFE: "true"})
    node.run("finished", more=scratch(a={}), phase="Succeeded")
    with pytest.raises(KubeError, match=rf"volumes: {node.name}/cache \(b\)\. Annotate"):
        node.drain(state)
    assert (len(node.pods), node.cordon) == (4, None)
    node.drain(delete_emptydir=True)
    assert node.pods == []


def test_the_replacement_of_a_pod_that_tolerates_the_cordon_is_not_evicted_again(node, monkeypatch):
    tolerant = {"tolerations": [{"operator": "Exists"}]}
    node.run("operator", more=tolerant)
    after_first(monkeypatch, "create", lambda _: node.run("replacement", more=tolerant))
    node.drain()
    assert node.pods == ["replacement"]


def test_a_drain_for_a_taint_leaves_the_pods_that_tolerate_it(node):
    node.run("web")
    node.run("tolerant", owner=None, more={"tolerations": [{"key": "ours", "operator": "Exists"}]})
    node.drain(taints=[OURS])
    assert node.pods == ["tolerant"]


def test_a_pod_that_nothing_would_recreate_is_evicted_only_by_force(node):
    node.run("web")
    node.run("bare", owner=None)
    with pytest.raises(KubeError, match=f"after a drain: {node.name}/bare. Move them"):
        node.drain()
    assert (node.pods, node.cordon) == (["bare", "web"], None)
    node.drain(force=True)
    assert node.pods == []


@pytest.mark.parametrize("cordon", [None, "theirs"])
def test_a_budget_stops_a_drain_which_names_the_pod_and_restores_the_cordon(node, cordon):
    node.admin.merge_patch(node.path, {"spec": {"unschedulable": bool(cordon)}})
    node.run("web")
    budget = {"metadata": {"name": "web"}, "spec": {"minAvailable": 1, "selector": {"matchLabels": {"app": "web"}}}}
    node.admin.create(f"/apis/policy/v1/namespaces/{node.name}/poddisruptionbudgets", budget)
    with pytest.raises(KubeError, match=rf"{node.name}/web \(a disruption budget holds it\)"):
        node.drain(timeout=0)
    assert (node.pods, node.cordon) == (["web"], cordon)


def test_no_budget_holds_the_unready_pod_of_a_dead_node(node):
    node.run("web")
    budget = {"metadata": {"name": "web"}, "spec": {"minAvailable": 0, "selector": {"matchLabels": {"app": "web"}}}}
    node.admin.create(f"/apis/policy/v1/namespaces/{node.name}/poddisruptionbudgets", budget)
    with pytest.raises(KubeError, match="a disruption budget holds it"):
        node.drain(timeout=0, is_running=False, is_dead=True)
    unready = {"status": {"conditions": [{"type": "Ready", "status": "False"}]}}
    node.admin.merge_patch(f"{node.namespace}/pods/web/status", unready)
    with pytest.raises(KubeError, match="a disruption budget holds it"):
        node.drain(timeout=0, is_running=False)
    node.drain(timeout=0, is_running=False, is_dead=True)
    assert node.pods == []


def test_only_the_drain_of_a_reset_goes_on_when_its_node_stops_being_ready(node):
    def become_ready(status):
        node.admin.merge_patch(f"{node.path}/status", {"status": {"conditions": [{"type": "Ready", "status": status}]}})

    node.run("web", more={"terminationGracePeriodSeconds": 30})
    become_ready("True")
    with pytest.raises(KubeError, match=r"web \(terminating\)"):
        node.drain(timeout=0, is_removed=True)
    become_ready("False")
    with pytest.raises(KubeError, match=r"web \(terminating\)"):
        node.drain(timeout=0)
    node.drain(timeout=0, is_removed=True)
    assert (node.pods, node.cordon) == (["web"], "ours")


def test_a_pod_whose_namespace_is_being_deleted_is_waited_for(node):
    node.run("web")
    node.admin.delete(node.namespace)

    def admits_nothing():
        try:
            node.admin.create(f"{node.namespace}/configmaps", {"metadata": {"name": "a"}}, {"dryRun": "All"})
        except ApiError:
            return
        raise NotYet("it still admits objects")

    poll(admits_nothing, "the namespace to close", Deadline(20), 0.05)
    with pytest.raises(KubeError, match=rf"{node.name}/web \(its namespace is being deleted\)"):
        node.drain(timeout=0)


@pytest.fixture(scope="module")
def cluster_info(apiserver):
    text = f"clusters:\n- cluster:\n    certificate-authority-data: {pki.encoded(apiserver.authority.certificate)}\n"
    body = {"metadata": {"name": "cluster-info"}, "data": {"kubeconfig": text}}
    apiserver.admin.create(trust.CLUSTER_INFO.rpartition("/")[0], body)
    yield
    apiserver.admin.delete(trust.CLUSTER_INFO)


def issue(apiserver, token_id, check_mode=False, timeout=0):
    asked, changes = (
        tokens.Token(apiserver.admin_kubeconfig, f"{token_id}.9fj3k1zp8w4ybn6d", 600, timeout),
        Changes(check_mode),
    )
    return {"ca_hashes": tokens.issue(asked, changes), **changes.report(True)}


@pytest.mark.usefixtures("cluster_info")
def test_a_join_token_is_short_lived_pins_the_ca_and_is_not_made_in_check_mode(apiserver):
    path = "/api/v1/namespaces/kube-system/secrets/bootstrap-token-aaaaa1"
    assert issue(apiserver, "aaaaa1", check_mode=True)["changed"]
    assert apiserver.admin.find(path) is None

    apiserver.admin.merge_patch(trust.CLUSTER_INFO, {"data": {"jws-kubeconfig-aaaaa1": "signed"}})
    result, secret = issue(apiserver, "aaaaa1"), apiserver.admin.get(path)
    assert result["ca_hashes"] == [Certificate(apiserver.authority.certificate).pin]
    assert "9fj3k1zp8w4ybn6d" not in str(result)
    end = datetime.datetime.fromisoformat(base64.b64decode(secret["data"]["expiration"]).decode())
    assert 540 < (end - datetime.datetime.fromisoformat(secret["metadata"]["creationTimestamp"])).total_seconds() <= 600


@pytest.mark.usefixtures("cluster_info")
def test_a_token_that_nothing_signs_names_the_controller(apiserver):
    with pytest.raises(KubeError, match="is kube-controller-manager running"):
        issue(apiserver, "aaaaa2")


@pytest.mark.usefixtures("cluster_info")
def test_a_request_that_the_cluster_approves_before_us_is_signed_and_removed(apiserver, monkeypatch):
    subject = x509.Name.from_rfc4514_string("CN=system:node:n1,O=system:nodes")
    request = x509.CertificateSigningRequestBuilder(subject).sign(ed25519.Ed25519PrivateKey.generate(), None)
    certificate = apiserver.authority.issue("system:node:n1").certificate

    def approve_and_sign(created):
        path, status = f"{csr_api.PATH}/{created['metadata']['name']}", {"certificate": pki.encoded(certificate)}
        approved = {"conditions": [{"type": "Approved", "status": "True", "reason": "AutoApproved"}]}
        apiserver.admin.merge_patch(f"{path}/approval", {"status": approved})
        apiserver.admin.merge_patch(f"{path}/status", {"status": status})

    after_first(monkeypatch, "create", approve_and_sign)
    requests = {"client": request.public_bytes(Encoding.PEM).decode()}
    signed = csr_api.sign(csr_api.Signing(apiserver.admin_kubeconfig, requests, 600, 0), Changes(False))
    assert signed["client"] == certificate
    assert apiserver.admin.get(csr_api.PATH)["items"] == []


def test_the_pods_of_a_control_plane_that_is_gone_stop_being_ready_and_those_of_a_rebuilt_one_do_not(
    apiserver, node_name, request
):
    nodes = own, rebuilt, gone = [Node(apiserver, f"{node_name}-{part}") for part in ("own", "rebuilt", "gone")]
    for each in nodes:
        request.addfinalizer(lambda each=each: each.admin.delete(each.path))
        each.admin.merge_patch(each.path, {"metadata": {"labels": {describe.CONTROL_PLANE_LABEL: ""}}})
        each.admin.merge_patch(f"{each.path}/status", {"status": {"conditions": [{"type": "Ready", "status": "True"}]}})
        each.run("dns")
    # As a run leaves it that is killed between the Node and its pods.
    absent.vacate(apiserver.admin, [gone.name])

    strangers = absent.take_over(apiserver.admin, own.name, 0, [rebuilt.name])

    assert [name for name in strangers if name.startswith(f"{node_name}-")] == [gone.name]
    assert [describe.is_ready(each.admin.get(each.path)) for each in nodes] == [True, False, False]
    assert [describe.is_ready(each.admin.get(f"{each.namespace}/pods/dns")) for each in nodes] == [True, True, False]


@pytest.mark.parametrize("request_number", range(2))
def test_a_cordon_is_taken_and_lifted_despite_a_late_answer(apiserver, request_number):
    name = f"late-{request_number}"
    apiserver.create_node(name)
    with late_answer(request_number):
        cordon.take(apiserver.admin, name, "ours")
    assert describe.node(apiserver.admin, name)["spec"]["unschedulable"]
    with late_answer(request_number):
        cordon.lift(apiserver.admin, name, ["ours"])
    assert "unschedulable" not in describe.node(apiserver.admin, name)["spec"]


@pytest.mark.usefixtures("cluster_info")
@pytest.mark.parametrize("request_number", range(3))
def test_a_join_token_is_issued_despite_a_late_answer(apiserver, request_number):
    token_id = f"bbbbb{request_number}"
    apiserver.admin.merge_patch(trust.CLUSTER_INFO, {"data": {f"jws-kubeconfig-{token_id}": "signed"}})
    with late_answer(request_number):
        result = issue(apiserver, token_id, timeout=20)
    assert result["ca_hashes"] == [Certificate(apiserver.authority.certificate).pin]


@pytest.mark.parametrize("request_number", range(1, 4))
def test_a_node_gets_its_labels_taints_and_runtime_class_despite_a_late_answer(node, monkeypatch, request_number):
    monkeypatch.setattr(sync.kubelets, "verify", lambda *_: {})
    with late_answer(request_number):
        result = node.sync({"ours": "1"}, [OURS], handlers=[node.name])
    assert (result["problems"], result["changed"]) == ({}, True)
    assert not node.sync({"ours": "1"}, [OURS], handlers=[node.name])["changed"]
