"""The rehearsal before an upgrade. `make test` has its passes, and one refusal, among the tests of upgrades."""

import json
import re

import pytest
from labkit.traffic import get, kubectl
from support.clusters import EAGER_KUBELET
from support.external_etcd import start_etcd
from support.site import Site
from support.upgrades import REMOVED_GATE, traces

pytestmark = pytest.mark.extended

OLD_API = "admissionregistration.k8s.io/v1beta1"


def with_a_removed_gate(clusters):
    site = Site(clusters.lab, control_planes=1, workers=1)
    site.set("all", kube_version="1.33.4", kube_kubelet_config=EAGER_KUBELET, kube_runtime_config={OLD_API: True})
    site.update("all", kube_feature_gates={REMOVED_GATE: True})
    site.play("bootstrap")


def objecting(errors):
    return set(re.findall(rf"(?m)^- (?:The )?(.+?) 1\.34\.3 .*{REMOVED_GATE}", errors))


@pytest.mark.shares_cluster
def test_a_feature_gate_that_the_target_has_lost_stops_the_upgrade_with_no_node_changed(clusters):
    site = clusters.get(with_a_removed_gate)
    kubectl("get", f"--raw=/apis/{OLD_API}/validatingadmissionpolicies")
    before = traces(site)

    check, run = site.fail("upgrade", "--check", kube_version="1.34.3"), site.fail("upgrade", kube_version="1.34.3")

    assert objecting(check.errors) == {"kubelet"}
    assert objecting(run.errors) == {"kubelet", "API server", "kube-controller-manager", "kube-scheduler", "kube-proxy"}
    assert "with the settings of cp1, w1" in run.errors
    for each in (check, run):
        assert f"last started: validatingadmissionpolicies of {OLD_API}." in each.text
        assert not each.changed
    assert traces(site) == before


def test_the_gate_must_go_before_the_upgrade_which_is_then_rehearsed_from_a_bundle_in_an_air_gap(
    clusters, tmp_path, request
):
    site, bundled = clusters.get(with_a_removed_gate), {"kube_version": "1.34.3", "kube_bundle_path": f"{tmp_path}/tar"}
    site.update("all", kube_feature_gates={})
    site.play("bundle", **bundled)
    site.lab.offline()
    request.addfinalizer(site.lab.online)
    before = traces(site)
    errors = site.refuse("upgrade", **bundled)
    assert "kubelet" not in objecting(errors)
    assert "run bootstrap with the present kube_version" in errors
    assert traces(site) == before
    site.play("bootstrap")

    first = site.play("upgrade", "--limit=cp1", **bundled)
    rest = site.play("upgrade", "--limit=w1", **bundled)

    assert int(re.search(r"its API server read (\d+) objects", first.text)[1]) > len(get("clusterroles")["items"])
    assert "The kubelet 1.34.3 takes the settings" in rest.text
    assert "passed its rehearsal" not in rest.text
    assert {node["status"]["nodeInfo"]["kubeletVersion"] for node in get("nodes")["items"]} == {"v1.34.3"}
    assert get("jobs", "--namespace=kube-system")["items"] == []


def test_with_an_external_etcd_the_api_server_is_asked_about_its_flags(lab):
    site = Site(lab, control_planes=1, workers=1)
    site.hide("w1")
    patch = {"kind": "ClusterConfiguration", "scheduler": {"extraArgs": {"feature-gates": f"{REMOVED_GATE}=true"}}}
    site.set(
        "all",
        kube_version="1.33.4",
        kube_etcd_external=start_etcd(site, "w1"),
        kube_kubeadm_patches=f"{{{{ lab_kubeadm_patches[1:] + [{json.dumps(patch)}] }}}}",
        kube_kubeadm_ignore_preflight_errors="ExternalEtcdVersion",
    )
    site.play("bootstrap")

    run = site.fail("upgrade", kube_version="1.34.3")

    assert "has 1 problem" in run.errors
    assert objecting(run.errors) == {"kube-scheduler"}
    assert "etcd is external, so the rehearsal has tried the new API server's flags" in run.text
