"""What the first release made is taken over with no loss: a cluster in the middle of a turn, a bundle and a report."""

import json
import os
from unittest import mock

import pytest
from labkit import traffic
from labkit.paths import CHECKOUT
from labkit.shell import call
from labkit.traffic import get, kubectl
from support.site import Site

ETCDCTL = "cd /etc/kubernetes/pki/etcd; etcdctl --cacert=ca.crt --cert=server.crt --key=server.key"
RELEASE = "7cf63c2"
NEW_DEFAULTS = "encryption-provider|audit-|profiling=|shutdownGracePeriod"
BINARIES = "sha256sum /usr/local/bin/* /opt/cni/bin/*"


@pytest.fixture
def release(tmp_path):
    """A context in which playbooks run with the release's code."""
    archive, collection = tmp_path / "release.tar", tmp_path / "ansible_collections/baremetal/kube"
    if call("git", "-C", CHECKOUT, "archive", f"--output={archive}", RELEASE, check=False).returncode:
        pytest.fail(f"This checkout lacks the commit {RELEASE}. Run `git fetch --unshallow`.")
    collection.mkdir(parents=True)
    call("tar", "--extract", f"--file={archive}", f"--directory={collection}")
    return mock.patch.dict(os.environ, ANSIBLE_COLLECTIONS_PATH=str(tmp_path))


def containers():
    """Of the pods on the release's two nodes."""
    return {
        (pod["metadata"]["name"], status["containerID"], status["restartCount"])
        for pod in get("pods", "--all-namespaces")["items"]
        for status in pod["status"]["containerStatuses"]
        if pod["spec"]["nodeName"] != "w2"
    }


def fields(report):
    """The names and the types of what a program would read."""
    return {(name, type(value)) for part in (report, report["nodes"]["cp1"]) for name, value in part.items()}


def test_its_nodes_keep_their_containers_and_versions_and_its_bundle_installs(lab, release, tmp_path, request):
    site, report = Site(lab, control_planes=1, workers=1), tmp_path / "report.json"
    bundle = {"kube_bundle_path": str(tmp_path / "bundle.tar")}
    site.set("w1", kube_node_labels={"rack": "a"})
    with release:
        site.play("bootstrap", kube_report_path=str(report))
        site.play("bundle", kube_bundle_extra_images=["registry.k8s.io/lab/busybox:1"], **bundle)
        traffic.mesh()
        site.kill_at("w1", '"start --no-block kubelet"', "bootstrap", after=True, kube_kubelet_config={"maxPods": 50})
    old_report = json.loads(report.read_text())
    running, binaries = containers(), {host: site.sh(host, BINARIES) for host in ("cp1", "w1")}

    lab.add("w2")
    site.set("w2", **bundle)
    lab.offline()
    request.addfinalizer(lab.online)
    assert "would not learn the route to a new node's pods" in site.refuse("join", "--limit=w2")
    run = site.predicted("bootstrap", kube_report_path=str(report))

    assert run.turns == ["w1", "cp1"]
    assert len(traffic.mesh()) == 6
    assert containers() == running
    assert site.sh("cp1", f"grep -rlE '{NEW_DEFAULTS}' /etc/kubernetes || true") == ""
    assert "shutdownGracePeriod" not in site.sh("w2", "cat /etc/kubernetes/kubelet.conf.d/*")
    assert {host: site.sh(host, BINARIES) for host in binaries} == binaries
    assert site.sh("w2", "kubelet --version") == site.sh("w1", "kubelet --version")
    new_report = json.loads(report.read_text())
    assert new_report["format"] == old_report["format"]
    assert fields(new_report) >= fields(old_report)
    assert site.play("bootstrap").changed == set()
    site.play("audit", kube_audit_fail_on_drift=True)

    kubectl("create", "secret", "generic", "older", "--from-literal=text=once-plain")
    site.predicted("bootstrap", "--limit=cp1", kube_encryption="secretbox")
    site.install_etcd_tool("cp1", "etcdctl")
    assert site.sh("cp1", f"{ETCDCTL} get /registry/secrets/default/older | grep -ac k8s:enc:secretbox") == "1\n"
    assert get("secret", "older")["data"] == {"text": "b25jZS1wbGFpbg=="}
