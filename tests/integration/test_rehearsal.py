"""The parts of an upgrade's rehearsal that need no container: real kubelets, and a real API server."""

import json
import os

import pytest
from ansible_collections.baremetal.kube.plugins.module_utils import paths
from ansible_collections.baremetal.kube.plugins.module_utils.backup.rehearsal import stored_collections
from ansible_collections.baremetal.kube.plugins.module_utils.binaries.install import Artifact
from ansible_collections.baremetal.kube.plugins.module_utils.kubeadm import patch_files
from ansible_collections.baremetal.kube.plugins.module_utils.model.observed import Observed
from ansible_collections.baremetal.kube.plugins.module_utils.poller import Deadline, NotYet, poll
from ansible_collections.baremetal.kube.plugins.module_utils.rehearsal import control_plane, kubelet, removed_apis
from ansible_collections.baremetal.kube.plugins.module_utils.rehearsal import programs as target
from ansible_collections.baremetal.kube.plugins.module_utils.system.commands import run
from ansible_collections.baremetal.kube.plugins.module_utils.versions import parse_version
from ansible_collections.baremetal.kube.plugins.plugin_utils.plan import kubelet_setups
from ansible_collections.baremetal.kube.plugins.plugin_utils.render.kubeadm import KUBELET_HEADER
from labkit import programs
from support import probes
from support.upgrades import REMOVED_GATE

GATED = json.dumps(KUBELET_HEADER | {"featureGates": {REMOVED_GATE: True}})
PLAIN = json.dumps(KUBELET_HEADER | {"rotateCertificates": True})
DEFINITIONS = "/apis/apiextensions.k8s.io/v1/customresourcedefinitions"


def node(name="n1", files=None, record=None, **variables):
    enrolment = probes.member(record=probes.record(**record or {}))
    planned = probes.plan({"kubelet_files": {paths.KUBELET_CONFIG: PLAIN, **(files or {})}}, enrolment, **variables)
    return name, planned.summary("upgrade"), Observed(planned.node.host, enrolment)


def objection(version, stored=PLAIN, **options):
    (setup,) = kubelet_setups.distinct([node(**options)])
    with open(programs.kubernetes(version) / "kubelet", "rb") as program:
        return kubelet.objection(program.fileno(), setup, stored, 120)


SOURCES = {
    "the inventory": {"feature_gates": {REMOVED_GATE: True}},
    "the cluster's kubelet-config": {"stored": GATED},
    "another's drop-in": {"files": {f"{paths.KUBELET_DROP_IN_DIR}/10-theirs.conf": GATED}},
    "an env file": {"files": {"/etc/default/kubelet": f"KUBELET_EXTRA_ARGS=--feature-gates={REMOVED_GATE}=true\n"}},
    "a patched config.yaml": {
        "files": {paths.KUBELET_CONFIG: GATED},
        "record": {"patches": {patch_files.KUBELET: "patched"}},
    },
}


@pytest.mark.parametrize("source", SOURCES.values(), ids=list(SOURCES))
def test_only_the_kubelet_that_has_lost_a_gate_objects_to_it(source):
    assert objection("1.33.4", **source) is None
    assert f"unrecognized feature gate: {REMOVED_GATE}" in objection("1.34.3", **source)


def test_a_kubelet_objects_to_a_flag_and_a_value_that_no_table_has():
    assert "unknown flag: --no-such" in objection("1.34.3", kubelet_extra_args={"no-such": "1"})
    assert "imageGCHighThresholdPercent" in objection("1.34.3", kubelet_config={"imageGCHighThresholdPercent": 10})


@pytest.mark.parametrize("version", ["1.30.3", "1.34.3"])
def test_files_of_another_host_and_a_config_that_kubeadm_replaces_are_no_objection(version):
    config = {"authentication": {"x509": {"clientCAFile": "/absent/ca.crt"}}}
    flags = {"tls-cert-file": "/absent/own.crt", "tls-private-key-file": "/absent/own.key"}
    files = {paths.KUBELET_CONFIG: "nonsense"}
    assert objection(version, files=files, kubelet_config=config, kubelet_extra_args=flags) is None


def test_nodes_that_differ_only_in_who_they_are_share_one_question():
    alike = [node(f"w{n}", node_provider_id=f"metal://{n}", node_labels={"rack": f"r{n}"}) for n in range(3)]
    setups = kubelet_setups.distinct([*alike, node("big", kubelet_config={"maxPods": 200})])
    assert [setup.hosts for setup in setups] == [["w0", "w1", "w2"], ["big"]]


def test_a_fetched_program_runs_and_has_no_name_on_the_disk(tmp_path, monkeypatch):
    monkeypatch.setattr(paths, "BIN_DIR", str(tmp_path))
    artifact = Artifact("kubelet", "1.34.3", "", "", [f"{tmp_path}/kubelet"], [])
    content = (programs.kubernetes("1.34.3") / "kubelet").read_bytes()
    with target.at_hand([artifact], lambda _, stream: stream.write(content)) as files:
        assert "1.34.3" in run([target.path_of(files["kubelet"]), "--version"])
        assert os.listdir(tmp_path) == []


def test_a_deprecated_api_is_named_from_the_release_that_removes_it(apiserver):
    apiserver.admin.get("/api/v1/endpoints")
    lasting = apiserver.admin.text("/metrics", timeout=60)
    assert 'removed_release="",resource="endpoints"' in lasting
    ending = lasting.replace('removed_release="",resource="endpoints"', 'removed_release="1.36",resource="endpoints"')

    def named(metrics, version):
        return list(removed_apis.removed_in(metrics, parse_version(version)))

    assert (named(lasting, "1.36.0"), named(ending, "1.35.9")) == ([], [])
    assert named(ending, "1.36.0") == ["endpoints of v1"]


def test_only_a_kind_that_has_objects_is_missed_by_an_api_server_that_does_not_serve_it(apiserver):
    every = list(stored_collections(apiserver.admin))
    newer = [path.replace("/v1/", "/v2/") for path in every if not path.endswith(("/clusterroles", "/cronjobs"))]
    assert len(newer) == len(every) - 2
    assert list(control_plane.unserved(apiserver.admin, newer)) == ["clusterroles.rbac.authorization.k8s.io"]


def test_custom_objects_that_may_need_their_conversion_webhook_are_not_read(apiserver):
    def versions(stored):
        schema = {"openAPIV3Schema": {"type": "object"}}
        return [{"name": name, "served": True, "storage": name == stored, "schema": schema} for name in ("v1", "v2")]

    def listed():
        return [path for path in stored_collections(apiserver.admin) if "rehearsal.test" in path]

    def established():
        if not listed():
            raise NotYet("it is not established")

    webhook = {"conversionReviewVersions": ["v1"], "clientConfig": {"url": "https://127.0.0.1:1"}}
    spec = {"group": "rehearsal.test", "scope": "Cluster", "names": {"plural": "things", "kind": "Thing"}}
    spec |= {"versions": versions("v1"), "conversion": {"strategy": "Webhook", "webhook": webhook}}
    apiserver.admin.create(DEFINITIONS, {"metadata": {"name": "things.rehearsal.test"}, "spec": spec})
    poll(established, "the definition", Deadline(60))
    assert listed() == ["/apis/rehearsal.test/v1/things"]
    apiserver.admin.merge_patch(f"{DEFINITIONS}/things.rehearsal.test", {"spec": {"versions": versions("v2")}})
    assert listed() == []
    apiserver.admin.delete(f"{DEFINITIONS}/things.rehearsal.test")
